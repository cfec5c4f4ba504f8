"""Runs tests with other inputs, each time in a forked copy of the process. PYTEST_DONT_REWRITE

In its orders, `variants` lists for each test id the variants to run, each `times` times. If that is null, the `tests`
run once as they are written, and their inputs are recorded. One run may take `limit` seconds, and none begins after
`seconds`.

A *variant* is a test with other values for some of its inputs. `spike_variant` carries out one run of one. The *wider
fixtures* are those of a class, a module or a session. They are set up once for all variants, unless they hold what a
copy cannot use, such as a thread or a connection. Each variant then sets them up for itself.
"""

from __future__ import annotations

import functools
import gc
import os
import sys
import time
import unittest
from collections.abc import Iterator
from typing import Any, Callable

import spike_arrivals
import spike_isolation
import spike_steady
import spike_variant
from spike_event_file import EventFile

_AS_WRITTEN = -1  # in place of a variant's number
_MOST_FREE_HANGS = 3  # the deadline is put back by the time that this many hanging variants waste

_now = time.monotonic  # bound on import, since a test may replace it
_run_a_test_case = unittest.TestCase.run
_run_a_suite = unittest.TestSuite.run

# Runs a test. It calls its argument once the wider fixtures are set up, so that their values are no inputs.
RunTest = Callable[[Callable[[], None]], object]


class Varier:
    """A plugin for pytest, and a stand-in for unittest's `run` methods, that runs each test once for each variant."""

    def __init__(self, orders: dict[str, Any]) -> None:
        self._orders = orders
        self._events = EventFile(orders["events"])
        self._arrivals = spike_arrivals.Arrivals(orders, self._events)
        self._orders_for_children = spike_arrivals.orders_for_children(orders)
        self._imported_threads = spike_isolation.ImportedThreads(orders["root"])
        self._world = spike_steady.SteadyWorld(orders["circumstances"])
        self._world.install()
        self._ends_in_time = spike_isolation.ends_in_a_fork
        self._shares_fixtures: bool | None = None  # decided before the first test
        self._deadline: float | None = None
        self._hangs = 0
        self._is_listening = False  # a variant's test is under way
        self._error: BaseException | None = None  # the first that ended it
        self._run_case: Callable[[Any, Any], object] = self._vary_case

    # pytest

    def pytest_collection_finish(self, session: Any) -> None:
        """Keep only the tests that are to be varied."""
        unittest.TestCase.run = _run_a_test_case  # type: ignore[method-assign]
        unittest.TestSuite.run = _run_a_suite  # type: ignore[method-assign]
        session.items[:] = [item for item in session.items if self._wants(self._id_of(item))]
        for item in session.items:
            # Formatting a traceback takes longer than most tests.
            item.repr_failure = item._repr_failure_py = lambda *_, **__: ""

    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> bool:
        """Run a test's variants in place of the test."""

        def run_with_shared_fixtures(listen: Callable[[], None]) -> None:
            listen()
            _run_item(item, item.parent)

        def run_with_own_fixtures(listen: Callable[[], None]) -> None:
            _run_fixtures_alone(item, item.parent)
            listen()
            _run_item(item, None)

        if self._shares_fixtures is None:
            self._decide_what_to_share(functools.partial(_rehearse_fixtures, item.session.items))
        if not self._shares_fixtures:
            self._run_variants(self._id_of(item), run_with_own_fixtures)
            return True

        _run_fixtures_alone(item, item.parent)  # so that every fork finds the wider fixtures set up
        self._run_variants(self._id_of(item), run_with_shared_fixtures)
        if nextitem is not None and nextitem.parent is not item.parent:
            _run_fixtures_alone(item, nextitem)
        return True

    def pytest_runtest_makereport(self, item: Any, call: Any) -> None:
        """Keep the first error of a variant's set-up or body."""
        errors_of_a_test_case = getattr(item, "_excinfo", None) or ()
        raised = call.excinfo or next(iter(errors_of_a_test_case), None)
        if self._is_listening and raised and call.when != "teardown":
            self._error = self._error or raised.value

    def _id_of(self, item: Any) -> str:
        file = self._relative(getattr(item, "path", None) or item.fspath)
        _, separator, name = item.nodeid.partition("::")
        return f"{file}{separator}{name}"

    # unittest

    def run_suite(self, suite: Any, result: Any, debug: bool = False) -> Any:
        """Run a unittest suite as usual, unless each variant has to set up its class and its module for itself."""
        if self._shares_fixtures is not None or self._is_listening:
            return _run_a_suite(suite, result, debug)
        cases = [case for case in _cases_in(suite) if self._wants(self._id_of_case(case))]
        self._decide_what_to_share(lambda look: self._run_in_a_suite(cases, lambda case, result: look()))
        if self._shares_fixtures:
            return _run_a_suite(suite, result, debug)
        for case in cases:
            self._run_variants(self._id_of_case(case), functools.partial(self._run_case_with_own_fixtures, case))
        return result

    def run_test_case(self, case: Any, result: Any = None) -> Any:
        """Run a unittest test's variants in place of the test."""
        if self._is_listening:
            return _run_a_test_case(case, result)
        self._run_case(case, result)
        return result

    def _vary_case(self, case: Any, result: Any) -> None:
        def run(listen: Callable[[], None]) -> None:
            listen()
            _run_a_test_case(case, self._quiet_result())

        if self._wants(self._id_of_case(case)):
            self._run_variants(self._id_of_case(case), run)

    def _run_case_with_own_fixtures(self, case: Any, listen: Callable[[], None]) -> None:
        def run(case: Any, result: Any) -> None:
            listen()
            _run_a_test_case(case, result)

        self._run_in_a_suite([case], run)

    def _run_in_a_suite(self, cases: list[Any], run_case: Callable[[Any, Any], object]) -> None:
        """Set up the classes and modules of these tests, call `run_case` in place of each, and tear them down."""
        self._run_case = run_case
        _run_a_suite(unittest.TestSuite(cases), self._quiet_result())
        self._run_case = self._vary_case

    def _id_of_case(self, case: Any) -> str:
        module = sys.modules.get(type(case).__module__)
        file = self._relative(getattr(module, "__file__", ""))
        return f"{file}::{type(case).__name__}::{getattr(case, '_testMethodName', '')}"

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

    def _decide_what_to_share(self, set_up: Callable[[Callable[[], None]], object]) -> None:
        self._shares_fixtures = False
        gc.freeze()  # or each fork would copy all memory to collect it
        if self._imported_threads.are_running():
            self._ends_in_time = spike_isolation.ends_in_this_process
        else:
            self._shares_fixtures = not spike_isolation.cannot_be_copied(set_up)

    def _wants(self, test: str) -> bool:
        if self._orders["variants"] is not None:
            return test in self._orders["variants"]
        file, *names = test.partition("[")[0].split("::")
        return bool(names) and f"{file}::{names[-1]}" in self._orders["tests"]

    def _run_variants(self, test: str, run_test: RunTest) -> None:
        if self._deadline is None:
            self._deadline = _now() + self._orders["seconds"]
        limit = self._orders["limit"]
        variants = self._orders["variants"][test] if self._orders["variants"] else [(_AS_WRITTEN, [])]
        gc.freeze()
        for number, inputs in variants:
            if _now() >= self._deadline:
                return
            replacements = {(site, turn): value for site, turn, value in inputs}
            for repetition in range(self._orders["times"]):
                self._events.emit(test=test, variant=number)
                run_variant = functools.partial(self._run_variant, number, replacements, repetition, run_test)
                if not self._ends_in_time(run_variant, limit):
                    self._hangs += 1
                    if self._hangs <= _MOST_FREE_HANGS:
                        self._deadline += limit
                    break

    def _run_variant(
        self, number: int, replacements: dict[tuple[str, int], str], repetition: int, run_test: RunTest
    ) -> None:
        began = _now()
        os.environ["SPIKE_INSTRUMENTS"] = self._orders_for_children  # whose own tests must run as usual
        run = spike_variant.VariantRun(self._orders, self._events, replacements, self._arrivals)

        def listen() -> None:
            self._is_listening = True
            self._world.begin_a_run(number, repetition)
            run.install()

        self._error = None
        run_test(listen)
        self._is_listening = False
        self._arrivals.reset()
        spike_variant.install_stand_ins()
        self._events.emit(error=run.describe(self._error), seconds=_now() - began, draws=self._world.has_drawn())

    def _relative(self, path: object) -> str:
        return os.path.relpath(os.path.realpath(str(path)), self._orders["root"])


