"""Where the changed lines are likeliest to go wrong: at their bounds, and at punctuation that they leave out.

A *bound* is a number that something is compared with, as in `total >= 100` or `len(name) > 8`. An *allow-list* names
the characters that a text may have, as `[\\w.-]` does. Both are only guesses at good inputs, and prove nothing.
"""

import re
import string
from collections.abc import Iterator

from tree_sitter import Node

from spike.languages import is_readable
from spike.languages.syntax.literals import as_value, value_of
from spike.languages.syntax.trees import lines_of, operators_of, parse, parts, text, walk
from spike.model.changes import Change
from spike.model.frozen import frozen
from spike.model.values import LARGEST_NUMBER

_MOST_BOUNDS = 4
_ORDERINGS = frozenset(["<", "<=", ">", ">="])
_MEASURES_A_LENGTH = re.compile(r"\blen\(|\.(?:length|size)\b|\.count\(\)")
_QUANTIFIER = re.compile(r"[\]wdsS.)]\{(\d{0,4}),(\d{0,4})\}")  # the {3,20} of `\w{3,20}`
_CHARACTER_CLASS = re.compile(r"\[\^?((?:\\.|[^\]\\])+)\]")
_RUN_OF_CHARACTERS = re.compile(r"\\+[wW]|[aA]-[zZ]")  # `\w` or `a-z`
_RANGE = re.compile(r"\w-\w")
_TESTS_FOR_LETTERS = re.compile(r"isal(?:num|pha)|isidentifier|is_(?:ascii_)?alpha\w+|IsLetter|ascii_letters")
# Punctuation, with what is commonest in names and addresses first.
_MARKS = "-_.'#%+/:,@ =&?!$;~*()[]\"<>|^{}`\\"


@frozen
class Bound:
    """A number at which the changed code may act otherwise."""

    number: float
    is_a_length: bool  # it is compared with the length of a text or a list


@frozen
class Edges:
    """What the changed lines suggest trying."""

    bounds: tuple[Bound, ...] = ()
    dropped_marks: str = ""  # the punctuation that an allow-list had, and no longer has
    other_marks: str = ""  # the rest of the punctuation that it leaves out


def edges_of(changes: list[Change]) -> Edges:
    """Read the bounds and allow-lists of the lines that are added or removed."""
    old = [_Lines(change.path, change.old, [hunk.old for hunk in change.hunks]) for change in changes]
    new = [_Lines(change.path, change.new, [hunk.new for hunk in change.hunks]) for change in changes]
    old_bounds = [bound for lines in old for bound in lines.bounds()]
    new_bounds = [bound for lines in new for bound in lines.bounds()]
    on_both_sides = set(old_bounds) & set(new_bounds)
    moved_first = sorted(dict.fromkeys(new_bounds + old_bounds), key=lambda bound: bound in on_both_sides)
    bounds = tuple(moved_first[:_MOST_BOUNDS])
    if not any(lines.has_an_allow_list() for lines in new):
        return Edges(bounds)

    allowed = {mark for lines in new for mark in lines.marks()}
    allowed_before = {mark for lines in old if lines.has_an_allow_list() for mark in lines.marks()}
    left_out = [mark for mark in _MARKS if mark not in allowed]
    return Edges(
        bounds,
        dropped_marks="".join(mark for mark in left_out if mark in allowed_before),
        other_marks="".join(mark for mark in left_out if mark not in allowed_before),
    )


class _Lines:
    """The changed lines of one side of a file."""

    def __init__(self, path: str, source: bytes | None, spans: list[range]) -> None:
        self._root = parse(path, source) if is_readable(path) else None
        self._numbers = {number for span in spans for number in span}
        nodes = walk(self._root, lambda node: self._is_changed(node) and not _is_a_text(node)) if self._root else ()
        self._changed = list(filter(self._is_changed, nodes))
        self._texts = [_content_of(node) for node in self._changed if _is_a_text(node)]

    def bounds(self) -> Iterator[Bound]:
        """Yield the bounds in changed comparisons and patterns, and the changed constants that are used as bounds."""
        may_have_any = any(_is_an_ordering(node) or _assigns_a_number(node) for node in self._changed)
        nodes = list(walk(self._root)) if self._root and may_have_any else []
        constants = {text(_target_of(node)): parts(node)[-1] for node in nodes if _assigns_a_number(node)}
        for comparison in filter(_is_an_ordering, nodes):
            for operand in parts(comparison):
                literal = constants.get(text(operand).rpartition(".")[2], operand)
                number = _number_in(literal)
                if number is not None and (self._is_changed(comparison) or self._is_changed(literal)):
                    yield Bound(number, _MEASURES_A_LENGTH.search(text(comparison)) is not None)
        for content in self._texts:
            for limits in _QUANTIFIER.findall(content):
                yield from (Bound(int(limit), is_a_length=True) for limit in limits if limit)

    def has_an_allow_list(self) -> bool:
        """Tell whether these lines ask for letters, and so may have to name each other character that they allow."""
        names = (text(node) for node in self._changed if "identifier" in node.type)
        if any(map(_TESTS_FOR_LETTERS.fullmatch, names)):
            return True
        return any(_RUN_OF_CHARACTERS.search(content) or string.ascii_lowercase in content for content in self._texts)

    def marks(self) -> set[str]:
        """Find the punctuation that these lines list, in a pattern's brackets or in a text that holds no words."""
        listed = ""
        for content in self._texts:
            if _RUN_OF_CHARACTERS.search(content):
                listed += _RANGE.sub("", "".join(_CHARACTER_CLASS.findall(content)))
                listed += "_" if r"\w" in content else ""
                listed += " " if r"\s" in content else ""
            elif string.ascii_lowercase in content or not any(map(str.isalnum, content)):
                listed += content
        return set(listed) & set(_MARKS)

    def _is_changed(self, node: Node) -> bool:
        return not self._numbers.isdisjoint(lines_of(node))


def _is_a_text(node: Node) -> bool:
    is_a_literal = node.type.endswith(("string", "string_literal", "char_literal", "rune_literal", "regex_pattern"))
    return node.is_named and is_a_literal


def _content_of(literal: Node) -> str:
    value = value_of(literal)
    return value if isinstance(value, str) else text(literal)


def _is_an_ordering(node: Node) -> bool:
    return node.type.endswith(("_operator", "_expression")) and not _ORDERINGS.isdisjoint(operators_of(node))


def _assigns_a_number(node: Node) -> bool:
    return _target_of(node) is not None and "=" in operators_of(node) and _number_in(parts(node)[-1]) is not None


def _target_of(assignment: Node) -> Node | None:
    return assignment.child_by_field_name("left") or assignment.child_by_field_name("name")


def _number_in(node: Node) -> float | None:
    value = value_of(node)
    if not isinstance(value, int | float) or not abs(value) < LARGEST_NUMBER:
        return None
    number: float = as_value(value)
    return number
