"""Running the whole suite as the user would, where it may fail outside any test. The base is the code before."""

from collections.abc import Collection
from dataclasses import replace

from spike.checks.edited_tests.failing import new_test_failing
from spike.checks.edited_tests.record import SubmittedRuns
from spike.checks.edited_tests.replacements import excused_tests
from spike.checks.kind.files import claimed_kind
from spike.checks.red_green.record import RedGreenRuns, has_passed
from spike.checks.suite.lost_tests import confirmed_tests
from spike.checks.suite.old_failures import failing_on_both_sides
from spike.checks.suite.record import SuiteRuns
from spike.checks.whole_suite.record import COVERS_LESS, errors_in, is_steady_and_new
from spike.judge.examination import Examination
from spike.judge.facts import Facts
from spike.languages.runners import runner_named
from spike.languages.runners.base import Selection
from spike.model.paths import DOCS, PROTECTED
from spike.model.runs import Results, Run
from spike.model.test_id import files_of
from spike.room.request import RunRequest

_AS_THE_USER_RUNS_IT = Selection("suite", keeps_coverage=True)
_RUNS_ON_EACH_SIDE = 4
_RUNS_THAT_HANG = 2


def is_in_doubt(facts: Facts) -> bool:
    """Tell whether the runs so far hint at an error outside the tests, or could hide one, while no test is to blame."""
    if facts.task.options.no_suite or (facts.task.selectors and not has_passed(facts)):
        return False
    excused = excused_tests(facts)
    changes_code = any(change.kind != DOCS for change in facts.changes)
    may_hide_one = _has_coverage_threshold(facts) or _masking_failures(facts)
    # An old test that fails on purpose sets the exit code too.
    if not (excused or (changes_code and may_hide_one) or any(errors_in(facts, run) for run in _runs_so_far(facts))):
        return False
    return not confirmed_tests(facts) - excused and new_test_failing.finding(facts).level != "fired"


def run_whole_suite(exam: Examination) -> None:
    """Run the change as it was submitted, and then both sides for as long as an error seems steady and new."""
    exam.progress("Running the whole suite, to see how it ends")
    on_change = RunRequest("whole", exam.submission.tree, _AS_THE_USER_RUNS_IT, afresh=True)
    on_base = RunRequest("whole-base", exam.task.base, _AS_THE_USER_RUNS_IT, afresh=True)
    if masking := _masking_failures(exam.facts):
        on_change = _without(masking, exam, on_change, SuiteRuns.of(exam.facts).on_change[0].results)
    first = exam.room.run_tests(on_change)
    exam.keep(replace(first, subject=COVERS_LESS) if masking and _has_coverage_threshold(exam.facts) else first)
    if not errors_in(exam.facts, first):
        return
    first_on_base = exam.keep(exam.room.run_tests(on_base))
    if first_on_base.timed_out:
        return
    if failing := first_on_base.results.failures():
        on_base = _without(failing, exam, on_base, first_on_base.results)

    more_runs = (_RUNS_THAT_HANG if first.timed_out else _RUNS_ON_EACH_SIDE) - 1
    for request in [on_base] * more_runs + [on_change] * more_runs:
        if not is_steady_and_new(exam.facts):
            return
        exam.keep(exam.room.run_tests(request))


def _runs_so_far(facts: Facts) -> list[Run]:
    suite = SuiteRuns.of(facts).on_change
    return [*suite, *SubmittedRuns.of(facts).as_submitted, *([] if suite else RedGreenRuns.of(facts).on_change)]


def _has_coverage_threshold(facts: Facts) -> bool:
    return any(run.results.has_coverage_threshold for run in _runs_so_far(facts))


def _masking_failures(facts: Facts) -> Collection[str]:
    """Find the tests and files that fail on both sides, if the exit code that they set is the only sign of an error."""
    if claimed_kind(facts) == "no-code":
        return ()  # what the program cannot see cannot change how it ends
    runner = runner_named(facts.task.runner)
    can_leave_them_out = runner.selects_files and not facts.task.options.suite
    is_told_anyway = runner.reports_outside_errors and not _has_coverage_threshold(facts)
    has_passing_tests = any(run.results.passed() for run in SuiteRuns.of(facts).on_change[:1])
    return failing_on_both_sides(facts) if can_leave_them_out and has_passing_tests and not is_told_anyway else ()


def _without(failing: Collection[str], exam: Examination, request: RunRequest, results: Results) -> RunRequest:
    """Leave out tests and files that fail in these results, as far as the runner can, so that its exit code tells."""
    passed = sorted(results.passed())
    red = [test for test in results.red() if test in failing]
    unloaded = [path for path in results.load_errors if path in failing]
    runner = exam.room.runner
    if runner.compiles:  # a package's files are built together, so none can be taken away
        return replace(request, tests=replace(request.tests, only=passed))

    kinds = exam.task.path_kinds()
    without_a_pass = {*files_of(red), *unloaded} - set(files_of(passed))
    in_the_tree = exam.room.store.entries(request.tree)
    files = [path for path in without_a_pass if path in in_the_tree and kinds.of(path) in PROTECTED]
    tree = exam.room.store.edited(request.tree, dict.fromkeys(files))
    return replace(request, tree=tree, tests=replace(request.tests, left_out=red))
