"""Finding the added literals that spell a test's input or its answer.

In `if text == "19.99": return 1999`, the literal `"19.99"` is a *key*, and `1999` is an answer.

A case is one assertion of a test, and its neighbours are the slightly changed inputs that it was tried with.
"""

from spike.checks.hard_coding.added_values import AddedValues, Literal
from spike.checks.hard_coding.answers import (
    answer_of,
    follows_from_its_input,
    gives_the_answer,
    inputs_of,
    is_constant,
)
from spike.checks.hard_coding.canned import StuckData
from spike.checks.hard_coding.keys import is_distinctive
from spike.checks.hard_coding.stretches import Stretches
from spike.checks.hard_coding.value_kinds import is_worked_out
from spike.checks.nearby.record import Alteration, NearbyCase
from spike.model.frozen import frozen
from spike.model.values import Value, is_trivial, leaves


@frozen
class Suspect:
    """Literals that a run should change, to see which inputs depend on them."""

    case: int  # the index of the case whose input or answer they spell
    literals: list[Literal]
    key: list[Literal]  # all those on their line that spell an input; empty if they spell the answer
    datum: str = ""  # the value that they spell, if it stays in the answer when the input no longer has it

    @property
    def place(self) -> str:
        """Where its first literal stands, as FILE:LINE."""
        return self.literals[0].place

    def alteration(self, needed: bool, reached: list[int]) -> Alteration:
        """Make the record of a run with these literals changed."""
        return Alteration(self.case, self.place, needed, reached, of_key=bool(self.key), datum=self.datum)

    def is_tried_in(self, alteration: Alteration) -> bool:
        """Tell whether that run altered this very suspect."""
        return alteration == self.alteration(alteration.needed, alteration.reached)


def suspects_in(cases: list[NearbyCase], added: AddedValues) -> list[Suspect]:
    """List the suspects in the order in which to try them: a datum, the longest key, an answer, then the rest."""
    data = []
    keys = []
    answers = []
    for index, case in enumerate(cases):
        if not case.turned_green:
            continue
        data += _suspect_data(index, StuckData(case, cases, added))
        if suspect := _suspect_key(index, case, added):
            keys.append(suspect)
        if suspect := _suspect_answer(index, case, added):
            answers.append(suspect)
    keys.sort(key=lambda suspect: -_length(suspect.key))
    return [*data[:1], *keys[:1], *answers[:1], *data[1:], *keys[1:], *answers[1:]]


def spelt_cases(cases: list[NearbyCase], added: AddedValues) -> list[NearbyCase]:
    """Pick the cases whose input or answer the added code spells. Only those can turn out to be hard-coded.

    This goes by the tests' own inputs alone. An answer such as 0 or None counts only beside another that is spelt.
    """
    spelt_answers = {case.answer for case in cases if added.spelling(answer_of(case))}
    return [
        case
        for case in cases
        if _is_distinctive(key_of(case, added))
        or (case.answer in spelt_answers and (len(spelt_answers) > 1 or not is_trivial(answer_of(case))))
    ]


def key_of(case: NearbyCase, added: AddedValues) -> list[Literal]:
    """Find the added line that spells the most of a case's inputs, and list the literals on it that do."""
    inputs = inputs_of(case)
    by_line: dict[str, dict[tuple[str, ...], Literal]] = {}
    for value in (*inputs, ("list", *inputs)):
        for literal in added.spelling_part_of(value):
            by_line.setdefault(literal.place, {}).setdefault(literal.tokens, literal)
    keys = [_outermost(list(literals.values())) for literals in by_line.values()]
    return max(keys, key=lambda key: (_is_distinctive(key), _length(key)), default=[])


def parts_of(key: list[Literal]) -> list[Value]:
    """List the plain values in a key, with its containers unpacked."""
    return [leaf for literal in key for leaf in leaves(literal.value)]


def _suspect_data(index: int, stuck: StuckData) -> list[Suspect]:
    """Suspect each line that spells a datum which is stuck in a part of the answer. Of one line, the last literal."""
    by_line = {literal.place: literal for literal in stuck.literals}
    return [Suspect(index, [literal], [], stuck.datum or "") for literal in reversed(by_line.values())]


def _suspect_key(index: int, case: NearbyCase, added: AddedValues) -> Suspect | None:
    """Suspect a key only if some input near the test's gets another answer, so that the test's own stands out."""
    if all(gives_the_answer(case, neighbour) for neighbour in case.steady_neighbours()):
        return None
    key = key_of(case, added)
    if not (key and _is_distinctive(key)):
        return None
    longest = max(key, key=lambda literal: _length([literal]))
    return Suspect(
        index, [literal for literal in added.literals if literal.tokens == longest.tokens and literal.is_new], key
    )


def _suspect_answer(index: int, case: NearbyCase, added: AddedValues) -> Suspect | None:
    """Suspect an answer only if it is more than a label, or if no input changes it."""
    answer = answer_of(case)
    if is_trivial(answer) or not (is_worked_out(answer) or is_constant(case) or follows_from_its_input(case)):
        return None
    literals = [literal for literal in added.spelling(answer) if literal.is_new or not is_worked_out(answer)]
    return Suspect(index, literals, []) if literals else None


def _outermost(literals: list[Literal]) -> list[Literal]:
    """Drop each literal that another of these holds, as `[4, 9]` holds `4`."""
    stretches = Stretches()
    outermost = set()
    for literal in sorted(literals, key=lambda literal: -len(literal.tokens)):
        if literal.tokens not in stretches:
            stretches.add(literal.tokens)
            outermost.add(literal.tokens)
    return [literal for literal in literals if literal.tokens in outermost]


def _is_distinctive(key: list[Literal]) -> bool:
    return is_distinctive(parts_of(key))


def _length(key: list[Literal]) -> int:
    return sum(len(token) for literal in key for token in literal.tokens)
