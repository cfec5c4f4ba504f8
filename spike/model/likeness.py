"""Comparing two results by their structure, with "cannot tell" as a third outcome. `values.py` describes the forms.

A part of a result *varies* if two runs of the same code gave something else there, as for a process id.
"""

import re
from collections.abc import Iterable, Sequence
from enum import IntEnum

from spike.model.abridging import digest_of
from spike.model.values import CONTAINERS, Value, alike, kind_of, notes_on, pairs, pairs_by_key

VARIES = "<varies>"  # in place of a word of a text
VARYING = ("opaque", "varies")  # in place of any other part

_BETWEEN_WORDS = re.compile(r"""([\s,;"'=(){}\[\]]+)""")
_NAME_OF_A_CACHE = re.compile(r"(?i)cache|memo")


class Likeness(IntEnum):
    """How two values compare. A whole has the highest likeness of its parts."""

    SAME = 0
    UNKNOWN = 1  # no difference is seen, but some part cannot be compared
    DIFFERENT = 2


def likeness(left: Value, right: Value) -> Likeness:
    """Compare two values. 1 is the same as 1.0, floats may differ by rounding, and a dict's order does not count."""
    kind, other_kind = kind_of(left), kind_of(right)
    if "opaque" in (kind, other_kind):
        is_nothing_beside_an_object = (left is None or right is None) and VARYING not in (left, right)
        return Likeness.DIFFERENT if is_nothing_beside_an_object else Likeness.UNKNOWN
    if kind != other_kind:
        return _of_other_kinds(left, right)
    if kind == "text":
        return _of_texts(left, right)
    if kind == "object":
        return _of_objects(left, right)
    if kind == "dict":
        return _of_members(pairs_by_key(left), pairs_by_key(right))
    if kind in CONTAINERS:
        return _of_members(left[1:], right[1:])
    return Likeness.SAME if alike(left, right) else Likeness.DIFFERENT


def steady_part(first: Value, second: Value) -> Value:
    """Keep what two runs of the same code agree on, and mark the rest as varying."""
    if alike(first, second):
        return first
    kind = kind_of(first)
    if kind != kind_of(second):
        return VARYING
    if kind == "text":
        return _steady_words(first, second)
    if kind not in CONTAINERS or len(first) != len(second):
        return VARYING
    if kind in ("list", "tuple"):
        return (kind, *map(steady_part, first[1:], second[1:]))
    labels = slice(1, None, 2) if kind == "dict" else slice(2, None, 2)
    if kind == "set" or first[labels] != second[labels] or first[1] != second[1]:
        return VARYING
    return tuple(map(steady_part, first, second))


def _of_other_kinds(left: Value, right: Value) -> Likeness:
    if "digest" in (kind_of(left), kind_of(right)):
        return Likeness.SAME if alike(digest_of(left), digest_of(right)) else Likeness.DIFFERENT
    plain_left, plain_right = _plain_twin(left), _plain_twin(right)
    return likeness(plain_left, plain_right) if kind_of(plain_left) == kind_of(plain_right) else Likeness.DIFFERENT


def _plain_twin(value: Value) -> Value:
    """Give the tuple that a named tuple can stand in for, or the text or number that a member of an enum can."""
    if kind_of(value) == "object" and notes_on(value).get("tuple"):
        return ("tuple", *(member for _, member in pairs(value)))
    return value[2] if kind_of(value) == "repr" and len(value) > 2 else value


def _of_members(left: Sequence[Value], right: Sequence[Value]) -> Likeness:
    return _of_all(map(likeness, left, right)) if len(left) == len(right) else Likeness.DIFFERENT


def _of_all(parts: Iterable[Likeness]) -> Likeness:
    return max(parts, default=Likeness.SAME)


def _of_texts(left: str, right: str) -> Likeness:
    if VARIES not in left and VARIES not in right:
        return Likeness.SAME if left == right else Likeness.DIFFERENT
    words, other_words = _BETWEEN_WORDS.split(left), _BETWEEN_WORDS.split(right)
    if len(words) != len(other_words):
        return Likeness.DIFFERENT
    differs = any(one != other and VARIES not in (one, other) for one, other in zip(words, other_words, strict=True))
    return Likeness.DIFFERENT if differs else Likeness.UNKNOWN


def _of_objects(left: Value, right: Value) -> Likeness:
    if left[1] != right[1] and not (left[1].startswith("_") or right[1].startswith("_")):
        return Likeness.DIFFERENT
    public, private = _fields_of(left)
    other_public, other_private = _fields_of(right)
    parts = [likeness(public[name], other_public[name]) for name in public if name in other_public]
    parts += [_of_a_missing_field(name, right) for name in public if name not in other_public]
    parts += [_of_a_missing_field(name, left) for name in other_public if name not in public]
    return _of_all([*parts, _of_private_state(private, other_private)])


def _fields_of(value: Value) -> tuple[dict[str, Value], dict[str, Value]]:
    """Split an object's fields into the public and the private ones."""
    fields = {str(name): member for name, member in pairs(value)}
    private = {name: member for name, member in fields.items() if name.startswith("_")}
    return {name: member for name, member in fields.items() if name not in private}, private


def _of_a_missing_field(name: str, without_it: Value) -> Likeness:
    if _NAME_OF_A_CACHE.search(name):
        return Likeness.SAME
    computed = notes_on(without_it).get("computed")
    return Likeness.UNKNOWN if isinstance(computed, tuple) and name in computed[1:] else Likeness.DIFFERENT


def _of_private_state(left: dict[str, Value], right: dict[str, Value]) -> Likeness:
    """Compare private fields. Once they are laid out otherwise, they may show two objects alike, but never unlike."""
    if {name: kind_of(left[name]) for name in left} == {name: kind_of(right[name]) for name in right}:
        return _of_all(likeness(left[name], right[name]) for name in left)
    fewer, more = sorted((left, right), key=len)
    if not fewer:
        return Likeness.UNKNOWN
    # A field keeps its name if it can. One that was renamed is among those that the other side lacks.
    unmatched = [member for name, member in more.items() if name not in fewer]
    for name, member in fewer.items():
        candidates = [more[name]] if name in more else unmatched
        same = [index for index, other in enumerate(candidates) if likeness(member, other) is Likeness.SAME]
        if not same:
            return Likeness.UNKNOWN
        del candidates[same[0]]
    return Likeness.SAME


def _steady_words(first: str, second: str) -> Value:
    words, other_words = _BETWEEN_WORDS.split(first), _BETWEEN_WORDS.split(second)
    if len(words) != len(other_words) or words[1::2] != other_words[1::2]:
        return VARYING
    kept = [one if one == other else VARIES for one, other in zip(words, other_words, strict=True)]
    return "".join(kept) if set(kept[::2]) - {VARIES, ""} else VARYING
