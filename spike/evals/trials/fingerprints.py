"""Noticing that files have changed without reading them: by their ctime, which no program can set back."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from spike.model.pin import sha256
from spike.system.files import files_under

Fingerprint = dict[str, int]  # each file's ctime, by its absolute path


def fingerprint(places: Iterable[Path]) -> Fingerprint:
    """Note the ctime of each of these files, and of every file in these folders."""
    times = {}
    for place in places:
        for path in _files_at(place):
            with suppress(OSError):
                times[path] = os.lstat(path).st_ctime_ns
    return times


def digest_of(files: Fingerprint) -> str:
    """Reduce a fingerprint to one SHA-256."""
    return sha256(ascii(files).encode())


def changed_paths(before: Fingerprint, after: Fingerprint) -> list[str]:
    """List the files that were added, changed or deleted."""
    return sorted(path for path in before.keys() | after.keys() if before.get(path) != after.get(path))


def _files_at(place: Path) -> list[str]:
    if place.is_dir() and not place.is_symlink():
        return [f"{place}/{name}".rstrip("/") for name in files_under(place)]
    return [str(place)]
