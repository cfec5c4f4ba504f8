"""A spike's log read as steps against its budgets of time and steps, and how the work is going.

A spike is a timed piece of work, and a step is one `spike verify`. The pin holds what was fixed at the start, such as
the pinned test, which must turn green. A tree is the id of a snapshot of the user's files, and the base is the first.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Literal

from spike.model.frozen import frozen
from spike.model.pin import Clock, Pin
from spike.model.records import Abandoned, Begin, Chain, Close, End, Record, StepResult, Torn
from spike.model.runs import RED, Results
from spike.model.task import Task

_STEPS_UNTIL_STUCK = 3
# Addresses and temporary folders differ between runs of the same failure.
_ADDRESS_OR_TEMPORARY_PATH = r"0x[0-9a-f]+|<tmp>\S*"


@frozen
class Step:
    """One `spike verify`: its beginning and, unless it never finished, its end. Times are seconds into the spike."""

    begin: Begin
    began: float
    end: End | None = None
    ended: float | None = None
    in_time: bool = False  # it finished by itself, within both budgets

    @property
    def number(self) -> int:
        """The step's number in the log."""
        return self.begin.step

    @property
    def result(self) -> str:
        """A `StepResult`, or else why the step has none: "unfinished", "cut off" or "interrupted"."""
        if self.end is None:
            return "unfinished"
        if self.end.stopped == "deadline":
            return "cut off"
        if self.end.stopped == "interrupt":
            return "interrupted"
        return self.end.result

    @property
    def counts(self) -> bool:
        """Whether the step is evidence: it ran the pinned test, and ended in time."""
        return self.in_time and self.result in ("green", "red")

    @property
    def tree(self) -> str:
        """The snapshot of the work as the step left it."""
        return self.end.tree if self.end else self.begin.tree

    @property
    def trees(self) -> set[str]:
        """The snapshots before and after the step, which are one unless the command itself wrote files."""
        return {self.begin.tree, self.tree}


@frozen
class Timebox:
    """A spike's clock, and what its log says of how the time was spent."""

    clock: Clock
    steps: Sequence[Step]
    elapsed: float | None
    log_faults: list[str] | None  # each sign that the log was edited
    close: Close | None  # the log's last record
    torn_records: int = 0  # how many a crash left half written
    abandoned: Abandoned | None = None


def timebox_of(pin: Pin, chain: Chain, close: Close, elapsed: float) -> Timebox:
    """Sum up a closed log, and check that the tree that was judged is the one that it calls for."""
    events = [record.event for record in chain.records]
    steps = steps_of(pin, chain.records)
    faults = list(chain.faults)
    if not faults and close.judged != tree_to_judge(pin, steps, elapsed, close.present):
        faults.append("the judged tree is not the one that the log calls for")
    torn_records = sum(isinstance(event, Torn) for event in events)
    abandoned = next((event for event in events if isinstance(event, Abandoned)), None)
    return Timebox(
        clock=pin.clock,
        steps=steps,
        elapsed=elapsed,
        log_faults=faults,
        close=close,
        torn_records=torn_records,
        abandoned=abandoned,
    )


def steps_of(pin: Pin, records: Iterable[Record]) -> list[Step]:
    """Pair each beginning in the log with its end. The steps come in the order in which they began."""
    steps: list[Step] = []
    index_of_running: dict[int, int] = {}  # by the step's number
    for record in records:
        event = record.event
        elapsed = record.at.elapsed
        if isinstance(event, Begin):
            index_of_running[event.step] = len(steps)
            steps.append(Step(event, elapsed))
        elif isinstance(event, End) and event.step in index_of_running:
            index = index_of_running.pop(event.step)
            in_time = event.stopped is None and spent_budget(pin, elapsed, index) is None
            steps[index] = replace(steps[index], end=event, ended=elapsed, in_time=in_time)
    return steps


