"""Finding the tests and assertions of a script, and what each assertion compares.

A *script* is a file in Python or JavaScript. In `assert f(7) == 4`, the operand `f(7)` is *observed* and `4` is
*expected*. A bare condition, as in `assert ok`, is a comparison with the operator "true".
"""

import re
from collections.abc import Mapping
from functools import lru_cache

from tree_sitter import Node

from spike.languages.syntax.trees import ancestors, field_text, parse, parts, walk
from spike.languages.watching.records import RAISES, Assertion, Comparison
from spike.languages.watching.scripts.words import EXPECTS_AN_ERROR, Meaning

_CACHED_FILES = 64


class ScriptReader:
    """What both languages share. Each supplies the attributes, and the methods that raise NotImplementedError."""

    call_types: tuple[str, ...]
    known_assertions: Mapping[str, Meaning]  # by the name of the function
    conjunction: str
    negation: str
    logic_tokens: tuple[str, ...]  # the operators that make a condition more than a value

    def __init__(self) -> None:
        self._expected: dict[tuple[Node, ...], Node] = {}  # by the operands of its comparison

    # Tests

    def name_of_test(self, node: Node) -> str | None:
        """Give the name of the test that this node declares, or None if it is no test."""
        raise NotImplementedError

    def test_around(self, node: Node) -> Node | None:
        """Find the outermost test in which this node lies."""
        outermost_first = reversed(list(ancestors(node)))
        return next(filter(self.name_of_test, outermost_first), None)

    def tests_in(self, path: str, source: bytes) -> list[Node]:
        """List the tests of a file, without those inside another test."""
        root = parse(path, source)
        if root is None:
            return []
        return list(filter(self.name_of_test, walk(root, lambda node: not self.name_of_test(node))))

    def with_decorators(self, function: Node) -> Node:
        """Find the node that holds a function together with its decorators."""
        return function

    # Assertions

    def assertions_in(self, path: str, source: bytes | None) -> list[Assertion]:
        """List a file's assertions in the order of the source."""
        root = parse(path, source)
        return self.assertions_under(root) if root else []

    def assertions_under(self, root: Node) -> list[Assertion]:
        """List the assertions of a file that is parsed already."""
        return _assertions_under(self, root)

    def checks_by_libraries(self, root: Node) -> list[Assertion]:
        """List the checks that a library makes on a test's behalf. Only a run with other inputs hears them."""
        return []

    def comparisons_of(self, node: Node) -> list[Comparison]:
        """List what this node demands. That is nothing unless it is an assertion."""
        raise NotImplementedError

    def comparisons_of_call(self, name: str, operands: list[Node]) -> list[Comparison]:
        """List what a call of the assertion with this name demands."""
        unknown = Meaning(RAISES if EXPECTS_AN_ERROR.search(name) else name, len(operands))
        meaning = self.known_assertions.get(name, unknown)
        if meaning.operator == "true" and operands:
            return self.comparisons_of_condition(operands[0])
        if meaning.operator == RAISES and "not" in name.lower():  # doesNotThrow
            return [Comparison(name, [])]
        if "Inline" in name:  # the runner looks for an inline snapshot in the source, so that must stay as it is
            return [Comparison(meaning.operator, [])]
        return [Comparison(meaning.operator, operands[: meaning.operand_count])]

    def comparisons_of_condition(self, condition: Node) -> list[Comparison]:
        """List what must hold for a condition to be true."""
        comparisons = []
        waiting = [condition]
        while waiting:
            node = waiting.pop()
            if node.type == "parenthesized_expression" or operator_of(node) == self.conjunction:
                waiting += reversed(parts(node))
            else:
                comparisons += self._comparisons_of_one_condition(node)
        return comparisons

    def _comparisons_of_one_condition(self, condition: Node) -> list[Comparison]:
        operator = operator_of(condition)
        sides = parts(condition)
        if len(sides) == 2 and (comparison := self.binary_comparison(condition)):
            return [comparison]
        arguments = parts(condition.child_by_field_name("arguments"))
        if field_text(condition, "function") == "isinstance" and len(arguments) == 2:
            return [Comparison("isinstance", arguments)]

        is_negated = bool(sides) and operator == self.negation
        subject = sides[0] if is_negated else condition
        # The logic is part of the operator, so that `a or b` is not taken for as strict as `a`.
        logic = [token.type for token in walk(subject) if not token.is_named and token.type in self.logic_tokens]
        whole = Comparison(" ".join(["not" if is_negated else "true", *logic]), [subject])
        return [whole, *self.nested_comparisons(subject)]

    def binary_comparison(self, condition: Node) -> Comparison | None:
        """Read a condition that has two parts, if it compares them."""
        raise NotImplementedError

    def nested_comparisons(self, condition: Node) -> list[Comparison]:
        """List the equalities within a larger condition, if the probe can put questions to their operands."""
        return []

    # Operands

    def expected_operand(self, comparison: Comparison) -> Node | None:
        """Find the operand that the test expects. Unless it was named to `expect`, that goes by the usual order."""
        return self._expected.get(tuple(comparison.operands[:2]), comparison.expected)

    def expect(self, comparison: Comparison, operand: Node) -> None:
        """Take this operand for the expected one from now on."""
        self._expected[tuple(comparison.operands[:2])] = operand

    def observed_operands(self, assertion: Assertion, comparison: Comparison) -> list[Node]:
        """List the operands that come from the code under test."""
        if assertion.expects_error:
            return comparison.operands[:1]
        if comparison.nested:
            return []
        expected = self.expected_operand(comparison)
        return [operand for operand in comparison.operands if operand != expected]

    def all_observed_operands(self, assertion: Assertion) -> list[Node]:
        """List the operands that come from the code under test, in all of an assertion's comparisons."""
        operands = []
        for comparison in assertion.comparisons:
            operands += self.observed_operands(assertion, comparison)
        return operands

    def is_call(self, node: Node) -> bool:
        """Tell whether this node is a call."""
        return node.type in self.call_types


def callee(call: Node) -> str:
    """Give the last name of what is called: `total` for `cart.total()`. It is empty if there is none."""
    last_name = re.search(r"[\w$]+$", field_text(call, "function") or field_text(call, "constructor"))
    return last_name[0] if last_name else ""


def operator_of(expression: Node) -> str:
    """Join the tokens that stand between an expression's parts, as in `not in`."""
    return " ".join(child.type for child in expression.children if not child.is_named)


@lru_cache(maxsize=_CACHED_FILES)  # by syntax tree, not by text: nodes of two parses of one text are not equal
def _assertions_under(reader: ScriptReader, root: Node) -> list[Assertion]:
    assertions = []
    for node in walk(root):
        if comparisons := reader.comparisons_of(node):
            assertions.append(Assertion(node, comparisons, reader.test_around(node)))
    return assertions
