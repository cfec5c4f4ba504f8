"""A small process that ends a command's descendants if spike itself is killed first."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from spike.system.descendants import end_descendants, new_mark


@contextmanager
def guarded_mark() -> Iterator[str]:
    """A mark for `run_command`. The guardian waits on a pipe, which closes however this process ends."""
    mark = new_mark()
    guardian = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, mark],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        cwd="/",
    )
    try:
        yield mark
    finally:
        guardian.kill()
        guardian.communicate()


if __name__ == "__main__":
    os.read(0, 1)
    end_descendants(sys.argv[1], stages=())
