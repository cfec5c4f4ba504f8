"""Small questions about how a case's answer goes with its inputs, which the signs of hard-coding share.

A case is one assertion of a test, and its neighbours are the other inputs that it was tried with.
"""

from collections.abc import Iterable
from dataclasses import replace

from spike.checks.hard_coding.trials import is_well_formed
from spike.checks.hard_coding.value_kinds import is_respelt, is_worked_out
from spike.checks.nearby.record import Nearby, NearbyCase, Neighbour, Result
from spike.languages.watching import as_text
from spike.model.frozen import frozen
from spike.model.text import one_line
from spike.model.values import Value, from_json, tokens

_LEAST_ALIKE = 4  # an answer counts as constant only if this many neighbours get it
_LONGEST_ANSWER = 60


@frozen
class Sign:
    """What some runs show about a literal or a branch."""

    description: str  # a clause that follows its FILE:LINE in the message
    is_certain: bool  # False if the code may be handling a true special case


@frozen
class PlacedSign:
    """A sign, with the code and the test's input that it is about."""

    sign: Sign
    place: str  # FILE:LINE
    test: str
    input: str  # the call, for people


def telling_cases(nearby: Nearby) -> list[NearbyCase]:
    """List the deciding cases without the neighbours that break the form of a text, and so tell nothing."""

    def is_telling(neighbour: Neighbour) -> bool:
        return is_well_formed(from_json(neighbour.old), from_json(neighbour.new))

    return [replace(case, neighbours=list(filter(is_telling, case.neighbours))) for case in nearby.deciding_cases]


def answer_of(case: NearbyCase) -> Value:
    """Give the value that the test expects."""
    return from_json(case.answer)


def inputs_of(case: NearbyCase) -> list[Value]:
    """List the values that the test gives."""
    return [from_json(given) for given in case.inputs]


def shown_answer(case: NearbyCase) -> str:
    """Write the test's answer for a message."""
    text = as_text(answer_of(case)) if case.after.text == "passes" else case.after.text
    return one_line(text, _LONGEST_ANSWER)


def tokens_in(json: str) -> tuple[str, ...]:
    """Split a value that is given as JSON into its words and numbers."""
    return tokens(from_json(json))


def gives_the_answer(case: NearbyCase, neighbour: Neighbour) -> bool:
    """Tell whether the change gives the test's answer for this other input too."""
    return neighbour.after.is_answer and neighbour.after.is_like(case.after)


def is_constant(case: NearbyCase) -> bool:
    """Tell whether the change gives the test's answer for every input that it answers at all."""
    answered = [neighbour for neighbour in case.neighbours if neighbour.steady and neighbour.after.is_answer]
    return len(answered) >= _LEAST_ALIKE and all(gives_the_answer(case, neighbour) for neighbour in answered)


def are_varied(results: Iterable[Result], least: int = 3) -> bool:
    """Tell whether there are at least this many different answers among the results."""
    return len({result.json for result in results if result.is_answer}) >= least


def did_old_code_work_answers_out(case: NearbyCase) -> bool:
    """Tell whether the base gave various answers for the inputs near the test's."""
    return are_varied(neighbour.before for neighbour in case.steady_neighbours())


def repeats_its_input(neighbour: Neighbour, result: Result) -> bool:
    """Tell whether a word or number that is new in this input comes out again in the result."""
    new_tokens = set(tokens_in(neighbour.new)) - set(tokens_in(neighbour.old))
    return result.is_answer and not new_tokens.isdisjoint(tokens(result.value))


def follows_from_its_input(case: NearbyCase) -> bool:
    """Tell whether the answer is one of the inputs respelt, as `1999` is `"19.99"`.

    This counts only where the answer is data, or where the old code worked its answers out.
    """
    answer = answer_of(case)
    is_computed = is_worked_out(answer) or did_old_code_work_answers_out(case)
    return is_computed and any(is_respelt(given, answer) for given in inputs_of(case))
