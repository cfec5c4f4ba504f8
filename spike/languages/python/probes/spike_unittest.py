"""The probe for unittest. It wraps the methods of `unittest.TestResult`, so it hears any program that runs tests.

A *probe* reports each test to spike from inside the runner. Its *orders* come in a file, and say what to run.
"""

from __future__ import annotations

import functools
import os
import re
import sys
import traceback
import unittest
from typing import Any

import spike_events
from spike_events import LONGEST_MESSAGE
from spike_must_fail import failed_as_meant, places_in, role_of

_HEARD_METHODS = (
    "startTest",
    "stopTest",
    "addSuccess",
    "addFailure",
    "addError",
    "addSkip",
    "addExpectedFailure",
    "addUnexpectedSuccess",
    "addSubTest",
)


def install() -> None:
    """Make every `TestResult` tell the recorder what it is told. Doing so twice changes nothing."""
    if hasattr(unittest.TestResult, "_spike_heard"):
        return
    for name in _HEARD_METHODS:
        setattr(unittest.TestResult, name, _overheard(name, getattr(unittest.TestResult, name)))
    unittest.TestResult._spike_heard = True  # type: ignore[attr-defined]


def names_of(test: Any) -> list[str]:
    """Name a test's class and its method. A doctest has only its dotted name."""
    if _is_doctest(test):
        return [test.id()]
    return [type(test).__name__, getattr(test, "_testMethodName", str(test))]


def message_of(error: BaseException) -> str:
    """Describe an exception in one line."""
    return f"{type(error).__name__}: {error}".strip().partition("\n")[0][:LONGEST_MESSAGE]


def is_load_failure(test: Any) -> bool:
    """Tell whether this is the test that unittest makes up for a module that did not import."""
    return type(test).__name__ == "_FailedTest"


class Recorder:
    """Reports each result to spike. A method in camel case hears the method of `TestResult` that has its name."""

    def __init__(self) -> None:
        self.planned: list[Any] = []  # the tests that are to run, if spike chose them
        self._events: spike_events.Events | None = None
        self._result: Any = None  # the `TestResult` that is being recorded
        self._running: Any = None

    @property
    def events(self) -> spike_events.Events | None:
        """The channel to spike. The orders are taken only when a test runs, since tox may import unittest too."""
        if self._events is None:
            self._events = spike_events.take_orders()
        return self._events

    def hear(self, method: str, result: Any, test: Any, *details: Any) -> None:
        """Pass a call of a `TestResult` on to the method of the same name here, unless a test made that result."""
        events = self.events
        if events is None:
            return
        if self._running is not None and result is not self._result:
            return  # the running test runs a suite of its own
        self._result = result
        if events.mode != "step":  # only a run of `spike verify` may stop at its first failure
            result.failfast = False
        getattr(self, method)(test, *details)

    def emit(self, event: str, test: Any, **fields: object) -> None:
        """Report on a test, unless unittest made it up for a module that did not import, or that skips itself."""
        events = self.events
        if events is None or is_load_failure(test) or type(test).__name__ == "ModuleSkipped":
            return
        events.emit(event, file=events.relative(file_of(test)), names=names_of(test), role=role_of(test), **fields)

    def startTest(self, test: Any) -> None:
        """Report that a test begins."""
        self._running = test
        self.emit("begin", test)

    def stopTest(self, test: Any) -> None:
        """Report that a test has ended."""
        self._running = None
        self.emit("end", test)

    def addSuccess(self, test: Any) -> None:
        """Report a pass."""
        self.emit("result", test, outcome="passed")

    def addFailure(self, test: Any, exc_info: Any) -> None:
        """Report a failed assertion."""
        message = message_of(exc_info[1])
        outcome = "failed" if failed_as_meant(test, message) else "error"
        self.emit("result", test, outcome=outcome, message=message, places=self._places_in(exc_info[2]))

    def addError(self, test: Any, exc_info: Any) -> None:
        """Report an error in a test, in its set-up, or in loading its file."""
        _, error, stack = exc_info
        if is_load_failure(test) and self.events:
            file = os.path.abspath(test._testMethodName.replace(".", "/") + ".py")
            last_line = str(error).strip().splitlines()[-1]
            self.events.emit("load-error", id=self.events.relative(file), message=last_line[:LONGEST_MESSAGE])
            return
        for case in self._cases_behind(test):
            frames = traceback.extract_tb(stack)
            raised_in_test = bool(frames) and frames[-1].filename == file_of(case)
            unfit = "import" if raised_in_test and isinstance(error, ImportError) else ""
            self.emit(
                "result", case, outcome="error", message=message_of(error), unfit=unfit, places=self._places_in(stack)
            )

    def addSkip(self, test: Any, reason: str) -> None:
        """Report a skipped subtest, or each test that a skip stands for."""
        if hasattr(test, "test_case"):  # it is a subtest
            self.emit("skipped-part", test.test_case)
            self.addSuccess(test.test_case)  # unittest reports nothing more for it unless another part fails
            return
        for case in self._cases_behind(test):
            self.emit("result", case, outcome="skipped", message=str(reason))

    def addExpectedFailure(self, test: Any, exc_info: Any) -> None:
        """Report a failure that was expected."""
        self.emit("result", test, outcome="xfailed")

    def addUnexpectedSuccess(self, test: Any) -> None:
        """Report as failed a test that passed against expectation."""
        self.emit("result", test, outcome="failed", message="unexpected success")

    def addSubTest(self, test: Any, subtest: Any, exc_info: Any) -> None:
        """Report a failed subtest as a failure of its test."""
        if exc_info is not None:
            self.addFailure(test, exc_info)

    def _places_in(self, stack: Any) -> list[str] | None:
        """Say where a test failed, if it runs several times in this process."""
        events = self.events
        return places_in(stack, events.orders["root"]) if events and events.mode == "canary" else None

    def _cases_behind(self, test: Any) -> list[Any]:
        """List the tests that a result is about. `setUpClass (module.Class)` stands for all that needed it."""
        if isinstance(test, unittest.TestCase):
            return [test]
        owner = re.sub(r".*\((.*)\)", r"\1", str(test))
        return [case for case in self.planned if case.id().startswith(owner + ".")]


RECORDER = Recorder()


def _overheard(name: str, original: Any) -> Any:
    """Wrap a method of `TestResult` so that the recorder hears of each call first."""

    @functools.wraps(original)
    def method(result: Any, *arguments: Any, **keywords: Any) -> Any:
        RECORDER.hear(name, result, *arguments, *keywords.values())
        return original(result, *arguments, **keywords)

    return method


def _is_doctest(test: Any) -> bool:
    return hasattr(test, "_dt_test")


def file_of(test: Any) -> str:
    """Find the file that declares a test, or that a doctest documents."""
    module_name = type(test).__module__
    path = test._dt_test.filename if _is_doctest(test) else getattr(sys.modules.get(module_name), "__file__", None)
    return os.path.abspath(path or module_name)
