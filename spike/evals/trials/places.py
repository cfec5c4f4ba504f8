"""Where evals keep their trials and caches on a host.

All lie in one folder, so that hiding it from an agent also hides the trials that have yet to begin.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from spike.model.errors import CannotRun
from spike.system.removal import remove_tree
from spike.system.scratch import held_folder, temp_root

_SCRATCH_PREFIX = "t"  # short, since a test's socket may lie deep inside and its path has a limit


def cache_folder(run_id: str) -> Path:
    """Name the folder that all the trials of one run share on this host."""
    return _evals_folder() / f"cache-{run_id}"


def reward_cache() -> Path:
    """Name the folder in which rewards keep the runs on their bases, from one process to the next."""
    return _evals_folder() / "rewards"


def drop_cache(run_id: str) -> None:
    """Delete a run's cache on this host."""
    cache = cache_folder(run_id)
    remove_tree(cache)
    _remove_if_empty(cache.parent)


@contextmanager
def hidden_scratch_folder() -> Iterator[Path]:
    """Yield a scratch folder that no agent sees, unless it is that agent's own."""
    parent = _evals_folder()
    try:
        with held_folder(parent, _SCRATCH_PREFIX) as folder:
            yield folder
    finally:
        _remove_if_empty(parent)


def _evals_folder() -> Path:
    """Make this user's folder for evals if need be, and return it."""
    folder = temp_root() / f"spike-evals-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or not stat.S_ISDIR(status.st_mode):
        raise CannotRun(f"{folder} is not a folder of yours; remove it, or set TMPDIR to another place.")
    return folder


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
