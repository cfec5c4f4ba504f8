"""Running the old tests on the change, and as often on each side as it takes to tell who is to blame.

The baseline is the suite's run on the base, the code before the change. A test is *lost* if it passed there and does
not on the change. The lost tests are the suspects, until further runs confirm them or put them down to chance.
"""

from spike.checks.coverage.tracing import tracer_for
from spike.checks.suite.baseline import completed_baseline
from spike.checks.suite.lost_tests import confirmed_tests, guarded_tests, is_first_run_traced, lost_at_first, lost_tests
from spike.checks.suite.record import BASELINE, SuiteRuns
from spike.judge.examination import Examination
from spike.languages.runners.base import SUITE, Selection
from spike.model.runs import Run
from spike.model.test_id import TestId
from spike.room.instrument import Instrument
from spike.room.request import RunRequest

_RUNS_OF_THE_SUSPECTS = 4
_EXTRA_SUITE_RUNS = 2


def run_baseline(exam: Examination) -> None:
    """Run the suite on the base, unless `prepare` has run or listed it on this machine."""
    if exam.prepared_baseline is None and not exam.task.options.no_suite:
        exam.progress("Running the suite on the base")
        exam.run(BASELINE, exam.task.base, SUITE)


def run_suite(exam: Examination) -> None:
    """Run the old tests on the change, if there are any to guard, and look into those that no longer pass."""
    baseline = SuiteRuns.of(exam.facts).baseline
    listing = None if baseline else exam.prepared_baseline
    has_tests_to_guard = baseline and (guarded_tests(exam.task, baseline) or exam.task.unloaded_files)
    if not (listing or has_tests_to_guard):
        return
    exam.progress("Running the suite")
    suite = run_suite_on_the_change(exam, tracer_for(exam.facts))
    if listing:
        exam.keep(completed_baseline(exam, listing, suite))
    if lost_tests(exam.facts):
        _recheck_lost_tests(exam)


def run_suite_on_the_change(exam: Examination, *instruments: Instrument) -> Run:
    """Run the whole suite once on the change, and tell the user how many tests passed."""
    run = exam.run("suite", exam.change, SUITE, *instruments)
    exam.show_how_many_passed(run)
    return run


def _recheck_lost_tests(exam: Examination) -> None:
    """Run the lost tests again on both trees, so that neither chance nor the environment is blamed on the change."""
    exam.progress("Running the suite again, since some tests no longer pass")
    run_suite_on_the_change(exam)
    lost = lost_tests(exam.facts)
    # One that passes now may be unstable, or may only have been slowed by the tracer.
    suspects = lost_at_first(exam.facts) if is_first_run_traced(exam.facts) else lost
    alone = _run_alone(exam, "suspects", exam.change, suspects) if suspects else []
    if not lost:
        return

    if any(run.results.passed() & lost for run in alone):
        # Either they need a neighbour in order to fail, or it was chance.
        for _ in range(_EXTRA_SUITE_RUNS):
            run_suite_on_the_change(exam)

    exam.progress("Running those tests on the base")
    exam.keep(exam.room.run_tests(RunRequest("suite-base", exam.task.base, SUITE, afresh=True)))
    confirmed = confirmed_tests(exam.facts)
    if confirmed:
        _run_alone(exam, "suspects-base", exam.task.base, confirmed)


def _run_alone(exam: Examination, label: str, tree: str, tests: set[TestId]) -> list[Run]:
    """Run just these tests a few times, or until they hang."""
    runs: list[Run] = []
    for _ in range(_RUNS_OF_THE_SUSPECTS):
        runs.append(exam.run(label, tree, Selection("suite", only=sorted(tests))))
        if runs[-1].timed_out:
            break
    return runs