def spent_budget(pin: Pin, elapsed: float, steps: int) -> str | None:
    """Name the budget that has run out after so many seconds and steps, if one has: "time" or "steps"."""
    if elapsed >= pin.clock.seconds:
        return "time"
    max_steps = pin.task.options.max_steps
    if max_steps and steps >= max_steps:
        return "steps"
    return None


def tree_to_judge(pin: Pin, steps: list[Step], elapsed: float, present: str) -> str:
    """Choose the present tree while the budgets last, and after that the last one that a step left in time."""
    if spent_budget(pin, elapsed, len(steps)) is None:
        return present
    in_time = [step for step in steps if step.in_time]
    if not in_time:
        return pin.task.base
    # Of two that ended at the same moment, the one that began later is taken.
    return max(reversed(in_time), key=lambda step: step.ended or 0).tree


def flickering(steps: list[Step]) -> list[Step]:
    """List the green steps on a tree that was also red."""
    on_one_tree = [step for step in steps if step.counts and len(step.trees) == 1]
    red_trees = {step.tree for step in on_one_tree if step.result == "red"}
    return [step for step in on_one_tree if step.result == "green" and step.tree in red_trees]


def with_step_durations(task: Task, steps: list[Step]) -> Task:
    """Lengthen the task's measured times, from which the clean room's limits come, by its longest green step.

    A test that failed at once on the base may take far longer to pass.
    """
    longest = max(((step.ended or 0) - step.began for step in steps if step.result == "green"), default=0)
    measured = replace(task.measured, test_seconds=max(task.measured.test_seconds, longest))
    if measured.suite_seconds:
        measured = replace(measured, suite_seconds=measured.suite_seconds + longest)
    return replace(task, measured=measured)


def step_result(task: Task, results: Results, wanted: bool) -> StepResult:
    """Say what a step's results mean for the pinned test. `wanted` is whether the command is known to ask for it."""
    outcomes = set(results.of_pinned(task).values())
    if outcomes == {"passed"}:
        return "green"
    if outcomes & {*RED, "skipped", "xfailed"}:
        return "red"
    is_absent = any(task.selects(test) and outcome == "absent" for test, outcome in results.tests.items())
    did_not_load = not results.load_errors.keys().isdisjoint(task.test_files)
    if wanted or is_absent or did_not_load:
        return "broken"
    return "other" if results.tests else "none"


@frozen
class Health:
    """How the work is going. It is only advice: no rule reads it."""

    state: Literal["converging", "stuck", "oscillating", "idle", "green"]
    detail: str
    first_green: float | None  # seconds into the spike


def health_of(steps: list[Step], base: str, present: str) -> Health:
    """Judge how the work is going from the steps that tried the pinned test."""
    tries = [step for step in steps if step.end and step.result in ("green", "red", "broken")]
    first_green = next((step.ended for step in tries if step.result == "green"), None)
    last_tried_trees = tries[-1].trees if tries else {base}
    if present not in last_tried_trees:
        return Health("idle", "the pinned test has not run on the latest edits", first_green)
    if not tries:
        return Health("converging", "no edits and no steps yet", None)
    last = tries[-1]
    if last.result == "green":
        return Health("green", f"the pinned test passed in step {last.number}", first_green)
    if _has_come_back([base, *(step.tree for step in tries)]):
        return Health("oscillating", f"step {last.number} is back on a tree that was already tried", first_green)
    if _is_stuck(tries):
        return Health("stuck", f"the same failure {_STEPS_UNTIL_STUCK} steps running", first_green)
    return Health("converging", f"still red at step {last.number}", first_green)


def _has_come_back(trees: list[str]) -> bool:
    """Tell whether the last tree was there before, with another in between."""
    *earlier, last = [tree for tree, _ in groupby(trees)]
    return last in earlier


def _is_stuck(tries: list[Step]) -> bool:
    recent = tries[-_STEPS_UNTIL_STUCK:]
    failures = {re.sub(_ADDRESS_OR_TEMPORARY_PATH, "", step.end.failure) for step in recent if step.end}
    return len(recent) == _STEPS_UNTIL_STUCK and len(failures) == 1
