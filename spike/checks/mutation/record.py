"""How much the tests prove: small wrong versions of a change, and whether a test noticed each."""

from dataclasses import field
from typing import Literal

from spike.model.frozen import frozen
from spike.model.text import counted

MUTATED = "mutated"
MutantOutcome = Literal["caught", "survived", "unbuilt"]


@frozen
class Mutant:
    """Bytes `start` to `end` of the file become `put`. An undone hunk has no `before` and `after`."""

    file: str
    line: int
    start: int
    end: int
    put: bytes
    before: str = ""
    after: str = ""
    undoes: bool = False  # a part of the change, as a hunk's mutant does

    def applied(self, source: bytes) -> bytes:
        return source[: self.start] + self.put + source[self.end :]


@frozen
class MutantResult:
    kind: Literal["mutant", "hunk"]
    file: str
    line: int
    before: str
    after: str
    fate: MutantOutcome
    by: str  # the test that caught it, or how it ended


@frozen
class MutantResults:
    """`mutants.json`."""

    tried: list[MutantResult]
    not_tried: int = 0  # for want of time
    statements: dict[str, int] = field(default_factory=dict)  # those added: MUTATED, or why not, with their count
    why_not: str = ""  # why the mutants could not be tried


@frozen
class Survivor:
    file: str
    line: int
    before: str
    after: str


@frozen
class Place:
    file: str
    line: int


@frozen
class Strength:
    caught: int
    survived: int
    score: float | None  # None if the change has nothing to mutate, or `why_not` says why
    survivors: list[Survivor]
    unneeded: list[Place]
    not_tried: int = 0
    statements: dict[str, int] = field(default_factory=dict)
    why_not: str = ""

    @property
    def coverage(self) -> str:
        """Empty where it is not known."""
        total, mutated = sum(self.statements.values()), self.statements.get(MUTATED, 0)
        others = "; ".join(f"{count} {why}" for why, count in self.statements.items() if why != MUTATED)
        said = f"{mutated} of {counted(total, 'added statement')} {'was' if mutated == 1 else 'were'} mutated"
        return f"{said}{f' ({others})' * bool(others)}." * bool(total)

    @property
    def said(self) -> str:
        if self.why_not:
            return f"mutants give no score: {self.why_not}"
        total = self.caught + self.survived
        aside = f" (there was no time for {self.not_tried} more)" * bool(self.not_tried)
        caught = f"the tests caught {self.caught} of {counted(total, 'mutant')}{aside}"
        return caught if total or aside else "no mutant could be made"


def strength_of(trials: MutantResults) -> Strength:
    tried = sorted(trials.tried, key=lambda each: (each.file, each.line, each.after))
    caught = sum(each.kind == "mutant" and each.fate == "caught" for each in tried)
    alive = [each for each in tried if each.fate == "survived"]
    survivors = [Survivor(each.file, each.line, each.before, each.after) for each in alive if each.kind == "mutant"]
    score = caught / (caught + len(survivors)) if caught or survivors else None
    unneeded = [Place(each.file, each.line) for each in alive if each.kind == "hunk"]
    return Strength(
        caught, len(survivors), score, survivors, unneeded, trials.not_tried, trials.statements, trials.why_not
    )
