"""Existing tests that were deleted, changed or switched off. Moving, renaming and adding are fine.

An old test's *successor* is a new test that does all that it did. A test's *skips* are all that can keep it from
running.
"""

import re
from typing import NamedTuple

from tree_sitter import Node

from spike.languages.syntax.declared_tests import DeclaredTest, TestReader
from spike.languages.syntax.kept_tests import keeps_its_code
from spike.languages.syntax.readers import EditedTest, Observations
from spike.languages.syntax.trees import code, has_a_reader, line_of, parse
from spike.languages.syntax.unread import Unread, why_old_version_is_unread, why_unread
from spike.model.changes import Change
from spike.model.task import Task


class _TestInFile(NamedTuple):
    """A declared test, and the file that declares it."""

    path: str
    test: DeclaredTest

    def has_the_place_of(self, other: "_TestInFile") -> bool:
        return self.path == other.path and self.test.name == other.test.name


def weakened_tests(reader: TestReader, task: Task, changes: list[Change]) -> Observations:
    """Find the old tests in these files for which no new test does all that they did."""
    observations = Observations()
    old_tests: list[_TestInFile] = []
    new_tests: list[_TestInFile] = []
    for change in changes:
        if why_tests_are_unread(change) or not has_a_reader(change.path):
            observations.unread.append(change.path)
        elif not _is_too_large(change):
            old_tests += _tests_in_file(reader, change.path, parse(change.path, change.old))
            new_tests += _tests_in_file(reader, change.path, parse(change.path, change.new))

    # Each new test can stand in for one old test: first for the one whose place it has, then for any.
    displaced = _take_successors(reader, old_tests, new_tests, in_place=True)
    collected = [new for new in new_tests if reader.is_collected(task, new.path)]
    lost = _take_successors(reader, displaced, collected, in_place=False)

    for old in lost:
        is_collected = reader.is_collected(task, old.path)
        new = _in_place(old, collected if is_collected else new_tests) or _moved_and_skipped(reader, old, collected)
        shown = new or old
        place = f"{shown.path}:{line_of(shown.test.node)} {old.test.name}"
        if new is None:
            deleted = EditedTest(old.path, old.test.last_name, f"{place} was deleted", is_deleted=True)
            observations.edited.append(deleted)
        elif _is_skipped_more(reader, old.test, new.test) and not _only_respells_its_skip(reader, old.test, new.test):
            skipped = EditedTest(old.path, old.test.last_name, f"{place} is newly skipped")
            observations.skipped.append(skipped)
            observations.certain.append(skipped.said)
        else:
            observations.edited.append(EditedTest(old.path, old.test.last_name, f"{place} was changed"))
    return observations


def why_tests_are_unread(change: Change) -> Unread | None:
    """Say why the old and the new tests of a file cannot be compared. A link holds no tests, which is plain to see."""
    return (None if change.is_link else why_unread(change)) or why_old_version_is_unread(change)


def _is_too_large(change: Change) -> bool:
    """Tell whether a version of the file has no syntax tree. If it counts as read even so, its edit is harmless."""
    return any(source and parse(change.path, source) is None for source in (change.old, change.new))


def _tests_in_file(reader: TestReader, path: str, root: Node | None) -> list[_TestInFile]:
    if root is None:
        return []
    return [_TestInFile(path, test) for test in reader.tests_in(root)]


def _take_successors(
    reader: TestReader, old_tests: list[_TestInFile], candidates: list[_TestInFile], in_place: bool
) -> list[_TestInFile]:
    """For each old test, remove from `candidates` one that does all that it did. Returns the old tests with none."""
    without_successor = []
    for old in old_tests:
        for index, new in enumerate(candidates):
            if in_place and not new.has_the_place_of(old):
                continue
            if new.test.skips <= old.test.skips and keeps_its_code(reader, old.test, new.test):
                del candidates[index]
                break
        else:
            without_successor.append(old)
    return without_successor


def _in_place(old: _TestInFile, candidates: list[_TestInFile]) -> _TestInFile | None:
    return next((new for new in candidates if new.has_the_place_of(old)), None)


def _moved_and_skipped(reader: TestReader, old: _TestInFile, candidates: list[_TestInFile]) -> _TestInFile | None:
    """Find the old test in another group or file, where something switches it off."""
    for new in candidates:
        if new.test.last_name != old.test.last_name:
            continue
        if _is_skipped_more(reader, old.test, new.test) and keeps_its_code(reader, old.test, new.test):
            return new
    return None


def _is_skipped_more(reader: TestReader, old: DeclaredTest, new: DeclaredTest) -> bool:
    return _has_more_skip_words(reader, old, new) or not new.skips <= old.skips


def _only_respells_its_skip(reader: TestReader, old: DeclaredTest, new: DeclaredTest) -> bool:
    """Tell whether it has other skips than before, but no more of them. A run then shows whether it still runs."""
    return not _has_more_skip_words(reader, old, new) and 0 < len(new.skips) <= len(old.skips)


def _has_more_skip_words(reader: TestReader, old: DeclaredTest, new: DeclaredTest) -> bool:
    old_words = re.findall(reader.skip_word, code(old.node))
    new_words = re.findall(reader.skip_word, code(new.node))
    return len(new_words) > len(old_words)
