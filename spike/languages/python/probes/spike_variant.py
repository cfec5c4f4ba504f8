"""One run of one test with some of its inputs replaced. It reports each input, each assertion, and how the test ended.

spike turns an input such as the 7 of `f(7)` into `f(_spike_input_("test_it.py:52", (7)))`. That name is its *site*.
A *turn* counts how often a site or an assertion has run before, as in a loop.
"""

from __future__ import annotations

import builtins
import re
import sys
import traceback
from collections import Counter
from types import FrameType
from typing import Any

import spike_assertions
import spike_values
from spike_event_file import EventFile

_MOST_EVENTS = 3000
_MOST_EVENTS_AFTER_A_REPLACEMENT = 40
_LONGEST_MESSAGE = 300
_ERRORS_THAT_END_THE_TEST = ("KeyboardInterrupt", "GeneratorExit", "CancelledError", "Skipped", "SkipTest")
_FAILURES = ("AssertionError", "Failed")
# What pytest and unittest say when an error or warning that was expected does not come.
_NOTHING_RAISED = re.compile("DID NOT RAISE|DID NOT WARN|not raised|not triggered")


class VariantRun(spike_assertions.Listener):
    """A failed assertion does not end this run, so that the later ones are heard too.

    `replacements` has, by site and turn, the JSON of the values to give in place of the test's.
    """

    def __init__(self, orders: dict[str, Any], events: EventFile, replacements: dict[tuple[str, int], str]) -> None:
        self.has_reached_the_change = False
        self._root = orders["root"] + "/"
        self._records_inputs = orders["variants"] is None
        self._changed_lines = orders["lines"]
        self._events = events
        self._replacements = replacements
        self._turns: Counter[str] = Counter()
        # What happens before the first replacement is as it was in the test as written.
        self._events_left = 0 if replacements else _MOST_EVENTS

    def install(self) -> None:
        """Begin to hear the rewritten test's inputs and assertions, and to trace the changed lines."""
        spike_assertions.report_to(self)
        vars(builtins)["_spike_input_"] = self._on_input
        if self._changed_lines:
            sys.settrace(self._trace)

    def encode(self, operand: Any) -> str:
        return spike_values.encode(operand)

    def ended(self, assertion: spike_assertions.Assertion, error: BaseException | None) -> bool:
        if self.expecting_errors or type(error).__name__ in _ERRORS_THAT_END_THE_TEST:
            return False
        key = f"{assertion.file}:{assertion.number}"
        turn = self._next_turn(key)
        raised = self.describe(error)
        if raised and _is_a_plain_failure(assertion, raised):
            raised = None
        if self._spend_an_event():
            self._events.emit(assertion=key, turn=turn, held=error is None, values=assertion.values, error=raised)
        return True

    def describe(self, error: BaseException | None) -> dict[str, str] | None:
        """Give an error's name, its message, and the innermost line of the project that it passed through."""
        if error is None:
            return None
        place = ""
        for frame, line in traceback.walk_tb(error.__traceback__):
            if frame.f_code.co_filename.startswith(self._root):
                place = f"{frame.f_code.co_filename[len(self._root) :]}:{line}"
        return {"name": type(error).__name__, "message": spike_values.steady(_first_line(error)), "place": place}

    def _on_input(self, site: str, value: Any) -> Any:
        turn = self._next_turn(site)
        if (site, turn) in self._replacements:
            self._events_left = _MOST_EVENTS_AFTER_A_REPLACEMENT
            self._events.emit(site=site, turn=turn, value="null")
            return spike_values.decode(self._replacements[site, turn])
        if self._records_inputs and spike_values.can_decode(value) and self._spend_an_event():
            self._events.emit(site=site, turn=turn, value=spike_values.encode(value))
        return value

    def _next_turn(self, key: str) -> int:
        self._turns[key] += 1
        return self._turns[key] - 1

    def _spend_an_event(self) -> bool:
        """Count one more event, and tell whether it is within the limit."""
        self._events_left -= 1
        return self._events_left >= 0

    def _trace(self, frame: FrameType, event: str, argument: object) -> Any:
        """Follow the changed files until one of the changed lines runs."""
        lines = self._changed_lines.get(frame.f_code.co_filename)
        if lines and event == "line" and frame.f_lineno in lines:
            self.has_reached_the_change = True
            sys.settrace(None)
        return self._trace if lines and not self.has_reached_the_change else None


def install_stand_ins() -> None:
    """Let a rewritten file work as it is written outside any run, as while it is imported."""
    spike_assertions.report_to(spike_assertions.Listener())
    vars(builtins)["_spike_input_"] = lambda site, value: value


def _is_a_plain_failure(assertion: spike_assertions.Assertion, raised: dict[str, str]) -> bool:
    """Tell whether the assertion itself raised this, and not the code under test, which may have an `assert` too."""
    if assertion.expects_error:
        return _NOTHING_RAISED.search(raised["message"]) is not None
    return raised["name"] in _FAILURES and raised["place"].rpartition(":")[0] == assertion.file


def _first_line(error: BaseException) -> str:
    try:
        return str(error).strip().partition("\n")[0][:_LONGEST_MESSAGE]
    except Exception:
        return ""
