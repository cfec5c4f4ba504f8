"""The runs of a refactoring's tests that change no input: each test as it is written, and again with other seeds.

They are all that can be compared of code that takes no input. A die that has lost its six gives the same as the old one
for most seeds, so a test that draws random numbers runs many times more.
"""

from collections.abc import Sequence
from itertools import cycle, islice

from spike.checks.nearby.cases import Checkpoint, Planned
from spike.model.traces import AS_WRITTEN, Trace, Variant


def each_as_written(checkpoints: Sequence[Checkpoint]) -> list[Planned]:
    """Plan each test with its own inputs and the usual seeds."""
    return [_unedited(Variant(AS_WRITTEN, first.test, [])) for first in _first_of_each_test(checkpoints)]


def redraws(traces: Sequence[Trace], checkpoints: Sequence[Checkpoint], first_number: int, count: int) -> list[Planned]:
    """Plan so many variants of the tests that draw. A variant's seeds follow from its number."""
    drawing = {trace.test for trace in traces if trace.draws}
    firsts = [first for first in _first_of_each_test(checkpoints) if first.test in drawing]
    # A run that is given no input at all counts as one that ended too early.
    return [
        _unedited(Variant(number, first.test, first.inputs[:1]))
        for number, first in enumerate(islice(cycle(firsts), count), first_number)
    ]


def _first_of_each_test(checkpoints: Sequence[Checkpoint]) -> list[Checkpoint]:
    by_test: dict[str, Checkpoint] = {}
    for checkpoint in checkpoints:
        by_test.setdefault(checkpoint.test, checkpoint)
    return list(by_test.values())


def _unedited(variant: Variant) -> Planned:
    return Planned(variant, edit="near", old="null", new="null", group=[])
