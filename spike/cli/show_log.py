"""What `spike log` prints.

A step is one `spike verify`. The log also records other events, such as a restore or a refused step.
"""

import shlex

from rich.text import Text

from spike.cli.show_spike import pin_json
from spike.cli.terminal import NEW_LINE, say, show, table, text, word
from spike.evidence.report.loop_text import describe
from spike.model.records import Begin, Close, End, Record, Start
from spike.model.serialization import as_data
from spike.model.text import format_duration, one_line
from spike.model.timebox import Step
from spike.session.status import Status

_LONGEST_COMMAND = 300


def log_json(status: Status) -> dict[str, object]:
    """Give the JSON of `spike log`: the steps, and the raw records that they were read from."""
    return pin_json(status.spike) | {
        "steps": [_step_json(step) for step in status.steps],
        "records": [_record_json(record) for record in status.chain.records],
        "faults": status.chain.faults,
    }


def show_log(status: Status) -> None:
    """Show a table with a row for each step, and for anything else that happened between the start and the close."""
    steps_by_number = {step.number: step for step in status.steps}
    rows = table("at", "step", "result", "exit", "command", wrapping=["command"])
    for record in status.chain.records:
        event = record.event
        elapsed = format_duration(record.at.elapsed)
        if isinstance(event, Begin):
            step = steps_by_number[event.step]
            exit_code = str(step.end.exit) if step.end else ""
            command = _command_view(event, step.end, status.spike.task.test)
            rows.add_row(elapsed, str(event.step), word(step.result), exit_code, command)
        elif not isinstance(event, Start | End | Close):
            rows.add_row(elapsed, "", "", "", text(describe(event), "yellow"))
    if rows.row_count:
        show(rows)
    else:
        say("No steps yet; run `spike verify`.")
    for fault in status.chain.faults:
        say(text("tampered: ", "red"), fault)


def _command_view(begin: Begin, end: End | None, pinned_test: str) -> Text:
    """Draw a step's command, with any failure below it."""
    lines = [text(one_line(shlex.join(begin.command), _LONGEST_COMMAND))]
    if end and end.failure:
        lines.append(text(end.failure.removeprefix(f"{pinned_test} "), "dim"))
    return NEW_LINE.join(lines)


def _step_json(step: Step) -> dict[str, object]:
    return {
        "step": step.number,
        "command": step.begin.command,
        "result": step.result,
        "exit": step.end.exit if step.end else None,
        "counts": step.counts,
    }


def _record_json(record: Record) -> dict[str, object]:
    return {
        "seq": record.seq,
        "kind": record.event.kind,
        "time": record.at.time,
        "elapsed": record.at.elapsed,
        **as_data(record.event),
    }
