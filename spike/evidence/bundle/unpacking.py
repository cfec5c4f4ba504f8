"""Copying a stranger's folder or archive safely: only regular files, only under the target, and within the limits."""

import io
import os
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from lzma import LZMAError
from pathlib import Path
from typing import IO

from spike.evidence.bundle.checksums import is_os_metadata
from spike.model import limits
from spike.model.errors import BadData
from spike.model.frozen import frozen
from spike.model.pin import is_inside

# What the standard library raises for an archive that is damaged, encrypted or of an unknown compression.
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, LZMAError, EOFError, RuntimeError, ValueError)
_LONGEST_NAME = 999


@frozen
class _Member:
    """Anything in a folder or archive that is not itself a folder."""

    name: str
    size: int  # as it is declared
    open: Callable[[], IO[bytes] | None] | None  # None for a link, a device or the like


def copy_folder(source: Path, target: Path) -> None:
    """Copy a folder's files into the new folder `target`. One that is too large is refused before any is written."""
    _copy(list(_within_limits(_folder_members(source))), target)


def unpack(archive: Path, target: Path) -> None:
    """Unpack a zip or tar archive into the new folder `target`."""
    try:
        if archive.is_file() and tarfile.is_tarfile(archive):
            # A tar has no table of contents, so it can only be checked as it is read.
            with tarfile.open(archive) as tar:
                _copy(_within_limits(_tar_members(tar)), target)
        elif archive.is_file() and zipfile.is_zipfile(archive):
            # As a list, it is checked before anything is written.
            with zipfile.ZipFile(archive) as zipped:
                _copy(list(_within_limits(_zip_members(zipped))), target)
        else:
            raise BadData(f"{archive} is neither a folder nor a whole zip or tar archive; give the evidence folder.")
    except (*_DAMAGE, OSError) as error:
        # With a number it is this machine's fault, such as a full disk. Without one it is a decompressor's complaint.
        if isinstance(error, OSError) and error.errno is not None:
            raise
        raise BadData(f"{archive} cannot be unpacked ({error}); ask for an intact copy.") from None


def _tar_members(tar: tarfile.TarFile) -> Iterator[_Member]:
    for count, entry in enumerate(tar):
        # Folders are not members, but an endless run of them must end too.
        if count > 2 * limits.BUNDLE_FILES:
            raise _too_large()
        if entry.isdir():
            continue
        opener = partial(tar.extractfile, entry) if entry.isreg() else None
        yield _Member(entry.name, entry.size, opener)


def _zip_members(zipped: zipfile.ZipFile) -> Iterator[_Member]:
    for entry in zipped.infolist():
        name = entry.filename.replace("\\", "/")  # as some archivers on Windows write it
        if name.endswith("/"):
            continue
        unix_mode = entry.external_attr >> 16
        opener = None if stat.S_ISLNK(unix_mode) else partial(zipped.open, entry)
        yield _Member(name, entry.file_size, opener)


def _folder_members(folder: Path) -> Iterator[_Member]:
    for parent, subfolders, files in os.walk(folder):
        subfolders[:] = [name for name in subfolders if name != ".git"]
        for name in files + subfolders:  # a link to a folder is listed among the folders
            path = Path(parent, name)
            status = path.lstat()
            if stat.S_ISDIR(status.st_mode):
                continue
            opener = partial(io.FileIO, path) if stat.S_ISREG(status.st_mode) else None
            yield _Member(str(path.relative_to(folder)), status.st_size, opener)


def _within_limits(members: Iterable[_Member]) -> Iterator[_Member]:
    """Pass the members on, and raise BadData in place of the first that is over a limit."""
    total_bytes = 0
    for count, member in enumerate(members, 1):
        total_bytes += member.size
        if total_bytes > limits.BUNDLE_BYTES or count > limits.BUNDLE_FILES:
            raise _too_large()
        yield member


def _copy(members: Iterable[_Member], target: Path) -> None:
    target.mkdir()
    for member in members:
        name = member.name.removeprefix("./")
        if is_os_metadata(name):
            continue
        is_safe_name = is_inside(name) and len(name) <= _LONGEST_NAME
        source = member.open() if member.open and is_safe_name else None
        if source is None:
            raise BadData(
                f"The evidence holds {name!r}, a link or a path that leads outside it; ask for an intact copy."
            )
        try:
            with source:
                _write_new_file(target / name, source, member.size)
        except (FileExistsError, NotADirectoryError, IsADirectoryError):
            raise BadData(f"The evidence holds {name!r} twice; ask for an intact copy.") from None


def _write_new_file(path: Path, source: IO[bytes], declared_size: int) -> None:
    """Write no more than the declared size, since that is what was held against the limit."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "xb") as copy:
        while chunk := source.read(min(limits.MIB, declared_size - copy.tell())):
            copy.write(chunk)


def _too_large() -> BadData:
    most = f"{limits.BUNDLE_BYTES // limits.MIB} MiB or {limits.BUNDLE_FILES:,} files"
    return BadData(f"The evidence is over the limit of {most}; ask for a bundle made with --thin.")
