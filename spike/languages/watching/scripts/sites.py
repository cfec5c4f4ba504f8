"""Finding the expressions through which a script's tests give their inputs.

Such an expression, like the 7 of `f(7)`, is a *site*. A *script* is a file in Python or JavaScript.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from tree_sitter import Node

from spike.languages.syntax.literals import value_of
from spike.languages.syntax.trees import FUNCTIONS, ancestors, field_text, parts, text, walk
from spike.languages.watching.records import Assertion, Site, site_key
from spike.languages.watching.scripts.names import BindingForm, name_of_function
from spike.languages.watching.scripts.origins import Origin, Origins
from spike.languages.watching.scripts.reader import ScriptReader, callee
from spike.languages.watching.scripts.words import (
    PLACES_ON_THE_MACHINE,
    SET_UP_FILE,
    SET_UP_FUNCTIONS,
    SET_UP_KEYWORDS,
    TAKES_NO_INPUTS,
)
from spike.languages.watching.varied_tests import EXPECTED_NAME


class SiteFinder:
    """What both languages share. Each supplies the types of its nodes.

    A site is a literal, or an argument that comes from outside the test, such as a parameter. A *helper* is a function
    that asserts. Its arguments are varied where it passes them on, since some of them are what it expects. A site is no
    input if the code itself has produced its value, or if `Operands` finds that it serves an expected value.
    """

    arguments_type: str
    subscript_type: str
    variable_types: tuple[str, ...]  # `a`, `a.b` and `a[b]`
    carrying_types: tuple[str, ...]  # what may lie between an argument and its call, as a list does
    types_without_inputs: tuple[str, ...]  # besides those of annotations, whose names have "type" in them
    types_that_take_no_call: tuple[str, ...]  # a literal directly within one of these cannot be replaced by a call
    binding_forms: Mapping[str, BindingForm]  # by the type of the node

    def __init__(self, reader: ScriptReader, roots: Sequence[Node], tests: Collection[str]) -> None:
        """`roots` are the test files and their helpers. `tests` are the names of those whose inputs are wanted."""
        self.reader = reader
        self.origins = Origins(reader, roots, self.binding_forms, tests)
        self._tests = tests

    def sites_in(self, files: Mapping[str, tuple[Node, list[Assertion]]]) -> dict[str, Site]:
        """Find the sites of the wanted tests, and of every function that is no test, in order.

        `files` has the root and the assertions of each, by its path.
        """
        helpers = {name for _, assertions in files.values() for name in self._helpers_around(assertions)}
        sites: dict[str, Site] = {}
        for path, (root, assertions) in files.items():
            nodes = sorted(self._sites_under(root, assertions, helpers), key=lambda node: node.start_byte)
            for node in nodes:
                sites[site_key(path, node)] = Site(node, self._is_set_up(node), self._is_produced(node))
        return sites

    def is_comparison(self, node: Node) -> bool:
        """Tell whether this node compares two values, as `a == b` does."""
        raise NotImplementedError

    def keyword_of(self, owner: Node) -> str:
        """Give the keyword or key under which this node passes a value, if it does."""
        return field_text(owner, "key")

    def _helpers_around(self, assertions: list[Assertion]) -> set[str]:
        owners = {owner for assertion in assertions for owner in ancestors(assertion.node) if owner.type in FUNCTIONS}
        return {name_of_function(owner) for owner in owners if not self.reader.name_of_test(owner)} - {""}

    def _sites_under(self, root: Node, assertions: list[Assertion], helpers: Collection[str]) -> Iterator[Node]:
        assertion_at = {assertion.node: assertion for assertion in assertions}
        waiting = [(root, False)]
        while waiting:
            node, is_in_a_function = waiting.pop()
            name = self.reader.name_of_test(node)
            if name and not self.reader.test_around(node):
                children = _body_of_test(node) if name in self._tests else []
            elif is_in_a_function and self._is_a_site(node, helpers):
                yield node
                children = []
            elif node in assertion_at and callee(node) not in helpers:
                children = self._parts_of_the_operands(assertion_at[node])
            else:
                children = self._parts_that_may_hold_inputs(node)

            body = node.child_by_field_name("body") if node.type in FUNCTIONS else None
            if body is None:
                waiting += [(child, is_in_a_function) for child in children]
            elif body in children:
                waiting.append((body, True))

    def _parts_of_the_operands(self, assertion: Assertion) -> list[Node]:
        operands = self.reader.all_observed_operands(assertion)
        for comparison in assertion.comparisons:
            expected = self.reader.expected_operand(comparison)
            if expected and self.reader.observed_operands(assertion, comparison) and expected not in operands:
                operands.append(expected)  # a run may yet show that it is the observed one
        children = []
        for operand in operands:
            if not _is_literal(operand):
                children += [operand] if self.reader.is_call(operand) else self._operands_of(operand)
        return children

    def _parts_that_may_hold_inputs(self, node: Node) -> list[Node]:
        if "type" in node.type or node.type in self.types_without_inputs or _is_literal(node):
            return []
        if self.reader.is_call(node) and TAKES_NO_INPUTS.fullmatch(callee(node)):
            arguments = parts(node.child_by_field_name("arguments"))
            return [*parts(node)[:1], *(argument for argument in arguments if argument.type in FUNCTIONS)]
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

    def _is_a_site(self, node: Node, helpers: Collection[str]) -> bool:
        is_literal = _is_literal(node)
        parent = node.parent
        if not (is_literal or node.type in self.variable_types) or parent is None:
            return False
        if node == parent.child_by_field_name("name") or parent.type in self.types_that_take_no_call:
            return False
        owner = next(ancestor for ancestor in ancestors(node) if ancestor.type not in self.carrying_types)
        if owner.type == self.arguments_type and owner.parent:
            return callee(owner.parent) not in helpers and (is_literal or self._comes_from_outside(node))
        return is_literal and self._is_given_later(node, owner)

    def _is_given_later(self, literal: Node, owner: Node) -> bool:
        """Tell whether a literal that is no argument may still reach the code under test."""
        form = self.binding_forms.get(owner.type)
        variable = field_text(owner, form.target) if form else ""
        is_a_list_to_fill = bool(variable) and value_of(literal) == ()
        is_looped_over = owner.type.startswith("for_") and literal == owner.child_by_field_name("right")
        stands_alone = owner.type == "expression_statement"
        return not (is_a_list_to_fill or re.search(EXPECTED_NAME, variable) or is_looped_over or stands_alone)

    def _comes_from_outside(self, variable: Node) -> bool:
        """Tell whether this is a parameter, a loop's variable or a constant.

        What the test itself assigns comes from a literal, which is a site already, or from the code.
        """
        if any(map(self.reader.is_call, walk(variable))) or self.origins.is_assigned_nearby(variable):
            return False
        return not PLACES_ON_THE_MACHINE.fullmatch(text(variable))

    def _is_produced(self, node: Node) -> bool:
        return self.origins.of(node) > Origin.OUTSIDE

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


def _body_of_test(test: Node) -> list[Node]:
    """List what holds a test's body: its own last part, or the function among its arguments."""
    functions = [part for part in parts(test.child_by_field_name("arguments")) if part.type in FUNCTIONS]
    return functions or parts(test)[-1:]


def _is_literal(node: Node) -> bool:
    return node.type != "pair" and value_of(node) is not None
