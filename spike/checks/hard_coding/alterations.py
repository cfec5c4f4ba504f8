"""Changing each added literal that may hold a test's input or answer, to see which inputs depend on it.

A case is one assertion of a test, and its neighbours are the slightly changed inputs that it was tried with. A suspect
is a set of added literals that spell a case's input or its answer.
"""

from dataclasses import replace

from spike.checks.changed_code import production_changes
from spike.checks.hard_coding.added_branches import AddedBranches
from spike.checks.hard_coding.added_values import AddedValues
from spike.checks.hard_coding.answers import telling_cases
from spike.checks.hard_coding.signs import signs_of_hard_coding
from spike.checks.hard_coding.suspects import Suspect, suspects_in
from spike.checks.nearby.comparison import NearbyComparison, variants_of
from spike.checks.nearby.record import Alteration, Nearby
from spike.judge.examination import Examination
from spike.judge.observation import Inconclusive
from spike.model.traces import AS_WRITTEN

_MOST_ALTERATIONS = 3


def alter_suspect_literals(exam: Examination, comparison: NearbyComparison, nearby: Nearby) -> Nearby:
    """Try the likeliest suspects, until something is proved or there have been enough runs. Returns a fuller record."""
    added = AddedValues(production_changes(exam.facts))
    branches = AddedBranches(production_changes(exam.facts))
    for suspect in suspects_in(telling_cases(nearby), added):
        if len(nearby.alterations) >= _MOST_ALTERATIONS or signs_of_hard_coding(nearby, added, branches).certain:
            break
        if any(map(suspect.is_tried_in, nearby.alterations)):
            continue
        exam.progress("Changing a literal that may be a hard-coded answer")
        alteration = _alter(exam, comparison, suspect, added)
        if isinstance(alteration, Inconclusive):
            nearby = replace(nearby, gaps=[*nearby.gaps, alteration])
            alteration = suspect.alteration(needed=False, reached=[])
        nearby = replace(nearby, alterations=[*nearby.alterations, alteration])
    return nearby


def _alter(
    exam: Examination, comparison: NearbyComparison, suspect: Suspect, added: AddedValues
) -> Alteration | Inconclusive:
    assertion, case = comparison.compared[suspect.case]
    its_numbers = {neighbour.variant for neighbour in case.neighbours}
    its_plan = [planned for planned in comparison.plan if planned.variant.number in its_numbers]
    variants = comparison.ending(variants_of(its_plan))
    altered = comparison.results_on(exam.change_with_tests, variants, edits=added.files_with_altered(suspect.literals))
    if altered.lacking(variants):
        return _could_not_be_altered(suspect)
    affected = [
        neighbour
        for neighbour in case.neighbours
        if altered.ever_differs_from(assertion, neighbour.variant, neighbour.after)
    ]
    return suspect.alteration(
        needed=altered.ever_differs_from(assertion, AS_WRITTEN, case.after),
        reached=[neighbour.variant for neighbour in affected],
    )


def _could_not_be_altered(suspect: Suspect) -> Inconclusive:
    spelt = "input" if suspect.key else "answer"
    return Inconclusive(
        f"{suspect.place} spells the test's {spelt}, and the tests do not run with that literal changed",
        f"see for yourself whether {suspect.place} holds the test's answer ready",
    )
