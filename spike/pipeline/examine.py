"""What a verdict or a replay does in a clean room. It gathers runs; judging them is `core`'s job."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

from spike.model.changes import Change, Delta
from spike.model.errors import CannotRun
from spike.model.paths import PRODUCTION
from spike.model.runs import RED, Role, Run, pinned_failure
from spike.model.text import last_lines, one_line
from spike.pipeline.holdout import Holdout
from spike.pipeline.red import require_runner
from spike.room.contents import protected_as_pinned
from spike.room.room import Progress, Recorded, Room
from spike.rules.regression import SuiteRuns, confirmed, guarded_tests, lost_tests
from spike.rules.static.python_lines import lines_to_trace
from spike.system.processes import NOT_FOUND

_BASE_TRIES = 3  # the base must pass this often before the pass is put down to the environment
_NARROW_RUNS = 4
_EXTRA_SUITE_RUNS = 2


@dataclass
class Examination:
    room: Room
    judged: str
    deltas: list[Delta]
    changes: list[Change]
    repeats: int
    baseline: Run | None  # None: take it again here
    holdout: Holdout | None
    diff: Path
    progress: Progress
    records: list[Recorded] = field(default_factory=list)

    @property
    def artifacts(self) -> Path:
        return self.room.scratch / "artifacts"

    def conduct(self) -> list[Recorded]:
        room, pin = self.room, self.room.pin
        # The base goes first, before the judged code has had a chance to leave anything on this machine.
        self._on_base()
        self.progress("Building a clean room for the judged tree")
        tree = room.store.edited(self.judged, protected_as_pinned(room.store, pin, self.deltas))
        if build := room.load(tree):
            self.records.append(build)
            if not build.run.succeeded:
                return self.records
        if self._pinned_test_hangs():
            return self.records
        self._require_working_environment()
        production = [change for change in self.changes if change.kind == PRODUCTION]
        seen = []
        if pin.measured.canaries:
            self.progress("Running the canary")
            self.records.append(room.run_tests("canary", trace=lines_to_trace(production, [])))
            seen = [self.records[-1].run.results.lines or {}]
        if self.baseline and (guarded_tests(pin, self.baseline) or not pin.measured.selected):
            self.progress("Running the suite")
            self.records.append(room.run_tests("suite", trace=lines_to_trace(production, seen)))
            self._recheck_lost_tests(self.baseline, tree)
        self._checks()
        if self.holdout:
            self.progress("Running the holdout")
            self.records.append(self.holdout.run_in(room))
        return self.records

    def _on_base(self) -> None:
        pin = self.room.pin
        self.progress("Checking that the base is still red")
        self._load_working(pin.base)
        for _ in range(_BASE_TRIES):
            run = self._run("base")
            require_runner(pin, self.records[-1])
            if pinned_failure(pin, run):
                break
        if self.baseline is None and not pin.options.no_suite:
            self.progress("Running the suite on the base")
            self.baseline = self._run("baseline")

    def _pinned_test_hangs(self) -> bool:
        for number in range(1, self.repeats + 1):
            self.progress(f"Running the pinned test, {number} of {self.repeats}")
            if self._run("pinned").timed_out:
                return True
        return False

    def _require_working_environment(self) -> None:
        """A test that ran at start and now runs on neither tree says nothing about the change."""
        pin = self.room.pin
        base = self._runs("base")[-1]
        ran_on_base = {*RED, "passed"} & set(base.results.of_pinned(pin).values())
        if pin.measured.selected and not ran_on_base and all(pinned_failure(pin, run) for run in self._runs("pinned")):
            raise CannotRun(
                f"The pinned test no longer runs on the base here ({one_line(pinned_failure(pin, base) or '')}); "
                "put the environment back as it was at start."
            )

    def _recheck_lost_tests(self, baseline: Run, tree: str) -> None:
        """Re-run on both trees, so that neither chance nor the environment is blamed on the change."""
        pin = self.room.pin
        if not lost_tests(pin, baseline, self._runs("suite")):
            return
        self.progress("Running the suite again, since some tests no longer pass")
        self._run("suite")
        lost = sorted(lost_tests(pin, baseline, self._runs("suite")))
        if not lost:
            return
        if self._narrow("suspects", lost):
            # Alone they pass: either they need a neighbour to fail, or it was chance.
            for _ in range(_EXTRA_SUITE_RUNS):
                self._run("suite")
        self.progress("Running those tests on the base")
        self._load_working(pin.base)
        self._run("suite-base")
        if lost := sorted(confirmed(pin, SuiteRuns(baseline, self._runs("suite"), self._runs("suite-base")))):
            self._narrow("suspects-base", lost)
        if pin.options.checks or self.holdout:
            self._load_working(tree)

    def _narrow(self, role: Role, tests: list[str]) -> bool:
        """Returns whether any of them passed."""
        for _ in range(_NARROW_RUNS):
            self.records.append(self.room.run_tests(role, only=tests))
            if self.records[-1].run.timed_out:
                break
        return any(run.results.passed().intersection(tests) for run in self._runs(role))

    def _checks(self) -> None:
        pin = self.room.pin
        self.artifacts.mkdir(exist_ok=True)
        for command in pin.options.checks:
            self.progress(f"Running the check {one_line(command, 50)}")
            diff = shutil.copyfile(self.diff, self.room.scratch / "code.diff")  # a copy: a check may write to it
            given = {
                "SPIKE_DIFF": str(diff),
                "SPIKE_HYPOTHESIS": pin.hypothesis,
                "SPIKE_COMMANDS": "\n".join(pin.test_commands()),
                "SPIKE_ARTIFACTS": str(self.artifacts),
            }
            self.records.append(self.room.run_check(command, given))
            if self.records[-1].run.exit == NOT_FOUND and (program := self.room.missing_program(command)):
                raise CannotRun(f"The check needs {program}, which is not on PATH; install it and try again.")

    def _load_working(self, tree: str) -> None:
        """For a tree whose build has worked before."""
        build = self.room.load(tree)
        if build and not build.run.succeeded:
            message = "The pinned build no longer works here, even where it did before; fix the environment and retry."
            raise CannotRun(message, last_lines(build.output))

    def _run(self, role: Role) -> Run:
        self.records.append(self.room.run_tests(role))
        return self.records[-1].run

    def _runs(self, role: Role) -> list[Run]:
        return [record.run for record in self.records if record.run.role == role]
