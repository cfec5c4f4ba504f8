"""Edits that keep an input well-formed, and show what a branch goes by: a value, a length, or the place of its case.

A text of several lines often begins with the number of its cases, or announces the length of a line in the line above.
An edit keeps such a *count* true, since the code would otherwise stop reading before it came to any branch.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from spike.model.frozen import frozen
from spike.model.values import COLLECTIONS, Value, kind_of, leaves, text_of

_PIECE = re.compile(r"\d+(?:\.\d+)?|[^\W\d]+")
_WORD = re.compile(r"\S+")
_SEQUENCES = ("list", "tuple")


@frozen
class Piece:
    """A number or a word within an input."""

    text: str  # without a sign, and in lower case
    edited: Callable[[], Value]  # makes the whole input, with another piece in place of this one


def pieces_of(value: Value) -> Iterator[Piece]:
    """Yield the pieces of an input that can be replaced without changing its shape."""
    kind = kind_of(value)
    if kind == "number":
        yield Piece(text_of(value).removeprefix("-"), lambda: value + 1)
    elif isinstance(value, bool):
        yield Piece(str(value).casefold(), lambda: not value)
    elif kind == "text":
        yield from _pieces_of_a_text(value)
    elif kind == "bytes":
        for piece in _pieces_of_a_text(value[1]):
            yield Piece(piece.text, partial(_with_member, value, 1, piece.edited))
    elif kind in COLLECTIONS:
        for place in _places_of_members(value):
            for piece in pieces_of(value[place]):
                yield Piece(piece.text, partial(_with_member, value, place, piece.edited))


def lengthened(value: Value) -> Iterator[Value]:
    """Yield the input with one of its innermost lists, or one of its lines, longer by a copy of the last member."""
    kind = kind_of(value)
    if kind == "text":
        yield from _with_a_longer_line(value)
    elif kind == "bytes":
        yield from (("bytes", text) for text in _with_a_longer_line(value[1]))
    elif kind in COLLECTIONS:
        for place in _places_of_members(value):
            if isinstance(value[place], tuple) or len(text_of(value[place]).split()) > 1:
                yield from ((*value[:place], member, *value[place + 1 :]) for member in lengthened(value[place]))
        if kind == "list" and len(value) > 1:
            yield (*value, value[-1])


def with_the_first_case_throughout(value: Value, count: int) -> Value | None:
    """Repeat the first case of an input that holds so many different cases. Returns None for any other input."""
    kind = kind_of(value)
    if kind in _SEQUENCES and are_different_cases(value[1:], count):
        return (kind, *[value[1]] * count)
    if kind in (*COLLECTIONS, "bytes"):
        for place in _places_of_members(value):
            if (member := with_the_first_case_throughout(value[place], count)) is not None:
                return (*value[:place], member, *value[place + 1 :])
    if kind != "text":
        return None
    lines = value.splitlines()
    heading = lines[:1] if lines and lines[0].strip() == str(count) else []
    body = lines[len(heading) :]
    height, left_over = divmod(len(body), count)
    cases = [tuple(body[number * height : (number + 1) * height]) for number in range(count)]
    if left_over or not are_different_cases(cases, count):
        return None
    return "\n".join([*heading, *cases[0] * count]) + "\n"


def is_well_formed(old: Value, new: Value) -> bool:
    """Tell whether an edit of a text with counts has kept them, and the shape that they announce."""
    if isinstance(old, tuple) and isinstance(new, tuple) and len(old) == len(new):
        return all(map(is_well_formed, old, new))
    counts = _counts_in(old) if isinstance(old, str) else set()
    if not counts:
        return True
    if not isinstance(new, str) or _words_by_line(old) != _words_by_line(new):
        return False
    words = zip(_WORD.finditer(old), new.split(), strict=True)
    return all(word[0] == edited for word, edited in words if word.start() in counts)


def announced_cases(value: Value) -> int:
    """Read the number of cases with which a text in this input begins. Returns 0 if there is no such text."""
    for text in leaves(value, keys=False):
        heading, *lines = text_of(text).strip().split("\n")
        if re.fullmatch(r"\d{1,9}", heading.strip()) and int(heading) <= len(lines):
            return int(heading)
    return 0


def are_different_cases(cases: Sequence[Value], count: int) -> bool:
    """Tell whether there are so many cases, of which no two are the same."""
    return len(cases) == len(set(cases)) == count


def _places_of_members(collection: Value) -> range:
    """List where a collection's members are. A dict's keys are names, so only its values count."""
    return range(2, len(collection), 2) if collection[0] == "dict" else range(1, len(collection))


def _with_member(collection: Value, place: int, member: Callable[[], Value]) -> Value:
    return (*collection[:place], member(), *collection[place + 1 :])


def _pieces_of_a_text(text: str) -> Iterator[Piece]:
    counts = _counts_in(text)
    matches = [match for match in _PIECE.finditer(text) if match.start() not in counts]
    for match in matches:
        yield Piece(match[0].casefold(), partial(_with_another_character, text, match.end() - 1))
    if text.strip() and not _PIECE.search(text):
        yield Piece(text.split()[0], lambda: text.lstrip()[0] + text)


def _with_another_character(text: str, at: int) -> str:
    old = text[at]
    new = "b" if old.casefold() == "a" else "a"
    if old.isdecimal():
        new = "8" if old == "9" else str(int(old) + 1)
    return text[:at] + (new.upper() if old.isupper() else new) + text[at + 1 :]


def _counts_in(text: str) -> set[int]:
    """Find where the numbers begin that tell how many lines follow, or how many words the next line has."""
    lines = text.rstrip().splitlines(keepends=True)
    counts = set()
    start = 0
    for number, line in enumerate(lines[:-1]):
        words = list(_WORD.finditer(line))
        announced = {str(len(lines) - number - 1)} if number == 0 else set()
        if len(words) < len(lines[number + 1].split()):
            announced.add(str(len(lines[number + 1].split())))
        is_a_heading = number == 0 and announced_cases(text) > 0
        counts |= {start + word.start() for word in words if is_a_heading or word[0] in announced}
        start += len(line)
    return counts


def _words_by_line(text: str) -> list[int]:
    return [len(line.split()) for line in text.rstrip().splitlines()]


def _with_a_longer_line(text: str) -> Iterator[str]:
    lines = text.split("\n")
    for number, line in enumerate(lines):
        words = line.split()
        if len(words) > 1:
            longer = [*lines[:number], f"{line.rstrip()} {words[-1]}", *lines[number + 1 :]]
            is_announced = number > 0 and lines[number - 1].strip() == str(len(words))
            if is_announced and not _is_the_count_of_lines(lines, number - 1):
                longer[number - 1] = str(len(words) + 1)
            yield "\n".join(longer)
        elif words and not words[0].isdecimal():
            yield "\n".join([*lines[:number], words[0] + words[0][-1], *lines[number + 1 :]])


def _is_the_count_of_lines(lines: list[str], number: int) -> bool:
    return number == 0 and lines[0].strip() == str(sum(1 for line in lines[1:] if line.strip()))
