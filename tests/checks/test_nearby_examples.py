"""Which nearby inputs are shown as examples, on records that are made by hand. Nothing is run."""

import json
from dataclasses import replace

import pytest
from support import REPO

from spike.checks.nearby.check import CHECK
from spike.checks.nearby.examples import behaviour_of, clearest_difference
from spike.checks.nearby.record import Nearby, NearbyCase, Neighbour, Result
from spike.checks.nearby.summary import NOW_ANSWERS, NOW_DIFFERS, NOW_FAILS, UNCHANGED
from spike.checks.reference.record import Answers, ReferenceResults, summary_of
from spike.checks.reference.summary import ALL_DIFFER, BREAKS
from spike.evidence.bundle.reading import Evidence
from spike.judge.verdict import Verdict


def raises(name, place="lib.py:3"):
    return Result(f"raises {name}", error=name, place=place)


def result(value):
    return value if isinstance(value, Result) else Result(json.dumps(value), json.dumps(value))


def case(own, *others, pinned=True, also_given=(), edit="near"):
    """Each of `own` and `others` is an input, with its result on the base and on the change."""
    given, before, after = own
    neighbours = [
        Neighbour(
            variant=number + (0 if pinned else 100),
            edit=edit,
            old=json.dumps(given),
            new=json.dumps(new),
            input=f"f({new!r})",
            before=result(old_result),
            after=result(new_result),
        )
        for number, (new, old_result, new_result) in enumerate(others)
    ]
    inputs = [json.dumps(value) for value in (given, *also_given)]
    answer = result(after)
    return NearbyCase(
        "test_it.py::it", pinned, f"f({given!r})", inputs, answer.json, result(before), answer, neighbours
    )


def shown(*cases):
    return [(example.input, example.kind) for example in behaviour_of(Nearby(list(cases))).examples]


FAILS_IT = replace(result("y"), held=False)
HOLDS_TOO = replace(result("B"), held=True)
RESTATEMENTS = {
    "the base lacks the name": case((1, raises("ImportError"), 5), (2, raises("ImportError"), 6)),
    "the base crashes elsewhere": case((1, 4, 5), (2, raises("AttributeError"), 6)),
    "the base hangs": case((1, 4, 5), (2, raises(""), 6)),
    "the test's own set-up fails": case((1, 4, 5), (2, raises("IndexError", "test_it.py:4"), 6)),
    "the same refusal": case(("1,5", raises("ValueError"), 1.5), ("2,5", raises("ValueError"), 2.5)),
    "the same new refusal": case((-1, -2, raises("ValueError")), (-3, -6, raises("ValueError"))),
    "the same wrong answer": case(("a+b", False, True), ("a+c", False, True)),
    "the same default": case(("pt", None, "Lisbon"), ("es", None, "Madrid")),
    "the same step": case(("19.99", 1998, 1999), ("18.99", 1898, 1899)),
    "the same mend": case(("ab", "[[ab]]", "[ab]"), ("cd", "[[cd]] or [[cd]]", "[cd] or [cd]")),
    "an echo of the input": case(("a.b.c", "b", "c"), ("a.x.c", "x", "c")),
    "the same demand": case(("a", "x", "A"), ("b", FAILS_IT, HOLDS_TOO)),
    "another unit": case(("m", "1000 m", "1.0 km"), ("", "1000", "1.0 k")),
}


@pytest.mark.parametrize("name", RESTATEMENTS)
def test_what_restates_the_fix_is_counted_but_neither_shown_nor_in_the_headline(name):
    nearby = Nearby([RESTATEMENTS[name]])
    behaviour = behaviour_of(nearby)
    assert (behaviour.changed, behaviour.examples) == (1, [])
    assert CHECK.doubt(Verdict("id", "pin", "ship", [], [], [], "", "", behaviour=behaviour)) is None
    assert clearest_difference(nearby).input == nearby.cases[0].neighbours[0].input


def test_there_is_one_example_of_each_kind_and_what_worked_before_comes_first():
    others = [(-1, raises("ValueError"), 0), (0, 0, raises("ZeroDivisionError")), (70, 35, 7), (9, 4, 7)]
    assert shown(case((7, 3, 4), *others)) == [("f(70)", NOW_DIFFERS), ("f(0)", NOW_FAILS), ("f(-1)", NOW_ANSWERS)]


def test_an_input_that_was_accepted_and_is_now_refused_is_shown_beside_a_fix_that_accepts_more():
    red = case(("a?b", False, True), ("a?c", False, True))
    old = case(("ab", True, True), ("a?", False, True), ("a#b", True, False), pinned=False)
    assert shown(red, old) == [("f('a#b')", NOW_DIFFERS)]


def test_an_input_that_now_gets_the_tests_answer_is_the_best_of_its_kind():
    assert shown(case((50, 10, 25), (4, 1, 2), (51, 11, 25), (500, 100, 25))) == [("f(500)", NOW_DIFFERS)]


def test_the_same_step_is_shown_at_quite_another_size():
    assert shown(case((6, 6, 4), (7, 7, 5), (60, 60, 58))) == [("f(60)", NOW_DIFFERS)]


def test_an_input_that_repeats_another_of_the_tests_is_news_even_with_the_same_old_answer():
    twice = case(("bob", "ada", "ada bob"), ("ada", "ada", "ada ada"), also_given=["ada"], edit="borrowed")
    assert shown(twice) == [("f('ada')", NOW_DIFFERS)]


def test_an_unchanged_result_is_shown_if_it_has_what_the_fix_took_out():
    narrow = case(("a%20b", "a%20b", "a b"), ("ab", "ab", "ab"), ("a%20c", "a%20c", "a%20c"))
    assert shown(narrow) == [("f('a%20c')", UNCHANGED)]
    assert shown(case(("", " (old)", "(old)"), ("a", "a (old)", "a (old)"))) == []
    assert shown(case((443, "host:443", "host"), (4430, "host:4430", "host:4430"))) == []


@pytest.mark.parametrize(("arguments", "is_shown"), [([9, "m"], True), ([9], True), (["m", 7], False)])
def test_arguments_that_changed_places_are_not_shown(arguments, is_shown):
    edited = case((["list", 7, "m"], "a", "b"), (["list", *arguments], "c", "d"))
    unpacked = replace(edited, neighbours=[replace(edited.neighbours[0], input=f"f(*{arguments})")])
    assert bool(shown(unpacked)) is is_shown


def test_without_a_red_test_any_difference_is_shown():
    assert shown(case((1, 4, 4), (2, raises("TypeError"), 6), pinned=False)) == [("f(2)", NOW_ANSWERS)]


def test_three_differences_from_the_reference_are_shown_with_one_of_each_meaning():
    breaks = [Answers("it", f"f({number})", result(1), result(1), result(2)) for number in range(5)]
    all_differ = Answers("it", "f(9)", result(0), result(1), result(2))
    summary = summary_of(ReferenceResults([*breaks, all_differ]))
    assert (summary.differs, [each.meaning for each in summary.examples]) == (6, [BREAKS, BREAKS, ALL_DIFFER])


def test_an_older_bundle_keeps_the_examples_that_it_recorded(monkeypatch):
    evidence = Evidence(REPO / "evidence-samples/ship-review")
    recorded = behaviour_of(Nearby([case((7, 3, 4), (70, 35, 7))]))
    claimed = replace(evidence.claimed(), behaviour=recorded)
    monkeypatch.setattr(evidence, "claimed", lambda: claimed)
    assert (evidence.verdict.behaviour, evidence.inconsistency()) == (recorded, None)
