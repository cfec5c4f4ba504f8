"""Records which of the wanted lines run, and perhaps which tests run them.

It appends records to the file `hits`, each ended by a NUL: "started", "interrupted", "displaced", or a hit, which is
"LINE PATH\\x01TEST".
"""

from __future__ import annotations

import atexit
import os
import sys
import threading
from types import CodeType, FrameType
from typing import Any

_MONITORING_TOOL = 4  # one of the ids that Python reserves for nobody
_NO_TEST_IN_PARTICULAR = ""

# Bound on import, since a test may replace these.
_write = os.write
_realpath = os.path.realpath
_monitoring: Any = getattr(sys, "monitoring", None)  # since Python 3.12


class Tracer:
    """Follows lines through `sys.monitoring` where that is free, or else through `sys.settrace`."""

    def __init__(self, orders: dict[str, Any]) -> None:
        self._wanted = {path: set(lines) for path, lines in orders["lines"].items()}
        self._by_test = orders["by_test"]
        self._reported: set[tuple[str, int, str]] = set()
        self._real_paths: dict[str, str] = {}
        self._uses_settrace = False
        self._descriptor = os.open(orders["hits"], os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)

    def start(self) -> None:
        """Begin to trace, with `sys.monitoring` if this Python has it and it is free."""
        self._report("started")
        if _monitoring and _monitoring.get_tool(_MONITORING_TOOL) is None:
            _monitoring.use_tool_id(_MONITORING_TOOL, "spike")
            _monitoring.register_callback(_MONITORING_TOOL, _monitoring.events.LINE, self._on_monitored_line)
            _monitoring.set_events(_MONITORING_TOOL, _monitoring.events.LINE)
        else:
            self._uses_settrace = True
            sys.settrace(self._on_call)
            threading.settrace(self._on_call)
            atexit.register(self._check_still_tracing)

    def pytest_runtest_logfinish(self) -> None:
        """Trace again after a test that ended the tracing. Python does so if a test exceeds the recursion limit."""
        if self._uses_settrace and sys.gettrace() is None:
            self._report("interrupted")
            sys.settrace(self._on_call)

    def _on_monitored_line(self, code: CodeType, line: int) -> object:
        path = self._path_of(code)
        self._hit(path, line)
        if self._by_test and line in self._wanted.get(path, ()):
            return None  # another test may run it too
        return _monitoring.DISABLE

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        return self._on_line if self._wanted.get(self._path_of(frame.f_code)) else None

    def _on_line(self, frame: FrameType, event: str, argument: object) -> Any:
        if event == "line":
            self._hit(self._path_of(frame.f_code), frame.f_lineno)
        return self._on_line

    def _path_of(self, code: CodeType) -> str:
        """Find the file of some code. Links are resolved only if it has the name of a wanted file."""
        path = code.co_filename
        if path not in self._real_paths:
            self._real_paths[path] = path  # first, since resolving may itself be traced
            name = path.rpartition("/")[2]
            if any(wanted.rpartition("/")[2] == name for wanted in self._wanted):
                self._real_paths[path] = _realpath(path)
        return self._real_paths[path]

    def _hit(self, path: str, line: int) -> None:
        if line not in self._wanted.get(path, ()):
            return
        if self._by_test:
            tests = _tests_served_now()
        else:
            tests = [_NO_TEST_IN_PARTICULAR]
            self._wanted[path].discard(line)
        for test in tests:
            if (path, line, test) not in self._reported:
                self._reported.add((path, line, test))
                self._report(f"{line} {path}\x01{test}")

    def _check_still_tracing(self) -> None:
        if sys.gettrace() != self._on_call:
            self._report("displaced")  # coverage or a debugger took over, and is left undisturbed

    def _report(self, record: str) -> None:
        try:
            _write(self._descriptor, record.encode("utf-8", "surrogateescape") + b"\0")
        except OSError:
            self._wanted.clear()  # the program closed our descriptor


def start(orders: dict[str, Any]) -> Tracer:
    """Begin to trace the lines that the orders name. Returns the tracer, which is also a plugin for pytest."""
    tracer = Tracer(orders)
    tracer.start()
    return tracer


def _tests_served_now() -> list[str]:
    test, _, phase = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")
    if phase == "(setup)":
        return [test, _NO_TEST_IN_PARTICULAR]  # what a fixture makes may serve later tests too
    return [test]
