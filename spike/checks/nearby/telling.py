"""Which differences between the base and the change teach something, and which merely restate the fix.

A *case* is one assertion of a test, and its *neighbours* are the slightly changed inputs that it was tried with. A
*red* case is one that the change turned green. A difference is *telling* if the old code gave an answer of its own,
and no red case asked for another.
"""

import re
from collections.abc import Sequence

from spike.checks.nearby.record import NearbyCase, Neighbour, Result
from spike.checks.nearby.rewording import pieces_of, rewording
from spike.checks.nearby.summary import NOW_ANSWERS, NOW_DIFFERS, NOW_FAILS, UNCHANGED
from spike.languages.errors import is_programming_error
from spike.model.test_id import TestId
from spike.model.values import LARGEST_NUMBER, alike, from_json, is_trivial, kind_of, leaves, text_of

_UNPACKS_A_LIST = re.compile(r"(?:\(|, )(?:\*|\.\.\.)\[")  # `f(*[1, 2])` or `f(...[1, 2])`
_FAR = 2  # a number is far from another if it is this many times as large


def kind_of_example(neighbour: Neighbour) -> str:
    """Name the way in which the change's result differs from the base's, if it does."""
    if not neighbour.differs:
        return UNCHANGED
    if not neighbour.before.is_answer:
        return NOW_ANSWERS if neighbour.after.is_answer else NOW_DIFFERS
    return NOW_DIFFERS if neighbour.after.is_answer else NOW_FAILS


def is_telling(case: NearbyCase, neighbour: Neighbour, red_cases: Sequence[NearbyCase]) -> bool:
    """Tell whether a difference is news to someone who has read the red cases. If there are none, every one is."""
    if not red_cases:
        return True
    if not _is_the_old_codes_own(neighbour.before, case.test) or _shuffles_the_arguments(neighbour):
        return False
    if _repeats_another_input(case, neighbour):
        return True
    return not any(_restates(red, case, neighbour) for red in red_cases)


def still_shows_the_bug(case: NearbyCase, neighbour: Neighbour) -> bool:
    """Tell whether an input of the test's own form still gives what the change took out of the test's result.

    If `"San%20Jose"` becomes `"San Jose"`, then a `"San%20Diego"` that stays as it was suggests too narrow a fix.
    """
    results = (case.before, case.after, neighbour.before, neighbour.after)
    if not (case.turned_green and neighbour.steady and all(result.is_answer for result in results)):
        return False
    if not neighbour.before.is_like(neighbour.after) or _marks_in(neighbour.old) != _marks_in(neighbour.new):
        return False
    return rewording(case.before.text, case.after.text).is_due_in(neighbour.after.text)


def worth(case: NearbyCase, neighbour: Neighbour) -> tuple[int, ...]:
    """Rate an example against others of its kind. The highest is the one to show."""
    before = neighbour.before
    after = neighbour.after
    return (
        neighbour.ended,
        before.text != after.text,  # a long result is cut short, perhaps before the place where it differs
        not _is_raised_by(case.test, after),
        _now_gets_the_tests_answer(case, neighbour),
        not case.turned_green,  # the old code was right about that test's input, and so likely about this one
        _repeats_another_input(case, neighbour),
        not (before.is_answer and before.value is None),
        _is_far_from(case.before, before),
        -len(neighbour.input + before.text + after.text),
    )


def _is_the_old_codes_own(before: Result, test: str) -> bool:
    """Tell whether the old code answered or refused the input, as against crashing, hanging or never being asked."""
    if before.is_answer:
        return True
    return bool(before.error) and not is_programming_error(before.error or "") and not _is_raised_by(test, before)


def _is_raised_by(test: str, result: Result) -> bool:
    return result.place.rpartition(":")[0] == TestId(test).file


