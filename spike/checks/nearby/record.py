"""How the base and the change behave on inputs near those of the tests: `nearby.json`, and its summary."""

import re
from dataclasses import field
from functools import cached_property
from typing import Literal

from spike.checks.mutation.record import MutantResult
from spike.model.frozen import frozen
from spike.model.text import counted
from spike.model.values import Value, alike, from_json

_EXAMPLES = 5
# near: a small edit. borrowed: a value from the changed code or the test. renamed: one datum, replaced everywhere.
Edit = Literal["near", "borrowed", "renamed"]


@frozen
class Result:
    """What an assertion saw: a value as JSON, or else the name of an error, raised at `place`."""

    text: str
    json: str = "null"
    error: str | None = None
    place: str = ""

    @cached_property
    def value(self) -> Value:
        return from_json(self.json)

    @property
    def is_answer(self) -> bool:
        return self.error is None

    def is_like(self, other: "Result") -> bool:
        """Two refusals are alike, whatever their words."""
        return self.is_answer == other.is_answer and alike(self.value, other.value)


NOT_GIVEN = Result("ends before it is given this input", error="")


@frozen
class Neighbour:
    """`old` became `new`, both as JSON. `code` is a test that shows it."""

    variant: int
    edit: Edit
    old: str
    new: str
    input: str
    before: Result
    after: Result
    steady: bool = True
    code: str = ""

    @property
    def differs(self) -> bool:
        return self.steady and self.before != NOT_GIVEN and not self.before.is_like(self.after)


@frozen
class Case:
    """One assertion of one test, on the inputs that the test gives it. `inputs` and `answer` are JSON."""

    test: str
    pinned: bool
    input: str
    inputs: list[str]
    answer: str
    before: Result
    after: Result
    neighbours: list[Neighbour] = field(default_factory=list)

    @property
    def turned_green(self) -> bool:
        return self.pinned and not self.before.is_like(self.after)

    def steady(self, edit: Edit = "near") -> list[Neighbour]:
        return [each for each in self.neighbours if each.steady and each.edit == edit]


@frozen
class Alteration:
    """A run with one added literal changed. `needed`: the case's result moved. `reached`: the variants that moved."""

    case: int
    place: str
    needed: bool
    reached: list[int]
    of_key: bool = True  # the literal spells an input, and not the answer


@frozen
class Nearby:
    """`why_not`: why there are no cases. `planned` and `wanted` differ if there was no time for all variants."""

    cases: list[Case] = field(default_factory=list)
    alterations: list[Alteration] = field(default_factory=list)
    why_not: str = ""
    confined: bool = False
    planned: int = 0
    wanted: int = 0
    control: list[MutantResult] = field(default_factory=list)  # of a refactoring: would these inputs show a fault?


@frozen
class Example:
    test: str
    input: str
    before: str
    after: str
    code: str = ""


@frozen
class Behaviour:
    tried: int
    changed: int
    unsteady: int
    examples: list[Example]
    not_tried: int = 0  # for want of time

    @property
    def said(self) -> str:
        share = f"{self.changed or 'none'} of {counted(self.tried, 'nearby input')}"
        left_out = [f"{self.unsteady} gave unsteady results"] * bool(self.unsteady)
        left_out += [f"there was no time for {self.not_tried} more"] * bool(self.not_tried)
        aside = f" ({'; '.join(left_out)})" if left_out else ""
        return f"Besides the test's own input, {share} behave{'s' * (self.changed < 2)} differently{aside}"


def why_not_compared(nearby: Nearby) -> str:
    return nearby.why_not or "on the base, the tests end before they give any input" * (not behaviour_of(nearby))


def behaviour_of(nearby: Nearby) -> Behaviour | None:
    # A value from the changed lines can turn another test's input into the red test's own.
    own = {case.input for case in nearby.cases if case.pinned}
    found = [(case, each) for case in nearby.cases for each in case.neighbours if each.before != NOT_GIVEN]
    found = [(case, each) for case, each in found if case.pinned or each.input not in own]
    if not (tried := {each.variant for _, each in found}):
        return None
    differing = [(case, each) for case, each in found if each.differs]
    changed = {each.variant for _, each in differing}
    unsteady = {each.variant for _, each in found if not each.steady} - changed
    ran = len({each.variant for case in nearby.cases for each in case.neighbours})
    examples = [
        Example(case.test, each.input, each.before.text, each.after.text, each.code)
        for case, each in _most_telling(differing)
    ]
    return Behaviour(len(tried), len(changed), len(unsteady), examples, nearby.wanted - ran)


def _most_telling(differing: list[tuple[Case, Neighbour]]) -> list[tuple[Case, Neighbour]]:
    """First those that the old code answered or refused by itself, then those unlike any chosen, then short ones."""
    chosen: list[tuple[Case, Neighbour]] = []

    def rank(pair: tuple[Case, Neighbour]) -> tuple[object, ...]:
        case, each = pair
        crashed = re.fullmatch(
            r"(?:Type|Name|Attribute|Import|Reference|NotImplemented)Error|", each.before.error or "-"
        )
        traits = _traits(each)
        likeness = sum(len(traits & _traits(other)) for _, other in chosen)
        return bool(crashed), likeness, not case.pinned, len(each.input + each.before.text + each.after.text)

    while differing and len(chosen) < _EXAMPLES:
        chosen.append(best := min(differing, key=rank))
        differing = [
            pair for pair in differing if pair[1].variant != best[1].variant and pair[1].input != best[1].input
        ]
    return chosen


def _traits(each: Neighbour) -> set[tuple[object, ...]]:
    def shape(text: str) -> str:
        return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", text))

    return {("input", each.old), ("shape", shape(each.new)), ("turn", shape(each.before.text), shape(each.after.text))}
