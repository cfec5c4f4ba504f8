"""What start does in a clean room: prove the test red, and take the suite's baseline."""

import re
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from spike.model.errors import BadData, CannotRun
from spike.model.facts import Holdout, Progress
from spike.model.frozen import frozen
from spike.model.pin import sha256
from spike.model.runs import RED, Outcome, Results, Run, pinned_failure
from spike.model.shape import encode
from spike.model.task import HoldoutPin, Task
from spike.model.text import last_lines, listing, one_line
from spike.pipeline.red import require_red
from spike.room.room import Room

_STABILITY_SECONDS = 20  # a slow test is repeated only twice


@frozen
class Prepared:
    task: Task
    failure: str  # how the test fails on the base
    baseline: Run | None
    notes: list[str]


def measure(room: Room, holdout: Holdout | None, secrets: Mapping[str, Path], progress: Progress) -> Prepared:
    """`secrets`: the user's files that no clean room holds, by their paths in the tree."""
    task = room.task

    def note(**measured: Any) -> None:
        room.task = replace(task, measured=replace(room.task.measured, **measured))

    progress("Building a clean room")
    build = room.load(task.base)
    if build and not build.succeeded:
        raise CannotRun("The --build command fails in a clean room; fix it and start again.", last_lines(build.output))
    progress("Proving the test red")
    first = room.run_tests("base")
    failure = require_red(task, first, room.program, list(secrets))
    selected = [test for test in first.results.tests if task.selects(test)]
    fatal = first.timed_out or "crashed" in first.results.tests.values()
    note(selected=selected, fatal=fatal, skipped_parts=first.results.skipped_parts, test_seconds=first.seconds)
    # A command of the user's may never run them, and a canary that does not run is a kill.
    untried_canaries = [] if task.options.command and task.runner != "pytest" else list(room.runner.canaries)
    note(canaries=untried_canaries, build_seconds=build.seconds if build else 0)
    if selected and not fatal:
        repeats = _require_stable(room, first, progress)
        note(canaries=[name for each in repeats for name, outcome in each.canaries.items() if outcome == "failed"])
        note(red=[test for test in selected if all(each.tests.get(test) in RED for each in repeats)])
    notes = _try_with_secrets(room, secrets, failure, progress) if secrets and not fatal else []
    baseline = None
    if not task.options.no_suite:
        progress("Running the suite for a baseline")
        baseline = _require_baseline(room.run_tests("baseline"))
        note(suite_seconds=baseline.seconds, baseline_sha256=sha256(encode(baseline)))
    hidden = _pin_holdout(room, holdout, progress) if holdout else None
    return Prepared(replace(room.task, holdout=hidden), failure, baseline, notes)


def _require_stable(room: Room, first: Run, progress: Progress) -> list[Results]:
    """Returns the repeats. The first carries the canaries."""
    task, began = room.task, time.monotonic()
    expected, repeats = first.results.of_pinned(task), []
    for number in range(2, max(task.options.repeat, 2) + 1):
        if number > 2 and time.monotonic() - began > _STABILITY_SECONDS:
            break
        progress(f"Checking that it stays red, run {number}")
        results = room.run_tests("canary" if number == 2 and room.runner.canaries else "base").results
        if number == 2 and results.load_errors and not results.tests:
            results = room.run_tests("base").results  # the file does not build with canaries in it, so none count
        _require_alike(expected, results.of_pinned(task))
        repeats.append(results)
    return repeats


def _require_alike(first: dict[str, Outcome], now: dict[str, Outcome]) -> None:
    """Cases whose ids differ from run to run, as random parameters do, are matched in order."""
    renamed = iter([outcome for test, outcome in first.items() if test not in now])
    for test, outcome in now.items():
        before = first.get(test) or next(renamed, "absent")
        if (outcome in RED) != (before in RED) or outcome == "absent":
            raise BadData(f"{test} is unstable ({before}, then {outcome}); make it fail every time.")


def _try_with_secrets(room: Room, secrets: Mapping[str, Path], failure: str, progress: Progress) -> list[str]:
    """A test that is red only for want of `.env` would kill an honest fix, and ship a default value."""
    progress("Checking that it is red with your secret files too")
    with room.borrowing(secrets):
        run = room.run_tests("base")
    if pinned_failure(room.task, run) is None:
        raise BadData(
            f"{room.task.test} passes with {listing(list(secrets))} and fails only in a clean room, which holds no "
            "secrets; export what it needs as variables, or pin a test that fails here too."
        )
    messages = (run.results.messages.get(test) for test in run.results.of_pinned(room.task))
    other = next(filter(None, messages), failure)
    differs = f"With the secrets that clean rooms lack, the test fails differently: {one_line(other)}."
    advice = "If it needs them, no fix can ship: abandon, export them as variables, and start again."
    return [f"{differs} {advice}"] if _kind_of(other) != _kind_of(failure) else []


def _kind_of(failure: str) -> str:
    """Its first word, since the rest may hold values that differ from run to run."""
    return re.split(r"\W", failure)[0].replace("AssertionError", "assert")


def _require_baseline(run: Run) -> Run:
    if run.timed_out:
        advice = "raise --timeout, narrow it with --suite, or pass --no-suite"
        raise CannotRun(f"The suite did not finish in {run.seconds:.0f}s; {advice}.", last_lines(run.output))
    if run.exit in (126, 127) and not run.results.started:
        raise CannotRun("The suite's command cannot be run in a clean room; fix --suite.", last_lines(run.output))
    return run


def _pin_holdout(room: Room, holdout: Holdout, progress: Progress) -> HoldoutPin:
    progress("Checking the holdout")
    run = room.run_holdout(holdout)
    results = run.results
    skipped = sum(outcome in ("skipped", "xfailed") for outcome in results.tests.values())
    excused = results.load_errors and room.task.options.allow_import_error
    if not excused and (results.load_errors or len(results.tests) == skipped):
        message = "The holdout runs no test, or does not import, beside the pinned file; fix it and start again."
        raise BadData(message, last_lines(run.output))
    return HoldoutPin(holdout.sha256, len(results.tests), skipped)
