"""The shape of a piece of code: what is left of its syntax tree once all that formatters alter is taken out."""

from collections.abc import Callable
from typing import NamedTuple

from tree_sitter import Node

from spike.languages.syntax.grammar import NodeTypes
from spike.languages.syntax.trees import is_comment, is_docstring, parts, text


class _Branch(NamedTuple):
    """A node whose shape is made from those of its children."""

    outer: Node  # with all that wraps it
    inner: Node
    children: list[Node]


class Normalizer:
    """Gives two pieces of code the same shape if only their formatting differs. Each language adds its own cases."""

    wrappers: NodeTypes = ("parenthesized_expression", "expression_statement")  # add nothing to their one part
    fillers: NodeTypes = (";", ",", "\n", "empty_statement")  # tokens that are left out of a shape
    with_optional_parentheses: NodeTypes = ()  # nodes whose own parentheses are left out, as in `(a, b) = pair`

    def shape(self, node: Node, omit: Callable[[Node], bool] = lambda _: False) -> str:
        """Write a node's tree on one line, without the nodes that `omit` picks: `f(a, b);` gives `<f <( a b )>>`."""
        # A tree may be deeper than Python recurses. So the nodes are listed from the top, and joined from the bottom.
        shapes: dict[Node, str] = {}
        branches: list[_Branch] = []
        waiting = [node]
        while waiting:
            outer = waiting.pop()
            inner = self.unwrapped(outer)
            spelling = "" if is_docstring(outer) else self.spelling(inner)
            if spelling is not None:
                shapes[outer] = spelling
            elif not inner.child_count:
                shapes[outer] = text(inner)
            else:
                kept = [child for child in inner.children if self._belongs_in_shape(child, inner) and not omit(child)]
                branches.append(_Branch(outer, inner, kept))
                waiting += kept
        for branch in reversed(branches):
            shapes[branch.outer] = self.joined(branch.inner, [shapes.pop(child) for child in branch.children])
        return shapes[node]

    def unwrapped(self, node: Node) -> Node:
        """Take off the parentheses, and whatever else only wraps a node."""
        while self.is_wrapper(node) and len(parts(node)) == 1:
            node = parts(node)[0]
        return node

    def is_wrapper(self, node: Node) -> bool:
        """Tell whether this node adds nothing to what it holds, as spare parentheses do."""
        return node.type in self.wrappers

    def spelling(self, node: Node) -> str | None:
        """Choose one spelling for a token that can be written in several ways. Returns None for any other node."""
        return None

    def joined(self, node: Node, shapes: list[str]) -> str:
        """Make a node's shape from the shapes of its children."""
        return f"<{' '.join(shape for shape in shapes if shape)}>"

    def _belongs_in_shape(self, child: Node, parent: Node) -> bool:
        if is_comment(child) or child.type in self.fillers:
            return False
        if parent.type in self.with_optional_parentheses and child.type in ("(", ")", "arguments"):
            return bool(parts(child))
        return True
