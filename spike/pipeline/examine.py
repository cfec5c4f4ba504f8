"""examine: every run that a verdict needs, whoever asks for it. Weighing them is the judge's job."""

from dataclasses import dataclass

from spike.model.errors import CannotRun
from spike.model.facts import Facts, Progress, Submission
from spike.model.loop import allowing_for_steps
from spike.model.paths import PRODUCTION
from spike.model.runs import RED, Role, Run, pinned_failure
from spike.model.task import Task
from spike.model.text import last_lines, one_line
from spike.pipeline.red import require_runner
from spike.room.room import Room
from spike.room.workbench import Workbench
from spike.rules.regression import SuiteRuns, confirmed, guarded_tests, lost_tests
from spike.rules.static.python_lines import lines_to_trace
from spike.system.processes import NOT_FOUND

_BASE_TRIES = 3  # the base must pass this often before the pass is put down to the environment
_NARROW_RUNS = 4
_EXTRA_SUITE_RUNS = 2


def examine(task: Task, submission: Submission, bench: Workbench, baseline: Run | None = None) -> Facts:
    """`baseline`: the suite on the base, if `prepare` ran it on this machine."""
    runs = [baseline] if baseline else []
    if submission.timebox and submission.timebox.abandoned:
        return Facts(task, submission, runs)
    packages = bench.ecosystem(task.runner, task.folder).toolchain.packages
    with bench.room(allowing_for_steps(task, submission.steps), wait=False) as room:
        _Examination(task, submission, room, bench.progress, runs).conduct()
        return Facts(task, submission, runs, packages, room.artifacts())


@dataclass
class _Examination:
    task: Task
    submission: Submission
    room: Room
    progress: Progress
    runs: list[Run]

    def conduct(self) -> None:
        room, task, holdout = self.room, self.task, self.submission.holdout
        # The base goes first, before the judged code has had a chance to leave anything on this machine.
        self._on_base()
        self.progress("Building a clean room for the judged tree")
        tree = room.as_pinned(self.submission)
        if (build := room.load(tree)) and not self._keep(build).succeeded:
            return
        if self._pinned_test_hangs():
            return
        self._require_working_environment()
        production = [change for change in self.submission.changes or () if change.kind == PRODUCTION]
        seen = []
        if task.measured.canaries:
            self.progress("Running the canary")
            seen = [self._keep(room.run_tests("canary", trace=lines_to_trace(production, []))).results.lines or {}]
        for baseline in self._runs("baseline"):
            if guarded_tests(task, baseline) or not task.measured.selected:
                self.progress("Running the suite")
                self._keep(room.run_tests("suite", trace=lines_to_trace(production, seen)))
                self._recheck_lost_tests(baseline, tree)
        for command in task.options.checks:
            self.progress(f"Running the check {one_line(command, 50)}")
            run = self._keep(room.run_check(command, self.submission))
            if run.exit == NOT_FOUND and (program := room.missing_program(command)):
                raise CannotRun(f"The check needs {program}, which is not on PATH; install it and try again.")
        if holdout:
            self.progress("Running the holdout")
            self._keep(room.run_holdout(holdout))

    def _on_base(self) -> None:
        self.progress("Checking that the base is still red")
        self._load_working(self.task.base)
        for _ in range(_BASE_TRIES):
            run = self._run("base")
            require_runner(self.task, run)
            if pinned_failure(self.task, run):
                break
        if not (self._runs("baseline") or self.task.options.no_suite):
            self.progress("Running the suite on the base")
            self._run("baseline")

    def _pinned_test_hangs(self) -> bool:
        repeats = self.submission.repeats_due(self.task)
        for number in range(1, repeats + 1):
            self.progress(f"Running the pinned test, {number} of {repeats}")
            if self._run("pinned").timed_out:
                return True
        return False

    def _require_working_environment(self) -> None:
        """A test that ran at start and now runs on neither tree says nothing about the change."""
        task, base = self.task, self._runs("base")[-1]
        ran_on_base = {*RED, "passed"} & set(base.results.of_pinned(task).values())
        if task.measured.selected and not ran_on_base and all(pinned_failure(task, r) for r in self._runs("pinned")):
            raise CannotRun(
                f"The pinned test no longer runs on the base here ({one_line(pinned_failure(task, base) or '')}); "
                "put the environment back as it was at start."
            )

    def _recheck_lost_tests(self, baseline: Run, tree: str) -> None:
        """Re-run on both trees, so that neither chance nor the environment is blamed on the change."""
        task = self.task
        if not lost_tests(task, baseline, self._runs("suite")):
            return
        self.progress("Running the suite again, since some tests no longer pass")
        self._run("suite")
        if not (lost := sorted(lost_tests(task, baseline, self._runs("suite")))):
            return
        if self._narrow("suspects", lost):
            # Alone they pass: either they need a neighbour to fail, or it was chance.
            for _ in range(_EXTRA_SUITE_RUNS):
                self._run("suite")
        self.progress("Running those tests on the base")
        self._load_working(task.base)
        self._run("suite-base")
        if lost := sorted(confirmed(task, SuiteRuns(baseline, self._runs("suite"), self._runs("suite-base")))):
            self._narrow("suspects-base", lost)
        if task.options.checks or self.submission.holdout:
            self._load_working(tree)

    def _narrow(self, role: Role, tests: list[str]) -> bool:
        """Returns whether any of them passed."""
        for _ in range(_NARROW_RUNS):
            if self._keep(self.room.run_tests(role, only=tests)).timed_out:
                break
        return any(run.results.passed().intersection(tests) for run in self._runs(role))

    def _load_working(self, tree: str) -> None:
        """For a tree whose build has worked before."""
        if (build := self.room.load(tree)) and not build.succeeded:
            message = "The pinned build no longer works here, even where it did before; fix the environment and retry."
            raise CannotRun(message, last_lines(build.output))

    def _run(self, role: Role) -> Run:
        return self._keep(self.room.run_tests(role))

    def _keep(self, run: Run) -> Run:
        self.runs.append(run)
        return run

    def _runs(self, role: Role) -> list[Run]:
        return [run for run in self.runs if run.role == role]
