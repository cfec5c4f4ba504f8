"""Noticing which of a room's ignored files a run reads, by their access times.

A room is a fresh copy of the project, outside its repository, in which tests run. It also holds files that git ignores,
and only those that the tests use may go into the evidence.

Access times serve every language, and need no tracer.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from spike.room.checkout import LONG_AGO_NS


@contextmanager
def noting_reads(root: Path, paths: Iterable[str], read: set[str]) -> Iterator[None]:
    """Add to `read` those of the paths that are read meanwhile. One that is also rewritten is not counted."""
    modification_times = {}
    for path in set(paths) - read:
        with suppress(OSError):
            modification_times[path] = _mark_as_unread(root, root / path)
    yield
    for path, modified_before in modification_times.items():
        with suppress(OSError):
            status = os.lstat(root / path)
            was_accessed = status.st_atime_ns != LONG_AGO_NS
            if was_accessed and status.st_mtime_ns == modified_before:
                read.add(path)


def shows_reads(folder: Path) -> bool:
    """Tell whether the file system of this folder keeps access times, as one mounted `noatime` does not."""
    probe = folder / "probe"
    probe.write_text("probe")
    read: set[str] = set()
    with noting_reads(folder, [probe.name], read):
        probe.read_text()
    return bool(read)


def _mark_as_unread(root: Path, file: Path) -> int:
    """Set the access time far back, since Linux updates only one that is old. Returns the modification time."""
    status = os.lstat(file)
    if status.st_atime_ns != LONG_AGO_NS and file.parent.resolve().is_relative_to(root):
        os.utime(file, ns=(LONG_AGO_NS, status.st_mtime_ns), follow_symlinks=False)
    return status.st_mtime_ns
