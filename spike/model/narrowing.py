"""Cutting two long values down to the first part in which they differ, for people to read.

What comes out is only fit to be shown. `values.py` describes the forms of a value.
"""

from collections.abc import Sequence

from spike.model.likeness import Likeness, likeness
from spike.model.values import LEFT_OUT, Value, kind_of, pairs

_CHARACTERS_BEFORE = 20
_CHARACTERS_AFTER = 40
_MOST_MEMBERS_KEPT_WHOLE = 3


def narrowed(left: Value, right: Value) -> tuple[Value, Value]:
    """Leave out the parts around the first difference, as in `Table(..., due=[...40 more, 90, ...])`."""
    kind = kind_of(left)
    if kind != kind_of(right):
        return left, right
    if kind == "text":
        return _narrowed_texts(left, right)
    if kind == "bytes":
        one, other = _narrowed_texts(left[1], right[1])
        return (kind, one), (kind, other)
    if kind in ("list", "tuple", "set"):
        return _narrowed_members(kind, left[1:], right[1:])
    if kind == "dict" or (kind == "object" and left[1] == right[1]):
        return _narrowed_pairs(left, right)
    return left, right


def _differ(left: Value, right: Value) -> bool:
    return likeness(left, right) is Likeness.DIFFERENT


def _narrowed_texts(left: str, right: str) -> tuple[str, str]:
    shared = min(len(left), len(right))
    first = next((index for index in range(shared) if left[index] != right[index]), shared)
    start = first - _CHARACTERS_BEFORE if first > 2 * _CHARACTERS_BEFORE else 0
    end = first + _CHARACTERS_AFTER

    def window(text: str) -> str:
        return ("..." if start else "") + text[start:end] + ("..." if len(text) > end else "")

    return window(left), window(right)


def _narrowed_members(kind: str, left: Sequence[Value], right: Sequence[Value]) -> tuple[Value, Value]:
    shared = min(len(left), len(right))
    first = next((index for index in range(shared) if _differ(left[index], right[index])), shared)
    shown = narrowed(left[first], right[first]) if first < shared else None
    is_short = max(len(left), len(right)) <= _MOST_MEMBERS_KEPT_WHOLE

    def around(members: Sequence[Value], side: int) -> Value:
        differing = [shown[side]] if shown else members[first : first + 1]
        if is_short and all(kind_of(member) in ("number", "word") for member in members):
            return (kind, *members)
        before = [("repr", f"...{first} more")] if first else []
        after = [LEFT_OUT] if len(members) > first + 1 else []
        return (kind, *before, *differing, *after)

    return around(left, 0), around(right, 1)


def _narrowed_pairs(left: Value, right: Value) -> tuple[Value, Value]:
    sides = [dict(pairs(left)), dict(pairs(right))]
    one, other = sides
    differing = [key for key in one if key in other and _differ(one[key], other[key])]
    differing += [key for key in one | other if (key in one) != (key in other)]
    if not differing:
        return left, right
    key = differing[0]
    if key in one and key in other:
        one[key], other[key] = narrowed(one[key], other[key])

    def around(members: dict[Value, Value]) -> Value:
        head = left[:2] if kind_of(left) == "object" else left[:1]
        kept = [key, members[key]] if key in members else []
        rest = [LEFT_OUT, LEFT_OUT] if members.keys() - {key} else []
        return (*head, *kept, *rest)

    return around(one), around(other)
