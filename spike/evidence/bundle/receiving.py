"""Taking in somebody else's evidence: a folder or an archive, copied into scratch and checked before it is read."""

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

from spike.evidence.bundle.checksums import SIGNATURE, SUMS, check_sums, is_os_metadata
from spike.evidence.bundle.reading import Evidence
from spike.model import limits
from spike.model.errors import BadData, Usage
from spike.model.frozen import frozen
from spike.model.pin import is_inside, sha256
from spike.model.serialization import NewerFormat
from spike.model.text import listing
from spike.system.signing import signer_of

_ESSENTIAL = {
    "pin.json": "which test was pinned",
    "loop.jsonl": "the chained log",
    SUMS: "the checksums",
    "changes.json": "the changed files",
    "code.diff": "the diff",
    "verdict.json": "the recorded verdict",
    "verdict.txt": "the verdict word",
}
_WRAPPER_DEPTH = 4
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, LZMAError, EOFError, RuntimeError, ValueError)


@frozen
class Received:
    evidence: Evidence
    digest: str  # of SHA256SUMS, and so of every file
    signer: str | None


@frozen
class _Member:
    name: str
    size: int
    open: Callable[[], IO[bytes] | None] | None  # None: a link, a device or the like


def receive(source: Path, scratch: Path, signers: Path | None = None) -> Received:
    if not source.exists():
        raise Usage(f"There is nothing at {source}; give an evidence folder, or a zip or tar archive of one.")
    if signers and not signers.is_file():
        raise Usage(f"There is no file {signers}; give --signers an SSH allowed_signers file.")
    folder = scratch / "received"
    if source.is_dir():
        _copy([*_within_limits(_folder_members(_bundle_in(source, source)))], folder)
    else:
        _unpack(source, folder)
        folder = _bundle_in(folder, source)
    _check(folder)
    sums = (folder / SUMS).read_bytes()
    signed = (folder / SIGNATURE).is_file()
    if signers and not signed:
        raise BadData("The evidence is not signed; ask for it from `spike verdict --sign KEY`, or drop --signers.")
    return Received(Evidence(folder), sha256(sums), signer_of(sums, folder / SIGNATURE, signers) if signed else None)


def _check(folder: Path) -> None:
    try:
        _require_essentials(folder)
        check_sums(folder)
    except BadData:
        # A later format may lay its files out otherwise; that is no damage.
        try:
            Evidence(folder).require_known_rules()
        except NewerFormat:
            raise
        except BadData:
            pass
        raise


def _require_essentials(folder: Path) -> None:
    if missing := [f"{name} ({job})" for name, job in _ESSENTIAL.items() if not (folder / name).is_file()]:
        raise BadData(
            f"This cannot be replayed: it lacks {listing(missing, most=7)}; "
            "ask for the whole folder that `spike verdict` wrote."
        )


def _bundle_in(folder: Path, source: Path) -> Path:
    """Looks through wrapper folders."""
    level = [folder]
    for _ in range(_WRAPPER_DEPTH):
        found = [path for path in level if any((path / name).exists() for name in _ESSENTIAL)]
        if len(found) > 1:
            raise Usage(f"{source} holds {len(found)} bundles ({listing([path.name for path in found])}); name one.")
        if found:
            return found[0]
        inner = (Path(entry) for path in level for entry in os.scandir(path) if entry.is_dir(follow_symlinks=False))
        level = sorted(path for path in inner if not path.name.startswith((".", "__MACOSX")))[:1000]
    raise BadData(
        f"{source} holds no evidence (no pin.json, loop.jsonl or code.diff); give what `spike verdict` wrote."
    )


def _unpack(archive: Path, target: Path) -> None:
    try:
        if archive.is_file() and tarfile.is_tarfile(archive):
            with tarfile.open(archive) as tar:
                _copy(_within_limits(_tar_members(tar)), target)
        elif archive.is_file() and zipfile.is_zipfile(archive):
            with zipfile.ZipFile(archive) as zipped:
                _copy([*_within_limits(_zip_members(zipped))], target)
        else:
            raise BadData(f"{archive} is neither a folder nor a whole zip or tar archive; give the evidence folder.")
    except (*_DAMAGE, OSError) as error:
        if isinstance(error, OSError) and error.errno is not None:
            raise
        raise BadData(f"{archive} cannot be unpacked ({error}); ask for an intact copy.") from None


def _tar_members(tar: tarfile.TarFile) -> Iterator[_Member]:
    for count, member in enumerate(tar):
        if count > 2 * limits.BUNDLE_FILES:
            raise _too_large()
        if not member.isdir():
            yield _Member(member.name, member.size, partial(tar.extractfile, member) if member.isreg() else None)


def _zip_members(zipped: zipfile.ZipFile) -> Iterator[_Member]:
    for entry in (entry for entry in zipped.infolist() if not entry.filename.endswith(("/", "\\"))):
        opener = None if stat.S_ISLNK(entry.external_attr >> 16) else partial(zipped.open, entry)
        yield _Member(entry.filename.replace("\\", "/"), entry.file_size, opener)


def _folder_members(folder: Path) -> Iterator[_Member]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (Path(parent, name) for name in names + folders):
            status = path.lstat()
            if not stat.S_ISDIR(status.st_mode):
                opener = partial(io.FileIO, path) if stat.S_ISREG(status.st_mode) else None
                yield _Member(str(path.relative_to(folder)), status.st_size, opener)


def _within_limits(members: Iterable[_Member]) -> Iterator[_Member]:
    """Made into a list, it refuses before anything is written. A tar can only be checked as it is read."""
    room = limits.BUNDLE_BYTES
    for count, member in enumerate(members):
        if (room := room - member.size) < 0 or count >= limits.BUNDLE_FILES:
            raise _too_large()
        yield member


def _copy(members: Iterable[_Member], target: Path) -> None:
    """Writes only regular files, under `target`, and no more than each says it holds."""
    target.mkdir()
    for member in members:
        name = member.name.removeprefix("./")
        if is_os_metadata(name):
            continue
        source = member.open() if member.open and is_inside(name) and len(name) < 1000 else None
        if source is None:
            raise BadData(
                f"The evidence holds {name!r}, a link or a path that leads outside it; ask for an intact copy."
            )
        try:
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            with source, open(target / name, "xb") as copy:
                while chunk := source.read(min(1 << 20, member.size - copy.tell())):
                    copy.write(chunk)
        except (FileExistsError, NotADirectoryError, IsADirectoryError):
            raise BadData(f"The evidence holds {name!r} twice; ask for an intact copy.") from None


def _too_large() -> BadData:
    most = f"{limits.BUNDLE_BYTES // limits.MIB} MiB or {limits.BUNDLE_FILES:,} files"
    return BadData(f"The evidence is over the limit of {most}; ask for a bundle made with --thin.")
