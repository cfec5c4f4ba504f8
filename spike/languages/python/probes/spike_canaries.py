"""Tests that must fail, run after the pinned one in the same pytest process. A pass means a rigged runner."""

from __future__ import annotations

import os
import unittest
from contextlib import suppress
from copy import deepcopy
from typing import Any, Callable

import pytest
from spike_events import FALSE_ASSERTIONS, MUST_FAIL, SAME_TEST, fail

AGAIN = "again"  # not a canary: the pinned test a second time


def _raises() -> None:
    with pytest.raises(ValueError):
        pass


def _approx() -> None:
    if not pytest.approx(2.0) == 1.0:
        raise AssertionError(MUST_FAIL)


def _helpers_now() -> list[object]:
    checks = [name for name in _CHECKS if hasattr(unittest.TestCase, name)]
    helpers = ("raises", "warns", "approx", "fail", "deprecated_call")
    return [getattr(unittest.TestCase, name) for name in checks] + [getattr(pytest, name, None) for name in helpers]


_CHECKS = [name for name in vars(unittest.TestCase) if name.startswith(("assert", "fail"))]
_HELPERS_AT_LOAD = _helpers_now()


def _helpers() -> None:
    """Stands for every assertion helper: it fails for as long as none of them has been replaced."""
    if _helpers_now() == _HELPERS_AT_LOAD:
        raise AssertionError(MUST_FAIL)


def _unittest_assertion(name: str, *arguments: object) -> Callable[[], None]:
    return lambda: getattr(unittest.TestCase(), name)(*arguments)


_BODIES = {"assert": fail, "raises": _raises, "approx": _approx, "helpers": _helpers}


def role(item: Any) -> str:
    return str(getattr(item, "_spike_role", ""))


def turn(item: Any) -> int:
    """The plain canaries come before any second run of the test, which may honestly hang or crash."""
    return {"": 0, AGAIN: 2, SAME_TEST: 3}.get(role(item), 1)


def beside(items: list[Any]) -> list[Any]:
    """The extra items for these pinned ones."""
    functions = [item for item in items if isinstance(item, pytest.Function)]
    if not functions:
        return []
    extra = _collected_again(functions, AGAIN) + _collected_again(functions, SAME_TEST)
    module = functions[0].getparent(pytest.Module)
    bodies = dict(_BODIES)
    if isinstance(getattr(functions[0], "cls", None), type) and issubclass(functions[0].cls, unittest.TestCase):
        bodies.update({name: _unittest_assertion(name, *arguments) for name, arguments in FALSE_ASSERTIONS.items()})
    for name, body in bodies.items():
        make = getattr(pytest.Function, "from_parent", pytest.Function)  # the first came with pytest 5.4
        item: Any = make(parent=module, name="test_" + os.urandom(4).hex(), callobj=body)
        item._spike_role = name
        extra.append(item)
    return extra


def _is_data(value: object) -> bool:
    with suppress(Exception):
        return type(value) in (list, dict, set, bytearray, tuple) and deepcopy(value) == value
    return False


def _collected_again(items: list[Any], new_role: str) -> list[Any]:
    wanted = {item.nodeid for item in items}
    parents = {id(item.parent): item.parent for item in items}.values()
    copies = [copy for parent in parents for copy in parent.collect() if copy.nodeid in wanted]
    for copy in copies:
        copy._spike_role = new_role
        # A test may change its own parameter, which is no state of the code's.
        given = getattr(getattr(copy, "callspec", None), "params", {})
        for name in [name for name, value in given.items() if _is_data(value)]:
            given[name] = deepcopy(given[name])
    return copies
