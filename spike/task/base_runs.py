"""The runs on the base that complete a task: its build, its red tests, the suite's baseline and the holdout.

The base is the code before the change, and these runs are made in a room, a fresh copy of it. The baseline is the
suite's run there. The holdout is a set of hidden tests that the change's author never sees.
"""

import re
from dataclasses import replace
from pathlib import Path

from spike.languages.runners.base import LISTING, SUITE
from spike.model.errors import BadData, CannotRun
from spike.model.frozen import frozen
from spike.model.paths import PRODUCTION
from spike.model.pin import sha256
from spike.model.runs import Results, Run
from spike.model.serialization import encode
from spike.model.submission import Holdout, Progress
from spike.model.task import HoldoutPin, Task
from spike.model.test_id import TestId
from spike.model.text import last_lines
from spike.room.loader import BuildFailed
from spike.room.request import RunRequest
from spike.room.room import Room
from spike.task.checkout_comparison import notes_on_unguarded, require_red_in_checkout, unguarded_tests
from spike.task.finding_tests import test_files_among
from spike.task.red_runs import prove_red
from spike.task.settings import Settings

_COMMAND_CANNOT_RUN = (126, 127)  # a shell's exit codes for a program that is not executable, or not found


@frozen
class Prepared:
    """A task that is ready, with what its runs on the base showed."""

    task: Task
    failure: str  # how the test fails on the base
    baseline: Run | None  # the suite's run on the base, or only a list of its tests
    notes: list[str]  # for the user


def measure(
    room: Room, holdout: Holdout | None, lacking: list[str], progress: Progress, only_lists: bool, baseline: Run | None
) -> Prepared:
    """Make the runs on the base. Each one's findings go into the room's task at once, as later runs depend on them.

    `lacking` are the user's files that no room holds, any of which may be why a test is red there. With `only_lists`,
    the baseline only lists the tests if the runner can. A `baseline` that is given is not made again.
    """
    task = room.task
    options = task.options
    progress("Making a clean copy of the project")
    build_seconds = _build_the_base(room)
    room.task = room.task.with_measured(build_seconds=build_seconds)

    failure = ""
    notes = []
    if task.selectors:
        failure, red_run = prove_red(room, progress)
        # Only the working tree of a timed spike is known to hold the base.
        if task.has_clock and not room.task.measured.fatal:
            progress("Checking that it fails in your working tree too")
            notes += require_red_in_checkout(room, red_run, lacking)

    if baseline:
        _take_as_baseline(room, baseline)
    elif only_lists and not options.no_suite and not options.suite:
        baseline = _list_the_suite(room, progress)
    if baseline is None and not options.no_suite:
        baseline = _run_the_suite(room, progress)
        if task.has_clock:
            unguarded = unguarded_tests(room, baseline, lacking)
            room.task = room.task.with_measured(unguarded=unguarded)
            notes += notes_on_unguarded(room.task)

    holdout_pin = _pin_holdout(room, holdout, progress) if holdout else None
    return Prepared(replace(room.task, holdout=holdout_pin), failure, baseline, notes)


def _build_the_base(room: Room) -> float:
    """Load the base if there is a build or a check, and give the seconds that its build took."""
    options = room.task.options
    if not options.build and not options.checks:
        return 0
    try:
        build = room.load(room.task.base)
    except BuildFailed as failed:
        raise CannotRun("The --build command fails in a clean copy; fix it and try again.", failed.excerpt) from None
    return build.seconds if build else 0


def _run_the_suite(room: Room, progress: Progress) -> Run:
    progress("Running the suite, to see which tests pass now")
    baseline = room.run_tests(RunRequest("baseline", room.task.base, SUITE))
    _take_as_baseline(room, baseline)
    return baseline


def _take_as_baseline(room: Room, baseline: Run) -> None:
    _require_usable(room, baseline)
    room.task = room.task.with_measured(suite_seconds=baseline.seconds, baseline_sha256=sha256(encode(baseline)))


def _list_the_suite(room: Room, progress: Progress) -> Run | None:
    """List the base's tests, or else its test files. Returns None if the runner could later run no part of them."""
    task = room.task
    runner = room.runner
    if task.options.command and not runner.adds_canaries_to_any_command:
        return None
    if runner.selects_ids:
        progress("Listing the tests of the base")
        run = room.run_tests(RunRequest("baseline", task.base, LISTING))
        _require_usable(room, run)
        return run if run.results.listed else None
    if runner.compiles or not runner.selects_files or _changes_code_named_like_tests(room):
        return None
    room.load(task.base)
    paths = list(room.store.entries(task.base, task.folder))
    groups = test_files_among(paths, room.root, Settings(runner=runner.name))
    if len(groups) != 1:
        return None
    return Run("baseline", "", 0, results=Results(started=True, listed=[TestId(file) for file in groups[0]]))


def _changes_code_named_like_tests(room: Room) -> bool:
    """Tell whether the change edits a file that may hold tests to protect, which only a run of the base can show."""
    task = room.task
    kinds = task.path_kinds()
    paths = [delta.path for delta in room.store.deltas(task.base, task.tests_from or task.base)]
    return any(kinds.of(path) == PRODUCTION and re.search("test|spec", Path(path).name) for path in paths)


def _require_usable(room: Room, baseline: Run) -> None:
    """Raise CannotRun for a run of the suite that could show no regression."""
    excerpt = last_lines(baseline.output)
    if baseline.timed_out:
        advice = "raise --timeout, narrow it with --suite, or pass --no-suite"
        raise CannotRun(f"The suite did not finish in {baseline.seconds:.0f}s; {advice}.", excerpt)
    if baseline.exit in _COMMAND_CANNOT_RUN and not baseline.results.started:
        raise CannotRun("The suite's command cannot be run in a clean copy; fix --suite.", excerpt, baseline.output)
    if room.runner.broke_before_any_test(baseline):
        advice = "fix what it says above, or give --suite or --no-suite"
        raise CannotRun(f"The suite exited {baseline.exit} before any test; {advice}.", excerpt, baseline.output)


def _pin_holdout(room: Room, holdout: Holdout, progress: Progress) -> HoldoutPin:
    """Count the hidden tests by running them on the base. Raises BadData if none of them runs."""
    progress("Checking that the hidden tests run")
    run = room.run_holdout(room.task.base, holdout)
    results = run.results
    skipped = [test for test, outcome in results.tests.items() if outcome in ("skipped", "xfailed")]
    is_usable = room.task.options.allow_import_error if results.load_errors else len(results.tests) > len(skipped)
    if not is_usable:
        message = "The holdout runs no test, or does not import, beside the test file; fix it and try again."
        raise BadData(message, last_lines(run.output))
    return HoldoutPin(holdout.sha256, len(results.tests), len(skipped))
