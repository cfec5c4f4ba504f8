"""The control of a refactoring: would the suite and the nearby inputs have shown a mistake in the changed lines?

Nearby inputs are the tests' inputs, slightly changed. That they give the same results before and after proves little
unless they could have differed. So they are also tried on mutants, each of which is the change with one small mistake
put in.

Where some results cannot be compared, a test may catch a mutant that the comparison would never have seen. Then only
those mutants count that change a part which is compared.
"""

from dataclasses import dataclass, field, replace

from spike.checks.kind.control_mutants import control_mutants
from spike.checks.kind.files import code_to_compare
from spike.checks.kind.refactoring import (
    LEAST_EXPOSED,
    has_varied_inputs,
    unexecuted_places,
    why_too_little_is_compared,
)
from spike.checks.mutation.mutant_runs import NoScore
from spike.checks.mutation.mutator import Mutator, traced_suite
from spike.checks.mutation.record import Mutant, MutantResult
from spike.checks.nearby import gaps
from spike.checks.nearby.cases import TreeTraces
from spike.checks.nearby.comparison import NearbyComparison, variants_of
from spike.checks.nearby.record import Nearby
from spike.judge.examination import Examination
from spike.judge.facts import Facts
from spike.judge.observation import Inconclusive
from spike.model.test_id import TestId
from spike.model.traces import Variant


@dataclass
class Control:
    """What became of the mutants, and what kept some from being tried."""

    results: list[MutantResult] = field(default_factory=list)
    gaps: list[Inconclusive] = field(default_factory=list)


def needs_a_control(facts: Facts, nearby: Nearby) -> bool:
    """Tell whether the change claims to be a refactoring, and nothing so far says otherwise."""
    if facts.task.needs_red_test or facts.task.selectors or nearby.gaps:
        return False
    differs = any(neighbour.differs for case in nearby.cases for neighbour in case.neighbours)
    return not (differs or unexecuted_places(facts) or why_too_little_is_compared(facts, nearby))


def run_control(exam: Examination, comparison: NearbyComparison) -> Control:
    """Try mutants of the changed lines, until the rest can no longer change the outcome."""
    task = exam.task
    code = {change.path: change for change in code_to_compare(exam.facts)}
    # A test with no input may see no more of a text than its length, so another format would go unnoticed.
    reorders_texts = not has_varied_inputs(comparison.record)
    mutants = control_mutants(list(code.values()), task.seed, task.options.mutants, reorders_texts)
    mutator = Mutator(exam.room, exam.submission, traced_suite(exam.facts))

    blind_spot = _blind_spot(comparison)
    is_missed_there = False

    control = Control()
    for number, mutant in enumerate(mutants, 1):
        exam.progress(f"Trying the same inputs on wrong versions of the change, {number} of {len(mutants)}")
        try:
            result = mutator.try_mutant(mutant, confirms_survivors=False)
        except NoScore as failure:
            control.gaps.append(replace(failure.gap, why=exam.room.masker.text(failure.gap.why)))
            break
        edits = {mutant.file: mutant.applied(code[mutant.file].new or b"")}
        is_doubted = blind_spot is not None and result.fate == "caught" and _is_caught_by_a_test(result)
        needs_an_input = result.fate == "survived" or is_doubted
        is_exposed = needs_an_input and changes_an_answer(exam, comparison, edits, by_value=is_doubted)
        if isinstance(is_exposed, Inconclusive):
            control.gaps.append(is_exposed)
            break
        if is_doubted and not is_exposed:
            result = replace(result, fate="survived", by="")
            is_missed_there = True
        control.results.append(replace(result, fate="caught") if is_exposed else result)
        if _has_failed(control.results, len(mutants)) or _has_succeeded(control.results, mutants):
            break
    if blind_spot and is_missed_there and _has_failed(control.results, len(mutants)):
        control.gaps.append(blind_spot)
    return control


def changes_an_answer(
    exam: Examination, comparison: NearbyComparison, edits: dict[str, bytes], by_value: bool = False
) -> bool | Inconclusive:
    """Tell whether these edits change the result of any input that has a steady one on the change."""
    for variants in _likeliest_first(comparison):
        mutated = comparison.results_on(exam.change_with_tests, variants, edits=edits)
        if _differs_twice(exam, comparison, edits, mutated, variants, by_value):
            return True
        if lacking := mutated.lacking(variants):
            return gaps.not_run(comparison.tests.shown_name(lacking[0].test), " on a wrong version of the change")
    return False


def _blind_spot(comparison: NearbyComparison) -> Inconclusive | None:
    """Describe a result in which a difference between the two sides could have gone unseen, if there is one."""
    for case in comparison.record.cases:
        for neighbour in case.neighbours:
            if not neighbour.steady:
                return gaps.unsteady(case.test)
            if neighbour.may_hide_a_difference:
                return gaps.not_comparable(neighbour.input, neighbour.after.text)
    return None


def _is_caught_by_a_test(result: MutantResult) -> bool:
    """Tell a mutant that fails a test from one that hangs or does not load, which any input would show."""
    return bool(TestId(result.by).name)


def _differs_twice(
    exam: Examination,
    comparison: NearbyComparison,
    edits: dict[str, bytes],
    mutated: TreeTraces,
    variants: list[Variant],
    by_value: bool,
) -> bool:
    """Tell whether a difference on a mutant lasts through new runs of both the change and the mutant.

    A result that varies can look steady by chance, and would then seem to expose every mutant.
    """
    usual = comparison.on_change
    first_looks = [
        (variant, mutated.differences(usual, variant, comparison.assertions, by_value)) for variant in variants
    ]
    differing = [variant for variant, seen_once in first_looks if seen_once]
    if not differing:
        return False
    on_change_again = comparison.results_on(exam.change_with_tests, differing)
    on_change = usual.joined_with(on_change_again)
    on_mutant = mutated.joined_with(comparison.results_on(exam.change_with_tests, differing, edits=edits))
    return any(
        on_change_again.has_ended(variant) and on_mutant.differences(on_change, variant, seen_once, by_value)
        for variant, seen_once in first_looks
        if seen_once and not on_mutant.lacking([variant], times=2)
    )


def _likeliest_first(comparison: NearbyComparison) -> tuple[list[Variant], list[Variant]]:
    """Split the variants in two. Tests mostly miss a bound, so the changed lines' constants go first."""
    borrowed = [planned.variant for planned in comparison.plan if planned.edit == "borrowed"]
    others = [variant for variant in variants_of(comparison.plan) if variant not in borrowed]
    return comparison.ending(borrowed), comparison.ending(others)


def _has_failed(results: list[MutantResult], total: int) -> bool:
    """Tell whether the control can no longer succeed, whatever becomes of the other mutants."""
    unseen = [result for result in results if result.fate == "survived"]
    # A result of the kind "hunk" takes back something new, and every one of those must be caught.
    return any(result.kind == "hunk" for result in unseen) or total - len(unseen) < LEAST_EXPOSED * total


def _has_succeeded(results: list[MutantResult], mutants: list[Mutant]) -> bool:
    """Tell whether the control would succeed even if all the other mutants went unseen."""
    exposed = [result for result in results if result.fate == "caught"]
    covers_every_file = {result.file for result in exposed} == {mutant.file for mutant in mutants}
    undoes_no_more = not any(mutant.undoes for mutant in mutants[len(results) :])
    return covers_every_file and undoes_no_more and len(exposed) >= LEAST_EXPOSED * len(mutants)
