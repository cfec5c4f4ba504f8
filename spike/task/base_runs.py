"""What start does in a clean room: prove the test red, take the suite's baseline, and compare with the checkout."""

import re
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from spike.checks.suite.lost_tests import EXPOSE_ADVICE
from spike.languages.runners.base import LISTING, PINNED, SUITE, WITH_CANARIES, Selection
from spike.languages.test_names import stable_id
from spike.model.errors import BadData, CannotRun
from spike.model.frozen import frozen
from spike.model.paths import PRODUCTION
from spike.model.pin import sha256
from spike.model.runs import RED, Outcome, Results, Run, pinned_failure
from spike.model.serialization import encode
from spike.model.submission import Holdout, Progress
from spike.model.task import HoldoutPin, Task
from spike.model.text import last_lines, listing, one_line
from spike.room.request import RunRequest
from spike.room.room import BuildFailed, Room
from spike.room.runner_check import require_runner
from spike.task.discovery import test_files_among
from spike.task.red_check import require_red
from spike.task.settings import Settings

_STABILITY_SECONDS = 20  # a slow test is repeated only twice
_A_LACK = r"(?i)FileNotFound|ENOENT|No such file|ImportError|ModuleNotFound|Cannot find|CalledProcess|NotADirectory"
_MOST_LISTED = 200


@frozen
class Prepared:
    task: Task
    failure: str  # how the test fails on the base
    baseline: Run | None
    notes: list[str]


def measure(room: Room, holdout: Holdout | None, lacking: list[str], progress: Progress, lists: bool) -> Prepared:
    """`lacking`: the user's files that no room holds, any of which may be why a test is red there.

    `lists`: if the runner can, the baseline only lists the tests, and `examine` completes it.
    """
    task, note = room.task, partial(_note, room)
    progress("Making a clean copy of the project")
    try:
        build = room.load(task.base) if task.options.build or task.options.checks else None
    except BuildFailed as failed:
        raise CannotRun("The --build command fails in a clean copy; fix it and try again.", failed.excerpt) from None
    note(build_seconds=build.seconds if build else 0)
    failure, notes = _prove_red(room, lacking, progress) if task.selectors else ("", [])
    baseline = _listing(room, progress) if lists and not (task.options.no_suite or task.options.suite) else None
    if not (baseline or task.options.no_suite):
        progress("Running the suite, to see which tests pass now")
        baseline = _require_baseline(room.run_tests(RunRequest("baseline", task.base, SUITE)))
        note(suite_seconds=baseline.seconds, baseline_sha256=sha256(encode(baseline)))
        # Only the working tree of a timed spike is known to hold the base.
        note(unguarded=unguarded_tests(room, baseline, lacking) if task.has_clock else [])
        notes += note_on_unguarded(room.task)
    hidden = _pin_holdout(room, holdout, progress) if holdout else None
    return Prepared(replace(room.task, holdout=hidden), failure, baseline, notes)


def _listing(room: Room, progress: Progress) -> Run | None:
    """The base's tests, or else its test files. None if the runner could later run no part of them."""
    task, runner = room.task, room.runner
    if task.options.command and not runner.adds_canaries_to_any_command:
        return None
    if runner.selects_ids:
        progress("Listing the tests of the base")
        run = _require_baseline(room.run_tests(RunRequest("baseline", task.base, LISTING)))
        return run if run.results.listed else None
    kinds, deltas = task.path_kinds(), room.store.deltas(task.base, task.tests_from or task.base)
    # Only a run of the base could tell whether such a file holds tests, and must be kept as it was.
    may_hold_tests = any(kinds.of(d.path) == PRODUCTION and re.search("test|spec", Path(d.path).name) for d in deltas)
    if runner.compiles or not runner.selects_files or may_hold_tests:
        return None
    room.load(task.base)
    groups = test_files_among([*room.store.entries(task.base, task.folder)], room.root, Settings(runner=runner.name))
    return Run("baseline", "", 0, results=Results(started=True, listed=groups[0])) if len(groups) == 1 else None


