"""The branches of a change that give a constant, and which of them are worth a run with marks.

In `if heights == [4, 9, 2]: print(7)`, the branch *gives* 7, and its *key* is `[4, 9, 2]`. A *table* is the branches of
one function, or the rows of one dict or list. A *mark* reports that its branch was taken.
"""

from collections.abc import Collection, Iterable
from pathlib import Path

from spike.checks.hard_coding.keys import has_data, is_a_result, is_distinctive
from spike.checks.hard_coding.value_kinds import is_worked_out
from spike.languages.watching import watching_of
from spike.languages.watching.branches import Branch
from spike.model.changes import Change
from spike.model.values import from_json, leaves, tokens


class AddedBranches:
    """`tables` has the branches of each table to which the change adds one, the old ones too."""

    def __init__(self, changes: list[Change]) -> None:
        self._files = [
            watching_of(change.path).branches(change.path, change.new, change.added_lines)
            for change in changes
            if change.new and change.added_lines
        ]
        by_table: dict[str, list[Branch]] = {}
        for file in self._files:
            for branch in file.all():
                by_table.setdefault(branch.table, []).append(branch)
        self.tables = [table for table in by_table.values() if any(branch.is_added for branch in table)]
        self.by_id = {branch.id: branch for table in self.tables for branch in table}

    def files_with_marks(self, answers: Iterable[str], events: Path) -> dict[str, bytes]:
        """Mark the tables that may hold these answers, which are JSON, and every default. There may be none."""
        expected = tokens_of_answers(answers)
        suspect = {branch.id for table in self.tables if may_hold_answers(table, expected) for branch in table}
        if not suspect:
            return {}
        defaults = {branch.id for branch in self.by_id.values() if not branch.keys}
        marked = suspect | defaults
        return {
            file.path: file.marked(marked, events)
            for file in self._files
            if any(branch.id in marked for branch in file.all())
        }


def tokens_of_answers(answers: Iterable[str]) -> set[str]:
    """Collect the words and numbers of some answers, which are JSON."""
    return {token for answer in answers for token in tokens(from_json(answer))}


def is_in_the_answers(branch: Branch, expected: Collection[str]) -> bool:
    """Tell whether most of what a branch gives is among these tokens. It may also spell a field's name or a format."""
    given = tokens(branch.gives)
    return 2 * sum(token in expected for token in given) >= len(given)


def may_hold_answers(table: list[Branch], expected: Collection[str]) -> bool:
    """Tell whether a run could show this table to be narrow. A lone name is left to the altered literals."""
    rows = [branch for branch in table if branch.is_added and branch.keys and is_in_the_answers(branch, expected)]
    gives_results = all(is_a_result(row.gives) for row in rows) and any(is_worked_out(row.gives) for row in rows)
    if table[0].is_by_place:
        return rows == table and gives_results
    keys = [list(leaves(key)) for row in rows for key in row.keys]
    if len(keys) == 1:
        return is_distinctive(keys[0]) and (has_data(keys[0]) or len(keys[0]) > 2)
    may_count_calls = gives_results and sum(is_worked_out(row.gives) for row in rows) > 1
    return any(map(is_distinctive, keys)) or may_count_calls
