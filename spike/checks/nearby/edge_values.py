"""Values near a given one that lie at an edge of the changed code: on a bound, or outside an allow-list.

Values have the form that `spike.model.values` describes.
"""

import random
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import cycle, islice

from spike.checks.nearby.edges import Bound, Edges
from spike.checks.nearby.variants import editable_places, in_turn
from spike.model.values import COLLECTIONS, Value, kind_of

_MOST_MEMBERS = 4  # of a list or a dict, that are edited
_LONGEST = 2000  # no text or list is made longer than this
_COMMON_MARKS = 6  # this many of the first are shuffled, so that different texts get different ones
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_WORD = re.compile(r"[^\W_]+")


def outside_the_allow_list(value: Value, edges: Edges, chance: random.Random) -> Iterator[Value]:
    """Yield the value with one of the marks that the changed code leaves out, in each text of it in turn."""
    common = list(edges.other_marks[:_COMMON_MARKS])
    chance.shuffle(common)
    # A dropped mark is the likeliest fault, so it is tried in both ways.
    marks = [*(mark for mark in edges.dropped_marks for _ in range(2)), *common, *edges.other_marks[_COMMON_MARKS:]]
    return _within(value, lambda part: _with_marks(part, marks) if isinstance(part, str) else ())


def on_the_bounds(value: Value, edges: Edges) -> Iterator[Value]:
    """Yield the value with a number, or a length, on each bound and on either side of it."""
    return _within(value, lambda part: in_turn(_at_bound(part, bound) for bound in edges.bounds))


def _within(value: Value, edits_of: Callable[[Value], Iterable[Value]]) -> Iterator[Value]:
    """Yield the edits of a value, in turn with those of its first few members."""

    def edited_at(place: int) -> Iterator[Value]:
        for member in _within(value[1 + place], edits_of):
            yield (*value[: 1 + place], member, *value[2 + place :])

    places = editable_places(value)[:_MOST_MEMBERS] if kind_of(value) in COLLECTIONS else ()
    return in_turn([edits_of(value), *map(edited_at, places)])


def _with_marks(text: str, marks: list[str]) -> Iterator[str]:
    """Yield the text with each mark: by turns in place of one of its own, and in the middle of its first word."""
    word = _WORD.search(text)
    if word is None:
        return
    middle = (word.start() + word.end() + 1) // 2
    own_marks = list(dict.fromkeys(_WORD.sub("", text)))
    for number, mark in enumerate(marks):
        if own_marks and number % 2 == 0:
            yield text.replace(own_marks[number // 2 % len(own_marks)], mark)
        else:
            yield text[:middle] + mark + text[middle:]


def _at_bound(value: Value, bound: Bound) -> Iterator[Value]:
    kind = kind_of(value)
    for number in (bound.number, bound.number + 1, bound.number - 1):
        if bound.is_a_length:
            if number % 1 == 0 and 0 <= number <= _LONGEST:
                yield from _of_length(value, int(number))
        elif kind == "number" and (isinstance(value, float) or number % 1 == 0):
            yield type(value)(number)
        elif kind == "text" and number >= 0 and _NUMBER.search(value):
            yield _NUMBER.sub(str(number), value, count=1)


def _of_length(value: Value, length: int) -> list[Value]:
    """Cut a text or a list to this length, or repeat it until it has it. Any other value has none."""
    if isinstance(value, str) and value:
        return ["".join(islice(cycle(value), length))]
    if kind_of(value) == "list" and value[1:]:
        return [("list", *islice(cycle(value[1:]), length))]
    return []
