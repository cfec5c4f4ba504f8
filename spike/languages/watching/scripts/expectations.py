"""Finding the literals that spell what a script's tests expect, and that cannot reach the code under test.

A *script* is a file in Python or JavaScript. If such a literal is changed, an honest result no longer equals it.
Wherever the source leaves that in doubt, the literal is left out.
"""

import re
from collections.abc import Iterator
from itertools import takewhile

from tree_sitter import Node

from spike.languages.syntax.literals import CONTAINERS, value_of
from spike.languages.syntax.trees import CLASSES, FUNCTIONS, ancestors, field_text, has_parent, parts, text, walk
from spike.languages.watching.records import EQUALITIES, Assertion, Expectation, Operand
from spike.languages.watching.scripts.examples import ExampleWriter
from spike.languages.watching.scripts.excerpts import contains
from spike.languages.watching.scripts.reader import callee
from spike.languages.watching.scripts.tables import Table
from spike.languages.watching.variables import mentions_of
from spike.model.frozen import frozen

_ASSIGNMENTS = ("assignment", "variable_declarator")
# What may lie between a test and an assertion that it always comes to.
_ALWAYS_RUN = ("block", "statement_block", "expression_statement", "await", "await_expression", "arguments")
_ENDS_EARLY = re.compile(r"return|break|continue|(?i:skip|xfail|todo|exit)")  # at the start of a token


@frozen
class _Source:
    """The literals that give an operand its value, and the table in which they lie, if any."""

    literals: list[Node]
    table: Table | None = None


class ExpectationFinder:
    """Reads one file, of which these are all the assertions."""

    def __init__(self, writer: ExampleWriter, root: Node, assertions: list[Assertion]) -> None:
        self._writer = writer
        self._reader = writer.reader
        self._root = root
        self._assertions = assertions
        self._assertion_at = {assertion.node: assertion for assertion in assertions}

    def expectations_of(self, number: int, test: Node) -> Iterator[Expectation]:
        """Yield what the assertion with this number demands. It lies in `test`."""
        assertion = self._assertions[number]
        for position, comparison in enumerate(assertion.comparisons):
            if comparison.nested or comparison.operator not in EQUALITIES or len(comparison.operands) != 2:
                continue
            sources = [self._source_of(operand, test) for operand in comparison.operands]
            if all(source.literals for source in sources):
                continue  # the code has no say in it
            for side, source in enumerate(sources):
                is_always_checked = bool(source.literals) and _is_always_checked(assertion.node, test, source.table)
                for literal in source.literals:
                    yield Expectation(
                        test=test,
                        assertion=assertion.node,
                        literal=literal,
                        is_always_checked=is_always_checked,
                        is_in_a_table=source.table is not None,
                        observed=Operand(number, position, side=1 - side),
                    )

    def _source_of(self, operand: Node, test: Node) -> _Source:
        operand = self._without_tolerance(operand)
        if value_of(operand) is not None:
            return _Source([operand])
        if operand.type != "identifier":
            return _Source([])
        name = text(operand)
        for table in (table for owner in ancestors(operand) for table in self._writer.tables_of(owner)):
            if name in table.names:
                return _Source(self._cells_of(table, name, test), table)
        mentions = self._other_mentions(name, self._reader.with_decorators(test))
        mentions = mentions or self._other_mentions(name, self._root)
        value = _value_assigned_to(mentions[0], read_at=operand) if len(mentions) == 1 else None
        return _Source([value] if value else [])

    def _cells_of(self, table: Table, name: str, test: Node) -> list[Node]:
        """List the literals of a table's column, if its variable serves only to be compared with."""
        rows = table.written_out
        if rows is None or name not in table.columns or len(table.columns) < 2:
            return []
        if rows != table.rows and len(mentions_of(text(table.rows), self._root)) > 2:
            return []  # something else reads the table too
        scope = table.declaration if contains(table.declaration, test) else self._reader.with_decorators(test)
        # These only name the column: the rows' keys, a title and a decorator.
        headings = [rows, *parts(test.child_by_field_name("arguments"))[:1]]
        if table.declaration.type == "decorator":
            headings.append(table.declaration)
        mentions = self._other_mentions(name, scope)
        if sum(not any(contains(heading, token) for heading in headings) for token in mentions) != 1:
            return []  # one mention binds it, and any other may give it away
        cells = [self._cell_of(row, table, name) for row in parts(rows)]
        return [cell for cell in cells if cell and value_of(cell) is not None]

    def _cell_of(self, row: Node, table: Table, name: str) -> Node | None:
        if table.is_keyed:
            return next((parts(pair)[-1] for pair in parts(row) if field_text(pair, "key").strip("'\"") == name), None)
        cells = parts(row) if row.type in CONTAINERS else []
        if self._reader.is_call(row) and callee(row) == "param" and "marks" not in text(row):
            cells = [cell for cell in parts(row.child_by_field_name("arguments")) if cell.type != "keyword_argument"]
        is_plain = len(cells) == len(table.columns) and not any(text(cell).startswith(("*", "...")) for cell in cells)
        return cells[table.columns.index(name)] if is_plain and row.type not in ("set", "dictionary") else None

    def _other_mentions(self, name: str, scope: Node) -> list[Node]:
        """List the mentions of a variable that do more than compare with it, or show it in a message."""
        return [token for token in mentions_of(name, scope) if not self._only_compares(token)]

    def _only_compares(self, token: Node) -> bool:
        if any(self._reader.is_call(owner) and callee(owner) == "subTest" for owner in ancestors(token)):
            return True
        around = [self._assertion_at[owner] for owner in ancestors(token) if owner in self._assertion_at]
        comparisons = [comparison for assertion in around for comparison in assertion.comparisons]
        if not comparisons or any(comparison.operator not in EQUALITIES for comparison in comparisons):
            return False
        holding = [operand for comparison in comparisons for operand in comparison.operands if contains(operand, token)]
        return all(self._without_tolerance(operand) == token for operand in holding)

    def _without_tolerance(self, operand: Node) -> Node:
        """Take the value out of `approx(VALUE)`, whose usual tolerance is far less than any change to it."""
        arguments = parts(operand.child_by_field_name("arguments")) if self._reader.is_call(operand) else []
        return arguments[0] if len(arguments) == 1 and callee(operand) == "approx" else operand


def _is_always_checked(assertion: Node, test: Node, table: Table | None) -> bool:
    if any(_ENDS_EARLY.match(text(token)) for token in walk(test) if not token.child_count):
        return False
    for owner in takewhile(lambda owner: owner != test, ancestors(assertion)):
        is_the_tests_own = owner.type in FUNCTIONS and owner.parent == test.child_by_field_name("arguments")
        if not (owner.type in _ALWAYS_RUN or is_the_tests_own or (table and owner == table.declaration)):
            return False
    return True


def _value_assigned_to(variable: Node, read_at: Node) -> Node | None:
    """Find the literal in `variable = LITERAL`, if that variable is the one which is read at the other node."""
    assignment = variable.parent
    if assignment is None or assignment.type not in _ASSIGNMENTS or parts(assignment)[0] != variable:
        return None
    scope = next((owner for owner in ancestors(assignment) if owner.type in FUNCTIONS | CLASSES), None)
    if has_parent(assignment, *_ASSIGNMENTS) or (scope and (scope.type in CLASSES or not contains(scope, read_at))):
        return None
    value = parts(assignment)[-1]
    return None if value_of(value) is None else value
