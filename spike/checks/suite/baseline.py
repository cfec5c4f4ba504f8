"""Completing a baseline that only lists the base's tests, so that a review need not run the suite twice.

A test that passes on the change cannot be a regression, whatever it does on the base. So it is taken to pass there,
and the base is asked only about the others.
"""

from dataclasses import replace

from spike.checks.kind.files import changes_behaviour
from spike.checks.suite.record import BASELINE
from spike.judge.examination import Examination
from spike.languages.runners.base import SUITE, Selection
from spike.languages.watching.assertions import has_computed_tests
from spike.model.frozen import frozen
from spike.model.runs import Outcome, Results, Run
from spike.model.test_id import TestId, files_of
from spike.room.request import RunRequest


@frozen
class _Plan:
    """How the base's tests are divided."""

    assumed: list[TestId]  # to pass on the base
    in_doubt: list[TestId]  # since they do not pass on the change
    to_run: Selection | None  # on the base, to learn about those


def completed_baseline(exam: Examination, listing: Run, suite: Run) -> Run:
    """Work out how the suite ends on the base, from the `listing` of its tests and the `suite` on the change."""
    if exam.room.runner.selects_ids:
        plan = _plan_by_id(listing.results.listed, suite.results)
    else:
        plan = _plan_by_file(exam, {test.file for test in listing.results.listed}, suite.results)

    baseline = None if plan.to_run == SUITE or suite.timed_out else _from_a_part(exam, plan, listing, suite)
    if baseline is None:
        exam.progress("Running the suite on the base")
        baseline = exam.room.run_tests(RunRequest(BASELINE, exam.task.base, SUITE))

    room = exam.room
    room.task = replace(room.task, measured=replace(room.task.measured, suite_seconds=baseline.seconds))
    return baseline


def _plan_by_id(listed: list[TestId], on_change: Results) -> _Plan:
    passed = on_change.passed()
    in_doubt = [test for test in listed if test not in passed]
    to_run = Selection("suite", only=in_doubt) if in_doubt else None
    return _Plan([test for test in listed if test in passed], in_doubt, to_run)


def _plan_by_file(exam: Examination, listed: set[str], on_change: Results) -> _Plan:
    """Divide the tests of a runner that can be given files, but not single tests."""
    files_that_ran = set(files_of(on_change.tests))
    in_doubt = [test for test, outcome in on_change.tests.items() if outcome != "passed"]
    files = (listed - files_that_ran) | set(files_of(in_doubt))
    if changes_behaviour(exam.facts):
        # The changed code may have a hand in making such tests, so the base may have more of them.
        read = exam.room.store.read_file
        files |= {path for path in listed if has_computed_tests(path, read(exam.task.base, path) or b"")}

    to_run = None
    if 2 * len(files) > len(listed) or on_change.load_errors or not files_that_ran <= listed:
        to_run = SUITE
    elif files:
        to_run = Selection.of_files(sorted(files))
    return _Plan([test for test in on_change.tests if test.file not in files], in_doubt, to_run)


def _from_a_part(exam: Examination, plan: _Plan, listing: Run, suite: Run) -> Run | None:
    """Run the tests in doubt on the base, and add the assumed ones. Returns None if that cannot be trusted."""
    run = listing
    if plan.to_run:
        exam.progress("Running some of the tests on the base")
        run = exam.room.run_tests(RunRequest(BASELINE, exam.task.base, plan.to_run))
    on_base = run.results
    for test in plan.in_doubt:
        # One that fails in another way when it runs alone may need its neighbours, or have another id in each run.
        if on_base.tests.get(test) != "passed" and on_base.why(test) != suite.results.why(test):
            return None

    assumed: dict[TestId, Outcome] = dict.fromkeys(plan.assumed, "passed")
    results = replace(on_base, tests=assumed | on_base.tests, listed=[])
    return replace(
        run,
        results=results,
        subject=f"{len(plan.assumed)} tests pass on the change, and were not run here",
        exit=1 if results.red() else 0,
        seconds=suite.seconds,
    )
