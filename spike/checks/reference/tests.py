"""What the runs of tests on the reference say about those that do not pass on the change.

The reference is a solution that is known to be right. A red test is one that fails, and a green one passes.
"""

from collections.abc import Sequence

from spike.checks.common_gaps import out_of_time
from spike.checks.reference.record import ReferenceRuns
from spike.checks.suite.lost_tests import lost_at_first
from spike.checks.suite.record import SuiteRuns, gaps_on_either_side
from spike.judge.facts import Facts
from spike.judge.observation import Inconclusive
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
    runs = [run for run in ReferenceRuns.of(facts).suite if not run.timed_out and run.results.passed()]
    broken: set[TestId] = set()
    for run in runs:
        broken |= lost_at_first(facts) - run.results.passed() - set(run.results.unreached())
    return broken


def gaps_in_the_references_tests(facts: Facts) -> list[Inconclusive]:
    """Find the runs that were to show which tests the reference turns green, and that did not come to their end."""
    runs = ReferenceRuns.of(facts)
    runs_by_name = {
        "the suite on the reference": runs.suite,
        "the reference's tests on the reference": runs.its_tests_on_reference,
        "the reference's tests on the base": runs.its_tests_on_base,
        "the reference's tests on the change": runs.its_tests_on_change,
    }
    gaps = gaps_on_either_side(facts)
    for name, its_runs in runs_by_name.items():
        if any(run.timed_out for run in its_runs):
            gaps.append(out_of_time(name))
        elif any(_stopped_early(run) for run in its_runs):
            why = f"{name} did not build, or stopped early"
            gaps.append(Inconclusive(why, "check that the reference builds, and that its tests run"))
    return gaps


def _stopped_early(run: Run) -> bool:
    results = run.results
    return bool(results.unreached()) or not (results.started or results.tests or results.load_errors)


def _left_red(on_base: Sequence[Run], on_reference: Sequence[Run], on_change: Sequence[Run]) -> set[TestId]:
    """Find the tests that always pass on the reference, and fail in every run on the base and on the change."""
    if not (on_base and on_change):
        return set()
    others = [*on_base, *on_change]
    return {test for test in always_passed(on_reference) if all(run.results.is_red(test) for run in others)}
