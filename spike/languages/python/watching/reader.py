"""How a Python file declares tests, and how they assert."""

import re

from tree_sitter import Node

from spike.languages.python import LANGUAGE
from spike.languages.syntax.trees import field_text, parts, walk
from spike.languages.watching.records import Assertion, Comparison
from spike.languages.watching.scripts.reader import ScriptReader, operator_of
from spike.languages.watching.scripts.words import EXPECTS_AN_ERROR, XUNIT_ASSERTIONS

_ASSERTION_OF_A_MOCK = re.compile("call|await")  # assert_called_with, assert_awaited_once


class PythonReader(ScriptReader):
    """Knows `assert`, calls whose name begins with "assert", and `with pytest.raises(...)` and its like."""

    call_types = ("call",)
    known_assertions = XUNIT_ASSERTIONS
    conjunction = "and"
    negation = "not"
    logic_tokens = ("and", "or", "not", "if", "==", "!=", "<", ">", "<=", ">=", "in", "is")

    def name_of_test(self, node: Node) -> str | None:
        if node.type != "function_definition":
            return None
        name = field_text(node, "name")
        return name if name.startswith("test") else None

    def with_decorators(self, function: Node) -> Node:
        return LANGUAGE.syntax.with_decorators(function)

    def comparisons_of(self, node: Node) -> list[Comparison]:
        if node.type == "assert_statement" and parts(node):
            return self.comparisons_of_condition(parts(node)[0])
        if node.type != "call" or node.parent is None:
            return []
        name = field_text(node, "function").rpartition(".")[2].strip()
        # An `as` puts one more node between a call and its `with`.
        opens_a_with = any(owner and owner.type == "with_item" for owner in (node.parent, node.parent.parent))
        stands_alone = node.parent.type in ("expression_statement", "lambda")
        if (opens_a_with and EXPECTS_AN_ERROR.search(name)) or (stands_alone and name.startswith("assert")):
            return self.comparisons_of_call(name, _operands_of(node))
        return []

    def binary_comparison(self, condition: Node) -> Comparison | None:
        if condition.type != "comparison_operator":
            return None
        operator = operator_of(condition)
        left, right = parts(condition)
        if right.type == "none" and operator.startswith("is"):
            return Comparison(f"{operator} None", [left])
        return Comparison(operator, [left, right])

    def nested_comparisons(self, condition: Node) -> list[Comparison]:
        return [
            Comparison("==", parts(node), nested=True)
            for node in walk(condition)
            if node.type == "comparison_operator" and operator_of(node) in ("==", "!=") and len(parts(node)) == 2
        ]

    def observed_operands(self, assertion: Assertion, comparison: Comparison) -> list[Node]:
        call = assertion.node
        if call.type == "call" and _ASSERTION_OF_A_MOCK.search(comparison.operator):
            return []  # all its operands are expected
        if call.type == "call" and assertion.expects_error:
            # `assertRaises(KeyError, f, 7)` names the code after the error. A `with` has it in its body.
            stands_alone = call.parent is not None and call.parent.type == "expression_statement"
            return comparison.operands[1:] if stands_alone else []
        return super().observed_operands(assertion, comparison)


def _operands_of(call: Node) -> list[Node]:
    """List a call's arguments without their keywords, and without a message or anything that is unpacked."""
    arguments = call.child_by_field_name("arguments")
    if arguments is None or arguments.type != "argument_list":
        return []
    operands = []
    for argument in parts(arguments):
        if "splat" in argument.type or field_text(argument, "name") == "msg":
            continue
        value = argument.child_by_field_name("value") if argument.type == "keyword_argument" else None
        operands.append(value or argument)
    return operands
