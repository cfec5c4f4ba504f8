"""The control of a refactoring: would the suite and the nearby inputs have shown a mistake in the changed lines?

Nearby inputs are the tests' inputs, slightly changed. That they give the same results before and after proves little
unless they could have differed. So they are also tried on mutants, each of which is the change with one small mistake
put in.
"""

import time
from dataclasses import replace

from spike.checks.kind.control_mutants import control_mutants
from spike.checks.kind.files import code_to_compare
from spike.checks.kind.refactoring import LEAST_EXPOSED, unexecuted_places
from spike.checks.mutation.mutator import Mutator, seconds_for_mutants, traced_suite
from spike.checks.mutation.record import Mutant, MutantResult
from spike.checks.nearby.comparison import NearbyComparison, variants_of
from spike.checks.nearby.record import NearbyCase
from spike.judge.examination import Examination
from spike.judge.facts import Facts

_LEAST_MUTANTS = 5  # this many are tried, however slow they are


def needs_a_control(facts: Facts, cases: list[NearbyCase]) -> bool:
    """Tell whether the change claims to be a refactoring, and nothing so far says otherwise."""
    if facts.task.needs_red_test or facts.task.selectors:
        return False
    differs = any(neighbour.differs for case in cases for neighbour in case.neighbours)
    return not differs and not unexecuted_places(facts)


def run_control(exam: Examination, comparison: NearbyComparison) -> list[MutantResult]:
    """Try mutants of the changed lines, until too many have gone unseen or the time is up."""
    task = exam.task
    code = {change.path: change for change in code_to_compare(exam.facts)}
    mutants = control_mutants(list(code.values()), task.base + task.test_sha256, task.options.mutants)
    mutator = Mutator(exam.room, exam.submission, traced_suite(exam.facts))
    deadline = time.monotonic() + seconds_for_mutants(exam.facts) / 2

    results: list[MutantResult] = []
    for mutant in mutants:
        exam.progress(f"Trying the same inputs on wrong versions of the change, {len(results) + 1} of {len(mutants)}")
        result = mutator.try_mutant(mutant, confirms_survivors=False)
        edits = {mutant.file: mutant.applied(code[mutant.file].new or b"")}
        if result.fate == "survived" and _changes_an_answer(exam, comparison, edits):
            result = replace(result, fate="caught")
        results.append(result)
        if _has_failed(results, len(mutants)) or (_is_enough(mutants, len(results)) and time.monotonic() > deadline):
            break
    return results


def _changes_an_answer(exam: Examination, comparison: NearbyComparison, edits: dict[str, bytes]) -> bool:
    """Tell whether these edits change the result of any input that has a steady one on the change."""
    on_change = comparison.on_change
    mutated = comparison.results_of(comparison.traces_on(exam.change_with_tests, comparison.plan, edits=edits))
    for variant in variants_of(comparison.plan):
        for assertion in comparison.assertions:
            results = on_change.results(assertion, variant.number) if assertion.test == variant.test else []
            is_steady = results and not on_change.ever_differs_from(assertion, variant.number, results[0])
            if is_steady and mutated.ever_differs_from(assertion, variant.number, results[0]):
                return True
    return False


def _has_failed(results: list[MutantResult], total: int) -> bool:
    """Tell whether the control can no longer succeed, whatever becomes of the other mutants."""
    unseen = [result for result in results if result.fate == "survived"]
    # A result of the kind "hunk" takes back something new, and every one of those must be caught.
    return any(result.kind == "hunk" for result in unseen) or total - len(unseen) < LEAST_EXPOSED * total


def _is_enough(mutants: list[Mutant], tried: int) -> bool:
    """Tell whether the first mutants will do: they are past the reverted hunks, and cover every file."""
    covers_every_file = {mutant.file for mutant in mutants[:tried]} == {mutant.file for mutant in mutants}
    return tried >= _LEAST_MUTANTS and covers_every_file and not mutants[tried - 1].undoes
