"""Comparing runs of the same tests on two git trees, such as the base and the change, assertion by assertion.

A variant is a test with other values for some of its inputs. A trace records one run of it: each input that the test
gave the code (a `Given`), and each assertion that ran (a `Seen`).
"""

import json
from collections.abc import Collection, Iterable
from dataclasses import replace

from spike.checks.nearby.record import NOT_GIVEN, Edit, NearbyCase, Neighbour, Result
from spike.checks.nearby.results import for_the_record, result_of_error, result_of_value, steady_result
from spike.languages.watching.varied_tests import RAISES_NOTHING, VariedTests
from spike.model.frozen import frozen
from spike.model.traces import AS_WRITTEN, Error, Given, Seen, Trace, Variant

_NOT_REACHED = Result("is not reached", json.dumps(("repr", "is not reached")))
_ENDS_WELL = Result(RAISES_NOTHING, json.dumps(("repr", RAISES_NOTHING)))

VariantKey = tuple[str, int]


@frozen
class Checkpoint:
    """A place where a test sees what its inputs led to: one run of an assertion, or the end of the test."""

    test: str
    seen: Seen | None  # None for the end of the test
    inputs: list[Given]  # the latest that were given in a row; checkpoints with none between them share this list
    earlier: list[Given]  # all the inputs that were given before those

    @property
    def key(self) -> str | None:
        """Its assertion, as FILE:NUMBER."""
        return self.seen.assertion if self.seen else None


@frozen
class Planned:
    """A variant, and the edit that made it: `old` became `new`, both as JSON."""

    variant: Variant
    edit: Edit
    old: str
    new: str
    group: list[Given]  # the `inputs` of the checkpoint for which it was made; empty if it edits nothing


class TreeTraces:
    """The traces of one tree. A variant that ran twice has two."""

    def __init__(self, tests: VariedTests, traces: Iterable[Trace]) -> None:
        self._tests = tests
        self._traces: dict[VariantKey, list[_IndexedTrace]] = {}
        for trace in traces:
            self._traces.setdefault(key_of_trace(trace), []).append(_IndexedTrace(trace))

    def lacking(self, variants: Iterable[Variant], times: int = 1) -> list[Variant]:
        """List the variants that have not run so many times. One that was cut short is not run a second time."""
        return [
            variant
            for variant in variants
            if len(self._traces.get(key_of_variant(variant), ())) < times and not self.is_cut_short(variant)
        ]

    def is_cut_short(self, variant: Variant) -> bool:
        """Tell whether a run of this variant hung, or ended the process."""
        return any(is_cut_short(indexed.trace) for indexed in self._traces.get(key_of_variant(variant), ()))

    def has_ended(self, variant: Variant) -> bool:
        """Tell whether this variant ran, and came to its end each time."""
        return key_of_variant(variant) in self._traces and not self.is_cut_short(variant)

    def traces_of(self, variant: Variant) -> list[Trace]:
        """List the runs of this variant."""
        return [indexed.trace for indexed in self._traces.get(key_of_variant(variant), ())]

    def joined_with(self, later: "TreeTraces") -> "TreeTraces":
        """Add further runs on the same tree."""
        all_runs = [*self._traces.values(), *later._traces.values()]
        return TreeTraces(self._tests, [indexed.trace for runs in all_runs for indexed in runs])

    def results(self, checkpoint: Checkpoint, variant: int = AS_WRITTEN) -> list[Result]:
        """List what each run of this variant showed at a checkpoint."""
        return [self._result_in(trace, checkpoint) for trace in self._traces.get((checkpoint.test, variant), ())]

    def steady_result(self, checkpoint: Checkpoint, variant: int = AS_WRITTEN) -> Result | None:
        """Give the parts of a result on which all the runs of this variant agree. Returns None if there are none."""
        return steady_result(self._tests.notation, self.results(checkpoint, variant))

    def ever_differs_from(self, checkpoint: Checkpoint, variant: int, result: Result) -> bool:
        """Tell whether any run of this variant showed something other than that result."""
        return any(shown.differs_from(result) for shown in self.results(checkpoint, variant))

    def is_steady(self, checkpoint: Checkpoint, variant: int = AS_WRITTEN) -> bool:
        """Tell whether all the runs of this variant showed the same at a checkpoint, at least in part."""
        return not self.results(checkpoint, variant) or self.steady_result(checkpoint, variant) is not None

    def varies(self, variant: Variant, checkpoints: Iterable[Checkpoint]) -> bool:
        """Tell whether two runs of this variant differ in any part, at any of these checkpoints."""
        runs = (
            self.results(checkpoint, variant.number) for checkpoint in checkpoints if checkpoint.test == variant.test
        )
        return any(result.differs_from(results[0]) for results in runs for result in results[1:])

    def differences(
        self, other: "TreeTraces", variant: Variant, checkpoints: Iterable[Checkpoint], by_value: bool = False
    ) -> list[Checkpoint]:
        """List the checkpoints where this variant differs from another tree, in a part that is steady on both.

        With `by_value`, it is not enough that the assertion holds on one tree only.
        """
        differing = []
        for checkpoint in checkpoints:
            there = other.steady_result(checkpoint, variant.number) if checkpoint.test == variant.test else None
            here = self.steady_result(checkpoint, variant.number) if there else None
            if here and there and (replace(here, held=None) if by_value else here).differs_from(there):
                differing.append(checkpoint)
        return differing

    def _result_in(self, indexed: "_IndexedTrace", checkpoint: Checkpoint) -> Result:
        trace = indexed.trace
        if seen := indexed.counterpart_of(checkpoint):
            observed = self._tests.observed(seen)
            if isinstance(observed, Error):
                return result_of_error(observed)
            return result_of_value(self._tests.notation, observed, seen.held)
        awaits_an_input = trace.variant != AS_WRITTEN and checkpoint.inputs
        if awaits_an_input and not any(isinstance(event, Given) for event in trace.events):
            return NOT_GIVEN
        if trace.error:
            return result_of_error(trace.error)
        return _NOT_REACHED if checkpoint.seen else _ENDS_WELL


