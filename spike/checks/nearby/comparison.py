"""Comparing the base (the code before the change) and the change on nearby inputs: the tests' own, slightly changed.

The tests first run as they are written, which records what they give the code. From that a *plan* of variants is made,
each a test with some other inputs. The variants that can *decide* the verdict all run, however long they take. Of the
further ones, which are only shown, as many run as there is time for. An *idle* variant, which does not change what
reaches the changed code, is dropped, and another may take its place.

Each run of a test leaves a trace of its inputs and assertions. The pinned tests are the task's own.
"""

from collections.abc import Mapping, Sequence
from dataclasses import field, replace

from spike.checks.changed_code import production_changes
from spike.checks.hard_coding.added_values import AddedValues
from spike.checks.nearby import gaps
from spike.checks.nearby.cases import (
    Checkpoint,
    Planned,
    TreeTraces,
    cases_as_written,
    checkpoints_in,
    compare,
    expected_json,
)
from spike.checks.nearby.deciding import deciding_variants, does_every_variant_decide, suspect_cases
from spike.checks.nearby.edges import edges_of
from spike.checks.nearby.idle import ALL_ARE_IDLE, Sieve, courses_of
from spike.checks.nearby.planning import PER_GROUP, Planner
from spike.checks.nearby.record import Nearby, NearbyCase
from spike.checks.nearby.recording import NothingToVary, Recording, record, without_drawn_inputs
from spike.checks.nearby.replanning import Choice, Chooser
from spike.checks.nearby.sides import BothSides
from spike.checks.nearby.tracing import TracedTests
from spike.checks.nearby.unedited import each_as_written, redraws
from spike.checks.red_green.record import RedGreenRuns
from spike.checks.suite.record import suite_seconds
from spike.judge.examination import Examination
from spike.judge.facts import Facts
from spike.judge.observation import Inconclusive
from spike.model.frozen import frozen
from spike.model.limits import DEFAULT_NEARBY
from spike.model.traces import AS_WRITTEN, Variant
from spike.model.values import from_json, is_trivial
from spike.room.loader import BuildFailed

_RUNS_OF_A_VARIANT = 3  # twice on the change, to see whether it is steady, and once on the base
_FORK_SECONDS = 0.004  # the cost of starting one run of a variant
# The time for the variants that are only shown.
_LEAST_SECONDS = 4
_SHARE_OF_THE_SUITE = 1 / 6
# A slow test gets more, up to this much, until some of its variants have told something.
_MOST_SECONDS = 90
_FEWEST_TELLING = 3
_NO_INPUT = "the tests give the code no input that spike can vary"


@frozen
class NearbyComparison:
    """What the two sides answered, and the means to put the deciding variants to another tree."""

    tests: TracedTests
    assertions: list[Checkpoint]  # every one that ran as the tests are written
    plan: list[Planned]  # the variants that decide; if all do, the idle ones too
    compared: list[tuple[Checkpoint, NearbyCase]]  # the assertions that those say something of, each with its record
    on_change: TreeTraces
    record: Nearby  # as far as the two sides go
    variants: Mapping[int, Variant] = field(default_factory=dict)  # all that were planned, by their numbers
    as_written: Sequence[tuple[Checkpoint, NearbyCase]] = ()  # each assertion with the test's own inputs
    # Like `compared`. An input that this change does not touch may be one that a right solution does.
    with_the_idle: Sequence[tuple[Checkpoint, NearbyCase]] = ()

    def ending(self, variants: list[Variant]) -> list[Variant]:
        """Keep the variants that came to their end on the change. The others have no result to compare with."""
        return list(filter(self.on_change.has_ended, variants))

    def results_on(
        self, tree: str, variants: list[Variant], times: int = 1, edits: Mapping[str, bytes] | None = None
    ) -> TreeTraces:
        """Run these variants on another tree, or on one with `edits`. A tree that does not build leaves no trace."""
        try:
            traces = self.tests.run_all_to_their_end(tree, variants, times, edits)
        except BuildFailed:
            traces = []
        return TreeTraces(self.tests.source, traces)


def compare_base_and_change(exam: Examination) -> NearbyComparison:
    """Plan the variants and run them on both sides. Raises NothingToVary or CannotTell if none can be tried."""
    tests = TracedTests(exam)
    if not (tests.source.sites or (tests.others and _is_compared_as_written(exam))):
        raise NothingToVary(_NO_INPUT, tests.unread())
    exam.room.expect_confined_runs()
    recording = record(exam, tests)
    comparison = _SideBySide(exam, tests, recording).compare()
    if tests.circumstances.clock is not None and _passes_only_once(recording, comparison):
        # The same uuid may have been stored twice, in something that outlives a run.
        tests.circumstances = replace(tests.circumstances, clock=None)
        recording = record(exam, tests)
        comparison = _SideBySide(exam, tests, recording).compare()
    if not _is_unsteady_as_written(comparison):
        return comparison

    with_own_inputs = without_drawn_inputs(recording, record(exam, tests), tests.source.expected_sites())
    if with_own_inputs == recording:
        return comparison
    if not any(tests.is_needed(trace.test) for trace in with_own_inputs.traces):
        raise NothingToVary("the tests draw other inputs in each run", recording.gaps)
    return _SideBySide(exam, tests, with_own_inputs).compare()


