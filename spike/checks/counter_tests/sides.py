"""Running a file of counter-tests on one side: the change, the base or the reference.

The base is the code before the change, and the reference is a solution that is known to be right. Every run is
confined, and is made in a room (a fresh copy of the project) that has held neither the holdout nor, until its own turn,
the reference. So no test can print either.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import Literal

from spike.checks.counter_tests.files import CounterFile
from spike.checks.counter_tests.record import LABEL
from spike.checks.reference.trees import ReferenceTrees, without_messages
from spike.judge.examination import Examination
from spike.languages.runners.base import PINNED, Selection
from spike.model.paths import TEST
from spike.model.runs import Run
from spike.room import time_limits
from spike.room.contents import with_new_tests, with_protected_as_pinned
from spike.room.request import RunRequest
from spike.room.room import Room

Side = Literal["change", "base", "reference"]


class Sides:
    """Makes the runs, and keeps each as evidence."""

    def __init__(self, exam: Examination, room: Room) -> None:
        self.usual_limit = time_limits.for_a_strangers_test(exam.task, exam.task.measured.test_seconds)
        self._exam = exam
        self._room = room
        self._reference = ReferenceTrees(room, exam.task, exam.submission.reference or b"")
        change = with_protected_as_pinned(room.store, exam.task, exam.submission)
        self._change = with_new_tests(room.store, exam.task, change)

    def run(self, side: Side, file: CounterFile, names: Collection[str], attempt: int, limit: float = 0) -> Run:
        """Run the file's tests of these names, or all. Each `attempt` has a hash seed of its own."""
        *first_choices, last_choice = self._trees_of(side)
        for tree in first_choices:
            run = self._run_on(tree, file, names, attempt, limit)
            if not run.results.load_errors:
                break
        else:
            run = self._run_on(last_choice, file, names, attempt, limit)
        run = replace(run, subject=side)
        self._exam.keep(without_messages(run) if side == "reference" else run)
        return run

    def run_the_tasks_test(self) -> Run:
        """Run the task's own test on the change, confined as the counter-tests are."""
        return self._room.run_tests(RunRequest(LABEL, self._change, PINNED, confined=True))

    def _trees_of(self, side: Side) -> list[str]:
        """List the side's trees: with the tests that came with the change, and then without.

        Those tests may hold helpers that a counter-test uses. But they may not compile with other code than theirs.
        """
        if side == "change":
            return [self._change]
        if side == "base":
            trees = [self._room.base_with_tests, self._exam.task.base]
        else:
            trees = [self._reference.with_the_tasks_tests, self._reference.with_old_tests]
        return list(dict.fromkeys(trees))

    def _run_on(self, tree: str, file: CounterFile, names: Collection[str], attempt: int, limit: float) -> Run:
        request = RunRequest(
            LABEL,
            tree,
            Selection("files", [file.path], names=sorted(names), explains=True),
            limit=limit or self.usual_limit,
            added=self._replacing_only_tests(tree, file.companions) | {file.path: file.source},
            confined=True,
            seed=attempt,
        )
        return self._room.run_tests(request)

    def _replacing_only_tests(self, tree: str, files: dict[str, bytes]) -> dict[str, bytes]:
        """Leave out the files that would take the place of the project's code, or of its runner's config."""
        if not files:
            return {}
        kinds = self._exam.task.path_kinds()
        present = self._room.store.entries(tree, *files)
        return {path: content for path, content in files.items() if path not in present or kinds.of(path) == TEST}
