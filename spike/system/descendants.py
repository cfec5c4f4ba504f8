"""Finding and ending everything that a command started, detached or not."""

import os
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import psutil

GRACE_SECONDS = 2.0
_PR_SET_CHILD_SUBREAPER = 36
_RLIMIT_LOCKS = 10  # Linux has not enforced it since 2.4


def new_mark() -> str:
    """The name of a variable that a command passes to all it starts. Names differ, so nested commands add up."""
    return "SPIKE_OWNER_" + os.urandom(6).hex()


def adopt_orphans(adopt: bool) -> None:
    """On Linux, orphans become our children, so even one that clears its environment is found."""
    if sys.platform == "linux":
        with suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, int(adopt), 0, 0, 0)


def own_children() -> set[int]:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return set()  # the usual case, without importing psutil
    except AttributeError:
        pass
    with suppress(OSError):  # on Linux this spares verify that import, although the watchdog is a child
        listings = (Path(thread.path, "children").read_text() for thread in [*os.scandir("/proc/self/task")])
        return {int(pid) for listing in listings for pid in listing.split()}
    import psutil

    return {child.pid for child in psutil.Process().children()}


def end_descendants(
    mark: str,
    leader: int | None = None,
    spared: Collection[int] | None = None,
    stages: Iterable[int] = (signal.SIGTERM,),
) -> None:
    """Each stage's signal, with a grace period (0 only waits); then SIGKILL until nothing is left.

    With `spared`, every other child of this process counts as the command's: an orphan that we adopted.
    """
    import psutil

    found: set[psutil.Process] = set()

    def survivors() -> list[psutil.Process]:
        found.update(_owned(mark, leader, spared, found))
        return [process for process in found if _is_alive(process)]

    alive = survivors()
    for stage in stages:
        until = time.monotonic() + GRACE_SECONDS
        _signal(alive, stage)
        while any(map(_is_alive, alive)) and time.monotonic() < until:
            time.sleep(0.02)
        alive = survivors() if alive else []
    until = time.monotonic() + 10  # a process stuck in the kernel outlives even SIGKILL
    while alive and time.monotonic() < until:
        _signal(alive, signal.SIGKILL)
        time.sleep(0.01)
        alive = survivors()
    for process in found:
        if process.pid != leader:
            with suppress(ChildProcessError):
                os.waitpid(process.pid, os.WNOHANG)


def _owned(
    mark: str, leader: int | None, spared: Collection[int] | None, known: "set[psutil.Process]"
) -> "set[psutil.Process]":
    import psutil

    children: dict[int, list[psutil.Process]] = {}
    owned = []
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            parent = process.ppid()
            children.setdefault(parent, []).append(process)
            ours = parent == os.getpid() and (pid == leader or (spared is not None and pid not in spared))
            if pid != os.getpid() and (ours or process in known or _has_mark(process, mark)):
                owned.append(process)
    for process in owned:
        owned += children.pop(process.pid, [])
    return set(owned)


def _is_alive(process: "psutil.Process") -> bool:
    import psutil

    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _signal(processes: "list[psutil.Process]", number: int) -> None:
    import psutil

    def age(process: psutil.Process) -> tuple[float, int]:
        with suppress(psutil.Error):
            return process.create_time(), process.pid
        return 0, process.pid

    # Parents first: a shell whose child dies before it goes on to its next command.
    for process in sorted(processes, key=age):
        with suppress(psutil.Error):
            # bubblewrap would end at once, and take the command's time to finish with it.
            if number == signal.SIGKILL or process.name() != "bwrap":
                process.send_signal(number)


@contextmanager
def watchdog() -> Iterator[str]:
    """Yield a mark for commands. If this process is killed, a small one ends everything that has the mark.

    That one waits on a pipe, which closes however this process ends. It is only a shell until then.
    """
    mark = new_mark()
    process = subprocess.Popen(
        ["/bin/sh", "-c", 'read line; exec "$@"', "sh", sys.executable, "-P", "-m", __name__, mark],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        cwd="/",
    )
    try:
        yield mark
    finally:
        process.kill()
        process.communicate()


@contextmanager
def nothing_outliving_a_kill() -> Iterator[None]:
    """Mark all that this process starts from now on, and have it ended if this process is killed."""
    with watchdog() as mark:
        os.environ[mark] = "1"
        # A process can drop its variables, but it keeps its limits. An outer spike's brand is left in place.
        if sys.platform == "linux" and resource.getrlimit(_RLIMIT_LOCKS) == (resource.RLIM_INFINITY,) * 2:
            resource.setrlimit(_RLIMIT_LOCKS, (_brand(mark), resource.RLIM_INFINITY))
        yield


def _brand(mark: str) -> int:
    return int(mark.rpartition("_")[2], 16)


def _has_mark(process: "psutil.Process", mark: str) -> bool:
    if sys.platform == "linux" and resource.prlimit(process.pid, _RLIMIT_LOCKS)[0] == _brand(mark):
        return True
    return mark in process.environ()


if __name__ == "__main__":
    end_descendants(sys.argv[1], stages=())
