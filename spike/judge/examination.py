"""An examination under way: its room, its trees, and the runs so far."""

from dataclasses import dataclass
from functools import cached_property

from spike.checks.changed_code import new_code
from spike.checks.coverage.tracer import LineTracer
from spike.checks.kind.files import code_to_compare
from spike.judge.facts import Facts
from spike.languages.python.lines import lines_to_trace
from spike.languages.runners.base import Selection
from spike.model.runs import Run
from spike.model.submission import Progress, Submission
from spike.model.task import Task
from spike.model.text import counted, format_duration
from spike.room.contents import protected_as_pinned, with_new_tests, with_protected_as_pinned
from spike.room.instrument import Instrument
from spike.room.request import RunRequest
from spike.room.room import Room


@dataclass
class Examination:
    task: Task
    submission: Submission
    room: Room
    progress: Progress
    runs: list[Run]
    listing: Run | None = None  # of the base's tests, in place of a baseline

    @cached_property
    def change(self) -> str:
        """The submitted code, under the tests that the base has."""
        return with_protected_as_pinned(self.room.store, self.task, self.submission)

    @cached_property
    def change_with_tests(self) -> str:
        """Where the task's tests must be green."""
        return with_new_tests(self.room.store, self.task, self.change)

    @cached_property
    def reference_as_written(self) -> str:
        """Made only when it is asked for, since from then on a room's git could show it to the judged code."""
        return self.room.store.patched(self.task.base, self.submission.reference or b"")

    @cached_property
    def reference(self) -> str:
        """A right solution's code, under the tests that the base has."""
        store, tree = self.room.store, self.reference_as_written
        pinned = store.edited(tree, protected_as_pinned(store, self.task, store.deltas(self.task.base, tree)))
        return self.room.trusting(pinned)

    @cached_property
    def reference_with_tests(self) -> str:
        return with_new_tests(self.room.store, self.task, self.reference)

    def tracer(self) -> LineTracer:
        """For the added lines that no run has reached yet. Mutants and a refactoring need each test that runs each."""
        task, written = self.task, new_code(self.facts())
        if task.tests_from and (task.options.mutants or not task.selectors):
            changes = written + ([] if task.selectors else code_to_compare(self.facts()))
            return LineTracer(lines_to_trace(changes, []), by_test=True)
        return LineTracer(lines_to_trace(written, [run.results.lines or {} for run in self.runs]))

    def facts(self) -> Facts:
        return Facts(self.task, self.submission, self.runs)

    def run(self, label: str, tree: str, tests: Selection, *instruments: Instrument) -> Run:
        return self.keep(self.room.run_tests(RunRequest(label, tree, tests, instruments)))

    def keep(self, run: Run) -> Run:
        self.runs.append(run)
        if run.label in ("suite", "submitted"):
            passed, seconds = len(run.results.passed()), format_duration(run.seconds)
            self.progress(f"{passed} of {counted(len(run.results.tests), 'test')} passed in {seconds}")
        return run

    def runs_of(self, role: str) -> list[Run]:
        return self.facts().runs_of(role)
