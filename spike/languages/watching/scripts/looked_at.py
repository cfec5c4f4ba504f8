"""Finding the value behind a condition, in Python and JavaScript: the `roll()` of `1 <= roll() <= 6`.

Tests of a time or a random number can only ask loosely. Two versions of the code may both pass such a test, or both
fail it, with quite different values. So a run with other inputs reports the value, and not just true or false.
"""

from tree_sitter import Node

from spike.languages.syntax.literals import value_of
from spike.languages.syntax.trees import field_text, names_in, parts, text

_ASKS_A_TEXT = ("startswith", "endswith", "startsWith", "endsWith")
_MATCHES_A_PATTERN = ("re.match", "re.search", "re.fullmatch")


def looked_at(operand: Node) -> Node:
    """Find the one part of an operand that the rest holds against constants. If there is none, it is the operand."""
    if operand.type == "comparison_operator":
        return _middle_of_a_chain(operand) or operand
    function = operand.child_by_field_name("function")
    arguments = operand.child_by_field_name("arguments")
    if function is None or arguments is None:
        return operand
    return _asked_by(function, arguments) or operand


def _middle_of_a_chain(chain: Node) -> Node | None:
    if len(parts(chain)) != 3:
        return None
    low, middle, high = parts(chain)
    has_constant_ends = _is_constant(low) and _is_constant(high)
    has_plain_ends = all(end.type == "identifier" or _is_constant(end) for end in (low, high))
    is_worked_out = middle.type != "identifier" and not _is_constant(middle)
    return middle if has_constant_ends or (has_plain_ends and is_worked_out) else None


def _asked_by(function: Node, arguments: Node) -> Node | None:
    if arguments.type == "generator_expression":
        return _source_of(arguments) if text(function) in ("all", "any") else None
    given = parts(arguments)
    owner = function.child_by_field_name("object")
    method = text(function).rpartition(".")[2]
    if not (given and owner):
        return None
    if text(function) in _MATCHES_A_PATTERN:
        return given[1] if len(given) > 1 and given[0].type == "string" and not names_in(given[0]) else None
    if owner.type == "regex" and method == "test":
        return given[0]
    if method in ("every", "some") and given[0].type == "arrow_function":
        return owner if len(set(names_in(given[0]))) == 1 else None
    return owner if method in _ASKS_A_TEXT and all(map(_is_constant, given)) else None


def _source_of(generator: Node) -> Node | None:
    """Find the `rolls` of `all(1 <= roll <= 6 for roll in rolls)`, if the condition names nothing but the member."""
    condition, loop, *others = parts(generator)
    is_about_the_member = set(names_in(condition)) == {field_text(loop, "left")}
    return loop.child_by_field_name("right") if is_about_the_member and not others else None


def _is_constant(node: Node) -> bool:
    return value_of(node) is not None
