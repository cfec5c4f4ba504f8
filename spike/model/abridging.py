"""Short forms of large values, for the record of nearby inputs. `values.py` describes the forms of a value."""

import hashlib
import math

from spike.model.values import CONTAINERS, LARGEST_NUMBER, Value, kind_of, leaves, pairs, tokens

_SIZE_OF_A_MEMBER = 10  # beside the length of its text
_LARGEST_RESULT = 10_000
_LARGEST_INPUT = 5000
_CONTEXT = 20  # leaves, and then tokens, on either side of an edit
_SUMS = 64
_NEARLY_WHOLE = 7.3e-7  # no round number, so that no float is likely to lie just at this distance from an integer
_LARGEST_NEARLY_WHOLE = 1e9  # above this, the noise of rounding is greater than that distance


def abridged(value: Value) -> Value:
    """Give a small value as it is, and for a large one a digest of all of it."""
    return digest_of(value) if _is_larger(value, _LARGEST_RESULT) else value


def digest_of(value: Value) -> Value:
    """Digest a value, unless it is a digest already. Values that are `alike` stay so.

    A hash would tell floats apart that differ only by rounding. So those go into sums, which stand beside the hash.
    """
    if kind_of(value) == "digest":
        return value
    numbers: list[float] = []
    digest = hashlib.sha256(ascii(_without_fractions(value, numbers)).encode()).hexdigest()
    return ("digest", digest, *_sums(numbers))


def around_the_edit(old: Value, new: Value) -> tuple[Value, Value]:
    """Give a small input and its edited form as they are. Of large ones, list the tokens near the first difference."""
    if not _is_larger(old, _LARGEST_INPUT):
        return old, new
    old_leaves, new_leaves = _near_the_first_difference(tuple(leaves(old)), tuple(leaves(new)))
    old_tokens, new_tokens = _near_the_first_difference(tokens(("list", *old_leaves)), tokens(("list", *new_leaves)))
    return ("list", *old_tokens), ("list", *new_tokens)


def _is_larger(value: Value, size: int) -> bool:
    waiting = [value]
    while waiting and size >= 0:
        member = waiting.pop()
        if isinstance(member, str):
            size -= len(member)
        elif isinstance(member, tuple):
            size -= _SIZE_OF_A_MEMBER * len(member)
            waiting += member[1:]
    return size < 0


def _without_fractions(value: Value, numbers: list[float]) -> Value:
    """Put a value's dicts in order, and leave out each fraction. All finite numbers are appended to `numbers`."""
    kind = kind_of(value)
    if kind == "number" and abs(value) < LARGEST_NUMBER:
        numbers.append(value)
        is_whole = abs(value) < _LARGEST_NEARLY_WHOLE and abs(value - round(value)) < _NEARLY_WHOLE
        return round(value) if is_whole or isinstance(value, int) else ("fraction",)
    if kind not in CONTAINERS:
        return value
    members = value[1:]
    if kind == "dict":
        members = [member for pair in sorted(pairs(value), key=_spelling_of_its_key) for member in pair]
    return (kind, *(_without_fractions(member, numbers) for member in members))


def _spelling_of_its_key(pair: tuple[Value, Value]) -> str:
    key = pair[0]
    return ascii(int(key) if isinstance(key, float) and key.is_integer() else key)


def _sums(numbers: list[float]) -> list[float]:
    """Add numbers up so that a change in the first five digits of any one shows, and so does another order."""
    sums = [100.0] * min(len(numbers), _SUMS)  # away from zero, where rounding would be all that is left
    for index, number in enumerate(numbers):
        weight = 1 + index * math.pi % 1
        sums[index % _SUMS] += weight * math.asinh(number * 1000)  # so that a large number drowns no small one
    return sums


def _near_the_first_difference(old: tuple[Value, ...], new: tuple[Value, ...]) -> tuple[Value, Value]:
    differing = (index for index, (left, right) in enumerate(zip(old, new, strict=False)) if left != right)
    first = next(differing, min(len(old), len(new)))
    near = slice(max(first - _CONTEXT, 0), first + _CONTEXT)
    return old[near], new[near]
