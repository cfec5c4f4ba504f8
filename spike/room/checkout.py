"""The files of a clean room. Git writes them, so no path in a tree can lead outside the folder."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from spike.git.command import names, nul_joined
from spike.git.objects import ObjectStore, write_history
from spike.model.globs import compile_globs, literal
from spike.model.task import Tag
from spike.system.files import drop_stale_bytecode, read_if_file, remove_tree

LONG_AGO_NS = 1_000_000_000 * 10**9


class Checkout:
    """It is also a repository, with the base's tags and no real history, for tests and tools that ask git."""

    def __init__(self, root: Path, lender: ObjectStore, empty_folders: list[str], tags: Sequence[Tag] = ()) -> None:
        self.root = root
        self._empty_folders, self._tags = empty_folders, [*tags]
        self.tree = ""
        self._keep: list[str] = []
        self._originals: dict[Path, bytes] = {}
        self._put_back: dict[Path, bytes] = {}  # since git last wrote
        self._written_ns = 0  # by the file system's clock
        # Spike's view lies outside the room, where no test can disturb it.
        root.mkdir(parents=True)
        self.store = ObjectStore(root.with_name("room.git"), root).create(borrowing=lender)

    def fill(self, tree: str, ignored_files: list[str], afresh: bool) -> None:
        if afresh:
            remove_tree(self.root)
            self.root.mkdir()
            (self.store.git_dir / "index").unlink(missing_ok=True)
        elif self.tree:
            self.store.git("clean", "-ffdxq")
        self.tree, self._keep = tree, []
        self._write()
        for path in ignored_files:
            # Older than every source, so that a build tool never takes a carried output for up to date.
            if os.path.lexists(self.root / path) and self._is_inside((self.root / path).parent):
                os.utime(self.root / path, ns=(LONG_AGO_NS, LONG_AGO_NS), follow_symlinks=False)
        self._make_repository(ignored_files)
        self._written_ns = (self.root / ".git/index").stat().st_ctime_ns

    def settle(self, keep: tuple[str, ...], built: bool) -> None:
        """Take the present state as the one to which `tidy` returns."""
        self._keep = [f"--exclude={pattern}" for pattern in keep]
        if built:
            listed = names(self.store.git("ls-files", "-z", "-om", *self._keep))
            self._keep += [f"--exclude=/{name}" for name in listed if name.endswith("/")]
            self.store.add_files([name for name in listed if not name.endswith("/")])
            self.tree = self.store.write_tree()

    def tidy(self) -> bool:
        """Undo what a run left behind. Returns whether it had left anything."""
        # The quick look also lists a file whose time alone differs, as a carried one's does.
        if not (self.store.differing(*self._keep) and self.store.git("ls-files", "-z", "-om", *self._keep)):
            return False
        self.store.git("clean", "-ffdxq", *self._keep)
        # Git spares a new folder for the sake of a kept file in it, and would leave a husk.
        kept = compile_globs(option.removeprefix("--exclude=") for option in self._keep)
        for name in names(self.store.git("ls-files", "-z", "-o", "--directory")):
            if name.endswith("/") and not kept.match(name):
                remove_tree(self.root / name)
        self._write()
        return True

    def lay(self, tree: str) -> None:
        self.tree = tree
        self._write()

    def overwrite(self, path: str, content: bytes) -> None:
        """Until `put_back`."""
        if self._is_inside(file := self.root / path) and file.is_file():
            self._originals.setdefault(file, file.read_bytes())
            self._rewrite(file, content)

    def put_back(self) -> None:
        self._put_back = self._originals | self._put_back
        while self._originals:
            self._rewrite(*self._originals.popitem())

    def _rewrite(self, file: Path, content: bytes) -> None:
        if self._is_inside(file) and file.is_file() and self._is_inside(file.with_name("__pycache__")):
            file.write_bytes(content)
            drop_stale_bytecode([file])

    def link(self, path: str, original: Path) -> None:
        """`path` may lead out of the root, as far as the folders that were made above it."""
        link = Path(os.path.normpath(self.root / path))
        if not os.path.lexists(link) and os.path.realpath(link.parent) == str(link.parent):
            with suppress(OSError):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(original)

    def _write(self) -> None:
        index = self.store.git_dir / "index"
        # Git's clock has only seconds, so it reads again every file as new as its index, unless that looks newer.
        if index.exists() and self._is_untouched():
            os.utime(index, (index.stat().st_mtime + 2,) * 2)
        self.store.git("-c", "checkout.workers=0", "read-tree", "--reset", "-u", self.tree)  # one for each core
        self._written_ns, self._put_back = index.stat().st_ctime_ns, {}
        for name in self._empty_folders:
            if not os.path.lexists(self.root / name) and self._is_inside(self.root / name):
                with suppress(FileExistsError, NotADirectoryError):  # the tree has a file in its way
                    (self.root / name).mkdir(parents=True)

    def _is_untouched(self) -> bool:
        """Whether every file is older than the last write, or as it was put back. No program can set a ctime back."""
        prefix = os.fsencode(self.root) + b"/"
        try:
            paths = self.store.git("ls-files", "-z").split(b"\0")[:-1]
            newer = (
                Path(os.fsdecode(prefix + p)) for p in paths if os.lstat(prefix + p).st_ctime_ns >= self._written_ns
            )
            return all(file in self._put_back and read_if_file(file) == self._put_back[file] for file in newer)
        except OSError:
            return False

    def _make_repository(self, ignored_files: list[str]) -> None:
        """Make the repository that tests see. It ignores what the user's does, or `git status` would read it all."""
        visible = ObjectStore(self.root / ".git", self.root)
        remove_tree(visible.git_dir)
        visible.create(borrowing=self.store)
        (visible.git_dir / "index").write_bytes((self.store.git_dir / "index").read_bytes())
        tracked = self.tree
        if ignored_files:
            visible.git("update-index", "-z", "--force-remove", "--stdin", stdin=nul_joined(ignored_files))
            patterns = "".join(f"{literal(path)}\n" for path in ignored_files)
            (visible.git_dir / "info/exclude").write_bytes(os.fsencode(patterns))
            tracked = visible.write_tree()
        write_history(visible, tracked, self._tags)

    def _is_inside(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self.root)
