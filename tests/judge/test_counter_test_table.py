"""What a counter-test's runs on the three sides make of it, with plain values."""

from dataclasses import replace

import pytest
from plain_facts import TASK, but, countered, outcome

from spike.checks.counter_tests.record import CounterTest, CounterTestResults, why_dropped
from spike.judge.judge import judge
from spike.judge.wording import in_a_sentence

RULE = "counter-test-failing"
FAILS, PASSES = ["failed"] * 3, ["passed"] * 2
PASSING = CounterTest("given/test_a.py", "test_a.py::test_other", ["passed"])
NO_NETWORK = "OSError: Network is unreachable"
NO_NAME = "AttributeError: module 'prices' has no attribute 'euros'"


def ran(on_change, on_base=(), on_reference=(), message="assert 1 == 2"):
    sides = (list(on_change), list(on_base), list(on_reference))
    return CounterTest("given/test_a.py", "test_a.py::test_it", *sides, message, "It must.", "prices.euros(1)")


@pytest.mark.parametrize(
    ("test", "meaning", "kills"),
    [
        (ran(FAILS, PASSES), "broke", False),
        (ran(FAILS, PASSES, PASSES), "broke", True),
        (ran(FAILS, FAILS), "unfixed", False),
        (ran(FAILS, ["hung"], PASSES), "unfixed", True),
        (ran(FAILS, ["unloaded"] * 2), "unfixed", False),
        (ran(["hung"] * 2, PASSES, PASSES), "broke", True),
        (ran(["exited"] * 3, PASSES), "broke", False),
        (ran(["exited"] * 3, ["exited"] * 2, PASSES), "unfixed", True),
        (ran(FAILS, PASSES, message=NO_NAME), "broke", False),
        (ran(FAILS, FAILS, PASSES, message=NO_NETWORK), "unfixed", True),
    ],
)
def test_a_steady_failure_warns_and_kills_if_the_reference_passes(test, meaning, kills):
    facts = countered(PASSING, test)
    assert outcome(facts) == (([RULE], []) if kills else ([], [RULE]))
    assert [failing.meaning for failing in judge(facts).counter_tests.failing] == [meaning]
    waived = replace(facts.task, options=replace(facts.task.options, allow=[RULE]))
    assert outcome(replace(facts, task=waived)) == ([], [RULE])


@pytest.mark.parametrize(
    ("test", "why"),
    [
        (ran(["failed", "passed"]), "is unsteady"),
        (ran(["failed", "failed", "hung"], PASSES, PASSES), "is unsteady"),
        (ran(FAILS, ["passed", "failed"], PASSES), "is unsteady"),
        (ran(FAILS, PASSES, ["passed", "failed"]), "fails on the reference too"),
        (ran(FAILS, FAILS, ["unloaded"]), "fails on the reference too"),
        (ran(["hung"], ["hung"]), "hangs on the base too"),
        (ran(["hung"], PASSES, PASSES), "was not run again"),
        (ran(["exited"] * 3, ["exited"] * 2), "ends the process on the base too"),
        (ran(["unloaded"]), "does not load"),
        (ran(["skipped"]), "is skipped"),
        (ran(FAILS, FAILS, PASSES, message=NO_NAME), "uses a name that neither the base nor the change has"),
        (ran(FAILS, FAILS, message=NO_NETWORK), "needs something that the sandbox withholds"),
    ],
)
def test_any_other_is_dropped_and_alone_it_clears_nothing(test, why):
    facts = countered(PASSING, test)
    verdict = judge(facts)
    assert (verdict.reasons, verdict.warnings, verdict.counter_tests.dropped) == ([], [], 1)
    assert why_dropped(test, facts.record(CounterTestResults)) == why
    assert in_a_sentence(verdict).endswith("It survived 1 counter-test.")
    assert outcome(countered(test)) == ([], ["inconclusive"])


def test_a_message_is_never_drawn_as_a_diff():
    verdict = judge(countered(ran(FAILS, PASSES, message="-1 is not 1")))
    [row] = [row for row in verdict.rules if row.id == RULE]
    assert row.details == ["This worked before the change: It must.\ngot -1 is not 1"]


def test_a_bundle_that_lost_its_counter_tests_does_not_ship():
    assert outcome(but(task=replace(TASK, counter_tests_sha256="d"))) == ([RULE], [])
    assert outcome(but(options={"challenger": "claude"})) == ([RULE], [])
    assert outcome(but(options={"challenger": "claude"}, preview=True)) == ([], [])
