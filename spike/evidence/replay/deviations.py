"""How a replay's findings differ from the recorded ones, even where each rule has the status that it had.

A bundle is the folder of evidence that a verdict leaves. A row is one rule's result in a verdict.
"""

import re

from spike.checks.mutation.summary import Strength
from spike.judge.checks import CHECKS
from spike.judge.facts import Facts
from spike.judge.verdict import Row, Verdict
from spike.model.text import listing, one_line, single_spaced

_ADDRESS = r"0x[0-9a-f]+"  # as in `<Cart object at 0x7f3a>`, which no two runs share
_LONGEST_DETAIL = 200


def deviations_of_verdicts(recorded: Verdict, reproduced: Verdict) -> list[str]:
    """List how the findings' details, the kind, the tests and the strength differ, a clause each."""
    found = _other_details(recorded, reproduced)
    if reproduced.kind != recorded.kind:
        found.append(f"kind: {reproduced.kind or 'none'} here; recorded: {recorded.kind or 'none'}")
    if lost := [test for test in recorded.tests if test not in reproduced.tests]:
        found.append(f"tests: {listing(lost)} went from red to green in the record, but not here")
    if gained := [test for test in reproduced.tests if test not in recorded.tests]:
        found.append(f"tests: {listing(gained)} went from red to green here, but not in the record")
    if _outcome_of_mutants(reproduced.strength) != _outcome_of_mutants(recorded.strength):
        found.append(_other_strength(recorded.strength, reproduced.strength))
    return found


def deviations_of_records(recorded: Facts, again: Facts) -> list[str]:
    """List what the checks themselves find to differ between the bundle's facts and those of the new run."""
    return [deviation for check in CHECKS for deviation in check.replay_deviations(recorded, again)]


def changed_rows(recorded: Verdict, reproduced: Verdict) -> list[tuple[str, Row]]:
    """List each row whose status is not the recorded one, after that status."""
    recorded_statuses = {row.id: row.status for row in recorded.rules}
    changed = []
    for row in reproduced.rules:
        status = recorded_statuses.get(row.id, "not-checked")
        if status != row.status:
            changed.append((str(status), row))
    return changed


def _other_details(recorded: Verdict, reproduced: Verdict) -> list[str]:
    """Name the rules that fire alike in both, but for something else."""
    recorded_rows = {row.id: row for row in recorded.rules}
    found = []
    for row in reproduced.rules:
        earlier = recorded_rows.get(row.id)
        fires_alike = earlier and earlier.status == row.status and row.status in ("kill", "warning")
        if earlier and fires_alike and _signs(earlier) != _signs(row):
            here = one_line(row.detail, _LONGEST_DETAIL)
            found.append(f"{row.id}: {here} here; recorded: {one_line(earlier.detail, _LONGEST_DETAIL)}")
    return found


def _signs(row: Row) -> set[str]:
    return {re.sub(_ADDRESS, "", single_spaced(sign)) for sign in row.details or [row.detail]}


def _outcome_of_mutants(strength: Strength | None) -> object:
    return (strength.caught, strength.survivors, strength.unneeded) if strength else None


def _other_strength(recorded: Strength | None, reproduced: Strength | None) -> str:
    here = reproduced.said if reproduced else "none"
    earlier = recorded.said if recorded else "none"
    if here == earlier:
        return "strength: the score is as recorded, but other edits go unnoticed by the tests"
    return f"strength: {here} here; recorded: {earlier}"
