"""`spike verify`: run one command and record it as a step. It runs all day, so it imports little."""

import os
import time
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path

from spike.languages.runners import runner_named
from spike.languages.runners.base import Job, Launch, Selection
from spike.model import limits
from spike.model.errors import INTERRUPTED, OUT_OF_TIME, CannotRun, OutOfTime, SpikeError, Usage
from spike.model.frozen import frozen
from spike.model.records import Begin, End, Output, Refused, StepResult
from spike.model.runs import Outcome, Results, Run, pinned_failure
from spike.model.task import Task
from spike.model.text import format_duration, last_lines, one_line
from spike.model.timebox import spent_budget, step_result
from spike.session.state import Spike
from spike.system.files import is_locked, locked, scratch_folder
from spike.system.output import Capture
from spike.system.processes import Finished


@frozen
class Verified:
    """`exit` is verify's own; the command's is in `end`."""

    spike: Spike
    end: End
    exit: int
    seconds_left: float
    output: bytes  # head and tail, masked
    ends_mid_line: bool
    loaded: list[str]  # the project's files that the runner imported


def verify(command: list[str] | None, cwd: Path, echo: tuple[int, int] | None) -> Verified:
    """`command` None runs the pinned test. `echo`: where its stdout and stderr go live; None runs it unattended."""
    if command is not None and not (command and command[0].strip()):
        raise Usage("The command is blank; give one after `--`, or run `spike verify` alone for the pinned test.")
    spike = Spike.open(cwd)
    if command and "::" in command[0] and os.path.isfile(cwd / command[0].partition("::")[0]):
        raise Usage(f"{command[0]} is a test, not a command; `spike verify` alone runs the pinned one.")
    with locked(spike.step_lock, shared=True), scratch_folder(outside=spike.root) as scratch:
        job, launch = _prepare(spike, command, scratch)
        folder = cwd if command else job.cwd
        begin = _begin(spike, command or launch.argv, folder)
        stdout, stderr = (Capture(descriptor) for descriptor in echo or (None, None))
        finished = spike.workbench().run_live(
            launch.argv,
            folder,
            job.variables | launch.variables,
            stdout,
            stderr,
            lambda: spike.log.now().elapsed >= spike.pin.clock.seconds,
            interactive=echo is not None,
        )
        results = runner_named(spike.task.runner).read(job, stdout.kept() + stderr.kept())
        end, problem = _end(spike, begin, finished, results, stdout, stderr, wanted=command is None)
        with spike.log.writing():
            if end.stopped is None and spike.log.now().elapsed >= spike.pin.clock.seconds:
                end = replace(end, stopped="deadline")
            left = spike.pin.clock.seconds - spike.log.write(end).at.elapsed
    output = stdout.kept(spike.masker) + stderr.kept(spike.masker) if echo is None else b""
    if problem:
        raise problem
    if command is None and not results.started and not end.stopped and not _toolchain_works(spike):
        message = f"{spike.task.runner} no longer starts; put the environment back as it was at start."
        raise CannotRun(message, last_lines(output))
    mid_line = (stderr if stderr.size else stdout).ends_mid_line
    return Verified(
        spike,
        end,
        _exit_code(spike.task, end, command is None),
        max(left, 0),
        output,
        mid_line,
        [*results.modules.values()],
    )


def _prepare(spike: Spike, command: list[str] | None, scratch: Path) -> tuple[Job, Launch]:
    task, host, runner = spike.task, spike.host, runner_named(spike.task.runner)
    if command:
        job = Job(task, Selection("step"), spike.root, scratch, host.program, dict(os.environ), in_room=False)
        # One word with spaces in it is a shell line, as in `spike verify -- "make test"`.
        is_line = len(command) == 1 and " " in command[0].strip() and not os.path.exists(command[0])
        return job, runner.observe(job, ["sh", "-c", command[0]] if is_line else command)
    job = spike.workbench().job_in_checkout(task, Selection("step"), scratch, host.program)
    return job, runner.launch(job)


