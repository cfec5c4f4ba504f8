"""Reports each unittest result to spike, whichever program runs the tests."""

from __future__ import annotations

import functools
import os
import re
import sys
import traceback
import unittest
from typing import Any

import spike_events
from spike_events import MUST_FAIL, SAME_TEST


class Recorder:
    """Each public method hears the `unittest.TestResult` method of its name."""

    def __init__(self) -> None:
        self.planned: list[Any] = []
        self._events: spike_events.Events | None = None
        self._result: Any = None
        self._running: Any = None

    @property
    def events(self) -> spike_events.Events | None:
        # Taken only when a test runs: a launcher such as tox may import unittest too.
        self._events = self._events or spike_events.take_orders()
        return self._events

    def hear(self, method: str, result: Any, test: Any, *details: Any) -> None:
        if self.events is not None and (self._running is None or result is self._result):  # not a test's own suite
            self._result = result
            if self.events.orders["mode"] != "step":
                result.failfast = False
            getattr(self, method)(test, *details)

    def startTest(self, test: Any) -> None:
        self._running = test
        self.emit("begin", test)

    def stopTest(self, test: Any) -> None:
        self._running = None
        self.emit("end", test)

    def addSuccess(self, test: Any) -> None:
        self.emit("result", test, outcome="passed")

    def addFailure(self, test: Any, error: Any) -> None:
        as_meant = getattr(test, "_spike_role", "") != SAME_TEST or MUST_FAIL in message_of(error[1])
        self.emit("result", test, outcome="failed" if as_meant else "error", message=message_of(error[1]))

    def addError(self, test: Any, error: Any) -> None:
        if type(test).__name__ == "_FailedTest" and self.events:
            path = self.events.relative(os.path.abspath(test._testMethodName.replace(".", "/") + ".py"))
            self.events.emit("load-error", id=path, message=str(error[1]).strip().splitlines()[-1][:300])
            return
        for case in self._cases_behind(test):
            frames = traceback.extract_tb(error[2])
            in_test = bool(frames) and frames[-1].filename == _file_of(case)
            unfit = "import" if in_test and isinstance(error[1], ImportError) else ""
            self.emit("result", case, outcome="error", message=message_of(error[1]), unfit=unfit)

    def addSkip(self, test: Any, reason: str) -> None:
        if hasattr(test, "test_case"):
            self.emit("skipped-part", test.test_case)
            self.addSuccess(test.test_case)  # unittest reports nothing more for it unless another part fails
            return
        for case in self._cases_behind(test):
            self.emit("result", case, outcome="skipped", message=str(reason))

    def addExpectedFailure(self, test: Any, error: Any) -> None:
        self.emit("result", test, outcome="xfailed")

    def addUnexpectedSuccess(self, test: Any) -> None:
        self.emit("result", test, outcome="failed", message="unexpected success")

    def addSubTest(self, test: Any, subtest: Any, error: Any) -> None:
        if error is not None:
            self.addFailure(test, error)

    def emit(self, event: str, test: Any, **fields: object) -> None:
        if self.events and type(test).__name__ not in ("_FailedTest", "ModuleSkipped"):
            role = getattr(test, "_spike_role", "")
            self.events.emit(
                event, file=self.events.relative(_file_of(test)), names=names_of(test), role=role, **fields
            )

    def _cases_behind(self, test: Any) -> list[Any]:
        """A failed `setUpClass (module.Class)` stands for all the tests that needed it."""
        if isinstance(test, unittest.TestCase):
            return [test]
        owner = re.sub(r".*\((.*)\)", r"\1", str(test))
        return [case for case in self.planned if case.id().startswith(owner + ".")]


RECORDER = Recorder()
_HEARD = [name for name in vars(Recorder) if name.startswith("add") or name.endswith("Test")]


def install() -> None:
    def heard(name: str, original: Any) -> Any:
        @functools.wraps(original)
        def method(result: Any, *arguments: Any, **keywords: Any) -> Any:
            RECORDER.hear(name, result, *arguments, *keywords.values())
            return original(result, *arguments, **keywords)

        return method

    for name in () if hasattr(unittest.TestResult, "_spike_heard") else _HEARD:
        setattr(unittest.TestResult, name, heard(name, getattr(unittest.TestResult, name)))
    unittest.TestResult._spike_heard = True  # type: ignore[attr-defined]


def names_of(test: Any) -> list[str]:
    is_doctest = hasattr(test, "_dt_test")
    return [test.id()] if is_doctest else [type(test).__name__, getattr(test, "_testMethodName", str(test))]


def message_of(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".strip().partition("\n")[0][:300]


def _file_of(test: Any) -> str:
    module = sys.modules.get(type(test).__module__)
    path = test._dt_test.filename if hasattr(test, "_dt_test") else getattr(module, "__file__", None)
    return os.path.abspath(path or type(test).__module__)
