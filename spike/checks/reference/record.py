"""How a change compares with a solution that is known to be right: `reference.json`, and its summary."""

from dataclasses import field

from spike.checks.nearby.record import NOT_GIVEN, Result
from spike.model.frozen import frozen
from spike.model.text import counted

_EXAMPLES = 5
UNFIT_SOLUTION = "The case's solution does not apply, so nothing was compared with it."
BREAKS, LEAVES_UNFIXED, ALL_DIFFER = "breaks what worked", "leaves unfixed", "all three differ"


@frozen
class Answers:
    """What three trees gave for one input. `near` is the test's own input, if this one is a small edit of it."""

    test: str
    input: str
    base: Result
    reference: Result
    change: Result
    near: str = ""

    @property
    def differs(self) -> bool:
        return not self.reference.is_like(self.change)

    @property
    def meaning(self) -> str:
        if self.base == NOT_GIVEN:
            return ALL_DIFFER
        is_broken, is_unfixed = self.base.is_like(self.reference), self.base.is_like(self.change)
        return BREAKS if is_broken else LEAVES_UNFIXED if is_unfixed else ALL_DIFFER


@frozen
class ReferenceResults:
    """`alike` counts the further inputs that gave the same result, and are not listed."""

    inputs: list[Answers] = field(default_factory=list)
    alike: int = 0
    why_not: str = ""


@frozen
class RelatedTests:
    """`related.json`: the test files beyond the suite that were run, and how many more there was no time for."""

    files: list[str]
    left_out: int = 0
    why_not: str = ""


@frozen
class Difference:
    test: str
    input: str
    reference: str
    change: str
    base: str
    meaning: str


@frozen
class ReferenceSummary:
    tried: int
    differs: int
    examples: list[Difference]

    @property
    def said(self) -> str:
        if not self.tried:
            return "The change and the reference could be compared on no input"
        return f"The change differs from the reference on {self.differs or 'none'} of {counted(self.tried, 'input')}"


def summary_of(results: ReferenceResults) -> ReferenceSummary:
    """Examples come first if the base sides with one of the two, and then if they are short."""
    differing = {(each.test, each.input): each for each in results.inputs if each.differs}

    def rank(each: Answers) -> tuple[object, ...]:
        length = len(each.input + each.reference.text + each.change.text)
        return (BREAKS, LEAVES_UNFIXED, ALL_DIFFER).index(each.meaning), not each.reference.is_answer, length

    shown = {each.input: each for each in sorted(differing.values(), key=rank)}
    examples = [
        Difference(each.test, each.input, each.reference.text, each.change.text, each.base.text, each.meaning)
        for each in [*shown.values()][:_EXAMPLES]
    ]
    tried = len({(each.test, each.input) for each in results.inputs}) + results.alike
    return ReferenceSummary(tried, len(differing), examples)