def variants_of(plan: Sequence[Planned]) -> list[Variant]:
    """List the planned variants, after each of their tests as it is written, to compare with."""
    return [*_as_written(plan), *(planned.variant for planned in plan if planned.variant.number != AS_WRITTEN)]


class _SideBySide:
    """One comparison, from the recording of the tests to the record."""

    def __init__(self, exam: Examination, tests: TracedTests, recording: Recording, is_corrected: bool = False) -> None:
        """It `is_corrected` if the runs have shown already which operands are expected."""
        self._exam = exam
        self._tests = tests
        self._recording = recording
        self._added = AddedValues(production_changes(exam.facts))
        self._is_corrected = is_corrected
        traces = tests.source.with_inputs_alone(recording.traces)
        self._assertions = [assertion for trace in traces for assertion in checkpoints_in(trace)]
        self._courses = courses_of(traces, self._assertions)
        self._planner = Planner(tests.source, self._added, exam.task.seed, edges_of(production_changes(exam.facts)))
        self._pinned = {trace.test for trace in recording.traces if tests.is_pinned(trace.test)}
        self._sides = BothSides(exam, tests, self._assertions)
        self._does_every_variant_decide = does_every_variant_decide(exam)
        self._unedited = each_as_written(self._assertions) if _is_compared_as_written(exam) else []

    def compare(self) -> NearbyComparison:
        plan = self._plan()
        if not (plan or self._unedited):
            raise NothingToVary(_NO_INPUT, self._gaps_in_the_recording())
        pinned_as_written = _as_written([planned for planned in plan if planned.variant.test in self._pinned])
        if self._does_every_variant_decide:
            self._sides.complete(variants_of(plan + self._unedited))
        else:
            if self._exam.bench.seeks_examples:
                self._sample(plan)
            self._sides.complete(pinned_as_written)

        if self._has_mistaken_an_operand(pinned_as_written):
            return _SideBySide(self._exam, self._tests, self._recording, is_corrected=True).compare()

        # What the tests' own inputs give on each side tells which of the others are needed.
        as_written = self._usual_results()
        turned_green = [(assertion, case) for assertion, case in as_written if case.turned_green]
        own_cases = [case for _, case in turned_green]
        suspects = suspect_cases(self._exam.facts, own_cases, plan, self._added)
        deciding = plan
        if not self._does_every_variant_decide:
            deciding = deciding_variants(plan, own_cases, suspects, self._exam.task.options.nearby)
            self._sides.complete(variants_of(deciding))

        choice = self._with_redraws(self._without_the_idle(plan, deciding))
        plan, deciding = choice.plan, choice.deciding
        compared = self._compared(deciding)
        has_idle_ones = self._does_every_variant_decide and len(choice.deciding_or_idle) > len(deciding)
        with_the_idle = self._compared(choice.deciding_or_idle) if has_idle_ones else compared
        found = self._gaps_in_the_recording()
        if lacking := self._sides.lacking([*pinned_as_written, *variants_of(deciding + self._unedited)]):
            found.append(gaps.not_run(self._tests.shown_name(lacking[0].test)))
        elif unsteady := self._unsteady_test(turned_green, suspects, [case for _, case in compared]):
            found.append(gaps.unsteady(self._tests.shown_name(unsteady)))
        elif unreadable := [case for case in suspects if case.after.is_opaque]:
            found.append(gaps.not_comparable(unreadable[0].input, unreadable[0].after.text))
        return NearbyComparison(
            tests=self._tests,
            assertions=self._assertions,
            as_written=as_written,
            plan=choice.deciding_or_idle + self._unedited if self._does_every_variant_decide else deciding,
            compared=[(assertion, self._shown(case)) for assertion, case in compared],
            with_the_idle=[(assertion, self._shown(case)) for assertion, case in with_the_idle],
            on_change=self._sides.on_change,
            record=self._record(choice, found),
            variants={planned.variant.number: planned.variant for planned in plan},
        )

    def _plan(self) -> list[Planned]:
        task = self._exam.task
        source = self._tests.source
        plan = self._planner.plan(
            pinned=[assertion for assertion in self._assertions if assertion.test in self._pinned],
            others=[assertion for assertion in self._assertions if assertion.test not in self._pinned],
            most=task.options.nearby,
            is_red=lambda assertion: _was_red(self._exam.facts, self._tests, assertion),
        )
        return [planned for planned in plan if source.can_run(planned.variant)]

    def _has_mistaken_an_operand(self, as_written: list[Variant]) -> bool:
        """Tell whether the change alters what some assertion was taken to expect, and not what it was taken to see."""
        on_base, on_change = (
            [trace for variant in as_written for trace in side.traces_of(variant)]
            for side in (self._sides.on_base, self._sides.on_change)
        )
        return not self._is_corrected and self._tests.source.correct_operands(on_base, on_change)

    def _without_the_idle(self, plan: list[Planned], deciding: list[Planned]) -> Choice:
        """Drop the variants that told nothing, and run others in their place."""
        if not plan:
            return Choice([], [], [], [])
        chooser = Chooser(plan, lambda inputs: self._planner.edits_of(inputs, self._assertions), self._sieve)
        if deciding:
            return chooser.for_the_rules(deciding, lambda further: self._sides.complete(variants_of(further)))
        if self._exam.bench.seeks_examples:
            self._sample_until_some_tell(plan, chooser)
        if self._sides.lacking(variants_of(plan)):  # what followed would depend on this machine's speed
            return chooser.as_it_stands()
        return chooser.to_be_shown(lambda further: self._sample(further, earlier=len(plan)))

    def _with_redraws(self, choice: Choice) -> Choice:
        """Give the tests of a refactoring that draw random numbers as many runs again, with other seeds."""
        if self._tests.circumstances.seeds != "by-variant":
            return choice
        planned_before = [*choice.sampled, *choice.deciding_or_idle]
        first_number = 1 + max((planned.variant.number for planned in planned_before), default=AS_WRITTEN)
        more = redraws(self._recording.traces, self._assertions, first_number, self._exam.task.options.nearby)
        if not more:
            return choice
        self._sides.complete(variants_of(more))
        return Choice(choice.plan + more, choice.deciding + more, choice.deciding_or_idle + more, choice.sampled)

    def _sieve(self) -> Sieve:
        return Sieve(
            courses=self._courses,
            on_base=self._sides.on_base,
            on_change=self._sides.on_change,
            is_a_fix=bool(self._exam.task.selectors),
            has_a_spelt_answer=self._has_a_spelt_answer,
        )

    def _has_a_spelt_answer(self, checkpoint: Checkpoint) -> bool:
        return self._added.spells_part_of(from_json(expected_json(self._tests.source, checkpoint)))

    def _sample(self, plan: list[Planned], earlier: int = 0) -> None:
        """Run the beginning of a plan that follows so many `earlier` variants, as far as there is time for."""
        exam = self._exam
        scale = max(exam.task.options.nearby / DEFAULT_NEARBY, 1)
        seconds = max(suite_seconds(exam.facts) * _SHARE_OF_THE_SUITE, _LEAST_SECONDS) * scale
        # Each run pays for the runner's start-up, however few variants it has. That may take up to half of the time.
        for_variants = max(seconds - _RUNS_OF_A_VARIANT * self._recording.start_up_seconds, seconds / 2)
        affordable = max(self._affordable(plan, for_variants), 1)

        recorded = exam.replayed.record(Nearby) if exam.replayed else None
        if recorded:
            # A replay tries every variant that was recorded, however slow this machine is.
            self._sides.complete(variants_of(plan[: max(affordable, recorded.planned - earlier)]))
        else:
            self._sides.sample(variants_of(plan[:affordable]), seconds)

    def _sample_until_some_tell(self, plan: list[Planned], chooser: Chooser) -> None:
        """Go on through a plan that the time cut short, for as long as nearly all that has run is idle.

        An application's test is slow, and its first inputs mostly belong to its set-up.
        """
        if self._exam.replayed:
            return  # it has run as far as the record did
        waiting = self._yet_to_run(plan)
        del waiting[self._affordable(waiting, _MOST_SECONDS) :]
        for start in range(0, len(waiting), PER_GROUP):
            kept = chooser.as_it_stands().plan
            if len(kept) - len(self._yet_to_run(kept)) >= _FEWEST_TELLING:
                return
            self._sides.sample(variants_of(waiting[start : start + PER_GROUP]), _MOST_SECONDS)

    def _yet_to_run(self, plan: list[Planned]) -> list[Planned]:
        lacking = {variant.number for variant in self._sides.lacking([planned.variant for planned in plan])}
        return [planned for planned in plan if planned.variant.number in lacking]

    def _affordable(self, plan: list[Planned], seconds: float) -> int:
        """Count how many of the planned variants fit into this time."""
        costs = {trace.test: _RUNS_OF_A_VARIANT * (trace.seconds + _FORK_SECONDS) for trace in self._recording.traces}
        for count, planned in enumerate(plan):
            seconds -= costs[planned.variant.test]
            if seconds < 0:
                return count
        return len(plan)

    def _usual_results(self) -> list[tuple[Checkpoint, NearbyCase]]:
        sides = self._sides
        return cases_as_written(self._tests.source, self._assertions, sides.on_base, sides.on_change, self._pinned)

    def _compared(self, plan: list[Planned]) -> list[tuple[Checkpoint, NearbyCase]]:
        sides = self._sides
        return compare(self._tests.source, self._assertions, plan, sides.on_base, sides.on_change, self._pinned)

    def _record(self, choice: Choice, found: list[Inconclusive]) -> Nearby:
        on_change = self._sides.on_change
        ran = [planned for planned in choice.sampled if not on_change.lacking([planned.variant])]
        deciding = {planned.variant.number for planned in choice.deciding}
        shown = [planned.variant.number for planned in choice.plan if not on_change.lacking([planned.variant])]
        return Nearby(
            cases=[self._shown(case) for _, case in self._compared(choice.plan + self._unedited)],
            confined=True,
            planned=choice.sampled.index(ran[-1]) + 1 if ran else 0,
            wanted=len(choice.plan),
            only_shown=[number for number in shown if number not in deciding],
            gaps=found,
            clock=self._tests.circumstances.clock,
            nothing_to_vary=_why_nothing_is_varied(choice),
        )

    def _shown(self, case: NearbyCase) -> NearbyCase:
        return replace(case, test=self._tests.shown_name(case.test))

    def _gaps_in_the_recording(self) -> list[Inconclusive]:
        """List what kept the tests from being recorded whole, as far as a verdict could rest on it."""
        traces = self._recording.traces
        if not self._does_every_variant_decide:
            # Without a distinctive literal, the change cannot spell a large value or its answer.
            may_be_spelt = any(not is_trivial(literal.value) for literal in self._added.literals)
            traces = [trace for trace in traces if may_be_spelt and trace.test in self._pinned]
        left_out = [what for trace in traces for what in trace.left_out]
        if self._pinned:
            left_out += self._added.left_out
        return [*self._tests.unread(), *self._recording.gaps, *map(gaps.too_large, left_out[:1])]

    def _unsteady_test(
        self, turned_green: list[tuple[Checkpoint, NearbyCase]], suspects: list[NearbyCase], cases: list[NearbyCase]
    ) -> str | None:
        """Name a test if the results that the rules would read differ from run to run, and so were all dropped."""
        on_change = self._sides.on_change
        if turned_green and not any(on_change.is_steady(assertion) for assertion, _ in turned_green):
            return turned_green[0][0].test
        dropped = [case for case in cases if not any(neighbour.steady for neighbour in case.neighbours)]
        if dropped and dropped == cases:
            return dropped[0].test
        return next((case.test for case in dropped if replace(case, neighbours=[]) in suspects), None)


