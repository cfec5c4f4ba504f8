"""The probe's side of the exchange with spike: it takes its orders once, and appends events."""

from __future__ import annotations

import functools
import json
import os
import sys
from typing import Any

MUST_FAIL = "this canary must fail"
SAME_TEST = "same-test"  # a canary: the pinned test under its own name, made to fail at its end
FALSE_ASSERTIONS = {
    "assertEqual": (1, 2),
    "assertNotEqual": (1, 1),
    "assertTrue": (False,),
    "assertFalse": (True,),
    "assertIs": (1, None),
    "assertIsNone": (1,),
    "assertIsNotNone": (None,),
    "assertIn": (1, ()),
    "assertIsInstance": (1, str),
    "assertRaises": (ValueError, int),
}


class Events:
    def __init__(self, orders: dict[str, Any]) -> None:
        self.orders = orders
        self._root = os.path.realpath(orders["root"])
        self._owner = os.getpid()
        self._prefixes = tuple(selector + end for selector in orders["tests"] for end in ("::", "["))
        self._relative: dict[str, str] = {}
        # Bound now: a test may replace these, or the whole file system, with fakes.
        self._write, self._getpid, self._encode = os.write, os.getpid, json.JSONEncoder().encode
        self._descriptor = os.open(orders["events"], os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)

    def emit(self, event: str, **fields: object) -> None:
        if self._getpid() == self._owner:  # not from a copy that a test forked
            self._write(self._descriptor, (self._encode({"event": event, **fields}) + "\n").encode())

    def relative(self, path: str) -> str:
        if path not in self._relative:
            folder, name = os.path.split(path)
            self._relative[path] = os.path.relpath(os.path.join(os.path.realpath(folder), name), self._root)
        return self._relative[path]

    def is_pinned(self, test: str) -> bool:
        return (test + "::").startswith(self._prefixes)

    def emit_skipped(self, place: str, message: str) -> None:
        """For the selectors within a file or folder that skips itself."""
        for selector in self.orders["tests"]:
            if selector.startswith(place):
                self.emit("result", id=selector, outcome="skipped", message=message)

    def emit_modules(self) -> None:
        """Where each module came from."""
        for name, module in list(sys.modules.items()):
            try:
                # Not getattr, which would wake a lazy module.
                attributes = object.__getattribute__(module, "__dict__")
            except AttributeError:
                continue
            path = attributes.get("__file__")
            # A module filed under another's name is a shim, which the base run exposes by passing.
            named_itself = isinstance(path, str) and attributes.get("__name__") == name
            is_wanted = named_itself and (self.orders["mode"] != "step" or path.startswith(self._root))
            if is_wanted and not name.startswith(("_pytest", "__main__")):
                self.emit("module", id=name, message=os.path.abspath(path))


def fail() -> None:
    raise AssertionError(MUST_FAIL)


def made_to_fail(test: Any) -> Any:
    """A runner that skips the body, or hides its failure, then reports a pass."""
    import inspect  # only now, since the probes of Go and cargo start once for each test binary

    def failing(*arguments: Any, **keywords: Any) -> None:
        try:
            test(*arguments, **keywords)
        finally:
            fail()

    async def failing_later(*arguments: Any, **keywords: Any) -> None:
        try:
            await test(*arguments, **keywords)
        finally:
            fail()

    return functools.wraps(test)(failing_later if inspect.iscoroutinefunction(test) else failing)


def take_orders() -> Events | None:
    """Also hides the probe from child processes: a pytest that a test starts is not the one being recorded."""
    path = os.environ.pop("SPIKE_PROBE", None)
    if not path or not os.path.exists(path):
        return None
    with open(path, encoding="utf-8") as file:
        orders = json.load(file)
    for name, (part, joiner) in orders.get("added", {}).items():
        rest = os.environ.pop(name, "").replace(part + joiner, "").replace(part, "").rstrip(joiner)
        if rest:
            os.environ[name] = rest
    events = Events(orders)
    events.emit("started")
    return events
