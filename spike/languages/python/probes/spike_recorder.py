"""The pytest plugin that chooses the tests to run, and reports each to spike. `spike_probe` registers it.

The *pinned* tests are those that the change must make pass. A *canary* is an added test that must fail, and its *role*
says which kind it is. The mode says what runs: "pinned" those tests, "canary" those and the canaries, "files" some
files and "suite" everything, each in a clean room (a fresh copy of the project). A "step" is a run of `spike verify` in
the user's own files, whose options are respected.
"""

from __future__ import annotations

import os
import re
from collections.abc import Generator
from typing import Any

import pytest
import spike_canaries
import spike_events
from spike_events import LONGEST_MESSAGE
from spike_must_fail import AGAIN, SAME_TEST, failed_as_meant, made_to_fail, places_in, role_of

# In a clean room every test must run, whatever `addopts` says.
_RUN_EVERYTHING = {"maxfail": 0, "lf": False, "stepwise": False, "usepdb": False, "continue_on_collection_errors": True}
_IN_ONE_PROCESS = {"numprocesses": 0, "dist": "no", "tx": [], "distload": False}  # xdist's options
_ORDERS_THAT_FILTER = ("only", "done", "leave_out_pinned", "lists_only")
_MOST_TRACEBACKS = 10  # each takes longer than most tests
_COLOUR = r"\x1b\[[\d;]*m"
_NO_DIFFERENCE = ("Use -v", "Omitting", "Skipping", "...", "?", "+  where")  # how such lines of pytest's begin


