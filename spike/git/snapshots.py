"""Snapshots of a working tree, taken without writing to its repository.

A snapshot is a git tree in the store, a repository of spike's own. A bundle is a verdict's folder of evidence, which
may lie in the working tree but is no part of the project.

The store has an index of its own, so a snapshot reads only the files that were touched since the last one.
"""

import json
import os
import stat
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from spike.git.command import GitFailed, in_parallel, names, nul_joined, run_git, user_variables
from spike.git.formats import index_info
from spike.git.not_the_project import CACHES, LITTER, TOOL_FOLDER_MARKS, is_bundle, is_tool_folder
from spike.git.objects import ObjectStore
from spike.git.sparse import left_out_by_sparse_checkout, without_sparse_moves
from spike.languages.conventions import cache_folders, is_bytecode
from spike.languages.stale_bytecode import drop_stale_bytecode
from spike.model import limits
from spike.model.changes import Entry
from spike.model.errors import BadData
from spike.model.serialization import FORMAT
from spike.system.files import write_atomically
from spike.system.locate import STATE
from spike.system.locks import locked
from spike.system.scratch import PARTIAL

_DOTENV_FILES = (".env", "*.env", ".env.*", "!.env.example", "!.env.sample", "!.env.template")
# These are left out unless the repository tracks them, whatever its own ignore files say.
_ALWAYS_IGNORED = (f"{STATE}/", *CACHES, *LITTER, *_DOTENV_FILES)
_IGNORE_OPTIONS = ("--exclude-standard", *(f"--exclude={pattern}" for pattern in _ALWAYS_IGNORED))
_LIST_STAGED_BUT_IGNORED = ("ls-files", "-z", "-ci", *_IGNORE_OPTIONS)
_EMPTY_FILE = Entry("100644", "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391")
_MOST_FILES_OF_AN_EDIT = 200  # more than that is a checkout, not somebody's quick edit
_MOST_EMPTY_FOLDERS = 1000
_STDOUT_AND_STDERR = (1, 2)

# What one snapshot leaves in `snapshot.json` for the next. The file may be damaged, so any value may be missing.
#   user_index  the path of the user's own index
#   kept        the files to take even if they are ignored
#   sparse      what a sparse checkout left out at the first snapshot
#   tree        the last snapshot
#   seen        the signature (inode, size and time) of the user's index at that time
#   index       the signature of the store's index at that time
_Notes = dict[str, object]
_NO_SIGNATURES: _Notes = {"seen": None, "index": None}


