"""Keeping an interpreter from running its cache of a file that has just been edited."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from spike.languages.conventions import conventions_of


def drop_stale_bytecode(sources: Iterable[Path]) -> None:
    """Remove the bytecode that is no newer than its source.

    Python trusts a .pyc whose source has the same size and second, so a quick edit of the same size can go unseen.
    """
    for source in sources:
        for folder in conventions_of(source.name).bytecode_folders:
            with suppress(OSError):
                _drop_from(source.with_name(folder), source)


def _drop_from(folder: Path, source: Path) -> None:
    for cached in os.scandir(folder):
        if cached.name.startswith(source.stem + ".") and cached.stat().st_mtime_ns <= source.stat().st_mtime_ns:
            os.unlink(cached)
