"""Finding the *idle* variants: those that do not change what reaches the changed code, and so tell nothing.

A variant is a test with other values for some of its inputs, and a site is the expression that gives one. A checkpoint
is one run of an assertion, or the end of a test. An *arrival* is a moment at which a run comes to a changed line.

Whatever is in doubt is not idle: a difference between the two sides always counts, and so does each variant of a test
whose arrivals cannot be seen.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto

from spike.checks.nearby.cases import Checkpoint, Planned, TreeTraces
from spike.checks.nearby.record import NOT_GIVEN, Result
from spike.model.frozen import frozen
from spike.model.traces import AS_WRITTEN, Arrival, Given, Seen, Trace
from spike.model.values import Value, kind_of, pairs

ALL_ARE_IDLE = "no nearby input that was tried changes what reaches the changed code"
_MOST_CHECKPOINTS = 100  # after an input, at which its effect is looked for


class Effect(Enum):
    """What a variant did."""

    TELLING = auto()
    ASTRAY = auto()  # it broke the test's set-up, or went past the changed lines
    UNNOTICED = auto()  # it came to them with the same values as the test itself, and no result moved


class Course:
    """One test as it is written: where its inputs, arrivals and checkpoints lie among its events."""

    def __init__(self, trace: Trace, checkpoints: list[Checkpoint]) -> None:
        self.digests = {arrival.digest for arrival in trace.arrivals} - {""}
        self._checkpoints = checkpoints
        self._arrivals = [arrival.after for arrival in trace.arrivals]
        events = list(enumerate(trace.events))
        self._inputs = {(event.site, event.turn): place for place, event in events if isinstance(event, Given)}
        self._places = [*(place for place, event in events if isinstance(event, Seen)), len(events)]

    def checkpoints_after(self, inputs: Iterable[Given]) -> list[Checkpoint]:
        """List the checkpoints that follow the first of these inputs."""
        return self._checkpoints_from(self._place_of(inputs))

    def checkpoints_after_the_change(self, inputs: Iterable[Given]) -> list[Checkpoint]:
        """List those that follow the next arrival after the first of these inputs. There may be no such arrival."""
        following = bisect_left(self._arrivals, self._place_of(inputs) + 1)
        return self._checkpoints_from(self._arrivals[following]) if following < len(self._arrivals) else []

    def _place_of(self, inputs: Iterable[Given]) -> int:
        return min(self._inputs[given.site, given.turn] for given in inputs)

    def _checkpoints_from(self, place: int) -> list[Checkpoint]:
        first = bisect_left(self._places, place)
        return self._checkpoints[first : first + _MOST_CHECKPOINTS]


@frozen
class Sieve:
    """Sorts out variants by what the two sides have answered so far."""

    courses: dict[str, Course]  # by test
    on_base: TreeTraces
    on_change: TreeTraces
    is_a_fix: bool  # and no refactoring
    has_a_spelt_answer: Callable[[Checkpoint], bool]  # the added code spells what it expects

    def idle_among(self, plan: Sequence[Planned]) -> set[int]:
        """Give the numbers of the idle variants. One that has not run on both sides is not among them."""
        sides = (self.on_base, self.on_change)
        ran = [planned for planned in plan if all(side.traces_of(planned.variant) for side in sides)]
        effects = {planned.variant.number: self._effect_of(planned) for planned in ran}
        telling = [planned for planned in ran if effects[planned.variant.number] is Effect.TELLING]
        live_sites = set(map(site_of, telling))

        idle = set()
        astray_by_site: dict[object, list[Planned]] = {}
        for planned in ran:
            effect = effects[planned.variant.number]
            # Where other values at its site do matter, one that changes nothing shows how far an answer holds.
            is_at_a_dead_site = effect is Effect.UNNOTICED and site_of(planned) not in live_sites
            if effect is Effect.ASTRAY:
                astray_by_site.setdefault(site_of(planned), []).append(planned)
            elif is_at_a_dead_site and not self._shows_that_no_input_matters(planned, telling):
                idle.add(planned.variant.number)
        for site, astray in astray_by_site.items():
            kept = self._answered_by_older_code(astray) if site in live_sites else []
            idle.update(planned.variant.number for planned in astray if planned not in kept)
        return idle

    def moves_a_result(self, planned: Planned) -> bool:
        """Tell whether a variant gets, on either side, another result than the test's own inputs do."""
        return self._moves_a_result(planned, self.courses[planned.variant.test].checkpoints_after(planned.group))

    def _effect_of(self, planned: Planned) -> Effect:
        variant = planned.variant
        course = self.courses[variant.test]
        trace = self.on_change.traces_of(variant)[0]
        if self._tells_the_sides_apart(planned, course.checkpoints_after(variant.inputs)):
            return Effect.TELLING
        watching = course.checkpoints_after_the_change(variant.inputs)
        if not watching:
            return self._effect_without_an_arrival(planned, trace)
        arrivals = _arrivals_before(watching[0], trace)
        if not arrivals:
            return Effect.ASTRAY
        brings_other_values = any(arrival.digest not in course.digests for arrival in arrivals)
        # That nothing moves is just what a renamed datum is meant to show.
        if brings_other_values or planned.edit == "renamed" or self._moves_a_result(planned, watching):
            return Effect.TELLING
        return Effect.UNNOTICED

    def _effect_without_an_arrival(self, planned: Planned, trace: Trace) -> Effect:
        """Judge an input after which the test itself comes to no changed line. It may read what those have made."""
        course = self.courses[planned.variant.test]
        checkpoint = self._checkpoint_of(planned)
        if any(arrival.after for arrival in trace.arrivals):
            return Effect.TELLING
        if self._ends_in_the_tests_own_code(planned, checkpoint):
            return Effect.ASTRAY
        can_see_arrivals = any(other.digests for other in self.courses.values())
        if not (can_see_arrivals and self.is_a_fix):
            return Effect.TELLING
        has_other_inputs = bool(course.checkpoints_after_the_change([*checkpoint.earlier, *planned.group]))
        own_checkpoints = [each for each in course.checkpoints_after(planned.group) if each.inputs is planned.group]
        is_fixed_here = any(self._differ(each, AS_WRITTEN) for each in own_checkpoints)
        return Effect.TELLING if is_fixed_here and not has_other_inputs else Effect.ASTRAY

    def _tells_the_sides_apart(self, planned: Planned, checkpoints: list[Checkpoint]) -> bool:
        """Tell whether the sides differ, other than by a failure of the base that the test's own inputs meet too."""
        if self.on_base.is_cut_short(planned.variant) != self.on_change.is_cut_short(planned.variant):
            return True
        number = planned.variant.number
        return any(
            self._differ(checkpoint, number)
            and (_moves(self.on_base, checkpoint, number) or not self._differ(checkpoint, AS_WRITTEN))
            for checkpoint in checkpoints
        )

    def _differ(self, checkpoint: Checkpoint, variant: int) -> bool:
        before = _first_result(self.on_base, checkpoint, variant)
        after = _first_result(self.on_change, checkpoint, variant)
        return before is not None and after is not None and before.differs_from(after)

    def _moves_a_result(self, planned: Planned, checkpoints: list[Checkpoint]) -> bool:
        sides = (self.on_change, self.on_base)
        return any(_moves(side, checkpoint, planned.variant.number) for checkpoint in checkpoints for side in sides)

    def _ends_in_the_tests_own_code(self, planned: Planned, checkpoint: Checkpoint) -> bool:
        """Tell whether an error was raised in the file that gave the input, as by `Decimal("type")`."""
        result = _first_result(self.on_change, checkpoint, planned.variant.number)
        files = {given.site.rpartition(":")[0] for given in planned.variant.inputs}
        return result is not None and bool(result.error) and result.place.rpartition(":")[0] in files

    def _shows_that_no_input_matters(self, planned: Planned, telling: list[Planned]) -> bool:
        """Tell whether an unnoticed variant is kept since there are no others, and the lack of any effect is news.

        Code may take its input from where no digest looks, such as the request of a web framework.
        """
        if not self.is_a_fix:
            return all(other.variant.test != planned.variant.test for other in telling)
        watching = self.courses[planned.variant.test].checkpoints_after_the_change(planned.variant.inputs)
        is_alone = all(other.group is not planned.group or other.edit == "renamed" for other in telling)
        return is_alone and any(each.inputs is planned.group and self.has_a_spelt_answer(each) for each in watching)

    def _answered_by_older_code(self, astray: list[Planned]) -> list[Planned]:
        """Keep the variants that show a spelt answer to hold only for a range, as a cap under an older `if` does.

        Older code turns them aside, and works out several answers of the same shape for them.
        """
        for checkpoint in self.courses[astray[0].variant.test].checkpoints_after(astray[0].group):
            usual = _first_result(self.on_change, checkpoint, AS_WRITTEN)
            if not (usual and checkpoint.inputs is astray[0].group and self.has_a_spelt_answer(checkpoint)):
                continue
            results = [(each, _first_result(self.on_change, checkpoint, each.variant.number)) for each in astray]
            answered = [
                (planned, result)
                for planned, result in results
                if result and result.is_answer and _shape_of(result.value) == _shape_of(usual.value)
            ]
            if len({result.json for _, result in answered}) > 1:
                return [planned for planned, _ in answered]
        return []

    def _checkpoint_of(self, planned: Planned) -> Checkpoint:
        return self.courses[planned.variant.test].checkpoints_after(planned.group)[0]


