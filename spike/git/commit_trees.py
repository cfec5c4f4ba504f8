"""Reading a commit into spike's store as if it were checked out, with each submodule at the commit that it records.

The store is a git repository of spike's own. A snapshot is a git tree in it that holds the working tree's files byte
for byte, and `present` is always the snapshot of the working tree as it is now. It has submodules as plain folders.
"""

import tempfile
from dataclasses import field
from pathlib import Path

from spike.git.command import names, nul_joined
from spike.git.formats import staged_entries_in
from spike.git.not_the_project import bundles_among
from spike.git.objects import ObjectStore
from spike.git.repository import Repository
from spike.git.snapshots import Snapshots
from spike.git.sparse import is_under
from spike.git.submodules import Submodules, staged_submodules, submodules_among
from spike.languages.conventions import is_bytecode
from spike.model.changes import Entry
from spike.model.errors import CannotRun
from spike.model.frozen import frozen


@frozen
class Side:
    """A tree of the store, and where the files of its submodules came from. Each is named by its folder."""

    tree: str
    submodules: dict[str, str] = field(default_factory=dict)  # the commit of each, nested ones too
    missing: list[str] = field(default_factory=list)  # their commits are not here, so they are as `present` has them
    edited: list[str] = field(default_factory=list)  # they have changes that are not committed
    stale: list[str] = field(default_factory=list)  # they are taken as staged, since their checkout lags behind


def tree_of(repository: Repository, commit: str, snapshots: Snapshots, present: str) -> Side:
    """Read the commit's tree as a snapshot would see it if it were checked out here."""
    reader = _Reader(snapshots, present)
    reader.read_commit(repository, commit, prefix="", is_in_place=True)
    return reader.side()


def working_tree(repository: Repository, snapshots: Snapshots, present: str, base: Side) -> Side:
    """Take the working tree. A submodule that is not checked out, or was never updated since `base`, is as staged."""
    if not (base.submodules or (repository.root / ".gitmodules").exists()):
        return Side(present)
    reader = _Reader(snapshots, present)
    reader.read_working_tree(repository, "", base)
    return reader.side()


class _Reader:
    """Gathers the files of one side. It begins with those of `present`, and replaces a folder at a time."""

    def __init__(self, snapshots: Snapshots, present: str) -> None:
        self._store = snapshots.store
        self._root = snapshots.root
        self._sparse = snapshots.sparse_folders()
        self._repositories = Submodules(snapshots.root)
        self._present = self._store.entries(present)
        self._files = dict(self._present)
        self._side = Side(present)

    def side(self) -> Side:
        """Store what has been read as a tree."""
        side = self._side
        edits: dict[str, Entry | None] = dict.fromkeys(self._present.keys() - self._files.keys())
        edits |= {path: entry for path, entry in self._files.items() if entry != self._present.get(path)}
        return Side(self._store.edited(side.tree, edits), side.submodules, side.missing, side.edited, side.stale)

    def read_commit(self, repository: Repository, commit: str, prefix: str, is_in_place: bool) -> None:
        """Put the commit's files under `prefix`. `is_in_place` says that the repository is checked out just there."""
        committed = repository.entries(commit)
        submodules = {prefix + path: link for path, link in submodules_among(committed).items()}
        files = {path for path in committed if prefix + path not in submodules}
        left_out = [prefix + bundle for bundle in bundles_among(files)] + self._sparse
        wanted = {path for path in files if not is_under(prefix + path, left_out) and not is_bytecode(path)}

        # What git knows to be the same in the working tree is in `present` already.
        same = wanted - _paths_that_may_differ(repository, commit) if is_in_place else set()
        entries = {path: self._present[prefix + path] for path in same if prefix + path in self._present}
        if lacking := sorted(wanted - entries.keys()):
            entries |= _checked_out(repository, commit, lacking, self._store)

        inner = tuple(f"{folder}/" for folder in submodules)
        for path in list(self._files):
            if path.startswith(prefix) and not path.startswith(inner):
                del self._files[path]
        self._files |= {prefix + path: entry for path, entry in entries.items()}
        for folder, link in submodules.items():
            self._read_submodule(folder, link)

    def read_working_tree(self, repository: Repository, prefix: str, base: Side) -> None:
        """Note the commit of each submodule that is checked out under `prefix`, and read the others."""
        for path, staged in staged_submodules(repository).items():
            folder = prefix + path
            submodule = self._repositories.checked_out_at(folder)
            if submodule is None:
                if (self._root / folder).is_dir():  # or else it was deleted
                    self._read_submodule(folder, staged)
                continue
            head = submodule.head() or staged
            is_edited = submodule.is_edited()
            if head != staged and head == base.submodules.get(folder):
                if is_edited:
                    raise CannotRun(
                        f"The change cannot be judged, since the submodule {folder} has edits on an older commit than "
                        "the one that is recorded; stash them, and run `git submodule update --recursive`."
                    )
                self._side.stale.append(folder)
                self._read_submodule(folder, staged)
                continue
            self._side.submodules[folder] = head
            if is_edited:
                self._side.edited.append(folder)
            self.read_working_tree(submodule, f"{folder}/", base)

    def _read_submodule(self, folder: str, commit: str) -> None:
        if is_under(folder, self._sparse):
            return
        self._side.submodules[folder] = commit
        submodule = self._repositories.holding(commit, folder)
        if submodule:
            self.read_commit(submodule, commit, f"{folder}/", is_in_place=submodule.is_checked_out)
        else:
            self._side.missing.append(folder)


def _paths_that_may_differ(repository: Repository, commit: str) -> set[str]:
    """List where the working tree differs from the commit, and where git has been told not to look."""
    # Each row is a letter, a space and a path. H stands for an ordinary tracked file.
    unchecked = {row[2:] for row in names(repository.git("ls-files", "-vz")) if row[0] != "H"}
    differing = repository.git("diff-index", "-z", "--name-only", "--no-renames", "--ignore-submodules=dirty", commit)
    return unchecked | set(names(differing))


def _checked_out(repository: Repository, commit: str, paths: list[str], store: ObjectStore) -> dict[str, Entry]:
    """Check these files of the commit out, through the user's filters, and put them into the store."""
    with tempfile.TemporaryDirectory(dir=store.git_dir) as scratch, repository.private_index(commit) as user_index:
        folder = Path(scratch, "files")
        folder.mkdir()
        checkout = ("checkout-index", "-fz", f"--prefix={folder}/", "--stdin")
        repository.git(*checkout, stdin=nul_joined(paths), variables=user_index)
        index = Path(scratch, "index")
        store_of_folder = ObjectStore(store.git_dir, folder)
        store_of_folder.add_files(paths, index)
        return staged_entries_in(store_of_folder.git("ls-files", "-sz", index=index))