def start(orders: dict[str, Any]) -> Varier:
    """Take over the running of tests. Returns the varier, which is also a plugin for pytest."""
    varier = Varier(orders)

    def run_suite(suite: Any, result: Any, debug: bool = False) -> Any:
        return varier.run_suite(suite, result, debug)

    def run_test_case(case: Any, result: Any = None) -> Any:
        return varier.run_test_case(case, result)

    spike_variant.install_stand_ins()
    unittest.TestSuite.run = run_suite  # type: ignore[method-assign,assignment]
    unittest.TestCase.run = run_test_case  # type: ignore[method-assign,assignment]
    return varier


def _run_item(item: Any, following: Any) -> None:
    """Run one of pytest's tests, and tear down the fixtures that `following` does not share."""
    from _pytest.runner import runtestprotocol

    runtestprotocol(item, log=False, nextitem=following)
    if vars(item).get("_instance", item) is None:
        del item._instance  # or pytest 8.2 would make no new `TestCase` for the next run


def _run_fixtures_alone(item: Any, following: Any) -> None:
    item.runtest = _do_nothing
    _run_item(item, following)
    del item.runtest


def _rehearse_fixtures(items: list[Any], look: Callable[[], None]) -> None:
    """Set up each combination of fixtures that these tests use, `look` at it, and tear it down."""
    distinct = list({(item.parent, *getattr(item, "fixturenames", ())): item for item in items}.values())
    for item, following in zip(distinct, [*distinct[1:], None]):
        _run_fixtures_alone(item, item.parent)
        look()
        if following is None or following.parent is not item.parent:
            _run_fixtures_alone(item, following)


def _cases_in(suite: Any) -> Iterator[Any]:
    for member in suite:
        if isinstance(member, unittest.TestSuite):
            yield from _cases_in(member)
        else:
            yield member


def _do_nothing(*arguments: object) -> None:
    pass
