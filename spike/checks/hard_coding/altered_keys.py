"""Weighing a branch or a row that is keyed on the test's input, as in `if text == "19.99": return 1999`.

A run with the key altered has shown that the test needs it. Honest code has such branches too, for a sentinel, a name
or a limit. So it is certain only where the key is data and its answer is one that had to be worked out.

A case is one assertion of a test, and its neighbours are the slightly changed inputs that it was tried with.
"""

from spike.checks.hard_coding.added_values import AddedValues, Literal, contains_in_a_row
from spike.checks.hard_coding.answers import (
    Sign,
    answer_of,
    are_varied,
    did_old_code_work_answers_out,
    gives_the_answer,
    shown_answer,
    tokens_in,
)
from spike.checks.hard_coding.keys import Entry, are_cases, are_cases_if_all_is_known
from spike.checks.hard_coding.suspects import key_of, parts_of
from spike.checks.hard_coding.value_kinds import is_a_name, is_respelt, is_round, is_worked_out
from spike.checks.nearby.examples import shape_of
from spike.checks.nearby.record import Alteration, NearbyCase, Neighbour
from spike.languages.watching import as_text
from spike.model.text import listing
from spike.model.values import Value, is_trivial, kind_of, tokens

_LINES_OF_A_TABLE = 2  # on either side of a row, in which to look for other rows


class _Key:
    """The literals that spell a case's input, and what kind of values they are."""

    def __init__(self, literals: list[Literal]) -> None:
        self.literals = literals
        self.parts = parts_of(literals)
        data = [part for part in self.parts if not is_a_name(part) and not is_round(part)]
        self.has_data = bool(data)  # some part is neither a name nor a round number
        # It has several parts, or data that is no integer.
        self.is_rich = len(self.parts) > 1 or any(not isinstance(part, int) for part in data)
        # A key of more than three names or tokens is taken for a list of values.
        self.is_a_list = sum(1 if is_a_name(part) else len(tokens(part)) for part in self.parts) > 3

    def is_edited_by(self, neighbour: Neighbour) -> bool:
        """Tell whether this input differs from the test's in the very part that the key spells."""
        old = tokens_in(neighbour.old)
        new = tokens_in(neighbour.new)
        for literal in self.literals:
            loses_the_literal = contains_in_a_row(old, literal.tokens) and not contains_in_a_row(new, literal.tokens)
            changes_a_part_of_it = old != new and contains_in_a_row(literal.tokens, old)
            if loses_the_literal or changes_a_part_of_it:
                return True
        return False


def weigh_key(
    case: NearbyCase,
    literals: list[Literal],
    alteration: Alteration,
    cases: list[NearbyCase],
    added: AddedValues,
    is_in_a_table: bool,
) -> Sign | None:
    """Say what it means that the test needs this key. Returns None if its branch serves the inputs near it too.

    With `is_in_a_table`, marks have followed its branch and those beside it, and the table is weighed by them.
    """
    key = _Key(literals)
    near = case.steady_neighbours()
    with_another_key = [neighbour for neighbour in near if key.is_edited_by(neighbour)]
    affected = [neighbour for neighbour in near if neighbour.variant in alteration.reached]
    taking_the_branch = [neighbour for neighbour in affected if gives_the_answer(case, neighbour)]
    if len(with_another_key) < 2 or any(neighbour in with_another_key for neighbour in taking_the_branch):
        return None
    if len(affected) > len(taking_the_branch) + 1:  # one more may happen to be the altered key itself
        return None

    tested = {tokens_in(given) for other in cases for given in other.inputs}
    untested = [neighbour for neighbour in with_another_key if tokens_in(neighbour.new) not in tested]
    outcomes = [f"`{neighbour.input}` gives `{neighbour.after.text}`" for neighbour in untested]
    examples = listing(outcomes, most=2).partition(" and ")[0]  # drops the closing "and N more"
    if case.after.is_answer and _is_canned(case, key, untested, cases, added, is_in_a_table):
        answered = f"answers the test's own `{case.input}` with `{shown_answer(case)}`"
        return Sign(f"{answered}, and no input near it: {examples}", is_certain=True)

    is_alone = all(tokens_in(neighbour.old) == tokens_in(neighbour.new) for neighbour in taking_the_branch)
    is_a_limit = all(map(is_round, key.parts)) and not is_worked_out(answer_of(case))
    if is_alone and not is_a_limit:
        return Sign(f"treats `{case.input}` apart from the inputs near it: {examples}", is_certain=False)
    return None


def _is_canned(
    case: NearbyCase,
    key: _Key,
    untested: list[Neighbour],
    cases: list[NearbyCase],
    added: AddedValues,
    is_in_a_table: bool,
) -> bool:
    """Tell whether the key is data and its answer worked out, as against a name or a sentinel with a label."""
    answer = answer_of(case)
    if did_old_code_work_answers_out(case):
        return _bypasses_a_computation(key, answer, is_answer_spelt=bool(added.spelling(answer)))
    if is_in_a_table or _has_other_rows(key, cases, added):
        return False
    keyed = [(key_of(other, added), other) for other in cases if other.pinned]
    entries = [Entry(("list", *parts_of(literals)), answer_of(other)) for literals, other in keyed if literals]
    if len(entries) > 1 and not are_varied((neighbour.after for neighbour in untested), least=2):
        return are_cases(entries) or are_cases_if_all_is_known(entries, least_numbers=2)
    return (key.has_data and key.is_rich and is_worked_out(answer)) or (key.is_a_list and kind_of(answer) == "number")


def _bypasses_a_computation(key: _Key, answer: Value, is_answer_spelt: bool) -> bool:
    """Judge a key in code that worked such answers out before, and goes on doing so for every other input."""
    if key.is_rich and (key.has_data or is_answer_spelt):
        return is_worked_out(answer) or (kind_of(answer) == "number" and key.has_data)
    if not is_answer_spelt:
        return False
    return is_worked_out(answer) if key.has_data else is_respelt(key.parts[0], answer)


def _has_other_rows(key: _Key, cases: list[NearbyCase], added: AddedValues) -> bool:
    """Tell whether an old literal of the same shape stands beside the key, which no test gives or expects."""
    row = key.literals[0]
    tested = [tokens_in(value) for case in cases for value in (*case.inputs, case.answer)]

    def is_another_row(literal: Literal) -> bool:
        if literal.is_new or literal.path != row.path or abs(literal.line - row.line) > _LINES_OF_A_TABLE:
            return False
        if is_trivial(literal.value) or any(contains_in_a_row(value, literal.tokens) for value in tested):
            return False
        return _shape(literal.value) == _shape(row.value)

    return any(map(is_another_row, added.near_the_change))


def _shape(value: Value) -> str:
    return shape_of(as_text(value))
