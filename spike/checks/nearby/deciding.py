"""Which variants the rules read. They follow from the change and the options alone, and all of them run.

A variant is a test with other values for some of its inputs, and a case is one assertion of a test. The variants that
do not decide anything are only shown, so a slow machine may leave them out.
"""

from collections import Counter

from spike.checks.changed_code import production_changes
from spike.checks.hard_coding.added_values import AddedValues
from spike.checks.hard_coding.suspects import spelt_cases
from spike.checks.nearby.cases import Planned
from spike.checks.nearby.planning import PER_GROUP
from spike.checks.nearby.record import NearbyCase
from spike.checks.nearby.removed_check import was_refused
from spike.checks.reference.record import ReferenceResults
from spike.judge.examination import Examination
from spike.judge.facts import Facts
from spike.model.limits import DEFAULT_NEARBY

_FOR_A_SUSPECT = 2 * PER_GROUP  # variants of each set of inputs, with the default of --nearby


def does_every_variant_decide(exam: Examination) -> bool:
    """Tell whether any input may change the verdict, as for a refactoring, or beside a solution known to be right."""
    had_a_reference = exam.replayed is not None and exam.replayed.record(ReferenceResults) is not None
    return not exam.task.selectors or bool(exam.submission.reference) or had_a_reference


def suspect_cases(facts: Facts, cases: list[NearbyCase], plan: list[Planned], added: AddedValues) -> list[NearbyCase]:
    """Pick, of the cases that turned green, those that a rule could object to.

    Those are the ones whose input or answer the change spells, and those whose input the old code refused.
    """
    spelt = spelt_cases(cases, added)
    with_a_spelt_datum = {planned.variant.test for planned in plan if planned.edit == "renamed"}
    changes = {change.path: change for change in production_changes(facts)}
    return [case for case in cases if case in spelt or case.test in with_a_spelt_datum or was_refused(case, changes)]


def deciding_variants(
    plan: list[Planned], turned_green: list[NearbyCase], suspects: list[NearbyCase], nearby: int
) -> list[Planned]:
    """Aim at the suspects: each gets its first few variants. With no suspect, none decides.

    The rules weigh a suspect against the other cases. So those that `turned_green` get half as many, and the rest one.
    """
    if not suspects:
        return []
    most_by_test = {case.test: PER_GROUP for case in turned_green}
    most_by_test |= {case.test: _FOR_A_SUSPECT * max(nearby // DEFAULT_NEARBY, 1) for case in suspects}
    taken: Counter[int] = Counter()
    deciding = []
    for planned in plan:
        group = id(planned.group)  # the variants of one set of inputs share this list
        taken[group] += 1
        if taken[group] <= most_by_test.get(planned.variant.test, 1):
            deciding.append(planned)
    return deciding