class Snapshots:
    """Takes snapshots of `root` into the store in `git_dir`.

    Nested repositories and submodules are taken as plain folders. Ignored files and bundles of evidence are left out.
    """

    def __init__(self, git_dir: Path, root: Path) -> None:
        self.root = root
        self.store = ObjectStore(git_dir, root)
        self._notes_path = git_dir / "snapshot.json"

    def first(self, ignore_rules: bytes, user_index: Path, test_files: list[str]) -> str:
        """Take a snapshot afresh, with these ignore rules from now on. The test files are taken even if ignored."""
        with self._exclusive():
            write_atomically(self.store.git_dir / "info/exclude", ignore_rules, sync=False)
            self._index.unlink(missing_ok=True)
            kept = [path for path in (*self.tracked_but_ignored(), *test_files) if not self._in_bundle(path, {})]
            sparse = left_out_by_sparse_checkout(self.root, user_index)
            notes: _Notes = {"user_index": str(user_index), "kept": kept, "sparse": sparse}
            self._stage_changes(notes, forced=kept)
            return self._write_tree(notes, _signature(user_index))

    def take(self, thorough: bool = False) -> str:
        """Take a snapshot, and return its tree. With `thorough`, no remembered result is trusted."""
        with self._exclusive():
            notes = self._read_notes()
            try:
                return self._take(notes | _NO_SIGNATURES if thorough else notes)
            except GitFailed:
                # The index is only a cache, and may be what is damaged.
                self._index.unlink(missing_ok=True)
                with suppress(GitFailed):
                    self.store.git("read-tree", str(notes.get("tree")))
                return self._take(notes | _NO_SIGNATURES)

    def check_out(self, wanted: str) -> None:
        """Make the working tree hold this tree in place of the last snapshot."""
        with self._exclusive():
            self.store.git("read-tree", "--reset", "-u", wanted)

    def ignored(self) -> list[str]:
        """List the ignored files, and the wholly ignored folders with a final slash."""
        return names(self.store.git("ls-files", "-z", "-oi", "--directory", *_IGNORE_OPTIONS))

    def empty_folders(self) -> list[str]:
        """List the folders in which the snapshot has no file. Git keeps none, but a test may write into one."""
        untracked = names(self.store.git("ls-files", "-z", "-o", "--directory", *_IGNORE_OPTIONS))
        folders = [name for name in untracked if name.endswith("/") and not is_tool_folder(self.root / name)]
        return [name.rstrip("/") for name in folders if name != "evidence/"][:_MOST_EMPTY_FOLDERS]

    def sparse_folders(self) -> list[str]:
        """List what a sparse checkout left out at the first snapshot: files, and folders with a final slash."""
        return list(json.loads(self._notes_path.read_bytes()).get("sparse", ()))

    @property
    def _index(self) -> Path:
        return self.store.git_dir / "index"

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        with locked(self.store.git_dir / "snapshot.flock") as lock:
            # Nobody else is at work, so git's own lock can only be a dead process's.
            (self.store.git_dir / "index.lock").unlink(missing_ok=True)
            self.store.held_locks = (lock,)
            try:
                yield
            finally:
                self.store.held_locks = ()

    def _read_notes(self) -> _Notes:
        try:
            return dict(json.loads(self._notes_path.read_bytes()))
        except (OSError, ValueError, TypeError):
            return {}

    def _take(self, notes: _Notes) -> str:
        changed = self._stage_changes(notes, forced=[])
        user_signature = _signature(_user_index(notes))
        if user_signature != notes.get("seen") or any(path.endswith(".gitignore") for path in changed):
            self._follow_ignore_rules(_paths_noted(notes, "kept"))
        elif not changed and notes.get("index") == _signature(self._index) and notes.get("tree"):
            return str(notes["tree"])
        return self._write_tree(notes, user_signature)

    def _write_tree(self, notes: _Notes, user_signature: str) -> str:
        tree = self.store.write_tree()
        notes = notes | {"format": FORMAT, "tree": tree, "seen": user_signature, "index": _signature(self._index)}
        write_atomically(self._notes_path, json.dumps(notes).encode(), sync=False)
        return tree

    def _stage_changes(self, notes: _Notes, forced: list[str]) -> list[str]:
        """Stage the project's files that changed, and `forced`. Returns those that changed."""
        paths = self._without_own_output(self._files_of_the_project(self._differing()))
        if paths:
            left_out_now = left_out_by_sparse_checkout(self.root, _user_index(notes))
            paths = without_sparse_moves(self.root, paths, _paths_noted(notes, "sparse"), left_out_now)
        self._stage([*paths, *forced])
        if len(paths) <= _MOST_FILES_OF_AN_EDIT:
            drop_stale_bytecode(self.root / path for path in paths)
        return paths

    def _differing(self) -> list[str]:
        """List the paths that differ from the index, within nested repositories too."""
        entered: set[str] = set()
        while True:
            paths = self.store.differing(*_IGNORE_OPTIONS)
            nested = {path for path in paths if path.endswith("/") and not is_tool_folder(self.root / path)} - entered
            if not nested:
                return paths
            # Git looks inside a nested repository only once the index holds some path in it. This path does not
            # exist, so it is listed as deleted in the next round.
            placeholders = index_info((folder + PARTIAL, _EMPTY_FILE) for folder in nested)
            self.store.git("update-index", "-z", "--index-info", stdin=placeholders)
            entered |= nested

    def _files_of_the_project(self, paths: list[str]) -> list[str]:
        """Drop folders, and the files of tools' folders and of bundles."""
        marked = (path.rpartition("/")[0] for path in paths if path.endswith(TOOL_FOLDER_MARKS))
        tool_folders = tuple(f"{folder}/" for folder in marked if folder and is_tool_folder(self.root / folder))
        known_folders: dict[str, bool] = {}
        return [
            path
            for path in paths
            if not (path.endswith("/") or path.startswith(tool_folders) or self._in_bundle(path, known_folders))
        ]

    def _without_own_output(self, paths: list[str]) -> list[str]:
        """Drop a new file that takes spike's output. In `spike verdict > out.json`, it is there before spike looks."""
        outputs = {_file_identity(descriptor) for descriptor in _STDOUT_AND_STDERR} - {None}
        if not outputs:
            return paths
        written = {path for path in paths if _file_identity(f"{self.root}/{path}") in outputs}
        if written:
            written -= set(names(self.store.git("--literal-pathspecs", "ls-files", "-z", "--", *written)))
        return [path for path in paths if path not in written]

    def tracked_but_ignored(self) -> list[str]:
        """List the files that the user's repository tracks although they are ignored, apart from caches."""
        try:
            paths = names(run_git(self.root, _LIST_STAGED_BUT_IGNORED, user_variables()))
        except GitFailed:
            return []
        never_taken = {STATE, *cache_folders()}
        return [path for path in paths if never_taken.isdisjoint(path.split("/")) and not is_bytecode(path)]

    def _follow_ignore_rules(self, kept: list[str]) -> None:
        """Drop what has become ignored, and take what `git add -f` made part of the project."""
        tracked, listing = in_parallel(self.tracked_but_ignored, lambda: self.store.git(*_LIST_STAGED_BUT_IGNORED))
        wanted = set(kept)
        # A `.env` file that was added to git after the first snapshot stays out, since it may hold secrets.
        for path in tracked:
            if not os.path.basename(path).startswith(".env") and not self._in_bundle(path, {}):
                wanted.add(path)
        staged = set(names(listing))
        self._unstage(sorted(staged - wanted))
        self._stage(sorted(wanted - staged))

    def _stage(self, paths: list[str]) -> None:
        """Bring these paths of the index up to date with the working tree."""
        is_real_folder = {"": True}
        sizes = {path: self._size_to_take(path, is_real_folder) for path in paths}
        present = {path: size for path, size in sizes.items() if size is not None}
        _require_within_limits(present)
        self._unstage([path for path in sizes if path not in present])
        self.store.add_files(list(present))

    def _unstage(self, paths: list[str]) -> None:
        if paths:
            self.store.git("update-index", "-z", "--force-remove", "--stdin", stdin=nul_joined(paths))

    def _size_to_take(self, path: str, is_real_folder: dict[str, bool]) -> int | None:
        """Return the file's size, or None if it is gone, lies behind a link, or is no file. The dict is a cache."""
        folder = path.rpartition("/")[0]
        if folder not in is_real_folder:
            is_real_folder[folder] = os.path.realpath(self.root / folder) == str(self.root / folder)
        try:
            status = os.lstat(f"{self.root}/{path}")
        except (FileNotFoundError, NotADirectoryError):
            return None
        is_file = stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)
        return status.st_size if is_file and is_real_folder[folder] else None

    def _in_bundle(self, path: str, known_folders: dict[str, bool]) -> bool:
        """Tell whether the path lies in a bundle of evidence, at any depth. The dict is a cache."""
        folder = path.rpartition("/")[0]
        if not folder:
            return False
        if folder not in known_folders:
            # Every folder is asked about, and looking for the log alone is much quicker than `is_bundle`.
            known_folders[folder] = self._in_bundle(folder, known_folders) or (
                os.path.exists(f"{self.root}/{folder}/loop.jsonl") and is_bundle(self.root / folder)
            )
        return known_folders[folder]


