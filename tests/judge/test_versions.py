"""A rule that is newer than a verdict never disputes it."""

from dataclasses import replace

import pytest
from memory_trees import Trees
from plain_facts import OTHER_TEST, SHIPPING, TASK, altered, but, observing, run
from support import TEST

from spike.checks.kind.files import files_by_kind
from spike.checks.nearby.record import Result
from spike.checks.reference.record import Answers, ReferenceResults
from spike.checks.untested.record import UntestedEdits
from spike.evidence.bundle.sources import read_changes, submission_of
from spike.evidence.replay import older_bundles
from spike.evidence.replay.older_bundles import as_read_today, with_lapsed_rows
from spike.judge import judge as judging
from spike.judge.finding import fired
from spike.judge.observation import Inconclusive
from spike.judge.rule import rule
from spike.judge.table import RULES, RULES_VERSION
from spike.judge.verdict import Row
from spike.judge.wording import in_a_sentence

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


def replayed_under_the_first_rules(again, recorded=SHIPPING):
    claimed = replace(judging.judge(SHIPPING), rules_version=1)
    return judging.judge(again, with_lapsed_rows(claimed, recorded, again)).reasons


def test_an_old_ship_whose_test_fails_in_the_replay_is_not_confirmed():
    assert replayed_under_the_first_rules(SHIPPING) == []
    assert replayed_under_the_first_rules(but(*[run("pinned", {TEST: "failed"})] * 2)) == ["test-failing"]
    assert replayed_under_the_first_rules(but(run("base", {TEST: "passed"}))) == ["green-without-diff"]


def test_a_retry_elsewhere_does_not_hide_a_regression_from_a_later_bundle(recorded, monkeypatch):
    rules = [replace(old, since=NEXT) if old.id == "regression" else old for old in RULES]
    monkeypatch.setattr(judging, "RULES", rules)
    monkeypatch.setattr(older_bundles, "RULES", rules)
    suite = run("suite", {TEST: "passed", OTHER_TEST: "failed"}, retried=[OTHER_TEST])
    broken = but(suite, *[run("suspects", {OTHER_TEST: "failed"})] * 2)
    killed = replace(judging.judge(broken), rules_version=RULES_VERSION)
    assert judging.judge(broken, with_lapsed_rows(recorded, SHIPPING, broken)).reasons == ["regression"]
    assert judging.judge(SHIPPING, with_lapsed_rows(killed, broken, SHIPPING)).ships


def test_what_only_the_newer_rule_objects_to_does_not_count_against_an_old_ship():
    on_a_retry = but(*[run("pinned", {TEST: "failed"}, retried=[TEST])] * 2)
    assert replayed_under_the_first_rules(on_a_retry) == []
    objected_to = but(run("base", {TEST: "passed"}))
    assert replayed_under_the_first_rules(objected_to, recorded=objected_to) == []


def test_the_rule_on_gaps_is_as_new_as_any_whose_gaps_it_reports():
    since = {each.id: each.since for each in RULES}
    assert since["inconclusive"] == max(since.values())


A_SECOND_APART = Answers(TEST, "due()", Result("0", "0"), Result("a", "1700000000.0"), Result("b", "1700000001.0"))


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        (UntestedEdits(gaps=[Inconclusive("there is no sandbox", "get one")]), "inconclusive"),
        (ReferenceResults([A_SECOND_APART]), "differs-from-reference"),
    ],
)
def test_a_strict_ship_of_version_5_stands_against_what_only_version_6_sees(record, reason):
    strict = altered(SHIPPING, {"strict": True})
    claimed = replace(judging.judge(strict), rules_version=5)
    facts = observing(strict, record)
    assert judging.judge(facts).reasons == [reason]
    assert judging.judge(facts, claimed).ships


def test_todays_rules_do_not_take_an_older_bundles_word_that_an_edit_is_no_code():
    before = {"app.py": "PROMPT = open('docs/prompt.md').read()\n", "docs/prompt.md": "Say no.\n"}
    trees = Trees(before, before | {"docs/prompt.md": "Say yes.\n"})
    task = replace(TASK, base="base", rules_version=5)
    submission = submission_of(task, "", "change", *read_changes(trees, task, "change"), records=())
    recorded = replace(SHIPPING, task=task, submission=submission)
    assert list(files_by_kind(recorded)) == ["no-code"]
    assert list(files_by_kind(replace(recorded, submission=as_read_today(recorded, trees, ())))) == ["refactor"]


def test_a_verdict_that_a_retired_rule_killed_keeps_its_row_and_its_wording():
    today = judging.judge(SHIPPING)
    assert "selector-drift" not in [row.id for row in today.rules]
    stored = replace(today, rules=[*today.rules, Row("selector-drift", "kill", "only other tests ran in step 1")])
    again = judging.judge(SHIPPING, stored)
    assert again.reasons == ["selector-drift"]
    assert in_a_sentence(again) == "Killed because some steps ran only other tests."
