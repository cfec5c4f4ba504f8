"""A process that has paid for a runner's start-up once, and forks for each run.

The runner is a test runner such as pytest, and the orders tell the server what one run is to do.

Its stdin is a socket to spike. It writes to that when it is ready. For each run, spike sends the length of the orders
in ten digits, together with a pipe for the run's output, and then the orders as JSON. The server answers `+` when the
run begins, and then the exit code and a newline.
"""

import json
import math
import os
import select
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from spike.system.descendants import end_descendants, new_mark
from spike.system.output import CHUNK_BYTES, Capture
from spike.system.processes import Finished

_KILLED = 137  # the exit code for SIGKILL, as in a shell
_START_SECONDS = 60


class _Answer(NamedTuple):
    """The fork server's answer about one run."""

    text: bytes  # all that the server wrote about a run, as far as it came
    seconds: float  # since the run began
    is_late: bool  # its time was up


class ForkServer:
    """A running server. It is no longer `is_alive` once it has been closed, or has failed."""

    def __init__(self, argv: Sequence[str], cwd: Path, variables: Mapping[str, str]) -> None:
        self._mark = new_mark()
        self._socket, their_socket = socket.socketpair()
        with their_socket:
            self._process = subprocess.Popen(
                argv,
                cwd=cwd,
                env={**variables, self._mark: "1"},
                stdin=their_socket.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        self.is_alive = True
        self._is_starting = True
        self._is_busy = False

    def wait_until_started(self) -> None:
        """Wait for the server to be ready, and close it if it does not get there."""
        if not (self._is_starting and self.is_alive):
            return
        self._is_starting = False
        readable, _, _ = select.select([self._socket], [], [], _START_SECONDS)
        if not readable or not _read(self._socket.fileno()):
            self.close()

    def run(
        self, orders: Mapping[str, object], seconds: float, silence: float = math.inf
    ) -> tuple[Finished, Capture] | None:
        """Have the server make a run, or return None if it would not take it. Nothing that a run starts outlives it."""
        self.wait_until_started()
        if not self.is_alive:
            return None
        message = json.dumps(orders).encode()
        output = Capture()
        reader, writer = os.pipe()
        self._is_busy = True
        sent_at = time.monotonic()
        try:
            with suppress(OSError):  # a server that has died gives no answer
                socket.send_fds(self._socket, [b"%10d" % len(message)], [writer])
                self._socket.sendall(message)
            os.close(writer)
            answer = self._follow_run(reader, output, sent_at, seconds, silence)
        finally:
            os.close(reader)
        took = round(answer.seconds, 3)
        if answer.text.endswith(b"\n"):
            self._is_busy = False
            return Finished(int(answer.text), took), output  # `int` takes the `+` for a sign
        self.close()
        if not answer.text:
            return None
        return Finished(_KILLED, took, "deadline" if answer.is_late else None), output

    def close(self) -> None:
        """End the server, and the run that it may be making."""
        if self._is_busy and self.is_alive:
            end_descendants(self._mark, self._process.pid, stages=())
        self.is_alive = False
        self._socket.close()
        self._process.kill()
        self._process.wait()

    def _follow_run(self, reader: int, output: Capture, began: float, seconds: float, silence: float) -> _Answer:
        """Read the run's output and the server's answer until both have ended, the server dies or the time is up."""
        server = self._socket.fileno()
        sources = [reader, server]
        answer = b""

        def seconds_left() -> float:
            return min(began + seconds, max(began, output.last_fed) + silence) - time.monotonic()

        while sources:
            readable, _, _ = select.select(sources, [], [], max(seconds_left(), 0))
            if server in readable:
                chunk = _read(server)
                if not chunk:
                    break
                answer += chunk
                if chunk.startswith(b"+"):
                    began = time.monotonic()
                if chunk.endswith(b"\n"):
                    sources.remove(server)
            elif reader in readable:
                chunk = _read(reader)
                output.feed(chunk)
                if not chunk:
                    sources.remove(reader)
            if not readable or seconds_left() < 0:
                break
        return _Answer(answer, time.monotonic() - began, is_late=seconds_left() <= 0)


def _read(descriptor: int) -> bytes:
    try:
        return os.read(descriptor, CHUNK_BYTES)
    except ConnectionError:
        return b""
