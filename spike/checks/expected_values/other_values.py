"""Spelling another value in place of an expected one, so far from it that no rounding makes the two equal."""

import math

from tree_sitter import Node

from spike.languages.syntax.literals import FALSE, TRUE, literals_in, value_of
from spike.languages.syntax.trees import has_parent, parts, text
from spike.languages.watching import watching_of

_OPPOSITES = {"True": "False", "False": "True", "true": "false", "false": "true"}
_LARGEST_NUMBER = 1e300


def member_to_change(literal: Node) -> Node | None:
    """Choose the longest number, text or truth value within a literal. A key is none: some equalities ignore it."""
    members = [
        node
        for node, value in literals_in(literal, containers=False)
        if _can_be_changed(value) and not (has_parent(node, "pair") and parts(node.parent)[0] == node)
    ]
    return max(members, key=lambda node: len(text(node)), default=None)


def other_spelling(path: str, member: Node) -> bytes:
    """Write another value of the same kind as this number, text or truth value."""
    source = member.text or b""
    value = value_of(member)
    if value in (TRUE, FALSE) and text(member) in _OPPOSITES:
        return _OPPOSITES[text(member)].encode()
    if isinstance(value, int | float) and text(member).replace("_", "").replace(".", "").lstrip("-").isdecimal():
        other = value + abs(value) + 1
        return str(float(other) if b"." in source else math.floor(other)).encode()
    if isinstance(value, float) and abs(value) < 1:  # such as 1e-15, for which a further digit would be too little
        return b"1.0"
    at = (watching_of(path).place_to_alter(member) or member.start_byte) - member.start_byte
    return source[:at] + b"1" + source[at:]


def _can_be_changed(value: object) -> bool:
    if isinstance(value, int | float):
        return abs(value) < _LARGEST_NUMBER
    return isinstance(value, str) or value in (TRUE, FALSE)
