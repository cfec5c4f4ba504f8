"""The values of literals, read alike in every language.

Callers have a node and no path, so the node types of all the grammars are looked for together.
"""

import ast
import re
import sys
import warnings
from collections.abc import Callable, Iterator

from tree_sitter import Node

from spike.languages.syntax.grammar import Grammar, NodeTypes
from spike.languages.syntax.trees import GRAMMARS, has_parent, parts, text, walk
from spike.model import values

# Every number is a float, unless that would lose digits of an integer. Every container is a tuple, with each key of a
# table before its value.
Value = str | float | bytes | tuple["Value", ...]

# These three are bytes and not bools, since `True == 1.0` would make `true` and `1` the same value.
TRUE = b"true"
FALSE = b"false"
NULL = b"null"


def _in_any_grammar(types_of: Callable[[Grammar], NodeTypes]) -> frozenset[str]:
    return frozenset[str]().union(*(types_of(grammar) for grammar in GRAMMARS))


CONTAINERS = _in_any_grammar(lambda grammar: grammar.containers + grammar.pairs)
_CONSTANTS = _in_any_grammar(lambda grammar: grammar.constants)
_NUMBERS = _in_any_grammar(lambda grammar: grammar.numbers)
_SIGNED = _in_any_grammar(lambda grammar: grammar.signed)
_STRINGS = _in_any_grammar(lambda grammar: grammar.strings)
_PAIRS = _in_any_grammar(lambda grammar: grammar.pairs)
_BARE_KEYS = _in_any_grammar(lambda grammar: grammar.bare_keys)
_WRAPPERS = _in_any_grammar(lambda grammar: grammar.value_wrappers)

_NUMBER_SUFFIXES = [f"(?:{grammar.number_suffix})$" for grammar in GRAMMARS if grammar.number_suffix]
_BESIDE_THE_DIGITS = re.compile("|".join(["_", *_NUMBER_SUFFIXES]))
_NEGATIVE_NUMBER = re.compile(r"-[\d._]+")
_FORMATTED_STRING = re.compile(r"""r?[ft]r?["']""", re.IGNORECASE)  # the start of f"{a}" or rt'{a}'
_WORDS = {"true": TRUE, "false": FALSE, "none": NULL, "null": NULL, "nil": NULL, "undefined": NULL}
_MOST_BITS = 10_000  # of an integer; Python refuses to write one of 4,300 digits
_DEEPEST_CONTAINER = 150  # nodes, of which up to three make one level of a value


def value_of(node: Node, depth: int = 0) -> Value | None:
    """Read the value of a literal. Returns None if the node is no literal, or holds something that is none."""
    kind = node.type
    if kind in _CONSTANTS:
        return _WORDS.get(text(node).lower())
    if kind in _NUMBERS or (kind in _SIGNED and _NEGATIVE_NUMBER.fullmatch(text(node))):
        return _number(text(node))
    if not node.is_named:
        return None  # a keyword, such as the type `string`
    if kind in _STRINGS:
        return _string(text(node))
    if kind in _BARE_KEYS and has_parent(node, *_PAIRS):
        return text(node)
    if (kind in CONTAINERS or kind in _WRAPPERS) and depth < _DEEPEST_CONTAINER:
        return _container(node, depth)
    return None


def literals_in(root: Node, containers: bool = True) -> Iterator[tuple[Node, Value]]:
    """Find each literal with its value: `containers`, and also what they hold. A docstring does not count."""

    def may_hold_literals(node: Node) -> bool:
        if node.type in _SIGNED:
            return value_of(node) is None  # `-1` is one literal, but `-f(1)` holds one
        return node.type not in _STRINGS

    for node in walk(root, may_hold_literals):
        is_passed_over = node.type in _WRAPPERS or (node.type in CONTAINERS and not containers)
        value = None if is_passed_over else value_of(node)
        if value is not None and not has_parent(node, "expression_statement"):
            yield node, value


def as_value(literal: Value) -> values.Value:
    """Convert a literal to the form in which a run would report it."""
    if isinstance(literal, tuple):
        return ("list", *map(as_value, literal))
    if isinstance(literal, bytes):
        return {TRUE: True, FALSE: False}.get(literal)
    if isinstance(literal, float) and literal.is_integer():
        return int(literal)
    return literal


def _number(written: str) -> float | None:
    digits = _BESIDE_THE_DIGITS.sub("", written)
    names_its_base = digits.startswith("0") and digits[1:2].isalpha()  # as in 0xff
    try:
        if not (names_its_base or digits.removeprefix("-").isdecimal()):
            return float(digits)
        integer = int(digits, 0 if names_its_base else 10)
        if integer.bit_length() > _MOST_BITS:
            return None
        return float(integer) if integer.bit_length() <= sys.float_info.mant_dig else integer
    except ValueError:
        return None


def _string(written: str) -> str | None:
    """Read a string's content. Quotes and escapes are near enough to Python's in every language."""
    if written.startswith("`"):
        return None if "${" in written else written[1:-1]
    if _FORMATTED_STRING.match(written):
        return None  # its fields are code, which spike's own Python may be unable to parse
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(f"({written})")
    except (ValueError, SyntaxError, MemoryError, RecursionError):  # each means that it is no plain string
        return None
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def _container(node: Node, depth: int) -> Value | None:
    members: list[Value] = []
    for part in parts(node):
        value = value_of(part, depth + 1)
        if value is None:
            return None
        if part.type in _PAIRS and isinstance(value, tuple):
            members += value
        else:
            members.append(value)
    if node.type in _WRAPPERS and members:
        return members[0]
    return tuple(members)