class Recorder:
    """The plugin for the one session that spike records. Its hooks stand in the order in which pytest calls them."""

    def __init__(self, events: spike_events.Events) -> None:
        self._events = events
        self._orders = events.orders
        self._mode = events.mode
        self._rootdir = ""
        self._test_ids: dict[str, str] = {}  # spike's id for each of pytest's node ids
        self._running: Any = None  # the item
        self._options: Any = None
        self._traceback_style = ""
        self._failures = 0
        self._failed: set[tuple[str, str]] = set()  # each is a role and a node id
        self._places: list[str] | None = None  # of the latest failure, in a run with canaries
        self._skipped: set[str] = set()  # by node id

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        """Force the options that spike needs on the whole run."""
        self._rootdir = str(getattr(config, "rootpath", None) or config.rootdir)
        self._options = config.option
        for name, value in self._forced_options().items():
            if hasattr(self._options, name):
                setattr(self._options, name, value)
        self._traceback_style = getattr(self._options, "tbstyle", "")
        yield

    def pytest_collectreport(self, report: Any) -> None:
        """Report a file that did not load, or that skipped itself."""
        if report.failed:
            self._events.emit("load-error", id=self._test_id(report.nodeid), message=_message(report))
        elif report.skipped:
            self._events.emit_skipped(self._test_id(report.nodeid), _message(report))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Generator[None, Any, None]:
        """Add the canaries before the project's own hooks see the items, and apply spike's orders after them."""
        for item in items:
            self._remember_id(item)
        if len(self._orders["tests"]) > 1 and self._mode in ("pinned", "canary"):  # pytest was given whole files
            items[:] = [item for item in items if self._events.is_pinned(self._test_id(item.nodeid))]
        added = spike_canaries.added_items(items) if self._mode == "canary" else []
        items += added

        yield

        # `-k` or `-m` in the project's options cannot know the plain canaries, and would drop them.
        items += [item for item in added if spike_canaries.is_plain_canary(item) and item not in items]
        if self._orders["lists_only"]:
            for item in items:
                self._events.emit("listed", id=self._test_id(item.nodeid))
            items.clear()
        items[:] = self._still_to_run(items)
        if self._mode == "canary":
            items.sort(key=spike_canaries.running_order)

    def pytest_collection_finish(self, session: Any) -> None:
        """Report the tests that are going to run."""
        if session.config.option.collectonly:
            return
        for item in session.items:
            if role_of(item):
                continue
            test = self._test_id(item.nodeid)
            if self._mode in ("files", "suite") or self._events.is_pinned(test):
                self._events.emit("selected", id=test)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        """Report the suite's tests under xdist, where only the workers collect them."""
        if self._mode == "suite":
            for node_id in ids:
                self._events.emit("selected", id=self._test_id(node_id))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self, session: Any) -> Generator[None, Any, None]:
        """If a test failed only in its second run, try it afresh. Every fixture has been torn down by now."""
        outcome = yield
        if outcome.excinfo or not any(role == AGAIN and ("", test) not in self._failed for role, test in self._failed):
            return
        items = spike_canaries.items_afresh(session.items)
        for item, next_item in zip(items, [*items[1:], None]):
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=next_item)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        """Remember which test is running."""
        self._running = item
        yield
        self._running = None

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        """Report that a test begins."""
        self._emit("begin", nodeid)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: Any) -> Generator[None, Any, None]:
        """Note every try that fails, since a plugin that retries may log nothing of the first."""
        if role_of(item) == SAME_TEST:
            item.obj = made_to_fail(item.obj)
        outcome = yield
        if outcome.excinfo and _is_failure(outcome.excinfo[1]):
            self._emit("failed-try", item.nodeid)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        """Note where a test fails, so that its runs in one process can be compared."""
        yield
        if self._mode == "canary" and call.excinfo:
            self._places = places_in(call.excinfo.tb, self._orders["root"])

    def pytest_runtest_logreport(self, report: Any) -> None:
        """Report how a test's set-up, body or tear-down ended."""
        is_subtest = hasattr(report, "context")
        if report.skipped and not is_subtest:
            self._skipped.add(report.nodeid)
        elif report.failed and report.when == "teardown" and report.nodeid in self._skipped:
            # The end of a module's or the session's fixture falls on the last test, even one that is skipped.
            file = self._test_id(report.nodeid).partition("::")[0]
            self._events.emit("outside-error", id=file, message=_message(report))

        if report.outcome in ("rerun", "retried"):
            self._emit("failed-try", report.nodeid)
        elif report.failed:
            self._report_failure(report)
        elif report.skipped and is_subtest:
            self._emit("skipped-part", report.nodeid)
        elif report.skipped and hasattr(report, "wasxfail"):
            self._emit("result", report.nodeid, outcome="xfailed", message=report.wasxfail)
        elif report.skipped:
            self._emit("result", report.nodeid, outcome="skipped", message=_message(report))
        elif report.passed and report.when == "call" and not is_subtest:
            self._emit("result", report.nodeid, outcome="passed")

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        """Report that a test has ended."""
        self._emit("end", nodeid)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        """Put back the style of tracebacks, and report where the project's modules came from."""
        self._options.tbstyle = self._traceback_style  # so that the first failures are printed
        if self._mode in ("pinned", "step"):
            self._events.emit_modules()

    def _forced_options(self) -> dict[str, object]:
        """Choose the options that override the project's."""
        forced: dict[str, object] = {}
        if self._mode != "step":
            forced.update(_RUN_EVERYTHING)
        if not self._may_use_workers():
            forced.update(_IN_ONE_PROCESS)
        if self._orders["stops_early"]:
            forced.update(maxfail=1, tbstyle="no")
        if self._mode == "canary":
            forced.update(tbstyle="line")  # their tracebacks would take longer than the run
        return forced

    def _may_use_workers(self) -> bool:
        """Tell whether xdist may stay on. Its workers read the options, and collect, without this plugin."""
        if self._orders["stops_early"] or any(self._orders[name] for name in _ORDERS_THAT_FILTER):
            return False
        if self._mode == "suite":
            return not (self._options.maxfail or getattr(self._options, "stepwise", False))
        return self._mode == "step"

    def _still_to_run(self, items: list[Any]) -> list[Any]:
        """Drop the items that do not matter to this run, that have run already, or that it must leave out."""
        only = set(self._orders["only"])
        done = set(self._orders["done"])
        names = set(self._orders["names"])
        kept = []
        for item in items:
            if names and item.name.partition("[")[0] not in names:
                continue
            test = self._test_id(item.nodeid)
            is_left_out = self._orders["leave_out_pinned"] and self._events.is_pinned(test)
            if (test in only or not only) and test not in done and not is_left_out:
                kept.append(item)
        return kept

    def _report_failure(self, report: Any) -> None:
        self._failures += 1
        self._failed.add((role_of(self._running), report.nodeid))
        if self._failures == _MOST_TRACEBACKS and self._mode != "step":
            self._options.tbstyle = "no"
        message = _message(report)
        if self._orders["explains"] and "..." in message:
            message = " ".join([message, *_differences(report)])[:LONGEST_MESSAGE]
        outcome = "failed" if report.when == "call" and failed_as_meant(self._running, message) else "error"
        self._emit(
            "result", report.nodeid, outcome=outcome, message=message, unfit=_unmet_need(report), places=self._places
        )

    def _emit(self, event: str, node_id: str, **fields: object) -> None:
        self._events.emit(event, id=self._test_id(node_id), role=role_of(self._running), **fields)

    def _remember_id(self, item: Any) -> None:
        """Work out an item's id from its own path, which its node id lacks if it lies outside the rootdir."""
        file = self._events.relative(str(getattr(item, "path", None) or item.fspath))
        _, separator, name = item.nodeid.partition("::")
        self._test_ids[item.nodeid] = file + separator + name

    def _test_id(self, node_id: str) -> str:
        """Turn a node id, which starts at pytest's rootdir, into an id that starts at the tree's root."""
        if node_id not in self._test_ids:
            path, separator, name = node_id.partition("::")
            if "@" in name.rpartition("]")[2]:
                name = name.rpartition("@")[0]  # xdist appends the name of its group
            self._test_ids[node_id] = self._events.relative(os.path.join(self._rootdir, path)) + separator + name
        return self._test_ids[node_id]


