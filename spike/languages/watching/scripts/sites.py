"""Finding the expressions through which a script's tests give their inputs.

Such an expression, like the 7 of `f(7)`, is a *site*. A *script* is a file in Python or JavaScript.
"""

import re
from collections.abc import Collection, Mapping

from tree_sitter import Node

from spike.languages.syntax.literals import value_of
from spike.languages.syntax.trees import FUNCTIONS, ancestors, field_text, names_in, parse, parts, text, walk
from spike.languages.watching.records import Assertion, Site, site_key
from spike.languages.watching.scripts.reader import ScriptReader, callee
from spike.languages.watching.scripts.words import SET_UP_FILE, SET_UP_FUNCTIONS, SET_UP_KEYWORDS, TAKES_NO_INPUTS
from spike.languages.watching.varied_tests import EXPECTED_NAME


class SiteFinder:
    """What both languages share. Each supplies the types of its nodes.

    An input is a literal, or an argument that comes from outside the test, such as a parameter. A *helper* is a
    function that asserts. Its arguments are varied where it passes them on, since some of them are what it expects.
    """

    arguments_type: str
    subscript_type: str
    variable_types: tuple[str, ...]  # `a`, `a.b` and `a[b]`
    carrying_types: tuple[str, ...]  # what may lie between an argument and its call, as a list does
    types_without_inputs: tuple[str, ...]  # besides those of annotations, whose names have "type" in them
    types_that_take_no_call: tuple[str, ...]  # a literal directly within one of these cannot be replaced by a call
    targets: Mapping[str, str]  # for each type that assigns, the field that has the variable

    def __init__(self, reader: ScriptReader) -> None:
        self.reader = reader

    def helpers_in(self, path: str, source: bytes) -> set[str]:
        """Name the functions of a file that assert, and are no tests."""
        names = set()
        for assertion in self.reader.assertions_in(path, source):
            for owner in ancestors(assertion.node):
                if owner.type in FUNCTIONS and not self.reader.name_of_test(owner):
                    names.add(field_text(owner, "name") or field_text(owner.parent or owner, "name"))
        return names - {""}

    def sites_in(self, path: str, source: bytes, tests: Collection[str], helpers: Collection[str]) -> dict[str, Site]:
        """Find the inputs of the tests with these names, and of every function that is no test, in order."""
        root = parse(path, source)
        if root is None:
            return {}
        assertions = {assertion.node.id: assertion for assertion in self.reader.assertions_in(path, source)}
        expected = self._expected_expressions(assertions.values())

        inputs = []
        waiting = [(root, False)]
        while waiting:
            node, is_in_a_function = waiting.pop()
            name = self.reader.name_of_test(node)
            if name and not self.reader.test_around(node):
                children = parts(node)[-1:] if name in tests else []
            elif is_in_a_function and self._is_input(node, helpers, expected):
                inputs.append(node)
                children = []
            elif node.id in assertions and callee(node) not in helpers:
                children = self._parts_of_what_is_observed(assertions[node.id])
            else:
                children = self._parts_that_may_hold_inputs(node)

            body = node.child_by_field_name("body") if node.type in FUNCTIONS else None
            if body is None:
                waiting += [(child, is_in_a_function) for child in children]
            elif body in children:
                waiting.append((body, True))

        inputs.sort(key=lambda node: node.start_byte)
        return {site_key(path, node): Site(node, self._is_set_up(node)) for node in inputs}

    def is_comparison(self, node: Node) -> bool:
        """Tell whether this node compares two values, as `a == b` does."""
        raise NotImplementedError

    def keyword_of(self, owner: Node) -> str:
        """Give the keyword or key under which this node passes a value, if it does."""
        return field_text(owner, "key")

    def _expected_expressions(self, assertions: Collection[Assertion]) -> set[str]:
        expressions = set()
        for assertion in assertions:
            operands = map(self.reader.expected_operand, assertion.comparisons)
            expressions |= {text(operand) for operand in operands if operand}
        return expressions

    def _parts_of_what_is_observed(self, assertion: Assertion) -> list[Node]:
        children = []
        for operand in self.reader.all_observed_operands(assertion):
            children += [operand] if self.reader.is_call(operand) else self._operands_of(operand)
        return children

    def _parts_that_may_hold_inputs(self, node: Node) -> list[Node]:
        if "type" in node.type or node.type in self.types_without_inputs or _is_literal(node):
            return []
        if self.reader.is_call(node) and TAKES_NO_INPUTS.fullmatch(callee(node)):
            return []
        return self._operands_of(node)

    def _operands_of(self, node: Node) -> list[Node]:
        """List a node's parts without keys, indexes and the bounds of a comparison: those say what is looked at."""
        if self.is_comparison(node):
            return [part for part in parts(node) if value_of(part) is None]
        if node.type == "pair":
            return parts(node)[1:]
        if node.type == self.subscript_type:
            return parts(node)[:1]
        return parts(node)

    def _is_input(self, node: Node, helpers: Collection[str], expected: Collection[str]) -> bool:
        is_literal = _is_literal(node)
        parent = node.parent
        if not (is_literal or node.type in self.variable_types) or parent is None:
            return False
        if node == parent.child_by_field_name("name") or parent.type in self.types_that_take_no_call:
            return False
        owner = next(ancestor for ancestor in ancestors(node) if ancestor.type not in self.carrying_types)
        if owner.type == self.arguments_type and owner.parent:
            return callee(owner.parent) not in helpers and (is_literal or self._comes_from_outside(node))
        return is_literal and self._is_given_later(node, owner, expected)

    def _is_given_later(self, literal: Node, owner: Node, expected: Collection[str]) -> bool:
        """Tell whether a literal that is no argument may still reach the code under test."""
        variable = field_text(owner, self.targets[owner.type]) if owner.type in self.targets else ""
        is_a_list_to_fill = bool(variable) and value_of(literal) == ()
        is_expected = variable in expected or re.search(EXPECTED_NAME, variable)
        is_looped_over = owner.type.startswith("for_") and literal == owner.child_by_field_name("right")
        stands_alone = owner.type == "expression_statement"
        return not (is_a_list_to_fill or is_expected or is_looped_over or stands_alone)

    def _comes_from_outside(self, variable: Node) -> bool:
        """Tell whether this is a parameter, a loop's variable or a constant.

        What the test itself assigns comes from a literal, which is an input already, or from the code.
        """
        if any(map(self.reader.is_call, walk(variable))):
            return False
        name = next(iter(names_in(variable)), "")
        functions = (ancestor for ancestor in ancestors(variable) if ancestor.type in FUNCTIONS)
        scope = self.reader.test_around(variable) or next(functions, variable)
        for node in walk(scope):
            target = node.child_by_field_name(self.targets[node.type]) if node.type in self.targets else None
            if target and names_in(target)[:1] == [name]:
                return False
        return True

    def _is_set_up(self, node: Node) -> bool:
        parent = node.parent or node
        if SET_UP_KEYWORDS.fullmatch(self.keyword_of(parent)):
            return True
        owners = (owner for owner in ancestors(node) if self.reader.is_call(owner) or owner.type.endswith("statement"))
        call = next(owners, parent)
        is_the_first_argument = parts(parent)[:1] == [node] and parent.parent == call
        if is_the_first_argument and SET_UP_FUNCTIONS.fullmatch(callee(call)):
            return True
        value = value_of(node)
        is_joined_to_a_path = field_text(parent, "operator") == "/"
        return isinstance(value, str) and (is_joined_to_a_path or SET_UP_FILE.search(value) is not None)


def _is_literal(node: Node) -> bool:
    return node.type != "pair" and value_of(node) is not None
