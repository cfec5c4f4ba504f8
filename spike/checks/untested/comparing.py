"""Comparing the change with itself less one part, on nearby inputs: the tests' own inputs, slightly changed."""

from dataclasses import replace

from spike.checks.nearby.comparison import compare_base_and_change
from spike.checks.nearby.record import Neighbour
from spike.checks.nearby.recording import NothingToVary
from spike.checks.untested.parts import Part
from spike.checks.untested.record import ChangedResult
from spike.judge.examination import Examination
from spike.judge.observation import CannotTell
from spike.languages.watching import can_be_watched
from spike.model.errors import CannotRun
from spike.model.runs import Run
from spike.model.traces import AS_WRITTEN
from spike.room.contents import with_files


def compared_inputs(exam: Examination, part: Part) -> list[Neighbour]:
    """Try inputs with and without a part, as a review of it alone would. Returns those that both sides answer."""
    runner = exam.room.runner
    if not (exam.task.options.nearby and runner.selects_files and (runner.compiles or can_be_watched(exam.task))):
        return []
    try:
        nearby = compare_base_and_change(_examination_of(part, exam)).record
    except (NothingToVary, CannotTell, CannotRun):
        return []
    answered = [each for case in nearby.cases for each in case.neighbours if each.steady and each.ended]
    # With no control, it shows little that the tests' own inputs give the same.
    return [neighbour for neighbour in answered if neighbour.variant != AS_WRITTEN or neighbour.differs]


def changed_result(inputs: list[Neighbour]) -> ChangedResult | None:
    """Choose the plainest input whose result changed. Returns None if there is none."""

    def plainness(neighbour: Neighbour) -> tuple[bool, bool, int]:
        return not neighbour.before.is_answer, not neighbour.after.is_answer, len(neighbour.input)

    plainest = min((neighbour for neighbour in inputs if neighbour.differs), key=plainness, default=None)
    return ChangedResult(plainest.input, plainest.before.text, plainest.after.text) if plainest else None


def _examination_of(part: Part, exam: Examination) -> Examination:
    """Set a part up as a change of its own, which has no red test, and whose base is all the rest of the change."""
    facts = replace(
        exam.facts,
        task=exam.task.selecting([]),
        submission=replace(exam.submission, changes=[part.alone], reference=None),
        runs=[_as_traced_for(part, run) for run in exam.facts.runs],
    )
    without_the_part = with_files(exam.room.store, exam.change_with_tests, {part.change.path: part.taken_back})
    return Examination(
        facts, exam.room, exam.bench, replayed=exam.replayed, cleanups=exam.cleanups, other_base=without_the_part
    )


def _as_traced_for(part: Part, run: Run) -> Run:
    """Keep of a run's trace only which tests ran the part's own lines. None runs a constant, though all load it."""
    body_lines = part.definition.body_lines if part.definition else []
    places = {f"{part.change.path}:{line}" for line in body_lines}
    reached = {place: tests for place, tests in run.results.reached.items() if place in places}
    return replace(run, results=replace(run.results, reached=reached))
