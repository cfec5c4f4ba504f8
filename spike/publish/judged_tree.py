"""The judged tree of a spike, written into the user's repository as `git commit` would write it.

The verdict judged a snapshot, spike's own git tree of the user's files, and that is not what git would commit. It
holds each file's exact bytes, where git applies filters and converts line ends. It holds a submodule as plain files,
and it leaves some tracked files out.
"""

import os
import posixpath
from collections.abc import Iterable
from pathlib import Path

from spike.evidence.bundle.reading import Evidence
from spike.git.command import GitFailed, names, nul_joined
from spike.git.not_the_project import bundles_among
from spike.git.objects import ObjectStore
from spike.git.repository import Repository
from spike.git.tree_editing import SUBMODULE
from spike.model.changes import Entry
from spike.model.frozen import frozen

# These settings of git are meant for the user's own working tree and index, not for the private ones used here.
_SETTINGS_TO_TURN_OFF = ("core.fsmonitor", "core.sparseCheckout", "core.splitIndex", "core.safecrlf", "core.ignoreStat")
_SKIP_WORKTREE = "S "  # how `git ls-files -t` marks a file that a sparse checkout hides


@frozen
class WrittenTree:
    """A tree in the user's repository."""

    id: str
    flattened: list[str]  # the submodules that changed, and so had to become plain folders


class JudgedTree:
    """The snapshot that a verdict judged.

    `store` holds it and the base snapshot. `start` is the commit at which the spike began.
    """

    def __init__(
        self, repository: Repository, store: ObjectStore, evidence: Evidence, start: str | None, scratch: Path
    ) -> None:
        self._repository = repository
        self._store = store
        self._scratch = scratch
        self._snapshot = evidence.close.judged
        self._judged = store.entries(self._snapshot)
        self._base = store.entries(evidence.task.base)
        self._at_start = repository.entries(start)

    def write_over(self, commit: str | None) -> WrittenTree:
        """Write the tree that a commit would have, once its files were changed into the judged ones."""
        committed = self._repository.entries(commit)
        submodules = [path for path, entry in committed.items() if entry.mode == SUBMODULE]
        kept_submodules = {path for path in submodules if self._is_still_submodule(path, committed[path])}
        kept_folders = tuple(f"{path}/" for path in kept_submodules)

        changed = []
        for path, entry in self._judged.items():
            if committed.get(path) != entry and not path.startswith(kept_folders):
                changed.append(path)
        deleted = committed.keys() - self._judged.keys() - kept_submodules - self._never_in_snapshots(committed)
        flattened = [path for path in submodules if path not in kept_submodules and _entries_under(self._judged, path)]
        return WrittenTree(self._write_tree(commit, changed, deleted), flattened)

    def _is_still_submodule(self, path: str, link: Entry) -> bool:
        """Tell whether the judged files under `path` are those of the commit that `link` points at.

        Snapshots hold a submodule as plain files, or not at all if it was never checked out.
        """
        if path in self._judged:
            return False
        files = _entries_under(self._judged, path)
        if files == _entries_under(self._base, path) and self._at_start.get(path, link) == link:
            return True
        if not files:
            return False
        try:
            return files == Repository(self._repository.root / path).entries(link.blob)
        except GitFailed:
            return False

    def _never_in_snapshots(self, committed: dict[str, Entry]) -> set[str]:
        """Find the files of committed evidence, and those that a sparse checkout hides. The work deleted neither."""
        bundles = tuple(bundles_among(committed))
        rows = names(self._repository.git("ls-files", "-zt"))
        hidden = {row.removeprefix(_SKIP_WORKTREE) for row in rows if row.startswith(_SKIP_WORKTREE)}
        left_out = {path for path in committed if path.startswith(bundles) or path in hidden}
        return left_out - self._base.keys()

    def _write_tree(self, commit: str | None, changed: list[str], deleted: Iterable[str]) -> str:
        """Stage the changes over `commit` in a private index and working tree, so that git's filters apply."""
        folder = self._scratch / os.urandom(6).hex()
        work_tree = folder / "files"
        work_tree.mkdir(parents=True)
        self._check_out(changed, work_tree, index=folder / "exact")

        variables = {
            "GIT_DIR": self._repository.text("rev-parse", "--absolute-git-dir"),
            "GIT_WORK_TREE": str(work_tree),
            "GIT_INDEX_FILE": str(folder / "index"),
        }
        settings = []
        for key in _SETTINGS_TO_TURN_OFF:
            settings += ["-c", f"{key}=false"]

        def git(*arguments: str, paths: Iterable[str] = ()) -> str:
            return self._repository.text(*settings, *arguments, stdin=nul_joined(paths), variables=variables)

        git("read-tree", commit or "--empty")
        git("update-index", "-z", "--force-remove", "--stdin", paths=deleted)
        git("update-index", "-z", "--add", "--replace", "--stdin", paths=changed)
        return git("write-tree")

    def _check_out(self, paths: list[str], work_tree: Path, index: Path) -> None:
        """Write these judged files byte for byte, and each `.gitattributes`, which says how git is to store them."""
        attributes = [path for path in self._judged if posixpath.basename(path) == ".gitattributes"]
        store = ObjectStore(self._store.git_dir, work_tree)
        store.git("read-tree", self._snapshot, index=index)
        store.git("checkout-index", "-z", "--stdin", stdin=nul_joined({*paths, *attributes}), index=index)


def _entries_under(entries: dict[str, Entry], folder: str) -> dict[str, Entry]:
    """Pick the entries within a folder, by their paths from there."""
    prefix = f"{folder}/"
    return {path.removeprefix(prefix): entry for path, entry in entries.items() if path.startswith(prefix)}
