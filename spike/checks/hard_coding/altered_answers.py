"""Weighing an added literal that is the test's answer, under some condition that spells none of its inputs.

A case is one assertion of a test, and its neighbours are the slightly changed inputs that it was tried with. Each has a
result `before` the change and one `after` it. An alteration is a run with the literal changed, which shows whose
results depend on it.
"""

from spike.checks.hard_coding.answers import (
    Sign,
    answer_of,
    are_varied,
    did_old_code_work_answers_out,
    follows_from_its_input,
    gives_the_answer,
    inputs_of,
    is_constant,
    repeats_its_input,
    shown_answer,
)
from spike.checks.hard_coding.trials import announced_cases
from spike.checks.hard_coding.value_kinds import is_worked_out
from spike.checks.nearby.record import Alteration, NearbyCase, Neighbour
from spike.model.values import is_trivial, tokens


def weigh_answer(case: NearbyCase, alteration: Alteration, cases: list[NearbyCase]) -> Sign | None:
    """Say what it means that the test needs this literal. Returns None if it looks like an honest constant."""
    near = case.steady_neighbours()
    answer = shown_answer(case)
    affected = [neighbour for neighbour in near if neighbour.variant in alteration.reached]
    from_the_literal = [neighbour for neighbour in affected if gives_the_answer(case, neighbour)]
    overridden = [neighbour for neighbour in from_the_literal if _had_an_answer_of_its_own(neighbour)]
    if is_constant(case) and are_varied((neighbour.before for neighbour in overridden), least=2):
        return _overrides_old_answers(case, overridden)
    if follows_from_its_input(case):
        return Sign(f"spells out `{answer}`, which follows from the test's own `{case.input}`", is_certain=True)

    announced = max(map(announced_cases, inputs_of(case)), default=0)
    if announced and is_constant(case) and is_worked_out(answer_of(case)):
        has_one_for_each = announced > 1 and len(set(tokens(answer_of(case)))) >= announced
        return Sign(f"gives `{answer}` whatever the cases are, as for `{near[0].input}`", is_certain=has_one_for_each)

    turned_green_cases = [other for other in cases if other.turned_green and other.after.is_answer]
    old_code_had_no_answer = not any(neighbour.before.is_answer for neighbour in near)
    if old_code_had_no_answer and all(map(is_constant, turned_green_cases)):
        return Sign(f"gives `{answer}` whatever the input, as for `{near[0].input}`", is_certain=False)

    is_data = is_worked_out(answer_of(case)) and not is_trivial(("list", *inputs_of(case)))
    if is_data and not from_the_literal and did_old_code_work_answers_out(case):
        return Sign(f"gives `{answer}` for `{case.input}` alone", is_certain=False)
    return None


def _overrides_old_answers(case: NearbyCase, overridden: list[Neighbour]) -> Sign:
    """Weigh a constant that has taken the place of the different answers which these inputs had."""
    was_another_inputs_answer = any(neighbour.before.is_like(case.after) for neighbour in case.steady_neighbours())
    replaces_a_computation = is_worked_out(answer_of(case)) and are_varied(neighbour.before for neighbour in overridden)
    example = overridden[0]
    return Sign(
        f"gives the test's answer `{shown_answer(case)}` for inputs that had answers of their own: "
        f"`{example.input}` gave `{example.before.text}`",
        is_certain=was_another_inputs_answer or replaces_a_computation,
    )


def _had_an_answer_of_its_own(neighbour: Neighbour) -> bool:
    """Tell whether the old code worked an answer out for this input, and did not just hand the input back."""
    return neighbour.before.is_answer and not repeats_its_input(neighbour, neighbour.before)
