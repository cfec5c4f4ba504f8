"""Records which of the wanted lines run."""

from __future__ import annotations

import atexit
import os
import sys
import threading
from types import CodeType, FrameType
from typing import Any

_MONITORING_TOOL = 4  # one of the ids that Python reserves for nobody


class Tracer:
    def __init__(self, orders: dict[str, Any]) -> None:
        self._wanted = {path: set(lines) for path, lines in orders["lines"].items()}
        self._by_test = orders["by_test"]
        self._said: set[tuple[str, int, str]] = set()
        self._real_paths: dict[str, str] = {}
        self._write, self._realpath = os.write, os.path.realpath
        self._descriptor = os.open(orders["hits"], os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)

    def start(self) -> None:
        self._say("started")
        monitoring = getattr(sys, "monitoring", None)
        if monitoring and monitoring.get_tool(_MONITORING_TOOL) is None:
            monitoring.use_tool_id(_MONITORING_TOOL, "spike")
            monitoring.register_callback(_MONITORING_TOOL, monitoring.events.LINE, self._on_monitored_line)
            monitoring.set_events(_MONITORING_TOOL, monitoring.events.LINE)
        else:
            sys.settrace(self._on_call)
            threading.settrace(self._on_call)
            atexit.register(self._check_still_tracing)

    def _on_monitored_line(self, code: CodeType, line: int) -> object:
        self._hit(self._path(code), line)
        if self._by_test and line in self._wanted.get(self._path(code), ()):
            return None
        return getattr(sys, "monitoring").DISABLE  # noqa: B009

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        return self._on_line if self._wanted.get(self._path(frame.f_code)) else None

    def _on_line(self, frame: FrameType, event: str, argument: object) -> Any:
        if event == "line":
            self._hit(self._path(frame.f_code), frame.f_lineno)
        return self._on_line

    def _path(self, code: CodeType) -> str:
        name = code.co_filename
        if name not in self._real_paths:
            self._real_paths[name] = name  # first, since resolving may itself be traced
            if any(path.rpartition("/")[2] == name.rpartition("/")[2] for path in self._wanted):
                self._real_paths[name] = self._realpath(name)
        return self._real_paths[name]

    def _hit(self, path: str, line: int) -> None:
        if line in self._wanted.get(path, ()):
            test, _, phase = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ") if self._by_test else ("",) * 3
            if not self._by_test:
                self._wanted[path].discard(line)
            # What a fixture makes may serve later tests too.
            for user in (test, "") if phase == "(setup)" else (test,):
                if (path, line, user) not in self._said:
                    self._said.add((path, line, user))
                    self._say(f"{line} {path}\x01{user}")

    def _check_still_tracing(self) -> None:
        if sys.gettrace() != self._on_call:
            self._say("displaced")  # coverage or a debugger took over, and is left undisturbed

    def _say(self, text: str) -> None:
        try:
            self._write(self._descriptor, text.encode("utf-8", "surrogateescape") + b"\0")
        except OSError:
            self._wanted.clear()  # the program closed our descriptor


def start(orders: dict[str, Any]) -> None:
    Tracer(orders).start()
