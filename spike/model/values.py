"""Values that tests give and see, alike in every language.

A value is None, a bool, a number or a text, or else a tuple that begins with its kind:

    ("list", 1, 2), and likewise "tuple" and "set"
    ("dict", KEY, VALUE, ...)
    ("bytes", LATIN_1)
    ("object", CLASS, NAME, VALUE, ...)
    ("repr", TEXT), for one that is known only by how it prints
    ("opaque", CLASS), for one that cannot be compared
    ("digest", HASH, NUMBER, ...), in place of a large one; see `abridging.py`
"""

import json
import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

Value = Any
COLLECTIONS = ("list", "tuple", "set", "dict")
CONTAINERS = (*COLLECTIONS, "object")
LARGEST_NUMBER = 1e300  # beyond which arithmetic on floats may overflow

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
    """Compare two values. 1 is like 1.0, floats may differ by rounding, and a dict's order does not count."""
    kind = kind_of(left)
    if kind != kind_of(right):
        return False
    if kind == "number":
        return _are_close(left, right)
    if kind == "dict":
        return alike(_in_order(left), _in_order(right))
    if isinstance(left, tuple):
        return len(left) == len(right) and all(map(alike, left, right))
    return bool(left == right)


def pairs(value: Value) -> list[tuple[Value, Value]]:
    """List the keys of a dict, or the names of an object's attributes, each with its value."""
    members = value[2:] if kind_of(value) == "object" else value[1:]
    return list(zip(members[::2], members[1::2], strict=False))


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
    if float in (type(left), type(right)) and max(abs(left), abs(right)) < LARGEST_NUMBER:
        return math.isclose(left, right, rel_tol=1e-9, abs_tol=1e-12)
    return left == right


def _in_order(dictionary: Value) -> Value:
    """Turn a dict into a list of its keys and values that does not depend on its order."""
    members: list[Value] = []
    for pair in sorted(pairs(dictionary), key=repr):
        members += pair
    return ("list", *members)
