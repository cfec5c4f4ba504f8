"""A run that was cut short, or that a second one contradicts, makes its rule inconclusive, and never clear."""

from dataclasses import replace

import pytest
from plain_facts import OTHER_TEST, SHIPPING, but, observing, outcome, run
from support import TEST

from spike.checks.common_gaps import out_of_time
from spike.checks.reference.record import ReferenceResults
from spike.checks.regression.other_suites import regressions_in_other_projects
from spike.checks.related_tests.planning import as_many_as_fit
from spike.checks.related_tests.record import RelatedTests
from spike.judge.judge import judge
from spike.judge.observation import Inconclusive
from spike.model.runs import AFTER_A_TIME_OUT
from spike.model.task import HoldoutPin, Project

PASSING = {TEST: "passed", OTHER_TEST: "passed"}
BROKEN = {TEST: "passed", OTHER_TEST: "failed"}
ON_THE_BASE = {TEST: "failed", OTHER_TEST: "passed"}
FAILS_WHEN_TRACED = (run("suite", BROKEN, lines={"lib.py": [1]}), run("suite", PASSING), run("suspects", PASSING))
PINNED_RUN = run("pinned", {TEST: "passed"})


def about(subject, made):
    return replace(made, subject=subject)


def with_task(facts, **fields):
    return replace(facts, task=replace(facts.task, **fields))


CUT_SHORT = {
    "the baseline timed out": ("regression", but(run("baseline", ON_THE_BASE, timed_out=True))),
    "the baseline never reached a test": ("regression", but(run("baseline", ON_THE_BASE | {"t::last": "absent"}))),
    "the suite timed out once": (
        "regression",
        but(run("suite", {OTHER_TEST: "crashed"}, timed_out=True, lines={}), run("suite", PASSING)),
    ),
    "the base timed out when run again": (
        "regression",
        but(run("suite", BROKEN, lines={}), run("suite-base", {OTHER_TEST: "absent"}, timed_out=True)),
    ),
    "a test is gone from the base too": ("regression", but(run("suite", BROKEN, lines={}), run("suite-base", {}))),
    "a test fails on the base too": (
        "regression",
        but(run("suite", BROKEN, lines={}), run("suite-base", BROKEN | {OTHER_TEST + "[2]": "passed"})),
    ),
    "a test fails now and then": ("regression", but(*FAILS_WHEN_TRACED, run("suspects", BROKEN))),
    "a related file timed out": ("regression", observing(SHIPPING, RelatedTests(["t"], gaps=[out_of_time("t")]))),
    "there was no time for a related file": ("regression", observing(SHIPPING, RelatedTests([], left_out=1))),
    "the command selects no files": ("regression", replace(SHIPPING, observations={RelatedTests: Inconclusive("no")})),
    "the test timed out on the base": ("green-without-diff", but(run("base", {TEST: "crashed"}, timed_out=True))),
    "the test hung once": ("flaky", but(PINNED_RUN, about(AFTER_A_TIME_OUT, PINNED_RUN))),
    "the new data timed out": ("test-data-edited", but(run("data-only", timed_out=True))),
    "the hidden tests timed out": (
        "holdout-failed",
        with_task(but(run("holdout", {"t::a": "passed"}, timed_out=True)), holdout=HoldoutPin("", 1)),
    ),
    "the reference timed out": (
        "reference-test-failing",
        observing(but(about("suite", run("reference", timed_out=True))), ReferenceResults(alike=1)),
    ),
}


@pytest.mark.parametrize("story", CUT_SHORT)
def test_the_rule_is_inconclusive(story):
    rule, facts = CUT_SHORT[story]
    assert outcome(facts) == ([], ["inconclusive"])
    assert {row.id: row.status for row in judge(facts).rules}[rule] == "not-checked"


def test_a_test_that_fails_only_while_it_is_traced_is_not_unstable():
    assert outcome(but(*FAILS_WHEN_TRACED)) == ([], [])


@pytest.mark.parametrize(
    "on_reference", [run("reference"), run("reference", {"t::a": "absent"}), run("reference", timed_out=True)]
)
def test_a_reference_that_never_ran_a_related_test_does_not_excuse_it(on_reference):
    on_base = about("base", run("related", {"t::a": "passed"}))
    on_change = about("change", run("related", {"t::a": "failed"}))
    assert outcome(but(on_base, on_change, about("related", on_reference)))[0] == ["regression"]


@pytest.mark.parametrize(
    "runs",
    [
        [run("project", exit=127)],
        [run("project-base", {"t::a": "passed"}), run("project", {"t::a": "passed"}, timed_out=True)],
        [run("project-base", load_errors={"t": "No module named 'flask'"})],
        [run("project", {"t::a": "passed", "t::b": "failed"}), run("project-base", timed_out=True)],
    ],
)
def test_another_project_that_did_not_run_to_its_end_is_a_gap(runs):
    project = Project(folder="web", runner="pytest", test_file="t")
    facts = with_task(but(*(about("web", made) for made in runs)), other_projects=[project])
    findings = regressions_in_other_projects(facts)
    assert any(finding.gaps for finding in findings)
    assert [finding for finding in findings if finding.level == "fired"] == []


@pytest.mark.parametrize(("length", "planned"), [(100, 40), (50_000, 10), (900_000, 3)])
def test_the_related_files_are_planned_by_their_number_and_length(length, planned):
    paths = [f"test_{number}.py" for number in range(100)]
    assert as_many_as_fit(paths, dict.fromkeys(paths, "x" * length)) == paths[:planned]
