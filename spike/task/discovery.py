"""Finding which of a reviewed change's tests go from red to green.

Such a test fails on the base (the code before the change), and passes with the change. Tests run in a room, a fresh
copy of the project. A selector names a file, a group of tests or one test.
"""

from dataclasses import replace
from pathlib import PurePosixPath

from spike.checks.edited_tests.files import looks_like_a_test_file
from spike.languages import is_readable
from spike.languages.conventions import is_fixture_file
from spike.languages.runners.base import PINNED, SUITE, Selection
from spike.languages.syntax import syntax_or_default
from spike.languages.syntax.trees import text
from spike.languages.test_names import declared_name, has_cases_in_brackets
from spike.languages.watching.assertions import node_of_test, source_of_test
from spike.model.errors import CannotRun
from spike.model.paths import TEST
from spike.model.runs import RED, Results, Run
from spike.model.submission import Submission
from spike.model.task import Task
from spike.model.test_id import TestId
from spike.model.text import last_lines
from spike.room.contents import with_new_tests, with_protected_as_pinned
from spike.room.loader import BuildFailed
from spike.room.request import RunRequest
from spike.room.room import Room
from spike.room.runner_check import require_runner
from spike.task.already_red import steadily_red
from spike.task.missing_packages import require_packages


def red_to_green(room: Room, submission: Submission, changed: list[str]) -> list[str]:
    """Run the change's tests with it and without it, and give selectors for those that pass only with it.

    `changed` are the test files that it adds or edits. The room's task selects them, whole.
    """
    task = room.task
    support = _changed_test_support(task, submission, changed)
    if not changed and not support:
        return []
    selection = _selection(room, submission, support)

    on_base = _run_on_the_base(room, selection)  # first, so that the processes which it starts can serve later rooms
    before = on_base.results
    change = with_new_tests(room.store, task, with_protected_as_pinned(room.store, task, submission))
    try:
        after = _run_on_the_change(room, change, selection).results
    except BuildFailed:
        return []  # the later runs will say so
    if not room.runner.selects_files and not after.started:
        require_runner(task, room.run_tests(RunRequest("baseline", task.base, SUITE)))

    tests = _turned_green(room=room, submission=submission, changed=changed, before=before, after=after)
    if not tests:
        require_packages(room, submission.tree, before, after)
        _require_that_none_was_missed(on_base, after)
    if not support:
        # A test that the change left as it was may have failed by chance.
        untouched = [test for test in tests if before.tests.get(test) in RED and _is_untouched(test, submission)]
        flaky = set(untouched).difference(steadily_red(room, selection, untouched))
        tests = [test for test in tests if test not in flaky]
        after = replace(after, tests=after.tests | dict.fromkeys(flaky, "failed"))
    if not room.runner.selects_files:
        tests = _placed_in_files(tests, submission, changed)
    in_changed_files = [test for test in tests if test.file in changed]
    return list(_fewest_selectors(in_changed_files or tests, after))


def is_red(room: Room) -> bool:
    """Tell whether any of the tests that the user named does not pass on the base.

    One that is missing counts, so that `prepare` says what is wrong with it.
    """
    outcomes = _run_on_the_base(room, PINNED).results.of_pinned(room.task)
    return any(outcome != "passed" for outcome in outcomes.values())


def _selection(room: Room, submission: Submission, support: list[str]) -> Selection:
    """Choose the tests to try. Changed data or a changed helper may make a test pass in a file that did not change."""
    task = room.task
    if not room.runner.selects_files or (support and not task.options.no_suite):
        return SUITE
    names = [PurePosixPath(path).stem for path in support]
    naming = room.store.files_with_words(submission.tree, names)
    readers = [path for path in naming if looks_like_a_test_file(task, path)]
    return Selection.of_files(sorted({*task.test_files, *readers})) if readers else PINNED


def _changed_test_support(task: Task, submission: Submission, changed: list[str]) -> list[str]:
    """List the helpers, fixtures and data of the tests that the change adds or edits."""
    kinds = task.path_kinds()
    written = [delta.path for delta in submission.deltas if delta.new is not None and delta.path not in changed]
    return [path for path in written if kinds.of(path) == TEST or is_fixture_file(path)]


