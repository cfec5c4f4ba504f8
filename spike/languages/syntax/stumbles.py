"""The parts of a file that tree-sitter could not parse. The rest of such a file is read as usual.

A *stumble* is a place where the grammar met something that it does not know. That may be a mistake, or syntax that is
newer than the grammar.
"""

from typing import NamedTuple

from tree_sitter import Node

from spike.languages.syntax.trees import BODIES, FUNCTIONS, line_of


class Stumble(NamedTuple):
    """A piece of code whose syntax tree cannot be trusted."""

    node: Node  # the outermost function around the place, or else the nearest statement
    line: int  # of the place itself


def stumbles_in(root: Node) -> list[Stumble]:
    """List the stumbles of a file in source order. None lies within another."""
    stumbles = []
    waiting = [root] if root.has_error else []
    while waiting:
        statement = waiting.pop()
        inner = _broken_statements_within(statement)
        if inner is None:
            stumbles.append(Stumble(statement, _line_of_first_error(statement)))
        else:
            waiting += reversed(inner)
    return stumbles


def texts_of_stumbles(root: Node) -> list[bytes | None]:
    """List the stumbles as they are written. Two versions of a file can be alike only if these are the same."""
    return [stumble.node.text for stumble in stumbles_in(root)]


def _broken_statements_within(statement: Node) -> list[Node] | None:
    """List the nearest statements within this one that hold errors. Returns None if it is to blame as a whole."""
    statements = []
    waiting = [statement]
    while waiting:
        node = waiting.pop()
        broken = [child for child in node.children if child.has_error]
        if node.is_error or node.type in FUNCTIONS or not broken:
            return None
        if node.type in BODIES:
            statements += broken
        else:
            waiting += reversed(broken)
    return statements


def _line_of_first_error(node: Node) -> int:
    while broken := [child for child in node.children if child.has_error]:
        node = broken[0]
    return line_of(node)
