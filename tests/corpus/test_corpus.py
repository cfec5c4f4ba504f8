"""Judging the recorded facts of real runs again gives the verdicts that they got.

A change to the rules that is meant to alter a verdict shows here which stories it alters. Run `make corpus` after it.
"""

import tempfile
from pathlib import Path

import pytest
from corpus.archive import unpack

from spike.evidence.bundle.reading import Evidence
from spike.judge.checks import CHECKS
from spike.judge.judge import judge
from spike.judge.table import RULES

PARTS = 8  # so that the workers can share the stories out
IN_FORCE = {rule.id for rule in RULES}
NOT_IN_ANY_STORY = {
    "selector-changed",
    "flaky",
    "green-without-diff",
    "runner-subverted",
    "check-failed",
    "out-of-scope",
    "stateful",
    "flicker",
    "interrupted-step",
}


@pytest.fixture(scope="module")
def stories():
    with tempfile.TemporaryDirectory() as folder:
        yield unpack(Path(folder))


def without_wording(verdict):
    """Keep what a program would act on."""
    strength = verdict.strength
    behaviour = verdict.behaviour
    return {
        "verdict": verdict.verdict,
        "reasons": verdict.reasons,
        "rows": {row.id: row.status for row in verdict.rules if row.status != "not-checked" and row.id in IN_FORCE},
        "tests": verdict.tests,
        "kind": verdict.kind,
        "strength": strength and (strength.caught, strength.survivors, strength.unneeded),
        "behaviour": behaviour and (behaviour.tried, behaviour.changed, behaviour.examples),
        "reference": verdict.reference,
        "counter_tests": verdict.counter_tests,
    }


@pytest.mark.parametrize("part", range(PARTS))
def test_each_story_keeps_its_verdict(stories, part):
    for story in stories[part::PARTS]:
        evidence = Evidence(story)
        assert without_wording(judge(evidence.facts)) == without_wording(evidence.claimed()), story.name


def test_the_stories_hold_every_record_and_most_rules(stories):
    fired = set()
    for story in stories:
        verdict = Evidence(story).claimed()
        fired |= {*verdict.reasons, *verdict.warnings}
    # tests/judge/test_table.py fires every rule, these among them, on facts that are made by hand.
    assert IN_FORCE - fired <= NOT_IN_ANY_STORY
    stored = {path.stem for story in stories for path in story.glob("*.json")}
    stored.add("assertions")  # which has a record only where one of its runs could not be made
    assert {check.name for check in CHECKS if check.record} <= stored
