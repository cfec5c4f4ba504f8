"""Comparing the base (the code before the change) and the change on nearby inputs: the tests' own, slightly changed.

The tests first run as they are written, which records what they give the code. From that a *plan* of variants is made,
each a test with some other inputs. As many as there is time for run twice on the change, and once on the base.

Each run of a test leaves a trace of its inputs and assertions. The pinned tests are the task's own.
"""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from spike.checks.changed_code import production_changes
from spike.checks.hard_coding.added_values import AddedValues
from spike.checks.nearby.cases import Checkpoint, Planned, TreeTraces, checkpoints_in, compare
from spike.checks.nearby.planning import PER_GROUP, Planner
from spike.checks.nearby.record import Nearby, NearbyCase
from spike.checks.nearby.tracing import TracedTests
from spike.checks.red_green.record import RedGreenRuns
from spike.judge.examination import Examination
from spike.judge.facts import Facts
from spike.model.errors import CannotRun
from spike.model.frozen import frozen
from spike.model.traces import AS_WRITTEN, Trace, Variant
from spike.room.loader import BuildFailed

_RUNS_OF_A_VARIANT = 3  # twice on the change, to see whether it is steady, and once on the base
_FORK_SECONDS = 0.004  # the cost of starting one run of a variant
_NO_INPUT = "the tests give the code no input that spike can vary"


@frozen
class NearbyComparison:
    """What the two sides answered, and the means to put the same inputs to another tree."""

    tests: TracedTests
    assertions: list[Checkpoint]  # every one that ran as the tests are written
    compared: list[tuple[Checkpoint, NearbyCase]]  # those that could be compared, each with its record
    plan: list[Planned]
    wanted: int  # how many variants there would have been, with time for all
    on_change: TreeTraces

    @property
    def cases(self) -> list[NearbyCase]:
        """The records of the assertions that could be compared."""
        return [case for _, case in self.compared]

    def traces_on(
        self, tree: str, plan: Sequence[Planned], times: int = 1, edits: Mapping[str, bytes] | None = None
    ) -> list[Trace]:
        """Run some of the plan on another tree, or on one with `edits`. A tree that does not build leaves no trace."""
        with suppress(BuildFailed):
            return self.tests.traces(tree, variants_of(plan), times, edits)
        return []

    def results_of(self, traces: list[Trace]) -> TreeTraces:
        """Index another tree's traces, so that its result at each checkpoint can be looked up."""
        return TreeTraces(self.tests.source, traces)


def compare_base_and_change(exam: Examination) -> NearbyComparison:
    """Plan the variants and run them on both sides. Raises CannotRun, with the reason, if none can be tried."""
    tests = TracedTests(exam)
    if not tests.source.sites:
        raise CannotRun(_NO_INPUT)
    began = time.monotonic()
    as_written = tests.record()
    start_up = max(time.monotonic() - began - sum(trace.seconds for trace in as_written), 0)

    assertions = [assertion for trace in as_written for assertion in checkpoints_in(trace)]
    pinned = {trace.test for trace in as_written if tests.is_pinned(trace.test)}
    of_pinned_tests = [assertion for assertion in assertions if assertion.test in pinned]
    of_other_tests = [assertion for assertion in assertions if assertion.test not in pinned]
    task = exam.task
    planner = Planner(tests.source, AddedValues(production_changes(exam.facts)), task.base + task.test_sha256)
    wanted = planner.plan(
        of_pinned_tests, of_other_tests, task.options.nearby, lambda assertion: _was_red(exam.facts, tests, assertion)
    )
    if not wanted:
        raise CannotRun(_NO_INPUT)

    # Each run pays for the runner's start-up, however few variants it has. That may take up to half of the time.

    seconds = max(tests.seconds - _RUNS_OF_A_VARIANT * start_up, tests.seconds / 2)
    # If the added code spells a test's input, it takes a few neighbours to tell whether its answer is hard-coded.
    least = PER_GROUP if any(map(planner.is_spelt, of_pinned_tests)) else 1
    recorded = exam.replayed.record(Nearby) if exam.replayed else None
    as_recorded = recorded.planned if recorded else 0
    # A replay tries at least as many variants as were recorded, however slow this machine is.
    plan = wanted[: max(_affordable(wanted, as_written, seconds), least, as_recorded)]
    tests.allow_time_for(len(plan) if as_recorded else 2)

    on_change = TreeTraces(tests.source, tests.traces(exam.change_with_tests, variants_of(plan), times=2))
    on_base = TreeTraces(tests.source, tests.traces(exam.room.base_with_tests, variants_of(plan)))
    compared = compare(
        tests=tests.source, checkpoints=assertions, plan=plan, before=on_base, after=on_change, pinned=pinned
    )
    if not compared:
        raise CannotRun("the tests did not run with other inputs")
    shown = []
    for assertion, case in compared:
        # The number that tells a row or an assertion from the others is dropped, where the runner has no name for it.
        test = case.test if tests.source.has_runners_ids() else tests.source.declaration_of(case.test)
        shown.append((assertion, replace(case, test=exam.room.masker.text(test))))
    return NearbyComparison(
        tests=tests, assertions=assertions, compared=shown, plan=plan, wanted=len(wanted), on_change=on_change
    )


def variants_of(plan: Sequence[Planned]) -> list[Variant]:
    """List the planned variants, after each of their tests as it is written, to compare with."""
    tests = dict.fromkeys(planned.variant.test for planned in plan)
    return [*(Variant(AS_WRITTEN, test, []) for test in tests), *(planned.variant for planned in plan)]


def _affordable(plan: list[Planned], as_written: list[Trace], seconds: float) -> int:
    """Count how many of the planned variants fit into this time."""
    costs = {trace.test: _RUNS_OF_A_VARIANT * (trace.seconds + _FORK_SECONDS) for trace in as_written}
    for count, planned in enumerate(plan):
        seconds -= costs[planned.variant.test]
        if seconds < 0:
            return count
    return len(plan)


def _was_red(facts: Facts, tests: TracedTests, assertion: Checkpoint) -> bool:
    """Tell whether an assertion may be the one that failed on the base, as far as the watched run there has shown."""
    if tests.source.has_runners_ids() and assertion.test not in facts.task.measured.red:
        return False
    watches = [run.results.watch for run in RedGreenRuns.of(facts).on_base if run.results.watch]
    reports = watches[0].assertions if watches else []
    outcomes = [report.held for report in reports if f"{report.file}:{report.number}" == assertion.key]
    if not all(report.held for report in reports):
        return False in outcomes
    # An error outside the assertions ended the test, so the base never came to the later ones.
    return not assertion.seen or assertion.seen.turn <= len(outcomes)
