"""The values of Python's strings and numbers, however they are written."""

import ast
import re
import warnings

from tree_sitter import Node

from spike.languages.python.grammar import GRAMMAR
from spike.languages.python.parsing import code_parts, sole_expression
from spike.languages.syntax.trees import text

_CONSTANTS = (*GRAMMAR.constants, *GRAMMAR.numbers, "ellipsis")
_NAMED_CHARACTER = re.compile(r"\\N\{(?P<name>[\w -]+)\}")  # as in "\N{EURO SIGN}"


def is_constant_statement(statement: Node) -> bool:
    """Tell whether a statement is only a constant, such as a docstring or `...`. Python compiles it to nothing."""
    expression = sole_expression(statement)
    if expression is None:
        return False
    if expression.type in GRAMMAR.strings:
        return not is_formatted(expression)
    return expression.type in _CONSTANTS


def is_formatted(string: Node) -> bool:
    """Tell whether a string, or any of several that stand side by side, is an f-string or a t-string."""
    return any(set(prefix_of(literal)) & {"f", "t"} for literal in literals_of(string))


def literals_of(string: Node) -> list[Node]:
    """List the literals that stand side by side in `"a" "b"`. A lone literal is its own list."""
    return code_parts(string) if string.type == "concatenated_string" else [string]


def prefix_of(literal: Node) -> str:
    """Return the letters before a literal's opening quote, in lower case."""
    return text(literal.child(0)).rstrip("\"'").lower()


def evaluated(literal: str) -> object:
    """Evaluate the text of one string or number. Returns None if Python refuses it, as it does an f-string."""
    value = _evaluated_here(literal)
    if value is None and _NAMED_CHARACTER.search(literal):
        # A newer Python knows more names. Each then stands for its character, after one that no text uses.
        return _evaluated_here(_NAMED_CHARACTER.sub("\uffff\\g<name>", literal))
    return value


def _evaluated_here(literal: str) -> object:
    try:
        with warnings.catch_warnings(action="ignore"):  # about unknown escapes
            return ast.literal_eval(f"({literal}\n)")
    except (SyntaxError, ValueError, MemoryError, RecursionError):  # each means that it is no plain literal
        return None


def pieces_of(string: Node) -> list[str | Node]:
    """Split a formatted string into its text, with escapes resolved, and the nodes of its `{...}` fields."""
    pieces: list[str | Node] = []
    for literal in literals_of(string):
        for piece in _pieces_of_one_literal(literal):
            if isinstance(piece, str) and pieces and isinstance(pieces[-1], str):
                pieces[-1] += piece
            elif piece != "":
                pieces.append(piece)
    return pieces


def _pieces_of_one_literal(literal: Node) -> list[str | Node]:
    if not is_formatted(literal):
        value = evaluated(text(literal))
        return [text(literal) if value is None else str(value)]
    opening = text(literal.child(0))
    quote = opening[len(prefix_of(literal)) :]
    raw = "r" if "r" in prefix_of(literal) else ""
    source = literal.text or b""

    def text_between(start: int, end: int) -> str:
        written = source[start:end].decode(errors="replace").replace("{{", "{").replace("}}", "}")
        # The space keeps a last backslash or quote from spoiling the closing quote.
        value = evaluated(f"{raw}{quote}{written} {quote}")
        return value.removesuffix(" ") if isinstance(value, str) else written

    pieces: list[str | Node] = []
    position = len(opening)
    for child in literal.children:
        if child.type == "interpolation":
            pieces += [text_between(position, child.start_byte - literal.start_byte), child]
            position = child.end_byte - literal.start_byte
    return [*pieces, text_between(position, len(source) - len(quote))]
