"""The literals that a change adds, in code or in data. Whether a test depends on one is for a run to show.

Values are compared by their *tokens*, which are their words and numbers. A literal *spells* a value if both have the
same tokens, as `[5, 2]` spells `"5 2"`.
"""

import re
from collections.abc import Iterator
from functools import cached_property

from spike.checks.hard_coding.stretches import Stretches, Tokens
from spike.languages import is_readable
from spike.languages.conventions import is_data_table
from spike.languages.syntax import syntax_or_default
from spike.languages.syntax.literals import as_value, literals_in
from spike.languages.syntax.trees import line_of, lines_of, parse, walk
from spike.languages.watching import watching_of
from spike.model.changes import Change
from spike.model.frozen import frozen
from spike.model.limits import ANALYSED_DATA_BYTES, DATA_FILES, KIB
from spike.model.values import Value, is_trivial, leaves, text_of, tokens

_NEAR_LINES = 3  # to either side of an added line
_SHORTEST_STRETCH = 3  # this many tokens in a row are taken to be no coincidence
# A value in JSON, YAML, TOML, CSV and the like, which differ only in what lies between their values.
_SCALAR = re.compile(
    rb"""  " (?P<double_quoted> (?: [^"\\\n] | \\. )* ) "
         | ' (?P<single_quoted> [^'\n]* ) '
         | (?P<bare> [^\s,:=|;"'{}\[\]]+ )""",
    re.VERBOSE,
)
_WORD = re.compile(r"\w+")
_NUMBER = re.compile(r"-?\d{1,15}(?:\.\d+)?")


@frozen
class Literal:
    """A literal in a changed file."""

    path: str
    line: int
    at: int  # the offset of a byte at which another digit gives it another value of the same type
    value: Value
    is_added: bool  # it is on an added line
    is_new: bool = True  # the file did not have this value before

    @property
    def place(self) -> str:
        """Where it stands, as FILE:LINE."""
        return f"{self.path}:{self.line}"

    @cached_property
    def tokens(self) -> tuple[str, ...]:
        """The words and numbers of its value."""
        return tokens(self.value)


class AddedValues:
    """The literals of a change. `literals` are those on added lines, and `near_the_change` adds those around them."""

    def __init__(self, changes: list[Change]) -> None:
        self._changes = {change.path: change for change in changes if change.new and change.added_lines}
        self.near_the_change = [literal for change in self._changes.values() for literal in _literals_near(change)]
        self.literals = [literal for literal in self.near_the_change if literal.is_added]
        self.left_out = list(filter(None, map(_why_unread, changes)))  # a clause for each file that is too large

    @cached_property
    def constants(self) -> list[Value]:
        """The numbers and texts of the added lines, then of the lines around them."""
        added_first = sorted(self.near_the_change, key=lambda literal: not literal.is_added)
        return list(dict.fromkeys(literal.value for literal in added_first if type(literal.value) in (str, int, float)))

    def literals_mentioning(self, datum: str) -> list[Literal]:
        """List the new literals in which this text stands whole."""
        words = _WORD.findall(datum)
        candidates = min((self._new_by_word.get(word, []) for word in words), key=len, default=[])
        return [literal for literal in candidates if stands_whole(datum, text_of(literal.value))]

    def lists_holding(self, datum: str) -> list[Literal]:
        """List the new containers of several members, of which one is this datum."""
        return self._new_lists_by_member.get(datum, [])

    def spelling(self, value: Value) -> list[Literal]:
        """List the literals that have just this value's words and numbers."""
        wanted = tokens(value)
        return [self.literals[number] for number in self._numbers_by_tokens.get(wanted, ())]

    def spelling_part_of(self, value: Value) -> list[Literal]:
        """List the new literals that spell the value, a member of it, a long stretch of it, or some of its numbers."""
        whole = tokens(value)
        members = {tokens(leaf) for leaf in leaves(value, keys=False)}
        is_all_numbers = all(token[-1].isdecimal() for token in whole)
        stretches = Stretches([whole])

        numbers = []
        for first in set(whole):
            for part in self._tokens_by_first.get(first, ()):
                is_telling = part == whole or part in members or len(part) >= _SHORTEST_STRETCH or is_all_numbers
                if is_telling and part in stretches:
                    numbers += self._numbers_by_tokens[part]
        return [self.literals[number] for number in sorted(numbers) if self.literals[number].is_new]

    def spells_part_of(self, value: Value) -> bool:
        """Tell whether an added literal that is not trivial spells this value or a part of it."""
        return any(not is_trivial(literal.value) for literal in self.spelling_part_of(value))

    def files_with_altered(self, literals: list[Literal]) -> dict[str, bytes]:
        """Give the files of these literals, with another value for each."""
        files = {literal.path: self._changes[literal.path].new or b"" for literal in literals}
        # From the end, so that no edit moves the place of one that is still to come.
        for path, at in sorted({(literal.path, literal.at) for literal in literals}, reverse=True):
            files[path] = _with_another_digit(files[path], at)
        return files

    # A change may add a table of many thousands of literals, so they are looked up and not searched.

    @cached_property
    def _numbers_by_tokens(self) -> dict[Tokens, list[int]]:
        """Where in `literals` those with the same tokens are."""
        numbers: dict[Tokens, list[int]] = {}
        for number, literal in enumerate(self.literals):
            if literal.tokens:
                numbers.setdefault(literal.tokens, []).append(number)
        return numbers

    @cached_property
    def _tokens_by_first(self) -> dict[str, list[Tokens]]:
        by_first: dict[str, list[Tokens]] = {}
        for spelt in self._numbers_by_tokens:
            by_first.setdefault(spelt[0], []).append(spelt)
        return by_first

    @cached_property
    def _new_by_word(self) -> dict[str, list[Literal]]:
        by_word: dict[str, list[Literal]] = {}
        for literal in self.literals:
            if literal.is_new and not isinstance(literal.value, tuple):
                for word in set(_WORD.findall(text_of(literal.value))):
                    by_word.setdefault(word, []).append(literal)
        return by_word

    @cached_property
    def _new_lists_by_member(self) -> dict[str, list[Literal]]:
        by_member: dict[str, list[Literal]] = {}
        for literal in self.literals:
            members = {text_of(leaf) for leaf in leaves(literal.value)}
            for member in members if literal.is_new and len(members) > 1 else ():
                by_member.setdefault(member, []).append(literal)
        return by_member