def _note(room: Room, **measured: Any) -> None:
    room.task = replace(room.task, measured=replace(room.task.measured, **measured))


def _prove_red(room: Room, lacking: list[str], progress: Progress) -> tuple[str, list[str]]:
    """Returns how the test fails, and notes."""
    task, note = room.task, partial(_note, room)
    progress("Checking that the test fails without the change")
    room.expect_repeats(task.options.repeat - 2)
    first = room.run_tests(RunRequest("base", room.base_with_tests, PINNED))
    failure = require_red(task, first, room.program)
    outcomes = {test: outcome for test, outcome in first.results.tests.items() if task.selects(test)}
    selected = [test for test, outcome in outcomes.items() if outcome not in ("skipped", "xfailed")]
    note(left_alone=[test for test in outcomes if test not in selected])
    fatal = first.timed_out or "crashed" in first.results.tests.values()
    note(selected=selected, fatal=fatal, skipped_parts=first.results.skipped_parts, test_seconds=first.seconds)
    # A command of the user's may never run them, and a canary that does not run is a kill.
    note(
        canaries=[*room.runner.canaries] if room.runner.adds_canaries_to_any_command or not task.options.command else []
    )
    if selected and not fatal:
        repeats = _require_stable(room, first, progress)
        note(canaries=[name for each in repeats for name, outcome in each.canaries.items() if outcome == "failed"])
        note(red=[test for test in selected if all(each.tests.get(test) in RED for each in repeats)])
    if fatal or not task.has_clock:
        return failure, []
    progress("Checking that it fails in your working tree too")
    return failure, require_red_in_checkout(room, first, lacking)


def _require_stable(room: Room, first: Run, progress: Progress) -> list[Results]:
    """Returns the repeats. The first carries the canaries."""
    task, began = room.task, time.monotonic()
    loaded = task.selecting([each.test for each in task.singly() if each.test_file not in task.unloaded_files])
    expected, repeats = first.results.of_pinned(loaded), []
    plain = RunRequest("base", room.base_with_tests, PINNED)
    with_canaries = replace(plain, label="canary", tests=WITH_CANARIES)
    for number in range(2, max(task.options.repeat, 2) + 1):
        if number > 2 and time.monotonic() - began > _STABILITY_SECONDS:
            break
        progress(f"Checking that it fails every time, run {number}")
        run = room.run_tests(with_canaries if number == 2 and room.runner.canaries else plain)
        if number == 2 and set(run.results.tests.values()) <= {"absent"}:
            run = room.run_tests(plain)  # it was the canaries that kept it from running, so none count
        require_runner(task, run)
        _require_alike(expected, run.results.of_pinned(loaded), last_lines(run.output))
        repeats.append(run.results)
    return repeats


def _require_alike(first: dict[str, Outcome], now: dict[str, Outcome], excerpt: str) -> None:
    """Cases whose ids differ from run to run, as random parameters do, are matched in order."""
    renamed = iter([outcome for test, outcome in first.items() if test not in now])
    for test, outcome in now.items():
        before = first.get(test) or next(renamed, "absent")
        if (outcome in RED) != (before in RED) or outcome == "absent":
            raise BadData(f"{test} is unstable ({before}, then {outcome}); make it fail every time.", excerpt)


def _require_baseline(run: Run) -> Run:
    if run.timed_out:
        advice = "raise --timeout, narrow it with --suite, or pass --no-suite"
        raise CannotRun(f"The suite did not finish in {run.seconds:.0f}s; {advice}.", last_lines(run.output))
    if run.exit in (126, 127) and not run.results.started:
        raise CannotRun(
            "The suite's command cannot be run in a clean copy; fix --suite.", last_lines(run.output), run.output
        )
    if run.results.started and run.exit in (2, 3, 4) and not (run.results.tests or run.results.load_errors):
        message = f"The suite exited {run.exit} before any test; fix what it says above, or give --suite or --no-suite."
        raise CannotRun(message, last_lines(run.output), run.output)
    return run


