"""The instrument that runs tests with other inputs, and reads what their assertions saw."""

from collections.abc import Mapping, Sequence
from dataclasses import field

from spike.languages.watching.orders import Budget, Preparation, RunContext, VaryOrders
from spike.languages.watching.varied_tests import VariedTests
from spike.model.frozen import frozen
from spike.model.runs import Results
from spike.model.traces import Variant
from spike.room.instrument import Instrument


@frozen
class InputVarier(Instrument):
    """Fills in `results.traces`. With None for `variants`, the tests run as written, and their inputs are recorded."""

    tests: VariedTests = field(repr=False)  # a shared run is found by its repr, and the tree decides these
    keys: Sequence[str]  # FILE::NAME of each test, with the name as it is declared
    variants: Sequence[Variant] | None
    budget: Budget
    lines: Mapping[str, list[int]] = field(default_factory=dict)  # to note whether a test reaches one of them

    def prepare(self, context: RunContext) -> Preparation:
        return self.tests.prepare(context, self._orders(context))

    def read(self, context: RunContext, results: Results) -> None:
        results.traces += self.tests.read_traces(context, self._orders(context))

    def _orders(self, context: RunContext) -> VaryOrders:
        return VaryOrders(context.folder / "nearby.jsonl", self.keys, self.variants, self.budget, self.lines)
