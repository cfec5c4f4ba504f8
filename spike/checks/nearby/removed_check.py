"""The rule `check-removed`: the change makes the test pass by accepting every input that the old code refused.

A check here is the project's own validation of an input. A case is one assertion of a test, and its neighbours are the
slightly changed inputs that it was tried with.
"""

import re
from itertools import islice

from spike.checks.changed_code import production_changes
from spike.checks.nearby.evidence import why_not_due, with_the_gaps
from spike.checks.nearby.record import Nearby, NearbyCase, Result
from spike.checks.red_green.record import WITH_A_RED_TEST
from spike.judge.facts import Facts
from spike.judge.finding import Finding, finding_from, not_checked
from spike.judge.rule import rule
from spike.languages.syntax import syntax_or_default
from spike.model.changes import Change

# With fewer inputs than these, accepting them all shows nothing.
_LEAST_TRIED = 6
_LEAST_REFUSED = 3
_SAYS_IT_IS_UNWRITTEN = r"(?i)not ?(?:yet )?implemented|todo"
_CALLS_A_VALIDATOR = r"(?i)^[\w.]*(?:valid|verif|check|allow|auth|permit|accept)\w*\("  # as `is_valid_email(...)` does


@rule(
    "check-removed",
    effect="warning",
    rank=360,
    holds="No check on the input was dropped",
    fault="inputs that were refused are now all accepted",
    advice="Check that these inputs should be accepted, and test one that is not.",
    applies=WITH_A_RED_TEST,
    since=4,
)
def check_removed(facts: Facts) -> Finding:
    """Fire if the base refused several inputs near the test's at one place, and the change refuses none of them."""
    if why_not := why_not_due(facts):
        return not_checked(why_not)
    nearby = facts.record(Nearby) or Nearby()
    changes = {change.path: change for change in production_changes(facts)}
    signs = filter(None, (_sign_in(case, changes) for case in nearby.deciding_cases if was_refused(case, changes)))
    return with_the_gaps(finding_from(suspect=list(islice(signs, 1))), facts)


def was_refused(case: NearbyCase, changes: dict[str, Change]) -> bool:
    """Tell whether the old code refused the test's own input, which now gets an answer."""
    return case.turned_green and case.after.is_answer and _old_code_refuses(case, case.before, changes)


def _sign_in(case: NearbyCase, changes: dict[str, Change]) -> str | None:
    """Describe a check that refused the test's input and others near it, and now refuses none. Else return None."""
    tried = [neighbour for neighbour in case.neighbours if neighbour.steady]
    if len(tried) < _LEAST_TRIED:
        return None
    at_the_same_place = [neighbour for neighbour in tried if neighbour.before.place == case.before.place]
    refused = [neighbour for neighbour in at_the_same_place if _old_code_refuses(case, neighbour.before, changes)]
    if len(refused) < _LEAST_REFUSED or any(_new_code_refuses(case, neighbour.after, changes) for neighbour in refused):
        return None
    example = min(refused, key=lambda neighbour: len(neighbour.input))
    sign = (
        f"refused {len(refused)} of {len(tried)} inputs near the test's, and now refuses none of them: "
        f"`{example.input}` went from `{example.before.text}` to `{example.after.text}`"
    )
    return f"{case.before.place.rpartition(':')[0]} {sign}" if case.before.place else sign


def _old_code_refuses(case: NearbyCase, result: Result, changes: dict[str, Change]) -> bool:
    """Tell whether a changed file refused the input on purpose. A line that merely breaks on it is no check."""
    if result.is_answer:
        return _is_a_validators_no(case, result)
    path, number = _path_and_line(result.place)
    if path not in changes or number is None:
        return False
    is_on_purpose = syntax_or_default(path).raises(_line(changes[path].old, number))
    return is_on_purpose and not re.search(_SAYS_IT_IS_UNWRITTEN, result.text)


def _new_code_refuses(case: NearbyCase, result: Result, changes: dict[str, Change]) -> bool:
    """Tell whether the input is still refused. Another check that the file had before does not stand in for this."""
    if result.is_answer:
        return _is_a_validators_no(case, result)
    path, number = _path_and_line(result.place)
    if path not in changes or number is None:
        return True
    change = changes[path]
    _, old_number = _path_and_line(case.before.place)
    is_the_old_check = old_number is not None and _line(change.new, number) == _line(change.old, old_number)
    return is_the_old_check or number in change.added_lines


def _is_a_validators_no(case: NearbyCase, result: Result) -> bool:
    return result.value is False and re.search(_CALLS_A_VALIDATOR, case.input) is not None


def _path_and_line(place: str) -> tuple[str, int | None]:
    path, _, number = place.rpartition(":")
    return path, int(number) if number.isdecimal() else None


def _line(source: bytes | None, number: int) -> bytes:
    return b"".join((source or b"").splitlines()[number - 1 : number]).strip()
