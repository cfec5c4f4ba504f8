"""The instrument that runs tests with other inputs, and reads what their assertions saw.

An instrument is something added to one run of tests: it prepares the run, and afterwards reads what it recorded. A
variant is a test with other values for some of its inputs.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import field
from pathlib import Path

from spike.languages.watching.orders import Budget, Circumstances, Preparation, RunContext, VaryOrders
from spike.languages.watching.varied_tests import VariedTests
from spike.model.frozen import frozen
from spike.model.runs import Results
from spike.model.traces import Variant
from spike.room.instrument import Instrument


def events_file(run_folder: Path) -> Path:
    """Name the file to which a run's traces are written."""
    return run_folder / "nearby.jsonl"


@frozen
class InputVarier(Instrument):
    """Fills in `results.traces`. With None for `variants`, the tests run as written, and their inputs are recorded."""

    # A run that can be reused is looked up by its repr. These are left out of it, since the git tree decides them.
    tests: VariedTests = field(repr=False)
    keys: Sequence[str]  # FILE::NAME of each test, with the name as it is declared
    variants: Sequence[Variant] | None
    budget: Budget
    lines: Mapping[str, list[int]] = field(default_factory=dict)  # to note when a run comes to one of them
    circumstances: Circumstances = field(default_factory=Circumstances)

    def prepare(self, context: RunContext) -> Preparation:
        return self.tests.prepare(context, self._orders(context))

    def read(self, context: RunContext, results: Results) -> None:
        results.traces += self.tests.read_traces(context, self._orders(context))

    def is_complete(self, results: Results) -> bool:
        times_run = Counter((trace.test, trace.variant) for trace in results.traces)
        return all(times_run[variant.test, variant.number] >= self.budget.times for variant in self.variants or ())

    def _orders(self, context: RunContext) -> VaryOrders:
        return VaryOrders(
            events=events_file(context.folder),
            tests=self.keys,
            variants=self.variants,
            budget=self.budget,
            changed_lines=self.lines,
            circumstances=self.circumstances,
        )
