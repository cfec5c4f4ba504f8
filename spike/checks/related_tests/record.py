"""What the test files beyond the suite showed.

A suspect is a test that failed in a batch on the change. The reference is a solution that is known to be right.
"""

from dataclasses import field

from spike.checks.common_gaps import out_of_time
from spike.judge.facts import Facts
from spike.judge.observation import Inconclusive
from spike.judge.runs import Runs, labelled
from spike.model.frozen import frozen
from spike.model.runs import Run, always_passed
from spike.model.test_id import TestId
from spike.model.text import counted


@frozen
class RelatedTests:
    """`related.json`: the files that were run, and what is not known of them or of others."""

    files: list[str]
    left_out: int = 0  # how many more there was no time for, before version 4 of the rules
    unplanned: int = 0  # how many more may reach the change, but are too unlikely to be in the plan
    why_not: str = ""  # why none were run, with a runner that never can
    gaps: list[Inconclusive] = field(default_factory=list)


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
    steady = always_passed(runs.suspects_on_base)
    for run in runs.suspects_on_reference:
        if not run.timed_out:
            steady -= _seen_not_to_pass(steady, run)
    broken = [test for test in sorted(steady) if all(run.results.is_red(test) for run in runs.suspects_on_change)]
    return {test: runs.suspects_on_change[0].results.why(test) for test in broken}


def gaps_in_related_tests(facts: Facts) -> list[Inconclusive]:
    """List what kept the related tests that were planned from showing whether they broke."""
    related = facts.observation(RelatedTests)
    if isinstance(related, Inconclusive):
        return [related]
    if not isinstance(related, RelatedTests):
        return []
    runs = RelatedRuns.of(facts)
    has_timed_out = any(run.timed_out for run in (*runs.batches, *runs.suspects_on_change, *runs.suspects_on_base))
    return related.gaps or ([out_of_time("the related tests")] if related.left_out or has_timed_out else [])


def note_on_related_tests(facts: Facts) -> str | None:
    """Say how many related tests passed, in a clause that follows "none broke". Returns None if there is no record."""
    related = facts.record(RelatedTests)
    if related is None:
        return None
    if related.why_not:
        return f"no other test files were run, since {related.why_not}"
    passed = sum(len(run.results.passed()) for run in RelatedRuns.of(facts).batches)
    note = f"nor did any of {counted(passed, 'test')} in {counted(len(related.files), 'other file')}"
    if related.unplanned:
        note += f', and `guard = "all"` would run {counted(related.unplanned, "less likely file")} too'
    return note


def _seen_not_to_pass(tests: set[TestId], run: Run) -> set[TestId]:
    """Keep the tests that did not pass in a run, but not those that it never got to. They excuse nothing."""
    results = run.results
    if not (results.tests or results.load_errors):
        return set()
    return tests - results.passed() - set(results.unreached())