def _is_compared_as_written(exam: Examination) -> bool:
    """Tell whether the tests' own results may tell the sides apart. A compiled test shows only that it passes."""
    return not (exam.task.selectors or exam.room.runner.compiles)


def _why_nothing_is_varied(choice: Choice) -> str:
    if choice.deciding_or_idle:
        return "" if choice.deciding else ALL_ARE_IDLE
    return "" if choice.sampled else _NO_INPUT


def _passes_only_once(recording: Recording, comparison: NearbyComparison) -> bool:
    """Tell whether a test that passed while it was recorded fails on the change later, with the same inputs."""
    has_run = {trace.test for trace in recording.traces if trace.seconds}  # others were read from their source
    # Whether the other tests ran again depends on the machine's speed.
    deciding = {planned.variant.test for planned in comparison.plan}
    always_run = {test for test in has_run if test in deciding or comparison.tests.is_pinned(test)}
    assertions = [assertion for assertion in comparison.assertions if assertion.test in always_run]
    results = [result for assertion in assertions for result in comparison.on_change.results(assertion)]
    return any(result.held is False or result.error for result in results)  # an expected error has no name


def _is_unsteady_as_written(comparison: NearbyComparison) -> bool:
    """Tell whether a test that the verdict needs gives another result each time, even with its own inputs."""
    needed = [assertion for assertion in comparison.assertions if comparison.tests.is_needed(assertion.test)]
    return not all(map(comparison.on_change.is_steady, needed))


def _as_written(plan: Sequence[Planned]) -> list[Variant]:
    tests = dict.fromkeys(planned.variant.test for planned in plan)
    return [Variant(AS_WRITTEN, test, []) for test in tests]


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
