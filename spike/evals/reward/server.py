"""The process that judges the patches for one base: `python -m spike.evals.reward.server SOCKET`.

It loads spike and prepares the base once, and forks for each patch. It talks over the socket with that
descriptor, as `messages.py` says, and ends when that is closed.
"""

import gc
import importlib
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path
from typing import NoReturn, TypeVar

from spike.evals.reward.judges import PatchJudge, judge_for
from spike.evals.reward.messages import Failure, Problem, Reward
from spike.model.errors import BUG, CANNOT_RUN, SpikeError
from spike.system.descendants import nothing_outliving_a_kill
from spike.system.files import first_failure
from spike.system.scratch import scratch_folder

T = TypeVar("T")


class _Server:
    def __init__(self, problem: Problem, caller: Connection) -> None:
        self._problem = problem
        self._caller = caller
        self._judge: PatchJudge | None = None
        self._its_folder = ExitStack()

    def answer(self, patch: bytes) -> Reward | Failure:
        """Judge a patch. If it gets no verdict and an empty patch does, then that was this patch's doing."""
        judge = _or_failure(self._current_judge)
        if isinstance(judge, Failure):
            return judge
        answer = self._in_a_fork(judge, patch)
        if isinstance(answer, Reward) or not patch:
            return answer
        control = self._in_a_fork(judge, b"")
        return control if isinstance(control, Failure) else Reward(0.0, answer.message)

    def close(self) -> None:
        """Drop what was prepared."""
        self._judge = None
        self._its_folder.close()

    def _current_judge(self) -> PatchJudge:
        if self._judge is None or not self._judge.is_current():
            self.close()
            folder = self._its_folder.enter_context(scratch_folder(outside=Path(self._problem.repo).resolve()))
            self._judge = judge_for(self._problem, folder)
            _wait_for_threads()  # a fork must not begin while one holds a lock
            gc.freeze()
        return self._judge

    def _in_a_fork(self, judge: PatchJudge, patch: bytes) -> Reward | Failure:
        reader, writer = Pipe(duplex=False)
        child = os.fork()
        if child == 0:
            self._caller.close()
            _judge_and_exit(judge, patch, writer)
        writer.close()
        try:
            # The caller sends nothing while it waits, so input now means that it has gone.
            if self._caller in wait([reader, self._caller]):
                raise KeyboardInterrupt
            reply: tuple[Reward | Failure, list[str]] = reader.recv()
        except EOFError:
            return Failure("The process that judged the patch was killed; give this machine more memory.", CANNOT_RUN)
        except KeyboardInterrupt:
            os.kill(child, signal.SIGTERM)
            raise
        finally:
            reader.close()
            os.waitpid(child, 0)
        answer, modules = reply
        for name in modules:  # so that no later fork has to load them
            with suppress(ImportError):
                importlib.import_module(name)
        return answer


def _judge_and_exit(judge: PatchJudge, patch: bytes, writer: Connection) -> NoReturn:
    """Write the answer, with the names of the modules that it took. Nothing that the server owns is cleaned up."""
    try:
        loaded = set(sys.modules)
        answer = _or_failure(lambda: judge.judge(patch))
        writer.send((answer, [name for name in sys.modules if name not in loaded]))
    finally:
        _wait_for_threads()
        os._exit(0)


def _or_failure(action: Callable[[], T]) -> T | Failure:
    try:
        return action()
    except SpikeError as error:
        return Failure(str(error), error.code, error.excerpt)
    except OSError as error:
        return Failure(f"{first_failure(error)}; fix that and try again.", CANNOT_RUN)
    except Exception as error:
        return Failure(f"This is a bug in spike ({error!r}); please report it.", BUG, traceback.format_exc())


def _wait_for_threads() -> None:
    for thread in threading.enumerate():
        if thread is not threading.current_thread() and not thread.daemon:
            thread.join()


def main(descriptor: int) -> None:
    """Answer each patch that comes over this socket, until the caller closes it or ends."""
    os.set_inheritable(descriptor, False)
    caller = Connection(descriptor)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(EOFError, ConnectionError, KeyboardInterrupt),
        nothing_outliving_a_kill(),
        closing(_Server(caller.recv(), caller)) as server,
    ):
        while True:
            caller.send(server.answer(caller.recv_bytes()))


if __name__ == "__main__":
    main(int(sys.argv[1]))
