"""Values near a given one, the most telling first."""

import random
import re
import string
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from typing import TypeVar

from spike.model.values import Value, kind_of, text_of

T = TypeVar("T")
_PIECE = r"\d+|[^\W\d]+|\s+|."
_MOST_PIECES = 12  # of a long text or list, that are edited


def near(value: Value, chance: random.Random) -> Iterator[Value]:
    kind = kind_of(value)
    if kind == "number":
        yield from _near_number(value)
    elif kind == "text":
        yield from _near_text(value, chance)
    elif kind == "bytes":
        yield from (("bytes", text) for text in _near_text(value[1], chance))
    elif isinstance(value, bool):
        yield not value
    elif kind in ("list", "tuple", "set", "dict"):
        yield from _near_container(value, chance)


def borrowed(value: Value, others: Iterable[Value]) -> Iterator[Value]:
    """Those of `others` that could stand in its place. A number in the code is often a boundary, so both its sides."""
    for other in others:
        if kind_of(value) == "bytes" and isinstance(other, str):
            yield "bytes", other
        elif kind_of(value) == kind_of(other) == "text":
            yield other
        elif kind_of(value) == kind_of(other) == "number" and (isinstance(value, float) or other % 1 == 0):
            yield from map(type(value), (other, other + 1))


def renamed(value: Value, datum: str, way: int) -> Value:
    """With something else of the same shape wherever `datum` stands whole. `way` is 1 or -1."""
    is_number = re.fullmatch(r"-?\d+", datum)
    other = str(int(datum) + way) if is_number else _shifted(datum, 7 * way)
    if kind_of(value) == "number":
        return value + way if text_of(value) == datum else value
    if isinstance(value, str):
        return re.sub(rf"(?<!\w){re.escape(datum)}(?!\w)", lambda _: other, value)
    return (value[0], *(renamed(member, datum, way) for member in value[1:])) if isinstance(value, tuple) else value


def in_turn(sources: Iterable[Iterable[T]]) -> Iterator[T]:
    """The first of each, then the second of each, and so on."""
    rounds = zip_longest(*(((each,) for each in source) for source in sources), fillvalue=())
    return chain.from_iterable(chain.from_iterable(rounds))


def _near_number(number: float) -> list[float]:
    if not abs(number) < 1e300:
        return [0.0]
    if isinstance(number, int):
        return [number + 1, number - 1, number * 2, 0, -number, number // 2, number + 7, number * 10, number * 1000 + 1]
    digits = len(repr(number).partition(".")[2])
    steps = (round(number + step * 10**-digits, digits) for step in (1, -1))
    return [*steps, number * 2, 0.0, -number, round(number + 1, digits), number / 2, number * 1000]


def _near_text(text: str, chance: random.Random) -> Iterator[str]:
    if not text:
        return iter(["a", " ", "0", "a b"])
    pieces = re.findall(_PIECE, text, re.DOTALL)
    places = chance.sample(range(len(pieces)), min(len(pieces), _MOST_PIECES))

    def put(at: int, piece: str) -> str:
        return "".join([*pieces[:at], piece, *pieces[at + 1 :]])

    def replaced(at: int) -> Iterator[str]:
        if pieces[at].isdecimal() and len(pieces[at]) < 20:
            numbers = (n for n in _near_number(int(pieces[at])) if n >= 0)
            yield from (put(at, str(number).zfill(len(pieces[at]) * pieces[at].startswith("0"))) for number in numbers)
        elif pieces[at].isalpha():
            word, spot = pieces[at], chance.randrange(len(pieces[at]))
            edits = (_shifted(word, 7), word[:spot] + word[spot + 1 :], word + word[spot:], word.swapcase())
            yield from (put(at, edit) for edit in edits)

    same_shape = in_turn(map(replaced, places))
    dropped, doubled = ((put(at, pieces[at] * times) for at in places if pieces[at] != "\n") for times in (0, 2))
    marks = [piece for piece in pieces if not piece.isalnum()]
    mark = max(reversed(marks), key=marks.count, default=" ")
    first, *rest = text.split(mark)
    whole = ["", mark.join([*rest, first]), text + " ", text + mark + text, f"{text[:1]} {text[1:]}", "?" + text]
    # Twice, since an edit that keeps the shape is the likeliest to be answered.
    return in_turn([same_shape, same_shape, dropped, whole, doubled])


def _near_container(value: Value, chance: random.Random) -> Iterator[Value]:
    kind, members, width = value[0], value[1:], 2 if value[0] == "dict" else 1
    if not members:
        return iter([(kind, 1), (kind, "a")] if kind in ("list", "set") else [])
    places = range(width - 1, len(members), width)  # a dict's keys are names

    def edited(at: int) -> Iterator[Value]:
        return ((kind, *members[:at], other, *members[at + 1 :]) for other in near(members[at], chance))

    inside = in_turn(map(edited, chance.sample(places, min(len(places), _MOST_PIECES))))
    shorter = [members[:-width], members[width:], ()]
    reshaped = {"tuple": [], "list": [shorter[0], members[::-1], members * 2, *shorter[1:]]}.get(kind, shorter)
    return in_turn([inside, inside, ((kind, *each) for each in reshaped)])


def _shifted(text: str, by: int) -> str:
    alphabets = (string.ascii_lowercase, string.ascii_uppercase, string.digits)
    return text.translate(str.maketrans("".join(alphabets), "".join(each[by:] + each[:by] for each in alphabets)))
