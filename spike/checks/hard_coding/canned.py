"""The proof of a canned answer: a datum is replaced in the test's input, and the old one still comes out.

A canned answer is one that the code holds ready, and does not work out. A case is one assertion of a test, and its
neighbours are the nearby (slightly changed) inputs that it was tried with. A datum is one distinctive value, such as a
name, that stands both in a test's input and in its answer. It is *stuck* if it stays there whatever takes its place.
"""

import re

from spike.checks.hard_coding.added_values import AddedValues, Literal, as_a_whole_word, contains_in_a_row
from spike.checks.hard_coding.answers import Sign, gives_the_answer, inputs_of, repeats_its_input, tokens_in
from spike.checks.hard_coding.value_kinds import is_a_status, is_round
from spike.checks.nearby.record import NearbyCase, Neighbour, Result
from spike.model.text import one_line
from spike.model.values import from_json, leaves, text_of, tokens

# A datum that code may have for reasons of its own.
_COMMONPLACE_DATUM = re.compile(
    r"""  (?i: utf-?\d+ | true | false | none | null )
        | [a-z]+ | [A-Z]{,5}                            # a plain word, or a short code such as EUR
        | \d{,2}
        | [a-z]+ / [\w.+-]+ | [A-Z]+ / [\d.]+ | v\d+    # a protocol's own: text/html, HTTP/1.1, v1""",
    re.VERBOSE,
)
_LONGEST_RESULT = 80


class StuckData:
    """The data that are stuck in one case's answer, of those that the added code spells."""

    def __init__(self, case: NearbyCase, cases: list[NearbyCase], added: AddedValues) -> None:
        self._case = case
        self._added = added
        self._renamings = {
            datum: neighbours
            for datum, neighbours in _renamings_in(case).items()
            if added.literals_mentioning(datum) and _is_stuck(datum, neighbours, case, cases)
        }
        self.datum = next(filter(self._is_distinctive, self._renamings), None)

    @property
    def literals(self) -> list[Literal]:
        """The added literals that spell the first distinctive datum."""
        return self._added.literals_mentioning(self.datum) if self.datum else []

    @property
    def is_the_whole_answer(self) -> bool:
        """Whether no input at all shows up in the answer. Otherwise it takes an altered literal to prove anything."""
        others = [each for each in self._case.neighbours if each.edit != "renamed" and each.differs]
        passes_some_on = any(repeats_its_input(each, each.after) for each in others if not self._gives_the_answer(each))
        return not passes_some_on and self._has_no_effect()

    def sign(self) -> Sign | None:
        """Describe the first distinctive datum. One number in a result that varies may be there by chance."""
        if self.datum is None:
            return None
        neighbour = self._renamings[self.datum][0]
        result = one_line(neighbour.after.text, _LONGEST_RESULT)
        may_be_chance = len(self._renamings) == 1 and _is_a_number(self.datum) and not self._has_no_effect()
        return Sign(
            f"spells the test's own {self.datum!r}: `{neighbour.input}` still gives `{result}`",
            is_certain=not may_be_chance,
        )

    def _gives_the_answer(self, neighbour: Neighbour) -> bool:
        return gives_the_answer(self._case, neighbour)

    def _has_no_effect(self) -> bool:
        return all(map(self._gives_the_answer, self._renamings.get(self.datum or "", ())))

    def _is_distinctive(self, datum: str) -> bool:
        """Tell whether a datum is too rare to be in the code by chance, alone or in a list that the input has too."""
        is_a_limit = _is_a_number(datum) and (is_round(datum) or is_a_status(datum))
        if not (is_a_limit or _COMMONPLACE_DATUM.fullmatch(datum)):
            return True
        given = tokens(("list", *inputs_of(self._case)))
        for literal in self._added.lists_holding(datum):
            members = {text_of(leaf) for leaf in leaves(literal.value)}
            is_data = not all(map(is_round, members))
            if is_data and len(members & self._renamings.keys()) > 1 and contains_in_a_row(given, literal.tokens):
                return True
        is_all_there_is = all(map(self._gives_the_answer, self._case.steady_neighbours()))
        return is_all_there_is and len(self._renamings) > 1 and not is_a_limit


def _renamings_in(case: NearbyCase) -> dict[str, list[Neighbour]]:
    renamings: dict[str, list[Neighbour]] = {}
    for neighbour in case.steady_neighbours("renamed"):
        renamings.setdefault(text_of(from_json(neighbour.old)), []).append(neighbour)
    return renamings


def _is_stuck(datum: str, renamings: list[Neighbour], case: NearbyCase, cases: list[NearbyCase]) -> bool:
    # The tests themselves show it to be a default, if another gets the same answer without giving it.
    is_a_default = any(other.answer == case.answer and datum not in "".join(other.inputs) for other in cases)
    if len(renamings) < 2 or is_a_default or not contains_in_a_row(tokens_in(case.answer), tokens(datum)):
        return False
    return all(gives_the_answer(case, each) or _keeps_the_old_one(datum, each, case) for each in renamings)


def _keeps_the_old_one(datum: str, neighbour: Neighbour, case: NearbyCase) -> bool:
    """Tell whether the old datum comes out where the new one should. Code that adds it if it is missing gives both."""
    other = text_of(from_json(neighbour.new))
    kept = _times_in(neighbour.after, datum)
    gained = _times_in(neighbour.after, other) - _times_in(case.after, other)
    return kept > 0 and kept + gained <= _times_in(case.after, datum)


def _times_in(result: Result, datum: str) -> int:
    texts = "\0".join(map(text_of, leaves(result.value, keys=False))) if result.is_answer else ""
    return len(as_a_whole_word(datum).findall(texts))


def _is_a_number(datum: str) -> bool:
    return re.fullmatch(r"-?[\d.]+", datum) is not None
