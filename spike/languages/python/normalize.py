"""The shape of Python code, which black and ruff do not change.

A *shape* is code written out so that formatting makes no difference.
"""

from tree_sitter import Node

from spike.languages.python.constants import is_formatted, literals_of, pieces_of, prefix_of
from spike.languages.python.grammar import GRAMMAR
from spike.languages.python.meaning import meaning_of
from spike.languages.syntax.normalize import Normalizer


class PythonNormalizer(Normalizer):
    """Spells each string by its value, and leaves out `pass` and the parentheses of a tuple."""

    fillers = (*Normalizer.fillers, "pass_statement", "line_continuation")
    with_optional_parentheses = ("tuple", "tuple_pattern", "with_clause")

    def spelling(self, node: Node) -> str | None:
        if node.type not in GRAMMAR.strings:
            return None
        if is_formatted(node) and "t" not in prefix_of(literals_of(node)[0]):
            pieces = pieces_of(node)
            texts = [piece for piece in pieces if isinstance(piece, str)]
            if len(texts) == len(pieces):  # an `f` that is not needed
                return f"[{''.join(texts)!r}]"
        return f"[{meaning_of(node)}]"
