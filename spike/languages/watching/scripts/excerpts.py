"""Copying parts of a script, with edits, to stand at another depth of indentation.

An *excerpt* has no indentation of its own, and can be indented freely: the line breaks within its strings are hidden
until it is `finished`.
"""

import re
from collections.abc import Mapping

from tree_sitter import Node

from spike.languages.syntax.trees import ancestors, walk

DROPPED = "\0"  # in place of a node whose line is to go
_HIDDEN_LINE_BREAK = "\1"
_STRINGS = ("string", "template_string")


def excerpt(node: Node, edits: Mapping[Node, str]) -> str:
    """Copy a node's source, with these excerpts in place of the nodes within it. An outer node wins."""
    if node in edits:
        return edits[node]
    source = _with_line_breaks_hidden(node)
    pieces = []
    copied_to = node.start_byte
    for edited in sorted(edits, key=lambda part: (part.start_byte, -part.end_byte)):
        if copied_to <= edited.start_byte and contains(node, edited):
            pieces.append(source[copied_to - node.start_byte : edited.start_byte - node.start_byte])
            pieces.append(edits[edited].replace("\n", "\n" + indentation_of(edited)).encode(errors="replace"))
            copied_to = edited.end_byte
    copy = b"".join([*pieces, source[copied_to - node.start_byte :]]).decode(errors="replace").replace("\r", "")
    without_dropped = re.sub(rf"{DROPPED}[^\n]*\n[ \t]*", "", copy)
    return without_dropped.replace("\n" + indentation_of(node), "\n")


def indented(lines: str, step: str) -> str:
    """Move an excerpt to the right."""
    return "\n".join(step + line if line.strip() else "" for line in lines.split("\n"))


def finished(lines: str) -> str:
    """Turn an excerpt into source."""
    return re.sub(r"(?m)[ \t]+$", "", lines).replace(_HIDDEN_LINE_BREAK, "\n") + "\n"


def indentation_of(node: Node) -> str:
    """Give the blanks at the start of the line on which a node begins."""
    root = root_of(node)
    line_start = node.start_byte - node.start_point[1] - root.start_byte
    line = (root.text or b"")[max(line_start, 0) : node.start_byte - root.start_byte]
    return line.removesuffix(line.lstrip()).decode()


def root_of(node: Node) -> Node:
    """Find the whole file in which a node lies."""
    return [node, *ancestors(node)][-1]


def contains(outer: Node, inner: Node) -> bool:
    """Tell whether a node is this one, or lies within it."""
    return inner == outer or outer in ancestors(inner)


def _with_line_breaks_hidden(node: Node) -> bytes:
    source = bytearray(node.text or b"")
    for part in walk(node):
        if part.type in _STRINGS:
            span = slice(part.start_byte - node.start_byte, part.end_byte - node.start_byte)
            source[span] = source[span].replace(b"\n", _HIDDEN_LINE_BREAK.encode())
    return bytes(source)
