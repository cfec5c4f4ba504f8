"""Putting the same variants to the base (the code before the change) and to the change.

A variant is a test with other values for some of its inputs, and each run of one leaves a trace. A trace is *cut short*
if its test hung, or ended the process.
"""

import re
from collections.abc import Sequence

from spike.checks.nearby.cases import Checkpoint, TreeTraces, VariantKey, key_of_trace, key_of_variant
from spike.checks.nearby.tracing import TracedTests
from spike.judge.examination import Examination
from spike.model.traces import AS_WRITTEN, Trace, Variant

_MOST_CONFIRMATIONS = 6
_TIME = re.compile(r"\d+(?::\d\d)+(?:\.\d+)?|\b[12]\d{9,}")  # of day, or since 1970


class BothSides:
    """The traces that the base and the change have left so far."""

    def __init__(self, exam: Examination, tests: TracedTests, checkpoints: Sequence[Checkpoint]) -> None:
        self._tests = tests
        self._checkpoints = checkpoints
        self._base = exam.base_with_tests
        self._change = exam.change_with_tests
        self._is_the_bug_fatal = exam.task.measured.fatal
        # A fix changes many results, each of which must be seen twice. A refactoring should change none.
        self._runs_on_the_change = 2 if exam.task.selectors else 1
        self._traces: dict[str, list[Trace]] = {self._base: [], self._change: []}
        self._tried_patiently: set[VariantKey] = set()

    @property
    def on_base(self) -> TreeTraces:
        """What the base has answered."""
        return TreeTraces(self._tests.source, self._traces[self._base])

    @property
    def on_change(self) -> TreeTraces:
        """What the change has answered."""
        return TreeTraces(self._tests.source, self._traces[self._change])

    def sample(self, variants: list[Variant], seconds: float) -> None:
        """Run as many of these variants as fit into this time on each side."""
        self._traces[self._change] += self._tests.sample(self._change, variants, self._runs_on_the_change, seconds)
        self._traces[self._base] += self._tests.sample(self._base, variants, 1, seconds)
        self._traces[self._change] += self._tests.sample(self._change, self._differing_in_time(variants), 1, seconds)

    def complete(self, variants: list[Variant]) -> None:
        """Run whichever of these variants have not run yet, however long they take."""
        times = self._runs_on_the_change
        self._run(self._change, self.on_change.lacking(variants, times), times)
        self._run(self._base, self.on_base.lacking(variants), 1)
        self._rerun_what_was_cut_short(variants)
        if times == 1:
            self._confirm_differences(variants)
        else:
            self._run(self._change, self._differing_in_time(variants), 1)

    def lacking(self, variants: list[Variant]) -> list[Variant]:
        """List those of these variants that some side has no answer for, or that never showed the test to pass."""
        on_change = self.on_change
        missing = [*on_change.lacking(variants), *self.on_base.lacking(variants)]
        as_written = [variant for variant in variants if variant.number == AS_WRITTEN]
        return missing + list(filter(on_change.is_cut_short, as_written))

    def _run(self, tree: str, variants: list[Variant], times: int) -> None:
        self._traces[tree] += self._tests.run_all(tree, variants, times)

    def _confirm_differences(self, variants: list[Variant]) -> None:
        """Run what differs again, on each side in turn. So the base runs both before and after a run of the change.

        Where any result is seen to vary, two runs may agree by chance, and a difference must last through some more.
        """
        for _ in range(_MOST_CONFIRMATIONS):
            differing = self._differing(self.on_change, self.on_base, variants)
            self._run(self._change, differing, 1)
            self._run(self._base, self._differing(self.on_base, self.on_change, variants), 1)
            sides = (self.on_base, self.on_change)
            if not any(side.varies(variant, self._checkpoints) for side in sides for variant in differing):
                return

    def _differing_in_time(self, variants: list[Variant]) -> list[Variant]:
        """List the variants of a fix that may differ only since a clock ticked, such as a database's or a child's.

        They need a run on the change after that on the base. If the clock did tick, it shows that part to vary.
        """
        on_base = self.on_base
        on_change = self.on_change
        doubtful = []
        for variant in on_change.lacking(variants, times=self._runs_on_the_change + 1):
            differences = on_change.differences(on_base, variant, self._checkpoints)
            times = [
                [_TIME.findall(side.results(checkpoint, variant.number)[0].json) for side in (on_base, on_change)]
                for checkpoint in differences
            ]
            if any(before and after and before != after for before, after in times):
                doubtful.append(variant)
        return doubtful

    def _rerun_what_was_cut_short(self, variants: list[Variant]) -> None:
        """Give more time to a variant that ends on one side only, since that may be due to the machine's load."""
        on_base = self.on_base
        on_change = self.on_change
        # If a test did not even end as it is written, the machine had stalled.
        as_written = [Variant(AS_WRITTEN, variant.test, []) for variant in variants]
        stalled = {variant.test for variant in as_written if on_change.is_cut_short(variant)}
        doubtful = [
            variant
            for variant in variants
            if variant.test in stalled or on_base.is_cut_short(variant) != on_change.is_cut_short(variant)
            if key_of_variant(variant) not in self._tried_patiently
        ]
        self._tried_patiently.update(map(key_of_variant, doubtful))
        self._rerun(self._change, list(filter(on_change.is_cut_short, doubtful)), self._runs_on_the_change)
        if not self._is_the_bug_fatal:
            self._rerun(self._base, list(filter(on_base.is_cut_short, doubtful)), 1)

    def _rerun(self, tree: str, variants: list[Variant], times: int) -> None:
        replaced = set(map(key_of_variant, variants))
        kept = [trace for trace in self._traces[tree] if key_of_trace(trace) not in replaced]
        self._traces[tree] = kept + self._tests.run_all(tree, variants, times, patiently=True)

    def _differing(self, side: TreeTraces, other: TreeTraces, variants: list[Variant]) -> list[Variant]:
        """List the variants that came to their end on one side, and differ from the other's steady result."""
        return [
            variant
            for variant in variants
            if not side.is_cut_short(variant) and side.differences(other, variant, self._checkpoints)
        ]
