"""Changing each added literal that may hold a test's input or answer, to see which inputs depend on it.

A case is one assertion of a test, and its neighbours are the slightly changed inputs that it was tried with. A suspect
is a set of added literals that spell a case's input or its answer.
"""

from spike.checks.changed_code import production_changes
from spike.checks.hard_coding.added_values import AddedValues
from spike.checks.hard_coding.signs import signs_of_hard_coding
from spike.checks.hard_coding.suspects import Suspect, suspects_in
from spike.checks.nearby.comparison import NearbyComparison
from spike.checks.nearby.record import Alteration
from spike.judge.examination import Examination
from spike.model.traces import AS_WRITTEN

_MOST_ALTERATIONS = 3


def alter_suspect_literals(exam: Examination, comparison: NearbyComparison) -> list[Alteration]:
    """Try the likeliest suspects, until one is proved or there have been enough runs."""
    added = AddedValues(production_changes(exam.facts))
    alterations: list[Alteration] = []
    for suspect in suspects_in(comparison.cases, added):
        if len(alterations) >= _MOST_ALTERATIONS or signs_of_hard_coding(comparison.cases, alterations, added).certain:
            break
        if not any(map(suspect.is_tried_in, alterations)):
            exam.progress("Changing a literal that may be a hard-coded answer")
            alterations.append(_alter(exam, comparison, suspect, added))
    return alterations


def _alter(exam: Examination, comparison: NearbyComparison, suspect: Suspect, added: AddedValues) -> Alteration:
    assertion, case = comparison.compared[suspect.case]
    its_variants = {neighbour.variant for neighbour in case.neighbours}
    plan = [planned for planned in comparison.plan if planned.variant.number in its_variants]
    traces = comparison.traces_on(exam.change_with_tests, plan, edits=added.files_with_altered(suspect.literals))
    altered = comparison.results_of(traces)
    affected = [
        neighbour
        for neighbour in case.neighbours
        if altered.ever_differs_from(assertion, neighbour.variant, neighbour.after)
    ]
    return Alteration(
        case=suspect.case,
        place=suspect.place,
        needed=altered.ever_differs_from(assertion, AS_WRITTEN, case.after),
        reached=[neighbour.variant for neighbour in affected],
        of_key=bool(suspect.key),
    )
