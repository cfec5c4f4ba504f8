"""The literals that a change adds, in code or in data. Whether a test depends on one is for a run to show."""

import re
from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node

from spike.languages import is_readable
from spike.languages.rust.syntax import is_test_code
from spike.languages.syntax.literals import as_value, literals_in
from spike.languages.syntax.trees import FUNCTIONS, ancestors, line_of, parse, walk
from spike.model.changes import Change
from spike.model.frozen import frozen
from spike.model.values import Value, is_trivial, leaves, text_of, tokens

# Of JSON, YAML, TOML, CSV and the like, which differ only in what lies between them.
_SCALAR = rb""""((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|([^\s,:=|;"'{}\[\]]+)"""
_MOST_LITERALS = 5000


@frozen
class Literal:
    """A digit put at the byte `at` gives it another value of the same type."""

    path: str
    line: int
    at: int
    value: Value
    is_added: bool
    is_new: bool = True  # the file did not have this value before

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"

    @cached_property
    def tokens(self) -> tuple[str, ...]:
        return tokens(self.value)


class AddedValues:
    def __init__(self, changes: list[Change]) -> None:
        self._changes = {change.path: change for change in changes if change.new and change.added_lines}
        self.near_the_change = [each for change in self._changes.values() for each in _literals(change)]
        self.literals = [each for each in self.near_the_change if each.is_added][:_MOST_LITERALS]

    @cached_property
    def constants(self) -> list[Value]:
        """The numbers and texts of the added lines, then of the lines around them."""
        ordered = sorted(self.near_the_change, key=lambda each: not each.is_added)
        return list(dict.fromkeys(each.value for each in ordered if type(each.value) in (str, int, float)))[:200]

    def mention(self, datum: str) -> Literal | None:
        """A new literal in which it stands whole."""
        pattern = re.compile(rf"(?<!\w){re.escape(datum)}(?!\w)")
        plain = (each for each in self.literals if each.is_new and not isinstance(each.value, tuple))
        return next((each for each in plain if pattern.search(text_of(each.value))), None)

    def spelling(self, value: Value) -> list[Literal]:
        own = tokens(value)
        return [each for each in self.literals if own and each.tokens == own]

    def spelling_part_of(self, value: Value) -> list[Literal]:
        """New ones that spell the value, one of its members, a long stretch of it, or a number in a row of numbers."""
        own, members = tokens(value), {tokens(leaf) for leaf in leaves(value, keys=False)}
        is_numbers = all(token[-1].isdecimal() for token in own)
        found = (each for each in self.literals if each.is_new and each.tokens and holds(own, each.tokens))
        return [each for each in found if each.tokens in (own, *members) or len(each.tokens) > 2 or is_numbers]

    def spells_part_of(self, value: Value) -> bool:
        return any(not is_trivial(each.value) for each in self.spelling_part_of(value))

    def altered(self, literals: list[Literal]) -> dict[str, bytes]:
        """The files, with another value for each of these."""
        files = {each.path: self._changes[each.path].new or b"" for each in literals}
        for path, at in sorted({(each.path, each.at) for each in literals}, reverse=True):
            # A number keeps its length, so that it still fits its type.
            files[path] = files[path][:at] + re.sub(
                rb"^\d?", lambda d: b"2" if d[0] == b"1" else b"1", files[path][at:]
            )
        return files


def holds(whole: tuple[str, ...], part: tuple[str, ...]) -> bool:
    return "\0".join(("", *part, "")) in "\0".join(("", *whole, ""))


def _literals(change: Change) -> Iterator[Literal]:
    """Those on added lines, in the functions around them, and in the few lines beside them."""
    read = _in_code if is_readable(change.path) else _in_data
    old = {repr(value) for _, _, value in read(change.path, change.old or change.moved or b"")}
    near = {line + step for line in change.added_lines for step in range(-3, 4)}
    root = parse(change.path, change.new) if is_readable(change.path) else None
    for function in (node for node in walk(root) if node.type in FUNCTIONS) if root else ():
        lines = range(line_of(function), function.end_point[0] + 2)
        near.update(() if change.added_lines.isdisjoint(lines) else lines)
    for line, at, value in read(change.path, change.new or b""):
        if line in near:
            yield Literal(change.path, line, at, value, line in change.added_lines, repr(value) not in old)


def _in_code(path: str, source: bytes) -> Iterator[tuple[int, int, Value]]:
    root = parse(path, source)
    for node, value in literals_in(root) if root else ():
        if (at := _first_digit_or_letter(node)) and not (
            path.endswith(".rs") and any(map(is_test_code, ancestors(node)))
        ):
            yield line_of(node), at, as_value(value)


def _first_digit_or_letter(node: Node) -> int | None:
    """Of a container: in its longest member."""
    plain = [each for each, value in literals_in(node) if isinstance(value, str | float)]
    leaf = max(plain, key=lambda each: each.end_byte - each.start_byte, default=None)
    opening = leaf and re.match(rb"""[a-zA-Z]*#*(?:\"\"\"|\'\'\'|["'`])|-?(?:0[xX])?""", leaf.text or b"")
    return leaf.start_byte + opening.end() if leaf and opening else None


def _in_data(path: str, content: bytes) -> Iterator[tuple[int, int, Value]]:
    start = 0
    for number, line in enumerate(content.splitlines(keepends=True), 1):
        for match in re.finditer(_SCALAR, line):
            written, group = match[match.lastindex or 0].decode(errors="replace"), match.lastindex or 0
            is_number = group == 3 and re.fullmatch(r"-?\d{1,15}(?:\.\d+)?", written)
            at = start + match.start(group) + written.startswith("-")
            yield number, at, as_value(float(written)) if is_number else written
        start += len(line)
