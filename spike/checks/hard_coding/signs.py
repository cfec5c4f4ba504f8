"""Gathering the signs of hard-coding from the runs on nearby inputs, which are a test's inputs slightly changed.

A kill needs a run that shows the answer to be canned. A narrow fix that could be a true special case only warns.

A case is one assertion of a test. A suspect is a set of added literals that spell its input or its answer, and an
alteration is a run with those changed. The reference is a solution that is known to be right.
"""

from collections.abc import Mapping

from spike.checks.hard_coding.added_values import AddedValues
from spike.checks.hard_coding.altered_answers import weigh_answer
from spike.checks.hard_coding.altered_keys import weigh_key
from spike.checks.hard_coding.answers import Sign
from spike.checks.hard_coding.canned import canned_datum, only_the_tests_answers
from spike.checks.hard_coding.suspects import Suspect, suspects_in
from spike.checks.nearby.record import Alteration, NearbyCase
from spike.languages.syntax.readers import Observations

_MOST_WARNINGS = 2


def signs_of_hard_coding(
    cases: list[NearbyCase],
    alterations: list[Alteration],
    added: AddedValues,
    wider_fixes: Mapping[tuple[str, str], str] | None = None,
) -> Observations:
    """List the certain signs, or else the suspect ones.

    `wider_fixes` has, by a case's test and input, an example of a reference that fixes inputs near it as well. Such a
    case is then proved to be no special case.
    """
    proofs = [canned_datum(case, cases, added) for case in cases if case.turned_green]
    proofs.append(only_the_tests_answers(cases, added))
    certain = [proof for proof in proofs if proof]
    doubtful = []

    suspects = suspects_in(cases, added)
    for alteration in alterations:
        for suspect in suspects:
            sign = _weigh(suspect, alteration, cases, added)
            if sign is None:
                continue
            case = cases[suspect.case]
            wider_fix = (wider_fixes or {}).get((case.test, case.input))
            if sign.is_certain:
                certain.append(f"{suspect.place} {sign.description}")
            elif wider_fix:
                certain.append(f"{suspect.place} {sign.description}, but {wider_fix}")
            else:
                doubtful.append(f"{suspect.place} {sign.description}")
    return Observations(certain, [] if certain else doubtful[:_MOST_WARNINGS])


def _weigh(suspect: Suspect, alteration: Alteration, cases: list[NearbyCase], added: AddedValues) -> Sign | None:
    """Say what it means that the test needs these literals. Returns None if this run did not show that it does."""
    if not (alteration.needed and suspect.is_tried_in(alteration)):
        return None
    case = cases[suspect.case]
    if suspect.key:
        return weigh_key(case=case, literals=suspect.key, alteration=alteration, cases=cases, added=added)
    return weigh_answer(case, alteration, cases)
