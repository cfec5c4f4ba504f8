"""How strong the tests are, as the key `strength` of a verdict gives it.

A mutant is the change with one small mistake put in. The more mutants the tests fail on, the stronger they are.
"""

from dataclasses import field

from spike.checks.mutation.record import MUTATED, MutantResults
from spike.judge.observation import Inconclusive
from spike.model.frozen import frozen
from spike.model.text import agreeing, counted


@frozen
class Survivor:
    """A mutant on which every test still passes."""

    file: str
    line: int
    before: str
    after: str


@frozen
class Place:
    """A line of a changed file."""

    file: str
    line: int


@frozen
class Strength:
    """How many mutants the tests caught, and those that they missed."""

    caught: int
    survived: int
    score: float | None  # the share that was caught; None if there was nothing to mutate, or `why_not` says why
    survivors: list[Survivor]
    unneeded: list[Place]  # the hunks that can be reverted without any test failing
    not_tried: int = 0  # how many mutants were left out, for want of time unless `why_not` says otherwise
    statements: dict[str, int] = field(default_factory=dict)  # added ones, counted as mutated or by why they were not
    why_not: str = ""  # why the mutants, or the rest of them, could not be tried; empty if they could

    @property
    def said(self) -> str:
        """The score as a clause, such as "the tests caught 3 of 4 mutants"."""
        if self.why_not and self.score is None:
            return f"mutants give no score: {self.why_not}"
        total = self.caught + self.survived
        if not (total or self.not_tried):
            return "no mutant could be made"
        clause = f"the tests caught {self.caught} of {counted(total, 'mutant')}"
        if self.why_not:
            return f"{clause} ({self.not_tried} more were not tried, since {self.why_not})"
        return f"{clause} (there was no time for {self.not_tried} more)" if self.not_tried else clause

    @property
    def coverage(self) -> str:
        """A sentence on how much of the change was mutated. It is empty where that is not known."""
        total = sum(self.statements.values())
        if not total:
            return ""
        mutated = self.statements.get(MUTATED, 0)
        sentence = f"{mutated} of {counted(total, 'added statement')} {agreeing(mutated, 'was', 'were')} mutated"
        others = "; ".join(f"{count} {why}" for why, count in self.statements.items() if why != MUTATED)
        return f"{sentence} ({others})." if others else f"{sentence}."


def strength_of(results: MutantResults | Inconclusive) -> Strength:
    """Sum up what became of the mutants. Reverted hunks are listed, but do not count towards the score."""
    if isinstance(results, Inconclusive):
        return Strength(caught=0, survived=0, score=None, survivors=[], unneeded=[], why_not=results.why)
    tried = sorted(results.tried, key=lambda result: (result.file, result.line, result.after))
    mutants = [result for result in tried if result.kind == "mutant"]
    hunks = [result for result in tried if result.kind == "hunk"]
    caught = sum(mutant.fate == "caught" for mutant in mutants)
    survivors = [
        Survivor(mutant.file, mutant.line, mutant.before, mutant.after)
        for mutant in mutants
        if mutant.fate == "survived"
    ]
    return Strength(
        caught=caught,
        survived=len(survivors),
        score=caught / (caught + len(survivors)) if caught or survivors else None,
        survivors=survivors,
        unneeded=[Place(hunk.file, hunk.line) for hunk in hunks if hunk.fate == "survived"],
        not_tried=results.not_tried,
        statements=results.statements,
        why_not=results.cut_short_by,
    )
