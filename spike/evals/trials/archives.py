"""Files as the bytes of a `.tar.gz`, in which they travel to a trial and back, since no disk need be shared."""

import gzip
import io
import os
import stat
import tarfile
from collections.abc import Collection
from pathlib import Path

from spike.evals.suites.values import Overlay
from spike.languages.conventions import bytecode_folders
from spike.model import limits
from spike.model.errors import BadData
from spike.model.pin import is_inside
from spike.system.files import files_under
from spike.system.removal import remove_tree

_EXECUTABLE_MODE = 0o755
_PLAIN_MODE = 0o644


def pack(contents: Overlay, follow_links: bool = True, excluded: Collection[str] = ()) -> bytes:
    """Make an archive. The same files always give the same bytes.

    `excluded` are paths of files or folders inside the folders that are packed.
    """
    buffer = io.BytesIO()
    with (
        gzip.GzipFile(fileobj=buffer, mode="wb", compresslevel=1, mtime=0) as zipped,
        tarfile.open(fileobj=zipped, mode="w|") as tar,
    ):
        for target, source in contents.items():
            if isinstance(source, str):
                _add_content(tar, target, os.fsencode(source), _PLAIN_MODE)
            elif source.is_dir():
                for name in _files_to_pack(source, excluded):
                    _add_file(tar, os.path.normpath(f"{target}/{name}"), source / name, follow_links)
            else:
                _add_file(tar, target, source, follow_links)
    return buffer.getvalue()


def unpack(archive: bytes, folder: Path) -> list[str]:
    """Lay an archive's files over `folder`, never through a link that leads out of it, and return their names."""
    folder.mkdir(parents=True, exist_ok=True)
    names: list[str] = []
    total_size = 0
    with tarfile.open(fileobj=io.BytesIO(archive), mode="r:gz") as tar:
        for member in tar:
            if member.isdir() or ".git" in member.name.lower().split("/"):
                continue
            total_size += member.size
            if total_size > limits.TREE_BYTES or len(names) >= limits.TREE_FILES:
                raise BadData(f"The files are over the limit of {limits.TREE_IN_WORDS}; leave the large ones out.")
            _extract(tar, member, _destination(member.name, folder))
            names.append(member.name)
    return names


def names_in(archive: bytes) -> list[str]:
    """List the paths of an archive's files."""
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        return tar.getnames()


def _files_to_pack(folder: Path, excluded: Collection[str]) -> list[str]:
    never_packed = {".git", ".spike", *bytecode_folders()}
    excluded_prefixes = tuple(f"{path}/" for path in excluded)
    names = []
    for name in files_under(folder):
        if never_packed.isdisjoint(name.split("/")) and not f"{name}/".startswith(excluded_prefixes):
            names.append(name)
    return names


def _add_file(tar: tarfile.TarFile, name: str, path: Path, follow_links: bool) -> None:
    """Add a file or a link. Only a link to a file is ever followed, and a socket or a pipe is left out."""
    if path.is_symlink() and not (follow_links and path.is_file()):
        link = tarfile.TarInfo(name)
        link.type = tarfile.SYMTYPE
        link.linkname = os.readlink(path)
        tar.addfile(link)
    elif path.is_file():
        is_executable = path.stat().st_mode & stat.S_IXUSR
        _add_content(tar, name, path.read_bytes(), _EXECUTABLE_MODE if is_executable else _PLAIN_MODE)


def _add_content(tar: tarfile.TarFile, name: str, content: bytes, mode: int) -> None:
    member = tarfile.TarInfo(name)
    member.size = len(content)
    member.mode = mode
    tar.addfile(member, io.BytesIO(content))


def _destination(name: str, folder: Path) -> Path:
    """Find where an archive's file goes, and refuse a place outside the folder."""
    relative = os.path.normpath(name)
    path = folder / relative
    if not is_inside(relative) or not path.parent.resolve().is_relative_to(folder.resolve()):
        raise BadData(f"{name} would land outside the trial's folder; correct the suite.")
    return path


def _extract(tar: tarfile.TarFile, member: tarfile.TarInfo, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    remove_tree(path)
    if member.issym():
        path.symlink_to(member.linkname)
    elif content := tar.extractfile(member):
        path.write_bytes(content.read())
        path.chmod(member.mode & _EXECUTABLE_MODE)
