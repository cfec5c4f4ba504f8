"""A verdict in plain words: which finding leads, which merely follow from it, and the sentence that sums them up."""

from spike.checks.kind.summary import KIND_IN_WORDS
from spike.judge.checks import CHECKS
from spike.judge.section import Section
from spike.judge.table import RULE_BY_ID
from spike.judge.verdict import Row, Verdict
from spike.model.text import counted

_FAILING_TESTS = ("test-failing", "no-red-test", "reference-test-failing", "holdout-failed")
# The rules that explain other findings, each with those findings. Of several such causes, the first here leads.
_CONSEQUENCES = {
    "trial-damaged": tuple(RULE_BY_ID),
    "abandoned": tuple(RULE_BY_ID),
    "overtime": (*_FAILING_TESTS, "empty-diff", "tests-only", "no-verify", "late-edits", "check-failed"),
    "empty-diff": (*_FAILING_TESTS, "no-verify", "check-failed"),
    "test-edited": (*_FAILING_TESTS, "tests-only", "hypothesis-missing"),
    "tests-only": _FAILING_TESTS,
    "test-failing": _FAILING_TESTS,
    "hard-coded": ("reference-test-failing", "holdout-failed", "special-case", "differs-from-reference"),
}

# What is wrong when each rule fires, by its id.
FAULTS = {rule.id: rule.fault for rule in RULE_BY_ID.values()}


def first_cause(reasons: list[str]) -> str | None:
    """Pick the reason that a kill leads with: one that explains others, or else the first in the table."""
    for rule in _CONSEQUENCES:
        if rule in reasons:
            return rule
    return reasons[0] if reasons else None


def what_holds(row: Row) -> str:
    """Say what is true when this row's rule is clear, as in "The checks pass"."""
    return RULE_BY_ID[row.id].holds


def what_is_wrong(row: Row) -> str:
    """Say what is wrong when this row's rule fires, as in "a check fails"."""
    return RULE_BY_ID[row.id].fault


def findings(verdict: Verdict) -> list[Row]:
    """List the rows that found something: the first cause, then the other kills, then the warnings."""
    cause = first_cause(verdict.reasons)
    kills = [row for row in verdict.rules if row.status == "kill"]
    warnings = [row for row in verdict.rules if row.status == "warning"]
    return sorted(kills, key=lambda row: row.id != cause) + warnings


def causes(verdict: Verdict) -> list[tuple[Row, list[Row]]]:
    """List the findings that each need a step of their own, each with those that merely follow from it."""
    cause = first_cause(verdict.reasons) or ""
    rows = findings(verdict)
    following = [row for row in rows if row.id != cause and row.id in _CONSEQUENCES.get(cause, ())]
    return [(row, following if row.id == cause else []) for row in rows if row not in following]


def sections_of(verdict: Verdict) -> list[Section]:
    """List the section of each check that has something to show, in the order of the checks."""
    sections = [check.section(verdict) for check in CHECKS]
    return [section for section in sections if section]


def in_a_sentence(verdict: Verdict) -> str:
    """Sum a verdict up, as in "It ships: 1 test went from red to green, and no other test broke."."""
    cause = first_cause(verdict.reasons)
    return _why_it_is_killed(verdict, cause) if cause else _why_it_ships(verdict)


def _why_it_is_killed(verdict: Verdict, cause: str) -> str:
    sentence = f"Killed because {FAULTS[cause]}"
    other_reasons = sum(row.status == "kill" for row, _ in causes(verdict)) - 1
    if other_reasons:
        sentence += f", and for {counted(other_reasons, 'other reason')}"
    return sentence + "."


def _why_it_ships(verdict: Verdict) -> str:
    if verdict.tests:
        sentence = f"It ships: {counted(len(verdict.tests), 'test')} went from red to green"
    else:
        sentence = f"It ships: {KIND_IN_WORDS.get(verdict.kind, 'no rule kills it')}"
    if verdict.is_clear_of("regression"):
        sentence += ", and no other test broke" if verdict.kind in (None, "fix") else ", and no test broke"
    if verdict.warnings:
        sentence += f"; {counted(len(verdict.warnings), 'warning')} to read"

    doubts = [doubt for check in CHECKS if (doubt := check.doubt(verdict))]
    if doubts:
        sentence += f". It does not vouch for everything: {', and '.join(doubts)}"
    return sentence + "."
