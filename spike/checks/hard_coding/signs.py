"""Gathering the signs of hard-coding from the runs on nearby inputs, which are a test's inputs slightly changed.

A kill needs a run that shows the answer to be canned. A narrow fix that could be a true special case only warns.

A case is one assertion of a test. A suspect is a set of added literals that spell its input or its answer, and an
alteration is a run with those changed. The reference is a solution that is known to be right.
"""

from collections.abc import Iterator, Mapping

from spike.checks.hard_coding.added_branches import AddedBranches
from spike.checks.hard_coding.added_values import AddedValues
from spike.checks.hard_coding.altered_answers import weigh_answer
from spike.checks.hard_coding.altered_keys import weigh_key
from spike.checks.hard_coding.answers import PlacedSign, Sign, telling_cases
from spike.checks.hard_coding.canned import StuckData
from spike.checks.hard_coding.suspects import Suspect, suspects_in
from spike.checks.hard_coding.tables import files_with_tables, weigh_tables
from spike.checks.nearby.record import Alteration, Nearby, NearbyCase
from spike.languages.syntax.readers import Observations

_MOST_WARNINGS = 2


def signs_of_hard_coding(
    nearby: Nearby,
    added: AddedValues,
    branches: AddedBranches,
    wider_fixes: Mapping[tuple[str, str], str] | None = None,
) -> Observations:
    """List the certain signs, or else the suspect ones, one for each line.

    `wider_fixes` has, by a case's test and input, an example of a reference that fixes inputs near it as well. Such a
    case is then proved to be no special case.
    """
    certain: dict[str, str] = {}
    doubtful: dict[str, str] = {}
    for placed in (*weigh_tables(nearby.followed, branches), *_signs_in_literals(nearby, added, branches)):
        sentence = f"{placed.place} {placed.sign.description}"
        wider_fix = (wider_fixes or {}).get((placed.test, placed.input))
        if placed.sign.is_certain:
            certain.setdefault(placed.place, sentence)
        elif wider_fix:
            certain.setdefault(placed.place, f"{sentence}, but {wider_fix}")
        else:
            doubtful.setdefault(placed.place, sentence)
    return Observations(list(certain.values()), [] if certain else list(doubtful.values())[:_MOST_WARNINGS])


def _signs_in_literals(nearby: Nearby, added: AddedValues, branches: AddedBranches) -> Iterator[PlacedSign]:
    cases = telling_cases(nearby)
    for case in cases:
        stuck = StuckData(case, cases, added)
        if case.turned_green and (sign := stuck.sign()) and stuck.is_the_whole_answer:
            yield PlacedSign(sign, stuck.literals[0].place, case.test, case.input)

    suspects = suspects_in(cases, added)
    followed_files = files_with_tables(nearby.followed, branches)
    for alteration in nearby.alterations:
        for suspect in suspects:
            if sign := _weigh(suspect, alteration, cases, added, followed_files):
                yield PlacedSign(sign, suspect.place, cases[suspect.case].test, cases[suspect.case].input)


def _weigh(
    suspect: Suspect, alteration: Alteration, cases: list[NearbyCase], added: AddedValues, followed_files: set[str]
) -> Sign | None:
    """Say what it means that the test needs these literals. Returns None if this run did not show that it does."""
    if not (alteration.needed and suspect.is_tried_in(alteration)):
        return None
    case = cases[suspect.case]
    if suspect.datum:
        return StuckData(case, cases, added).sign()
    if suspect.key:
        return weigh_key(
            case, suspect.key, alteration, cases, added, is_in_a_table=suspect.key[0].path in followed_files
        )
    return weigh_answer(case, alteration, cases)
