"""What the test files beyond the suite showed.

A suspect is a test that failed in a batch on the change. The reference is a solution that is known to be right.
"""

from spike.judge.facts import Facts
from spike.judge.observation import Inconclusive
from spike.judge.runs import Runs, labelled
from spike.model.frozen import frozen
from spike.model.runs import Run, always_passed
from spike.model.test_id import TestId
from spike.model.text import counted


@frozen
class RelatedTests:
    """`related.json`: the files that were run, and how many more there was no time for."""

    files: list[str]
    left_out: int = 0


@frozen
class RelatedRuns(Runs):
    """The files are run in batches on the change. Then the tests that failed are run alone, on each side."""

    batches: list[Run] = labelled("related", subject="")
    suspects_on_change: list[Run] = labelled("related", subject="change")
    suspects_on_base: list[Run] = labelled("related", subject="base")
    suspects_on_reference: list[Run] = labelled("reference", subject="related")


def broken_related_tests(facts: Facts) -> dict[TestId, str]:
    """Find the tests that fail every time on the change, and never on the base or on any reference, each with why."""
    runs = RelatedRuns.of(facts)
    if not runs.suspects_on_change:
        return {}
    steady = always_passed(runs.suspects_on_base + runs.suspects_on_reference)
    broken = [test for test in sorted(steady) if all(run.results.is_red(test) for run in runs.suspects_on_change)]
    return {test: runs.suspects_on_change[0].results.why(test) for test in broken}


def note_on_related_tests(facts: Facts) -> str | None:
    """Say how many related tests passed, in a clause that follows "none broke". Returns None if none was due."""
    related = facts.observation(RelatedTests)
    if isinstance(related, Inconclusive):
        return f"no other test files were run, since {related.why}"
    if not isinstance(related, RelatedTests):
        return None
    passed = sum(len(run.results.passed()) for run in RelatedRuns.of(facts).batches)
    note = f"nor did any of {counted(passed, 'test')} in {counted(len(related.files), 'other file')}"
    if related.left_out:
        note += f", and there was no time for {counted(related.left_out, 'more file')}"
    return note
