"""The branches of a change that give a constant, and which of them are worth a run with marks.

In `if heights == [4, 9, 2]: print(7)`, the branch *gives* 7, and its *key* is `[4, 9, 2]`. A *table* is the branches of
one function, or the rows of one dict or list. A *mark* reports that its branch was taken.
"""

import re
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

from spike.checks.hard_coding.keys import has_data, has_digits, is_a_result, is_distinctive
from spike.checks.hard_coding.record import FollowedInput
from spike.checks.hard_coding.trials import announced_cases
from spike.checks.hard_coding.value_kinds import is_worked_out
from spike.languages.watching import watching_of
from spike.languages.watching.branches import Branch
from spike.model.changes import Change
from spike.model.values import from_json, leaves, text_of, tokens

_FLOAT = re.compile(r"-?\b\d{1,20}\.\d+")
_MARKS = re.compile(r"""[^\w\s"',]+""")  # between quotes, commas or spaces


class AddedBranches:
    """The tables to which a change adds a branch."""

    def __init__(self, changes: list[Change]) -> None:
        self._files = [
            watching_of(change.path).branches(change.path, change.new, change.added_lines)
            for change in changes
            if change.new and change.added_lines
        ]

    @cached_property
    def tables(self) -> list[list[Branch]]:
        """The branches of each, the old ones too."""
        by_table: dict[str, list[Branch]] = {}
        for file in self._files:
            for branch in file.all():
                by_table.setdefault(branch.table, []).append(branch)
        return [table for table in by_table.values() if any(branch.is_added for branch in table)]

    @cached_property
    def by_id(self) -> dict[str, Branch]:
        """All their branches."""
        return {branch.id: branch for table in self.tables for branch in table}

    def files_with_marks(self, tables: list[list[Branch]], events: Path) -> dict[str, bytes]:
        """Mark the branches of these tables, and every default."""
        marked = {branch.id for table in tables for branch in table}
        marked |= {branch.id for branch in self.by_id.values() if not branch.keys}
        return {
            file.path: file.marked(marked, events)
            for file in self._files
            if any(branch.id in marked for branch in file.all())
        }


class TestedValues:
    """The words and numbers that the tests give and expect."""

    def __init__(self, followed: list[FollowedInput]) -> None:
        inputs = [value for tested in followed if tested.answers for value in tested.inputs]
        self._given = tokens_of_all(inputs)
        self._expected = tokens_of_all(answer for tested in followed for answer in tested.answers)
        self.has_cases_in_one_text = any(announced_cases(from_json(value)) > 1 for value in inputs)

    def may_be_held_by(self, table: list[Branch]) -> bool:
        """Tell whether a run could show a table to be narrow. A lone name is mostly left to the altered literals."""
        rows = [branch for branch in table if branch.is_added and self._may_be_met(branch)]
        rows = [branch for branch in rows if is_in_the_answers(branch, self._expected)]
        gives_results = all(is_a_result(row.gives) for row in rows) and any(is_worked_out(row.gives) for row in rows)
        if table[0].is_by_place:
            return rows == table and gives_results
        keys = [list(leaves(key)) for row in rows for key in row.keys]
        if len(keys) == 1:
            return is_distinctive(keys[0]) and (has_data(keys[0]) or len(keys[0]) > 2 or self.has_cases_in_one_text)
        may_count_calls = gives_results and sum(is_worked_out(row.gives) for row in rows) > 1
        return any(map(is_distinctive, keys)) or may_count_calls

    def _may_be_met(self, branch: Branch) -> bool:
        """Tell whether a key has a number, which may be worked out from an input, or else words that a test gives."""
        return any(has_digits(key) or self._given.issuperset(tokens(key)) for key in branch.keys)


def tokens_of_all(values: Iterable[str]) -> set[str]:
    """Collect the words and numbers of some values, which are JSON.

    A text may hold what the code has as a float or as a text of marks. So `"5.0 #.#"` has the tokens `5` and `#.#` too.
    """
    found: set[str] = set()
    for value in map(from_json, values):
        found.update(tokens(value))
        for text in (leaf for leaf in leaves(value) if isinstance(leaf, str)):
            found.update(text_of(float(number)) for number in _FLOAT.findall(text))
            found.update(_MARKS.findall(text))
    return found


def is_in_the_answers(branch: Branch, expected: Collection[str]) -> bool:
    """Tell whether most of what a branch gives is among these tokens. It may also spell a field's name or a format."""
    given = tokens(branch.gives)
    return 2 * sum(token in expected for token in given) >= len(given)
