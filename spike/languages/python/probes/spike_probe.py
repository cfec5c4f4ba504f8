"""A pytest plugin that reports each test to spike. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os
import sys
from collections.abc import Generator
from typing import Any

import pytest
import spike_canaries
import spike_events

# In a clean room every test must run, whatever `addopts` says.
_RUN_EVERYTHING = {"maxfail": 0, "lf": False, "stepwise": False, "usepdb": False, "continue_on_collection_errors": True}
_IN_ONE_PROCESS = {"numprocesses": 0, "dist": "no", "tx": [], "distload": False}
_MOST_TRACEBACKS = 10  # each takes longer than most tests
_unclaimed = [spike_events.take_orders()]


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> Generator[None, Any, None]:
    if os.environ.get("SPIKE_INSTRUMENTS") or any(each and each.orders["stops_early"] for each in _unclaimed):
        # Before Python 3.12 there is room for one tracer only. This holds in xdist's workers too.
        early_config.known_args_namespace.no_cov = True
    events = _unclaimed.pop() if _unclaimed else None  # a pytest run inside a test finds it taken
    if events is None:
        yield
        return
    if events.orders["fallback"] in args:
        args.remove(events.orders["fallback"])
    early_config.pluginmanager.register(Recorder(events), "spike-recorder")
    for instrument in filter(None, getattr(sys.modules.get("spike_instruments"), "STARTED", ())):
        early_config.pluginmanager.register(instrument)
    outcome = yield
    if outcome.excinfo:
        error = outcome.excinfo[1]
        path = events.relative(str(getattr(error, "path", "conftest.py")))
        events.emit("load-error", id=path, message=str(error).partition(" (from ")[0])


class Recorder:
    def __init__(self, events: spike_events.Events) -> None:
        self._events = events
        self._mode = events.orders["mode"]
        self._rootdir = ""
        self._ids: dict[str, str] = {}
        self._running: Any = None
        self._options: Any = None
        self._style, self._failures = "", 0

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        self._rootdir = str(getattr(config, "rootpath", None) or config.rootdir)
        forced = {"step": {}, "suite": _RUN_EVERYTHING}.get(self._mode, {**_RUN_EVERYTHING, **_IN_ONE_PROCESS})
        stops_early = forced and (config.option.maxfail or getattr(config.option, "stepwise", False))
        if stops_early or any(self._events.orders[name] for name in ("only", "done", "leave_out_pinned", "lists_only")):
            forced = {**forced, **_IN_ONE_PROCESS}  # workers read the options and collect for themselves
        if self._events.orders["stops_early"]:
            forced = {**forced, **_IN_ONE_PROCESS, "maxfail": 1, "tbstyle": "no"}
        if self._mode == "canary":
            forced = {**forced, "tbstyle": "line"}  # their tracebacks would take longer than the run
        for name, value in forced.items():
            if hasattr(config.option, name):
                setattr(config.option, name, value)
        self._options, self._style = config.option, getattr(config.option, "tbstyle", "")
        yield

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._events.emit("load-error", id=self._id(report.nodeid), message=_message(report))
        elif report.skipped:
            self._events.emit_skipped(self._id(report.nodeid), _message(report))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Generator[None, Any, None]:
        for item in items:
            path = self._events.relative(str(getattr(item, "path", None) or item.fspath))
            self._ids[item.nodeid] = "::".join([path, *item.nodeid.split("::", 1)[1:]])
        if len(self._events.orders["tests"]) > 1 and self._mode in ("pinned", "canary"):
            items[:] = [item for item in items if self._events.is_pinned(self._id(item.nodeid))]
        extra = spike_canaries.beside(list(items)) if self._mode == "canary" else []
        items += extra
        yield
        # `-k` or `-m` in the project's options cannot know the plain canaries, and would drop them.
        items += [item for item in extra if spike_canaries.turn(item) == 1 and item not in items]
        if self._events.orders["lists_only"]:
            for item in items:
                self._events.emit("listed", id=self._id(item.nodeid))
            items.clear()
        only = set(self._events.orders["only"])
        if only:
            items[:] = [item for item in items if self._id(item.nodeid) in only]
        done = set(self._events.orders["done"])
        items[:] = [item for item in items if self._id(item.nodeid) not in done]
        if self._events.orders["leave_out_pinned"]:
            items[:] = [item for item in items if not self._events.is_pinned(self._id(item.nodeid))]
        if self._mode == "canary":
            items.sort(key=spike_canaries.turn)

    def pytest_collection_finish(self, session: Any) -> None:
        items = () if session.config.option.collectonly else session.items
        for test in (self._id(item.nodeid) for item in items if not spike_canaries.role(item)):
            if self._events.is_pinned(test) or self._mode in ("files", "suite"):
                self._events.emit("selected", id=test)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        for nodeid in ids if self._mode == "suite" else ():
            self._events.emit("selected", id=self._id(nodeid))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        self._running = item
        yield
        self._running = None

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: Any) -> Generator[None, Any, None]:
        if spike_canaries.role(item) == spike_events.SAME_TEST:
            item.obj = spike_events.made_to_fail(item.obj)
        raised = (yield).excinfo
        # A plugin that retries may log nothing of the first try. Skips are no `Exception`, but `fail` is none either.
        if raised and (isinstance(raised[1], Exception) or raised[0].__name__ == "Failed"):
            self._emit("failed-try", item.nodeid)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._emit("begin", nodeid)

    def pytest_runtest_logreport(self, report: Any) -> None:
        is_subtest = hasattr(report, "context")
        if report.outcome in ("rerun", "retried"):
            self._emit("failed-try", report.nodeid)
        elif report.failed:
            self._failures += 1
            if self._failures == _MOST_TRACEBACKS and self._mode != "step":
                self._options.tbstyle = "no"
            # A same-test canary that fails for another reason shows nothing, and start then does not trust it.
            is_canary = spike_canaries.role(self._running) == spike_events.SAME_TEST
            as_meant = not is_canary or spike_events.MUST_FAIL in _message(report)
            outcome = "failed" if report.when == "call" and as_meant else "error"
            self._emit("result", report.nodeid, outcome=outcome, message=_message(report), unfit=_unfit(report))
        elif report.skipped and is_subtest:
            self._emit("skipped-part", report.nodeid)
        elif report.skipped:
            outcome = "xfailed" if hasattr(report, "wasxfail") else "skipped"
            self._emit("result", report.nodeid, outcome=outcome, message=getattr(report, "wasxfail", _message(report)))
        elif report.passed and report.when == "call" and not is_subtest:
            self._emit("result", report.nodeid, outcome="passed")

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._emit("end", nodeid)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        self._options.tbstyle = self._style  # so that the first failures are printed
        if self._mode in ("pinned", "step"):
            self._events.emit_modules()

    def _emit(self, event: str, nodeid: str, **fields: object) -> None:
        self._events.emit(event, id=self._id(nodeid), role=spike_canaries.role(self._running), **fields)

    def _id(self, nodeid: str) -> str:
        if nodeid not in self._ids:
            path, *rest = nodeid.split("::", 1)
            if rest and "@" in rest[0].rpartition("]")[2]:
                rest = [rest[0].rpartition("@")[0]]  # xdist's group name
            self._ids[nodeid] = "::".join([self._events.relative(os.path.join(self._rootdir, path)), *rest])
        return self._ids[nodeid]


def _message(report: Any) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    if isinstance(report.longrepr, (tuple, list)):
        return str(report.longrepr[-1]).replace("Skipped: ", "", 1)[:300]
    if crash is not None:
        return str(crash.message).strip().partition("\n")[0][:300]
    lines = str(report.longrepr).strip().splitlines() or [""]
    return ([line[1:].strip() for line in lines if line.startswith("E ")] or lines)[-1][:300]


def _unfit(report: Any) -> str:
    """Red for want of something that the test itself imports or asks for, rather than for the bug."""
    if type(report.longrepr).__name__ == "FixtureLookupErrorRepr":
        return "fixture"
    crash = getattr(report.longrepr, "reprcrash", None)
    in_test = crash is not None and os.path.basename(str(crash.path)) == os.path.basename(report.location[0])
    return "import" if in_test and _message(report).startswith(("ImportError", "ModuleNotFoundError")) else ""
