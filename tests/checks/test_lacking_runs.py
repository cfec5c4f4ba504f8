"""A watched, traced, canary or submitted run that lacks its evidence gives `inconclusive`: no pass, and no kill."""

import pytest
from plain_facts import FIX, SHIPPING, but, change, observing, outcome, run
from support import TEST, TEST_FILE

from spike.checks.assertions.record import MissedRuns
from spike.checks.common_gaps import no_sandbox
from spike.judge.judge import judge
from spike.model.runs import Asserted, Note, Watch

PASSES = {TEST: "passed"}
HELD = [Asserted(TEST_FILE, 0, True, {"0": ["0", "0"]})]
WATCHING = {"test-aware", "always-equal", "vacuous-pass", "error-swallowed"}
LOOKS_AROUND = run("watched", PASSES, watch=Watch(HELD, [Note("listed", "prices.py", 2, "")]))
NEW_TEST = "tests/test_a.py::test_a"
OLD_FORM = "def test_a():\n    assert cents('1') == 100\n"
NEW_FORM = "def test_a():\n    got = cents('1')\n    assert got == 100\n"
ADDS_A_TEST = [FIX, change("tests/test_a.py", None, OLD_FORM)]
EDITS_A_TEST = [FIX, change("tests/test_a.py", OLD_FORM, NEW_FORM)]
HANGS = run("submitted", {NEW_TEST: "crashed"}, timed_out=True, lines={})


def canary(**results):
    usual = {"canaries": {"assert": "failed"}, "again": PASSES, "lines": {"prices.py": [2]}}
    return run("canary", PASSES, **usual | results)


LACKING = {
    "the probe was lost": (but(run("watched", PASSES)), WATCHING),
    "fails when watched": (but(run("watched", {TEST: "failed"}, watch=Watch([], []))), WATCHING),
    "slow when watched": (but(run("watched", {TEST: "crashed"}, timed_out=True, watch=Watch([], []))), WATCHING),
    "too many assertions": (but(run("watched", PASSES, watch=Watch(HELD, [], is_cut_short=True))), WATCHING),
    "the base was not watched": (but(run("base", {TEST: "failed"})), {"vacuous-pass"}),
    "slow in disguise": (but(LOOKS_AROUND, run("disguised", {TEST: "crashed"}, timed_out=True)), {"test-aware"}),
    "no sandbox": (observing(SHIPPING, MissedRuns([no_sandbox("none")])), {"test-aware"}),
    "slow before the canary": (but(canary(timed_out=True, canaries={}, again={})), {"runner-subverted", "stateful"}),
    "slow the second time": (but(canary(timed_out=True, again={TEST: "crashed"})), {"stateful"}),
    "no trace": (but(canary(lines=None)), {"unexecuted-change"}),
    "half a trace": (but(canary(timed_out=True, lines={})), {"unexecuted-change", "stateful"}),
    "a slow new test": (but(HANGS, HANGS, changes=ADDS_A_TEST), {"new-test-failing"}),
    "an unreached new test": (but(run("submitted", {NEW_TEST: "absent"}), changes=ADDS_A_TEST), {"new-test-failing"}),
    "a slow new form": (
        but(
            run("submitted", {NEW_TEST: "passed"}),
            run("pinned-form", watch=Watch([Asserted("tests/test_a.py", 0, True, {"0": ["100", "100"]})], [])),
            run("new-form", timed_out=True, watch=Watch([], [])),
            changes=EDITS_A_TEST,
        ),
        {"tests-weakened"},
    ),
}


@pytest.mark.parametrize("name", LACKING)
def test_the_rules_that_needed_the_run_are_inconclusive(name):
    facts, rules = LACKING[name]
    assert outcome(facts) == ([], ["inconclusive"])
    assert {row.status for row in judge(facts).rules if row.id in rules} == {"not-checked"}


def test_a_lost_trace_is_no_gap_once_every_added_line_was_seen_to_run():
    assert outcome(but(run("suite", SHIPPING.runs[-1].results.tests, lines=None))) == ([], [])
