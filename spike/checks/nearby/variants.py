"""Values near a given one, the most telling first.

All are made lazily from one source of chance, so the order in which they are asked for is part of what a seed gives.

A value that is more than a plain number or text is a tuple with its kind first, as in `("list", 4, 9)`. A dict's keys
and values take turns in it.
"""

import random
import re
import string
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Any, TypeVar

from spike.checks.hard_coding.added_values import as_a_whole_word
from spike.model.values import COLLECTIONS, LARGEST_NUMBER, Value, kind_of, text_of

T = TypeVar("T")

_PIECE = re.compile(r"\d+|[^\W\d]+|\s+|.", re.DOTALL)  # of a text: a number, a word, a space or one other character
_MOST_PIECES = 12  # of a long text or list, that are edited
_LONGEST_NUMBER_IN_A_TEXT = 19
_SHIFT = 7  # places along the alphabet, to make another word of the same shape
_EXHAUSTED: Any = object()


def near(value: Value, chance: random.Random) -> Iterator[Value]:
    """Yield values of the same type that differ from this one by a small edit."""
    kind = kind_of(value)
    if kind == "number":
        yield from _near_number(value)
    elif kind == "text":
        yield from _near_text(value, chance)
    elif kind == "bytes":
        yield from (("bytes", text) for text in _near_text(value[1], chance))
    elif isinstance(value, bool):
        yield not value
    elif kind in COLLECTIONS:
        yield from _near_collection(value, chance)


def borrowed(value: Value, others: Iterable[Value]) -> Iterator[Value]:
    """Yield those of `others` that could stand in this value's place."""
    for other in others:
        if kind_of(value) == "bytes" and isinstance(other, str):
            yield "bytes", other
        elif kind_of(value) == kind_of(other) == "text":
            yield other
        elif kind_of(value) == kind_of(other) == "number" and (isinstance(value, float) or other % 1 == 0):
            # A number in the code is often a boundary, so both its sides are tried.
            yield type(value)(other)
            yield type(value)(other + 1)


def renamed(value: Value, datum: str, direction: int) -> Value:
    """Put something else of the same shape wherever `datum` stands whole in a value. `direction` is 1 or -1."""
    if kind_of(value) == "number":
        return value + direction if text_of(value) == datum else value
    if isinstance(value, str):
        is_a_number = re.fullmatch(r"-?\d+", datum)
        other = str(int(datum) + direction) if is_a_number else _shifted(datum, _SHIFT * direction)
        return as_a_whole_word(datum).sub(lambda _: other, value)
    if isinstance(value, tuple):
        return (value[0], *(renamed(member, datum, direction) for member in value[1:]))
    return value


def in_turn(sources: Iterable[Iterable[T]]) -> Iterator[T]:
    """Yield the first of each source, then the second of each, and so on. An iterator listed twice gives two."""
    rounds = zip_longest(*sources, fillvalue=_EXHAUSTED)
    return (item for items in rounds for item in items if item is not _EXHAUSTED)


def _near_number(number: float) -> list[float]:
    if not abs(number) < LARGEST_NUMBER:  # NaN too
        return [0.0]
    if isinstance(number, int):
        return [number + 1, number - 1, number * 2, 0, -number, number // 2, number + 7, number * 10, number * 1000 + 1]
    decimals = len(repr(number).partition(".")[2])
    step = 10**-decimals
    above = round(number + step, decimals)
    below = round(number - step, decimals)
    return [above, below, number * 2, 0.0, -number, round(number + 1, decimals), number / 2, number * 1000]


def _near_text(text: str, chance: random.Random) -> Iterator[str]:
    if not text:
        return iter(["a", " ", "0", "a b"])
    pieces = _PIECE.findall(text)
    places = chance.sample(range(len(pieces)), min(len(pieces), _MOST_PIECES))

    def with_piece(place: int, piece: str) -> str:
        return "".join([*pieces[:place], piece, *pieces[place + 1 :]])

    def edited_at(place: int) -> Iterator[str]:
        for piece in _near_piece(pieces[place], chance):
            yield with_piece(place, piece)

    same_shape = in_turn(map(edited_at, places))
    doubled = [with_piece(place, pieces[place] * 2) for place in places if pieces[place] != "\n"]
    # An edit that keeps the shape is the likeliest to be answered, so those come twice as fast.
    # Each doubled piece comes up twice. The plan drops the repeat, but the order of the rest depends on it.
    return in_turn([same_shape, same_shape, doubled, _rearranged(text, pieces), doubled])


def _near_piece(piece: str, chance: random.Random) -> list[str]:
    """List other numbers for a number, and other words for a word."""
    if piece.isdecimal() and len(piece) <= _LONGEST_NUMBER_IN_A_TEXT:
        width = len(piece) if piece.startswith("0") else 0
        return [str(number).zfill(width) for number in _near_number(int(piece)) if number >= 0]
    if piece.isalpha():
        spot = chance.randrange(len(piece))
        return [_shifted(piece, _SHIFT), piece[:spot] + piece[spot + 1 :], piece + piece[spot:], piece.swapcase()]
    return []


def _rearranged(text: str, pieces: list[str]) -> list[str]:
    """List edits of the text as a whole. Its commonest mark is taken for what separates its parts."""
    marks = [piece for piece in pieces if not piece.isalnum()]
    separator = max(reversed(marks), key=marks.count, default=" ")
    first, *rest = text.split(separator)
    rotated = separator.join([*rest, first])
    return ["", rotated, text + " ", text + separator + text, f"{text[:1]} {text[1:]}", "?" + text]


def _near_collection(value: Value, chance: random.Random) -> Iterator[Value]:
    kind = value[0]
    members = value[1:]
    if not members:
        return iter([(kind, 1), (kind, "a")] if kind in ("list", "set") else [])
    # A dict's keys are names, so only its values are edited.
    editable = range(1, len(members), 2) if kind == "dict" else range(len(members))
    places = chance.sample(editable, min(len(editable), _MOST_PIECES))

    def edited_at(place: int) -> Iterator[Value]:
        for member in near(members[place], chance):
            yield (kind, *members[:place], member, *members[place + 1 :])

    same_shape = in_turn(map(edited_at, places))
    reshaped = [(kind, *other_members) for other_members in _reshaped(kind, members)]
    return in_turn([same_shape, same_shape, reshaped])


def _reshaped(kind: str, members: tuple[Value, ...]) -> list[tuple[Value, ...]]:
    """List the members with some left out, and a list's in another order or twice. A tuple keeps its shape."""
    if kind == "tuple":
        return []
    if kind == "list":
        return [members[:-1], members[::-1], members * 2, members[1:], ()]
    entry = 2 if kind == "dict" else 1
    return [members[:-entry], members[entry:], ()]


def _shifted(text: str, places: int) -> str:
    """Move each letter and digit along its alphabet."""
    alphabets = (string.ascii_lowercase, string.ascii_uppercase, string.digits)
    shifted_alphabets = [alphabet[places:] + alphabet[:places] for alphabet in alphabets]
    return text.translate(str.maketrans("".join(alphabets), "".join(shifted_alphabets)))
