"""Running old tests on the change in forms that the suite's run does not have.

Those are the tests among the code as they were before the change, and old tests less the cases that it moves away.
"""

from contextlib import suppress

from spike.checks.edited_tests.among_the_code import (
    broken_among_the_code,
    files_with_edited_tests,
    old_tests_among_the_code,
)
from spike.checks.edited_tests.moved_cases import failing_old_forms, moved_cases
from spike.checks.edited_tests.replacements import excused_tests
from spike.judge.examination import Examination
from spike.languages.runners.base import SUITE, Selection
from spike.languages.syntax.moved_rows import is_whole_file
from spike.languages.syntax.rows import without_rows
from spike.languages.test_names import is_doctest
from spike.model.paths import PRODUCTION
from spike.model.test_id import files_of
from spike.room.contents import with_files, with_tests_among_the_code
from spike.room.loader import BuildFailed


def run_among_the_code(exam: Examination) -> None:
    """Run the old form of edited tests among the code. For a doctest that fails, try its new form on the base."""
    tests = old_tests_among_the_code(exam.facts) if exam.task.tests_from else []
    if not tests:
        return
    exam.progress("Running the old form of the tests among the code")
    store = exam.room.store
    with suppress(BuildFailed):  # they then count as broken
        tree = with_tests_among_the_code(store, exam.change, exam.task.base, files_of(tests))
        exam.run("old-form", tree, Selection("suite", only=tests))
    doctests = sorted(filter(is_doctest, broken_among_the_code(exam.facts)))
    if doctests:
        tree = with_tests_among_the_code(store, exam.task.base, exam.submission.tree, files_of(doctests))
        exam.run("new-form-base", exam.room.mark_as_old_code(tree), Selection("suite", only=doctests))


def run_without_moved_cases(exam: Examination) -> None:
    """Run the files of broken tests on the change once more, without the cases that it moves to a red test."""
    facts = exam.facts
    broken = failing_old_forms(facts) - excused_tests(facts)
    rows = [case.row for case in moved_cases(facts)] if broken else []
    if not rows:
        return
    exam.progress("Running the old tests without the cases that moved")
    store = exam.room.store
    gone = {row.path for row in rows if is_whole_file(row)}
    shortened = {
        path: without_rows(
            path, store.read_file(exam.task.base, path) or b"", [row for row in rows if row.path == path]
        )
        for path in {row.path for row in rows} - gone
    }
    among_the_code = [change.path for change in files_with_edited_tests(facts) if change.exists]
    old_tests = with_files(store, exam.task.base, shortened)
    tree = with_tests_among_the_code(store, exam.change, old_tests, among_the_code)
    kinds = exam.task.path_kinds()
    tree = with_files(store, tree, {path: rest for path, rest in shortened.items() if kinds.of(path) != PRODUCTION})
    tests = Selection.of_files(files_of(sorted(broken))) if exam.room.runner.selects_files else SUITE
    with suppress(BuildFailed):
        exam.run("without-moved", store.edited(tree, dict.fromkeys(gone)), tests)
