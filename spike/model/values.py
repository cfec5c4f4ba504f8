"""Values that tests give and see, alike in every language.

A value is None, a bool, a number or a text, or else a tuple that begins with its kind:

    ("list", 1, 2), and likewise "tuple" and "set"
    ("dict", KEY, VALUE, ...)
    ("bytes", LATIN_1)
    ("decimal", DIGITS)
    ("object", CLASS, NAME, VALUE, ...), where a NAME such as `__tuple__` is no field, but a note on the class
    ("repr", SOURCE), for one that its spelling stands for, such as a date; an enum may add the plain value it equals
    ("opaque", CLASS), for one that cannot be compared
    ("digest", HASH, NUMBER, ...), in place of a large one; see `abridging.py`
"""

import json
import math
import re
import struct
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from typing import Any

Value = Any
COLLECTIONS = ("list", "tuple", "set", "dict")
CONTAINERS = (*COLLECTIONS, "object")
LARGEST_NUMBER = 1e300  # beyond which arithmetic on floats may overflow
LEFT_OUT = ("repr", "...")  # in a value that is only shown, for some members or pairs

_NOTES = {"__tuple__": "tuple", "__computed__": "computed"}
_LARGEST_SINGLE = 2**14  # above this, ordinary sums of money fit into 32 bits too
_LARGEST_TIMESTAMP = 1e13  # in milliseconds
_UNREADABLE = ("opaque", "")
_TOKEN = re.compile(
    r"""  (?: (?<!\w) - )? \d+ (?: \.\d+ )?    # a number; the dash of "a-1" is no sign
        | [^\W\d]+                            # a word""",
    re.VERBOSE,
)


@lru_cache(maxsize=64)  # a large value is asked for again and again
def from_json(text: str) -> Value:
    """Read a value. The text comes from the project's process or from a bundle, so it may be anything."""
    try:
        return _from_data(json.loads(text))
    except (ValueError, RecursionError):
        return _UNREADABLE


def kind_of(value: Value) -> str:
    """Name a value's kind: that of a tuple, or else "number", "text", or "word" for None and the bools."""
    if isinstance(value, tuple):
        return str(value[0])
    if type(value) in (int, float):
        return "number"
    return "text" if isinstance(value, str) else "word"


def alike(left: Value, right: Value) -> bool:
    """Tell whether two values are written alike, but for rounding and a dict's order. For results see `likeness`."""
    kind = kind_of(left)
    if kind != kind_of(right):
        return False
    if kind == "number":
        return _are_close(left, right)
    if kind == "decimal":
        return _are_close_decimals(left[1], right[1])
    if kind == "dict":
        return alike(("list", *pairs_by_key(left)), ("list", *pairs_by_key(right)))
    if isinstance(left, tuple):
        return len(left) == len(right) and all(map(alike, left, right))
    return bool(left == right)


def pairs(value: Value) -> list[tuple[Value, Value]]:
    """List the keys of a dict, or the names of an object's attributes, each with its value."""
    if kind_of(value) == "object":
        return [pair for pair in zip(value[2::2], value[3::2], strict=False) if pair[0] not in _NOTES]
    return list(zip(value[1::2], value[2::2], strict=False))


def pairs_by_key(dictionary: Value) -> list[Value]:
    """List a dict's keys and values in turn, in an order that does not depend on its own."""
    members: list[Value] = []
    for pair in sorted(pairs(dictionary), key=lambda pair: repr(pair[0])):
        members += pair
    return members


def notes_on(value: Value) -> dict[str, Value]:
    """Tell what is noted of an object's class: whether it is a "tuple", and which public fields are "computed"."""
    return {_NOTES[name]: note for name, note in zip(value[2::2], value[3::2], strict=False) if name in _NOTES}


def leaves(value: Value, keys: bool = True) -> Iterator[Value]:
    """Yield the plain values within a value, with or without the keys of dicts. Bytes and reprs come as text."""
    kind = kind_of(value)
    if kind == "object" or (kind == "dict" and not keys):
        for _, member in pairs(value):
            yield from leaves(member, keys)
    elif kind in COLLECTIONS:
        for member in value[1:]:
            yield from leaves(member, keys)
    elif kind not in ("opaque", "digest"):
        yield value[1] if isinstance(value, tuple) else value


def tokens(value: Value) -> tuple[str, ...]:
    """List a value's words and numbers, by which `[5, 2]`, `(5.0, 2)` and `"5 2"` are the same."""
    all_tokens: list[str] = []
    for leaf in leaves(value):
        text = text_of(leaf).casefold()
        all_tokens += _TOKEN.findall(text) or text.split()
    return tuple(all_tokens)


def text_of(leaf: Value) -> str:
    """Write a plain value as text, and a float without the noise of rounding."""
    return f"{leaf:.15g}" if isinstance(leaf, float) else str(leaf)


def is_trivial(value: Value) -> bool:
    """Tell whether a value is so common that any code may have a reason to spell it."""
    return all(leaf in (None, "", 0, 1, -1) for leaf in leaves(value))


def _from_data(data: object) -> Value:
    if isinstance(data, dict):
        return _UNREADABLE
    if not isinstance(data, list):
        return data
    if not data or not isinstance(data[0], str):
        return _UNREADABLE
    kind, *members = data
    begins_with_text = bool(members) and isinstance(members[0], str)
    if kind in COLLECTIONS or begins_with_text:
        return (kind, *map(_from_data, members))
    return _UNREADABLE


def _are_close(left: float, right: float) -> bool:
    if left != left and right != right:  # both are NaN
        return True
    size = max(abs(left), abs(right))
    if float not in (type(left), type(right)) or not size < LARGEST_NUMBER:
        return left == right
    if size < _LARGEST_TIMESTAMP and abs(left - right) >= 0.5:  # a second more is no rounding, even since 1970
        return False
    are_singles = size < _LARGEST_SINGLE and _fits_32_bits(left) and _fits_32_bits(right)
    return math.isclose(left, right, rel_tol=1e-6 if are_singles else 1e-9, abs_tol=1e-12)


def _fits_32_bits(number: float) -> bool:
    return bool(struct.unpack("f", struct.pack("f", number))[0] == number)


def _are_close_decimals(left: str, right: str) -> bool:
    """Allow for the last of a Decimal's 28 digits, and for zeros at its end."""
    try:
        one, other = Decimal(left), Decimal(right)
        return left == right or abs(one - other) <= min(abs(one), abs(other)).scaleb(-22)
    except ArithmeticError:
        return False
