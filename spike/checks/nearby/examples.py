"""Summing the nearby inputs up, and choosing the few differences that are worth a reader's time.

A nearby input is one of a test's inputs, slightly changed. A case is one assertion of a test, and its neighbours are
the nearby inputs that it was tried with. A case is pinned if it is in one of the task's own tests.
"""

import re
from dataclasses import replace

from spike.checks.nearby.record import NOT_GIVEN, Nearby, NearbyCase, Neighbour
from spike.checks.nearby.summary import KINDS, Behaviour, Example
from spike.checks.nearby.telling import is_telling, kind_of_example, still_shows_the_bug, worth
from spike.judge.observation import Inconclusive
from spike.model.traces import AS_WRITTEN

_MOST_EXAMPLES = 3

Tried = tuple[NearbyCase, Neighbour]


def behaviour_of(nearby: Nearby) -> Behaviour | None:
    """Count the inputs that behave differently, with examples. Returns None if no input reached the base."""
    tried = _tried_on_both_sides(nearby)
    if not tried:
        return None
    changed = {neighbour.variant for _, neighbour in tried if neighbour.differs}
    unsteady = {neighbour.variant for _, neighbour in tried if not neighbour.steady} - changed
    unreadable = {neighbour.variant for _, neighbour in tried if neighbour.may_hide_a_difference} - changed - unsteady
    ran = {neighbour.variant for case in nearby.cases for neighbour in case.neighbours} - {AS_WRITTEN}
    return Behaviour(
        tried=len({neighbour.variant for _, neighbour in tried}),
        changed=len(changed),
        unsteady=len(unsteady),
        unreadable=len(unreadable),
        examples=[_example(case, neighbour) for case, neighbour in worth_showing(nearby)],
        not_tried=nearby.wanted - len(ran),
    )


def worth_showing(nearby: Nearby) -> list[Tried]:
    """Choose the best example of each kind, among those that do not restate the fix."""
    red_cases = [case for case in nearby.cases if case.turned_green]
    candidates = [
        (case, neighbour)
        for case, neighbour in _tried_on_both_sides(nearby)
        if (is_telling(case, neighbour, red_cases) if neighbour.differs else still_shows_the_bug(case, neighbour))
    ]
    chosen: dict[int, Tried] = {}  # by variant, since one may differ at several assertions
    kinds = set()
    for case, neighbour in _best_first(candidates):
        kind = kind_of_example(neighbour)
        if kind not in kinds and neighbour.variant not in chosen:
            kinds.add(kind)
            chosen[neighbour.variant] = (case, neighbour)
    return list(chosen.values())[:_MOST_EXAMPLES]


def clearest_difference(nearby: Nearby) -> Example | None:
    """Find an input that behaves differently, whether or not it is shown. Returns None if there is none."""
    differing = [(case, neighbour) for case, neighbour in compared_results(nearby) if neighbour.differs]
    if not differing:
        return None
    case, neighbour = _best_first(differing)[0]
    return _example(case, replace(neighbour, by_name="", code=""))  # a rule reads nothing that is only for show


def why_not_compared(nearby: Nearby | Inconclusive) -> str:
    """Say why there is no behaviour to show. Returns "" if there is."""
    if isinstance(nearby, Inconclusive):
        return nearby.why
    if _tried_on_both_sides(nearby):
        return ""
    if nearby.gaps:
        return nearby.gaps[0].why
    if all(neighbour.variant == AS_WRITTEN for case in nearby.cases for neighbour in case.neighbours):
        return nearby.nothing_to_vary or "no nearby input that was tried reaches the changed code"
    return "on the base, the tests end before they give any input"


def compared_results(nearby: Nearby) -> list[Tried]:
    """List what both sides answered. For a refactoring, that includes the tests as they are written."""
    # A value from the changed lines can turn another test's input into the red test's own, which is no news.
    red_inputs = {case.input for case in nearby.cases if case.pinned}
    return [
        (case, neighbour)
        for case in nearby.cases
        for neighbour in case.neighbours
        if neighbour.before != NOT_GIVEN and (case.pinned or neighbour.input not in red_inputs)
        if neighbour.ended or neighbour.differs  # one that ends on neither side was not compared
    ]


def _tried_on_both_sides(nearby: Nearby) -> list[Tried]:
    return [(case, neighbour) for case, neighbour in compared_results(nearby) if neighbour.variant != AS_WRITTEN]


def _best_first(candidates: list[Tried]) -> list[Tried]:
    """Sort by kind, and within a kind by worth."""
    by_worth = sorted(candidates, key=lambda tried: worth(*tried), reverse=True)
    return sorted(by_worth, key=lambda tried: KINDS.index(kind_of_example(tried[1])))


def _example(case: NearbyCase, neighbour: Neighbour) -> Example:
    return Example(
        test=case.test,
        input=neighbour.by_name or neighbour.input,
        before=neighbour.before.text,
        after=neighbour.after.text,
        code=neighbour.code,
        kind=kind_of_example(neighbour),
    )


def shape_of(text: str) -> str:
    """Reduce each word to `a` and each number to `9`, so that `"EUR 1.50"` becomes `"a 9.9"`."""
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", text))
