"""What the reference did. The reference is a solution that is known to be right, and no bundle holds its source."""

from dataclasses import field

from spike.checks.nearby.record import NOT_GIVEN, Result
from spike.checks.reference.summary import ALL_DIFFER, BREAKS, LEAVES_UNFIXED, MEANINGS, Difference, ReferenceSummary
from spike.judge.observation import Inconclusive
from spike.judge.runs import Runs, labelled
from spike.model.frozen import frozen
from spike.model.runs import Run

UNFIT_SOLUTION = "The case's solution does not apply, so nothing was compared with it."
_MOST_EXAMPLES = 3


@frozen
class ReferenceRuns(Runs):
    """The runs that compare the change with the reference. They keep no output, which could show its source."""

    suite: list[Run] = labelled("reference", subject="suite")  # the old tests, on the reference
    # The tests that came with the reference, on each of the three trees.
    its_tests_on_change: list[Run] = labelled("reference-tests", subject="change")
    its_tests_on_reference: list[Run] = labelled("reference-tests", subject="reference")
    its_tests_on_base: list[Run] = labelled("reference-tests", subject="base")


@frozen
class Answers:
    """What the three trees gave for one input."""

    test: str
    input: str
    base: Result
    reference: Result
    change: Result
    near: str = ""  # the test's own input, if this one is a small edit of it
    by_name: str = ""  # `input` with the names of its arguments, if it is among the examples

    @property
    def differs(self) -> bool:
        """Whether the change gives another result than the reference."""
        return self.reference.differs_from(self.change)

    @property
    def meaning(self) -> str:
        """What a difference means, going by the side with which the base agrees."""
        if self.base == NOT_GIVEN:
            return ALL_DIFFER
        if self.base.is_like(self.reference):
            return BREAKS
        return LEAVES_UNFIXED if self.base.is_like(self.change) else ALL_DIFFER


@frozen
class ReferenceResults:
    """How the reference compares with the change on other inputs, as `reference.json` stores it."""

    inputs: list[Answers] = field(default_factory=list)  # all the nearby inputs, and the calls that differ
    alike: int = 0  # how many further inputs gave the same result, and are not listed
    why_not: str = ""  # why no nearby inputs were tried
    gaps: list[Inconclusive] = field(default_factory=list)  # the inputs that should have been compared, and were not

    @property
    def broken_inputs(self) -> set[tuple[str, str]]:
        """The tests and inputs on which the base and the reference agree, and the change does not."""
        differing = [answers for answers in self.inputs if answers.differs]
        return {(answers.test, answers.input) for answers in differing if answers.meaning == BREAKS}


def summary_of(results: ReferenceResults) -> ReferenceSummary:
    """Count the differences, and give examples."""
    examples = [
        Difference(
            test=answers.test,
            input=answers.by_name or answers.input,
            reference=answers.reference.text,
            change=answers.change.text,
            base=answers.base.text,
            meaning=answers.meaning,
        )
        for answers in worth_showing(results)
    ]
    listed = {(answers.test, answers.input) for answers in results.inputs}
    differing = {(answers.test, answers.input) for answers in results.inputs if answers.differs}
    return ReferenceSummary(len(listed) + results.alike, len(differing), examples)


def worth_showing(results: ReferenceResults) -> list[Answers]:
    """Choose a few differences: the shortest of each meaning, and then the next most telling."""

    def rank(answers: Answers) -> tuple[int, bool, int]:
        length = len(answers.input + answers.reference.text + answers.change.text)
        return MEANINGS.index(answers.meaning), not answers.reference.is_answer, length

    by_input: dict[str, Answers] = {}
    for answers in sorted((answers for answers in results.inputs if answers.differs), key=rank):
        by_input.setdefault(answers.input, answers)
    ranked = list(by_input.values())
    best_by_meaning = {answers.meaning: answers for answers in reversed(ranked)}
    chosen = sorted(ranked, key=lambda answers: best_by_meaning[answers.meaning] is not answers)[:_MOST_EXAMPLES]
    return sorted(chosen, key=rank)
