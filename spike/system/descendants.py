"""Finding and ending everything that a command started, detached or not.

A command is given a *mark*: an environment variable with a random name, which all that it starts inherits.
psutil is imported only when there is something to end, since `spike verify` cannot afford it on its usual path.
"""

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

NO_SIGNAL = 0  # among the `stages` of `end_descendants`, it sends nothing and only waits
_GRACE_SECONDS = 2.0
_GRACE_POLL_SECONDS = 0.02
_KILL_SECONDS = 10  # a process that is stuck in the kernel outlives even SIGKILL
_KILL_POLL_SECONDS = 0.01
_PR_SET_CHILD_SUBREAPER = 36
# Linux has not enforced this limit since 2.4, so it is free to carry a mark as a number.
_RLIMIT_LOCKS = 10
_UNLIMITED = (resource.RLIM_INFINITY, resource.RLIM_INFINITY)


def new_mark() -> str:
    """Make up a mark. Each has another name, so that the marks of nested commands add up."""
    return "SPIKE_OWNER_" + os.urandom(6).hex()


def adopt_orphans(adopt: bool) -> None:
    """On Linux, make orphans the children of this process, so that even one that clears its environment is found."""
    if sys.platform == "linux":
        with suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, int(adopt), 0, 0, 0)


def own_children() -> set[int]:
    """List the ids of this process's children, in the cheapest way that works here."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return set()
    except AttributeError:
        pass  # macOS has no waitid before Python 3.13
    with suppress(OSError):
        return _children_in_proc()
    import psutil

    return {child.pid for child in psutil.Process().children()}


def end_descendants(
    mark: str,
    leader: int | None = None,
    spared: Collection[int] | None = None,
    stages: Iterable[int] = (signal.SIGTERM,),
) -> None:
    """End each process that has the mark, the child `leader`, and all that those started.

    Each signal of `stages` is sent in turn and given a grace period. Then SIGKILL is sent until nothing is left.
    `spared` are the ids of this process's children that are not the command's. If it is given, every other child is
    taken for an adopted orphan of the command, and is ended too.
    """
    family = _Family(mark, leader, spared)
    alive = family.survivors()
    for signal_number in stages:
        if not alive:
            break
        _send(alive, signal_number)
        _wait_out_the_grace(alive)
        alive = family.survivors()
    deadline = time.monotonic() + _KILL_SECONDS
    while alive and time.monotonic() < deadline:
        _send(alive, signal.SIGKILL)
        time.sleep(_KILL_POLL_SECONDS)
        alive = family.survivors()
    family.reap()


@contextmanager
def watchdog() -> Iterator[str]:
    """Yield a mark for commands. If this process is killed, a watchdog process ends everything that has the mark.

    The watchdog waits on a pipe, which closes however this process ends. Until then it is only a shell.
    """
    mark = new_mark()
    run_this_module = [sys.executable, "-P", "-m", __name__, mark]
    process = subprocess.Popen(
        ["/bin/sh", "-c", 'read line; exec "$@"', "sh", *run_this_module],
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
        # A process can drop its variables, but it keeps its limits. One that an outer spike set is left in place.
        if sys.platform == "linux" and resource.getrlimit(_RLIMIT_LOCKS) == _UNLIMITED:
            resource.setrlimit(_RLIMIT_LOCKS, (_as_number(mark), resource.RLIM_INFINITY))
        yield


class _Family:
    """The processes of one command. One that was found once stays a member, even if it then loses its parent."""

    def __init__(self, mark: str, leader: int | None, spared: Collection[int] | None) -> None:
        self._mark = mark
        self._leader = leader
        self._spared = spared
        self._members: set[psutil.Process] = set()

    def survivors(self) -> "list[psutil.Process]":
        """Search the process table for further members, and list those that are alive."""
        import psutil

        children_of: dict[int, list[psutil.Process]] = {}
        members = []
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                parent = process.ppid()
                children_of.setdefault(parent, []).append(process)
                if self._belongs(process, parent):
                    members.append(process)
        for member in members:  # the list grows as it is read, and so takes in grandchildren
            members += children_of.pop(member.pid, [])
        self._members.update(members)
        return [member for member in self._members if _is_alive(member)]

    def reap(self) -> None:
        """Collect the dead that are children of this process. The leader is left to whoever started it."""
        for member in self._members:
            if member.pid != self._leader:
                with suppress(ChildProcessError):
                    os.waitpid(member.pid, os.WNOHANG)

    def _belongs(self, process: "psutil.Process", parent: int) -> bool:
        if process.pid == os.getpid():
            return False
        if parent == os.getpid():
            is_adopted = self._spared is not None and process.pid not in self._spared
            if is_adopted or process.pid == self._leader:
                return True
        return process in self._members or _has_mark(process, self._mark)


def _children_in_proc() -> set[int]:
    children: set[int] = set()
    for thread in os.listdir("/proc/self/task"):
        children.update(map(int, Path("/proc/self/task", thread, "children").read_text().split()))
    return children


def _has_mark(process: "psutil.Process", mark: str) -> bool:
    if sys.platform == "linux" and resource.prlimit(process.pid, _RLIMIT_LOCKS)[0] == _as_number(mark):
        return True
    return mark in process.environ()


def _as_number(mark: str) -> int:
    return int(mark.rpartition("_")[2], 16)


def _is_alive(process: "psutil.Process") -> bool:
    import psutil

    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _send(processes: "list[psutil.Process]", signal_number: int) -> None:
    import psutil

    def order_of_birth(process: psutil.Process) -> tuple[float, int]:
        with suppress(psutil.Error):
            return process.create_time(), process.pid
        return 0, process.pid

    # Parents come first, since a shell whose child dies before it goes on to its next command.
    for process in sorted(processes, key=order_of_birth):
        with suppress(psutil.Error):
            # bubblewrap gets only SIGKILL. On any signal it ends at once, and leaves the command no time to finish.
            if signal_number == signal.SIGKILL or process.name() != "bwrap":
                process.send_signal(signal_number)


def _wait_out_the_grace(processes: "list[psutil.Process]") -> None:
    deadline = time.monotonic() + _GRACE_SECONDS
    while any(map(_is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(_GRACE_POLL_SECONDS)


if __name__ == "__main__":  # the watchdog, once its pipe has closed
    end_descendants(sys.argv[1], stages=())
