"""Running a project's tests with one file edited, to see whether any of them notices.

Nobody wrote the edited code as it stands, so it runs confined (in a sandbox). A test counts only if it passes in a
*control*, the same run without the edit.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from spike.checks.common_gaps import fails_when_confined, no_sandbox, out_of_time
from spike.checks.edited_tests.record import SubmittedRuns
from spike.checks.suite.record import SuiteRuns
from spike.judge.examination import Examination
from spike.judge.observation import CannotTell
from spike.languages.runners.base import PINNED, SUITE, Selection
from spike.model.errors import CannotRun
from spike.model.paths import TEST
from spike.model.runs import Run, pinned_failure
from spike.model.test_id import TestId, files_of
from spike.room import time_limits
from spike.room.contents import with_new_tests
from spike.room.loader import BuildFailed
from spike.room.request import RunRequest
from spike.system.sandbox import why_unavailable

Edits = Mapping[str, bytes]  # the content of the edited file, by its path


class Trials:
    """Tries edits on the tests of one project. Each method raises CannotTell if it cannot."""

    def __init__(self, exam: Examination) -> None:
        self.exam = exam
        self._controls: dict[str, Run] = {}

    def red_tests_notice(self, edits: Edits) -> bool:
        """Tell whether a test that the change turns green fails with these edits, or the code no longer builds."""
        task = self.exam.task
        run = self._run(replace(PINNED, stops_early=True), edits, task.measured.test_seconds)
        if run and not pinned_failure(task, run):
            return False
        if failure := pinned_failure(task, self._control(PINNED, task.measured.test_seconds)):
            raise CannotTell(fails_when_confined(failure))
        return True

    def other_tests_notice(self, edits: Edits) -> bool:
        """Tell whether any other test that passes on the change, old or new, fails with these edits."""
        passing = self._other_tests
        if not passing:
            return False
        seconds = sum(run.seconds for run in self._earlier_runs)
        tests = Selection.of_files(files_of(sorted(passing))) if self.exam.task.options.no_suite else SUITE
        run = self._run(tests, edits, seconds)
        lost = passing - run.results.passed() if run else passing
        return bool(lost and lost & self._control(tests, seconds).results.passed())

    @cached_property
    def _earlier_runs(self) -> list[Run]:
        facts = self.exam.facts
        return [*SuiteRuns.of(facts).on_change[:1], *SubmittedRuns.of(facts).as_submitted[:1]]

    @cached_property
    def _other_tests(self) -> set[TestId]:
        passing = {test for run in self._earlier_runs for test in run.results.passed()}
        return {test for test in passing if not self.exam.task.selects(test)}

    @cached_property
    def _tree(self) -> str:
        """The change with its own tests, since one that its author added may ask for the edit."""
        exam = self.exam
        kinds = exam.task.path_kinds()
        own_tests = {delta.path: delta.new for delta in exam.submission.deltas if kinds.of(delta.path) == TEST}
        return with_new_tests(exam.room.store, exam.task, exam.room.store.edited(exam.change, own_tests))

    def _control(self, tests: Selection, usual_seconds: float) -> Run:
        if tests.mode not in self._controls:
            run = self._run(tests, {}, usual_seconds)
            if run is None or run.timed_out:
                raise CannotTell(out_of_time("the confined tests"))
            self._controls[tests.mode] = run
        return self._controls[tests.mode]

    def _run(self, tests: Selection, edits: Edits, usual_seconds: float) -> Run | None:
        """Run some tests confined. Returns None if the code does not build."""
        room = self.exam.room
        try:
            room.expect_confined_runs()
        except CannotRun as error:
            raise CannotTell(no_sandbox(why_unavailable() or str(error))) from None
        limit = time_limits.for_a_strangers_test(self.exam.task, usual_seconds)
        try:
            return room.run_tests(RunRequest("untested", self._tree, tests, limit=limit, edits=edits, confined=True))
        except BuildFailed:
            return None
