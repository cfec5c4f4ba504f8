"""Running tests on a mutant, and on the change as it is, with time limits that follow from each other.

A mutant is the change with one small mistake put in. Nobody wrote that code, so it runs confined (in a sandbox) in a
room (a fresh copy of the project). A *control* is the same run on the change as it is. A *second look* is a further
try of a mutant whose catch may have been an accident.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from spike.checks.common_gaps import out_of_time
from spike.judge.observation import Inconclusive
from spike.languages.runners.base import Selection
from spike.model.errors import CannotRun
from spike.model.paths import PRODUCTION
from spike.model.runs import Run
from spike.model.submission import Submission
from spike.room.loader import BuildFailed
from spike.room.request import RunRequest
from spike.room.room import Room

# A mutant may take this many times as long as its control, and some seconds more. The first limit is tight, since
# missing it only earns a second look, and an endless loop uses both to the full.
_TIMES_AS_LONG = 3
_MORE_SECONDS = 1
_TIMES_AS_LONG_AT_A_SECOND_LOOK = 6
_MORE_SECONDS_AT_A_SECOND_LOOK = 4

Edits = dict[str, bytes]  # the content of the mutated file, by its path


class NoScore(CannotRun):
    """A mutant cannot be tried fairly. `gap` gives the cause and the way out."""

    def __init__(self, gap: Inconclusive) -> None:
        super().__init__(gap.why)
        self.gap = gap


class MutantRuns:
    """Makes the runs on one tree in one room, and keeps the controls between them."""

    def __init__(self, room: Room, tree: str, submission: Submission) -> None:
        self._room = room
        self._tree = tree
        self._submission = submission
        self._controls: list[tuple[RunRequest, Run]] = []
        self._catcher = ""
        self.is_a_second_look = False

    @contextmanager
    def second_look(self, catcher: str) -> Iterator[None]:
        """Make each control anew and allow more time, for a while. `catcher` is the test that failed on the mutant."""
        self.is_a_second_look = True
        self._catcher = catcher
        try:
            yield
        finally:
            self.is_a_second_look = False

    def on_mutant(self, label: str, tests: Selection, edits: Edits, control: Run) -> Run | None:
        """Run some tests on a mutant, for as long as their control warrants. Returns None if it does not build."""
        if control.timed_out:
            raise NoScore(tests_out_of_time())
        limit = _TIMES_AS_LONG * control.seconds + _MORE_SECONDS
        if self.is_a_second_look:
            limit = _TIMES_AS_LONG_AT_A_SECOND_LOOK * control.seconds + _MORE_SECONDS_AT_A_SECOND_LOOK
        try:
            run = self._room.run_tests(RunRequest(label, self._tree, tests, limit=limit, edits=edits, confined=True))
        except BuildFailed as failure:
            if failure.build.timed_out:
                raise NoScore(out_of_time("the build of a mutant")) from None
            return None
        if run.timed_out and self.is_a_second_look:
            self._require_the_same_pace(tests, limit)
        return None if self._room.runner.failed_to_build(run) else run

    def control(self, tests: Selection, confined: bool = True) -> Run:
        """Run some tests on the change itself: confined as a mutant is, or else as the user would run them.

        An earlier run serves again, except in a second look. That raises NoScore if the catcher no longer passes.
        """
        confined = confined or self._room.confines_every_run
        # A build is confined only in a run with edits. So the control gets an edit that changes nothing.
        edits = self._edit_that_changes_nothing if confined and self._room.task.options.build else {}
        request = RunRequest("mutant", self._tree, tests, edits=edits, confined=confined)
        earlier = next((run for asked, run in self._controls if asked == request), None)
        if earlier and not self.is_a_second_look:
            return earlier
        try:
            run = self._room.run_tests(request)
        except BuildFailed as failure:
            run = failure.build
        if earlier is None:
            self._controls.append((request, run))
        elif not run.timed_out and self._catcher in earlier.results.passed() - run.results.passed():
            raise NoScore(_unsteady(self._catcher))
        return run

    def _require_the_same_pace(self, tests: Selection, limit: float) -> None:
        """Raise NoScore if the machine has slowed down so much that a run which met this limit may have been sound."""
        control = self.control(tests)
        if control.timed_out or 2 * control.seconds > limit:
            raise NoScore(out_of_time("a mutant's tests, on a machine that was slowing down,"))

    @cached_property
    def _edit_that_changes_nothing(self) -> Edits:
        files = [change for change in self._submission.changes or () if change.exists]
        file = next((change for change in files if change.kind == PRODUCTION), files[0])
        return {file.path: self._room.store.read_file(self._tree, file.path) or b""}


def tests_out_of_time() -> Inconclusive:
    """Describe tests that met their time limit on the change itself, so that no mutant can be held to them."""
    return out_of_time("the tests that mutants are compared with")


def _unsteady(test: str) -> Inconclusive:
    return Inconclusive(
        f"{test} sometimes fails on the change itself, so its failing on a mutant shows nothing",
        "make that test steady, or judge the change on an idle machine",
    )
