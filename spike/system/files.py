"""Reading, writing and listing files."""

import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any

from spike.model.errors import BadData
from spike.system.scratch import PARTIAL


def read_if_file(path: Path) -> bytes | None:
    """Read a file. Returns None if there is no regular file at this path."""
    return path.read_bytes() if path.is_file() else None


def read_toml(path: Path) -> dict[str, Any]:
    """Read a TOML file that a person wrote, and say what to mend if it cannot be read."""
    import tomllib  # only here, since verify reads no TOML

    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise BadData(f"{path} is not UTF-8 (it may be UTF-16, as PowerShell writes); save it as UTF-8.") from None
    except RecursionError:
        raise BadData(f"{path} nests its values too deeply to be read; flatten it.") from None
    except tomllib.TOMLDecodeError as error:
        raise BadData(f"{path} is not valid TOML: {error}; correct it.") from None


def write_program(path: Path, body: str, interpreter: str = "/bin/sh") -> Path:
    """Write an executable script, and return its path."""
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(os.fsencode(f"#!{interpreter}\n{body}\n"))
    path.chmod(0o755)
    return path


def write_synced(path: Path, content: bytes) -> None:
    """Write a file, and wait until it is on the disk."""
    with open(path, "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def write_atomically(path: Path, content: bytes, sync: bool = True) -> None:
    """Write a file so that a reader finds the old content or the new, never a part. It keeps the old file's mode."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{PARTIAL}{os.urandom(6).hex()}.{os.getpid()}")
    try:
        if sync:
            _remove_abandoned_partial_files(path.parent)
            write_synced(partial, content)
        else:
            partial.write_bytes(content)
        with suppress(FileNotFoundError):
            partial.chmod(stat.S_IMODE(path.stat().st_mode))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def files_under(folder: Path) -> list[str]:
    """List all that is no folder, by relative path and sorted. Links are listed, never followed."""
    paths = []
    for parent, folders, files in os.walk(folder):
        links = [name for name in folders if os.path.islink(os.path.join(parent, name))]
        prefix = os.path.relpath(parent, folder) + "/"
        paths += [(prefix + name).removeprefix("./") for name in files + links]
    return sorted(paths)


def remove_irregular(folder: Path) -> None:
    """Remove links, pipes and the like, which could lead spike elsewhere or stall it when it reads the folder."""
    for name in files_under(folder):
        if not stat.S_ISREG((folder / name).lstat().st_mode):
            (folder / name).unlink()


def first_failure(error: OSError) -> OSError:
    """Return the first error of a failed `shutil.copytree`, which goes on after each and raises a list of texts."""
    if not (error.args and isinstance(error.args[0], list)):
        return error
    _source, target, reason = error.args[0][0]
    number = reason.removeprefix("[Errno ").partition("]")[0]
    if not number.isdecimal():
        return OSError(reason)
    return OSError(int(number), os.strerror(int(number)), target)


def _remove_abandoned_partial_files(folder: Path) -> None:
    """Remove those whose writer has died. The folder may be the user's own, where spike should leave nothing."""
    for partial in folder.glob(f"{PARTIAL}*.*"):
        with suppress(OSError, ValueError, OverflowError):
            writer = int(partial.suffix.removeprefix("."))
            try:
                os.kill(writer, 0)  # sends nothing, but fails if there is no such process
            except ProcessLookupError:
                partial.unlink()
