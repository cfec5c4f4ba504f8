"""What the lines that a change replaces held, so that code which is only carried over is not taken for new.

An expression is *carried over* if the old code had it too, in any of the changed files, and perhaps under old names.
"""

from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node

from spike.languages.syntax import syntax_of, syntax_or_default
from spike.languages.syntax.tokens import is_name, renamings, spellings, tokens_in, tokens_of_text, with_names
from spike.languages.syntax.trees import lines_of, parse, parts, walk
from spike.model.changes import Change

_BRACKETS_AND_NEGATIONS = ("(", ")", "not", "!")
# Each comparison, with the one that is true wherever it is false.
_OPPOSITES = {">=": "<", "<=": ">", "!=": "==", "!==": "===", "is not": "is", "not in": "in"}
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}
CHOOSING_WORDS = ("if", "elif", "?", "case", "while", "filter", "and", "or", "&&", "||", "??")
_LONGEST_EXPRESSION = 2000  # bytes


class ReplacedCode:
    """The code that some changes take away."""

    def __init__(self, changes: list[Change]) -> None:
        self._changes = changes

    def text_in(self, change: Change) -> str:
        """Give the lines that are replaced in one file."""
        lines = change.old_source.decode(errors="replace").splitlines()
        return "\n".join(lines[number - 1] for number in sorted(replaced_lines(change)) if number <= len(lines))

    def with_new_names(self, line: str) -> tuple[str, ...]:
        """Split some old code into tokens, as it would read with the names that the change gives."""
        return with_names(tokens_of_text(line), self._renamed)

    def has(self, expression: Node, path: str) -> bool:
        """Tell whether an expression of the new code is carried over."""
        return spellings(tokens_in(expression, syntax_or_default(path))) in self._expressions

    def has_without(self, expression: Node, part: Node, path: str) -> bool:
        """Tell whether an expression of the new code is carried over, but for one of its parts."""
        tokens = tokens_in(expression, syntax_or_default(path), omit=lambda node: node == part)
        return spellings(tokens) in self._expressions

    def asks(self, condition: Node, path: str) -> bool:
        """Tell whether the old code asked the same as this condition, or the opposite, and no choice was added."""
        question = _question(spellings(tokens_in(condition, syntax_or_default(path))))
        return not self.has_fewer_choices and question in self._questions

    def compares(self, comparison: Node, path: str) -> bool:
        """Tell whether the old code had this comparison, perhaps from right to left.

        A name that is new may stand for any operand, as the parameter of an extracted function does.
        """
        syntax = syntax_or_default(path)
        spelling = spellings(tokens_in(comparison, syntax))
        operands = [spellings(tokens_in(part, syntax)) for part in parts(comparison)]
        if len(operands) != 2:
            return spelling in self._expressions
        left, right = operands
        sign = spelling[len(left)]
        readings = [(left, sign, right), (right, _MIRRORED.get(sign, sign), left)]
        return any(self._fits(old, *reading) for old in self._expressions for reading in readings)

    def _fits(self, old: tuple[str, ...], left: tuple[str, ...], sign: str, right: tuple[str, ...]) -> bool:
        if old.count(sign) != 1:
            return False
        sides = [(left, old[: old.index(sign)]), (right, old[old.index(sign) + 1 :])]
        return all(operand == old_operand or self._is_a_new_name(operand) for operand, old_operand in sides)

    def _is_a_new_name(self, operand: tuple[str, ...]) -> bool:
        return len(operand) == 1 and is_name(operand[0]) and operand not in self._expressions

    @cached_property
    def has_fewer_choices(self) -> bool:
        """Whether the new code branches in more places than the old did."""
        old = [token for change in self._changes for token in tokens_of_text(self.text_in(change))]
        new = [token for change in self._changes for token in tokens_of_text(change.added_text)]
        return sum(map(old.count, CHOOSING_WORDS)) < sum(map(new.count, CHOOSING_WORDS))

    @cached_property
    def _renamed(self) -> dict[str, str]:
        renamed: dict[str, str] = {}
        for change in self._changes:
            # Words within strings count too, since a formatted string may use a name.
            old = tokens_of_text(self.text_in(change).replace('"', " ").replace("'", " "))
            new = tokens_of_text(change.added_text.replace('"', " ").replace("'", " "))
            renamed |= renamings(old, new)
        return renamed

    @cached_property
    def _expressions(self) -> set[tuple[str, ...]]:
        return {with_names(spelling, self._renamed) for change in self._changes for spelling in _spellings_in(change)}

    @cached_property
    def _questions(self) -> set[tuple[str, ...]]:
        return set(map(_question, self._expressions))


def replaced_lines(change: Change) -> set[int]:
    """Number the lines of the old file that the change takes away."""
    if not change.new:
        return set(range(1, len(change.old_source.splitlines()) + 1))
    return {number for hunk in change.hunks for number in hunk.old}


def _spellings_in(change: Change) -> Iterator[tuple[str, ...]]:
    """Spell each expression or statement that touches a replaced line."""
    syntax = syntax_of(change.path)
    root = parse(change.path, change.old_source)
    if syntax is None or root is None:
        return
    replaced = replaced_lines(change)

    def is_touched(node: Node) -> bool:
        return not replaced.isdisjoint(lines_of(node))

    for node in walk(root, is_touched):
        if node.is_named and is_touched(node) and node.end_byte - node.start_byte <= _LONGEST_EXPRESSION:
            yield spellings(tokens_in(node, syntax))


def _question(condition: tuple[str, ...]) -> tuple[str, ...]:
    """Spell a condition so that its opposite is spelt the same."""
    return tuple(_OPPOSITES.get(token, token) for token in condition if token not in _BRACKETS_AND_NEGATIONS)
