"""Python trusts a .pyc whose source has the same size and second, so a quick same-size edit can go unseen."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def drop_stale_bytecode(sources: Iterable[Path]) -> None:
    for source in sources:
        with suppress(OSError):
            for cached in os.scandir(source.with_name("__pycache__")):
                if cached.name.startswith(source.stem + ".") and cached.stat().st_mtime_ns <= source.stat().st_mtime_ns:
                    os.unlink(cached)
