"""Runs tests with other inputs, each time in a forked copy of the process. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import builtins
import functools
import gc
import json
import os
import random
import re
import resource
import select
import signal
import sys
import time
import traceback
import unittest
from collections import Counter
from contextlib import suppress
from types import FrameType
from typing import Any, Callable

import spike_values

_MOST_HANGS = 3  # whose time is not taken from the other variants
_MOST_EVENTS = 3000
_MOST_EVENTS_AFTER_AN_EDIT = 40
_LIMITS = {resource.RLIMIT_DATA: 2 << 30, resource.RLIMIT_FSIZE: 256 << 20, resource.RLIMIT_CORE: 0}
_NOT_CAUGHT = ("KeyboardInterrupt", "GeneratorExit", "CancelledError", "Skipped", "SkipTest")
_NOTHING_RAISED = r"DID NOT (?:RAISE|WARN)|not raised|not triggered"
_write, _dumps, _now = os.write, json.JSONEncoder().encode, time.monotonic  # bound now: a test may replace these


class Run:
    """One run of one test. `edits`: by site and turn, the values to give in place of the test's."""

    def __init__(self, orders: dict[str, Any], descriptor: int, edits: dict[tuple[str, int], str]) -> None:
        self._orders, self._descriptor, self._edits = orders, descriptor, edits
        self._turns: Counter[str] = Counter()
        self._left = 0 if edits else _MOST_EVENTS
        self.expecting_errors = 0
        self.reached = False

    def emit(self, **event: object) -> None:
        _write(self._descriptor, (_dumps(event) + "\n").encode())

    def input(self, site: str, value: Any) -> Any:
        turn = self.turn(site)
        if (site, turn) in self._edits:
            self._left = _MOST_EVENTS_AFTER_AN_EDIT
            self.emit(site=site, turn=turn, value="null")
            return spike_values.decoded(json.loads(self._edits[site, turn]))
        if self._orders["variants"] is None and spike_values.is_plain(value) and self.has_room():
            self.emit(site=site, turn=turn, value=spike_values.written(value))
        return value

    def turn(self, key: str) -> int:
        self._turns[key] += 1
        return self._turns[key] - 1

    def has_room(self) -> bool:
        self._left -= 1
        return self._left >= 0

    def described(self, error: BaseException) -> dict[str, str]:
        root = self._orders["root"] + "/"
        frames = traceback.walk_tb(error.__traceback__)
        places = [f"{frame.f_code.co_filename}:{line}" for frame, line in frames]
        place = ["", *(each[len(root) :] for each in places if each.startswith(root))][-1]
        return {"name": type(error).__name__, "message": spike_values.steady(_message(error)), "place": place}

    def trace(self, frame: FrameType, event: str, _: object) -> Any:
        lines = self._orders["lines"].get(frame.f_code.co_filename)
        if lines and event == "line" and frame.f_lineno in lines:
            self.reached = True
            sys.settrace(None)
        return self.trace if lines and not self.reached else None


class Assertion:
    """It is entered around the statement, and called with each operand. A failure does not end the test."""

    def __init__(self, runner: Runner, file: str, number: int, expects_error: int) -> None:
        self._run, self._key, self._expects_error = runner.run, f"{file}:{number}", expects_error
        self._values: dict[str, list[str]] = {}

    def __enter__(self) -> Assertion:
        if self._run:
            self._run.expecting_errors += self._expects_error
        return self

    def __call__(self, check: int, side: int, comparison: str, value: Any) -> Any:
        if self._run:
            self._values.setdefault(str(check), []).append(spike_values.written(value))
        return value

    def __exit__(self, kind: Any, error: BaseException | None, _: object) -> bool:
        if self._run is None:
            return False
        self._run.expecting_errors -= self._expects_error
        if self._run.expecting_errors or (kind and kind.__name__ in _NOT_CAUGHT):
            return False
        turn, raised = self._run.turn(self._key), error and self._run.described(error)
        if raised and (re.search(_NOTHING_RAISED, raised["message"]) if self._expects_error else self._is_own(raised)):
            raised = None
        if self._run.has_room():
            self._run.emit(assertion=self._key, turn=turn, held=error is None, values=self._values, error=raised)
        return True

    def call(self, assertion: Callable[[Assertion], Any]) -> Any:
        with self:
            return assertion(self)

    def _is_own(self, raised: dict[str, str]) -> bool:
        """As against an `assert` in the code under test."""
        is_here = raised["place"].rpartition(":")[0] == self._key.rpartition(":")[0]
        return is_here and raised["name"] in ("AssertionError", "Failed")


