"""The values that are tried in place of an input, and how each language writes them."""

import json
import random
from itertools import islice

import pytest

from spike.checks.hard_coding.data import replaced
from spike.checks.nearby.variants import borrowed, in_turn, near
from spike.languages.watching import watching_of
from spike.model.values import from_json, kind_of


def first_near(value, count=100):
    return list(islice(near(value, random.Random(0)), count))


@pytest.mark.parametrize(
    ("value", "others"),
    [
        (7, [8, 6, 14, 0, -7, 3, 14, 70, 7001]),
        (19.99, [20.0, 19.98, 39.98, 0.0, -19.99, 20.99, 9.995, 19990.0]),
        (float("inf"), [0.0]),
        (True, [False]),
        (None, []),
        ("", ["a", " ", "0", "a b"]),
        (("list",), [("list", 1), ("list", "a")]),
        (("tuple", True, None), [("tuple", False, None)]),
        (("dict", "on", True), [("dict", "on", False), ("dict",), ("dict",), ("dict",)]),
        (("object", "Cart", "size", 1), []),
    ],
)
def test_all_values_near_a_simple_one(value, others):
    assert first_near(value) == others


def test_edits_that_keep_a_texts_shape_come_first_and_keep_leading_zeros():
    assert first_near("07", 7) == ["08", "06", "0707", "", "0707", "14", "00"]


@pytest.mark.parametrize("value", ["1h 30m", ("bytes", "a=b"), ("list", 3, "ab"), ("set", 1, 2), ("dict", "a", 1.5)])
def test_a_seed_gives_the_same_values_of_the_same_kind(value):
    assert first_near(value) == first_near(value)
    assert {kind_of(other) for other in first_near(value)} == {kind_of(value)}


def test_a_part_in_quotes_moves_to_the_end_as_a_whole():
    assert 'c,d,"a,b"' in first_near('"a,b",c,d')
    assert "b,c,a" in first_near("a,b,c")


def test_a_borrowed_number_is_tried_on_both_sides_and_keeps_its_type():
    assert list(borrowed(7, ["a", 100, 2.5])) == [100, 101]
    assert list(borrowed("x", ["a", 100])) == ["a"]


def test_a_datum_is_renamed_only_where_it_stands_whole():
    assert replaced(("list", "Ada and Adam", 120), "Ada", "Hkh") == ("list", "Hkh and Adam", 120)
    assert replaced(("list", "120 or 1200", 120), "120", "119") == ("list", "119 or 1200", 119)


def test_sources_take_turns_until_all_are_used_up():
    assert list(in_turn([[1, None, 3], [], "ab"])) == [1, "a", None, "b", 3]


@pytest.mark.parametrize(
    ("data", "python", "javascript"),
    [
        (["list", None, True, "é\n"], '[None, True, "é\\n"]', '[null, true, "é\\n"]'),
        (["tuple", 1], "(1,)", "[1]"),
        (["set"], "set()", "new Set([])"),
        (["dict", "a", ["set", 1]], '{"a": {1}}', '{"a": new Set([1])}'),
        (["object", "Cart", "item", ["opaque", "Tea"]], "Cart(item=<Tea>)", "Cart(item=<Tea>)"),
    ],
)
def test_a_value_is_written_in_the_language_of_its_file(data, python, javascript):
    value = from_json(json.dumps(data))
    assert (watching_of("a.py").as_source(value), watching_of("a.js").as_source(value)) == (python, javascript)


def test_a_decimal_keeps_its_places_and_a_date_stays_in_the_calendar():
    decimals = [number for _, number in first_near(("decimal", "73.50"), 6)]
    assert decimals == ["73.51", "73.49", "147.00", "0.00", "-73.50", "74.50"]
    days = [day for _, day in first_near(("repr", "datetime.date(2024, 1, 31)"))]
    assert (days[0], days[-1]) == ("datetime.date(2024, 2, 1)", "datetime.date(2024, 2, 29)")
    assert first_near(("repr", "datetime.datetime(2023, 12, 31, 9, 30)"), 1) == [
        ("repr", "datetime.datetime(2024, 1, 1, 9, 30)")
    ]
    assert first_near(("repr", "datetime.date(9999, 12, 31)")) == first_near(("decimal", "NaN")) == []
