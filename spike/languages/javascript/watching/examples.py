"""How an example is written as a test for node, jest or vitest.

An *example* shows a test with other inputs. Its *subject* is the code whose result it asserts.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

from tree_sitter import Node

from spike.languages.javascript.watching.values import JavaScriptNotation
from spike.languages.syntax.literals import value_of
from spike.languages.syntax.trees import FUNCTIONS, field_text, parts, text
from spike.languages.watching.records import Assertion
from spike.languages.watching.scripts.claims import is_literal
from spike.languages.watching.scripts.examples import ExampleWriter
from spike.languages.watching.scripts.excerpts import excerpt, indented
from spike.languages.watching.scripts.tables import Table, variables_in
from spike.model.values import Value, kind_of

_COUNTS_ASSERTIONS = re.compile(r"(?:expect\.assertions|t\.plan)\(")
_ENDS_THE_TEST = re.compile(r"(?:done|resolve|t\.end)\(")
_WAITS_FOR_A_PROMISE = re.compile(r"\.(?:resolves|rejects)\b")
_PLACEHOLDER = re.compile(r" ?(?:%[a-z#$]|\$[\w.]+)")  # in a title, for a table to fill in


class JavaScriptExampleWriter(ExampleWriter):
    """Writes with `expect` if the original does, and else with `assert`."""

    notation = JavaScriptNotation()
    empty_statement = "{}"

    def name_of_copy(self, test: Node, number: int) -> str:
        title = value_of(parts(test.child_by_field_name("arguments"))[0])
        if not isinstance(title, str) or _PLACEHOLDER.search(title):
            return f"nearby {number}"
        return f"{title}, nearby {number}"

    def renaming(self, test: Node, test_id: str, number: int) -> dict[Node, str]:
        title = parts(test.child_by_field_name("arguments"))[0]
        return {title: self.notation.write_text(self.name_of_copy(test, number))}

    def tables_of(self, statement: Node) -> list[Table]:
        if statement.type == "for_in_statement":
            pattern = statement.child_by_field_name("left")
            names = frozenset(map(text, variables_in(pattern)))
            return [
                _with_columns(Table(names, statement.child_by_field_name("right") or statement, statement), pattern)
            ]
        if statement.type != "expression_statement":
            return []
        call = parts(statement)[0]
        function = call.child_by_field_name("function")
        parameters = _parameters_of_the_callback(call)
        if function is None or parameters is None:
            return []
        names = frozenset(map(text, variables_in(parameters)))
        of_a_row = next(iter(parts(parameters)), None)
        if field_text(function, "property") == "forEach":
            return [_with_columns(Table(names, function.child_by_field_name("object") or function, call), of_a_row)]
        table = function.child_by_field_name("arguments")  # of `test.each(rows)`, or a template of rows
        if table and field_text(function, "function").endswith((".each", ".for")):
            rows = parts(table)[0] if table.type == "arguments" and parts(table) else table
            spreads_a_row = field_text(function, "function").endswith(".each") and len(parts(parameters)) > 1
            return [_with_columns(Table(names, rows, call), parameters if spreads_a_row else of_a_row)]
        return []

    def removing(self, tables: list[Table]) -> dict[Node, str] | None:
        call = tables[0].declaration
        function = call.child_by_field_name("function")
        if function is None or function.type != "call_expression":  # it is a loop
            return None
        without_each = field_text(function, "function").rpartition(".")[0]
        return {function: without_each, _parameters_of_the_callback(call) or function: "()"}

    def block(self, statements: list[str], step: str) -> str:
        return "{\n" + indented("\n".join(statements), step) + "\n}"

    def binding(self, name: str, value: str) -> str:
        return f"const {name} = {value};"

    def with_imports(self, test: str, file: Node) -> str:
        # In a file without semicolons, a bracket would continue the last statement.
        return f";{test}" if test.startswith(("[", "(")) else test

    def counts_assertions(self, statement: Node) -> bool:
        return _COUNTS_ASSERTIONS.match(text(statement)) is not None

    def ends_the_test(self, statement: Node) -> bool:
        return _ENDS_THE_TEST.match(text(statement)) is not None

    def as_statement(self, expression: str) -> str:
        return f"{_without_brackets(expression)};"

    def code_that_must_raise(self, assertion: Assertion, edits: Mapping[Node, str]) -> list[str]:
        statements = []
        for operand in self.reader.all_observed_operands(assertion):
            body = operand.child_by_field_name("body") if operand.type in FUNCTIONS else None
            if body and body.type == "statement_block":
                statements += [excerpt(statement, edits) for statement in parts(body)]
            elif _WAITS_FOR_A_PROMISE.search(text(assertion.node)):
                statements.append(f"await {excerpt(body or operand, edits).removeprefix('await ')};")
            else:
                statements.append(f"{excerpt(body, edits)};" if body else f"{excerpt(operand, edits)}();")
        return statements

    def expecting_error(self, statements: list[str], error: str, original: Node, step: str) -> list[str]:
        is_one_expression = len(statements) == 1 and not re.match(r"(?:const|let|var|for|if)\b", statements[0])
        body = statements[0].removesuffix(";") if is_one_expression else self.block(statements, step)
        if re.search(r"\bawait\b", body):
            if _uses_expect(original):
                return [f"await expect(async () => {body}).rejects.toThrow();"]
            return [f"await {_assert_in(original)}.rejects(async () => {body});"]
        if _uses_expect(original):
            return [f"expect(() => {body}).toThrow();"]
        return [f"{_assert_in(original)}.throws(() => {body});"]

    def expecting_value(self, subject: str, value: Value, original: Node) -> str | None:
        if not (is_literal(value) or kind_of(value) == "repr"):  # `undefined` and dates are their own source
            return None
        subject = _without_brackets(subject)
        if _WAITS_FOR_A_PROMISE.search(text(original)):
            subject = f"await {subject}"
        if _uses_expect(original):
            return f"expect({subject}).toEqual({self.notation.write(value)});"
        return f"{_assert_in(original)}.deepStrictEqual({subject}, {self.notation.write(value)});"


def _with_columns(table: Table, pattern: Node | None) -> Table:
    """Name a table's columns, if the pattern that takes a row apart is as plain as `[a, b]`, `{ a, b }` or `(a, b)`."""

    def without_its_type(node: Node) -> Node:
        return parts(node)[0] if node.type == "required_parameter" else node

    if pattern is None:
        return table
    pattern = without_its_type(pattern)
    members = list(map(without_its_type, parts(pattern)))
    has_a_hole = re.search(r"[\[,]\s*,", text(pattern)) is not None
    if has_a_hole or not all("identifier" in member.type for member in members):
        return table
    return replace(table, columns=list(map(text, members)), is_keyed=pattern.type == "object_pattern")


def _parameters_of_the_callback(call: Node) -> Node | None:
    for argument in parts(call.child_by_field_name("arguments")):
        if argument.type in FUNCTIONS:
            return argument.child_by_field_name("parameters") or argument.child_by_field_name("parameter")
    return None


def _without_brackets(expression: str) -> str:
    """Undo the brackets around `(await f())`, which are needed only before a dot or an index."""
    return expression[1:-1] if re.fullmatch(r"\(await [^()]*(?:\([^()]*\)[^()]*)*\)", expression) else expression


def _uses_expect(assertion: Node) -> bool:
    return text(assertion).startswith("expect")


def _assert_in(assertion: Node) -> str:
    return "t.assert" if text(assertion).startswith("t.assert") else "assert"
