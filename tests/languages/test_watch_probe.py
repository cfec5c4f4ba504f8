"""The probe tries other values on a comparison, however its equality is spelt."""

import json
import sys
from dataclasses import dataclass
from decimal import Decimal
from unittest.mock import ANY

import pytest

from spike.languages.python import LANGUAGE

sys.path.append(str(LANGUAGE.probes))
import spike_assertions
import spike_watch


@dataclass
class Box:
    content: object


def answering(method, name="__eq__", base=object):
    return type("Price", (base,), {name: method, "blank": True})()


def kinds(tmp_path, left, right, comparison="=="):
    events = tmp_path / "events"
    orders = {"added": {__file__: []}, "words": ["ANY"], "root": "/", "hide": False, "tests": [], "events": str(events)}
    watcher = spike_watch.Watcher(orders)
    with spike_assertions.Assertion(watcher, "t.py", 0, 0) as operand:
        operand(0, 0, comparison, left)
        operand(0, 1, comparison, right)
    return {json.loads(line).get("kind") for line in events.read_text().splitlines()} - {None}


@pytest.mark.parametrize(
    "method",
    [
        lambda self, other: self.blank,
        lambda self, other: not False,
        lambda self, other: other == other,
        lambda self, other: other is not None,
        lambda self, other: NotImplemented if other is None else True,
        lambda self, other: isinstance(other, (int, str, Decimal)),
        lambda *_: 1,
    ],
)
@pytest.mark.parametrize("expected", [5, "five", Decimal(5)])
def test_any_spelling_in_any_place(tmp_path, method, expected):
    for wrap in (lambda it: it, lambda it: [1, {"a": it}], Box):
        assert kinds(tmp_path, wrap(answering(method)), wrap(expected)) == {"blind"}
        (tmp_path / "events").unlink()


def test_other_comparisons(tmp_path):
    assert kinds(tmp_path, "x", answering(lambda *_: True, "__contains__"), "in") == {"odd"}
    assert kinds(tmp_path, answering(lambda *_: 0, "__sub__"), 1.5, "assertAlmostEqual") == {"odd", "blind"}


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (Box(1), Box(1)),
        (Decimal("1.50"), 1.5),
        (1.0, pytest.approx(1.0001, rel=0.01)),
        (answering(lambda self, other: str(other).lower() == "a"), "A"),
        (answering(lambda self, other: type(other).__name__ == "Price"), answering(lambda *_: NotImplemented)),
        (ANY, ANY),
    ],
)
def test_an_equality_that_compares_is_left_alone(tmp_path, left, right):
    assert kinds(tmp_path, left, right) == set()
