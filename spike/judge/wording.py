"""A verdict in plain words: which finding leads, which merely follow from it, and the sentence that sums them up."""

from spike.checks.kind.summary import KIND_IN_WORDS
from spike.judge.checks import CHECKS
from spike.judge.inconclusive import INCONCLUSIVE
from spike.judge.section import Section
from spike.judge.table import RULE_BY_ID
from spike.judge.verdict import Row, Verdict
from spike.model.text import capitalised, counted, listing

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


def first_cause(verdict: Verdict) -> str | None:
    """Pick the reason that a kill leads with: one that explains others, or else the first in the table.

    Missing evidence leads only if nothing else kills, so that it hides no proof.
    """
    proofs = [row.id for row in kills_on_evidence(verdict)]
    for rule in _CONSEQUENCES:
        if rule in proofs:
            return rule
    if proofs:
        return proofs[0]
    return INCONCLUSIVE if INCONCLUSIVE in verdict.reasons else next(iter(verdict.reasons), None)


def kills_on_evidence(verdict: Verdict) -> list[Row]:
    """List the rows that kill for something that was seen, and not because evidence is missing."""
    return [row for row in verdict.rules if row.status == "kill" and row.id != INCONCLUSIVE and not row.inconclusive]


def missing_evidence(verdict: Verdict) -> str | None:
    """Say what evidence is missing, why, and what would help. Returns None if none is."""
    for row in findings(verdict):
        if row.id == INCONCLUSIVE:
            return f"{row.detail.rstrip('.')}. {row.next}"
    return None


def what_holds(row: Row) -> str:
    """Say what is true when this row's rule is clear, as in "The checks pass"."""
    return RULE_BY_ID[row.id].holds


def what_is_wrong(row: Row) -> str:
    """Say what is wrong when this row's rule fires, as in "a check fails"."""
    return RULE_BY_ID[row.id].fault


def findings(verdict: Verdict) -> list[Row]:
    """List the rows that found something: the first cause, then the other kills, then the warnings."""
    cause = first_cause(verdict)
    kills = [row for row in verdict.rules if row.status == "kill"]
    warnings = [row for row in verdict.rules if row.status == "warning"]
    return sorted(kills, key=lambda row: row.id != cause) + warnings


def causes(verdict: Verdict) -> list[tuple[Row, list[Row]]]:
    """List the findings that each need a step of their own, each with those that merely follow from it."""
    cause = first_cause(verdict) or ""
    rows = findings(verdict)
    following: dict[str, list[Row]] = {row.id: [] for row in rows}
    leading = []
    for row in rows:
        if row.id != cause and row.id in _CONSEQUENCES.get(cause, ()):
            following[cause].append(row)
        elif row.inconclusive and INCONCLUSIVE in following:
            following[INCONCLUSIVE].append(row)
        else:
            leading.append(row)
    return [(row, following[row.id]) for row in leading]


def sections_of(verdict: Verdict) -> list[Section]:
    """List the section of each check that has something to show: by their priority, and then in order."""
    sections = [check.section(verdict) for check in CHECKS]
    return sorted((section for section in sections if section), key=lambda section: -section.priority)


def in_a_sentence(verdict: Verdict) -> str:
    """Sum a verdict up, as in "It ships: 1 test went from red to green, and no other test broke."."""
    cause = first_cause(verdict)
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

    for check in CHECKS:
        if assurance := check.assurance(verdict):
            sentence += f". {capitalised(assurance)}"

    doubts = [doubt for check in CHECKS if (doubt := check.doubt(verdict))]
    if INCONCLUSIVE in verdict.warnings:
        unchecked = [row.id for row in verdict.rules if row.inconclusive]
        doubts.insert(0, f"{listing(unchecked)} could not be checked" if unchecked else FAULTS[INCONCLUSIVE])
    if doubts:
        sentence += f". It does not vouch for everything: {', and '.join(doubts)}"
    return sentence + "."
