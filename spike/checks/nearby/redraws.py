"""Running a test that draws random numbers many times more, with its own inputs and other seeds.

A die that has lost its six gives the same as the old one for most seeds, so the few runs with other inputs may miss it.
"""

from collections.abc import Sequence
from itertools import cycle, islice

from spike.checks.nearby.cases import Checkpoint, Planned
from spike.model.traces import Trace, Variant


def redraws(traces: Sequence[Trace], checkpoints: Sequence[Checkpoint], first_number: int, count: int) -> list[Planned]:
    """Plan so many variants that change no input, of the tests that draw. A variant's seeds follow from its number."""
    drawing = {trace.test for trace in traces if trace.draws}
    first_of_each: dict[str, Checkpoint] = {}
    for checkpoint in checkpoints:
        if checkpoint.test in drawing and checkpoint.inputs:
            first_of_each.setdefault(checkpoint.test, checkpoint)

    plan = []
    for number, checkpoint in enumerate(islice(cycle(first_of_each.values()), count), first_number):
        given = checkpoint.inputs[0]
        variant = Variant(number, checkpoint.test, [given])
        plan.append(Planned(variant, "near", given.value, given.value, checkpoint.inputs))
    return plan
