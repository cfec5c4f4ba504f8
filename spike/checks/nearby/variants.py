"""Values near a given one, the most telling first.

All are made lazily from one source of chance, so the order in which they are asked for is part of what a seed gives.

A value that is more than a plain number or text is a tuple with its kind first, as in `("list", 4, 9)`. A dict's keys
and values take turns in it.
"""

import random
import re
import string
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, zip_longest
from typing import Any, TypeVar

from spike.checks.nearby.made_values import near_a_made_value
from spike.model.values import COLLECTIONS, LARGEST_NUMBER, Value, kind_of

T = TypeVar("T")

_PIECE = re.compile(r"\d+|[^\W\d]+|\s+|.", re.DOTALL)  # of a text: a number, a word, a space or one other character
_ENCLOSED_OR_SINGLE = re.compile(r""" "[^"]*" | \([^()]*\) | \[[^\[\]]*\] | . """, re.DOTALL | re.VERBOSE)
_MOST_PIECES = 12  # of a long text or list, that are edited
# In a value with more pieces than this, a small edit is likely to miss what matters, so it also gets broad ones.
_LONG = 2 * _MOST_PIECES
_LONG_TUPLE = 4  # since a tuple gets no other shapes
_DEEP = 2  # from this level down, edits of the plain values come before any other shape
_LONGEST_NUMBER_IN_A_TEXT = 19
_SHIFT = 7  # places along the alphabet, to make another word of the same shape
_EXHAUSTED: Any = object()


def near(value: Value, chance: random.Random, depth: int = 0) -> Iterator[Value]:
    """Yield values of the same type that differ from this one by a small edit. A long one gets broad edits too."""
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
        yield from _near_collection(value, chance, depth)
    else:
        yield from near_a_made_value(value)


def borrowed(value: Value, others: Iterable[Value]) -> Iterator[Value]:
    """Yield those of `others` that could stand in this value's place."""
    if kind_of(value) not in ("bytes", "text", "number"):
        return
    for other in others:
        if kind_of(other) == "number" and abs(other) > LARGEST_NUMBER:
            continue
        if kind_of(value) == "bytes" and isinstance(other, str):
            yield "bytes", other
        elif kind_of(value) == kind_of(other) == "text":
            yield other
        elif kind_of(value) == kind_of(other) == "number" and (isinstance(value, float) or other % 1 == 0):
            # A number in the code is often a boundary, so both its sides are tried.
            yield type(value)(other)
            yield type(value)(other + 1)


def in_turn(sources: Iterable[Iterable[T]]) -> Iterator[T]:
    """Yield the first of each source, then the second of each, and so on. An iterator listed twice gives two."""
    rounds = zip_longest(*sources, fillvalue=_EXHAUSTED)
    return (item for items in rounds for item in items if item is not _EXHAUSTED)


def _near_number(number: float) -> list[float]:
    if isinstance(number, float) and not abs(number) < LARGEST_NUMBER:  # NaN too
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
    places = _places_to_edit(range(len(pieces)), chance)

    def with_piece(place: int, piece: str) -> str:
        return "".join([*pieces[:place], piece, *pieces[place + 1 :]])

    def edited_at(place: int) -> Iterator[str]:
        for piece in _near_piece(pieces[place], chance):
            yield with_piece(place, piece)

    same_shape = in_turn(map(edited_at, places))
    doubled = [with_piece(place, pieces[place] * 2) for place in places if pieces[place] != "\n"]
    # An edit that keeps the shape is the likeliest to be answered, so those come twice as fast.
    # Each doubled piece comes up twice. The plan drops the repeat, but the order of the rest depends on it.
    edits = in_turn([same_shape, same_shape, doubled, _rearranged(text, pieces), doubled])
    if len(pieces) <= _LONG and len(text) <= _LONG * _MOST_PIECES:
        return edits
    parts = ("".join(part) for part in _parts_of(pieces if len(pieces) > _LONG else text))
    return in_turn([edits, parts, (shifted(text, step) for step in (1, 2, 3))])


def _places_to_edit(editable: range, chance: random.Random) -> list[int]:
    """Pick some places by chance. Of many, the first and the last are always among them, as code often errs there."""
    if len(editable) <= _LONG:
        return chance.sample(editable, min(len(editable), _MOST_PIECES))
    return [editable[0], editable[-1], *chance.sample(editable[1:-1], _MOST_PIECES - 2)]


