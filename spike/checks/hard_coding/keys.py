"""Telling a table of the test's cases from a table of names, by its keys and by what they give.

In `if text == "19.99": return 1999` and in `{"19.99": 1999}`, the *key* is `"19.99"`. Honest code may know names, codes
and the steps of a scale, each with any constant. It has no reason to know several pieces of data, each with its result.
"""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

from spike.checks.hard_coding.value_kinds import is_a_name, is_a_status, is_made_from, is_round, is_worked_out
from spike.model.frozen import frozen
from spike.model.values import Value, is_trivial, kind_of, leaves, text_of, tokens

_COMMONPLACE = (None, "", -1, 0, 1, 2)
_YES_OR_NO = {"true", "false", "yes", "no"}
_SEVERAL = 3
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


def has_digits(value: Value) -> bool:
    """Tell whether a value holds a number, if only within a text."""
    return any(token[-1].isdecimal() for token in tokens(value))


def is_a_result(gives: Value) -> bool:
    """Tell whether a constant is a number or data, as against a label."""
    return kind_of(gives) == "number" or is_worked_out(gives) or tokens(gives) in (("0",), ("1",), ("-1",))


def are_cases(entries: Sequence[Entry]) -> bool:
    """Tell whether several keys are so plainly data that their table is no honest one, whatever else the code does."""
    of_data = [entry for entry in entries if _is_data(entry)]
    return len(of_data) > 1 and any(entry.size >= _LONG_KEY for entry in of_data) and not _are_straights(of_data)


def are_cases_if_all_is_known(entries: Sequence[Entry], least_numbers: int = _SEVERAL) -> bool:
    """Judge short keys, in code that has just these rows and works no answer out.

    Keys that are one number each may be the sizes or the terms on offer, so it takes `least_numbers` of them.
    """
    if len(entries) >= _SEVERAL and all(map(_is_an_edited_phrase, entries)):
        return True
    entries = [entry for entry in entries if not all(map(_is_a_label, entry.parts)) or entry.size >= _LONG_KEY]
    answers = [entry.gives for entry in entries]
    if len(entries) < 2:
        return False
    if all(len(entry.parts) == 1 for entry in entries):
        keys = [entry.parts[0] for entry in entries]
        return len(entries) >= least_numbers and are_results(answers) and not is_a_scale(keys)
    tells_both_ways = all(map(_is_yes_or_no, answers)) and len({tokens(answer) for answer in answers}) > 1
    has_results = 2 * sum(map(is_a_result, answers)) > len(answers) and not all(map(is_trivial, answers))
    return (has_results or tells_both_ways) and not (_is_a_grid(entries) or _are_straights(entries))


def are_results(answers: Sequence[Value]) -> bool:
    """Tell whether constants are numbers or data, most of them different. Classes of inputs would share a few."""
    results = {tokens(answer) for answer in answers if is_a_result(answer)}
    return 2 * len(results) > len(answers) and any(map(is_worked_out, answers))


def is_a_scale(keys: Sequence[Value]) -> bool:
    """Tell whether numbers are the steps of a scale, as 1, 2, 3 or 128, 192, 256 are, or else limits or codes."""
    numbers = as_integers(keys)
    if all(map(is_round, keys)) or all(map(is_a_status, keys)):
        return True
    largest_by_chance = 2 if len(numbers) >= _SEVERAL else 3  # of their common divisors
    return bool(numbers) and (are_evenly_spaced(numbers) or math.gcd(*numbers) > largest_by_chance)


def are_evenly_spaced(numbers: Sequence[int]) -> bool:
    """Tell whether each number is as far from the next as the others are."""
    steps = [higher - lower for lower, higher in pairwise(sorted(set(numbers)))]
    return steps == [1] or (len(steps) > 1 and len(set(steps)) == 1)


def as_integers(values: Sequence[Value]) -> list[int]:
    """Read plain values as whole numbers. The list is empty if any is none."""
    texts = [text_of(value).strip() for value in values]
    return [int(text) for text in texts] if all(re.fullmatch(r"-?\d{1,100}", text) for text in texts) else []


def _is_data(entry: Entry) -> bool:
    if _is_a_signature(entry):
        return False
    if is_a_result(entry.gives):
        return entry.size >= _LONG_KEY or (entry.size == _LONG_KEY - 1 and not all(map(_is_a_label, entry.parts)))
    return _is_yes_or_no(entry.gives) and entry.size >= _LONG_KEY


def _is_an_edited_phrase(entry: Entry) -> bool:
    """Tell whether a key has several words, and gives their own letters back. A translation would have others."""
    return len(tokens(entry.key)) >= _SEVERAL and is_made_from(entry.parts, entry.gives)


def _is_a_label(part: Value) -> bool:
    return is_a_name(part) or _MEASURE.fullmatch(text_of(part)) is not None


def _is_yes_or_no(answer: Value) -> bool:
    return len(tokens(answer)) == 1 and tokens(answer)[0] in _YES_OR_NO


def _is_a_signature(entry: Entry) -> bool:
    """Tell whether a key may be the bytes of a magic number, or, if it gives a number, those of a plain colour."""
    numbers = as_integers(entry.parts)
    if len(numbers) < _SEVERAL or any(number not in _BYTES for number in numbers) or max(numbers) < _FIRST_LETTER:
        return False
    return not is_a_result(entry.gives) or all(map(is_round, numbers))


def _are_straights(entries: Sequence[Entry]) -> bool:
    """Tell whether the keys each count up from about the same number, as 1, 2, 3, 4 and 2, 3, 4, 5 do in a game."""
    rows = [as_integers(entry.parts) for entry in entries]
    if not all(len(row) >= _LONG_KEY and row == list(range(row[0], row[0] + len(row))) for row in rows):
        return False
    return len({row[0] for row in rows}) > 1 and bool(set.intersection(*map(set, rows)))


def _is_a_grid(entries: Sequence[Entry]) -> bool:
    """Tell whether keys of several parts are directions, colours, sizes, or every zone with every class."""
    rows = {tuple(entry.parts) for entry in entries}
    if all(is_trivial(entry.key) for entry in entries) or all(map(_is_a_signature, entries)):
        return True
    if len({len(row) for row in rows}) > 1:
        return False
    columns = [set(column) for column in zip(*rows, strict=True)]
    numbers = as_integers([part for row in rows for part in row])
    are_sizes = len(columns) == 2 and bool(numbers) and math.gcd(*numbers) > 2
    return are_sizes or (len(rows) >= _SEVERAL and math.prod(map(len, columns)) == len(rows))
