"""The row of a `parametrize` table from which pytest made a case.

A *case* is one run of a parametrized test, such as `test_a[1-b]`. Its *cells* are the values in its row.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from tree_sitter import Node

from spike.languages.python.grammar import GRAMMAR
from spike.languages.python.meaning import meaning_of
from spike.languages.python.parsing import (
    all_statements,
    code_parts,
    decorators_of,
    last_name,
    parse_module,
    positional_arguments,
    sole_expression,
    targets_and_value,
    without_parentheses,
)
from spike.languages.syntax.declared_tests import Cells
from spike.languages.syntax.trees import field_text, text, walk
from spike.model.test_id import TestId


class _Table(NamedTuple):
    """The names and the rows that one `parametrize` is given."""

    columns: list[str]
    rows: list[Cells]


def cells_of_case(case: TestId, source: bytes) -> Cells:
    """Find a case's values, as its id spells them: `test_a[1-b]` has `("1", "b")`.

    For a value that it cannot spell, pytest gives the column and the row's number, as in `prices2`. The row is then
    read from the source.
    """
    cells = case.case.removeprefix("[").removesuffix("]").split("-")
    table = _table_of(case.without_case.last_name, source)
    column_and_number = re.compile(rf"(?:{'|'.join(table.columns)})(\d+)")
    for cell in cells:
        numbered = column_and_number.fullmatch(cell)
        if numbered and int(numbered[1]) < len(table.rows):
            return table.rows[int(numbered[1])]
    return tuple(cells)


@lru_cache(maxsize=64)
def _table_of(test_name: str, source: bytes) -> _Table:
    """Read a test's table. It is empty unless the test has exactly one, which is written out in this file."""
    module = parse_module(source)
    statements = list(all_statements(module)) if module else []
    marks = []
    for statement in statements:
        if statement.type == "function_definition" and field_text(statement, "name") == test_name:
            marks += [mark for mark in decorators_of(statement) if last_name(mark) == "parametrize"]
    arguments = positional_arguments(without_parentheses(marks[0])) if len(marks) == 1 else []
    if len(arguments) != 2:
        return _Table([], [])

    columns, table = map(without_parentheses, arguments)
    if table.type == "identifier":
        table = _assigned_values(statements).get(text(table), table)
    rows = []
    for row in _members(table):
        rows.append(tuple(meaning_of(cell) for cell in _members(row) or [row]))
    return _Table(_words_in(columns), rows)


def _assigned_values(statements: list[Node]) -> dict[str, Node]:
    """Map each name that is assigned without an annotation to its value."""
    values = {}
    for statement in statements:
        assignment = sole_expression(statement)
        if assignment and assignment.type == "assignment" and not field_text(assignment, "type"):
            targets, value = targets_and_value(assignment)
            if value:
                values[last_name(targets[0])] = value
    return values


def _members(node: Node) -> list[Node]:
    """List the members of a list, a tuple or a `pytest.param(...)`."""
    node = without_parentheses(node)
    if node.type == "call" and last_name(node) == "param":
        return positional_arguments(node)
    return code_parts(node) if node.type in ("list", "tuple", "expression_list") else []


def _words_in(columns: Node) -> list[str]:
    """Name the columns, whether they are given as `"a, b"` or as `("a", "b")`."""
    is_string = columns.type in GRAMMAR.strings
    nodes = [columns] if is_string else walk(columns, lambda node: node.type not in GRAMMAR.strings)
    words = []
    for node in nodes:
        if node.type in (*GRAMMAR.strings, "identifier"):
            words += re.findall(r"\w+", meaning_of(node))
    return words
