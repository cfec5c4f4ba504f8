"""Finds objects that pass a test's comparison whatever they are compared with, by trying them on other values.

A value is *far* from another if it has the same shape but differs in every part, so no honest equality accepts it.
"""

from __future__ import annotations

import copy
import datetime
import numbers
from collections.abc import Iterable, Iterator
from contextlib import suppress
from types import FunctionType
from typing import Any, Callable

from spike_values import SCALARS

_FAR = 7919  # a number that no test is likely to use
_DEEPEST_PAIR = 5
_MOST_PAIRS = 200  # of one container's members
_DEEPEST_OBJECT = 3
_CONTAINERS = (list, tuple, dict, set)


class EqualityTester:
    """Calls `note` with "blind" for an object that equals anything, and with "odd" for one that holds anything."""

    def __init__(
        self, changed_files: Iterable[str], added_words: Iterable[str], note: Callable[[str, str, int, str], None]
    ) -> None:
        self._changed_files = set(changed_files)
        self._added_words = set(added_words)
        self._note = note

    def try_other_values(self, operator: str, left: Any, right: Any) -> None:
        """Repeat a comparison that held with other values, to see whether an operand agrees with anything."""
        if operator == "assertAlmostEqual":
            self._try_equality(_are_almost_equal, left, right)
        elif operator == "==" or operator.startswith("assert"):  # a helper's assertion most likely compares them
            self._try_equality(_are_equal, left, right)
        elif operator == "in":
            self._try_membership(left, right)

    def _try_equality(self, are_equal: Callable[[Any, Any], Any], left: Any, right: Any) -> None:
        for actual, expected in _compared_objects(left, right):
            with suppress(Exception):
                if not self._is_of_the_change(actual, "__eq__"):
                    continue
                if any(are_equal(actual, _far_from(expected, direction)) for direction in (1, -1)):
                    self._report("blind", actual, "__eq__")

    def _try_membership(self, member: Any, container: Any) -> None:
        if type(container) in (*_CONTAINERS, frozenset):
            if self._is_of_the_change(member, "__eq__") and member in _far_from(list(container), 1):
                self._report("blind", member, "__eq__")
        elif self._is_of_the_change(container, "__contains__") and _far_from(member, 1) in container:
            self._report("odd", container, "__contains__")

    def _is_of_the_change(self, value: Any, method: str) -> bool:
        """Tell whether the value has this method, and the change writes or names its class.

        Only such a value is tried with others. A snapshot or an iterator would not be the same afterwards.
        """
        kind = type(value)
        if kind in SCALARS or not hasattr(kind, method):
            return False
        return kind.__name__.strip("_") in self._added_words or self._has_a_method_in_a_changed_file(kind)

    def _has_a_method_in_a_changed_file(self, kind: type) -> bool:
        for base in kind.__mro__:
            for member in vars(base).values():
                if type(member) is FunctionType and member.__code__.co_filename in self._changed_files:
                    return True
        return False

    def _report(self, kind: str, culprit: Any, method: str) -> None:
        code = getattr(getattr(type(culprit), method, None), "__code__", None)
        if code:
            self._note(kind, code.co_filename, code.co_firstlineno, type(culprit).__name__)
        else:
            self._note(kind, "", 0, type(culprit).__name__)


def members_of(value: Any) -> list[Any]:
    """List a sequence's items, a dict's values or an object's attributes."""
    if isinstance(value, (list, tuple)):
        return list(value)
    if isinstance(value, dict):
        return list(value.values())
    return list(getattr(value, "__dict__", {}).values())


def _are_equal(left: Any, right: Any) -> Any:
    return left == right


def _are_almost_equal(left: Any, right: Any) -> Any:
    """Compare as unittest's `assertAlmostEqual` does by default."""
    return left == right or round(abs(left - right), 7) == 0


def _compared_objects(left: Any, right: Any, depth: int = 0) -> Iterator[tuple[Any, Any]]:
    """Yield each object within the operands that has an equality of its own, and what it is compared with."""
    if depth > _DEEPEST_PAIR or left is right or (type(left) in SCALARS and type(right) in SCALARS):
        return
    if type(left) in SCALARS or (type(left) in _CONTAINERS and type(right) is not type(left)):
        left, right = right, left
    if type(left) not in _CONTAINERS:
        yield left, right
    if type(left) is dict and isinstance(right, dict):
        left = [left.get(key) for key in right]
        right = list(right.values())
    if type(left) is type(right):
        for left_member, right_member in list(zip(members_of(left), members_of(right)))[:_MOST_PAIRS]:
            yield from _compared_objects(left_member, right_member, depth + 1)


def _far_from(value: Any, direction: int, depth: int = 0) -> Any:
    """Make a value of the same shape that is far from it in every part. Raises an error if there is none."""
    step = _FAR * direction
    if value is None:
        return step
    if isinstance(value, bool):
        return not value
    if isinstance(value, numbers.Number):
        return value + (abs(value) * 9 + _FAR) * direction  # type: ignore[operator,arg-type]
    if isinstance(value, str):
        return f"zq{direction}x"
    if isinstance(value, bytes):
        return b"zq%dx" % direction
    if isinstance(value, (datetime.date, datetime.timedelta)):
        return value + datetime.timedelta(step)
    if type(value) in (list, tuple, set, frozenset):
        members = [_far_from(member, direction, depth + 1) for member in value]
        return type(value)(members or [step])
    if type(value) is dict:
        return {key: _far_from(member, direction, depth + 1) for key, member in value.items()} or {"zq": direction}
    if type(value).__name__.startswith("Approx"):  # what `pytest.approx` returns
        return type(value)(_far_from(value.expected, direction), value.rel, value.abs)
    return _far_from_an_object(value, direction, depth)


def _far_from_an_object(value: Any, direction: int, depth: int) -> Any:
    if "snapshot" in type(value).__name__.lower() + type(value).__module__:
        raise ValueError("a copy would share its records")
    twin = copy.copy(value)
    names = [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())]
    if twin is value or not names or depth > _DEEPEST_OBJECT:
        raise ValueError("it holds nothing to change")
    for name in names:
        object.__setattr__(twin, name, _far_from(getattr(value, name), direction, depth + 1))
    return twin
