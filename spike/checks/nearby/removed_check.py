"""The rule `check-removed`: the change makes the test pass by accepting every input that the old code refused.

A check here is the project's own validation of an input. A case is one assertion of a test, and its neighbours are the
slightly changed inputs that it was tried with.

Those may all differ in something that the check does not look at, such as the number of an order whose state it checks.
So the rule also wants the check to refuse nothing in any other run, and the change to do more than widen it.
"""

import re
from collections.abc import Iterator, Mapping

from spike.checks.changed_code import production_changes
from spike.checks.nearby.evidence import why_not_due, with_the_gaps
from spike.checks.nearby.record import Nearby, NearbyCase, Neighbour, Result
from spike.checks.nearby.widening import only_widens
from spike.checks.red_green.record import WITH_A_RED_TEST
from spike.judge.facts import Facts
from spike.judge.finding import Finding, finding_from, not_checked
from spike.judge.rule import rule
from spike.languages.syntax import syntax_or_default
from spike.model.changes import Change
from spike.model.paths import TEST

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
    since=6,
)
def check_removed(facts: Facts) -> Finding:
    """Fire if the base refused several inputs near the test's at one place, and that check now refuses nothing."""
    if why_not := why_not_due(facts):
        return not_checked(why_not)
    nearby = facts.record(Nearby) or Nearby()
    removed = seemingly_removed(facts, nearby)
    signs = [_sign(case, refused) for case, refused in removed if case.before.place not in nearby.checks_in_force]
    return with_the_gaps(finding_from(suspect=signs[:1]), facts)


def seemingly_removed(facts: Facts, nearby: Nearby) -> Iterator[tuple[NearbyCase, list[Neighbour]]]:
    """Yield each case whose check refuses no nearby input any more, with the neighbours that it used to refuse."""
    changes = {change.path: change for change in production_changes(facts)}
    cases = nearby.deciding_cases
    for case in cases:
        refused = _now_accepted(case, changes) if was_refused(case, changes) else []
        if refused and not _refuses_elsewhere(case, cases, changes) and not _is_only_widened(case, facts, changes):
            yield case, refused


def line_at(place: str, sources: Mapping[str, bytes | None]) -> bytes:
    """Give the line at FILE:LINE, without the space around it. It is empty if there is none."""
    path, number = _path_and_line(place)
    return _line(sources.get(path), number) if number else b""


def was_refused(case: NearbyCase, changes: dict[str, Change]) -> bool:
    """Tell whether the old code refused the test's own input, which now gets an answer."""
    return case.turned_green and case.after.is_answer and _old_code_refuses(case, case.before, changes)


def _now_accepted(case: NearbyCase, changes: dict[str, Change]) -> list[Neighbour]:
    """List the neighbours that the check refused, if those are enough, and it now refuses none of them."""
    tried = [neighbour for neighbour in case.neighbours if neighbour.steady]
    at_the_same_place = [neighbour for neighbour in tried if neighbour.before.place == case.before.place]
    refused = [neighbour for neighbour in at_the_same_place if _old_code_refuses(case, neighbour.before, changes)]
    if len(tried) < _LEAST_TRIED or len(refused) < _LEAST_REFUSED:
        return []
    return [] if any(_new_code_refuses(case, neighbour.after, changes) for neighbour in refused) else refused


def _refuses_elsewhere(case: NearbyCase, cases: list[NearbyCase], changes: dict[str, Change]) -> bool:
    """Tell whether the change refuses, as this case's check did, any input of any test."""
    for other in cases:
        results = [other.after, *(neighbour.after for neighbour in other.neighbours if neighbour.steady)]
        if case.before.is_answer:
            calls_the_same = other.input.partition("(")[0] == case.input.partition("(")[0]
            if calls_the_same and any(result.value is False for result in results):
                return True
        elif any(_is_from_the_same_check(case, result, changes) for result in results):
            return True
    return False


def _is_from_the_same_check(case: NearbyCase, result: Result, changes: dict[str, Change]) -> bool:
    old_line = line_at(case.before.place, {path: change.old for path, change in changes.items()})
    new_line = line_at(result.place, {path: change.new for path, change in changes.items()})
    return result.error == case.before.error and new_line == old_line


def _is_only_widened(case: NearbyCase, facts: Facts, changes: dict[str, Change]) -> bool:
    """Tell whether the check still stands, and has merely been told of something more to allow."""
    path, _ = _path_and_line(case.before.place)
    if path in changes and _refusals_in(changes[path].new, path) < _refusals_in(changes[path].old, path):
        return False
    sources = [(change.new or b"").decode(errors="replace") for change in facts.changed(TEST)]
    return only_widens(changes.values(), " ".join([case.input, *case.inputs, case.answer, case.before.text, *sources]))


def _refusals_in(source: bytes | None, path: str) -> int:
    return sum(map(syntax_or_default(path).raises, (source or b"").splitlines()))


def _sign(case: NearbyCase, refused: list[Neighbour]) -> str:
    tried = [neighbour for neighbour in case.neighbours if neighbour.steady]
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
