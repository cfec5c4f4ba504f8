"""The conditions that a machine can be in. Each is a context that yields the words to put before spike's command."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

BURNERS_A_CORE = 2
# A burner spins until it is killed, or until the process whose id it was given is no longer its parent.
_BURN = """
import os, sys
while os.getppid() == int(sys.argv[1]):
    sum(range(100_000))
"""


@contextmanager
def idle():
    """Leave the machine as it is."""
    yield []


@contextmanager
def busy():
    """Keep every core busy with other processes."""
    burners = []
    try:
        for _ in range(BURNERS_A_CORE * len(os.sched_getaffinity(0))):
            burners.append(subprocess.Popen([sys.executable, "-c", _BURN, str(os.getpid())]))
        yield []
    finally:
        for burner in burners:
            burner.kill()
            burner.wait()


@contextmanager
def no_namespaces():
    """Keep spike from making a namespace, as Docker and GitHub's runners do."""
    bubblewrap = shutil.which("bwrap")
    if bubblewrap is None:
        sys.exit("Taking namespaces away needs bubblewrap. Install it, or choose another --condition.")
    yield [bubblewrap, "--dev-bind", "/", "/", "--unshare-user", "--disable-userns", "--cap-drop", "ALL", "--"]


CONDITIONS = {"idle": idle, "busy": busy, "no-namespaces": no_namespaces}