def courses_of(traces: Iterable[Trace], checkpoints: Iterable[Checkpoint]) -> dict[str, Course]:
    """Lay out each of the tests as it is written."""
    by_test: dict[str, list[Checkpoint]] = {}
    for checkpoint in checkpoints:
        by_test.setdefault(checkpoint.test, []).append(checkpoint)
    return {trace.test: Course(trace, by_test.get(trace.test, [])) for trace in traces}


def site_of(planned: Planned) -> object:
    """Make a key for the inputs that a variant replaces. Those of one group share a list, hence the `id`."""
    return id(planned.group), *(given.site for given in planned.variant.inputs)


def _arrivals_before(checkpoint: Checkpoint, trace: Trace) -> list[Arrival]:
    """List a variant's arrivals from its first event, which is the replaced input, to a checkpoint or its end."""
    places = (
        place
        for place, event in enumerate(trace.events)
        if isinstance(event, Seen) and checkpoint.seen
        if (event.assertion, event.turn) == (checkpoint.seen.assertion, checkpoint.seen.turn)
    )
    end = next(places, len(trace.events))
    return [arrival for arrival in trace.arrivals if 0 < arrival.after <= end]


def _first_result(side: TreeTraces, checkpoint: Checkpoint, variant: int) -> Result | None:
    return next((result for result in side.results(checkpoint, variant)[:1] if result != NOT_GIVEN), None)


def _moves(side: TreeTraces, checkpoint: Checkpoint, variant: int) -> bool:
    """Tell whether a side gives this variant something else than it gives the test's own inputs."""
    usual = _first_result(side, checkpoint, AS_WRITTEN)
    varied = _first_result(side, checkpoint, variant)
    return usual is not None and varied is not None and varied.differs_from(usual)


def _shape_of(value: Value) -> object:
    """Give a value's kind, with the names of its fields or the punctuation of its text."""
    kind = kind_of(value)
    if kind in ("text", "bytes"):
        return kind, set(re.findall(r"[^\w\s.-]", value if kind == "text" else value[1]))
    return kind, [name for name, _ in pairs(value)] if kind in ("dict", "object") else []
