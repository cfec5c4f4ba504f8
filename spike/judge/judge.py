"""`judge`: facts in, verdict out. It does no I/O, so the same facts give the same verdict anywhere."""

from dataclasses import replace

from spike.judge.checks import CHECKS
from spike.judge.facts import Facts, MissingFact
from spike.judge.finding import LONGEST_DETAIL, Finding
from spike.judge.retired import RETIRED
from spike.judge.rule import Rule
from spike.judge.table import RULES, RULES_VERSION
from spike.judge.verdict import Row, Verdict
from spike.model.text import one_line

_MOST_DETAILS = 200


def judge(facts: Facts, recorded: Verdict | None = None) -> Verdict:
    """Apply every rule to the facts.

    `recorded` is the verdict that a bundle stored for them. A rule that came, changed or went after that verdict was
    given is not applied, and keeps its recorded row. So a newer rule never disputes a stored verdict.
    """
    task = facts.task
    version = _version_to_judge_by(facts, recorded)
    rows = _rows(facts, recorded, version)
    reasons = [row.id for row in rows if row.status == "kill"]
    verdict = Verdict(
        id=task.id,
        pin=facts.submission.pin_id,
        verdict="kill" if reasons else "ship",
        reasons=reasons,
        warnings=[row.id for row in rows if row.status == "warning"],
        rules=rows,
        hypothesis=task.hypothesis,
        test=task.test,
        rules_version=version,
        sandbox=task.options.sandbox,
        confinement=facts.confinement,
    )
    for check in CHECKS:
        verdict = check.summarise(facts, verdict)
    return verdict


def apply_rule(rule: Rule, facts: Facts) -> Row:
    """Work out one rule's row, or raise MissingFact."""
    finding = rule.finding(facts)
    detail = one_line(finding.detail, LONGEST_DETAIL)
    if finding.level == "clear" or finding.level == "not-checked":
        return Row(rule.id, finding.level, detail, inconclusive=bool(finding.gaps))

    is_a_shut_gate = finding.level == "fired" and bool(finding.gaps)

    if rule.is_waived(facts):
        return Row(
            id=rule.id,
            status="warning",
            detail=detail,
            next="--allow waives this rule, so check it yourself.",
            details=_details(finding),
            inconclusive=is_a_shut_gate,
        )
    is_strict = facts.task.options.strict
    always_kills = finding.level == "fired" and rule.effect != "warning"
    advice = finding.advice or (rule.advice if facts.task.has_clock else rule.advice_in_a_review)
    if is_strict and not always_kills:
        advice = f"{advice} {_way_past_strict(rule)}"
    return Row(
        id=rule.id,
        status="kill" if always_kills or is_strict else "warning",
        detail=detail,
        next=advice,
        details=_details(finding),
        inconclusive=is_a_shut_gate,
    )


def _way_past_strict(rule: Rule) -> str:
    """Say how to ship despite a warning that --strict made a kill. The rule's own advice may only say to check it."""
    way = f"add --allow {rule.id}" if rule.effect == "waivable" else "judge without --strict"
    return f"Only --strict makes this a kill; to accept it, {way}."


def _version_to_judge_by(facts: Facts, recorded: Verdict | None) -> int:
    """Choose the version of the rules: today's, or else that of the recorded verdict."""
    if recorded is None:
        return RULES_VERSION
    # A verdict cannot claim older rules than those with which its task was prepared, or it could dodge the newer ones.
    # Nor can rules be applied that are newer than this spike's.

    return min(max(recorded.rules_version, facts.task.rules_version), RULES_VERSION)


def _rows(facts: Facts, recorded: Verdict | None, version: int) -> list[Row]:
    recorded_rows = {row.id: row for row in recorded.rules} if recorded else {}
    rows = []
    lacking_evidence = set()
    retired = [rule for rule in RETIRED if rule.id in recorded_rows]
    for rule in sorted([*RULES, *retired], key=lambda rule: rule.rank):
        if rule.since > version or rule in retired:
            rows.append(recorded_rows.get(rule.id, Row(rule.id, "not-checked", "this rule is newer than the verdict")))
            continue
        try:
            rows.append(apply_rule(rule, facts))
        except MissingFact as missing:
            rows.append(Row(rule.id, "not-checked", str(missing)))
            lacking_evidence.add(rule.id)

    # Missing evidence never ships. But where another rule kills, the runs that were skipped are not blamed as well.
    if any(row.status == "kill" for row in rows):
        return rows
    return [_killed_for_lack_of_evidence(row) if row.id in lacking_evidence else row for row in rows]


def _killed_for_lack_of_evidence(row: Row) -> Row:
    return replace(row, status="kill", next="Judge again: the evidence is incomplete.")


def _details(finding: Finding) -> list[str]:
    details = list(finding.details[:_MOST_DETAILS])
    left_out = len(finding.details) - len(details)
    if left_out:
        details.append(f"and {left_out:,} more")
    return details
