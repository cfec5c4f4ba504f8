"""Records what marked functions are given and what they return. PYTEST_DONT_REWRITE

spike marks a function by putting `@_spike_recorded_("Cart.total")` above it.
"""

from __future__ import annotations

import builtins
import functools
import os
import random
import unittest
from collections import Counter
from typing import Any, Callable

import spike_values
from spike_event_file import EventFile

_MOST_CALLS = 500  # of one function by one test


class CallRecorder:
    """Reports each call with the test that made it. It is also a plugin for pytest, to learn which test is running."""

    def __init__(self, orders: dict[str, Any]) -> None:
        self._events = EventFile(orders["events"])
        self._counts: Counter[tuple[str, ...]] = Counter()
        self._test = ""
        self._encoder = spike_values.Encoder()
        self._is_encoding = False

    def begin(self, test: str) -> None:
        """Note that a test begins, and seed `random`, so that the old and the new code get the same calls."""
        self._test = test
        self._encoder = spike_values.Encoder()
        random.seed(0)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        """Hear from pytest that a test begins."""
        self.begin(nodeid)

    def wrap(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        """Make a function report its arguments and its result."""

        @functools.wraps(function)
        def recorded(*args: Any, **kwargs: Any) -> Any:
            if self._is_encoding or not self._test or self._next_turn(name) >= _MOST_CALLS:
                return function(*args, **kwargs)
            arguments = self._encode((*args, kwargs) if kwargs else args)
            turn = self._next_turn(name, arguments)
            call = {"test": self._test, "function": name, "arguments": arguments, "turn": turn}
            try:
                value = function(*args, **kwargs)
            except Exception as error:
                self._events.emit(**call, error={"name": type(error).__name__})
                raise
            self._events.emit(**call, value=self._encode(value))
            return value

        return recorded

    def _next_turn(self, *call: str) -> int:
        """Count a call, and tell how often the running test had made it before."""
        key = (self._test, *call)
        self._counts[key] += 1
        return self._counts[key] - 1

    def _encode(self, value: Any) -> str:
        self._is_encoding = True  # its repr may call a marked function
        try:
            return self._encoder.encode(value)
        finally:
            self._is_encoding = False


def start(orders: dict[str, Any]) -> CallRecorder:
    """Begin to record. Returns the recorder, which is also a plugin for pytest."""
    recorder = CallRecorder(orders)
    usual_run = unittest.TestCase.run

    def run_test_case(case: Any, result: Any = None) -> Any:
        if "PYTEST_CURRENT_TEST" not in os.environ:  # or else pytest has named the test already
            recorder.begin(case.id())
        return usual_run(case, result)

    unittest.TestCase.run = run_test_case  # type: ignore[method-assign,assignment]
    vars(builtins)["_spike_recorded_"] = lambda name: functools.partial(recorder.wrap, name)
    return recorder
