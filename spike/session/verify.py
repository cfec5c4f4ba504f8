"""`spike verify`, which runs one command and records it as a step. It runs all day, so it imports little.

The pinned test is the one that `spike start` fixed before the work. A step's record in the log names its command, its
output and a snapshot of the user's files. Its result is "green" or "red" if the pinned test passed or failed, "broken"
if that should have run and did not, "other" if only other tests ran, and "none" if no test did.
"""

import os
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from spike.languages.runners import runner_named
from spike.languages.runners.base import Job, Launch, Selection
from spike.model import limits
from spike.model.errors import INTERRUPTED, OUT_OF_TIME, CannotRun, OutOfTime, SpikeError, Usage
from spike.model.frozen import frozen
from spike.model.records import Begin, End, Output, Refused
from spike.model.runs import Outcome, Results, Run, pinned_failure
from spike.model.task import Task
from spike.model.test_id import TestId
from spike.model.text import format_duration, last_lines, one_line
from spike.model.timebox import spent_budget, step_result
from spike.session.state import Spike
from spike.system.locks import is_locked, locked
from spike.system.output import Capture
from spike.system.processes import Finished
from spike.system.scratch import scratch_folder

_FAILURE_WIDTH = 400


@frozen
class Streams:
    """The descriptors to which a step's output goes as it comes. With None it is only kept."""

    stdout: int | None = None
    stderr: int | None = None
    is_attended: bool = True  # the command runs in its caller's session, and may leave a daemon behind


@frozen
class Verified:
    """A step that has run and is in the log."""

    spike: Spike
    end: End  # the log's record of how it ended
    exit: int  # that of `spike verify`; the command's own is in `end`
    seconds_left: float
    stdout: Capture
    stderr: Capture
    results: Results


@frozen
class _Execution:
    """How a step's command ended, what it printed, and which tests it ran."""

    finished: Finished
    stdout: Capture
    stderr: Capture
    results: Results


def verify(command: list[str] | None, cwd: Path, streams: Streams) -> Verified:
    """Run `command`, or with None the pinned test, as the open spike's next step."""
    if command is not None and not (command and command[0].strip()):
        raise Usage("The command is blank; give one after `--`, or run `spike verify` alone for the pinned test.")
    spike = Spike.open(cwd)
    if command and _names_a_test(command[0], cwd):
        raise Usage(f"{command[0]} is a test, not a command; `spike verify` alone runs the pinned one.")
    is_pinned_run = command is None  # spike starts the pinned test itself, and not a command of the user's

    with locked(spike.step_lock, shared=True), scratch_folder(outside=spike.root) as scratch:
        job = _job_for(spike, scratch, is_pinned_run)
        launch = _launch_for(spike, job, command)
        folder = job.cwd if is_pinned_run else cwd
        begin = _record_beginning(spike, command or launch.argv, folder)
        execution = _execute(spike, job, launch, folder, streams)

        snapshot_error = None  # it is raised only once the step's end is in the log
        try:
            tree = spike.snapshots.take()
        except SpikeError as error:
            snapshot_error = error
            tree = begin.tree
        end = _describe_end(spike, begin.step, tree, execution, is_pinned_run=is_pinned_run)
        with spike.log.writing():
            if end.stopped is None and _is_time_up(spike):
                end = replace(end, stopped="deadline")
            elapsed = spike.log.write(end).at.elapsed
    if snapshot_error:
        raise snapshot_error

    if is_pinned_run and not execution.results.started and not end.stopped and not _toolchain_works(spike):
        message = f"{spike.task.runner} no longer starts; put the environment back as it was at start."
        unseen = [capture for capture in (execution.stdout, execution.stderr) if capture.echo is None]
        raise CannotRun(message, last_lines(b"".join(capture.kept(spike.masker) for capture in unseen)))
    return Verified(
        spike=spike,
        end=end,
        exit=_exit_code(spike.task, end, is_pinned_run),
        seconds_left=max(spike.pin.clock.seconds - elapsed, 0),
        stdout=execution.stdout,
        stderr=execution.stderr,
        results=execution.results,
    )


def _names_a_test(word: str, cwd: Path) -> bool:
    test = TestId(word)
    return bool(test.names) and os.path.isfile(cwd / test.file)


def _job_for(spike: Spike, scratch: Path, is_pinned_run: bool) -> Job:
    """Describe the run to the test runner. The user's own command keeps the user's environment as it is."""
    program = spike.host.program
    if is_pinned_run:
        return spike.workbench().job_in_checkout(spike.task, Selection("step"), scratch, program)
    return Job(
        spike.task,
        Selection("step"),
        root=spike.root,
        scratch=scratch,
        program=program,
        variables=dict(os.environ),
        in_room=False,
    )


def _launch_for(spike: Spike, job: Job, command: list[str] | None) -> Launch:
    """Have the runner start the pinned test, or else watch the user's command for any tests that it runs."""
    runner = runner_named(spike.task.runner)
    if command is None:
        return runner.launch(job)
    # One word with spaces in it is a shell line, as in `spike verify -- "make test"`.
    if len(command) == 1 and " " in command[0].strip() and not os.path.exists(command[0]):
        return runner.observe(job, ["sh", "-c", command[0]])
    return runner.observe(job, command)


