"""Runs tests with other inputs, each time in a forked copy of the process. PYTEST_DONT_REWRITE

In its orders, `variants` lists for each test id the variants to run, each `times` times. If that is null, the `tests`
run once as they are written, and their inputs are recorded. One run may take `limit` seconds, and none begins after
`seconds`.

A *variant* is a test with other values for some of its inputs. `spike_variant` carries out one run of one.
"""

from __future__ import annotations

import functools
import gc
import os
import random
import resource
import select
import signal
import sys
import time
import unittest
from contextlib import suppress
from typing import Any, Callable

import spike_variant
from spike_event_file import EventFile

_AS_WRITTEN = -1  # in place of a variant's number
_MOST_FREE_HANGS = 3  # the deadline is put back by the time that this many hanging variants waste
_MIB = 1 << 20
_RESOURCE_LIMITS = {resource.RLIMIT_DATA: 2048 * _MIB, resource.RLIMIT_FSIZE: 256 * _MIB, resource.RLIMIT_CORE: 0}

_now = time.monotonic  # bound on import, since a test may replace it
_run_a_test_case = unittest.TestCase.run


class Varier:
    """A plugin for pytest, and a stand-in for unittest's `TestCase.run`, that runs each test once for each variant."""

    def __init__(self, orders: dict[str, Any]) -> None:
        self._orders = orders
        self._events = EventFile(orders["events"])
        self._deadline: float | None = None
        self._hangs = 0
        self._is_in_a_fork = False
        self._error: BaseException | None = None  # in a fork: the first that ended its test

    # pytest

    def pytest_collection_finish(self, session: Any) -> None:
        """Keep only the tests that are to be varied."""
        unittest.TestCase.run = _run_a_test_case  # type: ignore[method-assign]
        session.items[:] = [item for item in session.items if self._wants(self._id_of(item))]

    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> bool:
        """Run a test's variants in place of the test."""
        from _pytest.runner import runtestprotocol

        def run(following: Any) -> None:
            """Run the test, and tear down the fixtures that `following` does not share."""
            runtestprotocol(item, log=False, nextitem=following)

        def run_fixtures_alone(following: Any) -> None:
            item.runtest = _do_nothing
            run(following)
            del item.runtest

        # Formatting a traceback takes longer than most tests.
        item.repr_failure = item._repr_failure_py = lambda *_, **__: ""
        run_fixtures_alone(item.parent)  # so that every fork finds the wider fixtures set up
        self._run_variants(self._id_of(item), lambda: run(item.parent))
        if nextitem is not None and nextitem.parent is not item.parent:
            run_fixtures_alone(nextitem)
        return True

    def pytest_runtest_makereport(self, item: Any, call: Any) -> None:
        """Keep the first error of a variant's set-up or body."""
        errors_of_a_test_case = getattr(item, "_excinfo", None) or ()
        raised = call.excinfo or next(iter(errors_of_a_test_case), None)
        if self._is_in_a_fork and raised and call.when != "teardown":
            self._error = self._error or raised.value

    def _id_of(self, item: Any) -> str:
        file = self._relative(getattr(item, "path", None) or item.fspath)
        _, separator, name = item.nodeid.partition("::")
        return f"{file}{separator}{name}"

    # unittest

    def run_test_case(self, case: Any, result: Any = None) -> Any:
        """Run a unittest test's variants in place of the test."""
        if self._is_in_a_fork:
            return _run_a_test_case(case, result)
        module = sys.modules.get(type(case).__module__)
        file = self._relative(getattr(module, "__file__", ""))
        test = f"{file}::{type(case).__name__}::{case._testMethodName}"
        if self._wants(test):
            self._run_variants(test, functools.partial(_run_a_test_case, case, self._quiet_result()))
        return result

    def _quiet_result(self) -> unittest.TestResult:
        """Make a result that keeps the first error, and reports nothing to the probe that hears unittest."""

        def keep_error(case: object, error: Any) -> None:
            self._error = self._error or error[1]

        result = unittest.TestResult()
        for method in ("addError", "addFailure"):
            setattr(result, method, keep_error)
        for method in ("startTest", "stopTest", "addSuccess", "addSubTest"):
            setattr(result, method, _do_nothing)
        return result

    # Both runners

    def _wants(self, test: str) -> bool:
        if self._orders["variants"] is not None:
            return test in self._orders["variants"]
        file, *names = test.partition("[")[0].split("::")
        return bool(names) and f"{file}::{names[-1]}" in self._orders["tests"]

    def _run_variants(self, test: str, run_test: Callable[[], object]) -> None:
        if self._deadline is None:
            self._deadline = _now() + self._orders["seconds"]
        limit = self._orders["limit"]
        variants = self._orders["variants"][test] if self._orders["variants"] else [(_AS_WRITTEN, [])]
        gc.freeze()  # or each fork would copy all memory to collect it
        for number, inputs in variants:
            if _now() >= self._deadline:
                return
            replacements = {(site, turn): value for site, turn, value in inputs}
            for _ in range(self._orders["times"]):
                self._events.emit(test=test, variant=number)
                if not _ends_in_a_fork(functools.partial(self._run_variant, replacements, run_test), limit):
                    self._hangs += 1
                    if self._hangs <= _MOST_FREE_HANGS:
                        self._deadline += limit
                    break

    def _run_variant(self, replacements: dict[tuple[str, int], str], run_test: Callable[[], object]) -> None:
        self._is_in_a_fork = True
        began = _now()
        os.environ.pop("SPIKE_INSTRUMENTS", None)  # so that the test's own children run as usual
        random.seed(0)
        run = spike_variant.VariantRun(self._orders, self._events, replacements)
        run.install()
        run_test()
        self._events.emit(error=run.describe(self._error), seconds=_now() - began, reached=run.has_reached_the_change)

    def _relative(self, path: object) -> str:
        return os.path.relpath(os.path.realpath(str(path)), self._orders["root"])


def start(orders: dict[str, Any]) -> Varier:
    """Take over the running of tests. Returns the varier, which is also a plugin for pytest."""
    varier = Varier(orders)

    def run_test_case(case: Any, result: Any = None) -> Any:
        return varier.run_test_case(case, result)

    spike_variant.install_stand_ins()
    unittest.TestCase.run = run_test_case  # type: ignore[method-assign,assignment]
    return varier


def _ends_in_a_fork(body: Callable[[], object], seconds: float) -> bool:
    """Run `body` in a copy of this process, and tell whether it ended in time. Nothing that it starts outlives it."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.setsid()
            for kind, most in _RESOURCE_LIMITS.items():
                with suppress(ValueError, OSError):
                    resource.setrlimit(kind, (most, most))
            body()
        finally:
            os.close(writer)  # the next fork need not wait until this one's memory is freed
            os._exit(0)

    os.close(writer)
    readable, _, _ = select.select([reader], [], [], seconds)
    os.close(reader)
    for kill in (os.killpg, os.kill):
        with suppress(OSError):
            kill(child, signal.SIGKILL)
    has_ended = bool(readable)
    os.waitpid(child, os.WNOHANG if has_ended else 0)
    return has_ended


def _do_nothing(*arguments: object) -> None:
    pass
