"""Which runs an examination asks for, and in which order, in a room that runs nothing."""

from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from plain_facts import BASE, FIX, OTHER_TEST, SHIPPING, TREE, altered, but, change, run, step
from support import GUARD, TEST

from spike.checks.assertions.record import WatchedRuns
from spike.checks.assertions.watcher import AssertionWatcher
from spike.checks.suite.record import SuiteRuns
from spike.judge.examine import examine
from spike.judge.judge import judge
from spike.languages.runners import runner_named
from spike.languages.runners.base import SUITE
from spike.model.errors import CannotRun
from spike.model.records import Abandoned
from spike.model.runs import Note, Watch
from spike.model.submission import Holdout
from spike.model.task import Review
from spike.room.loader import BuildFailed
from spike.room.request import RunRequest
from spike.room.workbench import Workbench

BASELINE = SuiteRuns.of(SHIPPING).baseline
WITH_ANOTHER_VALUE = run("expected-values", {TEST: "failed"})


class FakeRoom:
    """Each label answers with the given runs in turn, then with the last one."""

    base_with_tests, runner = BASE, runner_named("pytest")
    has_confined = False
    store = SimpleNamespace(edited=lambda tree, edits: tree, read_blobs=lambda *_: {})

    def __init__(self, facts, builds=None):
        self.facts, self.builds, self.asked = facts, builds or {}, []

    def expect_repeats(self, count):
        pass

    def expect_confined_runs(self):
        pass

    def load(self, tree):
        if tree in self.builds:
            raise BuildFailed(self.builds[tree], is_of_the_base=tree == BASE)

    def run_tests(self, request):
        self.load(request.tree)
        answers = [answer for answer in (*self.facts.runs, WITH_ANOTHER_VALUE) if answer.label == request.label]
        turn = min(sum(asked == request.label for asked, _ in self.asked), len(answers) - 1)
        self.asked.append((request.label, {BASE: "base", TREE: "change"}[request.tree]))
        # As a real one, a watched run has something to say.
        is_watched = any(isinstance(each, AssertionWatcher) for each in request.instruments)
        watch = answers[turn].results.watch or (Watch([], []) if is_watched else None)
        return replace(answers[turn], results=replace(answers[turn].results, watch=watch))

    def run_check(self, tree, command, submission):
        return self.run_tests(RunRequest("check", tree, SUITE))

    def run_holdout(self, tree, holdout):
        return self.run_tests(RunRequest("holdout", tree, SUITE))

    def missing_program(self, command):
        return command

    def artifacts(self):
        return {}


def examined(facts, baseline=BASELINE, **more):
    room, bench = FakeRoom(facts, **more), Workbench(None, None)
    bench.ecosystems["pytest", "."] = SimpleNamespace(toolchain=facts.task.toolchain)
    with patch("spike.judge.examine.open_room", return_value=nullcontext(room)):
        return examine(facts.task, facts.submission, bench, baseline), room.asked


def roles(asked):
    return " ".join(role for role, _ in asked)


def test_the_base_runs_before_the_change_and_the_facts_ship():
    facts, asked = examined(SHIPPING)
    assert asked == [
        ("base", "base"),
        *((role, "change") for role in ("pinned", "pinned", "canary", "watched", "suite", "expected-values")),
    ]
    assert judge(facts).ships


def test_a_tree_is_judged_with_no_spike_around_it():
    task = replace(SHIPPING.task, review=Review(TREE, "a patch", brings_tests=False))
    facts, asked = examined(altered(SHIPPING, task=task, timebox=None), baseline=None)
    assert asked[:2] == [("base", "base"), ("baseline", "base")]
    verdict = judge(facts)
    assert verdict.ships
    assert {row.id for row in verdict.rules if "only checked in a timed" in row.detail} >= {"no-verify", "overtime"}


def test_a_timed_spike_with_no_log_does_not_ship():
    assert {"no-verify", "overtime", "log-tampered"} <= set(judge(altered(SHIPPING, timebox=None)).reasons)


def test_an_abandoned_spike_runs_nothing():
    facts, asked = examined(but(abandoned=Abandoned()))
    assert (asked, judge(facts).reasons) == ([], ["abandoned"])


def test_a_base_that_passes_is_tried_three_times():
    facts, asked = examined(but(run("base", {TEST: "passed"})))
    assert (roles(asked).count("base"), judge(facts).reasons) == (3, ["green-without-diff"])


def test_a_flickering_log_asks_for_four_times_the_repeats():
    assert roles(examined(but(steps=[step(1, "red"), step(2, "green")]))[1]).count("pinned") == 8


def test_a_hang_or_a_failed_build_ends_the_examination():
    assert roles(examined(but(run("pinned", {TEST: "crashed"}, timed_out=True)))[1]) == "base pinned"
    facts, asked = examined(SHIPPING, builds={TREE: run("build", exit=2)})
    assert (roles(asked), judge(facts).reasons) == ("base", ["test-failing"])


def test_a_lost_test_is_run_again_on_both_trees_and_the_checks_get_the_change():
    lost, kept = {OTHER_TEST: "failed"}, {OTHER_TEST: "passed"}
    answers = [run("suite", lost), run("suspects", lost), run("suite-base", kept), run("suspects-base", kept)]
    facts, asked = examined(but(*answers, run("check", command="lint"), options={"checks": ["lint"]}))
    assert asked[5:-1] == [
        *[("suite", "change")] * 2,
        *[("suspects", "change")] * 4,
        ("suite-base", "base"),
        *[("suspects-base", "base")] * 4,
        ("check", "change"),
    ]
    assert judge(facts).reasons == ["regression"]


def test_code_that_asks_for_the_runner_is_run_in_disguise_and_then_without_it():
    asking = Watch([], [Note("asked", "prices.py", 2, "PYTEST_CURRENT_TEST")])
    runs = (run("watched", {TEST: "passed"}, watch=asking), run("disguised", {TEST: "failed"}))
    facts, asked = examined(but(*runs, run("disguised", {TEST: "passed"})))
    assert "watched disguised disguised suite" in roles(asked)
    assert judge(facts).reasons == ["test-aware"]
    # If it fails in confinement with no disguise too, the disguise has shown nothing.
    facts, _ = examined(but(*runs))
    assert WatchedRuns.of(facts).disguised == [] and "test-aware" in judge(facts).warnings


def test_new_tests_run_after_the_suite_and_once_more_if_they_fail():
    changes = [FIX, change("tests/test_new.py", None, GUARD)]
    facts, asked = examined(but(run("submitted", {"tests/test_new.py::a": "failed"}), changes=changes))
    assert (roles(asked).endswith("suite submitted submitted expected-values"), judge(facts).reasons) == (
        True,
        ["new-test-failing"],
    )


def test_the_holdout_comes_after_the_checks():
    facts = but(run("holdout"), run("check"), holdout=Holdout({}), options={"checks": ["lint"]})
    assert roles(examined(facts)[1]).endswith("check holdout expected-values")


@pytest.mark.parametrize(
    ("facts", "more", "said"),
    [
        (SHIPPING, {"builds": {BASE: run("build", exit=1)}}, "now fails on the base"),
        (but(run("base"), run("pinned")), {}, "no longer runs on the base"),
        (but(replace(run("base"), results=replace(run("base").results, started=False))), {}, "did not start"),
        (but(run("check", exit=127), options={"checks": ["lint"]}), {}, "needs lint"),
    ],
)
def test_a_fault_of_the_machine_is_no_verdict(facts, more, said):
    with pytest.raises(CannotRun, match=said):
        examined(facts, **more)
