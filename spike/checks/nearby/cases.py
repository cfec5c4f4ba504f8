"""Comparing runs of the same tests on two git trees, such as the base and the change, assertion by assertion.

A variant is a test with other values for some of its inputs. A trace records one run of it: each input that the test
gave the code (a `Given`), and each assertion that ran (a `Seen`).
"""

import json
from collections.abc import Collection, Iterable
from dataclasses import replace

from spike.checks.nearby.record import NOT_GIVEN, Edit, NearbyCase, Neighbour, Result
from spike.languages.watching.notation import Notation
from spike.languages.watching.varied_tests import RAISES_NOTHING, Expectation, VariedTests
from spike.model.abridging import abridged
from spike.model.frozen import frozen
from spike.model.text import code_line
from spike.model.traces import AS_WRITTEN, Error, Given, Seen, Trace, Variant
from spike.model.values import Value

_LONGEST_RESULT = 200
_LONGEST_EXAMPLE = 20_000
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
    group: list[Given]  # the `inputs` of the checkpoint for which it was made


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

    def results(self, checkpoint: Checkpoint, variant: int = AS_WRITTEN) -> list[Result]:
        """List what each run of this variant showed at a checkpoint."""
        return [self._result_in(trace, checkpoint) for trace in self._traces.get((checkpoint.test, variant), ())]

    def ever_differs_from(self, checkpoint: Checkpoint, variant: int, result: Result) -> bool:
        """Tell whether any run of this variant showed something other than that result."""
        return any(not shown.is_like(result) for shown in self.results(checkpoint, variant))

    def is_steady(self, checkpoint: Checkpoint, variant: int = AS_WRITTEN) -> bool:
        """Tell whether all the runs of this variant showed the same at a checkpoint."""
        return _are_alike(self.results(checkpoint, variant))

    def differences(self, other: "TreeTraces", variant: Variant, checkpoints: Iterable[Checkpoint]) -> list[Checkpoint]:
        """List the checkpoints where this variant showed something else than it steadily did on another tree."""
        differing = []
        for checkpoint in checkpoints:
            there = other.results(checkpoint, variant.number) if checkpoint.test == variant.test else []
            if there and _are_alike(there) and self.ever_differs_from(checkpoint, variant.number, there[0]):
                differing.append(checkpoint)
        return differing

    def _result_in(self, indexed: "_IndexedTrace", checkpoint: Checkpoint) -> Result:
        trace = indexed.trace
        if seen := indexed.counterpart_of(checkpoint):
            observed = self._tests.observed(seen)
            return (
                result_of_error(observed)
                if isinstance(observed, Error)
                else result_of_value(self._tests.notation, observed)
            )
        if trace.variant != AS_WRITTEN and not any(isinstance(event, Given) for event in trace.events):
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


def result_of_value(notation: Notation, value: Value) -> Result:
    """Make the result of code that gave this value."""
    return Result(code_line(notation.write(value), _LONGEST_RESULT), json.dumps(abridged(value)))


def result_of_error(error: Error) -> Result:
    """Make the result of code that raised this error."""
    text = f"raises {error.name}: {error.message}".removesuffix(": ") if error.name else error.message
    return Result(code_line(text, _LONGEST_RESULT), error=error.name, place=error.place)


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
        self._usual_before = before.results(checkpoint)
        self._usual_after = after.results(checkpoint)

    def case_as_written(self, is_pinned: bool) -> NearbyCase | None:
        """Record this checkpoint with the test's own inputs. Returns None if some tree has no result for it."""
        if not self._has_usual_results():
            return None
        checkpoint = self._checkpoint
        return NearbyCase(
            test=checkpoint.test,
            pinned=is_pinned,
            input=self._tests.call(checkpoint.key, checkpoint.inputs),
            inputs=[given.value for given in checkpoint.inputs if not self._tests.sites[given.site].is_set_up],
            answer=expected_json(self._tests, checkpoint),
            before=self._usual_before[0],
            after=self._usual_after[0],
        )

    def case(self, plan: list[Planned], is_pinned: bool) -> NearbyCase | None:
        """Record this checkpoint with its variants' results. Returns None if there is nothing to compare."""
        neighbours = list(filter(None, map(self._neighbour, plan))) if self._has_usual_results() else []
        case = self.case_as_written(is_pinned) if neighbours else None
        return replace(case, neighbours=neighbours) if case else None

    def _has_usual_results(self) -> bool:
        return bool(self._usual_before and self._usual_after) and self._usual_after[0] is not _NOT_REACHED

    def _neighbour(self, planned: Planned) -> Neighbour | None:
        """Compare a variant's results here. Returns None if the variant says nothing about this checkpoint.

        It counts if it varies this checkpoint's own inputs, or if it varies earlier ones and that changes the result
        here.
        """
        checkpoint = self._checkpoint
        results_before = self._before.results(checkpoint, planned.variant.number)
        results_after = self._after.results(checkpoint, planned.variant.number)
        if not (results_before and results_after) or results_after[0] == NOT_GIVEN:
            return None
        after = results_after[0]
        before = results_before[0]
        if self._before.has_ended(planned.variant):
            # If any run on the base agrees with the change, the others differ by chance.
            before = next(filter(after.is_like, results_before), before)
        if planned.group is not checkpoint.inputs and not self._is_affected_by_earlier_inputs(planned, before, after):
            return None

        inputs = checkpoint.inputs + planned.variant.inputs
        is_steady = _are_alike(self._usual_after) and _are_alike(results_after)
        example = ""
        if is_steady and not before.is_like(after):
            expectation = Expectation(after.text, after.value, after.error)
            example = self._tests.example(checkpoint.test, checkpoint.key, inputs, expectation)
        return Neighbour(
            variant=planned.variant.number,
            edit=planned.edit,
            old=planned.old,
            new=planned.new,
            input=self._tests.call(checkpoint.key, inputs),
            before=before,
            after=after,
            steady=is_steady,
            code=example if len(example) <= _LONGEST_EXAMPLE else "",
            ended=self._before.has_ended(planned.variant) and self._after.has_ended(planned.variant),
        )

    def _is_affected_by_earlier_inputs(self, planned: Planned, before: Result, after: Result) -> bool:
        """Tell whether a variant of earlier inputs changes what this checkpoint shows on either tree."""
        if planned.group[0] not in self._checkpoint.earlier or not after.is_answer:
            return False
        return _differs_from_usual(self._usual_before[0], before) or _differs_from_usual(self._usual_after[0], after)


def _differs_from_usual(usual: Result, varied: Result) -> bool:
    # An assertion that the run never came to says nothing of its own.
    return varied is not _NOT_REACHED and not varied.is_like(usual)


def _are_alike(results: list[Result]) -> bool:
    return all(result.is_like(results[0]) for result in results)
