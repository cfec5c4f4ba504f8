"""Locks between processes. The kernel drops a lock when its holder dies, so none is ever stale."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked(path: Path, shared: bool = False) -> Iterator[int]:
    """Wait for the lock on a folder or a file, which is made if need be. Yields the descriptor that holds it."""
    flags = os.O_RDONLY if path.is_dir() else os.O_RDWR | os.O_CREAT
    descriptor = os.open(path, flags, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield descriptor
    finally:
        os.close(descriptor)


def is_locked(path: Path, even_shared: bool = False) -> bool:
    """Tell whether somebody holds the file's lock for itself or, with `even_shared`, at all."""
    trial_lock = fcntl.LOCK_EX if even_shared else fcntl.LOCK_SH
    try:
        with open(path, "rb") as file:
            fcntl.flock(file, trial_lock | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
