"""Running the change just as it was submitted, with the tests that it adds or edits.

A test's old form is the test as it was before the change, and its new form is the test as the change has it. In a
watched run, each assertion reports what it compared.
"""

from contextlib import suppress
from dataclasses import replace

from spike.checks.assertions.watcher import AssertionWatcher
from spike.checks.coverage.tracing import tracer_for
from spike.checks.edited_tests.failing import failing_new_tests
from spike.checks.edited_tests.files import declares_tests, edits_of_tests, is_test_file, watchable_test_files
from spike.checks.edited_tests.left_out import files_left_out
from spike.checks.edited_tests.replacements import replacements_of_lost_tests
from spike.checks.suite.lost_tests import lost_tests
from spike.checks.suite.record import SuiteRuns
from spike.judge.examination import Examination
from spike.judge.facts import Facts
from spike.languages.runners.base import SUITE, Selection
from spike.languages.watching import can_be_watched
from spike.model.errors import CannotRun
from spike.model.paths import CONFIG, TEST
from spike.model.runs import Results, Run
from spike.model.test_id import files_of
from spike.room.instrument import Instrument
from spike.room.loader import BuildFailed
from spike.room.request import RunRequest


def run_own_tests(exam: Examination) -> None:
    """Run the change's tests, compare edited ones with their old forms, and try rewritten ones on the old code."""
    exam.progress("Running the change's own tests")
    changed_files = _changed_test_files(exam)
    everything = changed_files if exam.task.options.no_suite else SUITE
    try:
        run = _run_as_submitted(
            exam, everything if _may_affect_other_files(exam.facts) else changed_files, tracer_for(exam.facts)
        )
    except BuildFailed as failure:
        _keep_as_failing_twice(exam, failure.build)
        return
    if run.timed_out or failing_new_tests(exam.facts, run):
        # It may have been chance. Or the project's own suite may leave that file out.
        _run_as_submitted(exam, everything)
    _run_files_left_out(exam)
    _watch_both_forms(exam)
    _run_new_forms_on_the_base(exam)


def _changed_test_files(exam: Examination) -> Selection:
    """Select the test files that the change adds or edits, or all tests if the runner cannot be given files."""
    if not exam.room.runner.selects_files:
        return SUITE
    changes = exam.facts.changed(TEST, CONFIG)
    paths = [change.path for change in changes if change.exists and is_test_file(exam.facts, change.path)]
    if paths:  # otherwise the whole suite runs. The project may have names of its own for test files.
        added = [change for change in changes if not change.existed and change.path not in paths]
        paths += [change.path for change in added if declares_tests(exam.task, change.path, change.new)]
    return Selection.of_files(paths)


def _may_affect_other_files(facts: Facts) -> bool:
    """Tell whether the edits to tests could change how a test in an unchanged file ends."""
    changes = facts.changed(TEST, CONFIG)
    # A helper, a fixture or a snapshot may serve any test.
    if any((change.existed or change.kind == CONFIG) and not is_test_file(facts, change.path) for change in changes):
        return True
    # Where a package is compiled as a whole, one old file that no longer compiles takes the others with it.
    suite = SuiteRuns.of(facts)
    if _unloadable(suite.on_change) - _unloadable(suite.baselines):
        return True
    # An edited test file may lend its classes and fixtures to another.
    lost_elsewhere = set(files_of(lost_tests(facts))) - {change.path for change in changes}
    return bool(lost_elsewhere) and any(change.existed for change in changes)


def _unloadable(runs: list[Run]) -> set[str]:
    return {path for run in runs for path in run.results.load_errors}


def _run_as_submitted(exam: Examination, tests: Selection, *instruments: Instrument) -> Run:
    run = exam.run("submitted", exam.submission.tree, tests, *instruments)
    exam.show_how_many_passed(run)
    return run


def _keep_as_failing_twice(exam: Examination, build: Run) -> None:
    """Record that the change's tests do not build. The rule kills only for what fails in two runs."""
    run = replace(build, label="submitted", results=Results(load_errors={"the build": build.last_line}))
    exam.keep(run)
    exam.keep(run)


def _run_files_left_out(exam: Examination) -> None:
    """Run by name the changed files that the suite leaves out, in both forms. If any test fails, try the base too."""
    changes = files_left_out(exam.facts)
    if not changes:
        return
    exam.progress("Running the test files that the suite leaves out")
    old_paths = [change.path for change in changes if declares_tests(exam.task, change.path, change.old)]
    with suppress(CannotRun):  # as with no sandbox; the rule then says that they did not run
        runs = [_run_by_name(exam, "by-name", exam.submission.tree, [change.path for change in changes])]
        if old_paths:
            runs.append(_run_by_name(exam, "old-form-by-name", exam.change, old_paths))
            if any(run.results.failures() for run in runs):
                _run_by_name(exam, "by-name-base", exam.task.base, old_paths)


def _run_by_name(exam: Examination, label: str, tree: str, paths: list[str]) -> Run:
    """Run these files confined, since the project may leave them out for what they would do to the world outside."""
    tests = Selection("files", paths, despite_config=True)
    return exam.keep(exam.room.run_tests(RunRequest(label, tree, tests, confined=True)))


def _watch_both_forms(exam: Examination) -> None:
    """Run edited tests as they are and as they were, to see which values each form asserts."""
    edits = edits_of_tests(exam.facts)
    may_excuse_a_skip = edits.skipped and exam.task.tests_from
    if not ((edits.edited or may_excuse_a_skip) and can_be_watched(exam.task) and exam.room.runner.selects_files):
        return
    changes = watchable_test_files(exam.facts)
    if changes:
        exam.progress("Comparing edited tests with their old form")
        _watch(exam, "new-form", exam.submission.tree, [change.path for change in changes if change.exists])
        _watch(exam, "pinned-form", exam.change, [change.path for change in changes if change.existed])


def _watch(exam: Examination, label: str, tree: str, paths: list[str]) -> None:
    """Run those of these files that hold tests, with the assertions of the helpers among them reporting too."""
    test_files = [path for path in paths if is_test_file(exam.facts, path)]
    if test_files:
        exam.run(label, tree, Selection.of_files(test_files), AssertionWatcher(paths, {}))


def _run_new_forms_on_the_base(exam: Examination) -> None:
    new_forms = {test for candidates in replacements_of_lost_tests(exam.facts).values() for test in candidates}
    if new_forms:
        exam.progress("Running the rewritten tests on the old code")
        tree = exam.room.base_with_tests_of(exam.submission)
        exam.run("submitted-base", tree, Selection("suite", only=sorted(new_forms)))
