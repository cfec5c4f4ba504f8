"""The bounds and allow-lists that are read from changed lines, and the inputs that follow from them."""

import random

import pytest

from spike.checks.nearby.edge_values import on_the_bounds, outside_the_allow_list
from spike.checks.nearby.edges import Bound, Edges, edges_of
from spike.model.changes import Change, Hunk


def edges(path, old, new, rest=""):
    """The edges of a file whose first line changes."""
    old, new = (f"{line}\n{rest}".encode() for line in (old, new))
    return edges_of([Change(path, "production", old, new, hunks=(Hunk(range(1, 2), range(1, 2)),))])


@pytest.mark.parametrize(
    ("path", "old", "new", "rest", "bounds"),
    [
        ("a.py", "ok = n >= 100", "ok = n > 99.5", "big = n > 7", [Bound(99.5, False), Bound(100, False)]),
        ("a.py", "MOST = 8", "MOST = 9", "ok = len(name) <= MOST", [Bound(9, True), Bound(8, True)]),
        ("a.py", "fee = 4", "fee = 5", "", []),
        ("a.js", "f(a.length > 3)", "f(n < 5 && a.length > 3)", "", [Bound(5, False), Bound(3, True)]),
        ("a.ts", "let a: A<B>;", r"const name = /^\d{2,12}$/;", "", [Bound(2, True), Bound(12, True)]),
        ("a.rs", "const MOST: u8 = 8;", "const MOST: u8 = 8; ", "fn f(n: u8) -> bool { n < MOST }", [Bound(8, False)]),
        ("a.go", "var a = n > 1", "var a = n > -5", "", [Bound(-5, False), Bound(1, False)]),
    ],
)
def test_the_bounds_of_changed_lines_with_those_that_moved_first(path, old, new, rest, bounds):
    assert list(edges(path, old, new, rest).bounds) == bounds


@pytest.mark.parametrize(
    ("path", "old", "new", "dropped", "allowed"),
    [
        ("a.py", r'''NAME = r"[\w.'-]+"''', r'NAME = r"[\w.+-]+"', "'", "_.+-"),
        ("a.py", 'ok = " " not in name', 'ok = all(c.isalnum() or c in "._" for c in name)', "", "._"),
        ("a.js", "const NAME = /[a-z0-9_#]/;", "const NAME = /[^a-z0-9_]/g;", "#", "_"),
        ("a.go", "var name = 1", "var name = regexp.MustCompile(`^[A-Za-z/]+$`)", "", "/"),
    ],
)
def test_the_punctuation_that_an_allow_list_leaves_out(path, old, new, dropped, allowed):
    found = edges(path, old, new)
    assert found.dropped_marks == dropped
    assert {mark for mark in "-_.'#%+/" if mark not in found.dropped_marks + found.other_marks} == set(allowed)


def test_a_separator_is_no_allow_list():
    assert edges("a.py", "parts = line.split()", 'parts = line.split(",")') == Edges()


def test_a_mark_takes_the_place_of_a_texts_own_and_then_goes_into_a_word():
    found = outside_the_allow_list(
        ("dict", "to", "ab.c@d"), Edges(dropped_marks="'", other_marks="#"), random.Random(0)
    )
    assert [value[2] for value in found] == ["ab'c@d", "a'b.c@d", "ab.c#d"]


@pytest.mark.parametrize(
    ("value", "bound", "others"),
    [
        (7, Bound(100, False), [100, 101, 99]),
        (7, Bound(0.5, False), []),
        ("19.99 EUR", Bound(100, False), ["100 EUR", "101 EUR", "99 EUR"]),
        (("dict", "age", 7), Bound(18, False), [("dict", "age", age) for age in (18, 19, 17)]),
        ("abc", Bound(4, True), ["abca", "abcab", "abc"]),
        (("list", 5), Bound(1, True), [("list", 5), ("list", 5, 5), ("list",)]),
        ("abc", Bound(10**9, True), []),
    ],
)
def test_values_on_a_bound_and_beside_it(value, bound, others):
    assert list(on_the_bounds(value, Edges((bound,)))) == others
