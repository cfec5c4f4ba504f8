"""Spending the share of the idle variants on edits that matter. It goes by results and counts alone.

A variant is a test with other values for some of its inputs, and an *idle* one told nothing. A *group* is the inputs
that a test gives in a row. A *spot* is the part of one input that an edit changes, such as one word of a URL.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from itertools import count, islice

from spike.checks.nearby.cases import Planned
from spike.checks.nearby.idle import Sieve, site_of
from spike.checks.nearby.variants import in_turn
from spike.model.frozen import frozen
from spike.model.traces import Given
from spike.model.values import COLLECTIONS, Value, from_json, kind_of

_PIECE = re.compile(r"\w+|\W")
_MOST_ROUNDS = 2
_WORTH_A_RUN = 1 / 2  # the share of idle variants, among those that are only shown
_STARVED = 1 / 3  # a group that loses a smaller share is not worth another run
_PROMISING = 1 / 2  # the share of a spot's variants that were not idle
_THE_WHOLE = "whole"  # the spot of an edit that gives a value another shape


@frozen
class Choice:
    """The variants that count, and those that were planned to find them."""

    plan: list[Planned]  # all that are not idle
    deciding: list[Planned]  # those of them that the rules read
    deciding_or_idle: list[Planned]  # all that ran for the rules' sake
    sampled: list[Planned]  # those that run, in this order, as far as there is time for


class Chooser:
    """Drops the idle variants of a plan, and finds others.

    `edits_of` gives all that could be tried for a group, the worthiest first. `sieve` gives one for the runs so far.
    """

    def __init__(
        self,
        plan: Sequence[Planned],
        edits_of: Callable[[list[Given]], Iterator[Planned]],
        sieve: Callable[[], Sieve],
    ) -> None:
        self._first_plan = list(plan)
        self._plan = list(plan)
        self._edits_of = edits_of
        self._sieve = sieve
        self._numbers = count(max(planned.variant.number for planned in plan) + 1)

    def for_the_rules(self, deciding: Sequence[Planned], run: Callable[[list[Planned]], None]) -> Choice:
        """Replace the idle among the deciding variants. No other has a say, since a slow machine may skip it."""
        tried = list(deciding)
        newest = tried
        idle = self._sieve().idle_among(tried)
        for _ in range(_MOST_ROUNDS):
            lost = [planned for planned in newest if planned.variant.number in idle]
            newest = self._in_place_of(lost, tried, idle, may_move=len(deciding) == len(self._first_plan))
            if not newest:
                break
            run(newest)
            tried = sorted([*tried, *newest], key=lambda planned: planned.variant.number)
            idle = self._sieve().idle_among(tried)

        if len(tried) < len(self._plan):
            idle |= self._sieve().idle_among(self._plan) - {planned.variant.number for planned in tried}
        return Choice(_without(self._plan, idle), _without(tried, idle), tried, self._first_plan)

    def to_be_shown(self, run: Callable[[list[Planned]], None]) -> Choice:
        """Replace the idle variants of a plan that decides nothing, if they are so many as to be worth a run."""
        idle = self._sieve().idle_among(self._plan)
        if len(idle) > _WORTH_A_RUN * len(self._plan):
            lost = [planned for planned in self._plan if planned.variant.number in idle]
            if further := self._in_place_of(lost, self._first_plan, idle, may_move=True):
                run(further)
                return self.as_it_stands()
        return Choice(_without(self._plan, idle), [], [], self._plan)

    def as_it_stands(self) -> Choice:
        """Drop the idle variants of a plan that decides nothing."""
        return Choice(_without(self._plan, self._sieve().idle_among(self._plan)), [], [], self._plan)

    def _in_place_of(
        self, lost: Sequence[Planned], tried: Sequence[Planned], idle: Collection[int], may_move: bool
    ) -> list[Planned]:
        """Choose a variant for each that is `lost`, from the same group. If it `may_move`, another group will do."""
        groups = {id(planned.group): planned.group for planned in tried}
        sizes = Counter(id(planned.group) for planned in [*_without(tried, idle), *lost])
        losses = Counter(id(planned.group) for planned in lost)
        starved = {key: loss for key, loss in losses.items() if loss >= _STARVED * sizes[key]}
        sieve = self._sieve()
        untried = {key: self._untried(group, tried, idle, sieve) for key, group in groups.items()}

        chosen = [planned for key, loss in starved.items() for planned in islice(untried[key], loss)]
        if may_move:
            chosen += islice(in_turn(untried.values()), sum(starved.values()) - len(chosen))
        return list(map(self._entered, chosen))

    def _untried(
        self, group: list[Given], tried: Sequence[Planned], idle: Collection[int], sieve: Sieve
    ) -> Iterator[Planned]:
        """Yield a group's further edits, but none at a spot that told nothing.

        First come those at spots that mostly told something, in inputs on which a result depends.
        """
        of_the_group = [planned for planned in tried if planned.group is group]
        outcomes: dict[object, list[bool]] = {}
        for planned in of_the_group:
            for key in (_spot_of(planned), site_of(planned)):
                outcomes.setdefault(key, []).append(planned.variant.number not in idle)
        tried_inputs = [planned.variant.inputs for planned in of_the_group]
        moving = {site_of(planned) for planned in _without(of_the_group, idle) if sieve.moves_a_result(planned)}

        doubtful = []
        for planned in self._edits_of(group):
            if planned.variant.inputs in tried_inputs or planned.edit == "renamed":
                continue
            told = outcomes.get(_spot_of(planned)) or outcomes.get(site_of(planned)) or [True]
            if sum(told) >= _PROMISING * len(told) and site_of(planned) in moving:
                yield planned
            elif any(told):
                doubtful.append(planned)
        yield from doubtful

    def _entered(self, further: Planned) -> Planned:
        """Give a variant its number. If the plan has it already, it may have run too."""
        for planned in self._plan:
            if planned.group is further.group and planned.variant.inputs == further.variant.inputs:
                return planned
        numbered = replace(further, variant=replace(further.variant, number=next(self._numbers)))
        self._plan.append(numbered)
        return numbered


def _without(plan: Sequence[Planned], numbers: Collection[int]) -> list[Planned]:
    return [planned for planned in plan if planned.variant.number not in numbers]


def _spot_of(planned: Planned) -> object:
    new = planned.variant.inputs[0]
    old = next((given for given in planned.group if (given.site, given.turn) == (new.site, new.turn)), new)
    return site_of(planned), _way_to_the_edit(from_json(old.value), from_json(new.value))


def _way_to_the_edit(old: Value, new: Value) -> tuple[object, ...]:
    """Number the member, or the piece of a text, in which two values differ, at each level."""
    if isinstance(old, str) and isinstance(new, str):
        old_parts, new_parts = _PIECE.findall(old), _PIECE.findall(new)
    elif kind_of(old) == kind_of(new) and kind_of(old) in COLLECTIONS:
        old_parts, new_parts = list(old), list(new)
    else:
        return ()
    places = [place for place, pair in enumerate(zip(old_parts, new_parts, strict=False)) if pair[0] != pair[1]]
    if len(old_parts) != len(new_parts) or len(places) != 1:
        return (_THE_WHOLE,)
    [place] = places
    return (place,) if isinstance(old, str) else (place, *_way_to_the_edit(old_parts[place], new_parts[place]))