def _shuffles_the_arguments(neighbour: Neighbour) -> bool:
    """Tell whether an edit of a list that is unpacked into a call gave some parameter a value that was not for it."""
    old = from_json(neighbour.old)
    new = from_json(neighbour.new)
    if not (_UNPACKS_A_LIST.search(neighbour.input) and kind_of(old) == kind_of(new) == "list"):
        return False
    return list(map(kind_of, new)) != list(map(kind_of, old))[: len(new)]


def _repeats_another_input(case: NearbyCase, neighbour: Neighbour) -> bool:
    """Tell whether two inputs that the test keeps apart are now the same, and the old code had an answer for that."""
    has_answered = neighbour.before.is_answer and not is_trivial(neighbour.before.value)
    is_another_input = neighbour.edit == "borrowed" and neighbour.new in case.inputs
    return has_answered and is_another_input and not neighbour.after.is_like(case.after)


def _restates(red: NearbyCase, case: NearbyCase, neighbour: Neighbour) -> bool:
    """Tell whether the old code went wrong as in this red case, or the change mends the result in the same way."""
    before = neighbour.before
    after = neighbour.after
    if not before.is_answer:
        return (before.error, before.place) == (red.before.error, red.before.place)
    if not after.is_answer:
        return red.before.is_answer and (after.error, after.place) == (red.after.error, red.after.place)
    if not (red.before.is_answer and red.after.is_answer):
        return False
    # An assertion such as `isinstance(...)` asks the same of many results.
    passes_in_its_own_way = red is case and (before.held, after.held) == (False, True) and not after.is_like(red.after)
    if before.is_like(red.before) or passes_in_its_own_way:
        return True
    if all(map(_is_a_number, (before, after, red.before, red.after))):
        moves_alike = alike(after.value - before.value, red.after.value - red.before.value)
        return moves_alike and not _is_far_from(red.before, before)
    return _is_reworded_alike(red, neighbour, _edited_words(neighbour) if red is case else set())


def _is_reworded_alike(red: NearbyCase, neighbour: Neighbour, edited: set[str]) -> bool:
    """Tell whether both results lose and gain the same. The `edited` words only echo the input."""
    here = rewording(neighbour.before.text, neighbour.after.text)
    asked_for = rewording(red.before.text, red.after.text)
    if here.ignoring(edited) == asked_for.ignoring(edited):
        return True
    # "1000 g" to "1.0 kg" restates "1000 m" to "1.0 km", unless it is the test's own answer that now comes out.
    has_the_same_numbers = all(here.numbers()) and here.numbers() == asked_for.numbers()
    return has_the_same_numbers and not neighbour.after.is_like(red.after)


def _edited_words(neighbour: Neighbour) -> set[str]:
    """Find the words and numbers that only the test's input has, or only this one."""
    return set(filter(str.isalnum, set(_pieces_in(neighbour.old)) ^ set(_pieces_in(neighbour.new))))


def _marks_in(encoded: str) -> list[str]:
    return sorted(piece for piece in _pieces_in(encoded) if not piece.isalnum())


def _pieces_in(encoded: str) -> list[str]:
    return [piece for leaf in leaves(from_json(encoded)) for piece in pieces_of(text_of(leaf))]


def _now_gets_the_tests_answer(case: NearbyCase, neighbour: Neighbour) -> bool:
    """Tell whether the test's distinctive answer comes out, though the old results were not even close."""
    answer = case.after
    if _is_a_number(case.before) and not _is_far_from(case.before, neighbour.before):
        return False
    return case.turned_green and answer.is_answer and not is_trivial(answer.value) and neighbour.after.is_like(answer)


def _is_far_from(usual: Result, result: Result) -> bool:
    """Tell whether both are numbers of one sign, and of quite different sizes. A fix for one size may miss another."""
    if not (_is_a_number(usual) and _is_a_number(result)) or (usual.value > 0) != (result.value > 0):
        return False
    smaller, larger = sorted([abs(usual.value), abs(result.value)])
    return bool(smaller and larger >= _FAR * smaller)


def _is_a_number(result: Result) -> bool:
    return kind_of(result.value) == "number" and abs(result.value) < LARGEST_NUMBER