def _record_beginning(spike: Spike, command: list[str], folder: Path) -> Begin:
    """Take a snapshot and log that a step begins, if the spike may take one."""
    masked_command = [spike.masker.text(word) for word in command]
    with spike.log.writing():
        _require_budget(spike, masked_command)
    # The lock is not held for the snapshot, so the budget is checked again after it.
    tree = spike.snapshots.take()
    with spike.log.writing():
        _require_budget(spike, masked_command)
        relative_folder = os.path.relpath(os.path.realpath(folder), spike.root)
        begin = Begin(
            step=spike.log.head.steps + 1,
            command=masked_command,
            folder=relative_folder,
            tree=tree,
            test_sha256=spike.test_digest(),
        )
        spike.log.write(begin)
    return begin


def _require_budget(spike: Spike, command: list[str]) -> None:
    """Raise unless the spike may take another step. A refusal is logged, so the caller holds the log's lock."""
    head = spike.log.head
    if head.abandoned or is_locked(spike.judging_lock) or spike.closed:
        raise Usage(
            f"Spike {spike.task.id} is being closed and takes no more steps; `spike verdict` shows the outcome."
        )
    elapsed = spike.log.now().elapsed
    spent = spent_budget(spike.pin, elapsed, head.steps)
    if spent == "time":
        spike.log.write(Refused(command, "time"))
        deadline = time.strftime("%H:%M:%S", time.localtime(spike.pin.clock.deadline))
        ago = format_duration(elapsed - spike.pin.clock.seconds)
        raise OutOfTime(f"The deadline passed at {deadline}, {ago} ago, so nothing was run; run `spike verdict`.")
    if spent or head.steps >= limits.STEPS:
        spike.log.write(Refused(command, "steps"))
        raise OutOfTime(f"All {head.steps:,} steps are used, so nothing was run; run `spike verdict`.")


def _is_time_up(spike: Spike) -> bool:
    return spike.log.now().elapsed >= spike.pin.clock.seconds


def _execute(spike: Spike, job: Job, launch: Launch, folder: Path, streams: Streams) -> _Execution:
    """Run the command until it ends or the spike's time does, and read the results of its tests."""
    stdout = Capture(streams.stdout)
    stderr = Capture(streams.stderr)
    variables = job.variables | launch.variables
    with open(os.devnull, "rb") as nothing:
        finished = spike.workbench().run_live(
            launch.argv,
            folder,
            variables,
            stdout,
            stderr,
            lambda: _is_time_up(spike),
            interactive=streams.is_attended,
            stdin=nothing if streams.stdout is None else None,  # nobody would see a prompt
        )
    results = runner_named(spike.task.runner).read(job, stdout.kept() + stderr.kept())
    # The id of a parametrized test may hold the root's path.
    root = str(spike.root)
    results.tests = {TestId(test.replace(root, "<repo>")): outcome for test, outcome in results.tests.items()}
    return _Execution(finished, stdout, stderr, results)


def _describe_end(spike: Spike, step: int, tree: str, execution: _Execution, is_pinned_run: bool) -> End:
    """Build the record of a step's end, and store the output that it names."""
    finished = execution.finished
    results = execution.results
    result = step_result(spike.task, results, is_pinned_run)
    failure = ""
    if result in ("red", "broken"):
        failure = pinned_failure(spike.task, Run("pinned", "", finished.exit, results=results)) or ""
    outcomes = _outcomes_worth_keeping(spike.task, results)
    return End(
        step=step,
        exit=finished.exit,
        result=result,
        tree=tree,
        test_sha256=spike.test_digest(),
        stopped=finished.stopped,
        failure=one_line(spike.masker.text(failure), _FAILURE_WIDTH),
        tests={TestId(spike.masker.text(test)): outcome for test, outcome in outcomes.items()},
        counts=dict(Counter(results.tests.values()).items()),
        stdout=_keep_output(spike, execution.stdout),
        stderr=_keep_output(spike, execution.stderr),
        cpu_seconds=finished.cpu_seconds,
        peak_bytes=finished.peak_bytes,
    )


def _outcomes_worth_keeping(task: Task, results: Results) -> dict[TestId, Outcome]:
    """Pick as many outcomes as a record may hold: the pinned tests first, then those that did not pass."""
    outcomes = results.tests
    ranked = sorted(outcomes, key=lambda test: (not task.selects(test), outcomes[test] == "passed"))
    return {TestId(test): outcomes[test] for test in ranked[: limits.OUTCOMES_PER_STEP]}


def _keep_output(spike: Spike, capture: Capture) -> Output:
    kept_digest = spike.kept.keep(capture.kept(spike.masker)) if capture.size else None
    return Output(capture.sha256, capture.size, kept_digest)


def _toolchain_works(spike: Spike) -> bool:
    from spike.languages.toolchains import ecosystem_of

    try:
        ecosystem_of(spike.workbench(), spike.task.runner, spike.task.folder)
    except CannotRun:
        return False
    return True


def _exit_code(task: Task, end: End, is_pinned_run: bool) -> int:
    """Give the command's own exit code, but never 0 if the pinned test failed or was edited."""
    if end.stopped == "deadline":
        return OUT_OF_TIME
    if end.stopped:
        return INTERRUPTED
    # Alone, the pinned test may miss a target that is meant for the whole suite, such as a coverage floor.
    passed_alone = is_pinned_run and end.result == "green"
    if end.exit and not passed_alone:
        return end.exit
    is_test_edited = end.test_sha256 != task.test_sha256
    if end.result in ("red", "broken") or is_test_edited:
        return 1
    return 0
