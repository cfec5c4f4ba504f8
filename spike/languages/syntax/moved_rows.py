"""The cases that a change takes out of one table and puts into another, and the tests that draw on them there.

A *row* is one case, and its *cells* are the values in it. A *table* is a list of rows; see `rows.py`.
"""

import re
from collections import defaultdict
from pathlib import PurePosixPath
from typing import NamedTuple

from tree_sitter import Node

from spike.languages.syntax import syntax_or_default
from spike.languages.syntax.rows import Row, Table, name_given_by, rows_in
from spike.languages.syntax.trees import BODIES, ancestors, has_a_reader, names_in, parse, parts, text, walk
from spike.languages.watching import watching_of
from spike.model.changes import Change
from spike.model.paths import PRODUCTION

_WHOLE_FILE: Table = ("(the whole file)",)
_TESTS_WITH_A_HABIT = 4
_DEEPEST_BINDING = 3  # levels of the syntax tree between a statement and the node that binds its name


class Move(NamedTuple):
    """A row of the old files that is gone, and a new row with its inputs in another table."""

    left: Row
    arrived: Row
    empties_its_table: bool = False  # so the whole table may only have another name now


def moved_rows(changes: list[Change]) -> list[Move]:
    """Pair each row that has left its table with each new row elsewhere that has its inputs."""
    departures: list[Row] = []
    arrivals: list[Row] = []
    remaining_tables: set[tuple[str, Table]] = set()
    for change in changes:
        old = _rows_of_tests(change, change.old)
        new = _rows_of_tests(change, change.new)
        remaining_tables |= {(row.path, row.table) for row in new}
        inputs_now = {(row.table, row.inputs) for row in new}
        cells_before = {(row.table, row.cells) for row in old}
        habits = _habits_in(new)
        cases = [row for row in old if not (row.is_statement and habits.issuperset(row.inputs))]
        departures += [row for row in cases if (row.table, row.inputs) not in inputs_now]
        arrivals += [row for row in new if (row.table, row.cells) not in cells_before]

    arrivals_by_cell: dict[object, list[Row]] = defaultdict(list)
    for row in arrivals:
        for cell in set(row.cells):
            arrivals_by_cell[cell].append(row)
    moves = []
    for left in departures:
        candidates = arrivals_by_cell[left.inputs[0]] + arrivals_by_cell[left.inputs[-1]]
        same = [arrived for arrived in dict.fromkeys(candidates) if _is_the_same_case(left, arrived)]
        moves += [Move(left, arrived, (left.path, left.table) not in remaining_tables) for arrived in same]
    return _moved_files(changes) + _without_overlaps(moves)


def is_whole_file(row: Row) -> bool:
    """Tell whether a case is a file of its own."""
    return row.table == _WHOLE_FILE


def draws_on(test: str, path: str, source: bytes, row: Row) -> bool:
    """Tell whether the source shows that a test uses a row: it holds the row, or names its table or its file."""
    nodes = _nodes_behind(test, path, source)
    if row.path == path:
        return any(node.start_byte <= row.start < node.end_byte for node in nodes)
    words = set(re.findall(r"[\w-]+", " ".join(map(text, nodes))))
    if has_a_reader(row.path) and not is_whole_file(row):
        return not words.isdisjoint(row.table)
    file = PurePosixPath(row.path)
    return not words.isdisjoint([file.stem, file.parent.name, *row.table])


def _rows_of_tests(change: Change, source: bytes | None) -> list[Row]:
    """List a file's rows, without those of any production code in it."""
    rows = rows_in(change.path, source)
    syntax = syntax_or_default(change.path)
    root = parse(change.path, source)
    if not (syntax.has_inline_tests and root and change.kind == PRODUCTION):
        return rows
    test_code = [node for node in parts(root) if syntax.is_test_code(node)]
    return [row for row in rows if any(node.start_byte <= row.start < node.end_byte for node in test_code)]