def _is_failure(error: BaseException) -> bool:
    """Tell a failure from a skip. A skip is no `Exception`, but neither is what `pytest.fail` raises."""
    return isinstance(error, Exception) or type(error).__name__ == "Failed"


def _message(report: Any) -> str:
    """Say in one line why a test or a file did not pass."""
    if isinstance(report.longrepr, (tuple, list)):  # a skip: its file, line and reason
        return str(report.longrepr[-1]).replace("Skipped: ", "", 1)[:LONGEST_MESSAGE]
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash is not None:
        return str(crash.message).strip().partition("\n")[0][:LONGEST_MESSAGE]
    lines = str(report.longrepr).strip().splitlines() or [""]
    error_lines = [line[1:].strip() for line in lines if line.startswith("E ")]
    return (error_lines or lines)[-1][:LONGEST_MESSAGE]


def _differences(report: Any) -> list[str]:
    """List the lines in which pytest says how two values differ. In its first line it shortens them, often alike."""
    crash = getattr(report.longrepr, "reprcrash", None)
    explanation = re.sub(_COLOUR, "", str(crash.message) if crash else "").partition("Full diff:")[0]
    lines = [line.strip() for line in explanation.strip().splitlines()[1:]]
    return [line for line in lines if line and not line.startswith(_NO_DIFFERENCE)]


def _unmet_need(report: Any) -> str:
    """Say "fixture" or "import" if a test is red for want of what it asks for itself, rather than for the bug."""
    if type(report.longrepr).__name__ == "FixtureLookupErrorRepr":
        return "fixture"
    crash = getattr(report.longrepr, "reprcrash", None)
    raised_in_test = crash is not None and os.path.basename(str(crash.path)) == os.path.basename(report.location[0])
    if raised_in_test and _message(report).startswith(("ImportError", "ModuleNotFoundError")):
        return "import"
    return ""
