"""Running the task's test on the base and on the change.

The base is the code before the change. `PINNED` selects the task's own tests, and the room is the fresh copy of the
project in which they run. In a watched run, each assertion reports what it compared.
"""

from contextlib import suppress
from dataclasses import replace

from spike.checks.assertions.watcher import AssertionWatcher
from spike.checks.red_green.record import RedGreenRuns
from spike.judge.examination import Examination
from spike.languages.runners.base import PINNED
from spike.languages.watching import can_be_watched
from spike.model.errors import CannotRun
from spike.model.runs import RED, Run, pinned_failure
from spike.model.text import one_line
from spike.room.request import RunRequest
from spike.room.runner_check import require_runner

_TRIES_ON_THE_BASE = 3  # the base must pass this often before the pass is put down to the environment


def run_on_the_base(exam: Examination) -> None:
    """Run the test on the old code until it fails. The first run notes which of its assertions do."""
    exam.room.expect_repeats(exam.submission.repeats_due(exam.task) - 1)
    if not exam.task.selectors:
        return
    for attempt in range(_TRIES_ON_THE_BASE):
        exam.progress("Checking that the test fails without the change")
        run = exam.keep(_run_once_on_the_base(exam, watched=attempt == 0 and can_be_watched(exam.task)))
        require_runner(exam.task, run)
        if pinned_failure(exam.task, run):
            return


def run_on_the_change(exam: Examination) -> None:
    """Build the change, and run the test on it once for each repeat."""
    exam.progress("Making a clean copy of the changed project")
    build = exam.room.load(exam.change_with_tests if exam.task.selectors else exam.change)
    if build:
        exam.keep(build)
    if not exam.task.selectors:
        return

    repeats = exam.submission.repeats_due(exam.task)
    for number in range(1, repeats + 1):
        exam.progress(f"Running the test with the change, {number} of {repeats}")
        run = exam.keep(exam.room.run_tests(RunRequest("pinned", exam.change_with_tests, PINNED)))
        if run.timed_out:
            exam.is_change_broken = True
            return
    _require_working_environment(exam)
    if exam.task.options.nearby or exam.task.options.mutants:
        # Their sandbox can start while the next checks run. If there is none, those checks will say why.
        with suppress(CannotRun):
            exam.room.expect_confined_runs()


def _run_once_on_the_base(exam: Examination, watched: bool) -> Run:
    plain = RunRequest("base", exam.room.base_with_tests, PINNED)
    if not watched:
        return exam.room.run_tests(plain)
    run = exam.room.run_tests(replace(plain, instruments=[AssertionWatcher(list(exam.facts.pinned_sources), {})]))
    ran_at_start = bool(exam.task.measured.selected)
    if ran_at_start and not (run.results.watch and run.results.tests):
        return exam.room.run_tests(plain)  # the watching itself may be what kept it from running
    return run


def _require_working_environment(exam: Examination) -> None:
    """Refuse a verdict if a test that ran at start now runs on neither tree. That says nothing about the change."""
    task = exam.task
    runs = RedGreenRuns.of(exam.facts)
    on_base = runs.on_base[-1]
    runs_on_the_base = any(outcome in (*RED, "passed") for outcome in on_base.results.of_pinned(task).values())
    if task.measured.selected and not runs_on_the_base and all(pinned_failure(task, run) for run in runs.on_change):
        raise CannotRun(
            f"The pinned test no longer runs on the base here ({one_line(pinned_failure(task, on_base) or '')}); "
            "put the environment back as it was at start."
        )