def _run_on_the_base(room: Room, selection: Selection) -> Run:
    run = room.run_tests(RunRequest("discovery", room.base_with_tests, selection))
    require_runner(room.task, run)
    if run.timed_out and not run.results.tests:
        message = "The change's tests did not begin in time on the base; raise --timeout."
        raise CannotRun(message, last_lines(run.output))
    return run


def _run_on_the_change(room: Room, change: str, selection: Selection) -> Run:
    """Run the tests with the change, twice if they time out. The later runs report a test that really hangs."""
    request = RunRequest("discovery", change, selection)
    run = room.run_tests(request)
    return room.run_tests(request) if run.timed_out else run


def _require_that_none_was_missed(on_base: Run, after: Results) -> None:
    """Raise CannotRun if the time ran out on the base before a test that passes with the change, and may be red."""
    missed = sorted(test for test in after.passed() if on_base.results.tests.get(test, "absent") == "absent")
    if on_base.timed_out and missed:
        message = f"The time ran out on the base before {missed[0]} began; raise --timeout, or name it with --test."
        raise CannotRun(message, last_lines(on_base.output))


def _turned_green(
    room: Room, submission: Submission, changed: list[str], before: Results, after: Results
) -> list[TestId]:
    """List the tests that pass with the change, and that fail or do not load without it."""
    kinds = room.task.path_kinds()
    # A doctest that the change rewrites ran in another form on the base.
    rewritten = {
        delta.path for delta in submission.deltas if kinds.of(delta.path) != TEST and delta.path not in changed
    }
    added = [delta.path for delta in submission.deltas if delta.old is None]
    new_modules = {path for path in added if room.runner.is_among_the_code(path)}

    green = [TestId(test) for test, outcome in after.tests.items() if outcome == "passed"]
    green = [test for test in green if test.file not in rewritten]
    red = [test for test in green if before.tests.get(test) in RED]
    unloaded = [test for test in green if before.failed_to_load(test) or test.file in new_modules]
    # If a file imports a name that only the change defines, all its tests fail on the base. Only those that the change
    # added or edited are evidence for it.

    written_for_the_change = [test for test in unloaded if _is_new_or_edited(test, submission)]
    if red or written_for_the_change:
        return red + written_for_the_change
    return unloaded


def _is_new_or_edited(test: TestId, submission: Submission) -> bool:
    """Tell whether the change wrote this test. In a changed file, one whose source cannot be found counts."""
    change = next((change for change in submission.changes or () if change.path == test.file), None)
    if change is None:
        return False
    if not change.existed or not is_readable(test.file):
        return True
    name = declared_name(test)
    old = source_of_test(test.file, change.old, name)
    new = source_of_test(test.file, change.new, name)
    return not new or old != new


def _is_untouched(test: TestId, submission: Submission) -> bool:
    """Tell whether a test of an edited file is as it was, with its marks, its cases and the file's helpers."""
    change = next((change for change in submission.changes or () if change.path == test.file), None)
    syntax = syntax_or_default(test.file)
    if change is None or syntax.changes_support(change):
        return False
    nodes = [node_of_test(test.file, source, declared_name(test)) for source in (change.old, change.new)]
    old, new = (text(syntax.with_decorators(node)) if node else "" for node in nodes)
    return bool(old) and old == new


def _placed_in_files(tests: list[TestId], submission: Submission, changed: list[str]) -> list[TestId]:
    """Give a test whose report names no file to the changed file that spells its name, or drop it if none does."""
    placed = []
    for test in tests:
        if test.file in changed:
            placed.append(test)
            continue
        spelling = test.last_name.partition("(")[0].encode()  # a report may add parameters, as in `adds(int)`
        files = [path for path, source in submission.pinned_sources.items() if spelling in source]
        if files:
            placed.append(TestId.of(files[0], test.last_name))
    return placed


def _fewest_selectors(tests: list[TestId], after: Results) -> list[TestId]:
    """Name a parametrized test as a whole, unless some case of it fails, and a group in place of what it holds."""
    failing = {
        TestId(test).without_case for test, outcome in after.tests.items() if outcome not in ("passed", "skipped")
    }
    selectors: dict[TestId, None] = {}  # a set that keeps its order
    for test in tests:
        is_green_as_a_whole = has_cases_in_brackets(test) and test.without_case not in failing
        selectors[test.without_case if is_green_as_a_whole else test] = None
    return [test for test in selectors if not any(group in selectors for group in test.selectors[1:])]
