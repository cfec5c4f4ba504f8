"""Records what marked functions are given and what they return. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import builtins
import functools
import json
import os
import random
import unittest
from collections import Counter
from contextlib import suppress
from typing import Any, Callable

import spike_values

_MOST_CALLS = 25  # of one function by one test
_write, _dumps = os.write, json.JSONEncoder().encode  # bound now: a test may replace these


class Recorder:
    def __init__(self, orders: dict[str, Any]) -> None:
        self._descriptor = os.open(orders["events"], os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        self._counts: Counter[tuple[str, ...]] = Counter()
        self._test, self._is_busy = "", False

    def begin(self, test: str) -> None:
        self._test = test
        random.seed(0)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.begin(nodeid)

    def wrap(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def recorded(*given: Any, **named: Any) -> Any:
            if self._is_busy or not self._test or self._turn(name) >= _MOST_CALLS:
                return function(*given, **named)
            arguments = self._written((*given, named) if named else given)
            call = {"test": self._test, "function": name, "arguments": arguments, "turn": self._turn(name, arguments)}
            try:
                value = function(*given, **named)
            except Exception as error:
                self._emit(**call, error={"name": type(error).__name__})
                raise
            self._emit(**call, value=self._written(value))
            return value

        return recorded

    def _turn(self, *key: str) -> int:
        self._counts[(self._test, *key)] += 1
        return self._counts[(self._test, *key)] - 1

    def _written(self, value: Any) -> str:
        self._is_busy = True  # its repr may call a marked function
        try:
            return spike_values.written(value)
        finally:
            self._is_busy = False

    def _emit(self, **event: object) -> None:
        with suppress(OSError):
            _write(self._descriptor, (_dumps(event) + "\n").encode())


def start(orders: dict[str, Any]) -> Recorder:
    recorder, run = Recorder(orders), unittest.TestCase.run

    def run_case(case: Any, result: Any = None) -> Any:
        if "PYTEST_CURRENT_TEST" not in os.environ:
            recorder.begin(case.id())
        return run(case, result)

    unittest.TestCase.run = run_case  # type: ignore[method-assign,assignment]
    vars(builtins)["_spike_recorded_"] = lambda name: functools.partial(recorder.wrap, name)
    return recorder
