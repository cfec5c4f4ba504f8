"""Which variants are idle, and what takes their place, on traces like those that runs record. Nothing is run.

The test is `assert get("/half", 7) == 4`. A *service* stands for one side's code: it is given both inputs, and returns
its answer with the values that it brought to the changed line, which are None if it did not come there.
"""

import json

import pytest

from spike.checks.hard_coding.added_values import AddedValues
from spike.checks.nearby.cases import TreeTraces, checkpoints_in
from spike.checks.nearby.idle import Sieve, courses_of
from spike.checks.nearby.planning import Planner
from spike.checks.nearby.replanning import Chooser
from spike.languages.javascript.watching.arrivals import with_arrivals_marked
from spike.languages.syntax.trees import text
from spike.languages.watching import read_varied_tests
from spike.languages.watching.scripts.changed_statements import changed_statements
from spike.model.traces import AS_WRITTEN, Arrival, Error, Given, Seen, Trace, Variant

SOURCE = b'def test_it():\n    assert get("/half", 7) == 4\n'


def routed(answer):
    return lambda path, n: (answer(n), n) if path == "/half" else ("no such page", None)


ROUNDS_DOWN, ROUNDS_UP = routed(lambda n: n // 2), routed(lambda n: (n + 1) // 2)


class Runs:
    def __init__(self, base, change, is_a_fix=True, is_spelt=False, most=12):
        self.tests = read_varied_tests({"test_it.py": SOURCE}, ["test_it"])
        self.own = [Given(site, 0, value) for site, value in zip(self.tests.sites, ('"/half"', "7"), strict=True)]
        self.services = (base, change)
        self.is_a_fix, self.is_spelt = is_a_fix, is_spelt
        self.recorded = self.trace(change, Variant(AS_WRITTEN, "it", self.own))
        self.checkpoints = checkpoints_in(self.recorded)
        self.planner = Planner(self.tests, AddedValues([]), "seed")
        self.plan = self.planner.plan(self.checkpoints, [], most, bool)
        self.ran = [Variant(AS_WRITTEN, "it", [])]
        self.run(self.plan)

    def run(self, plan):
        self.ran += [planned.variant for planned in plan]

    def values(self, variant):
        return [json.loads(given.value) for given in {each.site: each for each in self.own + variant.inputs}.values()]

    def trace(self, service, variant):
        answer, brought = service(*self.values(variant))
        error = answer if isinstance(answer, Error) else None
        seen = Seen("test_it.py:0", 0, answer == 4, {} if error else {"0": [json.dumps(answer), "4"]}, error)
        arrivals = [] if brought is None else [Arrival(str(brought), len(variant.inputs))]
        return Trace("it", variant.number, [*variant.inputs, seen], error=None, arrivals=arrivals)

    def sieve(self):
        sides = [TreeTraces(self.tests, [self.trace(side, each) for each in self.ran]) for side in self.services]
        return Sieve(courses_of([self.recorded], self.checkpoints), *sides, self.is_a_fix, lambda _: self.is_spelt)

    def chooser(self):
        return Chooser(self.plan, lambda inputs: self.planner.edits_of(inputs, self.checkpoints), self.sieve)

    def edits(self, plan):
        return [json.loads(planned.new) for planned in plan]

    def counted(self):
        idle = self.sieve().idle_among(self.plan)
        return self.edits(planned for planned in self.plan if planned.variant.number not in idle)


NUMBERS = [8, 6, 14, 0, -7, 3]


def test_a_variant_that_misses_the_changed_line_is_idle():
    assert Runs(ROUNDS_DOWN, ROUNDS_UP).counted() == NUMBERS


def test_a_base_that_fails_whatever_it_is_given_makes_no_variant_count():
    assert Runs(lambda path, n: (Error("ImportError"), None), ROUNDS_UP).counted() == NUMBERS


def test_a_difference_counts_though_no_changed_line_was_seen_to_run():
    def without_a_route(path, n):
        return ROUNDS_UP(path, n) if path == "/half" else ("gone", None)

    runs = Runs(ROUNDS_UP, without_a_route, is_a_fix=False)
    assert runs.counted() == runs.edits(runs.plan)


def test_a_site_whose_values_the_code_never_gets_is_idle():
    assert Runs(lambda path, n: (n // 2, n), lambda path, n: ((n + 1) // 2, n)).counted() == NUMBERS


def test_where_arrivals_cannot_be_seen_only_a_broken_set_up_is_idle():
    def unseen(answer):
        return lambda path, n: (answer(n) if path == "/half" else Error("ValueError", "", "test_it.py:2"), None)

    assert Runs(unseen(lambda n: n // 2), unseen(lambda n: (n + 1) // 2)).counted() == NUMBERS


@pytest.mark.parametrize(("is_spelt", "counted"), [(True, NUMBERS), (False, [])])
def test_code_that_takes_no_notice_of_any_input_is_news_only_if_it_spells_the_answer(is_spelt, counted):
    def constant(path, n):
        return (4, "nothing") if path == "/half" else ("no such page", None)

    assert Runs(lambda path, n: ("no such page", None), constant, is_spelt=is_spelt).counted() == counted


@pytest.mark.parametrize(("is_spelt", "counted"), [(True, NUMBERS), (False, [8, 14])])
def test_inputs_that_older_code_answers_show_that_a_spelt_answer_is_a_cap(is_spelt, counted):
    def capped(most):
        return lambda path, n: (most(n), n) if n > 6 and path == "/half" else (n if path == "/half" else "", None)

    assert Runs(capped(lambda n: n), capped(lambda n: 4), is_spelt=is_spelt).counted() == counted


def test_the_share_of_an_idle_site_goes_to_one_that_matters():
    runs = Runs(ROUNDS_DOWN, ROUNDS_UP, most=4)
    choice = runs.chooser().for_the_rules(runs.plan, runs.run)
    assert runs.edits(choice.deciding) == runs.edits(choice.plan) == NUMBERS[:4]
    assert len({planned.variant.number for planned in choice.deciding_or_idle}) == 6


def test_the_deciding_variants_do_not_depend_on_how_many_others_ran():
    def deciding(sampled):
        runs = Runs(ROUNDS_DOWN, ROUNDS_UP)
        del runs.ran[1 + sampled :]
        return runs.chooser().for_the_rules(runs.plan[:4], runs.run).deciding

    assert deciding(sampled=4) == deciding(sampled=12)


def test_variants_that_are_only_shown_get_no_further_run_while_half_of_them_count():
    runs = Runs(ROUNDS_DOWN, ROUNDS_UP)
    assert runs.edits(runs.chooser().to_be_shown(pytest.fail).plan) == NUMBERS


PYTHON = b'''\
RATE = 3


@cached
def f(a, b=2):
    """Words."""
    if a:
        return [
            b,
        ]
    return a * RATE
'''


@pytest.mark.parametrize(
    ("line", "first_words"),
    [(1, ["RATE = 3", "return a * RATE"]), (4, ["if a:"]), (5, ["if a:"]), (6, []), (9, ["return ["]), (10, [])],
)
def test_the_statements_that_stand_for_a_changed_line(line, first_words):
    assert [text(node).splitlines()[0] for node in changed_statements("a.py", PYTHON, [line])] == first_words


@pytest.mark.parametrize(
    ("source", "marked"),
    [
        ("const f = ({ a }, b = 1) => a + b;", "const f = ({ a }, b = 1) => (MARK[a, b]), a + b);"),
        ("function f(a: A) { 'use strict'; g(a); }", "function f(a: A) { 'use strict'; MARK[a]); g(a); }"),
        ("function* f() { if (x) yield 1; }", "function* f() { MARK[]); if (x) yield 1; }"),
        ("export const a = 1;", "export const a = 1;"),
    ],
)
def test_marks_in_javascript(source, marked):
    statements = changed_statements("a.ts", source.encode(), [1])
    mark = 'Reflect.get(globalThis, "_spike_arrive_")?.(() => '
    assert with_arrivals_marked(source.encode(), statements).decode().replace(mark, "MARK") == marked
