"""A port for each trial. It is claimed by a folder in the run's cache, so that no two trials on a host share one."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from spike.system.removal import remove_tree


@contextmanager
def claimed_port(cache: Path) -> Iterator[int]:
    """Yield a free port, which no other trial is given meanwhile."""
    port = _claim_a_port(cache)
    try:
        yield port
    finally:
        remove_tree(cache / f"port-{port}")


def running_trials(cache: Path) -> int:
    """Count the trials that are running on this host, by the ports that they have claimed."""
    return len(list(cache.glob("port-*")))


def _claim_a_port(cache: Path) -> int:
    while True:
        with socket.socket() as listener:
            listener.bind(("127.0.0.1", 0))
            port: int = listener.getsockname()[1]
        try:
            (cache / f"port-{port}").mkdir()
        except FileExistsError:
            continue
        return port