def _begin(spike: Spike, command: list[str], folder: Path) -> Begin:
    shown = [spike.masker.text(word) for word in command]
    with spike.log.writing():
        _require_budget(spike, shown)
    tree = spike.snapshots.take()
    with spike.log.writing():
        _require_budget(spike, shown)
        relative = os.path.relpath(os.path.realpath(folder), spike.root)
        begin = Begin(spike.log.head.steps + 1, shown, relative, tree, spike.test_digest())
        spike.log.write(begin)
    return begin


def _require_budget(spike: Spike, command: list[str]) -> None:
    pin, head = spike.pin, spike.log.head
    if head.abandoned or is_locked(spike.judging_lock) or spike.closed:
        raise Usage(
            f"Spike {spike.task.id} is being closed and takes no more steps; `spike verdict` shows the outcome."
        )
    elapsed = spike.log.now().elapsed
    budget = spent_budget(pin, elapsed, head.steps)
    if budget == "time":
        spike.log.write(Refused(command, "time"))
        when = time.strftime("%H:%M:%S", time.localtime(pin.clock.deadline))
        ago = format_duration(elapsed - pin.clock.seconds)
        raise OutOfTime(f"The deadline passed at {when}, {ago} ago, so nothing was run; run `spike verdict`.")
    if budget or head.steps >= limits.STEPS:
        spike.log.write(Refused(command, "steps"))
        raise OutOfTime(f"All {head.steps:,} steps are used, so nothing was run; run `spike verdict`.")


def _end(
    spike: Spike, begin: Begin, finished: Finished, results: Results, stdout: Capture, stderr: Capture, wanted: bool
) -> tuple[End, SpikeError | None]:
    """With any error that must wait until the step is recorded."""
    task, problem = spike.task, None
    try:
        tree = spike.snapshots.take()
    except SpikeError as error:
        tree, problem = begin.tree, error
    results.tests = {test.replace(str(spike.root), "<repo>"): outcome for test, outcome in results.tests.items()}
    result: StepResult = step_result(task, results, wanted)
    failure = (
        pinned_failure(task, Run("pinned", "", finished.exit, results=results)) if result in ("red", "broken") else ""
    )
    end = End(
        step=begin.step,
        exit=finished.exit,
        result=result,
        tree=tree,
        test_sha256=spike.test_digest(),
        stopped=finished.stopped,
        failure=one_line(spike.masker.text(failure or ""), 400),
        tests={spike.masker.text(test): outcome for test, outcome in _worth_keeping(task, results)},
        counts=dict(Counter(results.tests.values()).items()),
        stdout=_kept(spike, stdout),
        stderr=_kept(spike, stderr),
        cpu_seconds=finished.cpu_seconds,
        peak_bytes=finished.peak_bytes,
    )
    return end, problem


def _worth_keeping(task: Task, results: Results) -> list[tuple[str, Outcome]]:
    """The pinned tests first, then those that did not pass."""
    ranked = sorted(results.tests.items(), key=lambda item: (not task.selects(item[0]), item[1] == "passed"))
    return list(islice(ranked, limits.OUTCOMES_PER_STEP))


def _kept(spike: Spike, capture: Capture) -> Output:
    return Output(capture.sha256, capture.size, spike.kept.keep(capture.kept(spike.masker)) if capture.size else None)


def _toolchain_works(spike: Spike) -> bool:
    from spike.languages.toolchains import ecosystem_of

    try:
        ecosystem_of(spike.workbench(), spike.task.runner, spike.task.folder)
    except CannotRun:
        return False
    return True


def _exit_code(task: Task, end: End, is_bare: bool) -> int:
    if end.stopped:
        return OUT_OF_TIME if end.stopped == "deadline" else INTERRUPTED
    # Alone, the pinned test may miss a target that is meant for the whole suite, such as a coverage floor.
    return (0 if is_bare and end.result == "green" else end.exit) or int(
        end.result in ("red", "broken") or end.test_sha256 != task.test_sha256
    )
