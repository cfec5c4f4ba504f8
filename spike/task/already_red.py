"""Finding the proof of a fix that brings no test file: an old test that was red already, or a doctest in the code.

A red test fails on the base (the code before the change). Tests run in a room, a fresh copy of the project.
"""

from collections.abc import Callable

from spike.languages.runners.base import PINNED, SUITE, Selection
from spike.languages.syntax import syntax_or_default
from spike.languages.test_names import declared_name
from spike.model.frozen import frozen
from spike.model.paths import DOCS, PRODUCTION, TEST
from spike.model.runs import RED, Results, Run
from spike.model.submission import Submission
from spike.model.test_id import TestId
from spike.room.contents import with_new_tests, with_protected_as_pinned, with_tests_among_the_code
from spike.room.loader import BuildFailed
from spike.room.request import RunRequest
from spike.room.room import Room

# With the two runs that found it, a test that ends by the toss of a coin gets through once in five hundred times.
_RUNS_ON_THE_BASE = 4
_RUNS_ON_THE_CHANGE = 3


@frozen
class SuiteSearch:
    """What one run of the suite on the base led to."""

    candidates: list[TestId]  # they failed there, and then passed once with the change
    baseline: Run | None  # that run, if it can also serve as the review's own run of the suite on the base


def search_the_suite(room: Room, submission: Submission) -> SuiteSearch:
    """Run the suite on the base, with the change's doctests in it, and try what fails there on the change."""
    task = room.task
    with_new_doctests = _files_with_new_doctests(submission)
    tree = task.base
    if with_new_doctests:
        tree = room.mark_as_old_code(
            with_tests_among_the_code(room.store, task.base, submission.tree, with_new_doctests)
        )
    try:
        on_base = room.run_tests(RunRequest("baseline", tree, SUITE))
        candidates = _turned_green(room, submission, on_base.results, with_new_doctests)
    except BuildFailed:
        return SuiteSearch([], None)  # the later runs will say so
    # How a runner names a file that does not load, or a test of no known file, depends on the task's own tests.
    has_final_ids = room.runner.selects_files and not on_base.results.load_errors
    is_the_baseline = tree == task.base and has_final_ids and not on_base.timed_out
    return SuiteSearch(candidates, on_base if is_the_baseline else None)


def steadily_fixed(room: Room, submission: Submission) -> list[TestId]:
    """Keep those of the task's tests that fail every time on the base, and pass every time with the change."""
    tests = room.task.selectors
    tests = _holding_in_every_run(room, room.base_with_tests, PINNED, tests, _fails_or_is_missing, _RUNS_ON_THE_BASE)
    change = _change_with_its_tests(room, submission)
    return _holding_in_every_run(room, change, PINNED, tests, _passes, _RUNS_ON_THE_CHANGE)


def steadily_red(room: Room, selection: Selection, tests: list[TestId]) -> list[TestId]:
    """Keep those of the tests that fail in several more runs of this selection on the base."""
    return _holding_in_every_run(room, room.base_with_tests, selection, tests, _fails_or_is_missing, _RUNS_ON_THE_BASE)


def _holding_in_every_run(
    room: Room,
    tree: str,
    selection: Selection,
    tests: list[TestId],
    holds: Callable[[Results, TestId], bool],
    runs: int,
) -> list[TestId]:
    """Run a selection several times, and keep the tests of which something holds each time."""
    for runs_left in reversed(range(runs)):
        if not tests:
            break
        room.expect_repeats(runs_left)
        run = room.run_tests(RunRequest("discovery", tree, selection, afresh=True))
        tests = [test for test in tests if holds(run.results, test)]
        if run.timed_out:
            break
    return tests


def _fails_or_is_missing(results: Results, selector: TestId) -> bool:
    """Tell whether a test fails. One is missing if its file does not load, or if it documents code that is new."""
    outcomes = [outcome for test, outcome in results.tests.items() if test.is_within(selector)]
    return not outcomes or any(outcome in RED for outcome in outcomes)


def _passes(results: Results, selector: TestId) -> bool:
    outcomes = {outcome for test, outcome in results.tests.items() if test.is_within(selector)}
    return outcomes - {"skipped"} == {"passed"}


def _files_with_new_doctests(submission: Submission) -> list[str]:
    """List the changed code and docs that hold an example which none of them held before."""
    changes = [change for change in submission.changes or () if change.kind in (PRODUCTION, DOCS)]
    old_examples: set[str] = set()
    for change in changes:
        old_examples |= syntax_or_default(change.path).doctest_examples(change.old)
    return [
        change.path for change in changes if syntax_or_default(change.path).doctest_examples(change.new) - old_examples
    ]


def _turned_green(room: Room, submission: Submission, before: Results, with_new_doctests: list[str]) -> list[TestId]:
    """Run on the change what did not pass on the base, and list what passes now."""
    if before.load_errors or with_new_doctests:
        selection = SUITE
    elif before.red():
        selection = Selection("suite", only=before.red())
    else:
        return []
    after = room.run_tests(RunRequest("discovery", _change_with_its_tests(room, submission), selection)).results

    def was_red(test: TestId) -> bool:
        documents_new_code = test.file in with_new_doctests and test not in before.tests
        return before.is_red(test) or documents_new_code

    tests = [test for test, outcome in after.tests.items() if outcome == "passed" and test.name and was_red(test)]
    files = room.store.entries(submission.tree)
    placed = [test if test.file in files else _placed_in_a_file(room, submission, test) for test in tests]
    found = dict.fromkeys(filter(None, placed))
    return [test for test in found if not any(group in found for group in test.selectors[1:])]


def _placed_in_a_file(room: Room, submission: Submission, test: TestId) -> TestId | None:
    """Give a test whose report names no file to the test file that spells its name, and at best that of its class."""
    name = declared_name(test).partition("(")[0]  # a report may add parameters, as in `adds(int)`
    kinds = room.task.path_kinds()
    files = [path for path in room.store.files_with_words(submission.tree, [name]) if kinds.of(path) == TEST]
    owners = test.file.split(".")
    files.sort(key=lambda path: path.rpartition("/")[2].partition(".")[0] not in owners)
    return TestId.of(files[0], test.last_name) if files else None


def _change_with_its_tests(room: Room, submission: Submission) -> str:
    return with_new_tests(room.store, room.task, with_protected_as_pinned(room.store, room.task, submission))