def _parts_of(members: Sequence[T], entry: int = 1) -> list[Sequence[T]]:
    """List the halves, the middle third and the first few of some members, of which `entry` belong together."""
    count = len(members) // entry
    spans = [(0, count // 2), (count // 2, count), (count // 3, 2 * count // 3), (0, 3)]
    return [members[start * entry : end * entry] for start, end in spans]


def _all_changed(value: Value, kind: str, step: int) -> Value:
    """Move every number, or else every text, within a value by a few steps. A dict's keys stay."""
    if kind_of(value) == kind:
        return value + step if kind == "number" else shifted(value, step)
    if kind_of(value) not in COLLECTIONS:
        return value
    members = list(value[1:])
    for place in editable_places(value):
        members[place] = _all_changed(members[place], kind, step)
    return (value[0], *members)


def editable_places(collection: Value) -> range:
    """Number the members that may be edited. A dict's keys are names, so only its values may."""
    count = len(collection) - 1
    return range(1, count, 2) if collection[0] == "dict" else range(count)


def _near_piece(piece: str, chance: random.Random) -> list[str]:
    """List other numbers for a number, and other words for a word."""
    if piece.isdecimal() and len(piece) <= _LONGEST_NUMBER_IN_A_TEXT:
        width = len(piece) if piece.startswith("0") else 0
        return [str(number).zfill(width) for number in _near_number(int(piece)) if number >= 0]
    if piece.isalpha():
        spot = chance.randrange(len(piece))
        return [shifted(piece, _SHIFT), piece[:spot] + piece[spot + 1 :], piece + piece[spot:], piece.swapcase()]
    return [shifted(piece, _SHIFT), piece[1:]] if piece.isdecimal() else []


def _rearranged(text: str, pieces: list[str]) -> list[str]:
    """List edits of the text as a whole. Its commonest mark is taken for what separates its parts."""
    marks = [piece for piece in pieces if not piece.isalnum()]
    counts = Counter(marks)
    separator = max(reversed(marks), key=lambda mark: counts[mark], default=" ")
    # What is in quotes or brackets moves as a whole.
    outside = (found.start() for found in _ENCLOSED_OR_SINGLE.finditer(text) if found[0] == separator)
    cut = next(outside, text.find(separator))
    rotated = text[cut + len(separator) :] + separator + text[:cut] if cut >= 0 else text
    return ["", rotated, text + " ", text + separator + text, f"{text[:1]} {text[1:]}", "?" + text]


def _near_collection(value: Value, chance: random.Random, depth: int) -> Iterator[Value]:
    kind = value[0]
    members = value[1:]
    if not members:
        return iter([(kind, 1), (kind, "a")] if kind in ("list", "set") else [])
    editable = editable_places(value)
    places = _places_to_edit(editable, chance)

    def edited_at(place: int) -> Iterator[Value]:
        for member in near(members[place], chance, depth + 1):
            yield (kind, *members[:place], member, *members[place + 1 :])

    same_shape = in_turn(map(edited_at, places))
    reshaped = [(kind, *other_members) for other_members in _reshaped(kind, members)]
    # Otherwise every level would put its own shapes in between, and hardly an edit would come up from the bottom.
    is_deep = depth >= _DEEP and any(kind_of(members[place]) in COLLECTIONS for place in places)
    edits = chain(same_shape, reshaped) if is_deep else in_turn([same_shape, same_shape, reshaped])
    if len(editable) <= (_LONG_TUPLE if kind == "tuple" else _LONG):
        return edits
    parts = [] if kind == "tuple" else [(kind, *part) for part in _parts_of(members, entry=2 if kind == "dict" else 1)]
    all_changed = (_all_changed(value, leaf_kind, step) for step in (1, 2, 3) for leaf_kind in ("number", "text"))
    return in_turn([edits, parts, (changed for changed in all_changed if changed != value)])


def _reshaped(kind: str, members: tuple[Value, ...]) -> list[tuple[Value, ...]]:
    """List the members with some left out, and a list's in another order or twice. A tuple keeps its shape."""
    if kind == "tuple":
        return []
    if kind == "list":
        return [members[:-1], members[::-1], members * 2, members[1:], ()]
    entry = 2 if kind == "dict" else 1
    return [members[:-entry], members[entry:], ()]


def shifted(text: str, places: int) -> str:
    """Move each letter and digit along its alphabet."""
    return text.translate(_shift_by(places))


@cache
def _shift_by(places: int) -> dict[int, int]:
    alphabets = (string.ascii_lowercase, string.ascii_uppercase, string.digits)
    shifted_alphabets = [alphabet[places:] + alphabet[:places] for alphabet in alphabets]
    return str.maketrans("".join(alphabets), "".join(shifted_alphabets))