def key_of_variant(variant: Variant) -> VariantKey:
    """Name a variant by its test and its number."""
    return variant.test, variant.number


def key_of_trace(trace: Trace) -> VariantKey:
    """Name the variant that left a trace."""
    return trace.test, trace.variant


def is_cut_short(trace: Trace) -> bool:
    """Tell whether a test never reported its end. Its error then has no name."""
    return trace.error is not None and not trace.error.name


def is_passing_trace(trace: Trace) -> bool:
    """Tell whether a test came to its end with every assertion holding."""
    return not trace.error and all(event.held for event in trace.events if isinstance(event, Seen))


def checkpoints_in(trace: Trace) -> list[Checkpoint]:
    """List a trace's checkpoints. Its end is one only if inputs were given after the last assertion."""
    checkpoints = []
    earlier: list[Given] = []
    inputs: list[Given] = []
    follows_an_input = False
    for event in trace.events:
        if isinstance(event, Seen):
            checkpoints.append(Checkpoint(trace.test, event, inputs, earlier))
        elif follows_an_input:
            inputs.append(event)
        else:
            earlier = earlier + inputs
            inputs = [event]
        follows_an_input = isinstance(event, Given)
    if follows_an_input:
        checkpoints.append(Checkpoint(trace.test, None, inputs, earlier))
    return checkpoints


def cases_as_written(
    tests: VariedTests, checkpoints: list[Checkpoint], before: TreeTraces, after: TreeTraces, pinned: Collection[str]
) -> list[tuple[Checkpoint, NearbyCase]]:
    """Make a case, with no neighbours, of each checkpoint that follows some input and has a result on both trees."""
    cases = []
    for checkpoint in checkpoints:
        if not checkpoint.inputs:
            continue
        if case := _Comparer(tests, checkpoint, before, after).case_as_written(checkpoint.test in pinned):
            cases.append((checkpoint, case))
    return cases


def compare(
    tests: VariedTests,
    checkpoints: list[Checkpoint],
    plan: list[Planned],
    before: TreeTraces,
    after: TreeTraces,
    pinned: Collection[str],
) -> list[tuple[Checkpoint, NearbyCase]]:
    """Make a case of each checkpoint that some variant says something of."""
    plan_by_test: dict[str, list[Planned]] = {}
    for planned in plan:
        plan_by_test.setdefault(planned.variant.test, []).append(planned)

    cases = []
    for checkpoint in checkpoints:
        if checkpoint.test not in plan_by_test:
            continue
        comparer = _Comparer(tests, checkpoint, before, after)
        if case := comparer.case(plan_by_test[checkpoint.test], is_pinned=checkpoint.test in pinned):
            cases.append((checkpoint, case))
    return cases


def expected_json(tests: VariedTests, checkpoint: Checkpoint) -> str:
    """Give the value that the test expects at a checkpoint. It is null for an error, and at the end of a test."""
    expected = tests.expected(checkpoint.seen) if checkpoint.seen else None
    return json.dumps(None if isinstance(expected, Error) else expected)


