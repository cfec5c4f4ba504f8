"""One run of one test with some of its inputs replaced. It reports each input, each assertion, and how the test ended.

spike turns an input such as the 7 of `f(7)` into `f(_spike_input_("test_it.py:52", (7)))`. That name is its *site*.
A *turn* counts how often a site or an assertion has run before, as in a loop.
"""

from __future__ import annotations

import builtins
import re
import traceback
from collections import Counter
from typing import Any

import spike_assertions
import spike_values
from spike_arrivals import Arrivals
from spike_event_file import EventFile

_MOST_INPUTS = 20_000
_MOST_ASSERTIONS = 3000
# Once the test has gone on to other inputs, which have variants of their own, each assertion is heard only this often.
_MOST_LATER_TURNS = 40
_MOST_STRETCHES = 100  # between two inputs or assertions, in which a variant's arrivals at the change are reported
_LONGEST_MESSAGE = 300
_ERRORS_THAT_END_THE_TEST = ("KeyboardInterrupt", "GeneratorExit", "CancelledError", "Skipped", "SkipTest")
_FAILURES = ("AssertionError", "Failed")
# What pytest and unittest say when an error or warning that was expected does not come.
_NOTHING_RAISED = re.compile("DID NOT RAISE|DID NOT WARN|not raised|not triggered")


class VariantRun(spike_assertions.Listener):
    """A failed assertion does not end this run, so that the later ones are heard too.

    `replacements` has, by site and turn, the JSON of the values to give in place of the test's.
    """

    def __init__(
        self, orders: dict[str, Any], events: EventFile, replacements: dict[tuple[str, int], str], arrivals: Arrivals
    ) -> None:
        self._root = orders["root"] + "/"
        self._records_inputs = orders["variants"] is None
        self._arrivals = arrivals
        self._stretches = 0
        self._events = events
        self._replacements = replacements
        self._turns: Counter[str] = Counter()
        self._encoder = spike_values.Encoder()
        self._input_count = 0
        self._assertion_count = 0
        # What happens before the first replacement is as it was in the test as written.
        self._awaits_a_replacement = bool(replacements)
        self._has_asserted = False  # since the latest replacement
        self._later_turns: Counter[str] | None = None
        self._excess_of_an_operand = ""
        self._has_left_out = False

    def install(self) -> None:
        """Begin to hear the rewritten test's inputs and assertions, and to trace the changed lines."""
        spike_assertions.report_to(self)
        vars(builtins)["_spike_input_"] = self._on_input
        self._await_arrivals()

    def encode(self, operand: Any) -> str:
        if self._awaits_a_replacement or self._assertion_count > _MOST_ASSERTIONS:
            return "null"
        encoded = self._encoder.encode(operand)
        self._excess_of_an_operand = self._excess_of_an_operand or self._encoder.excess
        return encoded

    def ended(self, assertion: spike_assertions.Assertion, error: BaseException | None) -> bool:
        if self.expecting_errors or type(error).__name__ in _ERRORS_THAT_END_THE_TEST:
            return False
        key = f"{assertion.file}:{assertion.number}"
        turn = self._next_turn(key)
        raised = self.describe(error)
        if raised and _is_a_plain_failure(assertion, raised):
            raised = None
        if self._excess_of_an_operand:
            self._leave_out(key, "operand", self._excess_of_an_operand)
        if self._is_to_be_heard(key):
            self._events.emit(assertion=key, turn=turn, held=error is None, values=assertion.values, error=raised)
            self._await_arrivals()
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
            self._awaits_a_replacement = False
            self._has_asserted = False
            self._later_turns = None
            self._events.emit(site=site, turn=turn, value="null")
            self._await_arrivals()
            return spike_values.decode(self._replacements[site, turn])
        if self._replacements and self._has_asserted and self._later_turns is None:
            self._later_turns = Counter()
        if self._records_inputs and spike_values.can_decode(value):
            self._record_input(site, turn, value)
        self._await_arrivals()
        return value

    def _record_input(self, site: str, turn: int, value: Any) -> None:
        self._input_count += 1
        if self._input_count > _MOST_INPUTS:
            self._leave_out(site, "input", f"comes after {_MOST_INPUTS:,} others")
            return
        encoded = self._encoder.encode(value)
        if self._encoder.excess:
            self._leave_out(site, "input", self._encoder.excess)
        elif not self._encoder.met_a_cycle:
            self._events.emit(site=site, turn=turn, value=encoded)

    def _is_to_be_heard(self, assertion: str) -> bool:
        """Count a run of an assertion, and tell whether to report it."""
        if self._awaits_a_replacement:
            return False
        self._has_asserted = True
        if self._later_turns is not None:
            self._later_turns[assertion] += 1
            if self._later_turns[assertion] > _MOST_LATER_TURNS:
                return False
        self._assertion_count += 1
        if self._assertion_count > _MOST_ASSERTIONS:
            self._leave_out(assertion, "assertion", f"comes after {_MOST_ASSERTIONS:,} others")
        return self._assertion_count <= _MOST_ASSERTIONS

    def _leave_out(self, key: str, what: str, excess: str) -> None:
        """Report the first input, operand or assertion of the test as written that is past a limit."""
        if self._records_inputs and not self._has_left_out:
            self._has_left_out = True
            self._events.emit(left_out=what, key=key, excess=excess)

    def _next_turn(self, key: str) -> int:
        self._turns[key] += 1
        return self._turns[key] - 1

    def _await_arrivals(self) -> None:
        """Have the next arrivals reported: all through a recording, and in a variant from its first replacement on."""
        if self._records_inputs or (self._replacements and not self._awaits_a_replacement):
            self._stretches += 1
            if self._stretches <= (_MOST_INPUTS if self._records_inputs else _MOST_STRETCHES):
                self._arrivals.await_more()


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
