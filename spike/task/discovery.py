"""Which of a reviewed change's tests go from red to green."""

import posixpath
import re
from pathlib import Path

from spike.languages import is_readable
from spike.languages.runners import RUNNER_NAMES, detect_runner, runner_named
from spike.languages.runners.base import PINNED, SUITE, Selection
from spike.languages.runners.run_setup import text_of
from spike.languages.rust.syntax import has_changed_tests
from spike.languages.test_names import bare_name
from spike.languages.watching.assertions import source_of_test
from spike.model.changes import Delta
from spike.model.errors import CannotRun, Usage
from spike.model.globs import compile_globs
from spike.model.paths import TEST, TEST_FOLDERS
from spike.model.runs import RED, Results
from spike.model.submission import Submission
from spike.model.task import file_of, selectors_of
from spike.model.text import last_lines, one_line
from spike.room.contents import with_new_tests, with_protected_as_pinned
from spike.room.request import RunRequest
from spike.room.room import BuildFailed, Room
from spike.room.runner_check import require_runner
from spike.task.settings import Settings

_MISSING = r"(?:No module named '|Cannot find (?:module|package) '|No package metadata was found for )([^'\s]+)"
_DECLARES_A_TEST = r"(?m)^\s*(?:(?:async )?def test|#\[(?:\w+::)?test|@Test|(?:test|it|describe)(?:\.\w+)*[(`])"


def test_files_among(paths: list[str], files: Path, settings: Settings, before: Path | None = None) -> list[list[str]]:
    """By runner and project, the largest group first. `files` is a folder that holds them, `before` the base's."""
    globs = (glob for name in RUNNER_NAMES for glob in runner_named(name).layout.tests)
    is_named = compile_globs(glob for glob in globs if "/" not in glob and "snap" not in glob).match
    groups: dict[tuple[str, str], list[str]] = {}
    for path in paths:
        *folders, name = path.split("/")
        is_data = {"testdata", "fixtures", "__fixtures__", "node_modules"} & set(folders)
        is_placed = set(folders) & {*TEST_FOLDERS, "spec"} or name.startswith("test.")
        if is_data or not (is_named(name) or is_placed or _has_new_inline_tests(path, files, before)):
            continue
        source = text_of(files / path)
        if not (
            re.search(_DECLARES_A_TEST, source) or (is_named(name) and (not name.endswith(".py") or "class " in source))
        ):
            continue
        try:
            runner = runner_named(settings.runner) if settings.runner else detect_runner(files, path, settings.command)
        except Usage:
            continue
        if path.endswith(runner.suffixes or ""):
            groups.setdefault((runner.name, runner.project_folder(files, path, files)), []).append(path)
    return sorted(groups.values(), key=len, reverse=True)


def _has_new_inline_tests(path: str, files: Path, before: Path | None) -> bool:
    old = before and text_of(before / path).encode()
    return path.endswith(".rs") and has_changed_tests(old or None, text_of(files / path).encode())


def red_to_green(room: Room, submission: Submission, changed: list[str]) -> list[str]:
    """Selectors. The room's task selects the `changed` test files, whole."""
    task, kinds = room.task, room.task.path_kinds()
    support = [d for d in submission.deltas if d.path not in changed and _serves_tests(d, kinds.of(d.path) == TEST)]
    if not (changed or support):
        return []
    # Data or a helper may turn a test round in a file that did not change.
    is_whole = not room.runner.selects_files or (support and not task.options.no_suite)
    tests = SUITE if is_whole else PINNED
    change = with_new_tests(room.store, task, with_protected_as_pinned(room.store, task, submission))
    try:
        after = room.run_tests(RunRequest("discovery", change, tests)).results
    except BuildFailed:
        return []  # the later runs will say so
    before = _on_the_base(room, tests)
    if not (room.runner.selects_files or after.started):
        require_runner(task, room.run_tests(RunRequest("baseline", task.base, SUITE)))
    new_modules = {d.path for d in submission.deltas if d.old is None and room.runner.is_among_the_code(d.path)}
    # A doctest that the change rewrites ran in another form on the base.
    rewritten = {delta.path for delta in submission.deltas if kinds.of(delta.path) != TEST} - {*changed}
    ran = [test for test, outcome in after.tests.items() if outcome == "passed" and file_of(test) not in rewritten]
    red = [test for test in ran if before.tests.get(test) in RED]
    unloaded = [test for test in ran if before.failed_to_load(test) or file_of(test) in new_modules]
    # A file that cannot import a new name is red as a whole, but only what was written for the change speaks for it.
    edited = [test for test in unloaded if _is_edited(submission, test)]
    if not (found := red + edited or unloaded):
        _require_loadable(room, submission.tree, after, before)
    if not room.runner.selects_files:
        found = [placed for test in found if (placed := _placed(test, submission, changed))]
    own = [test for test in found if file_of(test) in changed]
    return _selectors(own or found, after)


