"""Reading, writing and removing files; locks and scratch folders."""

import fcntl
import os
import stat
import subprocess
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from spike.model.errors import BadData

PARTIAL = ".spike-partial-"  # names a file or folder that is not yet in place
_SCRATCH = "spike-scratch-"
_REMOVERS = 4  # some disks make each deletion wait, and the waits can overlap


def read_if_file(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def write_program(path: Path, body: str, interpreter: str = "/bin/sh") -> Path:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(os.fsencode(f"#!{interpreter}\n{body}\n"))
    path.chmod(0o755)
    return path


def write_synced(path: Path, content: bytes) -> None:
    with open(path, "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def write_atomically(path: Path, content: bytes, sync: bool = True) -> None:
    """Keeps the mode of a file that it replaces."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{PARTIAL}{os.urandom(6).hex()}.{os.getpid()}")
    try:
        if sync:
            _remove_partials_of_the_dead(path.parent)
            write_synced(partial, content)
        else:
            partial.write_bytes(content)
        with suppress(FileNotFoundError):
            partial.chmod(stat.S_IMODE(path.stat().st_mode))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _remove_partials_of_the_dead(folder: Path) -> None:
    """The folder may be the user's own, where a killed spike should leave nothing for good."""
    for left in folder.glob(f"{PARTIAL}*.*"):
        with suppress(OSError, ValueError, OverflowError):
            try:
                os.kill(int(left.suffix[1:]), 0)
            except ProcessLookupError:
                left.unlink()


@contextmanager
def folder_appearing(path: Path) -> Iterator[Path]:
    """Fill the folder that this yields; it then takes the place of `path` whole, or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with held_folder(path.parent, PARTIAL) as holder:
        (holder / "new").mkdir()
        yield holder / "new"
        if path.is_dir() and any(path.iterdir()):
            path.rename(holder / "old")
        (holder / "new").replace(path)


@contextmanager
def scratch_folder(outside: Path | None = None, remove: Callable[[Path], None] | None = None) -> Iterator[Path]:
    parent = temp_root()
    if outside and parent.is_relative_to(outside):
        parent = Path("/tmp").resolve()
    with held_folder(parent, _SCRATCH, remove) as folder:
        yield folder


def temp_root() -> Path:
    chosen = os.environ.get("TMPDIR", "")
    return Path(chosen if os.path.isdir(chosen) and os.access(chosen, os.W_OK) else "/tmp").resolve()


@contextmanager
def held_folder(parent: Path, prefix: str, remove: Callable[[Path], None] | None = None) -> Iterator[Path]:
    """A new folder, removed on exit. One that a killed spike left behind is removed by the next."""
    for name in os.listdir(parent):
        if name.startswith(prefix):
            with suppress(OSError):
                left = parent / name
                if left.lstat().st_uid == os.getuid() and (left / "held").exists() and not is_locked(left / "held"):
                    remove_tree(left)
    folder = parent / (prefix + os.urandom(6).hex())
    folder.mkdir(mode=0o700)
    try:
        with locked(folder / "holding"):
            (folder / "holding").rename(folder / "held")
            yield folder
    finally:
        (remove or remove_tree)(folder)


def remove_in_background(folder: Path) -> None:
    """While spike goes on. Only its exit waits for that."""
    threading.Thread(target=remove_large_tree, args=(folder,)).start()


def remove_large_tree(folder: Path) -> None:
    # Threads would crawl, waiting for the interpreter's lock after every file.
    quiet = subprocess.DEVNULL
    with suppress(OSError), ExitStack() as waiting:
        for _ in range(_REMOVERS):
            remover = subprocess.Popen(["rm", "-rf", "--", folder], stdin=quiet, stdout=quiet, stderr=quiet)
            waiting.enter_context(remover)
    remove_tree(folder)


def remove_tree(path: Path | str) -> None:
    """As far as it can, and also what a test left read-only. Links are removed, never followed."""
    with suppress(OSError, RecursionError):
        if not stat.S_ISDIR(mode := os.lstat(path).st_mode):
            return os.unlink(path)
        if mode & 0o700 != 0o700:
            os.chmod(path, 0o700)
        with os.scandir(path) as listing:
            entries = list(listing)
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                remove_tree(entry.path)
            else:
                with suppress(OSError):
                    os.unlink(entry.path)
        os.rmdir(path)


def empty_folder(folder: Path) -> None:
    """Makes it if need be. One that exists stays the same folder, as a sandbox may have it mounted."""
    if folder.is_symlink() or not folder.is_dir():
        remove_tree(folder)
    folder.mkdir(exist_ok=True)
    folder.chmod(0o755)
    for entry in folder.iterdir():
        remove_tree(entry)


def remove_irregular(folder: Path) -> None:
    """Links, pipes and the like, by which what was left there could lead spike elsewhere or stall it."""
    for name in files_under(folder):
        if not stat.S_ISREG((folder / name).lstat().st_mode):
            (folder / name).unlink()


def files_under(folder: Path) -> list[str]:
    """Relative names of all that is not a folder. Links are listed, never followed."""
    found = []
    for parent, folders, names in os.walk(folder):
        links = [name for name in folders if os.path.islink(os.path.join(parent, name))]
        prefix = os.path.relpath(parent, folder) + "/"
        found += [(prefix + name).removeprefix("./") for name in names + links]
    return sorted(found)


@contextmanager
def locked(path: Path, shared: bool = False) -> Iterator[int]:
    """On a file or a folder. The kernel drops the lock when its holder dies, so none is ever stale."""
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield descriptor
    finally:
        os.close(descriptor)


def is_locked(path: Path, even_shared: bool = False) -> bool:
    try:
        with open(path, "rb") as file:
            fcntl.flock(file, (fcntl.LOCK_EX if even_shared else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def drop_stale_bytecode(sources: Iterable[Path]) -> None:
    """Python trusts a .pyc whose source has the same size and second, so a quick same-size edit can go unseen."""
    for source in sources:
        with suppress(OSError):
            for cached in os.scandir(source.with_name("__pycache__")):
                if cached.name.startswith(source.stem + ".") and cached.stat().st_mtime_ns <= source.stat().st_mtime_ns:
                    os.unlink(cached)


def first_failure(error: OSError) -> OSError:
    """shutil goes on copying after a failure, and then raises a list of them all."""
    if not (error.args and isinstance(error.args[0], list)):
        return error
    _, target, why = error.args[0][0]
    number = why.removeprefix("[Errno ").partition("]")[0]
    return OSError(int(number), os.strerror(int(number)), target) if number.isdecimal() else OSError(why)


def read_toml(path: Path) -> dict[str, Any]:
    import tomllib  # only now, since verify reads no TOML

    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise BadData(f"{path} is not UTF-8 (it may be UTF-16, as PowerShell writes); save it as UTF-8.") from None
    except RecursionError:
        raise BadData(f"{path} nests its values too deeply to be read; flatten it.") from None
    except tomllib.TOMLDecodeError as error:
        raise BadData(f"{path} is not valid TOML: {error}; correct it.") from None
