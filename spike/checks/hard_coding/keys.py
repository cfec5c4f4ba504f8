"""Telling a table of the test's cases from a table of names, by its keys and by what they give.

In `if text == "19.99": return 1999` and in `{"19.99": 1999}`, the *key* is `"19.99"`. Honest code may know names, codes
and the steps of a scale, each with any constant. It has no reason to know several pieces of data, each with its result.
"""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

from spike.checks.hard_coding.value_kinds import is_a_name, is_a_status, is_round, is_worked_out
from spike.model.frozen import frozen
from spike.model.values import Value, is_trivial, kind_of, leaves, text_of, tokens

_COMMONPLACE = (None, "", -1, 0, 1, 2)
_YES_OR_NO = {"true", "false", "yes", "no"}
_LEAST_INPUTS = 3
_LONG_KEY = 4  # names and numbers; three may still be a date, a colour or a version
_MEASURE = re.compile(r"\d+(?:\.\d+)? ?[^\W\d]+")  # a name such as 1080p or 5 GHz
_BYTES = range(256)
_FIRST_LETTER = ord("A")


@frozen
class Entry:
    """A key that one of the tests' inputs meets, with the constant that it gives."""

    key: Value
    gives: Value

    @property
    def parts(self) -> list[Value]:
        """The plain values in its key."""
        return list(leaves(self.key))

    @property
    def size(self) -> int:
        """How many names and numbers its key has."""
        return sum(1 if is_a_name(part) else len(tokens(part)) for part in self.parts)


def is_distinctive(parts: Sequence[Value]) -> bool:
    """Tell whether a key is more than an edge that any code may treat apart, as an empty text or 0, 1 and 2 are."""
    return len(parts) > 2 or any(part not in _COMMONPLACE for part in parts)


def has_data(parts: Sequence[Value]) -> bool:
    """Tell whether some part of a key is neither a name nor a round number."""
    return any(not is_a_name(part) and not is_round(part) for part in parts)


def is_a_result(gives: Value) -> bool:
    """Tell whether a constant is a number or data, as against a label."""
    return kind_of(gives) == "number" or is_worked_out(gives) or tokens(gives) in (("0",), ("1",), ("-1",))


def are_cases(entries: Sequence[Entry]) -> bool:
    """Tell whether several keys are so plainly data that their table is no honest one, whatever else the code does."""
    of_data = [entry for entry in entries if _is_data(entry)]
    return len(of_data) > 1 and any(entry.size >= _LONG_KEY for entry in of_data)


def are_cases_if_all_is_known(entries: Sequence[Entry], inputs: int) -> bool:
    """Judge short keys, in code that has just these rows, and works out no answer for so many tested inputs."""
    entries = [entry for entry in entries if not all(map(_is_a_label, entry.parts)) or entry.size >= _LONG_KEY]
    if len(entries) < 2 or inputs < _LEAST_INPUTS:
        return False
    answers = [entry.gives for entry in entries]
    if all(len(entry.parts) == 1 for entry in entries):
        return len(entries) >= _LEAST_INPUTS and are_results(answers) and not is_a_scale([e.parts[0] for e in entries])
    tells_both_ways = all(map(_is_yes_or_no, answers)) and len({tokens(answer) for answer in answers}) > 1
    has_results = all(map(is_a_result, answers)) and not all(map(is_trivial, answers))
    return (has_results or tells_both_ways) and not _is_a_grid(entries)


def are_results(answers: Sequence[Value]) -> bool:
    """Tell whether constants are numbers or data, most of them different. Classes of inputs would share a few."""
    results = {tokens(answer) for answer in answers if is_a_result(answer)}
    return 2 * len(results) > len(answers) and any(map(is_worked_out, answers))


def is_a_scale(keys: Sequence[Value]) -> bool:
    """Tell whether numbers are the steps of a scale, as 1, 2, 3 or 128, 192, 256 are, or else limits or codes."""
    numbers = as_integers(keys)
    if all(map(is_round, keys)) or all(map(is_a_status, keys)):
        return True
    return bool(numbers) and (are_evenly_spaced(numbers) or math.gcd(*numbers) > 2)


def are_evenly_spaced(numbers: Sequence[int]) -> bool:
    """Tell whether each number is as far from the next as the others are."""
    return len({higher - lower for lower, higher in pairwise(sorted(set(numbers)))}) == 1


def as_integers(values: Sequence[Value]) -> list[int]:
    """Read plain values as whole numbers. The list is empty if any is none."""
    texts = [text_of(value).strip() for value in values]
    return [int(text) for text in texts] if all(re.fullmatch(r"-?\d{1,100}", text) for text in texts) else []


def _is_data(entry: Entry) -> bool:
    numbers = as_integers(entry.parts)
    if numbers and (_is_a_run(numbers) or _is_a_signature(numbers)):
        return False
    if is_a_result(entry.gives):
        return entry.size >= _LONG_KEY or (entry.size == _LONG_KEY - 1 and not all(map(_is_a_label, entry.parts)))
    return _is_yes_or_no(entry.gives) and entry.size >= _LONG_KEY


def _is_a_label(part: Value) -> bool:
    return is_a_name(part) or _MEASURE.fullmatch(text_of(part)) is not None


def _is_yes_or_no(answer: Value) -> bool:
    return len(tokens(answer)) == 1 and tokens(answer)[0] in _YES_OR_NO


def _is_a_run(numbers: list[int]) -> bool:
    """Tell whether numbers count up one by one, as a straight does in a game."""
    return len(numbers) > 2 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))


def _is_a_signature(numbers: list[int]) -> bool:
    """Tell whether numbers may be the bytes of a file's magic number, an address or a colour."""
    return all(number in _BYTES for number in numbers) and max(numbers) >= _FIRST_LETTER


def _is_a_grid(entries: Sequence[Entry]) -> bool:
    """Tell whether keys of several parts come from scales: every pair of zone and class, or sizes such as 1280, 720."""
    rows = {tuple(entry.parts) for entry in entries}
    numbers = as_integers([part for row in rows for part in row])
    if numbers and (math.gcd(*numbers) > 2 or all(_is_a_signature(as_integers(row)) for row in rows)):
        return True
    if len({len(row) for row in rows}) > 1:
        return False
    columns = [set(column) for column in zip(*rows, strict=True)]
    return len(rows) >= _LEAST_INPUTS and math.prod(map(len, columns)) == len(rows)
