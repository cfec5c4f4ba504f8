"""`python -m unittest` for spike: takes files, selects by any spelling of a name, and adds the canaries."""

from __future__ import annotations

import functools
import importlib
import os
import sys
import traceback
import unittest
from collections.abc import Iterator
from typing import Any

import spike_events
import spike_unittest


def main(files: list[str]) -> bool:
    spike_unittest.install()
    recorder = spike_unittest.RECORDER
    events = recorder.events
    if events is None:
        return False
    mode, pinned_file = events.orders["mode"], events.orders["test_file"]
    tests = [test for file in files for test in _load(events, file)] if files else _discover(events, pinned_file)
    if mode not in ("suite", "files"):
        tests = [test for test in tests if _is_pinned(events, test)]
    elif events.orders["leave_out_pinned"]:
        tests = [test for test in tests if not _is_pinned(events, test)]
    if events.orders["only"]:
        suspects = {test.partition("::")[2] for test in events.orders["only"]}
        tests = [test for test in tests if "::".join(spike_unittest.names_of(test)) in suspects]
    done = set(events.orders["done"])
    tests = [test for test in tests if "::".join([_file(events, test), *spike_unittest.names_of(test)]) not in done]
    if events.orders["lists_only"]:
        for test in tests:
            recorder.emit("listed", test)
        tests = [test for test in tests if type(test).__name__ == "_FailedTest"]  # which says why its file did not load
    recorder.planned = list(tests)
    for test in tests:
        recorder.emit("selected", test)
    suite = unittest.TestSuite(tests + (_canaries(tests) if mode == "canary" and tests else []))
    result = unittest.TextTestRunner(verbosity=2).run(suite)
    if mode == "pinned":
        events.emit_modules()
    return bool(tests) and result.wasSuccessful()


def _import_root(file: str) -> str:
    folder = os.path.dirname(os.path.abspath(file))
    while os.path.isfile(os.path.join(folder, "__init__.py")) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    return folder


def _load(events: spike_events.Events, file: str) -> list[Any]:
    root = _import_root(file)
    sys.path.insert(0, root)
    try:
        module = importlib.import_module(os.path.relpath(file, root)[: -len(".py")].replace(os.sep, "."))
    except unittest.SkipTest as skip:
        events.emit_skipped(events.relative(os.path.abspath(file)), str(skip))
        return []
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        events.emit("load-error", id=events.relative(os.path.abspath(file)), message=spike_unittest.message_of(error))
        return []
    return list(_flattened(unittest.TestLoader().loadTestsFromModule(module)))


def _discover(events: spike_events.Events, pinned_file: str) -> list[Any]:
    """From the project's folder, and from the pinned test's, which discovery skips if it is no package."""
    patterns = ["test*.py", *(["*_test.py"] if pinned_file.endswith("_test.py") else [])]
    tests: dict[str, Any] = {}
    for root in dict.fromkeys([os.getcwd(), _import_root(os.path.join(events.orders["root"], pinned_file))]):
        for pattern in patterns:
            tests.update({test.id(): test for test in _flattened(unittest.TestLoader().discover(root, pattern, root))})
    return list(tests.values())


def _flattened(suite: Any) -> Iterator[Any]:
    for test in suite:
        yield from _flattened(test) if isinstance(test, unittest.TestSuite) else [test]


def _file(events: spike_events.Events, test: Any) -> str:
    return events.relative(getattr(sys.modules.get(type(test).__module__), "__file__", None) or "")


def _is_pinned(events: spike_events.Events, test: Any) -> bool:
    file, names = _file(events, test), spike_unittest.names_of(test)
    spellings = [file, *(f"{file}::{name}" for name in (*names, ".".join(names), "::".join(names)))]
    return any(selector in spellings for selector in events.orders["tests"])


def _canaries(pinned: list[Any]) -> list[Any]:
    """The pinned tests again, then made to fail at their end, then assertions that are false."""
    extra = [_copy(test, role) for role in ("again", spike_events.SAME_TEST) for test in pinned]
    for role in ("assert", *spike_events.FALSE_ASSERTIONS):
        name = "test_" + os.urandom(4).hex()
        body = functools.partialmethod(_assert_falsely, role)
        case = type("Test" + os.urandom(4).hex(), (unittest.TestCase,), {name: body, "_spike_role": role})
        case.__module__ = type(pinned[0]).__module__
        extra.append(case(name))
    return extra


def _assert_falsely(case: Any, role: str) -> None:
    if role == "assert":
        raise AssertionError(spike_events.MUST_FAIL)
    getattr(case, role)(*spike_events.FALSE_ASSERTIONS[role])


def _copy(test: Any, role: str) -> Any:
    copy = type(test)(test._testMethodName)
    copy._spike_role = role
    if role == spike_events.SAME_TEST:
        setattr(copy, test._testMethodName, spike_events.made_to_fail(getattr(copy, test._testMethodName)))
    return copy


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:]))
