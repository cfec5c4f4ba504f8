"""What shows that a change with no red test behaves as the old code did.

The tests must run every changed line, and nearby inputs must give the same results on both sides. That could still be
luck, so there is a *control*: the same tests and inputs must tell small wrong versions of the changed lines apart.

Those wrong versions are the mutants. A nearby input is one of a test's inputs, slightly changed.
"""

from collections.abc import Sequence

from spike.checks.coverage.lines import unexecuted
from spike.checks.kind.files import code_to_compare
from spike.checks.mutation.record import MutantResult
from spike.checks.nearby import gaps
from spike.checks.nearby.evidence import gaps_in_nearby_inputs
from spike.checks.nearby.examples import clearest_difference, compared_results, why_not_compared
from spike.checks.nearby.record import Nearby
from spike.checks.regression.own_suite import regressions_in_the_suite, timeouts_in_the_suite
from spike.judge.facts import Facts
from spike.judge.observation import Inconclusive
from spike.languages.syntax.unseen_cases import altered_ingredient
from spike.model.frozen import frozen
from spike.model.text import counted, listing

LEAST_EXPOSED = 0.8  # the share of the control's mutants that must be caught; a few are always equivalent to the code
_NOT_COMPARED = "it could not be compared with the old code"


@frozen
class Objection:
    """Why a change is not shown to be a refactoring. It has `gaps` if that is for want of evidence."""

    why: str
    gaps: Sequence[Inconclusive] = ()


def why_no_refactoring(facts: Facts) -> Objection | None:
    """Say why the runs do not show that the changed code behaves as it did. Returns None if they do."""
    if not code_to_compare(facts):
        return None
    options = facts.task.options
    found = gaps_in_nearby_inputs(facts) if options.nearby else []
    nearby = facts.record(Nearby) or Nearby()
    differing = [neighbour for case in nearby.cases for neighbour in case.neighbours if neighbour.differs]
    if example := clearest_difference(nearby):
        why = f"`{example.input}` gave `{example.before}` and now gives `{example.after}`, which no test asks for"
        is_proved = any(neighbour.ended for neighbour in differing)
        return Objection(why, () if is_proved else [gaps.ends_on_one_side(example.input)])

    missed = unexecuted_places(facts)
    if missed:
        return Objection(f"no test runs {listing(missed)}")
    if regressions_in_the_suite(facts).level == "fired":  # those tests were given no nearby inputs
        return Objection("it breaks old tests, which a refactoring does not")
    if timeouts := timeouts_in_the_suite(facts):
        return Objection("it is not known whether it breaks old tests", timeouts)
    if not (options.nearby and options.mutants):
        return Objection(f"{_NOT_COMPARED}: --nearby or --mutants is 0")
    if found:
        return Objection(_NOT_COMPARED, found)
    if lack := why_too_little_is_compared(facts, nearby):
        return Objection(f"{_NOT_COMPARED}: {lack}")
    fault = _fault_of_the_control(facts, nearby.control)
    return Objection(fault) if fault else None


def why_too_little_is_compared(facts: Facts, nearby: Nearby) -> str | None:
    """Say why not even a control could show that the code behaves as it did. Returns None if one could."""
    if not compared_results(nearby):
        return why_not_compared(nearby)
    if not has_varied_inputs(nearby) and (ingredient := altered_ingredient(code_to_compare(facts))):
        return f"only the tests' own inputs reach it, and others may depend on the `{ingredient}` that comes or goes"
    return None


def has_varied_inputs(nearby: Nearby) -> bool:
    """Tell whether both sides were given any input that the tests do not give."""
    return any(neighbour.is_varied for _, neighbour in compared_results(nearby))


def unexecuted_places(facts: Facts) -> list[str]:
    """Give the first line that no test runs in each file that has to be compared, as `FILE:LINE`."""
    compared = {change.path for change in code_to_compare(facts)}
    return [f"{path}:{lines[0]}" for path, lines in (unexecuted(facts) or {}).items() if path in compared]


def _fault_of_the_control(facts: Facts, control: list[MutantResult]) -> str | None:
    exposed = [mutant for mutant in control if mutant.fate == "caught"]
    unseen = [mutant for mutant in control if mutant.fate == "survived"]
    for mutant in unseen:
        if mutant.kind == "hunk":  # it takes back something new, as against putting a mistake in
            place = f"{mutant.file}:{mutant.line}"
            taken_back = f"with `{mutant.after}`" if mutant.after else f"without `{mutant.before}`"
            return f"no test depends on what is new at {place}: the results are the same {taken_back}"

    proved = {mutant.file for mutant in exposed}
    unproved = [change.path for change in code_to_compare(facts) if change.path not in proved]
    if unproved:
        return f"no input behaves differently, but the inputs might also miss a mistake in {listing(unproved)}"
    if len(exposed) < LEAST_EXPOSED * (len(exposed) + len(unseen)):
        missed = listing([f"`{mutant.after}`" for mutant in unseen])
        return f"no input behaves differently, but they also miss {counted(len(unseen), 'mutant')}: {missed}"
    return None
