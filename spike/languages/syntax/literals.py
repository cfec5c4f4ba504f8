"""Literal values, alike in every language."""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress

from tree_sitter import Node

from spike.languages.syntax.trees import parts, text, walk
from spike.model import values

# Every number is a float, and every container a tuple, with a table's keys before their values.
Value = str | float | bytes | tuple["Value", ...]
TRUE, FALSE, NULL = b"true", b"false", b"null"  # not bool, which equals a number

_WORDS = {"true": TRUE, "false": FALSE, "none": NULL, "null": NULL, "nil": NULL, "undefined": NULL}
_STRINGS = (
    *("string", "concatenated_string", "template_string", "char_literal", "rune_literal"),
    *("interpreted_string_literal", "raw_string_literal", "string_literal"),
)
_NUMBERS = ("integer", "float", "number", "int_literal", "float_literal", "integer_literal")
CONTAINERS = (
    *("list", "tuple", "set", "dictionary", "array", "object", "pair", "literal_value", "keyed_element"),
    *("array_expression", "tuple_expression"),
)
_WRAPPERS = ("parenthesized_expression", "literal_element")
_DEEPEST = 8


def value_of(node: Node, depth: int = 0) -> Value | None:
    """None if it is no literal."""
    kind = node.type
    if kind in _WORDS or kind == "boolean_literal":
        return _WORDS.get(text(node).lower())
    if kind in _NUMBERS or (kind.startswith("unary_") and re.fullmatch(r"-[\d._]+", text(node))):
        digits = re.sub(r"_|[iuf](?:8|16|32|64|size)$|n$", "", text(node))
        with suppress(ValueError, OverflowError):
            return float(int(digits, 0) if digits[1:2].isalpha() and digits[0] == "0" else digits)
    elif kind in _STRINGS and node.is_named:
        return _string(text(node))
    elif kind == "property_identifier" and node.parent and node.parent.type == "pair":
        return text(node)
    elif (kind in CONTAINERS or kind in _WRAPPERS) and node.is_named and depth < _DEEPEST:
        members: list[Value] = []
        for part in parts(node):
            if (value := value_of(part, depth + 1)) is None:
                return None
            members += value if part.type in ("pair", "keyed_element") and isinstance(value, tuple) else [value]
        return members[0] if kind in _WRAPPERS and members else tuple(members)
    return None


def literals_in(root: Node) -> Iterator[tuple[Node, Value]]:
    """Containers, and also what they hold. Not docstrings."""
    for node in walk(root, lambda node: node.type not in _STRINGS and not node.type.startswith("unary_")):
        is_statement = node.parent is not None and node.parent.type == "expression_statement"
        if not is_statement and node.type not in _WRAPPERS and (value := value_of(node)) is not None:
            yield node, value
        elif node.type.startswith("unary_") and node is not root:
            yield from literals_in(node) if node.named_child_count and node.byte_range != root.byte_range else ()


def as_value(literal: Value) -> values.Value:
    """As a run would report it."""
    if isinstance(literal, tuple):
        return ("list", *map(as_value, literal))
    if isinstance(literal, bytes):
        return {TRUE: True, FALSE: False}.get(literal)
    return int(literal) if isinstance(literal, float) and literal.is_integer() else literal


def _string(written: str) -> str | None:
    if written.startswith("`"):
        return None if "${" in written else written[1:-1]
    with suppress(ValueError, SyntaxError, MemoryError), warnings.catch_warnings(action="ignore"):
        value = ast.literal_eval(f"({written})")
        return value.decode("latin-1") if isinstance(value, bytes) else str(value)
    return None
