"""Facts in, verdict out."""

from dataclasses import replace
from typing import Literal

from spike.checks.edited_tests.replacements import tests_of_removed_names
from spike.checks.kind.files import claimed_kind
from spike.checks.mutation.record import strength_of
from spike.checks.nearby.record import behaviour_of, why_not_compared
from spike.checks.reference.record import summary_of
from spike.judge.facts import Facts, MissingFact
from spike.judge.table import (
    ADVICE_IN_A_REVIEW,
    NEEDS_A_CHANGE,
    NEEDS_PINNED_FILE,
    NEEDS_RED_TEST,
    READS_RUNS,
    RULES,
    RULES_VERSION,
    Rule,
)
from spike.judge.verdict import Row, Verdict
from spike.model.runs import pinned_failure
from spike.model.text import code_line, one_line

_MOST_DETAILS = 200


def judge(facts: Facts, recorded: Verdict | None = None) -> Verdict:
    """With `recorded`, by that verdict's version of the rules: where they have changed since, its rows are given."""
    task = facts.task
    version = min(max(task.rules_version, recorded.rules_version), RULES_VERSION) if recorded else RULES_VERSION
    given = {row.id: row for row in recorded.rules} if recorded else {}
    rows: dict[str, Row] = {}
    unknown: list[str] = []
    for rule in RULES:
        try:
            row = apply_rule(rule, facts, version)
            rows[rule.id] = (
                row or given.get(rule.id) or Row(rule.id, "not-checked", "this rule is newer than the verdict")
            )
        except MissingFact as missing:
            rows[rule.id] = Row(rule.id, "not-checked", str(missing))
            unknown.append(rule.id)
    if rows["empty-diff"].status == "kill":
        empty = (rule.id for rule in RULES if rule.check in NEEDS_A_CHANGE and rows[rule.id].status == "clear")
        rows |= {name: Row(name, "not-checked", "nothing changed") for name in empty}
    # Fail closed. Where another rule already kills, skipped work is not blamed as well.
    if not any(row.status == "kill" for row in rows.values()):
        for name in unknown:
            rows[name] = replace(rows[name], status="kill", next="Judge again: the evidence is incomplete.")
    reasons = [row.id for row in rows.values() if row.status == "kill"]
    warnings = [row.id for row in rows.values() if row.status == "warning"]
    word: Literal["ship", "kill"] = "kill" if reasons else "ship"
    pin_id, table = facts.submission.pin_id, [*rows.values()]
    verdict = Verdict(task.id, pin_id, word, reasons, warnings, table, task.hypothesis, task.test, version)
    strength = strength_of(facts.mutants) if facts.mutants else None
    if version >= 3:
        behaviour, why_not = (
            (behaviour_of(facts.nearby), why_not_compared(facts.nearby)) if facts.nearby else (None, "")
        )
        verdict = replace(verdict, behaviour=behaviour, not_compared=why_not, base_failure=_base_failure(facts))
        is_proved = rows["no-red-test"].status == "clear" and (task.selectors or not tests_of_removed_names(facts))
        verdict = replace(verdict, kind=claimed_kind(facts) if is_proved else None)
        verdict = replace(verdict, reference=summary_of(facts.reference) if facts.reference else None)
    verdict = replace(verdict, sandbox=task.options.sandbox, confinement=facts.confinement)
    return replace(verdict, tests=_turned_green(facts), strength=strength)


def _base_failure(facts: Facts) -> str:
    failures = (pinned_failure(facts.task, run) for run in facts.runs_of("base"))
    return one_line(next(filter(None, failures), ""), 400)


def _turned_green(facts: Facts) -> list[str]:
    """The tests that passed in every run on the change, and in none on the base."""
    runs = [run.results.of_pinned(facts.task) for run in facts.runs_of("pinned")]
    green_before = {test for run in facts.runs_of("base") for test in run.results.passed()}
    steady = (test for test in (runs[0] if runs else ()) if all(run.get(test) == "passed" for run in runs))
    return [test for test in steady if test not in green_before]


def apply_rule(rule: Rule, facts: Facts, version: int = RULES_VERSION) -> Row | None:
    """None if the rule, or the sign that it found, is newer than `version`."""
    # Before version 2 a pass on a retry counted, and any rule that reads runs may have rested on one.
    if version < 2 and any(run.results.retried for run in facts.runs) and rule.check in READS_RUNS:
        return None
    has_built = all(run.succeeded for run in facts.runs_of("build"))
    if rule.check in NEEDS_RED_TEST and not facts.task.selectors and has_built:
        return Row(rule.id, "not-checked", "the change makes no failing test pass")
    if rule.check in NEEDS_PINNED_FILE and not facts.task.pins_tests:
        return Row(rule.id, "not-checked", "this is only checked in a timed spike")
    if rule.since > version or (finding := rule.check(facts)).since > version:
        return None
    detail = code_line(finding.detail, 900)
    if finding.level == "clear" or finding.level == "not-checked":
        return Row(rule.id, finding.level, detail)
    options, details = facts.task.options, [*finding.details[:_MOST_DETAILS]]
    details += [f"and {more:,} more"] if (more := len(finding.details) - len(details)) else []
    if rule.effect == "waivable" and rule.id in options.allow:
        return Row(rule.id, "warning", detail, "--allow waives this rule, so check it yourself.", details)
    advice = rule.advice if facts.task.has_clock else ADVICE_IN_A_REVIEW.get(rule.id, rule.advice)
    kills = options.strict or (finding.level == "fired" and rule.effect != "warning")
    return Row(rule.id, "kill" if kills else "warning", detail, finding.advice or advice, details)
