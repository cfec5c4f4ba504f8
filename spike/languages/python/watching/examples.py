"""How an example is written as a test for pytest.

An *example* shows a test with other inputs. Its *subject* is the code whose result it asserts.
"""

import re

from tree_sitter import Node

from spike.languages.python.watching.values import PythonNotation
from spike.languages.syntax.trees import ancestors, field_text, parts, text, walk
from spike.languages.watching.records import Assertion
from spike.languages.watching.scripts.examples import ExampleWriter, is_literal, statement_of
from spike.model.values import Value

_ASSIGNED_NAME = re.compile(r"(\w+) *[:=,]")  # roughly: `a = 1`, `a: int`, `for a, b in`


class PythonExampleWriter(ExampleWriter):
    """Writes with a plain `assert`, whichever style the original has."""

    notation = PythonNotation()

    def subject_of(self, assertion: Assertion) -> Node:
        statement = statement_of(assertion.node)
        if statement.type == "with_statement":
            return parts(statement.child_by_field_name("body"))[-1]
        return super().subject_of(assertion)

    def stands_alone(self, subject: Node, test: Node) -> bool:
        """Tell whether the test is decorated, and the subject uses none of its local names, except as inputs.

        The example is then a short new test, instead of a copy with the whole table of cases.
        """
        if self.reader.with_decorators(test) == test:
            return False
        function = next((node for node in ancestors(subject) if node.type == "function_definition"), subject)
        parameters = re.findall(r"\w+", field_text(function, "parameters"))
        local_names = {*parameters, *_ASSIGNED_NAME.findall(field_text(function, "body"))}
        inputs = {site.node for site in self.sites.values()}
        nodes = walk(subject, lambda node: node not in inputs)
        return not any(text(node) in local_names for node in nodes if node not in inputs)

    def new_test(self, body: str) -> str:
        return f"def test_nearby():\n{body}"

    def renamed(self, test: str) -> str:
        return re.sub(r"(\bdef \w+)", r"\1_nearby", test, count=1)

    def expecting_error(self, subject: str, error: str, original: str) -> str:
        return f"with pytest.raises({error or 'Exception'}):\n    {subject}"

    def expecting_value(self, subject: str, value: Value, original: str) -> str:
        expected = self.notation.write(value)
        if is_literal(value):
            return f"assert {subject} == {expected}"
        return f"assert repr({subject}) == {self.notation.write_text(expected)}"

    def with_comment(self, subject: str, comment: str) -> str:
        return f"{subject}  # {comment}"