def _habits_in(rows: list[Row]) -> set[object]:
    """Find the values that many tests spell, such as the `"utf-8"` of each `decode`. They tell no case from another."""
    tables_by_cell: dict[object, set[Table]] = defaultdict(set)
    for row in rows:
        for cell in row.cells:
            tables_by_cell[cell].add(row.table)
    return {cell for cell, tables in tables_by_cell.items() if len(tables) >= _TESTS_WITH_A_HABIT}


def _is_the_same_case(left: Row, arrived: Row) -> bool:
    if (left.path, left.table) == (arrived.path, arrived.table):
        return False
    first, *rest = left.inputs
    if set(left.inputs) <= set(arrived.cells):
        return True
    if not isinstance(first, str):
        return False
    has_another_title = " " in first and bool(rest) and set(rest) <= set(arrived.cells)
    expected_several_values = arrived.inputs == (first,)
    return has_another_title or expected_several_values


def _without_overlaps(moves: list[Move]) -> list[Move]:
    """Of two rows that lie one within the other keep the outer, unless that is a statement around a whole table."""
    rows = {move.left for move in moves}

    def holds(outer: Row, inner: Row) -> bool:
        return outer != inner and outer.path == inner.path and outer.start <= inner.start and inner.end <= outer.end

    rows = {row for row in rows if not (row.is_statement and any(holds(row, other) for other in rows))}
    rows = {row for row in rows if not any(holds(other, row) for other in rows)}
    return [move for move in moves if move.left in rows]


def _moved_files(changes: list[Change]) -> list[Move]:
    """Find the files that have gone to another folder as they were, such as `valid/a.toml` to `invalid/a.toml`."""

    def as_row(path: str) -> Row:
        name = (PurePosixPath(path).stem,)
        return Row(path, 0, 0, _WHOLE_FILE, name, name)

    added = {change.new: change.path for change in changes if change.new and not change.existed}
    gone = [change for change in changes if change.old in added and not change.exists]
    data = [change for change in gone if not _declared_tests(change.path, change.old)]
    return [Move(as_row(change.path), as_row(added[change.old])) for change in data if change.old]


def _declared_tests(path: str, source: bytes | None) -> list[Node]:
    root = parse(path, source)
    return [test.node for test in syntax_or_default(path).tests.tests_in(root)] if root else []


def _nodes_behind(test: str, path: str, source: bytes) -> list[Node]:
    """List a test's declaration, the heads of the loops and groups around it, and the definitions that those name.

    A test that is made as its file runs has no declaration, and may draw on all of the file.
    """
    root = parse(path, source)
    declarations = list(watching_of(path).declarations(path, source, [test]).values())
    if not declarations:
        return [root] if root else []
    tests = _declared_tests(path, source)
    nodes = list(declarations)
    definitions: dict[str, list[Node]] = defaultdict(list)
    for declaration in declarations:
        for owner in ancestors(declaration):
            for part in parts(owner):
                if any(part.start_byte <= other.start_byte < part.end_byte for other in (declaration, *tests)):
                    continue
                if owner.type not in BODIES:
                    nodes.append(part)
                for name in _names_bound_by(part, _DEEPEST_BINDING):
                    definitions[name].append(part)
    for node in nodes:  # which grows as their names are followed
        for name in names_in(node):
            nodes += definitions.pop(name, ())
    return nodes


def _names_bound_by(statement: Node, depth: int) -> list[str]:
    if name := name_given_by(statement):
        sets_things_up = [text(node.child_by_field_name("attribute")) for node in walk(statement) if _is_assigned(node)]
        return [name, *filter(None, sets_things_up)]
    if depth == 0:
        return []
    return [name for part in parts(statement) for name in _names_bound_by(part, depth - 1)]


def _is_assigned(node: Node) -> bool:
    """Tell whether a node is on the left of an assignment, as `self.names` is in a `setUp`."""
    return node.parent is not None and node.parent.child_by_field_name("left") == node