def _user_index(notes: _Notes) -> Path:
    return Path(str(notes.get("user_index")))


def _paths_noted(notes: _Notes, key: str) -> list[str]:
    paths = notes.get(key)
    return paths if isinstance(paths, list) else []


def _require_within_limits(sizes: dict[str, int]) -> None:
    """Refuse files that are too large or too many. This comes before any is read, so that the refusal is quick."""
    advice = "move it out of the tree, or have git ignore it and not track it."
    largest = max(sizes, key=sizes.__getitem__, default="")
    if sizes.get(largest, 0) > limits.SNAPSHOT_FILE_BYTES:
        limit = f"{limits.SNAPSHOT_FILE_BYTES // limits.MIB} MiB"
        raise BadData(f"{largest} is over the limit of {limit} for a file in a snapshot; {advice}")
    too_many = len(sizes) > limits.TREE_FILES
    if too_many or sum(sizes.values()) > limits.TREE_BYTES:
        share_by_top_folder = Counter[str]()
        for path, size in sizes.items():
            share_by_top_folder[path.partition("/")[0]] += 1 if too_many else size
        heaviest, _ = share_by_top_folder.most_common(1)[0]
        raise BadData(f"The tree is over the limit of {limits.TREE_IN_WORDS}, mostly for {heaviest}; {advice}")


def _file_identity(file: str | int) -> tuple[int, int] | None:
    """Return the device and inode of a regular file, given by its path or a descriptor."""
    try:
        status = os.fstat(file) if isinstance(file, int) else os.lstat(file)
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _signature(path: Path) -> str:
    """Return a text that changes whenever the file is rewritten."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns}"
