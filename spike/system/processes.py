"""Running one command: its output is captured as it streams, and it is ended with all it started when time is up."""

import math
import os
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from resource import struct_rusage
from typing import IO, Literal

from spike.model.frozen import frozen
from spike.system.descendants import NO_SIGNAL, adopt_orphans, end_descendants, new_mark, own_children
from spike.system.output import CHUNK_BYTES, Capture

Stopped = Literal["deadline", "interrupt"] | None
# A shell's exit codes.
NOT_EXECUTABLE = 126
NOT_FOUND = 127
_KILLED_BY_SIGNAL = 128  # plus the signal's number

_POLL_SECONDS = 0.05
_LINGER_SECONDS = 0.25  # for the output of a background process that still holds the pipe
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_BYTES_PER_UNIT_OF_MAXRSS = 1 if sys.platform == "darwin" else 1024
_STANDARD_STREAMS = (0, 1, 2)
_OUTPUT_FLAGS = 1  # their place in a terminal's settings


@frozen
class Finished:
    """How a command ended. A death by signal N is exit 128 + N, as in a shell."""

    exit: int
    seconds: float
    stopped: Stopped = None
    cpu_seconds: float = 0
    peak_bytes: int = 0


def run_command(
    argv: Sequence[str],
    cwd: Path,
    variables: Mapping[str, str],
    stdout: Capture,
    stderr: Capture | None,
    expired: Callable[[], bool],
    *,
    interactive: bool = False,
    stdin: IO[bytes] | None = None,
    mark: str | None = None,
) -> Finished:
    """Run a command until it ends, `expired` says so, or spike is told to stop.

    With `stderr` None, that stream is merged into `stdout`. `expired` is polled from another thread.
    An interactive command shares the user's terminal and may leave background processes, as it would without spike.
    Any other runs in a session of its own, and nothing of it survives.
    `mark` names an environment variable that all it starts inherits, and by which those processes are found.
    """
    mark = mark or new_mark()
    began = time.monotonic()
    with _adopting_orphans() as earlier_children, _catching_stop_signals() as signals, ExitStack() as cleanup:
        captures: dict[int, Capture] = {}  # by the descriptor from which each is fed
        writers = []
        for capture in filter(None, (stdout, stderr)):
            reader, writer = _open_channel(capture)
            cleanup.callback(os.close, reader)
            captures[reader] = capture
            writers.append(writer)
        try:
            child = subprocess.Popen(
                argv,
                cwd=cwd,
                env={**variables, mark: "1"},
                stdin=stdin or (None if interactive else subprocess.DEVNULL),
                stdout=writers[0],
                stderr=writers[-1],
                start_new_session=not interactive,
            )
        except (OSError, ValueError) as error:
            return _not_started(argv[0], error, stderr or stdout)
        finally:
            for writer in writers:
                os.close(writer)
        watcher = _Watcher(
            child,
            mark=mark,
            earlier_children=earlier_children,
            signals=signals,
            expired=expired,
            interactive=interactive,
        )
        try:
            usage = _capture_until_exit(child, captures)
            seconds = time.monotonic() - began
        finally:
            watcher.finish()
    return Finished(
        exit=_shell_exit_code(child.returncode),
        seconds=round(seconds, 3),
        stopped=watcher.why_stopped(),
        cpu_seconds=round(usage.ru_utime + usage.ru_stime, 3),
        peak_bytes=usage.ru_maxrss * _BYTES_PER_UNIT_OF_MAXRSS,
    )


def run_unattended(
    argv: Sequence[str],
    cwd: Path,
    variables: Mapping[str, str],
    seconds: float,
    with_stderr: bool = True,
    silence: float = math.inf,
) -> tuple[Finished, Capture]:
    """Run a command of spike's own, for at most `seconds`, of which it may print nothing for `silence` in a row.

    Ctrl-C is no result of the command, so it is raised.
    """
    deadline = time.monotonic() + seconds
    output = Capture()
    stderr = None if with_stderr else Capture()

    def expired() -> bool:
        return time.monotonic() >= min(deadline, output.last_fed + silence)

    finished = run_command(argv, cwd, variables, stdout=output, stderr=stderr, expired=expired)
    if finished.stopped == "interrupt":
        raise KeyboardInterrupt
    return finished, output


def _shell_exit_code(returncode: int) -> int:
    """Turn Python's -N for a death by signal N into a shell's 128 + N."""
    return _KILLED_BY_SIGNAL - returncode if returncode < 0 else returncode


