"""Keeping the processes that judge patches, so that each base is prepared once for many of them.

A process serves one call at a time. A call that finds none free for its base starts another, so threads are safe.
"""

import atexit
import os
import subprocess
import sys
import threading
from multiprocessing.connection import Pipe

from spike.evals.reward.messages import Failure, Problem, Reward
from spike.model.errors import CANNOT_RUN

_MOST_IDLE = max(os.cpu_count() or 1, 8)


class _Server:
    """A running `server.py`. It has the environment variables that the caller had when it began."""

    def __init__(self, problem: Problem) -> None:
        self._made_for = (problem, dict(os.environ))
        self.connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "spike.evals.reward.server", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self.connection.send(problem)

    def serves(self, problem: Problem) -> bool:
        return self._made_for == (problem, dict(os.environ)) and self._process.poll() is None

    def ask(self, patch: bytes) -> Reward | Failure:
        self.connection.send_bytes(patch)
        answer: Reward | Failure = self.connection.recv()
        return answer

    def close(self) -> None:
        """End it. If it is at work, it first ends the tests that it has started."""
        self.connection.close()
        self._process.terminate()
        self._process.wait()


class _Pool:
    """The servers of this process. The one that has been idle for longest is the first to go."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._all: set[_Server] = set()
        self._idle: list[_Server] = []

    def ask(self, problem: Problem, patch: bytes) -> Reward | Failure:
        """Have a patch judged by a server for this problem."""
        server = self._take(problem)
        try:
            answer = server.ask(patch)
        except (EOFError, ConnectionError):
            self._end([server])
            return Failure("spike's own process was ended while it judged; try again.", CANNOT_RUN)
        except BaseException:
            self._end([server])
            raise
        with self._lock:
            self._idle.append(server)
            surplus = self._idle[:-_MOST_IDLE]
            del self._idle[:-_MOST_IDLE]
        self._end(surplus)
        return answer

    def close(self) -> None:
        """End the servers that are idle."""
        with self._lock:
            idle = self._idle
            self._idle = []
        self._end(idle)

    def forget(self) -> None:
        """Let go of every server in a fork of the caller, where they belong to the parent."""
        for server in self._all:
            server.connection.close()
        self._lock = threading.Lock()
        self._all = set()
        self._idle = []

    def _take(self, problem: Problem) -> _Server:
        with self._lock:
            server = next((idle for idle in reversed(self._idle) if idle.serves(problem)), None)
            if server:
                self._idle.remove(server)
                return server
            server = _Server(problem)
            self._all.add(server)
            return server

    def _end(self, servers: list[_Server]) -> None:
        for server in servers:
            self._all.discard(server)
            server.close()


POOL = _Pool()
atexit.register(POOL.close)
os.register_at_fork(after_in_child=POOL.forget)
