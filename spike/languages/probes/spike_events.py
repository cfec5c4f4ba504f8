"""A probe's side of the exchange with spike: it takes its orders once, and appends events to a file.

`spike.languages.runners.probe_events` writes the orders, and lists the kinds of event.

A *probe* is a script that runs inside the project's test runner. Its *orders* say what to run. The *pinned* tests are
those that the change must make pass, and a *selector* names some of them. A *step* is a run of `spike verify`.
"""

from __future__ import annotations

import json
import os
import sys
from typing import Any

LONGEST_MESSAGE = 300


def take_orders() -> Events | None:
    """Take this run's orders, if there are any, and say that the runner has started.

    That also hides the probe from child processes: a runner that a test starts is not the one being recorded.
    """
    path = os.environ.pop("SPIKE_PROBE", None)
    if not path or not os.path.exists(path):
        return None
    with open(path, encoding="utf-8") as file:
        orders = json.load(file)
    for name, (prefix, separator) in orders.get("added", {}).items():
        _restore_variable(name, prefix, separator)
    events = Events(orders)
    events.emit("started")
    return events


class Events:
    """One run's orders, and the channel back to spike."""

    def __init__(self, orders: dict[str, Any]) -> None:
        self.orders = orders
        self.mode: str = orders["mode"]
        self._root = os.path.realpath(orders["root"])
        self._pinned_prefixes = tuple(selector + end for selector in orders["tests"] for end in ("::", "["))
        self._relative_paths: dict[str, str] = {}
        self._pid = os.getpid()
        # A test may replace these, or the whole file system, with fakes.
        self._write = os.write
        self._getpid = os.getpid
        self._encode = json.JSONEncoder().encode
        self._descriptor = os.open(orders["events"], os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)

    def emit(self, event: str, **fields: object) -> None:
        """Append one event, unless this process is a copy that a test forked."""
        if self._getpid() == self._pid:
            line = self._encode({"event": event, **fields}) + "\n"
            self._write(self._descriptor, line.encode())

    def relative(self, path: str) -> str:
        """Give a path from the tree's root. Links among its folders are followed, but the file keeps its own name."""
        if path not in self._relative_paths:
            folder, name = os.path.split(path)
            self._relative_paths[path] = os.path.relpath(os.path.join(os.path.realpath(folder), name), self._root)
        return self._relative_paths[path]

    def is_pinned(self, test: str) -> bool:
        """Tell whether one of the selectors selects this test id."""
        return (test + "::").startswith(self._pinned_prefixes)

    def emit_skipped(self, place: str, message: str) -> None:
        """Report as skipped every selector within a file or folder that skips itself."""
        for selector in self.orders["tests"]:
            if selector.startswith(place):
                self.emit("result", id=selector, outcome="skipped", message=message)

    def emit_modules(self) -> None:
        """Report where each of this Python's modules came from. For a step, only those in the tree matter."""
        for name, module in list(sys.modules.items()):
            path = _file_of_module(name, module)
            if path is None or name.startswith(("_pytest", "__main__")):
                continue
            if self.mode != "step" or path.startswith(self._root):
                self.emit("module", id=name, message=os.path.abspath(path))


def _restore_variable(name: str, prefix: str, separator: str) -> None:
    """Take out of a variable what spike put in, and unset it if nothing else is left."""
    value = os.environ.pop(name, "")
    rest = value.replace(prefix + separator, "").replace(prefix, "").rstrip(separator)
    if rest:
        os.environ[name] = rest


def _file_of_module(name: str, module: object) -> str | None:
    try:
        attributes = object.__getattribute__(module, "__dict__")  # not getattr, which would wake a lazy module
    except AttributeError:
        return None
    path = attributes.get("__file__")
    # A module filed under another's name is a shim, which the base run exposes by passing.
    return path if isinstance(path, str) and attributes.get("__name__") == name else None
