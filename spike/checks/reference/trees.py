"""The trees that hold the reference, and running tests on them without keeping anything of its source."""

from dataclasses import replace
from functools import cached_property

from spike.judge.examination import Examination
from spike.languages.runners.base import Selection
from spike.model.runs import Results, Run
from spike.model.task import Task
from spike.room.contents import edits_restoring_protected, with_new_tests
from spike.room.request import RunRequest
from spike.room.room import Room


class ReferenceTrees:
    """Each tree is made only when it is asked for, since from then on a room's git could show it to the judged code."""

    def __init__(self, room: Room, task: Task, patch: bytes) -> None:
        self._room = room
        self._task = task
        self._patch = patch

    @cached_property
    def as_written(self) -> str:
        """The base with the reference's whole patch."""
        return self._room.store.patched(self._task.base, self._patch)

    @cached_property
    def with_old_tests(self) -> str:
        """The reference's code, under the tests and the runner's config that the base has."""
        store = self._room.store
        protected = edits_restoring_protected(store, self._task, store.deltas(self._task.base, self.as_written))
        return self._room.mark_as_shareable(store.edited(self.as_written, protected))

    @cached_property
    def with_the_tasks_tests(self) -> str:
        """The reference's code, with the old tests and the task's own."""
        return with_new_tests(self._room.store, self._task, self.with_old_tests)


def reference_trees(exam: Examination) -> ReferenceTrees:
    """Get the trees of this examination's reference."""
    trees = exam.kept_for_later(ReferenceTrees)
    return trees or exam.keep_for_later(ReferenceTrees(exam.room, exam.task, exam.submission.reference or b""))


def run_without_messages(exam: Examination, label: str, subject: str, tree: str, tests: Selection) -> Results:
    """Run some tests and keep only their outcomes. On the change, the one-line messages are kept too."""
    run = exam.room.run_tests(RunRequest(label, tree, tests))
    full = run.results
    kept = Results(full.started, full.tests, load_errors=dict.fromkeys(full.load_errors, ""))
    if subject == "change":
        kept = replace(kept, messages=full.messages, load_errors=full.load_errors)
    exam.keep(Run(label, run.command, run.exit, run.seconds, run.timed_out, results=kept, subject=subject))
    return kept