def contains_in_a_row(whole: tuple[str, ...], part: tuple[str, ...]) -> bool:
    """Tell whether the tokens of `part` stand in `whole`, in the same order and with none between them."""
    return "\0".join(("", *part, "")) in "\0".join(("", *whole, ""))


def as_a_whole_word(text: str) -> re.Pattern[str]:
    """Make a pattern for this text where it is not part of a longer word or number."""
    return re.compile(rf"(?<!\w){re.escape(text)}(?!\w)")


def stands_whole(text: str, within: str) -> bool:
    """Tell whether `as_a_whole_word` would find this text. It is quicker for one that is looked for only once."""
    start = within.find(text)
    while start >= 0:
        end = start + len(text)
        if not _WORD.search(within[max(start - 1, 0) : start] + within[end : end + 1]):
            return True
        start = within.find(text, start + 1)
    return False


def _why_unread(change: Change) -> str | None:
    """Say that a file's literals could not be read for its size, if that is so."""
    if not change.exists:
        return None
    if is_readable(change.path) and change.added_lines and parse(change.path, change.new) is None:
        return f"{change.path} is too large to look for answers in"
    if change.new is None and is_data_table(change.path):
        return f"{change.path} is past the {DATA_FILES} data files of {ANALYSED_DATA_BYTES // KIB} KiB that spike reads"
    return None


def _with_another_digit(content: bytes, at: int) -> bytes:
    """Put a digit at this byte. It replaces one that is there, so that a number still fits its type."""
    old = content[at : at + 1]
    new = b"2" if old == b"1" else b"1"
    rest = content[at + 1 :] if old.isdigit() else content[at:]
    return content[:at] + new + rest


@frozen
class _Occurrence:
    """A value in a file, before it is compared with the change. Its fields mean what those of `Literal` do."""

    line: int
    at: int
    value: Value


def _literals_near(change: Change) -> Iterator[Literal]:
    """Yield the literals on added lines, in the functions around them, and in the few lines beside them."""
    near_lines: set[int] = set()
    for line in change.added_lines:
        near_lines.update(range(line - _NEAR_LINES, line + _NEAR_LINES + 1))
    for function in watching_of(change.path).functions_around(change.path, change.new, change.added_lines):
        near_lines.update(lines_of(function))

    old_values = {repr(old.value) for old in _values_in(change.path, change.old_source)}
    for new in _values_in(change.path, change.new or b""):
        if new.line in near_lines:
            is_added = new.line in change.added_lines
            yield Literal(
                path=change.path,
                line=new.line,
                at=new.at,
                value=new.value,
                is_added=is_added,
                is_new=repr(new.value) not in old_values,
            )


def _values_in(path: str, content: bytes) -> Iterator[_Occurrence]:
    return _values_in_code(path, content) if is_readable(path) else _values_in_data(content)


def _values_in_code(path: str, source: bytes) -> Iterator[_Occurrence]:
    root = parse(path, source)
    if root is None:
        return
    syntax = syntax_or_default(path)
    watching = watching_of(path)
    inline_tests = list(filter(syntax.is_test_code, walk(root))) if syntax.has_inline_tests else []
    for node, value in literals_in(root):
        at = watching.place_to_alter(node)
        if at and not any(test.start_byte <= at < test.end_byte for test in inline_tests):
            yield _Occurrence(line_of(node), at, as_value(value))


def _values_in_data(content: bytes) -> Iterator[_Occurrence]:
    line_start = 0
    for number, line in enumerate(content.splitlines(keepends=True), 1):
        for match in _SCALAR.finditer(line):
            form = match.lastgroup or "bare"
            text = match[form].decode(errors="replace")
            at = line_start + match.start(form)
            if text.startswith("-"):
                at += 1
            is_a_number = form == "bare" and _NUMBER.fullmatch(text)
            yield _Occurrence(number, at, as_value(float(text)) if is_a_number else text)
        line_start += len(line)