class Runner:
    def __init__(self, orders: dict[str, Any]) -> None:
        self._orders = orders
        self.run: Run | None = None
        self._descriptor = os.open(orders["events"], os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        self._until, self._hangs = 0.0, 0
        self._error: BaseException | None = None

    def wants(self, test: str) -> bool:
        file, *names = test.partition("[")[0].split("::")
        variants = self._orders["variants"]
        return (
            f"{file}::{names[-1]}" in self._orders["tests"] if variants is None and names else test in (variants or ())
        )

    def vary(self, test: str, body: Callable[[], object]) -> None:
        self._until = self._until or _now() + self._orders["seconds"]
        variants = self._orders["variants"]
        gc.freeze()  # or each fork would copy all memory to collect it
        for number, inputs in variants[test] if variants else [(-1, [])]:
            for _ in range(self._orders["times"] if _now() < self._until else 0):
                run = Run(self._orders, self._descriptor, {(site, turn): value for site, turn, value in inputs})
                run.emit(test=test, variant=number)
                if not _in_a_fork(functools.partial(self._run_one, run, body), self._orders["limit"]):
                    self._hangs += 1
                    self._until += self._orders["limit"] * (self._hangs <= _MOST_HANGS)
                    break

    def _run_one(self, run: Run, body: Callable[[], object]) -> None:
        self.run, began = run, _now()
        os.environ.pop("SPIKE_INSTRUMENTS", None)
        random.seed(0)
        if self._orders["lines"]:
            sys.settrace(run.trace)
        body()
        error = self._error and run.described(self._error)
        run.emit(error=error, seconds=_now() - began, reached=run.reached)

    def _relative(self, path: object) -> str:
        return os.path.relpath(os.path.realpath(str(path)), self._orders["root"])

    # pytest's hooks

    def _id(self, item: Any) -> str:
        return "::".join([self._relative(getattr(item, "path", None) or item.fspath), *item.nodeid.split("::", 1)[1:]])

    def pytest_collection_finish(self, session: Any) -> None:
        unittest.TestCase.run = _RUN_A_CASE  # type: ignore[method-assign]
        session.items[:] = [item for item in session.items if self.wants(self._id(item))]

    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> bool:
        from _pytest.runner import runtestprotocol

        def run(following: Any, **stand_ins: object) -> None:
            vars(item).update(stand_ins)
            runtestprotocol(item, log=False, nextitem=following)
            for name in stand_ins:
                delattr(item, name)

        item.repr_failure = item._repr_failure_py = lambda *_, **__: ""  # a traceback takes longer than most tests
        run(item.parent, runtest=int)  # so that every fork finds the wider fixtures set up
        self.vary(self._id(item), lambda: run(item.parent))
        if nextitem is not None and nextitem.parent is not item.parent:
            run(nextitem, runtest=int)
        return True

    def pytest_runtest_makereport(self, item: Any, call: Any) -> None:
        raised = call.excinfo or next(iter(getattr(item, "_excinfo", None) or ()), None)
        if self.run and raised and call.when != "teardown":
            self._error = self._error or raised.value

    # unittest

    def run_case(self, case: Any, result: Any = None) -> Any:
        """In place of `TestCase.run`."""
        if self.run:
            return _RUN_A_CASE(case, result)
        file = self._relative(getattr(sys.modules.get(type(case).__module__), "__file__", ""))
        test, own = f"{file}::{type(case).__name__}::{case._testMethodName}", unittest.TestResult()

        def note(_: object, error: Any) -> None:
            self._error = self._error or error[1]

        vars(own).update(
            addError=note, addFailure=note, startTest=id, stopTest=id, addSuccess=id, addSubTest=lambda *_: 0
        )
        if self.wants(test):
            self.vary(test, functools.partial(_RUN_A_CASE, case, own))
        return result


def _in_a_fork(body: Callable[[], object], seconds: float) -> bool:
    """Returns whether it ended in time. Nothing that it starts outlives it."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.setsid()
            for kind, most in _LIMITS.items():
                with suppress(ValueError, OSError):
                    resource.setrlimit(kind, (most, most))
            body()
        finally:
            os.close(writer)  # the next need not wait until this one's memory is freed
            os._exit(0)
    os.close(writer)
    ended = bool(select.select([reader], [], [], seconds)[0])
    os.close(reader)
    for kill in (os.killpg, os.kill):
        with suppress(OSError):
            kill(child, signal.SIGKILL)
    os.waitpid(child, os.WNOHANG * ended)
    return ended


def _message(error: BaseException) -> str:
    try:
        return str(error).strip().partition("\n")[0][:300]
    except Exception:
        return ""


_RUN_A_CASE = unittest.TestCase.run


def start(orders: dict[str, Any]) -> Runner:
    runner = Runner(orders)
    vars(builtins)["_spike_"] = functools.partial(Assertion, runner)
    vars(builtins)["_spike_input_"] = lambda site, value: runner.run.input(site, value) if runner.run else value
    unittest.TestCase.run = lambda case, result=None: runner.run_case(case, result)  # type: ignore[method-assign,assignment]
    return runner
