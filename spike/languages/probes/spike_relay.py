"""Running a test binary in the middle: its output is read piece by piece, and its exit is passed on."""

from __future__ import annotations

import os
import select
import signal
import subprocess
import sys
from typing import Callable, NoReturn


def run_unwatched(argv: list[str]) -> NoReturn:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(argv[0], argv)


def relay(argv: list[str], hear: Callable[[str], None], with_stderr: bool) -> int:
    """`hear` gets each line, or the start of one after which the binary fell silent."""
    reader, writer = os.pipe()
    child = subprocess.Popen(argv, stdout=writer, stderr=writer if with_stderr else None)
    os.close(writer)
    signal.signal(signal.SIGINT, lambda *_: None)  # the terminal tells the child too
    for number in (signal.SIGTERM, signal.SIGQUIT):
        signal.signal(number, lambda number, _: child.send_signal(number))
    rest = b""
    while True:
        ended = child.poll() is not None  # a process that it left behind may hold the pipe for ever
        ready = select.select([reader], [], [], 0.2)[0]
        chunk = os.read(reader, 1 << 16) if ready else b""
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            hear(os.fsdecode(line) + "\n")
        if rest and not chunk:
            hear(os.fsdecode(rest))
            rest = b""
        if not chunk and (ready or ended):
            return child.wait()


def show(text: str) -> None:
    sys.stdout.buffer.write(os.fsencode(text))
    sys.stdout.buffer.flush()


def exit_as(status: int) -> NoReturn:
    if status < 0:
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    sys.exit(status)
