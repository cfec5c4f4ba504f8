"""How a Go test asserts and gives its inputs.

Nothing can report a Go test's assertions as they run, so spike tries other inputs by compiling copies of the test. A
*trial* is what one copy keeps: one assertion, or one row of a table.
"""

import re
from collections.abc import Collection, Mapping

from tree_sitter import Node

from spike.languages.go import LANGUAGE
from spike.languages.syntax.trees import ancestors, field_text, has_parent, parts, text, walk
from spike.languages.watching.base import Watching
from spike.languages.watching.copies import CopiedTests
from spike.languages.watching.copy_reader import ACTUAL_VALUE, CopyReader, Trial
from spike.languages.watching.records import Expectation
from spike.languages.watching.varied_tests import EXPECTED_NAME
from spike.model.traces import Error

_REPORT = r"\w+\.(?:Error|Fatal|Fail|Log|Skip)\w*"  # t.Errorf
_TESTIFY = r"(?:assert|require)\."  # assert.Equal
_FAILS_AT_ONCE = re.compile(r"\{\s*\w+\.(?:Error|Fatal|Fail)\w*\(")  # a block that begins with t.Errorf
_TESTIFYS_EQUAL = re.compile(rf"{_TESTIFY}Equal\(")
_LOGGED_LINE = r"^\s+\S+_test\.go:\d+: (.*)"  # `    cents_test.go:9: got 3`
_PANIC = re.compile(r"^panic: (.*)", re.MULTILINE)
# The columns of a table that hold an answer, and those that hold neither an answer nor an input.
_ANSWER_COLUMN = re.compile(rf"{EXPECTED_NAME}|^(?:out|res)")
_NO_INPUT_COLUMN = re.compile(rf"{EXPECTED_NAME}|^(?:out\w*|res\w*|err\w*|ok|name|desc\w*|title|label)$")


class GoCopyReader(CopyReader):
    """Reads tests that report through `t` or testify, and tables of structs."""

    function_type = "function_declaration"
    character_type = "rune_literal"
    assertion = re.compile(rf"(?:{_REPORT}|{_TESTIFY}\w+)\(")
    types_without_inputs = re.compile(r"_type$|index_expression|slice_expression")
    failure_message = re.compile(f"{_LOGGED_LINE}|{ACTUAL_VALUE}", re.MULTILINE)

    def body_of(self, test: Node) -> Node | None:
        block = test.child_by_field_name("body")
        return next((part for part in parts(block) if part.type == "statement_list"), block)

    def trials_of(self, test: Node) -> list[Trial]:
        return self._rows_of_the_first_table(test) or super().trials_of(test)

    def must_be_equal(self, statement: Node) -> list[list[Node]]:
        condition = statement.child_by_field_name("condition") if statement.type == "if_statement" else None
        if condition and field_text(condition, "operator") == "!=":
            is_a_failure = _FAILS_AT_ONCE.match(field_text(statement, "consequence"))
            return [[side] for side in parts(condition)] if is_a_failure else []
        if _TESTIFYS_EQUAL.match(text(statement)):
            return [[argument] for argument in parts(parts(statement)[0].child_by_field_name("arguments"))[1:3]]
        return []

    def may_hold_inputs(self, node: Node) -> bool:
        is_a_report = node.type == "call_expression" and re.fullmatch(_REPORT, field_text(node, "function"))
        return not is_a_report and super().may_hold_inputs(node)

    def is_a_key(self, literal: Node) -> bool:
        element = literal.parent or literal
        return has_parent(element, "keyed_element") and parts(element.parent)[0] == element

    def assigned_name(self, statement: Node) -> str:
        return field_text(statement, "left") or field_text(parts(statement)[0], "name")

    def is_compared_with_the_result(self, literal: Node, statement: Node) -> bool:
        if super().is_compared_with_the_result(literal, statement):
            return True
        call = next((node for node in ancestors(literal) if node.type == "call_expression"), statement)
        return field_text(call, "function").endswith("Equal") or re.match(_TESTIFY, text(call)) is not None

    def panic_in(self, output: str) -> Error | None:
        panic = _PANIC.search(output)
        return Error("panic", panic[1]) if panic else None

    def _rows_of_the_first_table(self, test: Node) -> list[Trial]:
        table = next(filter(_is_a_table, walk(test)), None)
        if table is None:
            return []
        columns = [text(node) for node in walk(parts(table)[0]) if node.type == "field_identifier"]
        rows = parts(table.child_by_field_name("body"))
        return [self._trial_of_a_row(test, row, rows, columns) for row in rows]

    def _trial_of_a_row(self, test: Node, row: Node, rows: list[Node], columns: list[str]) -> Trial:
        cells = parts(next((node for node in walk(row) if node.type == "literal_value"), None))
        inputs: list[Node] = []
        expected: list[Node] = []
        for column, cell in zip(columns, cells, strict=False):
            name = text(parts(cell)[0]) if cell.type == "keyed_element" else column
            if not _NO_INPUT_COLUMN.search(name):
                inputs += self.literals_in(cell)
            if _ANSWER_COLUMN.search(name):
                expected += self.literals_in(cell)
        return Trial(
            test,
            switched_off=_replacements_to_remove([other for other in rows if other != row]),
            inputs=inputs,
            expected=expected,
            subject=row.byte_range,
        )


class GoWatching(Watching):
    """Varies Go's tests by copying them."""

    suffixes = LANGUAGE.suffixes
    reader = GoCopyReader()

    def expectations_in(self, path: str, source: bytes, names: Collection[str]) -> list[Expectation]:
        return self.reader.expectations_in(path, source, [path + name for name in names])

    def varied_tests(self, sources: Mapping[str, bytes], names: Collection[str]) -> CopiedTests:
        return CopiedTests(self.reader, sources, names)


def _is_a_table(node: Node) -> bool:
    return node.type == "composite_literal" and "struct" in field_text(node, "type")


def _replacements_to_remove(rows: list[Node]) -> dict[Node, str]:
    """Make the replacements that take these rows out of their table, each with its comma."""
    replacements = {}
    for row in rows:
        replacements[row] = ""
        if row.next_sibling and text(row.next_sibling) != "}":
            replacements[row.next_sibling] = ""
    return replacements


WATCHING = GoWatching()
