"""A process that has paid for a runner's start-up once, and forks for each run."""

import json
import os
import select
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from spike.system.descendants import end_descendants, new_mark
from spike.system.output import Capture
from spike.system.processes import Finished

_KILLED = 137
_START_SECONDS = 60


class ForkServer:
    def __init__(self, argv: Sequence[str], cwd: Path, variables: Mapping[str, str]) -> None:
        self._mark, (self._line, theirs), quiet = new_mark(), socket.socketpair(), subprocess.DEVNULL
        variables = {**variables, self._mark: "1"}
        with theirs:
            self._process = subprocess.Popen(
                argv, cwd=cwd, env=variables, stdin=theirs.fileno(), stdout=quiet, stderr=quiet, start_new_session=True
            )
        self.is_alive, self._is_busy, self._is_starting = True, False, True

    def wait_until_started(self) -> None:
        if self._is_starting and self.is_alive:
            self._is_starting = False
            if not (select.select([self._line], [], [], _START_SECONDS)[0] and _read(self._line.fileno())):
                self.close()

    def run(self, orders: Mapping[str, object], seconds: float) -> tuple[Finished, Capture] | None:
        """None if it would not take the run. Nothing that a run starts outlives it."""
        self.wait_until_started()
        if not self.is_alive:
            return None
        content, (reader, writer), output, said = json.dumps(orders).encode(), os.pipe(), Capture(), b""
        self._is_busy, began = True, time.monotonic()
        try:
            with suppress(OSError):
                socket.send_fds(self._line, [b"%10d" % len(content)], [writer])
                self._line.sendall(content)
            os.close(writer)
            heard = [reader, self._line.fileno()]
            while heard and (ready := select.select(heard, [], [], max(began + seconds - time.monotonic(), 0))[0]):
                if not (chunk := _read(source := ready[-1])) or (source != reader and chunk.endswith(b"\n")):
                    heard.remove(source)
                if source == reader:
                    output.feed(chunk)
                else:
                    said += chunk
                    began = time.monotonic() if chunk.startswith(b"+") else began
                if time.monotonic() > began + seconds or (source != reader and not chunk):
                    break
        finally:
            os.close(reader)
        took, self._is_busy = time.monotonic() - began, not said.endswith(b"\n")
        if self._is_busy:
            self.close()
        code = _KILLED if self._is_busy else int(said)
        stopped = self._is_busy and took >= seconds
        return (Finished(code, round(took, 3), "deadline" if stopped else None), output) if said else None

    def close(self) -> None:
        if self._is_busy and self.is_alive:
            end_descendants(self._mark, self._process.pid, stages=())
        self.is_alive = False
        self._line.close()
        self._process.kill()
        self._process.wait()


def _read(descriptor: int) -> bytes:
    try:
        return os.read(descriptor, 1 << 16)
    except ConnectionError:
        return b""
