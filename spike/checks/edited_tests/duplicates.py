"""Finding, for a test that a reviewed change deletes, another old test that still asserts all that it did.

In a watched run, each assertion reports what it compared.
"""

import posixpath
import re
from dataclasses import replace

from spike.checks.assertions.watcher import AssertionWatcher
from spike.checks.edited_tests.assertion_diff import weakened
from spike.checks.edited_tests.files import deleted_tests
from spike.checks.edited_tests.record import passing_as_submitted, subject_for
from spike.checks.suite.record import SuiteRuns
from spike.judge.examination import Examination
from spike.languages import language_of
from spike.languages.conventions import conventions_of
from spike.languages.runners.base import Selection
from spike.languages.syntax import syntax_or_default
from spike.languages.syntax.kept_tests import keeps_its_code
from spike.languages.syntax.readers import EditedTest
from spike.languages.syntax.single_tests import declared_tests
from spike.languages.syntax.trees import names_in, parse, parts, text
from spike.languages.watching import can_be_watched, watching_of
from spike.model.changes import Change
from spike.model.paths import TEST
from spike.model.runs import Run
from spike.model.test_id import TestId, files_of
from spike.room.request import RunRequest

_MOST_FILES = 4  # that are read for each deleted test
# The last word of what a statement imports from: `from shop.prices import`, `"../prices.js"`, `use prices::`.
_IMPORTED_FROM = re.compile(
    r"""^from [\w.]*?(\w+) import|(?:from |require\()["'][^"']*?([\w-]+)(?:\.\w+)?["']|^use (\w+)"""
)


def run_duplicates(exam: Examination) -> None:
    """Run the files that may hold such tests. A run that shows some is kept, with the deleted ones as its subject."""
    facts = exam.facts
    suites = SuiteRuns.of(facts).on_change
    if not (exam.task.tests_from and deleted_tests(facts) and suites and exam.room.runner.selects_files):
        return
    passing = suites[0].results.passed() | passing_as_submitted(facts)
    for change in facts.changes:
        deleted = [edit for edit in deleted_tests(facts) if edit.path == change.path]
        for other in _likely_files(exam, change, deleted, files_of(sorted(passing))) if deleted else ():
            likely = [edit for edit in deleted if _is_repeated_in_the_source(exam, change, edit, other)]
            if likely:
                exam.progress("Comparing deleted tests with those that remain")
                run, repeated = _run_and_compare(exam, change, likely, other)
                if repeated:
                    exam.keep(replace(run, subject=subject_for(repeated)))
                    deleted = [edit for edit in deleted if edit not in repeated]


def _likely_files(exam: Examination, change: Change, deleted: list[EditedTest], paths: list[str]) -> list[Change]:
    """Read, as if they were new, the remaining test files that have most of the deleted tests' words."""
    names = {edit.name for edit in deleted}
    tests = [test for test in declared_tests(change.path, change.old or b"") if test.last_name in names]
    words = {word for test in tests for word in re.findall(rb"\w+", test.node.text or b"")}
    store = exam.room.store
    entries = store.entries(exam.submission.tree)
    paths = [path for path in paths if path in entries and language_of(path) is language_of(change.path)]
    blobs = store.read_blobs(entries[path].blob for path in paths)
    sources = {path: blobs[entries[path].blob] for path in paths}
    paths.sort(key=lambda path: (path != change.path, len(words.difference(re.findall(rb"\w+", sources[path])))))
    return [Change(path, TEST, None, sources[path], existed=False) for path in paths[:_MOST_FILES]]


def _is_repeated_in_the_source(exam: Examination, change: Change, edit: EditedTest, other: Change) -> bool:
    old_tests = [test for test in declared_tests(change.path, change.old or b"") if test.last_name == edit.name]
    names = {name for test in old_tests for name in names_in(test.node)}
    if not _imports_of(names, change.path, change.old) <= _imports_of(names, other.path, other.new):
        return False  # the same words are about other code
    if can_be_watched(exam.task):
        return not weakened([replace(change, new=None), other], None, {(edit.path, edit.name)}) & {
            (edit.path, edit.name)
        }
    if posixpath.dirname(change.path) != posixpath.dirname(other.path):
        return False  # a compiled test calls its own package with no import
    reader = syntax_or_default(change.path).tests
    remaining = [test for test in declared_tests(other.path, other.new or b"") if not test.skips]
    return all(any(keeps_its_code(reader, old, new) for new in remaining) for old in old_tests)


def _imports_of(names: set[str], path: str, source: bytes | None) -> set[str]:
    """Name the modules from which a file takes any of these names."""
    modules = set()
    for statement in parts(parse(path, source)):
        origin = _IMPORTED_FROM.search(text(statement))
        if origin and names.intersection(names_in(statement)):
            modules.add("".join(origin.groups("")))
    return modules.difference(conventions_of(path).test_libraries)


def _run_and_compare(
    exam: Examination, change: Change, deleted: list[EditedTest], other: Change
) -> tuple[Run, list[EditedTest]]:
    """Run the remaining file, and keep the deleted tests whose values it is seen to compare."""
    if not can_be_watched(exam.task):
        run = exam.room.run_tests(RunRequest("duplicates", exam.submission.tree, Selection.of_files([other.path])))
        return run, deleted if run.succeeded and _runs_every_test(run, other) else []
    old_run, run = (
        exam.room.run_tests(RunRequest("duplicates", tree, Selection.of_files([path]), [AssertionWatcher([path], {})]))
        for tree, path in ((exam.change, change.path), (exam.submission.tree, other.path))
    )
    old_watch = old_run.results.watch
    new_watch = run.results.watch
    if not (old_watch and new_watch and old_run.succeeded and run.succeeded) or old_watch.is_cut_short:
        return run, []
    keys = {(edit.path, edit.name) for edit in deleted}
    lost = weakened([replace(change, new=None), other], (old_watch, new_watch), keys)
    if (change.path, None) in lost and change.path != other.path:
        return run, []  # a helper of theirs asserts something too
    return run, [edit for edit in deleted if (edit.path, edit.name) not in lost]


def _runs_every_test(run: Run, file: Change) -> bool:
    """Tell whether each test that a file declares without a skip passed."""
    passed = [test for test in run.results.passed() if TestId(test).file == file.path]
    declared = [test for test in declared_tests(file.path, file.new or b"") if not test.skips]
    return all(any(watching_of(file.path).is_declared_as(test, each.last_name) for test in passed) for each in declared)
