"""The files of a clean room: a fresh copy of the project, outside its repository, in which tests run.

Git writes the files, so no path in a tree can lead outside the folder. A tree is always a git tree. The ignored files
are those that the user's git ignores but the tests may need, such as a generated `_version.py`.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from spike.git.command import names, nul_joined
from spike.git.objects import ObjectStore, write_history
from spike.languages.conventions import bytecode_folders
from spike.languages.stale_bytecode import drop_stale_bytecode
from spike.model.globs import compile_globs, literal
from spike.model.task import Tag
from spike.system.files import read_if_file
from spike.system.removal import remove_tree

LONG_AGO_NS = 1_000_000_000 * 10**9  # in 2001
_SAFELY_LATER_SECONDS = 2


class Checkout:
    """A folder that holds one tree at a time, and can be put back to that tree after a run.

    It is also a repository, with the base's tags and no real history, for tests and tools that ask git.
    """

    def __init__(self, root: Path, source: ObjectStore, empty_folders: list[str], tags: Sequence[Tag] = ()) -> None:
        root.mkdir(parents=True)
        self.root = root
        # Spike's own view of the folder lies outside it, where no test can disturb it.
        self.store = ObjectStore(root.with_name("room.git"), root).create(borrowing=source)
        self.tree = ""
        self._index = self.store.git_dir / "index"
        self._empty_folders = empty_folders
        self._tags = list(tags)
        self._kept_patterns: list[str] = []  # gitignore patterns for what `tidy` leaves alone
        self._overwritten: dict[Path, bytes] = {}  # the original content of each file, until `put_back`
        self._restored: dict[Path, bytes] = {}  # what `put_back` has written since git last wrote
        self._written_ns = 0  # when git last wrote, by the file system's clock

    def fill(self, tree: str, ignored_files: list[str], afresh: bool) -> None:
        """Make the folder hold this tree and nothing else. With `afresh`, even unchanged files are written anew."""
        if afresh:
            remove_tree(self.root)
            self.root.mkdir()
            self._index.unlink(missing_ok=True)
        elif self.tree:
            self.store.git("clean", "-ffdxq")
        self._kept_patterns = []
        self.write_over(tree)
        for path in ignored_files:
            # Make it older than every source, so that a build tool never takes an ignored output for up to date.
            file = self.root / path
            if os.path.lexists(file) and self._is_inside(file.parent):
                os.utime(file, ns=(LONG_AGO_NS, LONG_AGO_NS), follow_symlinks=False)
        self._make_visible_repository(ignored_files)
        self._written_ns = (self.root / ".git/index").stat().st_ctime_ns

    def write_over(self, tree: str) -> None:
        """Write this tree over the one that is there, and leave untracked files alone."""
        if self._index.exists() and self._is_untouched():
            # Git compares times in whole seconds, and so reads again every file that is as new as its index. None
            # has changed, so the index is dated a little later to save that work.
            later = self._index.stat().st_mtime + _SAFELY_LATER_SECONDS
            os.utime(self._index, (later, later))
        self.tree = tree
        self.store.git("-c", "checkout.workers=0", "read-tree", "--reset", "-u", tree)  # 0: a worker for each core
        self._written_ns = self._index.stat().st_ctime_ns
        self._restored = {}
        for name in self._empty_folders:
            folder = self.root / name
            if not os.path.lexists(folder) and self._is_inside(folder):
                with suppress(FileExistsError, NotADirectoryError):  # the tree has a file in its way
                    folder.mkdir(parents=True)

    def take_as_tidy(self, keep: Sequence[str], built: bool) -> None:
        """Take the present state as the one to which `tidy` returns.

        `keep` are gitignore patterns for files that `tidy` is to leave alone. `built` says that something, such as a
        build, has written to the folder since `fill`.
        """
        self._kept_patterns = list(keep)
        if not built:
            return
        written = self._new_or_modified()
        self._kept_patterns += [
            f"/{name}" for name in written if name.endswith("/")
        ]  # a repository, which git cannot add
        self.store.add_files([name for name in written if not name.endswith("/")])
        self.tree = self.store.write_tree()

    def tidy(self) -> bool:
        """Undo what a run left behind. Returns whether it had left anything."""
        # The quick look also lists a file whose time alone differs, as that of an ignored file does.
        differing = self.store.differing("--directory", *self._exclusions())
        suspects = [name for name in differing if not self._is_empty_by_design(name)]
        if not (suspects and (any(map(self._holds_no_file, suspects)) or self._new_or_modified())):
            return False
        self.store.git("clean", "-ffdxq", *self._exclusions())
        # `git clean` leaves a new folder in place if it holds a kept file, such as a cache. Remove that folder too.
        kept = compile_globs(self._kept_patterns)
        for name in names(self.store.git("ls-files", "-z", "-o", "--directory")):
            if name.endswith("/") and not kept.match(name):
                remove_tree(self.root / name)
        self.write_over(self.tree)
        return True

    def overwrite(self, path: str, content: bytes) -> None:
        """Give a file of the tree another content, until `put_back`."""
        file = self.root / path
        if self._is_inside(file) and file.is_file():
            self._overwritten.setdefault(file, file.read_bytes())
            self._rewrite(file, content)

    def add(self, path: str, content: bytes) -> None:
        """Lay a file over the tree, until `tidy`. Nothing is laid where a folder is in the way, or a link leads out."""
        file = self.root / path
        if not self._is_inside(file.parent):
            return
        with suppress(FileExistsError, NotADirectoryError, IsADirectoryError):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.unlink(missing_ok=True)
            file.touch()
            self._rewrite(file, content)

    def put_back(self) -> None:
        """Undo every `overwrite`."""
        while self._overwritten:
            file, original = self._overwritten.popitem()
            self._restored.setdefault(file, original)
            self._rewrite(file, original)

    def link(self, path: str, original: Path) -> None:
        """Make `path` a link to `original`. It may lead out of the root, as far as the folders made above that."""
        link = Path(os.path.normpath(self.root / path))
        if not os.path.lexists(link) and os.path.realpath(link.parent) == str(link.parent):
            with suppress(OSError):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(original)

    def _exclusions(self) -> list[str]:
        return [f"--exclude={pattern}" for pattern in self._kept_patterns]

    def _holds_no_file(self, name: str) -> bool:
        """Tell whether this is a folder with only folders in it, which git's list of new files would not show."""
        return name.endswith("/") and not any(files for _, _, files in os.walk(self.root / name))

    def _is_empty_by_design(self, name: str) -> bool:
        """Tell whether this folder holds nothing but the empty folders that the project has."""
        if not name.endswith("/"):
            return False
        wanted = [self.root / folder for folder in self._empty_folders]
        found = chain([self.root / name], (self.root / name).rglob("*"))
        return all(any(folder.is_relative_to(path) for folder in wanted) for path in found)

    def _new_or_modified(self) -> list[str]:
        return names(self.store.git("ls-files", "-z", "-om", *self._exclusions()))

    def _rewrite(self, file: Path, content: bytes) -> None:
        """Write a file and drop its bytecode, unless a run has made either lead out of the room."""
        caches = [file.with_name(name) for name in bytecode_folders()]
        if self._is_inside(file) and file.is_file() and all(map(self._is_inside, caches)):
            file.write_bytes(content)
            drop_stale_bytecode([file])

    def _is_untouched(self) -> bool:
        """Tell whether each file is older than git's last write, or as it was put back. Nothing sets a ctime back."""
        try:
            for path in names(self.store.git("ls-files", "-z")):
                if os.lstat(f"{self.root}/{path}").st_ctime_ns < self._written_ns:
                    continue
                file = self.root / path
                if file not in self._restored or read_if_file(file) != self._restored[file]:
                    return False
        except OSError:
            return False
        return True

    def _make_visible_repository(self, ignored_files: list[str]) -> None:
        """Make the repository that tests see. It ignores what the user's does, or `git status` would read it all."""
        visible = ObjectStore(self.root / ".git", self.root)
        remove_tree(visible.git_dir)
        visible.create(borrowing=self.store)
        (visible.git_dir / "index").write_bytes(self._index.read_bytes())
        tracked_tree = self.tree
        if ignored_files:
            visible.git("update-index", "-z", "--force-remove", "--stdin", stdin=nul_joined(ignored_files))
            patterns = "".join(f"{literal(path)}\n" for path in ignored_files)
            (visible.git_dir / "info/exclude").write_bytes(os.fsencode(patterns))
            tracked_tree = visible.write_tree()
        write_history(visible, tracked_tree, self._tags)

    def _is_inside(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self.root)
