"""A cache of Python's bytecode, since compiling a large project takes longer than running its test.

It carries the bytecode from one clean room (a fresh copy of the project) or version of the project to the next.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

# A .pyc begins with a magic number, then has a stamp of its source, and then the code.
_STAMP_START = 4
_CODE_START = 16
_NOT_SEARCHED = (".git", "node_modules")

# The .pyc files of one source by name, each as the root that it was compiled under and its content.
# These are plain tuples, since `--cache` stores them.
_CompiledFiles = dict[str, tuple[bytes, bytes]]


@dataclass
class BytecodeCache:
    """Compiled files, by the path of their source and then by the digest of its content."""

    files: dict[str, dict[bytes, _CompiledFiles]] = field(default_factory=dict)

    def take_from(self, root: Path) -> None:
        """Keep each compiled file under `root` that is up to date with its source."""
        for compiled in _compiled_files(root):
            source = compiled.parent.with_name(compiled.name.partition(".")[0] + ".py")
            if not (_is_plain_file(compiled) and _is_plain_file(source)):
                continue
            content = compiled.read_bytes()
            if content[_STAMP_START:_CODE_START] == _stamp(source):
                versions = self.files.setdefault(str(source.relative_to(root)), {})
                versions.setdefault(_digest(source), {})[compiled.name] = (bytes(root), content)

    def give_to(self, root: Path) -> None:
        """Write the compiled files of each source under `root` that is as it was when they were made."""
        for path, versions in self.files.items():
            source = root / path
            folder = source.with_name("__pycache__")
            if not _is_plain_file(source) or folder.is_symlink():
                continue
            for name, (old_root, content) in versions.get(_digest(source), {}).items():
                with suppress(OSError):
                    folder.mkdir(exist_ok=True)
                    # pytest's files name the root, and only one of the same length fits in its place.
                    if len(old_root) == len(bytes(root)):
                        code = content[_CODE_START:].replace(old_root, bytes(root))
                        with open(folder / name, "xb") as file:
                            file.write(content[:_STAMP_START] + _stamp(source) + code)


def _compiled_files(root: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if name not in _NOT_SEARCHED]
        if folder.endswith("/__pycache__"):
            for name in names:
                yield Path(folder, name)


def _is_plain_file(path: Path) -> bool:
    """Tell whether this is a file with no link on its way. The project's code may leave one to mislead spike."""
    return path.is_file() and os.path.realpath(path) == str(path)


def _stamp(source: Path) -> bytes:
    """Make the part of a .pyc by which Python tells that it fits its source: no flags, the time and the size."""
    status = source.stat()
    return struct.pack("<3I", 0, int(status.st_mtime) & 0xFFFFFFFF, status.st_size & 0xFFFFFFFF)


def _digest(source: Path) -> bytes:
    return sha256(source.read_bytes()).digest()
