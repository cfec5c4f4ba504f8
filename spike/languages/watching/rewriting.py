"""Editing source text at the nodes of its syntax tree."""

from collections.abc import Mapping, Sequence

from tree_sitter import Node

from spike.model.frozen import frozen

_CLOSING = 0
_OPENING = 1


@frozen
class Insertion:
    """Text to put around a node."""

    node: Node
    before: str = ""
    after: str = ""


def inserted(source: bytes, insertions: Sequence[Insertion]) -> bytes:
    """Make the insertions. Of two around the same node, the earlier is the outer."""
    # They nest like brackets. At one place come the closings, innermost first, then the openings, outermost first.
    texts_by_order: dict[tuple[int, int, int, int], str] = {}
    for index, insertion in enumerate(insertions):
        start, end = insertion.node.byte_range
        texts_by_order[start, _OPENING, -end, index] = insertion.before
        texts_by_order[end, _CLOSING, -start, -index] = insertion.after

    pieces = []
    copied_to = 0
    for (position, *_), text in sorted(texts_by_order.items()):
        pieces += [source[copied_to:position], text.encode()]
        copied_to = position
    return b"".join([*pieces, source[copied_to:]])


def spliced(source: bytes, span: tuple[int, int], replacements: Mapping[Node, str]) -> str:
    """Cut a span of bytes out of the source, with these texts in place of their nodes. An outer node wins."""
    copied_to, end = span
    pieces = []
    for node in sorted(replacements, key=lambda node: (node.start_byte, -node.end_byte)):
        if copied_to <= node.start_byte and node.end_byte <= end:
            indented = replacements[node].replace("\n", "\n" + " " * node.start_point[1])
            pieces += [source[copied_to : node.start_byte], indented.encode(errors="replace")]
            copied_to = node.end_byte
    return b"".join([*pieces, source[copied_to:end]]).decode(errors="replace")
