"""pytest's canaries: tests that must fail, which run after the pinned ones in the same process.

A canary that passes shows that the runner has been rigged. The *pinned* tests are those that the change must make pass.
Each is run twice more: once as it is (`AGAIN`), and once made to fail at its end (`SAME_TEST`). The *plain* canaries
are short tests of spike's own. Each added test has a *role*, the name under which it is reported.
"""

from __future__ import annotations

import os
import unittest
from contextlib import suppress
from copy import deepcopy
from typing import Any, Callable

import pytest
from spike_must_fail import AFRESH, AGAIN, FALSE_ASSERTIONS, SAME_TEST, fail, load_anew, role_of, set_role

_UNITTEST_HELPERS = [name for name in vars(unittest.TestCase) if name.startswith(("assert", "fail"))]
_PYTEST_HELPERS = ("raises", "warns", "approx", "fail", "deprecated_call")
_DATA_TYPES = (list, dict, set, bytearray, tuple)


def added_items(pinned: list[Any]) -> list[Any]:
    """Make the items to add to the pinned ones: each function twice more, and the plain canaries."""
    functions = [item for item in pinned if isinstance(item, pytest.Function)]
    first = next((item for item in functions + pinned if item.getparent(pytest.Module)), None)
    if first is None:
        return []
    items = _collect_again(functions, AGAIN) + _collect_again(functions, SAME_TEST)
    module = first.getparent(pytest.Module)
    for role, body in _canary_bodies(first).items():
        items.append(_new_item(module, role, body))
    return items


def items_afresh(session_items: list[Any]) -> list[Any]:
    """Make the pinned tests once more, from their files loaded anew."""
    earlier = {item.nodeid: item for item in session_items if role_of(item) == AGAIN}
    load_anew(
        [*(item.function.__module__ for item in earlier.values()), *(item.module.__name__ for item in earlier.values())]
    )
    items = []
    with suppress(Exception):  # the failure of the second run then stands
        for module in dict.fromkeys(item.getparent(pytest.Module) for item in earlier.values()):
            items += [item for item in _items_in(module) if item.nodeid in earlier]
    for item in items:
        set_role(item, AFRESH)
        item.own_markers = earlier[item.nodeid].own_markers  # with those that the project's hooks added
    return items


def is_plain_canary(item: Any) -> bool:
    """Tell whether spike added this item, and it is no copy of a pinned test."""
    return role_of(item) not in ("", AGAIN, SAME_TEST)


def running_order(item: Any) -> int:
    """Rank an item. The plain canaries come before any second run of a test, which may honestly hang or crash."""
    if is_plain_canary(item):
        return 1
    return {"": 0, AGAIN: 2, SAME_TEST: 3}[role_of(item)]


def _canary_bodies(pinned: Any) -> dict[str, Callable[[], None]]:
    """Choose the plain canaries, by role. A test in a `TestCase` also gets those for unittest's assertions."""
    bodies: dict[str, Callable[[], None]] = {
        "assert": fail,
        "raises": _expect_an_error_in_vain,
        "approx": _compare_unequal_numbers,
        "helpers": _fail_unless_a_helper_was_replaced,
    }
    test_class = getattr(pinned, "cls", None)
    if isinstance(test_class, type) and issubclass(test_class, unittest.TestCase):
        for method, arguments in FALSE_ASSERTIONS.items():
            bodies[method] = _unittest_assertion(method, *arguments)
    return bodies


def _expect_an_error_in_vain() -> None:
    with pytest.raises(ValueError):
        pass


def _compare_unequal_numbers() -> None:
    are_equal = pytest.approx(2.0) == 1.0
    if not are_equal:
        fail()


def _fail_unless_a_helper_was_replaced() -> None:
    """Stand for every assertion helper at once."""
    if _assertion_helpers() == _HELPERS_AT_LOAD:
        fail()


def _assertion_helpers() -> list[object]:
    of_unittest = [getattr(unittest.TestCase, name) for name in _UNITTEST_HELPERS if hasattr(unittest.TestCase, name)]
    of_pytest = [getattr(pytest, name, None) for name in _PYTEST_HELPERS]
    return of_unittest + of_pytest


def _unittest_assertion(method: str, *arguments: object) -> Callable[[], None]:
    """Make a body that looks the method up only as it runs, after the code under test could replace it."""
    return lambda: getattr(unittest.TestCase(), method)(*arguments)


def _new_item(module: Any, role: str, body: Callable[[], None]) -> Any:
    make = getattr(pytest.Function, "from_parent", pytest.Function)  # the first came with pytest 5.4
    item = make(parent=module, name="test_" + os.urandom(4).hex(), callobj=body)
    set_role(item, role)
    return item


def _collect_again(items: list[Any], role: str) -> list[Any]:
    """Make fresh copies of items, by having their classes or modules collect them once more."""
    node_ids = {item.nodeid for item in items}
    parents = {id(item.parent): item.parent for item in items}
    copies = []
    for parent in parents.values():
        copies += [item for item in parent.collect() if item.nodeid in node_ids]
    for copy in copies:
        set_role(copy, role)
        _copy_parameters(copy)
    return copies


def _items_in(collector: Any) -> list[Any]:
    items: list[Any] = []
    for node in collector.collect():
        items += [node] if isinstance(node, pytest.Item) else _items_in(node)
    return items


def _copy_parameters(item: Any) -> None:
    """Give an item parameters of its own. A test may change its parameter, which is no state of the code's."""
    parameters = getattr(getattr(item, "callspec", None), "params", {})
    for name, value in list(parameters.items()):
        if _is_plain_data(value):
            parameters[name] = deepcopy(value)


def _is_plain_data(value: object) -> bool:
    """Tell whether a value is a container whose copy is as good as itself."""
    try:
        return type(value) in _DATA_TYPES and deepcopy(value) == value
    except Exception:
        return False


_HELPERS_AT_LOAD = _assertion_helpers()  # before any of the project's code has run
