"""The git trees that hold the reference, and running tests on them without keeping anything of its source.

The reference is a solution that is known to be right, and that the change's author must not see. It is given as a patch
for the base, the code before the change. Tests run in a room, which is a fresh copy of the project.
"""

from dataclasses import replace
from functools import cached_property

from spike.judge.examination import Examination
from spike.languages.runners.base import Selection
from spike.model.runs import Results, Run
from spike.model.task import Task
from spike.room.contents import edits_restoring_protected, with_new_tests
from spike.room.loader import BuildFailed
from spike.room.request import RunRequest
from spike.room.room import Room


class ReferenceTrees:
    """The ids of three git trees with the reference's code, which differ in the tests that they hold.

    Each tree is made only when it is first asked for. From then on it is in the room's git store, where the judged code
    could read it.
    """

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
        # Tests, their data and the runner's config are protected, so any edit of the reference to them is undone.
        restoring_edits = edits_restoring_protected(store, self._task, store.deltas(self._task.base, self.as_written))
        # This tree holds nothing of the change, so runs on it can be reused when another change is judged.
        return self._room.mark_as_shareable(store.edited(self.as_written, restoring_edits))

    @cached_property
    def with_the_tasks_tests(self) -> str:
        """The reference's code, with the old tests and, laid over them, any that came with the reviewed change."""
        return with_new_tests(self._room.store, self._task, self.with_old_tests)


def reference_trees(exam: Examination) -> ReferenceTrees:
    """Get the trees of this examination's reference. All callers share one object, so each tree is made once."""
    trees = exam.kept_for_later(ReferenceTrees)
    return trees or exam.keep_for_later(ReferenceTrees(exam.room, exam.task, exam.submission.reference or b""))


def run_without_messages(exam: Examination, label: str, subject: str, tree: str, tests: Selection) -> Results:
    """Run some tests, and keep the run as evidence without its output or its failures' messages.

    Those are dropped since they could quote the reference's source. `label` and `subject` are stored with the run, so
    that the rules can find it. The subject is "suite" or "related" for old tests on the reference. For the tests that
    came with the reference, it is the side that they ran on: "base", "reference" or "change". Only for "change" are the
    one-line messages kept, to tell the author why a test fails. If the tree does not build, the run has no results.
    """
    try:
        run = exam.room.run_tests(RunRequest(label, tree, tests))
    except BuildFailed as failure:
        run = failure.build
    redacted = without_messages(replace(run, label=label, subject=subject))
    if subject == "change":
        redacted.results.messages = run.results.messages
        redacted.results.load_errors = run.results.load_errors
    return exam.keep(redacted).results


def without_messages(run: Run) -> Run:
    """Reduce a run to how each test ended, and which files did not load."""
    results = run.results
    return Run(
        label=run.label,
        command=run.command,
        exit=run.exit,
        seconds=run.seconds,
        timed_out=run.timed_out,
        results=Results(
            started=results.started, tests=results.tests, load_errors=dict.fromkeys(results.load_errors, "")
        ),
        subject=run.subject,
    )
