"""The runs of the tests that a change adds or edits."""

from dataclasses import replace

from spike.checks.assertions.rules import can_be_watched
from spike.checks.assertions.watcher import AssertionWatcher
from spike.checks.edited_tests.replacements import replacements_of_lost_tests
from spike.checks.edited_tests.rules import edits_of_tests, failing_new_tests, instrumentable_test_files, is_test_file
from spike.checks.suite.lost_tests import lost_tests
from spike.judge.examination import Examination
from spike.languages.runners.base import Selection
from spike.model.paths import CONFIG, TEST
from spike.model.runs import Results
from spike.model.test_id import files_of
from spike.room.room import BuildFailed

_SUITES: tuple[str, str] = ("baseline", "suite")


def run_own_tests(exam: Examination) -> None:
    room, facts = exam.room, exam.facts()
    exam.progress("Running the change's own tests")
    changed = facts.changed(TEST, CONFIG)
    files = [change.path for change in changed if change.exists and is_test_file(facts, change.path)]
    # A helper, fixture or snapshot may serve any test. A report names no file to select by.
    is_wide = any((c.existed or c.kind == CONFIG) and not is_test_file(facts, c.path) for c in changed)
    # In Go, one old file that no longer compiles takes its whole package with it.
    is_wide |= _broke_loading(exam)
    # An edited test file may lend its classes and fixtures to another.
    is_wide |= any(c.existed for c in changed) and not {*_files_of_lost_tests(exam)} <= {c.path for c in changed}
    files = files if room.runner.selects_files else []
    whole = Selection.of_files(files if exam.task.options.no_suite else [])
    first, tree = whole if is_wide else Selection.of_files(files), exam.submission.tree
    try:
        first_run = exam.run("submitted", tree, first, exam.tracer())
    except BuildFailed as failure:
        results = Results(load_errors={"the build": failure.build.last_line})
        exam.runs += [replace(failure.build, label="submitted", results=results)] * 2
        return
    if failing_new_tests(facts, first_run):
        # As the project runs them, which may leave such a file out; and it may have been chance.
        exam.run("submitted", tree, whole)

    watched = instrumentable_test_files(facts) if edits_of_tests(facts).edited and can_be_watched(facts) else []
    if watched and room.runner.selects_files:
        exam.progress("Comparing edited tests with their old form")
        _watch_form(exam, "new-form", tree, [change.path for change in watched if change.exists])
        _watch_form(exam, "pinned-form", exam.change, [change.path for change in watched if change.existed])
    if replacements := replacements_of_lost_tests(exam.facts()):
        exam.progress("Running the rewritten tests on the old code")
        on_the_base = room.base_with_tests_of(exam.submission)
        exam.run("submitted-base", on_the_base, Selection("suite", only=sorted(set().union(*replacements.values()))))


def _broke_loading(exam: Examination) -> bool:
    before, after = ({path for run in exam.runs_of(role) for path in run.results.load_errors} for role in _SUITES)
    return bool(after - before)


def _files_of_lost_tests(exam: Examination) -> list[str]:
    baselines, suites = (exam.runs_of(role) for role in _SUITES)
    return files_of([*lost_tests(exam.task, baselines[0], suites)]) if baselines and suites else []


def _watch_form(exam: Examination, role: str, tree: str, paths: list[str]) -> None:
    if files := [path for path in paths if is_test_file(exam.facts(), path)]:
        exam.run(role, tree, Selection.of_files(files), AssertionWatcher(paths, {}))
