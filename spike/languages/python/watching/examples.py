"""How an example is written as a test for pytest or unittest.

An *example* shows a test with other inputs. Its *subject* is the code whose result it asserts.
"""

import re
from collections.abc import Mapping

from tree_sitter import Node

from spike.languages.python.watching.values import PythonNotation
from spike.languages.syntax.trees import ancestors, field_text, parts, text
from spike.languages.watching.records import Assertion
from spike.languages.watching.scripts.built_in_names import BUILT_IN_NAMES
from spike.languages.watching.scripts.claims import is_literal
from spike.languages.watching.scripts.examples import ExampleWriter, statement_of
from spike.languages.watching.scripts.excerpts import DROPPED, excerpt, indented, root_of
from spike.languages.watching.scripts.names import parameter_names
from spike.languages.watching.scripts.reader import callee
from spike.languages.watching.scripts.tables import Table, variables_in, words_in
from spike.model.test_id import TestId
from spike.model.values import Value, kind_of

_PYTESTS_OWN_FIXTURES = {"tmp_path", "tmpdir", "monkeypatch", "capsys", "capfd", "caplog", "recwarn"}
_ENUM_MEMBER = re.compile(r"(?P<enum>\w+)\.(?P<name>\w+)")


class PythonExampleWriter(ExampleWriter):
    """Writes with `self.assertEqual` if the original uses such methods, and else with a plain `assert`."""

    notation = PythonNotation()
    empty_statement = "pass"

    def subject_of(self, assertion: Assertion) -> Node:
        statement = statement_of(assertion.node)
        if statement.type == "with_statement":
            return parts(statement.child_by_field_name("body"))[-1]
        return super().subject_of(assertion)

    def name_of_copy(self, test: Node, number: int) -> str:
        return f"{field_text(test, 'name')}_nearby_{number}"

    def renaming(self, test: Node, test_id: str, number: int) -> dict[Node, str]:
        edits = {test.child_by_field_name("name") or test: self.name_of_copy(test, number)}
        classes = [owner for owner in ancestors(test) if owner.type == "class_definition"]
        groups = TestId(test_id).without_case.names[:-1]
        if classes and (name := classes[-1].child_by_field_name("name")):
            edits[name] = f"{text(name)}Nearby{number}"
            if groups and groups[0] != text(name):  # the class that ran inherits the test
                edits[name] = f"{groups[0]}Nearby{number}({groups[0]})"
                edits |= dict.fromkeys(classes[-1].children_by_field_name("superclasses"), "")
        return edits

    def tables_of(self, statement: Node) -> list[Table]:
        if statement.type == "for_statement":
            pattern = statement.child_by_field_name("left")
            names = frozenset(map(text, variables_in(pattern)))
            is_flat = all(part.type == "identifier" for part in parts(pattern))
            columns = list(map(text, parts(pattern))) if is_flat else []
            return [Table(names, statement.child_by_field_name("right") or statement, statement, columns=columns)]
        tables = []
        for decorator in parts(statement) if statement.type == "decorated_definition" else ():
            call = parts(decorator)[0]
            arguments = parts(call.child_by_field_name("arguments"))
            if decorator.type == "decorator" and callee(call) == "parametrize" and len(arguments) > 1:
                is_for_fixtures = any(field_text(argument, "name") == "indirect" for argument in arguments)
                names = frozenset(words_in(text(arguments[0])))
                columns = (
                    [] if is_for_fixtures or _has_own_fixtures(statement) else re.findall(r"\w+", text(arguments[0]))
                )
                tables.append(Table(names, arguments[1], decorator, acts=is_for_fixtures, columns=columns))
        return tables

    def removing(self, tables: list[Table]) -> dict[Node, str] | None:
        owner = tables[0].declaration.parent
        if tables[0].declaration.type == "for_statement" or owner is None:
            return None
        names = {name for table in tables for name in table.names}
        parameters = parts(owner)[-1].child_by_field_name("parameters")
        if parameters is None:  # it is a class, whose methods name the parameters
            return {}
        kept = [
            text(parameter) for parameter in parts(parameters) if text(parameter).split(":")[0].strip() not in names
        ]
        return {parameters: f"({', '.join(kept)})"} | {table.declaration: DROPPED for table in tables}

    def narrowing(self, table: Table, row: str) -> dict[Node, str]:
        ids = [argument for argument in parts(table.rows.parent) if field_text(argument, "name") == "ids"]
        return super().narrowing(table, row) | dict.fromkeys(ids, "ids=None")

    def block(self, statements: list[str], step: str) -> str:
        return "\n".join(statements)

    def binding(self, name: str, value: str) -> str:
        return f"{name} = {value}"

    def with_imports(self, test: str, file: Node) -> str:
        lacks_pytest = "pytest.raises(" in test and not re.search(r"(?m)^import pytest\b", text(file))
        return f"import pytest\n\n\n{test}" if lacks_pytest else test

    def code_that_must_raise(self, assertion: Assertion, edits: Mapping[Node, str]) -> list[str]:
        statement = statement_of(assertion.node)
        if statement.type == "with_statement":
            return [excerpt(part, edits) for part in parts(statement.child_by_field_name("body"))]
        # `assertRaises(KeyError, f, 7)` names the function and its arguments.
        given = [excerpt(argument, edits) for argument in parts(assertion.node.child_by_field_name("arguments"))]
        call = given[2:] if callee(assertion.node).endswith("Regex") else given[1:]
        if not call:
            return []
        function = f"({call[0]})" if call[0].startswith("lambda") else call[0]
        return [f"{function}({', '.join(call[1:])})"]

    def expecting_error(self, statements: list[str], error: str, original: Node, step: str) -> list[str]:
        file = root_of(original)
        is_unittest = _uses_methods(original) or ("TestCase" in text(file) and "pytest" not in text(file))
        raises = "self.assertRaises" if is_unittest else "pytest.raises"
        body = indented("\n".join(statements), step)
        if spelt := _as_the_file_spells(error or "Exception", file):
            return [f"with {raises}({spelt}):\n{body}"]
        raised = "raised.exception" if is_unittest else "raised.value"
        name = self.expecting_value(f"type({raised}).__name__", error, original)
        return [f"with {raises}(Exception) as raised:\n{body}", *filter(None, [name])]

    def expecting_value(self, subject: str, value: Value, original: Node) -> str | None:
        if kind_of(value) == "decimal":
            return self.expecting_value(f"str({subject})", value[1], original)
        expected = self.notation.write(value)
        if kind_of(value) == "repr":
            member = _ENUM_MEMBER.fullmatch(expected)
            if member is None:
                return self.expecting_value(f"repr({subject})", expected, original)
            if member["enum"] not in map(text, variables_in(root_of(original))):
                return self.expecting_value(f"{subject}.name", member["name"], original)
        elif not is_literal(value):
            return None
        is_a_singleton = value is None or isinstance(value, bool)
        if _uses_methods(original):
            return f"self.assert{'Is' if is_a_singleton else 'Equal'}({subject}, {expected})"
        return f"assert {subject} {'is' if is_a_singleton else '=='} {expected}"


def _uses_methods(assertion: Node) -> bool:
    return text(assertion).startswith("self.assert")


def _as_the_file_spells(error: str, file: Node) -> str | None:
    """Find a name for an exception that works in this file, such as `click.UsageError`."""
    if error in BUILT_IN_NAMES:
        return error
    imports = [statement for statement in parts(file) if statement.type == "import_from_statement"]
    if any(error in words_in(text(statement)) for statement in imports):
        return error
    qualified = re.search(rf"(?<=\()[\w.]+\.{re.escape(error)}\b", text(file))
    return qualified[0] if qualified else None


def _has_own_fixtures(decorated: Node) -> bool:
    """Tell whether a test may use one of the project's fixtures, which can ask for the cells of its row too."""
    *decorators, definition = parts(decorated)
    words = words_in(" ".join(map(text, decorators)))
    fixtures = set(parameter_names(definition)) - words - _PYTESTS_OWN_FIXTURES
    return definition.type == "class_definition" or "usefixtures" in words or bool(fixtures)
