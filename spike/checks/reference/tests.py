"""What the runs of tests on the reference say about those that do not pass on the change.

The reference is a solution that is known to be right. A red test is one that fails, and a green one passes.
"""

from collections.abc import Sequence

from spike.checks.reference.record import ReferenceRuns
from spike.checks.suite.lost_tests import lost_at_first
from spike.checks.suite.record import SuiteRuns
from spike.judge.facts import Facts
from spike.languages import errors
from spike.model.runs import Run, always_passed
from spike.model.test_id import TestId


def old_tests_left_red(facts: Facts) -> dict[TestId, str]:
    """Find the suite's tests that the reference turns green and the change does not, each with how it fails."""
    suite = SuiteRuns.of(facts)
    tests = _left_red(suite.baselines, ReferenceRuns.of(facts).suite, suite.on_change)
    return {test: suite.on_change[-1].results.why(test) for test in tests if not facts.task.selects(test)}


def its_tests_left_red(facts: Facts) -> dict[TestId, str]:
    """Find the tests that came with the reference, that it turns green and the change does not, each with why."""
    runs = ReferenceRuns.of(facts)
    tests = _left_red(runs.its_tests_on_base, runs.its_tests_on_reference, runs.its_tests_on_change)
    failures = {test: runs.its_tests_on_change[-1].results.why(test) for test in tests}
    # A test that asks for a name of the reference's own choosing says nothing of another solution.
    return {test: why for test, why in failures.items() if not errors.lacks_a_name(why)}


def broken_by_the_reference(facts: Facts) -> set[TestId]:
    """Find the tests that the change breaks and the reference breaks too. One that does not run excuses nothing."""
    runs = ReferenceRuns.of(facts).suite
    if not runs or runs[0].timed_out or not runs[0].results.passed():
        return set()
    return lost_at_first(facts) - always_passed(runs)


def _left_red(on_base: Sequence[Run], on_reference: Sequence[Run], on_change: Sequence[Run]) -> set[TestId]:
    """Find the tests that always pass on the reference, and fail in every run on the base and on the change."""
    if not (on_base and on_change):
        return set()
    others = [*on_base, *on_change]
    return {test for test in always_passed(on_reference) if all(run.results.is_red(test) for run in others)}
