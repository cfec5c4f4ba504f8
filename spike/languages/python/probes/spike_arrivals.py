"""Reports when a run comes to one of the changed lines, with a digest of the variables that it has there.

Such a moment is an *arrival*. Two arrivals with one digest brought the same values, as far as those can be read without
running the project's code. An empty digest says nothing.

Its orders are `events` (the file to write) and `lines` (line numbers by file). `spike_nearby` uses it for each variant,
and has it started by itself in the processes that a test starts.
"""

from __future__ import annotations

import dis
import hashlib
import json
import os
import sys
import threading
from contextlib import suppress
from itertools import chain, islice
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

import spike_values
from spike_event_file import EventFile

_MOST_IN_A_ROW = 8  # arrivals between one input or assertion and the next
_MOST_IN_A_CHILD = 200
_MOST_DIGESTS = 300
_MOST_STEPS = 20_000  # through the changed functions without an arrival; tracing more would make a long loop hang
_MOST_VALUES = 400  # in one digest
_LONGEST_TEXT = 2000
_PRINT_THEIR_VALUE = ("decimal", "datetime", "fractions", "pathlib", "uuid", "numpy")


class Arrivals:
    """Traces the functions that hold a changed line, in every thread that starts from now on."""

    def __init__(self, orders: dict[str, Any], events: EventFile) -> None:
        self._lines = {path: set(lines) for path, lines in orders["lines"].items()}
        self._file_names = {os.path.basename(path) for path in self._lines}
        self._events = events
        self._lines_by_code: dict[CodeType, set[int]] = {}
        self._arrivals_left = 0
        self._steps_left = 0
        self._digests_left = _MOST_DIGESTS
        self._awaiting_thread = 0
        if self._lines:
            threading.settrace(self._on_call)

    def await_more(self, most: int = _MOST_IN_A_ROW) -> None:
        """Report the next few arrivals."""
        if self._lines:
            self._arrivals_left = most
            self._steps_left = _MOST_STEPS
            self._awaiting_thread = threading.get_ident()
            sys.settrace(self._on_call)

    def reset(self) -> None:
        """Report no more until asked again, and begin to count for another run."""
        self._pause()
        self._digests_left = _MOST_DIGESTS

    def _pause(self) -> None:
        self._arrivals_left = 0
        # Another thread could not be told to go on again.
        if threading.get_ident() == self._awaiting_thread:
            sys.settrace(None)

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        if self._arrivals_left <= 0 or frame.f_code.co_filename.rpartition("/")[2] not in self._file_names:
            return None
        lines = self._changed_lines_in(frame.f_code)
        has_arrived = False

        def on_step(frame: FrameType, event: str, argument: object) -> Any:
            nonlocal has_arrived
            self._steps_left -= 1
            if self._arrivals_left <= 0:
                frame.f_trace = None
                return None
            if event == "line" and frame.f_lineno in lines:
                has_arrived = True
                self._report(frame, None)
            elif event == "return" and has_arrived:  # by now it has read what it takes from elsewhere
                self._report(frame, argument)
            elif self._steps_left <= 0:
                self._events.emit(arrival="")
                self._pause()
            return on_step

        return on_step if lines else None

    def _changed_lines_in(self, code: CodeType) -> set[int]:
        if code not in self._lines_by_code:
            changed = self._lines.get(code.co_filename) or self._lines.get(os.path.realpath(code.co_filename), set())
            self._lines_by_code[code] = changed & {line for _, line in dis.findlinestarts(code)}
        return self._lines_by_code[code]

    def _report(self, frame: FrameType, result: object) -> None:
        digest = ""
        self._digests_left -= 1
        if self._digests_left >= 0:
            with suppress(Exception):  # another thread may be changing a value
                variables = [value for name, value in frame.f_locals.items() if not name.startswith("__")]
                digest = _digest_of([frame.f_lineno, result, *variables])
        self._events.emit(arrival=digest)
        self._arrivals_left -= 1
        if self._arrivals_left <= 0:
            self._pause()


def orders_for_children(orders: dict[str, Any]) -> str:
    """Write the request that makes a child process start this probe alone. Returns its path."""
    path = f"{orders['events']}.children"
    own_orders = {"events": orders["events"], "lines": orders["lines"]}
    with open(path, "w", encoding="utf-8") as file:
        json.dump({"folders": [os.path.dirname(__file__)], "orders": {"spike_arrivals": own_orders}}, file)
    return path


def start(orders: dict[str, Any]) -> None:
    """Report the first arrivals of a process that a test has started."""
    Arrivals(orders, EventFile(orders["events"])).await_more(_MOST_IN_A_CHILD)


def _digest_of(values: list[Any]) -> str:
    """Sum up some values, and what they hold, the nearest first."""
    texts = []
    entered = set()
    for value in values:  # which grows
        kind = type(value)
        if kind in spike_values.SCALARS or str(kind.__module__).partition(".")[0] in _PRINT_THEIR_VALUE:
            text = repr(value)
            texts.append(spike_values.steady(text[:_LONGEST_TEXT]) + text[_LONGEST_TEXT:][-_LONGEST_TEXT:])
        elif id(value) not in entered:
            entered.add(id(value))
            members = list(islice(_members_of(value), max(_MOST_VALUES - len(values), 0)))
            texts.append(f"{kind.__name__} {len(members)}")
            values += members
    return hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()[:16]


def _members_of(value: Any) -> Any:
    kind = type(value)
    if issubclass(kind, dict):
        return chain.from_iterable(dict.items(value))
    for container in (list, tuple):
        if issubclass(kind, container):
            return container.__iter__(value)
    if kind in (set, frozenset):  # their order differs from process to process
        return sorted((member for member in value if type(member) in spike_values.SCALARS), key=repr)
    if issubclass(kind, (type, ModuleType, FunctionType)):
        return ()
    try:
        return object.__getattribute__(value, "__dict__").values()
    except AttributeError:
        return ()
