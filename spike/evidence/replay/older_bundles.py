"""Replaying a bundle whose rules have changed since, so that a test which no longer passes still counts.

A bundle is a verdict's folder of evidence, and a row is one rule's result in a verdict. A row has lapsed if today's
rule kills on the bundle's runs (`recorded`) or on the new ones (`again`), but not on both.
"""

from collections.abc import Iterable
from dataclasses import replace

from spike.evidence.bundle.sources import read_changes, submission_of
from spike.git.objects import ObjectStore
from spike.judge.facts import Facts, MissingFact
from spike.judge.judge import apply_rule
from spike.judge.rule import Rule
from spike.judge.table import RULES, RULES_VERSION
from spike.judge.verdict import Row, Verdict
from spike.model.records import Record
from spike.model.submission import Submission


def with_lapsed_rows(claimed: Verdict, recorded: Facts, again: Facts) -> Verdict:
    """Give the stored verdict, but with the new result in each row that has lapsed.

    `judge` keeps the stored row of a rule that has changed. That alone would confirm an old ship whose test fails
    here. So today's rule is put to both sets of runs: where it tells them apart, the rule is not the cause.
    """
    if claimed.rules_version == 1 and any(run.results.retried for run in again.runs):
        return claimed  # the first rules took a pass on a retry for a pass, and did not record the retry
    # What the bundle's checks never looked at is no ground for a dispute.
    comparable = {kind: seen for kind, seen in again.observations.items() if kind in recorded.observations}
    again = replace(again, observations=comparable)

    lapsed = {}
    for rule in RULES:
        if rule.is_about_passing and rule.since > claimed.rules_version:
            then = _row(rule, recorded)
            now = _row(rule, again)
            if then and now and _has_lapsed(then, now):
                lapsed[rule.id] = now
    return replace(claimed, rules=[lapsed.get(row.id, row) for row in claimed.rules])


def as_read_today(recorded: Facts, store: ObjectStore, records: Iterable[Record]) -> Submission:
    """Give the bundle's submission, with today's answer to which of its files are code, and which edits are visible.

    An older bundle's own answer cannot be checked, and may pass code off as none.
    """
    task = replace(recorded.task, rules_version=RULES_VERSION)
    submission = recorded.submission
    listed, sources = read_changes(store, task, submission.tree)
    today = submission_of(task, submission.pin_id, submission.tree, listed, sources, records)
    return replace(submission, changes=today.changes)


def _has_lapsed(then: Row, now: Row) -> bool:
    if then.status == "kill":
        return now.status == "clear" and not then.inconclusive
    return now.status == "kill" and not now.inconclusive


def _row(rule: Rule, facts: Facts) -> Row | None:
    try:
        return apply_rule(rule, facts)
    except MissingFact:
        return None
