"""Running a task's tests on the base, to prove that they fail there every time.

The base is the code before the change, and a room is a fresh copy of the project. A canary is a test that spike adds
and that must fail, which shows that the runner still reports failures.
"""

from collections.abc import Mapping

from spike.languages.runners.base import PINNED, WITH_CANARIES
from spike.model.errors import BadData
from spike.model.runs import RED, Outcome, Results, Run
from spike.model.submission import Progress
from spike.model.test_id import TestId
from spike.model.text import last_lines
from spike.room.request import RunRequest
from spike.room.room import Room
from spike.room.runner_check import require_runner
from spike.task.red_check import require_red

_FEWEST_RUNS = 2  # the first run, and the one with the canaries


def prove_red(room: Room, progress: Progress) -> tuple[str, Run]:
    """Run the tests on the base, and record in the room's task what they did. Returns how they fail, and the first run.

    One run also has canaries: added tests that must fail, and so show whether a failure is reported.
    """
    progress("Checking that the test fails without the change")
    task = room.task
    room.expect_repeats(task.options.repeat - _FEWEST_RUNS)
    first = room.run_tests(RunRequest("base", room.base_with_tests, PINNED))
    failure = require_red(task, first, room.program)

    outcomes = {test: outcome for test, outcome in first.results.tests.items() if task.selects(test)}
    skipped = [test for test, outcome in outcomes.items() if outcome in ("skipped", "xfailed")]
    selected = [test for test in outcomes if test not in skipped]
    is_fatal = first.timed_out or "crashed" in first.results.tests.values()
    # A command of the user's may never run the canaries, and a canary that does not run is a kill.
    runs_canaries = room.runner.adds_canaries_to_any_command or not task.options.command
    room.task = room.task.with_measured(
        selected=selected,
        left_alone=skipped,
        fatal=is_fatal,
        skipped_parts=first.results.skipped_parts,
        test_seconds=first.seconds,
        canaries=list(room.runner.canaries) if runs_canaries else [],
    )
    if selected and not is_fatal:
        repeats = _repeat(room, first, progress)
        failed_canaries = []
        for results in repeats:
            failed_canaries += [name for name, outcome in results.canaries.items() if outcome == "failed"]
        always_red = [test for test in selected if all(results.tests.get(test) in RED for results in repeats)]
        again = repeats[0].second_failures
        second_failures = {test: failure.message for test, failure in again.items() if failure.is_elsewhere}
        room.task = room.task.with_measured(canaries=failed_canaries, red=always_red, second_failures=second_failures)
    return failure, first


def _repeat(room: Room, first: Run, progress: Progress) -> list[Results]:
    """Run the tests again, first with the canaries. Raises BadData unless they do the same each time."""
    task = room.task
    # Only the tests whose files loaded in the first run have outcomes to compare.
    loaded = task.selecting([selector for selector in task.selectors if selector.file not in task.unloaded_files])
    expected = first.results.of_pinned(loaded)
    plain = RunRequest("base", room.base_with_tests, PINNED)
    repeats: list[Results] = []
    runs_due = max(task.options.repeat, _FEWEST_RUNS)
    for number in range(2, runs_due + 1):
        progress(f"Checking that it fails every time, run {number} of {runs_due}")
        run = room.run_tests(plain) if repeats else _run_with_canaries(room, plain)
        require_runner(task, run)
        _require_alike(expected, run.results.of_pinned(loaded), last_lines(run.output))
        repeats.append(run.results)
    return repeats


def _run_with_canaries(room: Room, plain: RunRequest) -> Run:
    """Run the tests with the runner's canaries. If those keep the tests from running, run without them instead."""
    request = RunRequest("canary", room.base_with_tests, WITH_CANARIES) if room.runner.canaries else plain
    run = room.run_tests(request)
    if all(outcome == "absent" for outcome in run.results.tests.values()):
        return room.run_tests(plain)
    return run


def _require_alike(first: Mapping[TestId, Outcome], later: Mapping[TestId, Outcome], excerpt: str) -> None:
    """Raise BadData for a test that is red in just one of two runs, or did not run in the later one.

    Cases whose ids differ from run to run, as random parameters do, are matched in order.
    """
    under_other_ids = iter([outcome for test, outcome in first.items() if test not in later])
    for test, outcome in later.items():
        before = first.get(test) or next(under_other_ids, "absent")
        if (outcome in RED) != (before in RED) or outcome == "absent":
            raise BadData(f"{test} is unstable ({before}, then {outcome}); make it fail every time.", excerpt)
