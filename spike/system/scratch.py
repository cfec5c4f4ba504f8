"""Temporary folders that are removed even if spike is killed: then by the next spike that makes one."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from spike.system.locks import is_locked, locked
from spike.system.removal import remove_tree

PARTIAL = ".spike-partial-"  # begins the name of a file or folder that is not yet in place
_SCRATCH = "spike-scratch-"
_HELD = "held"  # a file in the folder, which its owner keeps locked


def temp_root() -> Path:
    """Return the real path of $TMPDIR if that can be used, or else of /tmp."""
    chosen = os.environ.get("TMPDIR", "")
    is_usable = os.path.isdir(chosen) and os.access(chosen, os.W_OK)
    return Path(chosen if is_usable else "/tmp").resolve()


@contextmanager
def scratch_folder(outside: Path | None = None, remove: Callable[[Path], None] | None = None) -> Iterator[Path]:
    """Yield a new temporary folder. It is made in /tmp if $TMPDIR lies in the folder that it must be `outside`."""
    parent = temp_root()
    if outside and parent.is_relative_to(outside):
        parent = Path("/tmp").resolve()
    with held_folder(parent, _SCRATCH, remove) as folder:
        yield folder


@contextmanager
def held_folder(parent: Path, prefix: str, remove: Callable[[Path], None] | None = None) -> Iterator[Path]:
    """Yield a new folder in `parent`, and remove it afterwards, with `remove` if that is given."""
    _remove_abandoned(parent, prefix)
    folder = parent / (prefix + os.urandom(6).hex())
    folder.mkdir(mode=0o700)
    try:
        # The file gets its name only once it is locked, or another spike could take the folder for abandoned.
        with locked(folder / "holding"):
            (folder / "holding").rename(folder / _HELD)
            yield folder
    finally:
        (remove or remove_tree)(folder)


@contextmanager
def folder_appearing(path: Path) -> Iterator[Path]:
    """Yield a folder to fill, which then takes the place of `path` whole, or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with held_folder(path.parent, PARTIAL) as holder:
        new_folder = holder / "new"
        new_folder.mkdir()
        yield new_folder
        if path.is_dir() and any(path.iterdir()):
            path.rename(holder / "old")
        new_folder.replace(path)


def _remove_abandoned(parent: Path, prefix: str) -> None:
    for name in os.listdir(parent):
        if not name.startswith(prefix):
            continue
        folder = parent / name
        with suppress(OSError):
            is_the_users = folder.lstat().st_uid == os.getuid()
            if is_the_users and (folder / _HELD).exists() and not is_locked(folder / _HELD):
                remove_tree(folder)
