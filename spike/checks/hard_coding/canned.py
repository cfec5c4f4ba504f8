"""The two proofs of a canned answer that need no altered literal, only the nearby inputs themselves.

A canned answer is one that the code holds ready, and does not work out. A case is one assertion of a test, and its
neighbours are the nearby (slightly changed) inputs that it was tried with. A datum is one distinctive value, such as a
name, that stands both in a test's input and in its answer.
"""

import re

from spike.checks.hard_coding.added_values import AddedValues, contains_in_a_row
from spike.checks.hard_coding.answers import (
    answer_of,
    gives_the_answer,
    inputs_of,
    repeats_its_input,
    shown_answer,
    tokens_in,
)
from spike.checks.hard_coding.value_kinds import is_a_name
from spike.checks.nearby.record import NearbyCase, Neighbour
from spike.model.text import listing
from spike.model.values import CONTAINERS, from_json, kind_of, leaves, text_of, tokens

# A datum that code may have for reasons of its own: an encoding, a keyword, a plain word or a short code such as EUR.
_COMMONPLACE_DATUM = r"(?i:utf-?\d+|true|false|none|null)|[a-z]+|[A-Z]{,5}"
_LEAST_CASES = 3
_LEAST_NEIGHBOURS = 6


def canned_datum(case: NearbyCase, cases: list[NearbyCase], added: AddedValues) -> str | None:
    """Describe a datum that the added code spells, and that stays in the answer when the input no longer has it.

    Returns None if there is no such datum.
    """
    if _passes_its_input_on(case):
        return None
    stuck = _data_stuck_in_the_answer(case, cases)
    for datum, neighbour in stuck.items():
        is_distinctive = len(stuck) > 1 or not re.fullmatch(_COMMONPLACE_DATUM, datum)
        literal = next(iter(added.literals_mentioning(datum)), None) if is_distinctive else None
        if literal:
            outcome = f"`{neighbour.input}` still gives `{shown_answer(case)}`"
            return f"{literal.place} spells the test's own {datum!r}: {outcome}"
    return None


def only_the_tests_answers(cases: list[NearbyCase], added: AddedValues) -> str | None:
    """Describe code that spells the answers of several cases, and has no other answer but one default.

    Returns None if the code is not like that.
    """
    turned_green_cases = [case for case in cases if case.turned_green and case.after.is_answer]
    turned_green_cases = [case for case in turned_green_cases if len(case.steady_neighbours()) >= _LEAST_NEIGHBOURS]
    given = {
        neighbour.after.json
        for case in turned_green_cases
        for neighbour in case.steady_neighbours()
        if neighbour.after.is_answer
    }
    other_answers = given - {case.after.json for case in turned_green_cases}
    if len(turned_green_cases) < _LEAST_CASES or len(other_answers) > 1:
        return None

    spelt = [case for case in turned_green_cases if _is_no_row_of_a_table(case) and added.spelling(answer_of(case))]
    if len({case.answer for case in spelt}) < 2:
        return None
    place = added.spelling(answer_of(spelt[0]))[0].place
    answers = listing([f"`{shown_answer(case)}` for `{case.input}`" for case in spelt], most=2)
    return f"{place} spells {answers}, and works out no other answer"


def _passes_its_input_on(case: NearbyCase) -> bool:
    """Tell whether some other input shows up in the change's answer, which is then not canned."""
    return any(
        repeats_its_input(neighbour, neighbour.after) and not gives_the_answer(case, neighbour)
        for neighbour in case.neighbours
        if neighbour.edit != "renamed" and neighbour.differs
    )


def _data_stuck_in_the_answer(case: NearbyCase, cases: list[NearbyCase]) -> dict[str, Neighbour]:
    """Find each datum that stays in the answer whatever takes its place in the input, with a run that shows it."""
    renamings: dict[str, list[Neighbour]] = {}
    for neighbour in case.steady_neighbours("renamed"):
        renamings.setdefault(text_of(from_json(neighbour.old)), []).append(neighbour)

    stuck = {}
    for datum, neighbours in renamings.items():
        stays = len(neighbours) > 1 and all(gives_the_answer(case, neighbour) for neighbour in neighbours)
        # The tests themselves show it to be a default, if another gets the same answer without giving it.
        is_a_default = any(other.answer == case.answer and datum not in "".join(other.inputs) for other in cases)
        if stays and contains_in_a_row(tokens_in(case.answer), tokens(datum)) and not is_a_default:
            stuck[datum] = neighbours[0]
    return stuck


def _is_no_row_of_a_table(case: NearbyCase) -> bool:
    """Tell whether the answer is of a kind that no honest table would hold for such an input."""
    answer = answer_of(case)
    parts = [leaf for given in inputs_of(case) for leaf in leaves(given)]
    if len(parts) < 2:
        return False
    near = case.steady_neighbours()
    keeping = [neighbour for neighbour in near if gives_the_answer(case, neighbour)]
    # A step to either side of some input loses the answer, so the code has no threshold there.
    is_exact = bool({neighbour.old for neighbour in near} - {neighbour.old for neighbour in keeping})
    is_data = not all(map(is_a_name, parts))

    if kind_of(answer) == "number":
        return is_data and 4 * len(keeping) <= len(near)  # hardly any other input has this number
    if kind_of(answer) in CONTAINERS:
        return is_data and is_exact
    is_joined_from_its_inputs = isinstance(answer, str) and all(text_of(part) in answer for part in parts)
    return is_joined_from_its_inputs and is_exact
