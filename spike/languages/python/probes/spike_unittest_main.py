"""spike's own `python -m unittest`. It takes files, selects by any spelling of a name, and adds the canaries.

The *pinned* tests are those that the change must make pass. A *canary* is an added test that must fail, or else the
runner has been rigged. The mode says what runs: "pinned" or "step" those tests, "canary" those and the canaries,
"files" some files and "suite" everything.
"""

from __future__ import annotations

import functools
import importlib
import os
import sys
import traceback
import unittest
from collections.abc import Iterator
from typing import Any

import spike_unittest
from spike_events import Events
from spike_must_fail import AFRESH, AGAIN, FALSE_ASSERTIONS, SAME_TEST, fail, load_anew, made_to_fail, role_of, set_role
from spike_unittest import RECORDER, file_of, names_of


def main(files: list[str]) -> bool:
    """Run the tests in these files, or all that can be discovered. Returns whether some ran, and all passed."""
    spike_unittest.install()
    events = RECORDER.events
    if events is None:
        return False
    loaded = _load_files(events, files) if files else _discover(events)
    if files and events.orders["pins_doctests"] and events.mode != "files":
        # Some other module adds them to the suite.
        loaded += [test for test in _discover(events) if len(names_of(test)) == 1]
    tests = _select(events, loaded)
    if events.orders["lists_only"]:
        for test in tests:
            RECORDER.emit("listed", test)
        tests = [test for test in tests if spike_unittest.is_load_failure(test)]  # they say why only as they run

    RECORDER.planned = list(tests)
    for test in tests:
        RECORDER.emit("selected", test)
    canaries = _canaries(tests) if events.mode == "canary" and tests else []
    result = unittest.TextTestRunner(verbosity=2).run(unittest.TestSuite(tests + canaries))
    if _has_failed_only_the_second_time(result):
        unittest.TextTestRunner(verbosity=2).run(unittest.TestSuite(_afresh(tests)))
    if events.mode == "pinned":
        events.emit_modules()
    return bool(tests) and result.wasSuccessful()


def _load_files(events: Events, files: list[str]) -> list[Any]:
    tests = []
    for file in files:
        tests += _load_file(events, file)
    return tests


def _load_file(events: Events, file: str) -> list[Any]:
    """Import a file and list its tests. One that skips itself, or does not import, is reported and has none."""
    root = _import_root(file)
    sys.path.insert(0, root)
    module_name = os.path.relpath(file, root)[: -len(".py")].replace(os.sep, ".")
    try:
        module = importlib.import_module(module_name)
    except unittest.SkipTest as skip:
        events.emit_skipped(events.relative(os.path.abspath(file)), str(skip))
        return []
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        events.emit("load-error", id=events.relative(os.path.abspath(file)), message=spike_unittest.message_of(error))
        return []
    return list(_tests_in(unittest.TestLoader().loadTestsFromModule(module)))


def _discover(events: Events) -> list[Any]:
    """Discover tests from the project's folder, and from the pinned test's, which is skipped if it is no package."""
    pinned_file = os.path.join(events.orders["root"], events.orders["test_file"])
    patterns = ["test*.py"]
    if pinned_file.endswith("_test.py"):
        patterns.append("*_test.py")
    tests_by_id = {}
    for root in dict.fromkeys([os.getcwd(), _import_root(pinned_file)]):
        for pattern in patterns:
            for test in _tests_in(unittest.TestLoader().discover(root, pattern, root)):
                tests_by_id[test.id()] = test
    return list(tests_by_id.values())


def _import_root(file: str) -> str:
    """Find the nearest folder above a file that is no package."""
    folder = os.path.dirname(os.path.abspath(file))
    while os.path.isfile(os.path.join(folder, "__init__.py")) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    return folder


def _tests_in(suite: Any) -> Iterator[Any]:
    for member in suite:
        if isinstance(member, unittest.TestSuite):
            yield from _tests_in(member)
        else:
            yield member


def _select(events: Events, tests: list[Any]) -> list[Any]:
    """Keep the tests that the orders ask for."""
    if events.mode not in ("suite", "files"):
        tests = [test for test in tests if _is_pinned(events, test)]
    elif events.orders["leave_out_pinned"]:
        tests = [test for test in tests if not _is_pinned(events, test)]
    if events.orders["only"]:
        wanted_names = {test_id.partition("::")[2] for test_id in events.orders["only"]}
        tests = [test for test in tests if "::".join(names_of(test)) in wanted_names]
    if events.orders["names"]:
        names = events.orders["names"]
        tests = [test for test in tests if names_of(test)[-1] in names or spike_unittest.is_load_failure(test)]
    done = set(events.orders["done"])
    return [test for test in tests if "::".join([_relative_file(events, test), *names_of(test)]) not in done]


def _is_pinned(events: Events, test: Any) -> bool:
    """Tell whether a selector names a test's file, its class, its method, `Class.method` or `Class::method`."""
    file = _relative_file(events, test)
    names = names_of(test)
    spellings = [*names, ".".join(names), "::".join(names)]
    selectors = [file, *(f"{file}::{spelling}" for spelling in spellings)]
    return any(selector in selectors for selector in events.orders["tests"])


def _relative_file(events: Events, test: Any) -> str:
    return events.relative(file_of(test))


def _canaries(pinned: list[Any]) -> list[Any]:
    """Make the tests to add: the pinned ones again, then those made to fail at their end, then false assertions."""
    methods = [test for test in pinned if len(names_of(test)) > 1]  # a doctest cannot be made again
    again = [_copy(test, AGAIN) for test in methods]
    same_tests = [_copy(test, SAME_TEST) for test in methods]
    module_name = type(pinned[0]).__module__
    false_assertions = [_false_assertion(role, module_name) for role in ("assert", *FALSE_ASSERTIONS)]
    return again + same_tests + false_assertions


def _has_failed_only_the_second_time(result: unittest.TestResult) -> bool:
    cases = [getattr(test, "test_case", test) for test, _ in (*result.failures, *result.errors)]  # not their subtests
    failed = {(role_of(case), case.id()) for case in cases}
    return any(role == AGAIN and ("", test) not in failed for role, test in failed)


def _afresh(pinned: list[Any]) -> list[Any]:
    """Make the pinned tests once more, from their files loaded anew."""
    modules = [type(test).__module__ for test in pinned]
    load_anew([*(getattr(test, test._testMethodName).__module__ for test in pinned), *modules])
    ids = {test.id() for test in pinned}
    tests = []
    for name in dict.fromkeys(modules):
        loaded = unittest.TestLoader().loadTestsFromModule(sys.modules[name])
        tests += [test for test in _tests_in(loaded) if test.id() in ids]
    for test in tests:
        set_role(test, AFRESH)
    return tests


def _copy(test: Any, role: str) -> Any:
    method = test._testMethodName
    copy = type(test)(method)
    set_role(copy, role)
    if role == SAME_TEST:
        setattr(copy, method, made_to_fail(getattr(copy, method)))
    return copy


def _false_assertion(role: str, module_name: str) -> Any:
    """Make a test that must fail. It has random names, and seems to come from the pinned test's module."""
    method = "test_" + os.urandom(4).hex()
    body = functools.partialmethod(_assert_falsely, role)
    test_class = type("Test" + os.urandom(4).hex(), (unittest.TestCase,), {method: body})
    test_class.__module__ = module_name
    set_role(test_class, role)
    return test_class(method)


def _assert_falsely(case: Any, role: str) -> None:
    if role == "assert":
        fail()
    else:
        getattr(case, role)(*FALSE_ASSERTIONS[role])


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1:]) else 1)
