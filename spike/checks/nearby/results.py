"""Making results: of one run, of several runs of the same code, and of two sides as the record keeps them.

A result is whole while the runs are compared. Only `for_the_record` puts a digest in place of a large one.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from spike.checks.nearby.record import Result
from spike.languages.watching.notation import Notation
from spike.model.abridging import abridged
from spike.model.likeness import VARYING, Likeness, steady_part
from spike.model.narrowing import narrowed
from spike.model.text import one_line
from spike.model.traces import Error
from spike.model.values import Value, alike

_LONGEST_RESULT = 200
_LONGEST_SHOWN_WHOLE = 80  # beside a result that differs


def result_of_value(notation: Notation, value: Value, held: bool | None = None) -> Result:
    """Make the result of code that gave this value."""
    return Result(_text_of(notation, value), json.dumps(value), held=held)


def result_of_error(error: Error) -> Result:
    """Make the result of code that raised this error."""
    text = f"raises {error.name}: {error.message}".removesuffix(": ") if error.name else error.message
    return Result(one_line(text, _LONGEST_RESULT), error=error.name, place=error.place)


def steady_result(notation: Notation, runs: Sequence[Result]) -> Result | None:
    """Keep the parts of a result on which these runs of the same code agree. Returns None if there are none."""
    if not runs or any(run.is_answer != runs[0].is_answer for run in runs):
        return None
    first = runs[0]
    held = first.held if all(run.held == first.held for run in runs) else None
    if all(run.json == first.json or alike(run.value, first.value) for run in runs):
        return first if held == first.held else replace(first, held=None)
    value = reduce(steady_part, [run.value for run in runs])
    return None if value == VARYING else result_of_value(notation, value, held)


def for_the_record(notation: Notation, old: Result, new: Result) -> tuple[Result, Result]:
    """Shorten two results so that they still compare as they did, and so that their texts show where they differ."""
    found = old.likeness_to(new)
    short_old, short_new = shortened(old), shortened(new)
    if short_old.likeness_to(short_new) is not found:  # a digest is coarser in some ways, and finer in others
        stand_ins = {
            Likeness.SAME: short_new.json,
            Likeness.UNKNOWN: json.dumps(("opaque", "")),
            Likeness.DIFFERENT: json.dumps(("digest", hashlib.sha256(old.json.encode()).hexdigest())),
        }
        short_old = replace(short_old, json=stand_ins[found])
    if found is not Likeness.DIFFERENT or not (old.is_answer and new.is_answer):
        return short_old, short_new

    texts = [old.text, new.text]
    if max(map(len, texts)) > _LONGEST_SHOWN_WHOLE:
        texts = [_text_of(notation, part) for part in narrowed(old.value, new.value)]
    if texts[0] == texts[1] and old.held != new.held:
        texts = [f"{texts[0]}, and the assertion {'holds' if side.held else 'fails'}" for side in (old, new)]
    return _with_text(short_old, texts[0]), _with_text(short_new, texts[1])


def shortened(result: Result) -> Result:
    """Put a digest in place of a large value."""
    value = abridged(result.value)
    return result if value is result.value else replace(result, json=json.dumps(value))


def _with_text(result: Result, text: str) -> Result:
    return result if text == result.text else replace(result, text=text)


def _text_of(notation: Notation, value: Value) -> str:
    return one_line(notation.write(value), _LONGEST_RESULT)