class _Watcher:
    """Ends a running command when it must stop. It has a thread, so that the deadline holds while output is blocked."""

    def __init__(
        self,
        child: subprocess.Popen[bytes],
        mark: str,
        earlier_children: set[int] | None,
        signals: list[int],
        expired: Callable[[], bool],
        interactive: bool,
    ) -> None:
        self._child = child
        self._mark = mark
        self._earlier_children = earlier_children
        self._signals = signals
        self._expired = expired
        self._interactive = interactive
        self._timed_out = False
        self._finished = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def finish(self) -> None:
        """Stop watching, and end what is left of the command unless that may stay."""
        self._finished.set()
        self._thread.join()
        if self._child.returncode is None:
            end_descendants(self._mark, self._child.pid, self._earlier_children)
            return
        may_stay = self._interactive and not self._signals
        if not may_stay and not self._has_surely_left_nothing():
            end_descendants(self._mark, None, self._earlier_children)

    def why_stopped(self) -> Stopped:
        if self._signals:
            return "interrupt"
        return "deadline" if self._timed_out else None

    def _has_surely_left_nothing(self) -> bool:
        """Tell without searching the process table. On Linux, anything left would have become a child of spike."""
        if sys.platform != "linux" or self._earlier_children is None:
            return False
        return own_children() == self._earlier_children

    def _watch(self) -> None:
        while not self._finished.wait(_POLL_SECONDS):
            if self._signals or self._expired():
                self._timed_out = not self._signals
                end_descendants(self._mark, self._child.pid, self._earlier_children, self._signals_to_send())
                return

    def _signals_to_send(self) -> list[int]:
        if not (self._interactive and signal.SIGINT in self._signals):
            return [signal.SIGTERM]
        # A terminal has already sent Ctrl-C to the command; a second one would cut its report short.
        return [NO_SIGNAL if _in_foreground() else signal.SIGINT, signal.SIGTERM]


def _not_started(program: str, error: Exception, stderr: Capture) -> Finished:
    """Report a program that cannot be started, as a shell would."""
    reason = getattr(error, "strerror", error)
    stderr.feed(os.fsencode(f"spike: cannot run {program}: {reason}\n"))
    return Finished(NOT_FOUND if isinstance(error, FileNotFoundError) else NOT_EXECUTABLE, 0)


def _capture_until_exit(child: subprocess.Popen[bytes], captures: dict[int, Capture]) -> struct_rusage:
    """Feed the captures until the child has exited. Sets its `returncode`, and returns the resources that it used."""
    while True:
        _feed_what_is_ready(captures)
        pid, status, usage = os.wait4(child.pid, os.WNOHANG if captures else 0)
        if pid:
            break
    child.returncode = os.waitstatus_to_exitcode(status)
    deadline = time.monotonic() + _LINGER_SECONDS
    while captures:
        _feed_what_is_ready(captures)
        if time.monotonic() > deadline:
            break
    return usage


def _feed_what_is_ready(captures: dict[int, Capture]) -> None:
    """Wait briefly for output and feed it to its capture. A stream that has ended is dropped from `captures`."""
    readable, _, _ = select.select(list(captures), [], [], _POLL_SECONDS)
    for reader in readable:
        try:
            chunk = os.read(reader, CHUNK_BYTES)
        except OSError:  # how a terminal reports that its last writer has gone
            chunk = b""
        if chunk:
            captures[reader].feed(chunk)
        else:
            del captures[reader]


def _open_channel(capture: Capture) -> tuple[int, int]:
    """Open a pipe. For output that goes on to a terminal, open a terminal, so that colour and prompts work."""
    if capture.echo is None or not os.isatty(capture.echo):
        return os.pipe()
    import termios

    reader, writer = os.openpty()
    with suppress(termios.error):
        settings = termios.tcgetattr(writer)
        settings[_OUTPUT_FLAGS] &= ~termios.OPOST  # the real terminal translates line ends
        termios.tcsetattr(writer, termios.TCSANOW, settings)
        termios.tcsetwinsize(writer, termios.tcgetwinsize(capture.echo))
    return reader, writer


def _in_foreground() -> bool:
    for descriptor in _STANDARD_STREAMS:
        with suppress(OSError):
            return os.tcgetpgrp(descriptor) == os.getpgrp()
    return False


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@contextmanager
def _adopting_orphans() -> Iterator[set[int] | None]:
    """Adopt the orphans of a command, and yield the children that this process had before.

    Only the main thread can tell its orphans from another thread's children. Any other adopts none, and yields None.
    """
    if not _in_main_thread():
        yield None
        return
    earlier_children = own_children()
    adopt_orphans(True)
    try:
        yield earlier_children
    finally:
        adopt_orphans(False)


@contextmanager
def _catching_stop_signals() -> Iterator[list[int]]:
    """Yield a list that collects the signals that would end spike. One that is being ignored stays ignored."""
    received: list[int] = []
    if not _in_main_thread():
        yield received
        return
    earlier_handlers = {}
    for signal_number in _STOP_SIGNALS:
        if signal.getsignal(signal_number) != signal.SIG_IGN:
            earlier_handlers[signal_number] = signal.signal(signal_number, lambda number, _: received.append(number))
    try:
        yield received
    finally:
        for signal_number, handler in earlier_handlers.items():
            signal.signal(signal_number, handler)
