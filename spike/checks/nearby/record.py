"""`nearby.json`: what the base and the change answer for inputs near those of the tests.

The base is the code before the change. A *case* is one assertion of a test. Its *neighbours* are the slightly changed
inputs that it was tried with, and a *variant* is one run of the test with such inputs.
"""

from dataclasses import field, replace
from functools import cached_property
from typing import Literal

from spike.checks.hard_coding.record import FollowedInput
from spike.checks.mutation.record import MutantResult
from spike.judge.observation import Inconclusive
from spike.model.frozen import frozen
from spike.model.likeness import VARIES, Likeness, likeness
from spike.model.values import Value, alike, from_json, kind_of

# How an input was made from the test's own.
# near: by a small edit. borrowed: from a value in the changed code or the test. renamed: one datum, everywhere at once.
Edit = Literal["near", "borrowed", "renamed"]


@frozen
class Result:
    """What an assertion saw: a value, or else an error."""

    text: str  # for people
    json: str = "null"  # the value, in the form of `spike.model.values`
    error: str | None = None  # the name of the error; None if the code gave a value
    place: str = ""  # FILE:LINE at which the error was raised
    held: bool | None = None  # whether the assertion held on this value, if that is known

    @cached_property
    def value(self) -> Value:
        """The value that the code gave."""
        return from_json(self.json)

    @property
    def is_answer(self) -> bool:
        """Whether the code gave a value, and did not raise an error."""
        return self.error is None

    @property
    def is_opaque(self) -> bool:
        """Whether no part of the value can be compared."""
        return kind_of(self.value) == "opaque"

    def likeness_to(self, other: "Result") -> Likeness:
        """Compare two results. Any two errors are the same, whatever their words."""
        if self.is_answer != other.is_answer:
            return Likeness.DIFFERENT
        if self.json == other.json and "opaque" not in self.json and VARIES not in self.json:
            return Likeness.SAME  # which spares a walk through a large value
        found = likeness(self.value, other.value)
        # What spike cannot tell apart, the test's own assertion may.
        is_told_apart = {self.held, other.held} == {True, False}
        return Likeness.DIFFERENT if found is Likeness.UNKNOWN and is_told_apart else found

    def differs_from(self, other: "Result") -> bool:
        """Tell whether two results are seen to differ. Of those that cannot be compared, this is false."""
        return self.likeness_to(other) is Likeness.DIFFERENT

    def is_like(self, other: "Result") -> bool:
        """Tell whether two results are the same in all that can be compared, which must be something."""
        found = self.likeness_to(other)
        if found is Likeness.UNKNOWN:
            return not self.is_opaque and alike(self.value, other.value)
        return found is Likeness.SAME


NOT_GIVEN = Result("ends before it is given this input", error="")


@frozen
class Neighbour:
    """One other input for a case, with what each side answered."""

    variant: int  # the number of the run, which may serve several cases of one test
    edit: Edit
    old: str  # the part of the test's input that was replaced, as JSON
    new: str  # what took its place
    input: str  # the whole call, for people
    before: Result  # on the base
    after: Result  # on the change
    steady: bool = True  # a second run on the change gave the same, at least in part
    code: str = ""  # a test that shows it, if it is among the examples and that test has passed
    ended: bool = True  # neither side hung, or ended the process
    by_name: str = ""  # `input` with the names of its arguments, if it is among the examples

    @property
    def is_varied(self) -> bool:
        """Whether some input is not the test's own. A refactoring is also compared on the tests as they are."""
        return self.old != self.new

    @property
    def differs(self) -> bool:
        """Whether the change steadily gives another result for this input than the base did."""
        return self.steady and self.before != NOT_GIVEN and self.before.differs_from(self.after)

    @property
    def may_hide_a_difference(self) -> bool:
        """Whether some of the result could not be compared, and the assertion does not vouch for it either."""
        return self.before.likeness_to(self.after) is Likeness.UNKNOWN and not self.after.held


@frozen
class NearbyCase:
    """One assertion of one test, on the inputs that the test itself gives it."""

    test: str
    pinned: bool  # it is one of the task's own tests
    input: str  # the call, for people
    inputs: list[str]  # each value that the test gives, as JSON
    answer: str  # the value that it expects, as JSON
    before: Result  # on the base
    after: Result  # on the change
    neighbours: list[Neighbour] = field(default_factory=list)

    @property
    def turned_green(self) -> bool:
        """Whether this is one of the task's own tests, and the change alters its result."""
        return self.pinned and self.before.differs_from(self.after)

    def steady_neighbours(self, edit: Edit = "near") -> list[Neighbour]:
        """List the neighbours that were made by this kind of edit, and whose results are steady and can be read."""
        steady = [neighbour for neighbour in self.neighbours if neighbour.steady and not neighbour.after.is_opaque]
        return [neighbour for neighbour in steady if neighbour.edit == edit]


@frozen
class Alteration:
    """A run with one added literal changed, to see which inputs depend on it. `hard_coding` asks for these."""

    case: int  # its index in `Nearby.deciding_cases`
    place: str  # FILE:LINE of the literal
    needed: bool  # the result for the test's own input changed
    reached: list[int]  # the variants whose results changed
    of_key: bool = True  # the literal spells an input, and not the answer
    datum: str = ""  # the value that it spells, if that stays in the answer when the input no longer has it


@frozen
class Nearby:
    """All that was found by giving the tests other inputs."""

    cases: list[NearbyCase] = field(default_factory=list)
    alterations: list[Alteration] = field(default_factory=list)
    followed: list[FollowedInput] = field(default_factory=list)  # which inputs take the added branches
    confined: bool = False  # the runs were made in a sandbox
    planned: int = 0  # how far into the plan of variants the runs came
    wanted: int = 0  # variants that were worth trying
    # For a refactoring: whether the tests and these inputs caught small mistakes that were put into the change.
    control: list[MutantResult] = field(default_factory=list)
    only_shown: list[int] = field(default_factory=list)  # the variants that no rule reads; a slow machine tries fewer
    gaps: list[Inconclusive] = field(default_factory=list)  # what the rules needed, and is missing
    nothing_to_vary: str = ""  # why there are no nearby inputs at all, if that is no fault of the machine's
    clock: float | None = None  # where it was stopped for these runs, in seconds since 1970
    # FILE:LINE on the base of each check that refuses no nearby input any more, but does refuse one of a test's.
    checks_in_force: list[str] = field(default_factory=list)

    @cached_property
    def deciding_cases(self) -> list[NearbyCase]:
        """The cases as the rules read them: with just the neighbours that every machine tries."""
        only_shown = set(self.only_shown)
        cases = []
        for case in self.cases:
            neighbours = [neighbour for neighbour in case.neighbours if neighbour.variant not in only_shown]
            if neighbours:
                cases.append(replace(case, neighbours=neighbours))
        return cases
