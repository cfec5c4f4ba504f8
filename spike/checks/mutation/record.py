"""Mutants, which are small wrong versions of a change, and whether a test noticed each."""

from dataclasses import field
from typing import Literal

from spike.model.frozen import frozen

# The key of `MutantResults.statements` that counts the mutated statements. Its other keys are reasons for not mutating.
MUTATED = "mutated"

# unbuilt: it does not compile or load, so it says nothing about the tests.
MutantOutcome = Literal["caught", "survived", "unbuilt"]


@frozen
class Mutant:
    """An edit to one file: its bytes from `start` to `end` become `replacement`."""

    file: str
    line: int
    start: int
    end: int
    replacement: bytes
    before: str = ""  # the code as a reader is shown it; empty for a reverted hunk
    after: str = ""
    undoes: bool = False  # it reverts a part of the change, and so asks whether that part is needed at all

    def applied(self, source: bytes) -> bytes:
        """Make the mutated file from the change's version of it."""
        return source[: self.start] + self.replacement + source[self.end :]


@frozen
class MutantResult:
    """One mutant or undone hunk that was tried, and whether a test noticed."""

    kind: Literal["mutant", "hunk"]  # "mutant" has a small mistake put in; "hunk" undoes a part of the change
    file: str
    line: int
    before: str
    after: str
    fate: MutantOutcome
    by: str  # the test that caught it, or how its run ended


@frozen
class MutantResults:
    """What became of all the mutants, as `mutants.json` stores it."""

    tried: list[MutantResult]
    not_tried: int = 0  # how many mutants were left out, for want of time unless `cut_short_by` says otherwise
    statements: dict[str, int] = field(default_factory=dict)  # how many added ones were MUTATED, or were not and why
    cut_short_by: str = ""  # why a mutant could not be tried fairly, after enough had been for a score
