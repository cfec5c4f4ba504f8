"""`spike verify` on the terminal: the command's own output, any hints, and one line that sums the step up.

A step is one `spike verify`. The pinned test is the one that `spike start` fixed before the work.
"""

import os
import sys
from pathlib import Path
from typing import TextIO

from spike.cli.plain import coloured, harmless_in_a_log, write, write_json
from spike.languages.runners import runner_named
from spike.model.serialization import as_data
from spike.model.text import format_duration, unbroken
from spike.session.brief_output import brief_output, is_short, what_is_untold
from spike.session.early_verdict import hints, would_kill
from spike.session.verify import Streams, Verified, verify
from spike.system.output import Capture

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


def run_verify(command: list[str] | None, wants_json: bool, wants_all: bool) -> int:
    """Run `command`, or with None the pinned test, as one step. Report on it, and give the exit code.

    A command's output passes through as it comes. The pinned test's is cut short, unless the user `wants_all`.
    """
    streams = Streams(_STDERR if wants_json else _STDOUT, _STDERR)  # with --json, stdout holds nothing else
    passes_through = wants_all or command is not None
    step = verify(command, Path.cwd(), streams if passes_through else Streams())
    spike = step.spike
    lines = [] if passes_through else _show_output(step, streams, sys.stderr if wants_json else sys.stdout)
    deltas = spike.store.deltas(spike.task.base, step.end.tree)
    kill_reasons = would_kill(spike, step.end, deltas)
    loaded = list(step.results.modules.values())
    notes = list(hints(spike, step.end, deltas, loaded=loaded, would_kill=kill_reasons))

    lines += [*notes, _summary(step, kill_reasons)]
    report = "".join(f"spike: {unbroken(line)}\n" for line in lines)
    last_stream = step.stderr if step.stderr.size else step.stdout
    if last_stream.ends_mid_line:
        report = "\n" + report
    write(report, sys.stderr)
    if wants_json:
        write_json(_as_json(step, kill_reasons, notes))
    return step.exit


def _show_output(step: Verified, streams: Streams, for_text: TextIO) -> list[str]:
    """Pass a short output on as it is, and cut a long one. Returns the lines that spike has to add."""
    stdout = step.stdout.kept()
    stderr = step.stderr.kept()
    output = stdout + b"\n" + stderr
    if is_short(stdout, stderr):
        Capture(streams.stdout).feed(stdout)
        Capture(streams.stderr).feed(stderr)
        return what_is_untold(output, step.results)

    lines = brief_output(output, step.results, runner_named(step.spike.task.runner))
    write(harmless_in_a_log("".join(f"{line}\n" for line in lines)), for_text)
    digests = [stream.kept for stream in (step.end.stdout, step.end.stderr) if stream and stream.kept]
    files = " and ".join(os.path.relpath(step.spike.kept.path_of(digest)) for digest in digests)
    return [f"The rest of the output is in {files}; `spike verify --full` runs again and shows it all."]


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