class _IndexedTrace:
    """A trace in which an assertion's run can be looked up."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self._seen = {(event.assertion, event.turn): event for event in trace.events if isinstance(event, Seen)}

    def counterpart_of(self, checkpoint: Checkpoint) -> Seen | None:
        return self._seen.get((checkpoint.seen.assertion, checkpoint.seen.turn)) if checkpoint.seen else None


class _Comparer:
    """Compares two trees at one checkpoint."""

    def __init__(self, tests: VariedTests, checkpoint: Checkpoint, before: TreeTraces, after: TreeTraces) -> None:
        self._tests = tests
        self._checkpoint = checkpoint
        self._before = before
        self._after = after
        # These are the results with the test's own inputs.
        self._usual_before = self._shown_by(before, AS_WRITTEN)
        self._usual_after = self._shown_by(after, AS_WRITTEN)
        self._is_usually_steady = after.is_steady(checkpoint)

    def case_as_written(self, is_pinned: bool) -> NearbyCase | None:
        """Record this checkpoint with the test's own inputs. Returns None if some tree has no result for it."""
        if not (self._usual_before and self._usual_after) or self._usual_after is _NOT_REACHED:
            return None
        checkpoint = self._checkpoint
        before, after = for_the_record(self._tests.notation, self._usual_before, self._usual_after)
        return NearbyCase(
            test=checkpoint.test,
            pinned=is_pinned,
            input=self._tests.call(checkpoint.key, checkpoint.inputs),
            inputs=[given.value for given in checkpoint.inputs if not self._tests.sites[given.site].is_set_up],
            answer=expected_json(self._tests, checkpoint),
            before=before,
            after=after,
        )

    def case(self, plan: list[Planned], is_pinned: bool) -> NearbyCase | None:
        """Record this checkpoint with its variants' results. Returns None if there is nothing to compare."""
        case = self.case_as_written(is_pinned)
        neighbours = list(filter(None, map(self._neighbour, plan))) if case else []
        return replace(case, neighbours=neighbours) if case and neighbours else None

    def _shown_by(self, side: TreeTraces, variant: int) -> Result | None:
        """Give the steady part of a side's result, or its first result if no part is steady, or None if it has none."""
        results = side.results(self._checkpoint, variant)
        return steady_result(self._tests.notation, results) or next(iter(results), None)

    def _neighbour(self, planned: Planned) -> Neighbour | None:
        """Compare a variant's results here. Returns None if the variant says nothing about this checkpoint.

        It counts if it varies this checkpoint's own inputs, or if it varies earlier ones and that changes the result
        here. One that edits nothing counts at every checkpoint.
        """
        checkpoint = self._checkpoint
        number = planned.variant.number
        before = self._shown_by(self._before, number)
        after = self._shown_by(self._after, number)
        if not (before and after) or after == NOT_GIVEN:
            return None
        if before.differs_from(after) and self._before.has_ended(planned.variant):
            # If any run on the base agrees with the change, the others differ by chance.
            before = next(filter(after.is_like, self._before.results(checkpoint, number)), before)
        edits_other_inputs = planned.group and planned.group is not checkpoint.inputs
        if edits_other_inputs and not self._is_affected_by_earlier_inputs(planned, before, after):
            return None

        inputs = checkpoint.inputs + planned.variant.inputs
        is_steady = self._is_usually_steady and self._after.is_steady(checkpoint, number)
        before, after = for_the_record(self._tests.notation, before, after)
        return Neighbour(
            variant=number,
            edit=planned.edit,
            old=planned.old,
            new=planned.new,
            input=self._tests.call(checkpoint.key, inputs),
            before=before,
            after=after,
            steady=is_steady,
            ended=self._before.has_ended(planned.variant) and self._after.has_ended(planned.variant),
        )

    def _is_affected_by_earlier_inputs(self, planned: Planned, before: Result, after: Result) -> bool:
        """Tell whether a variant of earlier inputs changes what this checkpoint shows on either tree."""
        if planned.group[0] not in self._checkpoint.earlier or not after.is_answer:
            return False
        return _differs_from_usual(self._usual_before, before) or _differs_from_usual(self._usual_after, after)


def _differs_from_usual(usual: Result | None, varied: Result) -> bool:
    # An assertion that the run never came to says nothing of its own.
    return usual is not None and varied is not _NOT_REACHED and varied.differs_from(usual)
