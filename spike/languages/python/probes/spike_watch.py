"""Watches a run of the tests: what each assertion compared, and what the lines that the change adds do meanwhile.

Its orders are `events` (the file to write), `root` (the project), `tests` (the test files), `added` (line numbers by
file), `words` (those on the added lines) and `hide` (whether to keep the runner's signs from the added lines).

The runner's *signs* are the variables and modules that give away that a test is running.
"""

from __future__ import annotations

import builtins
import sys
import traceback
from contextlib import suppress
from typing import Any

import spike_assertions
import spike_values
from spike_equality import EqualityTester
from spike_event_file import EventFile
from spike_surroundings import Surroundings

_MOST_EVENTS = 20_000
_LONGEST_DETAIL = 200


class Watcher(spike_assertions.Listener):
    """Reports assertions as they end, and leaves their outcome alone."""

    def __init__(self, orders: dict[str, Any]) -> None:
        self._orders = orders
        self._events = EventFile(orders["events"])
        self._events_left = _MOST_EVENTS
        self._encoder = spike_values.Encoder(passive=True)
        self._equality = EqualityTester(orders["added"], orders["words"], self._note)

    def install(self) -> None:
        """Begin to hear the assertions, the added handlers, and what added lines ask of their surroundings."""
        self._emit(kind="started")
        spike_assertions.report_to(self)
        vars(builtins)["_spike_caught_"] = self._on_handler
        if self._orders["added"]:
            Surroundings(self._orders, self._note).install()

    def encode(self, operand: Any) -> str:
        return self._encoder.encode(operand)

    def before_comparing(self, operator: str, left: Any, right: Any) -> None:
        # Before the real comparison, so that an object which adopts the first value that it meets is seen too.
        self._equality.try_other_values(operator, left, right)

    def ended(self, assertion: spike_assertions.Assertion, error: BaseException | None) -> bool:
        self._emit(file=assertion.file, number=assertion.number, held=error is None, values=assertion.values)
        return False

    def _on_handler(self, file: str, line: int, handler: Any) -> Any:
        """Note what an added handler catches. `handler` is the classes after an `except`, or a `suppress(...)`."""
        watcher = self

        class NotingSuppress(suppress):
            def __exit__(self, *raised: Any) -> bool:
                watcher._note_if_caught(file, line, raised[1], handler._exceptions)
                return bool(handler.__exit__(*raised))

        self._note_if_caught(file, line, sys.exc_info()[1], handler)
        return NotingSuppress() if isinstance(handler, suppress) else handler

    def _note_if_caught(self, file: str, line: int, error: BaseException | None, classes: Any) -> None:
        with suppress(Exception):
            if error is None or not isinstance(error, classes):
                return
            innermost_frame, _ = list(traceback.walk_tb(error.__traceback__))[-1]
            origin = innermost_frame.f_code.co_filename
            # A test that raises the error itself, or has a mock raise it, asks for it to be handled.
            if origin in self._orders["tests"] or origin.endswith("/mock.py"):
                return
            first_line = f"{type(error).__name__}: {error}".partition("\n")[0]
            self._note("caught", file, line, first_line[:_LONGEST_DETAIL])

    def _note(self, kind: str, file: str, line: int, detail: str) -> None:
        self._emit(kind=kind, file=file, line=line, detail=detail)

    def _emit(self, **event: object) -> None:
        self._events_left -= 1
        if self._events_left >= 0:
            self._events.emit(**event)
        elif self._events_left == -1:
            self._events.emit(kind="cut-short")


def start(orders: dict[str, Any]) -> None:
    """Begin to watch as the orders say."""
    Watcher(orders).install()
