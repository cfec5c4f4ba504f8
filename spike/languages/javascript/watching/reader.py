"""How a JavaScript file declares tests, and how they assert."""

import re

from tree_sitter import Node

from spike.languages.javascript.watching.responses import checks_of_responses
from spike.languages.syntax.literals import value_of
from spike.languages.syntax.trees import field_text, parts, text, walk
from spike.languages.watching.records import Assertion, Comparison
from spike.languages.watching.scripts.reader import ScriptReader, operator_of
from spike.languages.watching.scripts.words import XUNIT_ASSERTIONS, Meaning

_DECLARES_A_TEST = re.compile(
    r"""(?: [xf]? (?: test | it ) | t\.test ) \b
        (?! \. \w* (?: ore | ter | end ) )    # but not test.beforeEach, test.after or test.extend""",
    re.VERBOSE,
)
_ASSERT = re.compile(r"(?:t\.)?assert(?:\.\w+)*")  # assert, t.assert.ok, assert.strict.equal
_EXPECT = re.compile(r"expect\s*\(")
_OPERATORS = {"===": "is", "==": "loose", "!==": "!="}
_NODE_ASSERTIONS = {
    "assert": Meaning("true", 1),
    "ok": Meaning("true", 1),
    "equal": Meaning("loose", 2),
    "deepEqual": Meaning("loose", 2),
    "strictEqual": Meaning("is", 2),
    "notStrictEqual": Meaning("!=", 2),
    "deepStrictEqual": Meaning("==", 2),
    "match": Meaning("match", 2),
}
_MATCHERS = {
    "toBe": Meaning("is", 2),
    "toEqual": Meaning("like", 2),
    "toStrictEqual": Meaning("==", 2),
    "toBeTruthy": Meaning("true", 1),
    "toBeFalsy": Meaning("not", 1),
}


class JavaScriptReader(ScriptReader):
    """Knows node's `assert`, and the `expect` of jest and vitest."""

    call_types = ("call_expression", "new_expression")
    known_assertions = XUNIT_ASSERTIONS | _NODE_ASSERTIONS | _MATCHERS
    conjunction = "&&"
    negation = "!"
    logic_tokens = ("&&", "||", "!", "if", "?", "==", "!=", "===", "!==", "<", ">", "<=", ">=", "in", "is")

    def name_of_test(self, node: Node) -> str | None:
        if node.type != "call_expression" or not _DECLARES_A_TEST.match(text(node)):
            return None
        arguments = parts(node.child_by_field_name("arguments"))
        if len(arguments) < 2:
            return None
        title = arguments[0]
        return str(value_of(title) or text(title).strip("`"))

    def comparisons_of(self, node: Node) -> list[Comparison]:
        if node.type != "call_expression" or node.parent is None:
            return []
        function = field_text(node, "function")
        if _ASSERT.fullmatch(function):
            return self.comparisons_of_call(function.rpartition(".")[2], _without_spreads(_arguments_of(node)))
        if _EXPECT.match(function) and node.parent.type != "member_expression":
            return self._comparisons_of_expect(node)
        return []

    def checks_by_libraries(self, root: Node) -> list[Assertion]:
        return checks_of_responses(self, root)

    def binary_comparison(self, condition: Node) -> Comparison | None:
        operator = operator_of(condition)
        if condition.type != "binary_expression" or operator == "||":
            return None
        return Comparison(_OPERATORS.get(operator, operator), parts(condition))

    def _comparisons_of_expect(self, call: Node) -> list[Comparison]:
        """Read `expect(a).not.toBe(b)` as a call of "not.toBe" with a and b."""
        expect = next((node for node in walk(call) if field_text(node, "function") == "expect"), call)
        after_expect = field_text(call, "function")[expect.end_byte - call.start_byte :]
        matcher = re.sub(r"\s", "", after_expect).strip(".")
        actual = parts(expect.child_by_field_name("arguments"))[:1]
        return self.comparisons_of_call(matcher, _without_spreads(actual + _arguments_of(call)))


def _arguments_of(call: Node) -> list[Node]:
    """List a call's arguments. A tagged template has none."""
    arguments = call.child_by_field_name("arguments")
    return parts(arguments) if arguments and arguments.type == "arguments" else []


def _without_spreads(arguments: list[Node]) -> list[Node]:
    return [argument for argument in arguments if argument.type != "spread_element"]
