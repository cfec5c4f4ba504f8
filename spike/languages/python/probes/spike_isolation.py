"""Keeps one run of a test from affecting the next, and ends one that hangs.

A forked copy of the process does that best. But a copy has none of the original's threads, and shares its connections
and open files. So whatever holds such a thing must be made in the copy, or else there can be no copy.
"""

from __future__ import annotations

import faulthandler
import gc
import os
import resource
import select
import signal
import sys
import threading
import traceback
from contextlib import suppress
from typing import Callable

_MIB = 1 << 20
_RESOURCE_LIMITS = {resource.RLIMIT_DATA: 2048 * _MIB, resource.RLIMIT_FSIZE: 256 * _MIB, resource.RLIMIT_CORE: 0}
_MOST_DESCRIPTORS = 256  # a new one gets the lowest free number
_YES = b"y"
_NO = b"n"


class ImportedThreads:
    """Finds the threads that the project starts as it is imported. Those of the runner's plugins serve no test."""

    def __init__(self, root: str) -> None:
        self._threads: list[threading.Thread] = []
        usual_start = threading.Thread.start

        def start(thread: threading.Thread) -> None:
            files = [frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe())]
            if any(file.startswith(root + "/") and "/site-packages/" not in file for file in files):
                self._threads.append(thread)
            usual_start(thread)

        self._usual_start = usual_start
        self._start = start
        threading.Thread.start = start  # type: ignore[method-assign,assignment]

    def are_running(self) -> bool:
        """Stop looking for more, and tell whether any is still alive."""
        if threading.Thread.start is self._start:
            threading.Thread.start = self._usual_start  # type: ignore[method-assign]
        return any(thread.is_alive() for thread in self._threads)


def cannot_be_copied(set_up: Callable[[Callable[[], None]], object]) -> bool:
    """Try a set-up in a copy of this process, and tell whether it starts a thread or leaves a descriptor open.

    `set_up` is given a function to call whenever it has set something up. It then tears that down again.
    """

    def rehearse() -> bool:
        at_first = _threads_and_descriptors()
        additions = []
        set_up(lambda: additions.append(_threads_and_descriptors() - at_first))
        return any(additions)

    return _answer_of_a_fork(rehearse, None) == _YES


def ends_in_a_fork(body: Callable[[], object], seconds: float) -> bool:
    """Run `body` in a copy of this process, and tell whether it ended in time."""

    def limited() -> None:
        _limit_resources()
        body()

    return _answer_of_a_fork(limited, seconds) is not None


def ends_in_this_process(body: Callable[[], object], seconds: float) -> bool:
    """Run `body` here. If it does not end in time, the process does, and spike starts another for the rest."""
    _limit_resources()
    descriptor = os.open(os.devnull, os.O_WRONLY)
    faulthandler.dump_traceback_later(seconds, file=descriptor, exit=True)
    try:
        body()
    finally:
        faulthandler.cancel_dump_traceback_later()
        os.close(descriptor)
    return True


def _answer_of_a_fork(question: Callable[[], object], seconds: float | None) -> bytes | None:
    """Put a question to a copy of this process. Returns None if it is late. Nothing that it starts outlives it."""
    reader, writer = os.pipe()
    write, end = os.write, os._exit  # the test may leave fakes in their place
    child = os.fork()
    if child == 0:
        try:
            os.setsid()
            write(writer, _YES if question() else _NO)  # the next fork need not wait until this one's memory is freed
        finally:
            end(0)

    os.close(writer)
    readable, _, _ = select.select([reader], [], [], seconds)
    answer = os.read(reader, 1) if readable else None
    os.close(reader)
    for kill in (os.killpg, os.kill):
        with suppress(OSError):
            kill(child, signal.SIGKILL)
    os.waitpid(child, os.WNOHANG if readable else 0)
    return answer


def _limit_resources() -> None:
    for kind, most in _RESOURCE_LIMITS.items():
        with suppress(ValueError, OSError):
            resource.setrlimit(kind, (most, most))


def _threads_and_descriptors() -> set[object]:
    gc.collect()  # closes what is no longer used
    found: set[object] = set(threading.enumerate())
    # Not by listing /dev/fd, which a sandbox may hide.
    for descriptor in range(_MOST_DESCRIPTORS):
        with suppress(OSError):
            found.add((descriptor, os.fstat(descriptor).st_ino))
    return found
