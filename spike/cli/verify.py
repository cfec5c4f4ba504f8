"""`spike verify` on the terminal: the command's own output, any hints, and one line that sums the step up.

A step is one `spike verify`. The pinned test is the one that `spike start` fixed before the work.
"""

import sys
from pathlib import Path

from spike.cli.plain import coloured, write, write_json
from spike.model.serialization import as_data
from spike.model.text import format_duration, unbroken
from spike.session.early_verdict import hints, would_kill
from spike.session.verify import Verified, verify

_STDOUT = 1
_STDERR = 2

# For each way in which a step can end, its words and their colour.
_ENDINGS = {
    "green": ("green", "green"),
    "red": ("red", "red"),
    "broken": ("the pinned test did not run", "red"),
    "other": ("other tests only", "yellow"),
    "none": ("no tests", "dim"),
    "deadline": ("cut off at the deadline", "red"),
    "interrupt": ("interrupted", "yellow"),
}


def run_verify(command: list[str] | None, wants_json: bool) -> int:
    """Run `command`, or with None the pinned test, as one step. Report on it, and give the exit code."""
    # With --json, stdout holds nothing else.
    echo = (_STDERR, _STDERR) if wants_json else (_STDOUT, _STDERR)
    step = verify(command, Path.cwd(), echo)
    spike = step.spike
    deltas = spike.store.deltas(spike.task.base, step.end.tree)
    kill_reasons = would_kill(spike, step.end, deltas)
    notes = list(hints(spike, step.end, deltas, loaded=step.loaded, would_kill=kill_reasons))

    lines = [*notes, _summary(step, kill_reasons)]
    report = "".join(f"spike: {unbroken(line)}\n" for line in lines)
    if step.ends_mid_line:
        report = "\n" + report
    write(report, sys.stderr)
    if wants_json:
        write_json(_as_json(step, kill_reasons, notes))
    return step.exit


def _summary(step: Verified, kill_reasons: list[str]) -> str:
    """Sum a step up, as in `step 2 of 5: red | 12m left | would kill: test-failing`."""
    end = step.end
    max_steps = step.spike.task.options.max_steps
    number = f"{end.step} of {max_steps}" if max_steps else str(end.step)
    words, colour = _ENDINGS[end.stopped or end.result]
    parts = [f"step {number}: {coloured(words, colour)}"]

    is_failure_explained = end.result == "red" or end.stopped
    if step.exit and end.exit and not is_failure_explained:
        parts.append(f"exit {end.exit}")
    parts.append(f"{format_duration(step.seconds_left)} left")
    if end.stopped == "deadline" or (end.result == "green" and not kill_reasons):
        parts.append("next: spike verdict")
    elif kill_reasons:
        parts.append(f"would kill: {', '.join(kill_reasons)}")
    return " | ".join(parts)


def _as_json(step: Verified, kill_reasons: list[str], notes: list[str]) -> dict[str, object]:
    end = step.end
    return {
        "step": end.step,
        "result": end.result,
        "stopped": end.stopped,
        "tree": end.tree,
        "tests": as_data(end.tests),
        "failure": end.failure,
        "exit": step.exit,
        "seconds_left": round(step.seconds_left, 1),
        "would_kill": kill_reasons,
        "notes": notes,
    }
