"""Which tests to give other inputs: the pinned ones (the task's own), then others that may reach the changed lines."""

import re
from collections.abc import Callable, Collection
from pathlib import PurePosixPath

from spike.checks.changed_code import production_changes
from spike.checks.edited_tests.record import SubmittedRuns
from spike.checks.nearby.variants import in_turn
from spike.checks.red_green.record import RedGreenRuns
from spike.checks.suite.record import SuiteRuns
from spike.judge.facts import Facts
from spike.languages import language_of
from spike.languages.conventions import holds_type_tests
from spike.languages.syntax.definitions import names_leading_to
from spike.languages.syntax.trees import text
from spike.languages.watching import watching_of
from spike.languages.watching.mentions import is_special_method
from spike.model.changes import Change
from spike.model.pin import sha256
from spike.model.runs import Run
from spike.model.test_id import TestId, files_of

_MOST_PINNED = 24
_MOST_OTHERS = 8
_MOST_OTHER_FILES = 2
_ON_IMPORT = ""  # what a trace has in place of a test, for a line that ran while none did


def pinned_tests(facts: Facts) -> list[TestId]:
    """List the task's own tests, those that were red first."""
    runs = RedGreenRuns.of(facts).on_change
    if not runs:
        return []
    tests = [test for test in runs[0].results.tests if facts.task.selects(test)]
    tests.sort(key=lambda test: test not in facts.task.measured.red)
    return tests[:_MOST_PINNED]


def other_tests(facts: Facts, files: Collection[str], read: Callable[[str], bytes]) -> list[TestId]:
    """Choose other tests that pass, and that run or name what changed. `files` are those that hold such a name."""
    task = facts.task
    runs = [*SuiteRuns.of(facts).on_change[:1], *SubmittedRuns.of(facts).as_submitted[:1]]
    passing = [test for run in runs for test in sorted(run.results.passed()) if not task.selects(test)]
    passing = [test for test in passing if not holds_type_tests(test.file)]
    if not task.selectors:
        return _reaching_the_change(runs, passing) or _likely_to_reach(production_changes(facts), passing, read)

    paths = [path for path in files_of(passing) if path in files and language_of(path) is language_of(task.test_file)]
    paths.sort(key=lambda path: path not in task.test_files)
    names = set(changed_names(production_changes(facts)))
    chosen = []
    for path in paths[:_MOST_OTHER_FILES]:
        in_the_file = [test for test in passing if test.file == path]
        chosen += _tests_that_spell(names, path, read(path), in_the_file)
    return chosen[:_MOST_OTHERS]


def changed_lines(change: Change) -> list[int]:
    """List the new file's lines that are added, and those beside one that is removed."""
    lines = set(change.added_lines)
    for hunk in change.hunks:
        if not hunk.new:
            lines |= {hunk.new.start - 1, hunk.new.start}
    return sorted(lines)


def changed_names(changes: list[Change]) -> list[str]:
    """List the names by which a test could call the changed functions and classes."""
    names = {name for change in changes for name in names_around(change)}
    return sorted(name for name in names if re.fullmatch(r"\w+", name) and not is_special_method(name))


def names_around(change: Change) -> list[str]:
    """Name the functions and classes in which a changed line lies. The name is empty if there is none."""
    return watching_of(change.path).names_around(change.path, change.new, changed_lines(change))


def _tests_that_spell(names: set[str], path: str, source: bytes, tests: list[TestId]) -> list[TestId]:
    """Pick one of a file's tests for each declaration that has one of these names in it."""
    watching = watching_of(path)
    picked = []
    for declared_name, declaration in watching.declarations(path, source, tests).items():
        if not names.isdisjoint(re.findall(r"\w+", text(declaration))):
            its_tests = [test for test in tests if watching.is_declared_as(test, declared_name)]
            picked += its_tests[:1]
    return picked


def _likely_to_reach(changes: list[Change], passing: list[TestId], read: Callable[[str], bytes]) -> list[TestId]:
    """Pick tests for each changed file in turn, where no trace tells which of them run it."""
    words = {path: set(re.findall(r"[\w-]+", read(path).decode("latin-1"))) for path in files_of(passing)}
    candidates = [_tests_for(change, passing, words, read) for change in changes if change.exists]
    return list(dict.fromkeys(in_turn(candidates)))[:_MOST_OTHERS]


def _tests_for(
    change: Change, passing: list[TestId], words: dict[str, set[str]], read: Callable[[str], bytes]
) -> list[TestId]:
    """Find the tests that name the changed code or its callers, or else its file. `words` are each test file's.

    If there are none, any test in its language may get there through other files.
    """
    module = PurePosixPath(change.path)
    paths = [path for path in words if language_of(path) is (language_of(change.path) or language_of(path))]
    paths.sort(key=lambda path: (module.stem not in words[path], PurePosixPath(path).parent != module.parent))
    callers = names_leading_to(change.path, change.new, changed_lines(change))
    for names in ({*changed_names([change]), *callers}, {module.stem}):
        spelling = []
        for path in [path for path in paths if names & words[path]][:_MOST_OTHER_FILES]:
            spelling += _tests_that_spell(names, path, read(path), [test for test in passing if test.file == path])
        if spelling:
            return spelling
    return list(in_turn([test for test in passing if test.file == path] for path in paths[:_MOST_OTHER_FILES]))


def _reaching_the_change(runs: list[Run], passing: list[TestId]) -> list[TestId]:
    """Pick, for each changed line in turn, a test that a trace saw running it. The rarest lines come first."""
    tests_by_line = sorted((tests for run in runs for tests in run.results.reached.values()), key=len)
    # What runs on import may serve any test.
    shuffled = sorted(passing, key=lambda test: sha256(test.encode()))
    candidates = in_turn(shuffled if _ON_IMPORT in tests else sorted(tests) for tests in tests_by_line)

    passing_by_short_id = {test.without_folder: test for test in passing}
    reaching = [passing_by_short_id.get(TestId(candidate).without_folder) for candidate in candidates]

    # One case of each function comes before a second case of any.
    cases_by_function: dict[str, list[TestId]] = {}
    for test in dict.fromkeys(filter(None, reaching)):
        cases_by_function.setdefault(test.without_case, []).append(test)
    return list(in_turn(cases_by_function.values()))[:_MOST_PINNED]
