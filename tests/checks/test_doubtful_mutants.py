"""A mutant's catch is believed only if it is no accident, and a gate opens only on evidence."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from plain_facts import FIX, SHIPPING, TASK, altered, change, outcome, run
from support import TEST

from spike.checks.mutation import mutator, parallel_rooms
from spike.checks.mutation.record import Mutant, MutantResult, MutantResults
from spike.judge.observation import Inconclusive

MUTANT = Mutant("prices.py", 2, 0, 0, b"", "before", "after")
PASSES = run("mutant", {TEST: "passed"})
FAILS = run("mutant", {TEST: "failed"})
HANGS = run("mutant", {TEST: "crashed"}, timed_out=True)
GATE = {"min_strength": 0.5}
SHUT = ["weak-test", "inconclusive"]


@pytest.fixture
def scripted_room(monkeypatch):
    """Make a room whose runs end as they are told to, since no real machine is busy on cue."""
    monkeypatch.setattr(mutator, "with_protected_as_pinned", lambda *_: "tree")
    monkeypatch.setattr(mutator, "with_new_tests", lambda *_: "tree")

    def make(runs, options):
        return SimpleNamespace(
            task=replace(TASK, options=replace(TASK.options, no_suite=True, **options)),
            store=SimpleNamespace(edited=lambda *_: "tree"),
            runner=SimpleNamespace(failed_to_build=lambda _: False),
            masker=SimpleNamespace(text=str),
            confines_every_run=True,
            expect_confined_runs=lambda: None,
            run_tests=lambda _: runs.pop(0),
        )

    return make


@pytest.mark.parametrize(
    ("options", "controls_and_mutants_in_turn", "expected"),
    [
        ({}, [PASSES, FAILS], "caught"),
        ({}, [PASSES, HANGS, PASSES, PASSES], "survived"),
        ({}, [PASSES, HANGS, PASSES, HANGS, PASSES], "caught"),
        ({}, [PASSES, HANGS, PASSES, HANGS, replace(PASSES, seconds=9)], "slowing down"),
        ({}, [HANGS], "did not end in time"),
        ({}, [FAILS], "fail without any mutant"),
        (GATE, [PASSES, FAILS, PASSES, FAILS], "caught"),
        (GATE, [PASSES, FAILS, PASSES, PASSES], "survived"),
        (GATE, [PASSES, FAILS, FAILS], "sometimes fails"),
    ],
)
def test_a_doubtful_catch_gets_a_second_look(scripted_room, options, controls_and_mutants_in_turn, expected):
    runs = list(controls_and_mutants_in_turn)
    try:
        answer = mutator.Mutator(scripted_room(runs, options), SHIPPING.submission).try_mutant(MUTANT).fate
    except mutator.NoScore as reason:
        answer = reason.gap.why
    assert expected in answer and runs == []


@pytest.mark.parametrize(("options", "tried"), [({}, 3), (GATE, 5)])
def test_the_clock_leaves_out_only_what_decides_nothing(scripted_room, monkeypatch, options, tried):
    monkeypatch.setattr(parallel_rooms, "mutants_to_try", lambda _: [MUTANT] * 5)
    monkeypatch.setattr(parallel_rooms, "seconds_for_mutants", lambda _: -1)
    room = scripted_room([PASSES] * 6, options)
    task = SimpleNamespace(tests_from="tree", options=room.task.options)
    exam = SimpleNamespace(
        facts=SHIPPING, task=task, room=room, submission=SHIPPING.submission, prepared_baseline=PASSES, progress=str
    )
    results = parallel_rooms.MutantQueue(exam).finish()
    assert (len(results.tried), results.not_tried) == (tried, 5 - tried)


def results_with(*fates, not_tried=0):
    return MutantResults([MutantResult("mutant", "prices.py", 2, "a", "b", fate, "") for fate in fates], not_tried)


@pytest.mark.parametrize(
    ("results", "other_file", "is_shut", "warns"),
    [
        (results_with("caught", "unbuilt", not_tried=9), None, False, False),
        (results_with(), None, False, False),
        (results_with("unbuilt", "unbuilt"), None, True, True),
        (Inconclusive("there is no sandbox"), None, True, True),
        (results_with("caught"), ("fees.js", "function f( {{ ) ]\n"), True, True),
        (results_with("caught"), ("fees.c", "int fee = 1;\n"), True, False),
        (results_with("caught"), ("fees.json", "[1]\n"), False, False),
    ],
)
def test_missing_evidence_shuts_the_gate(results, other_file, is_shut, warns):
    changes = [FIX, change(other_file[0], None, other_file[1])] if other_file else [FIX]
    facts = replace(altered(SHIPPING, changes=changes), observations={MutantResults: results})
    assert outcome(altered(facts, options=GATE))[0] == (SHUT if is_shut else [])
    assert outcome(facts)[0] == [] and ("inconclusive" in outcome(facts)[1]) == warns
