"""A rule that is newer than a verdict never disputes it."""

from dataclasses import replace

import pytest
from plain_facts import SHIPPING, altered, but, run
from support import TEST

from spike.judge import judge as judging
from spike.judge.finding import fired
from spike.judge.rule import rule
from spike.judge.table import RULES, RULES_VERSION

NEXT = RULES_VERSION + 1


@rule("brand-new", effect="kill", rank=999, holds="", fault="", advice="", since=NEXT)
def brand_new(facts):
    return fired("seen only today")


def sharpened(old):
    return replace(old, find=lambda facts: fired("one more sign"), since=NEXT)


@pytest.fixture
def recorded(monkeypatch):
    """A ship, after which spike was upgraded."""
    verdict = judging.judge(SHIPPING)
    rules = [sharpened(old) if old.id == "empty-diff" else old for old in RULES]
    monkeypatch.setattr(judging, "RULES", [*rules, brand_new])
    monkeypatch.setattr(judging, "RULES_VERSION", NEXT)
    return verdict


def test_changed_rules_are_taken_as_recorded_while_today_they_kill(recorded):
    again = judging.judge(SHIPPING, recorded)
    assert (again.verdict, again.rules[:-1], again.rules[-1].status) == ("ship", recorded.rules, "not-checked")
    assert judging.judge(SHIPPING).reasons == ["empty-diff", "brand-new"]


def test_an_unchanged_rule_still_disputes(recorded):
    assert judging.judge(but(*[run("pinned", {TEST: "failed"})] * 2), recorded).reasons == ["test-failing"]


def test_a_verdict_cannot_claim_older_rules_than_its_pin(recorded):
    facts = altered(SHIPPING, task=replace(SHIPPING.task, rules_version=NEXT))
    assert judging.judge(facts, recorded).reasons == ["empty-diff", "brand-new"]
