"""What shows that a change with no red test behaves as the old code did.

The tests must run every changed line, and nearby inputs must give the same results on both sides. That could still be
luck, so there is a *control*: the same tests and inputs must tell small wrong versions of the changed lines apart.

Those wrong versions are the mutants. A nearby input is one of a test's inputs, slightly changed.
"""

from spike.checks.coverage.lines import unexecuted
from spike.checks.kind.files import code_to_compare
from spike.checks.mutation.record import MutantResult
from spike.checks.nearby.examples import behaviour_of, why_not_compared
from spike.checks.nearby.record import Nearby
from spike.judge.facts import Facts, known
from spike.model.text import counted, listing

LEAST_EXPOSED = 0.8  # the share of the control's mutants that must be caught; a few are always equivalent to the code


def why_no_refactoring(facts: Facts) -> str | None:
    """Say why the runs do not show that the changed code behaves as it did. Returns None if they do."""
    if not code_to_compare(facts):
        return None
    options = facts.task.options
    observation = facts.due_observation(Nearby) if options.nearby else None
    behaviour = behaviour_of(observation) if isinstance(observation, Nearby) else None
    if behaviour and behaviour.examples:
        example = behaviour.examples[0]
        return f"`{example.input}` gave `{example.before}` and now gives `{example.after}`, which no test asks for"

    missed = unexecuted_places(facts)
    if missed:
        return f"no test runs {listing(missed)}"
    if observation is None or not options.mutants:
        return "it could not be compared with the old code: --nearby or --mutants is 0"
    if behaviour is None:
        return f"it could not be compared with the old code: {why_not_compared(observation)}"
    return _fault_of_the_control(facts, known(facts.record(Nearby)).control)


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
            return f"no test depends on what is new at {place}: the results are the same with `{mutant.after}`"

    proved = {mutant.file for mutant in exposed}
    unproved = [change.path for change in code_to_compare(facts) if change.path not in proved]
    if unproved:
        return f"no input behaves differently, but the inputs might also miss a mistake in {listing(unproved)}"
    if len(exposed) < LEAST_EXPOSED * (len(exposed) + len(unseen)):
        missed = listing([f"`{mutant.after}`" for mutant in unseen])
        return f"no input behaves differently, but they also miss {counted(len(unseen), 'mutant')}: {missed}"
    return None
