"""The old tests on the change, and as much of them on the base as it takes to tell who is to blame."""

from dataclasses import replace
from functools import partial

from spike.checks.kind.files import files_by_kind
from spike.checks.suite.lost_tests import SuiteRuns, confirmed, guarded_tests, lost_tests
from spike.judge.examination import Examination
from spike.languages.runners.base import SUITE, Selection
from spike.languages.watching.assertions import has_computed_tests
from spike.model.runs import RED, Outcome, Results, Run
from spike.model.task import file_of
from spike.model.test_id import files_of
from spike.room.request import RunRequest

_NARROW_RUNS = 4
_EXTRA_SUITE_RUNS = 2


def run_suite(exam: Examination) -> None:
    task, baselines = exam.task, exam.runs_of("baseline")
    if exam.listing or any(guarded_tests(task, each) or task.unloaded_files for each in baselines):
        exam.progress("Running the suite")
        suite = exam.run("suite", exam.change, SUITE, exam.tracer())
        baseline = exam.keep(_baseline_from(exam, exam.listing, suite)) if exam.listing else baselines[0]
        _recheck_lost_tests(exam, baseline)


def _baseline_from(exam: Examination, listing: Run, suite: Run) -> Run:
    """A test that passes on the change is taken to pass on the base. The base is asked about the others."""
    room, listed, now = exam.room, listing.results.listed, suite.results
    if room.runner.selects_ids:
        assumed = [test for test in listed if now.tests.get(test) == "passed"]
        asked = [test for test in listed if now.tests.get(test) != "passed"]
        tests = Selection("suite", only=asked) if asked else None
    else:
        files = _files_in_doubt(exam, listed, now)
        assumed = [test for test in now.tests if file_of(test) not in files]
        asked = [test for test, outcome in now.tests.items() if outcome != "passed"]
        is_whole = 2 * len(files) > len(listed) or now.load_errors or not {*files_of([*now.tests])} <= {*listed}
        tests = SUITE if is_whole else Selection.of_files(files) if files else None
    run = listing
    if tests and tests != SUITE and not suite.timed_out:
        exam.progress("Running some of the tests on the base")
        run = room.run_tests(RunRequest("baseline", exam.task.base, tests))
    then, seconds = run.results, suite.seconds
    # One that ends otherwise when it runs alone may need its neighbours, or have another id in each run.
    is_unlike = any(then.tests.get(test) != "passed" and then.why(test) != now.why(test) for test in asked)
    if tests == SUITE or suite.timed_out or is_unlike:
        exam.progress("Running the suite on the base")
        run = room.run_tests(RunRequest("baseline", exam.task.base, SUITE))
        seconds = run.seconds
    else:
        passed: dict[str, Outcome] = dict.fromkeys(assumed, "passed")
        results = replace(then, tests=passed | then.tests, listed=[])
        note = f"{len(assumed)} tests pass on the change, and were not run here"
        run = replace(run, results=results, subject=note, exit=int(not {*RED}.isdisjoint(results.tests.values())))
    room.task = replace(room.task, measured=replace(room.task.measured, suite_seconds=seconds))
    return replace(run, seconds=seconds)


def _files_in_doubt(exam: Examination, listed: list[str], now: Results) -> list[str]:
    """Those with no test or one that did not pass, and those whose tests the changed code may have a hand in making."""
    doubtful = {*listed} - {*files_of([*now.tests])} | {file_of(t) for t, o in now.tests.items() if o != "passed"}
    if {"refactor", "dependencies"} & files_by_kind(exam.facts()).keys():
        read = partial(exam.room.store.read_file, exam.task.base)
        doubtful |= {path for path in listed if has_computed_tests(path, read(path) or b"")}
    return sorted(doubtful)


def _recheck_lost_tests(exam: Examination, baseline: Run) -> None:
    """Re-run on both trees, so that neither chance nor the environment is blamed on the change."""
    task = exam.task
    if not lost_tests(task, baseline, exam.runs_of("suite")):
        return
    exam.progress("Running the suite again, since some tests no longer pass")
    exam.run("suite", exam.change, SUITE)
    if not (lost := sorted(lost_tests(task, baseline, exam.runs_of("suite")))):
        return
    if _narrow(exam, "suspects", exam.change, lost):
        # Alone they pass: either they need a neighbour to fail, or it was chance.
        for _ in range(_EXTRA_SUITE_RUNS):
            exam.run("suite", exam.change, SUITE)
    exam.progress("Running those tests on the base")
    exam.run("suite-base", task.base, SUITE)
    if lost := sorted(confirmed(task, SuiteRuns(baseline, exam.runs_of("suite"), exam.runs_of("suite-base")))):
        _narrow(exam, "suspects-base", task.base, lost)


def _narrow(exam: Examination, role: str, tree: str, tests: list[str]) -> bool:
    """Returns whether any of them passed."""
    for _ in range(_NARROW_RUNS):
        if exam.run(role, tree, Selection("suite", only=tests)).timed_out:
            break
    return any(run.results.passed().intersection(tests) for run in exam.runs_of(role))