def _pin_holdout(room: Room, holdout: Holdout, progress: Progress) -> HoldoutPin:
    progress("Checking that the hidden tests run")
    run = room.run_holdout(room.task.base, holdout)
    results = run.results
    skipped = sum(outcome in ("skipped", "xfailed") for outcome in results.tests.values())
    excused = results.load_errors and room.task.options.allow_import_error
    if not excused and (results.load_errors or len(results.tests) == skipped):
        message = "The holdout runs no test, or does not import, beside the test file; fix it and try again."
        raise BadData(message, last_lines(run.output))
    return HoldoutPin(holdout.sha256, len(results.tests), skipped)


def require_red_in_checkout(room: Room, in_room: Run, lacking: list[str]) -> list[str]:
    """A test that is red for the room's own reason could never ship. Returns notes."""
    task, in_checkout = room.task, room.run_in_checkout(PINNED)
    there, here = (_failure(task, run.results) for run in (in_room, in_checkout))
    without = f" The copy lacks {listing(lacking, most=5)}." if lacking else ""
    advice = f"{without} Start with --expose PATH for what it needs, or pin a test that fails here too."
    if pinned_failure(task, in_checkout) is None:
        raise BadData(f"{task.shown} passes in your working tree, and fails only in a clean copy ({there}).{advice}")
    if not here or kind_of_failure(here) == kind_of_failure(there) or task.options.build:
        return []
    if re.search(_A_LACK, there) and not re.search(_A_LACK, here):
        raise BadData(f"{task.shown} fails in a clean copy with {there}, but here with {here}.{advice}")
    return [f"In your working tree the test fails differently: {here}. If spike's copy lacks a file, no fix can ship."]


def unguarded_tests(room: Room, baseline: Run, lacking: list[str]) -> list[str]:
    """Each test that passes for the user and not in the room, with why."""
    task, results = room.task, baseline.results
    others = {test: outcome for test, outcome in results.tests.items() if not task.selects(test)}
    doubtful = [test for test, outcome in others.items() if outcome not in ("passed", "xfailed", "crashed")]
    unloaded = results.load_errors.keys() - {*task.test_files}
    found = []
    if room.runner.crash_hides_later_tests:
        crashed = (test for test, outcome in others.items() if outcome == "crashed")
        found = [f"the tests after {test}, which ends the runner" for test in crashed]
    if doubtful or unloaded:
        guarded = {stable_id(test) for test in results.passed() if test not in doubtful} - set(map(stable_id, doubtful))
        passed = (
            room.run_in_checkout(Selection("suite", only=[] if unloaded else doubtful)).results.passed()
            - results.passed()
        )
        lost = sorted(test for test in passed if not task.selects(test) and stable_id(test) not in guarded)
        without = f"; a clean copy lacks {listing(lacking)}" if lacking else ""
        found += [
            f"{test} passes only in the working tree ({one_line(results.why(test), 120)}{without})" for test in lost
        ]
    return found[:_MOST_LISTED]


def note_on_unguarded(task: Task) -> list[str]:
    if not task.measured.unguarded:
        return []
    tests = listing(task.measured.unguarded, separator="; ")
    said = f"spike cannot tell if these break: {tests}. To cover them, {EXPOSE_ADVICE}"
    if task.options.strict and "regression" not in task.options.allow:
        raise BadData(f"{said} Under --strict, no fix could ship until then.")
    return [said]


def _failure(task: Task, results: Results) -> str:
    red = (results.messages.get(test) for test, outcome in results.of_pinned(task).items() if outcome in RED)
    return one_line(next(filter(None, red), None) or results.load_errors.get(task.test_file, ""), 160)


def kind_of_failure(failure: str) -> str:
    """Take a failure's first word, since the rest may hold values that differ from run to run."""
    return re.split(r"\W", failure)[0].replace("AssertionError", "assert")
