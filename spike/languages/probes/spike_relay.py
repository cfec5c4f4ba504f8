"""Standing between a test binary and its caller: the probe reads the output piece by piece, and passes on the exit.

The *probe* is the script, for Go or for Rust, that reports the binary's tests to spike.
"""

from __future__ import annotations

import os
import select
import signal
import subprocess
import sys
from typing import Callable, NoReturn

_SILENCE_SECONDS = 0.2  # after which the start of a line is heard without its end
_CHUNK_BYTES = 64 * 1024


def run_unwatched(argv: list[str]) -> NoReturn:
    """Become the binary, for a run that is not recorded."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the binary would inherit that
    os.execv(argv[0], argv)


def relay(argv: list[str], hear: Callable[[str], None], with_stderr: bool) -> int:
    """Run the binary and return its status. `hear` gets each line, or the start of one after which it fell silent."""
    reader, writer = os.pipe()
    child = subprocess.Popen(argv, stdout=writer, stderr=writer if with_stderr else None)
    os.close(writer)
    _forward_signals(child)
    unfinished = b""
    while True:
        had_ended = child.poll() is not None  # a process that it left behind may hold the pipe for ever
        is_readable = bool(select.select([reader], [], [], _SILENCE_SECONDS)[0])
        chunk = os.read(reader, _CHUNK_BYTES) if is_readable else b""
        if chunk:
            *lines, unfinished = (unfinished + chunk).split(b"\n")
            for line in lines:
                hear(os.fsdecode(line) + "\n")
            continue
        if unfinished:
            hear(os.fsdecode(unfinished))
            unfinished = b""
        if is_readable or had_ended:  # a pipe that is readable and empty has been closed
            return child.wait()


def show(text: str) -> None:
    """Print a piece of the binary's output at once, as the bytes that it was."""
    sys.stdout.buffer.write(os.fsencode(text))
    sys.stdout.buffer.flush()


def exit_as(status: int) -> NoReturn:
    """End as the binary did: with its exit code, or by the signal that killed it."""
    if status < 0:
        fatal_signal = -status
        if fatal_signal != signal.SIGKILL:
            signal.signal(fatal_signal, signal.SIG_DFL)
        os.kill(os.getpid(), fatal_signal)
    sys.exit(status)


def _forward_signals(child: subprocess.Popen[bytes]) -> None:
    signal.signal(signal.SIGINT, lambda *_: None)  # the terminal tells the child too
    for forwarded in (signal.SIGTERM, signal.SIGQUIT):
        signal.signal(forwarded, lambda number, _: child.send_signal(number))
