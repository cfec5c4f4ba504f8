"""Some tests that can be given other inputs: what the check on nearby inputs asks of them.

A *nearby* input is one of a test's inputs, slightly changed, and a *variant* is the test with such inputs. A *trace*
records one run: each input that it gave (`Given`) and each assertion that it ran (`Seen`).
"""

from collections.abc import Mapping, Sequence

from spike.languages.watching.notation import Notation
from spike.languages.watching.orders import Preparation, RunContext, VaryOrders
from spike.languages.watching.pasted_tests import Occasion, PastedTest
from spike.languages.watching.records import Site
from spike.model.traces import Error, Given, Seen, Trace, Variant
from spike.model.values import Value

LONGEST_CALL = 160
RAISES_NOTHING = "raises nothing"
# A variable or column that holds an answer, such as `want`, `expected_total` or `EXP`.
EXPECTED_NAME = r"(?i)(?:^|[^a-z])(?:expect\w*|exp|want\w*|golden|answer)(?:$|_)"


class VariedTests:
    """The source of some tests. As it stands it has no inputs, which suits a language that cannot be varied.

    An `assertion` is named as in `Seen`, and is None for the end of its test.
    """

    def __init__(self, sites: Mapping[str, Site], notation: Notation) -> None:
        self.sites = sites  # by the keys that `Given` has
        self.notation = notation

    # Running them

    def as_written(self) -> list[Trace] | None:
        """Read from the source what each test gives and asserts. Returns None if a run has to record that."""
        return None

    def can_run(self, variant: Variant) -> bool:
        """Tell whether the test can be given these inputs at all."""
        return True

    def prepare(self, context: RunContext, orders: VaryOrders) -> Preparation:
        """Say what must be in place for a run of these variants."""
        return Preparation()

    def read_traces(self, context: RunContext, orders: VaryOrders) -> list[Trace]:
        """Read the traces that such a run has left."""
        return []

    # Understanding a trace

    def expected_sites(self) -> set[str]:
        """Name the sites that, as far as is known by now, serve only what the tests expect."""
        return set()

    def with_inputs_alone(self, recorded: Sequence[Trace]) -> list[Trace]:
        """Drop from the traces of the tests as written the values that are no inputs, such as the expected ones."""
        return list(recorded)

    def correct_operands(self, on_base: Sequence[Trace], on_change: Sequence[Trace]) -> bool:
        """Learn from the tests as written which operands the change alters. Returns whether any was mistaken."""
        return False

    def observed(self, seen: Seen) -> Value | Error:
        """Tell what an assertion got from the code under test."""
        raise NotImplementedError

    def expected(self, seen: Seen) -> Value | Error:
        """Tell what an assertion expects, given a run in which it held."""
        return self.observed(seen)

    def declaration_of(self, test: str) -> str:
        """Drop from a trace's test the brackets that tell its row or assertion from the others."""
        return test.rpartition("[")[0]

    def has_runners_ids(self) -> bool:
        """Tell whether a trace names its test as the runner does. Otherwise its last brackets are spike's own."""
        return False

    # Showing it

    def call(self, assertion: str | None, inputs: list[Given]) -> str:
        """Write a line that shows what was asked of the code. The last of `inputs` is the one to show."""
        raise NotImplementedError

    def example(self, occasion: Occasion) -> PastedTest | None:
        """Write a test that gives these inputs and asserts their result. Returns None if it cannot be written."""
        return None
