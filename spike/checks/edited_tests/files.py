"""Which of the changed files hold tests, and what the languages' readers see in them."""

import posixpath

from spike.checks.suite.record import SuiteRuns
from spike.judge.facts import Facts, once
from spike.languages import is_readable, language_of
from spike.languages.conventions import conventions_of, is_test_data_folder
from spike.languages.syntax import read_by_language, syntax_or_default
from spike.languages.syntax.readers import ChangedDoctest, EditedTest, Observations
from spike.languages.syntax.single_tests import declared_tests
from spike.languages.syntax.trees import FUNCTIONS, ancestors
from spike.languages.toolchains import toolchains_of
from spike.languages.watching.assertions import can_watch
from spike.model.changes import Change
from spike.model.globs import compile_globs
from spike.model.paths import CONFIG, PRODUCTION, TEST
from spike.model.task import Task


def is_test_file(facts: Facts, path: str) -> bool:
    """Tell whether a file holds tests for the task's runner, as against helpers or data."""
    return looks_like_a_test_file(facts.task, path) or (
        _could_hold_tests(facts.task, path) and path in _files_in_the_suite(facts)
    )


def looks_like_a_test_file(task: Task, path: str) -> bool:
    """Tell by a file's name and place alone whether it holds tests for the task's runner."""
    if not _could_hold_tests(task, path):
        return False
    names_of_test_files = compile_globs(glob for glob in task.layout.tests if "/" not in glob)
    if names_of_test_files.match(path):
        return True
    is_beside_the_test = posixpath.dirname(path) == posixpath.dirname(task.test_file)
    return is_beside_the_test and conventions_of(path).tests_may_have_any_name


def declares_tests(task: Task, path: str, source: bytes | None) -> bool:
    """Tell whether a file of the task's project declares a test as it loads, and not only for others to use."""
    is_elsewhere = any(path.startswith(project.folder + "/") for project in task.other_projects)
    if is_elsewhere or not _could_hold_tests(task, path) or any(map(is_test_data_folder, path.split("/")[:-1])):
        return False
    for test in declared_tests(path, source or b""):
        functions_around = [owner for owner in ancestors(test.node) if owner.type in FUNCTIONS]
        if len(functions_around) < len(test.names):  # each group may be a function
            return True
    return False


def needs_submitted_run(facts: Facts) -> bool:
    """Tell whether the change edits any test, helper or fixture, so that its own tree must be run too."""
    changes = facts.changed(TEST) + [change for change in facts.changed(CONFIG) if is_readable(change.path)]
    if facts.task.options.no_suite:
        return any(change.exists and is_test_file(facts, change.path) for change in changes)
    # Deleting a test file leaves nothing new to run.
    return any(change.exists or not is_test_file(facts, change.path) for change in changes)


@once
def edits_of_tests(facts: Facts) -> Observations:
    """Read which old tests the change deletes, switches off or edits, those among the code included."""
    inline = [change for change in facts.changed(PRODUCTION) if syntax_or_default(change.path).has_inline_tests]
    return read_by_language(facts.task, facts.changed(TEST) + inline, lambda syntax: syntax.weakened_tests)


def deleted_tests(facts: Facts) -> list[EditedTest]:
    """List the old tests that are gone, and that no test has replaced."""
    return [edit for edit in edits_of_tests(facts).edited if edit.is_deleted]


def watchable_test_files(facts: Facts) -> list[Change]:
    """List the changed test files whose assertions can be made to report what they compare."""
    language = language_of(facts.task.test_file)
    return [change for change in facts.changed(TEST) if language_of(change.path) is language and can_watch(change.path)]


@once
def changed_doctests(facts: Facts) -> list[ChangedDoctest]:
    """List the doctests that passed on the base and that the change edits.

    Unlike other tests they lie within the code, so they cannot be put back and run in their old form.
    """
    baseline = SuiteRuns.of(facts).baseline
    if baseline is None:
        return []
    passed: set[str] = set(baseline.results.passed())
    return [
        doctest
        for change in facts.changed(PRODUCTION)
        for doctest in syntax_or_default(change.path).changed_doctests(change, passed)
    ]


def _could_hold_tests(task: Task, path: str) -> bool:
    """Tell whether a file is in the task's project and in the language of its test."""
    language = language_of(path)
    if language is not language_of(task.test_file):
        return False
    if language is None and toolchains_of(task.runner).is_known:
        return False
    return task.folder == "." or path.startswith(task.folder + "/")


@once
def _files_in_the_suite(facts: Facts) -> set[str]:
    baseline = SuiteRuns.of(facts).baseline
    return {test.file for test in baseline.results.tests if test.name} if baseline else set()
