"""Reading the constants in a script: the ones that some code gives, and the ones that a condition asks for.

A *script* is a file in Python or JavaScript. The node types of both are looked for together.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice, product

from tree_sitter import Node

from spike.languages.syntax.literals import as_value, value_of
from spike.languages.syntax.trees import FUNCTIONS, field_text, has_parent, operators_of, parts, text, walk
from spike.model.values import Value, kind_of

# The ways to meet a condition, each with the values that it asks for. An empty way is open to any number of values.
Ways = list[list[Value]]

CALLS = ("call", "call_expression", "new_expression")
ASSIGNMENTS = ("assignment", "augmented_assignment", "assignment_expression", "augmented_assignment_expression")
DECLARATOR = "variable_declarator"
DICTS = ("dictionary", "object")
SUBSCRIPTS = ("subscript", "subscript_expression")
BOTH = ("and", "&&")
EITHER = ("or", "||", "??")

_OPEN: Ways = [[]]
_EQUAL = {"==", "===", "is"}
_UNEQUAL = {"!=", "!==", "is not", "<>"}
_MEMBERSHIP_METHODS = ("includes", "has")
_LISTS = ("list", "tuple", "set", "array")
_NAMING_FIELDS = ("function", "constructor", "name", "type")  # they say what is done with a value, or where it goes
_NEVER_CONSTANT = ("this", "interpolation", "template_substitution", *SUBSCRIPTS, *FUNCTIONS)
_PIECES_OF_TEXT = ("string_content", "string_fragment")
_MOST_WAYS = 200
_LEAST_TELLING_REMAINDER = 100  # a smaller one is shared by many inputs
_DEEPEST = 60


class Constants:
    """Reads the constants of one file. A name that the file sets only once, to a literal, stands for that literal."""

    def __init__(self, root: Node) -> None:
        settings = [setting for node in walk(root) if (setting := name_and_value(node))]
        times_set = Counter(name for name, _ in settings)
        self._named = {
            name: value for name, value in settings if times_set[name] == 1 and value_of(value) not in (None, ())
        }

    def within(self, nodes: Iterable[Node]) -> list[Value] | None:
        """List the literals of some code. Returns None if it reads a variable, other than to call it or to set it."""
        return self._literals(nodes, fixed_text_of=lambda node: "")

    def given_by(self, nodes: Iterable[Node]) -> list[Value] | None:
        """List the literals of a result. There a text such as `f"Case {number}: 7"` is one, as it spells a number."""
        return self._literals(nodes, _fixed_text_of)

    def _literals(self, nodes: Iterable[Node], fixed_text_of: Callable[[Node], str]) -> list[Value] | None:
        values = []
        waiting = list(nodes)[::-1]
        while waiting:
            node = waiting.pop()
            literal = value_of(self.resolved(node))
            if literal is not None:
                values.append(as_value(literal))
            elif re.search(r"\b\d", fixed := fixed_text_of(node)):
                values.append(fixed)
            elif "identifier" in node.type or node.type in _NEVER_CONSTANT or _asks_an_object(node):
                return None
            else:
                waiting += _parts_that_are_read(node)[::-1]
        return values

    def resolved(self, node: Node) -> Node:
        """Give the literal that a name stands for, and any other node as it is."""
        return self._named.get(text(node), node) if node.type == "identifier" else node

    def ways_to(self, outcome: bool, condition: Node, depth: int = 0) -> Ways:
        """List the ways in which a condition comes out so. `a == 1 and b in (2, 3)` is true for [1, 2] and [1, 3]."""
        operands = parts(condition)
        operators = set(operators_of(condition))
        if depth > _DEEPEST or not operands:
            return _OPEN
        if condition.type == "parenthesized_expression":
            return self.ways_to(outcome, operands[0], depth + 1)
        if operators in ({"not"}, {"!"}):
            return self.ways_to(not outcome, operands[0], depth + 1)
        if operators & {*BOTH, *EITHER}:
            left, right = (self.ways_to(outcome, operand, depth + 1) for operand in (operands[0], operands[-1]))
            needs_both = bool(operators & set(BOTH)) == outcome
            return all_of(left, right) if needs_both else left + right
        if operators and operators <= (_EQUAL if outcome else _UNEQUAL):
            return self._ways_to_be_equal(operands)
        if operators == {"in" if outcome else "not in"}:
            return self._ways_to_be_in(operands[-1]) or [self.within(operands[:1]) or []]
        if condition.type in CALLS and outcome:
            return self._ways_to_pass(condition)
        return _OPEN

    def _ways_to_be_equal(self, operands: list[Node]) -> Ways:
        values = [value for operand in operands for value in self.within([operand]) or []]
        takes_a_remainder = any("%" in operators_of(node) for operand in operands for node in walk(operand))
        is_small = all(kind_of(value) == "number" and abs(value) < _LEAST_TELLING_REMAINDER for value in values)
        return _OPEN if (takes_a_remainder and is_small) or "__main__" in values else [values]

    def _ways_to_be_in(self, collection: Node) -> Ways:
        collection = self.resolved(collection)
        members = [self.within([member]) for member in parts(collection)] if collection.type in _LISTS else []
        return [member or [] for member in members[:_MOST_WAYS]]

    def _ways_to_pass(self, call: Node) -> Ways:
        """Read a call such as `text.startswith("19.9")`, `isEqual(row, [4, 9])` or `[4, 9].includes(n)`."""
        receiver = _receiver_of(call)
        is_a_search = field_text(call, "function").rpartition(".")[2] in _MEMBERSHIP_METHODS
        if receiver and is_a_search and (ways := self._ways_to_be_in(receiver)):
            return ways
        arguments = parts(call.child_by_field_name("arguments"))
        return [[value for argument in arguments for value in self.within([argument]) or []]]


def all_of(first: Ways, second: Ways) -> Ways:
    """List the ways to meet two conditions at once."""
    return [one + other for one, other in islice(product(first, second), _MOST_WAYS)]


def name_and_value(node: Node) -> tuple[str, Node] | None:
    """Read an assignment, as the source of what it sets and the node of the value. Returns None for any other node."""
    if node.type not in (*ASSIGNMENTS, DECLARATOR):
        return None
    target, value = ("name", "value") if node.type == DECLARATOR else ("left", "right")
    given = node.child_by_field_name(value)
    return (field_text(node, target), given) if given else None


def _fixed_text_of(template: Node) -> str:
    """Give what a text spells between its placeholders. That is nothing for any other node."""
    return " ".join(text(part) for part in parts(template) if part.type in _PIECES_OF_TEXT)


def _receiver_of(call: Node) -> Node | None:
    function = call.child_by_field_name("function")
    return function.child_by_field_name("object") if function else None


def _asks_an_object(node: Node) -> bool:
    """Tell whether this is a call such as `row.get("id")`, as against `rows.append(7)` or `reply.json({"id": 7})`."""
    receiver = _receiver_of(node) if node.type in CALLS else None
    if receiver is None or not text(receiver)[:1].islower() or has_parent(node, "expression_statement"):
        return False
    return not any(argument.type in DICTS for argument in parts(node.child_by_field_name("arguments")))


def _parts_that_are_read(node: Node) -> list[Node]:
    if setting := name_and_value(node):
        return [setting[1]]
    naming = [node.child_by_field_name(name) for name in _NAMING_FIELDS]
    return [part for part in parts(node) if part not in naming]
