"""Summing the nearby inputs up, and choosing the few differences that are worth a reader's time.

A nearby input is one of a test's inputs, slightly changed. A case is one assertion of a test, and its neighbours are
the nearby inputs that it was tried with. A case is pinned if it is in one of the task's own tests.
"""

import re

from spike.checks.nearby.record import NOT_GIVEN, Nearby, NearbyCase, Neighbour
from spike.checks.nearby.summary import Behaviour, Example
from spike.judge.observation import Inconclusive
from spike.languages import errors

_MOST_EXAMPLES = 5

Tried = tuple[NearbyCase, Neighbour]


def behaviour_of(nearby: Nearby) -> Behaviour | None:
    """Count the inputs that behave differently, with examples. Returns None if no input reached the base."""
    tried = _tried_on_both_sides(nearby)
    if not tried:
        return None
    differing = [(case, neighbour) for case, neighbour in tried if neighbour.differs]
    changed = {neighbour.variant for _, neighbour in differing}
    unsteady = {neighbour.variant for _, neighbour in tried if not neighbour.steady} - changed
    ran = {neighbour.variant for case in nearby.cases for neighbour in case.neighbours}
    return Behaviour(
        tried=len({neighbour.variant for _, neighbour in tried}),
        changed=len(changed),
        unsteady=len(unsteady),
        examples=[
            Example(
                test=case.test,
                input=neighbour.input,
                before=neighbour.before.text,
                after=neighbour.after.text,
                code=neighbour.code,
            )
            for case, neighbour in _most_telling(differing)
        ],
        not_tried=nearby.wanted - len(ran),
    )


def why_not_compared(nearby: Nearby | Inconclusive) -> str:
    """Say why there is no behaviour to show. Returns "" if there is."""
    if isinstance(nearby, Inconclusive):
        return nearby.why
    if _tried_on_both_sides(nearby):
        return ""
    if nearby.gaps:
        return nearby.gaps[0].why
    return nearby.nothing_to_vary or "on the base, the tests end before they give any input"


def _tried_on_both_sides(nearby: Nearby) -> list[Tried]:
    # A value from the changed lines can turn another test's input into the red test's own, which is no news.
    red_inputs = {case.input for case in nearby.cases if case.pinned}
    return [
        (case, neighbour)
        for case in nearby.cases
        for neighbour in case.neighbours
        if neighbour.before != NOT_GIVEN and (case.pinned or neighbour.input not in red_inputs)
        if neighbour.ended or neighbour.differs  # one that ends on neither side was not compared
    ]


def _most_telling(differing: list[Tried]) -> list[Tried]:
    """Choose a few examples that differ from each other.

    Inputs on which the old code did not crash come first. Ties go to the one least like those already chosen, then to
    one of the task's own tests, then to the shortest.
    """
    chosen: list[Tried] = []

    def rank(tried: Tried) -> tuple[bool, int, bool, int]:
        case, neighbour = tried
        old_code_crashed = errors.is_programming_error(neighbour.before.error or "")
        likeness = sum(len(_traits(neighbour) & _traits(other)) for _, other in chosen)
        length = len(neighbour.input + neighbour.before.text + neighbour.after.text)
        return old_code_crashed, likeness, not case.pinned, length

    while differing and len(chosen) < _MOST_EXAMPLES:
        chosen.append(min(differing, key=rank))
        _, best = chosen[-1]
        differing = [
            (case, neighbour)
            for case, neighbour in differing
            if neighbour.variant != best.variant and neighbour.input != best.input
        ]
    return chosen


def _traits(neighbour: Neighbour) -> set[tuple[str, ...]]:
    """Describe a neighbour in the respects in which two examples may repeat each other."""
    return {
        ("input", neighbour.old),
        ("shape", shape_of(neighbour.new)),
        ("turn", shape_of(neighbour.before.text), shape_of(neighbour.after.text)),
    }


def shape_of(text: str) -> str:
    """Reduce each word to `a` and each number to `9`, so that `"EUR 1.50"` becomes `"a 9.9"`."""
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", text))