def is_red(room: Room) -> bool:
    """For tests that were named. One that is missing counts, so that `prepare` says what is wrong with it."""
    return not set(_on_the_base(room, PINNED).of_pinned(room.task).values()) <= {"passed"}


def _serves_tests(delta: Delta, is_among_tests: bool) -> bool:
    return delta.new is not None and (is_among_tests or posixpath.basename(delta.path) == "conftest.py")


def _on_the_base(room: Room, tests: Selection) -> Results:
    run = room.run_tests(RunRequest("discovery", room.base_with_tests, tests))
    require_runner(room.task, run)
    if run.timed_out and not run.results.tests:
        message = "The change's tests did not begin in time on the base; raise --timeout."
        raise CannotRun(message, last_lines(run.output))
    return run.results


def _require_loadable(room: Room, tree: str, after: Results, before: Results) -> None:
    """A package that is missing on this machine says nothing about the change."""
    unmet = {name: path for path in after.load_errors if before.load_errors and (name := _missing(after, path))}
    if not unmet:
        return
    paths = {*room.store.entries(room.task.base), *room.store.entries(tree)}
    own = {part.partition(".")[0] for path in paths for part in path.split("/")}
    foreign = {name for name in unmet if re.match(r"[@\w]", name) and name.partition(".")[0] not in own}
    lacking = set() if after.passed() else foreign
    if not lacking and not room.task.options.no_suite:
        # It may be the project itself that is not installed or built. Then the base's own tests miss it too.
        old = room.run_tests(RunRequest("baseline", room.task.base, SUITE)).results
        lacking = unmet.keys() & {_missing(old, path) for path in old.load_errors}
        lacking &= own | foreign if old.passed() else lacking  # or old tests are waiting for a part of it
    for name in sorted(lacking)[:1]:
        raise CannotRun(
            f"{unmet[name]} needs {name}, which {room.program} does not have "
            f"({one_line(after.load_errors[unmet[name]])}); "
            "install the project and its packages, or choose another --python."
        )


def _missing(results: Results, path: str) -> str | None:
    found = re.search(_MISSING, results.load_errors[path])
    return found and found[1]


def _is_edited(submission: Submission, test: str) -> bool:
    path = file_of(test)
    change = next((change for change in submission.changes or () if change.path == path), None)
    if change is None or not (change.existed and is_readable(path)):
        return change is not None
    name = test.split("::")[1] if path.endswith(".go") else bare_name(test)
    old, new = (source_of_test(path, source, name) for source in (change.old, change.new))
    return old != new or not new


def _placed(test: str, submission: Submission, changed: list[str]) -> str | None:
    """A report may name no file. The test is then in the changed one that spells its name."""
    name = test.rpartition("::")[2]
    spelt = (path for path, source in submission.pinned_sources.items() if name.partition("(")[0].encode() in source)
    return test if file_of(test) in changed else next((f"{path}::{name}" for path in spelt), None)


def _selectors(tests: list[str], after: Results) -> list[str]:
    """A parametrized test as a whole, unless some case of it fails; a group in place of what it holds."""
    failing = {test.partition("[")[0] for test, outcome in after.tests.items() if outcome not in ("passed", "skipped")}
    whole = (name if (name := test.partition("[")[0]) not in failing and ".py::" in test else test for test in tests)
    chosen = dict.fromkeys(whole)
    return [test for test in chosen if chosen.keys().isdisjoint(selectors_of(test)[1:])]
