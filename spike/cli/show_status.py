"""What `spike status` prints: once, live or as JSON."""

import time
from collections.abc import Callable
from dataclasses import replace

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from spike.cli.show_spike import clock_time, pin_json
from spike.cli.terminal import NEW_LINE, fields, out, short_path, text, word
from spike.model.text import format_duration
from spike.session.status import Status

_SECONDS_BETWEEN_READS = 2
_SECONDS_BETWEEN_TICKS = 0.25
_WIDEST_BAR = 78
_MOST_MARKS = 40
_MARKS = {"green": "+", "red": "x", "broken": "x"}  # for each `spike verify`, by its result
_OTHER_MARK = "."


def status_json(status: Status) -> dict[str, object]:
    """Give the JSON of `spike status`."""
    spike = status.spike
    return pin_json(spike) | {
        "state": status.state,
        "steps": len(status.steps),
        "health": status.health.state,
        "first_green": status.health.first_green,
        "seconds_left": round(status.seconds_left, 1),
        "verdict": status.verdict.verdict if status.verdict else None,
        "evidence": str(status.evidence) if status.evidence else None,
        "paths": {"log": str(spike.log.path), "pin": str(spike.pin_path)},
    }


def status_view(status: Status) -> Text:
    """Draw the clock, the steps so far, and the verdict or else what to do next."""
    task = status.spike.task
    health = status.health
    rows: list[tuple[str, str | Text]] = [
        ("hypothesis", task.hypothesis),
        ("test", task.shown),
        ("clock", _clock_in_words(status)),
        ("steps", _steps_view(status)),
        ("health", Text.assemble(word(health.state), text(f": {health.detail}"))),
    ]
    if health.first_green is not None:
        rows.append(("first green", f"after {format_duration(health.first_green)}"))
    if faults := [*status.spike.faults, *status.chain.faults]:
        rows.append(("tampered", text(faults[0], "red")))
    if status.verdict:
        rows.append(("verdict", Text.assemble(word(status.verdict.verdict), " ", ", ".join(status.verdict.reasons))))
        if status.evidence:
            rows.append(("evidence", short_path(status.evidence)))
    else:
        is_done = status.state == "expired" or health.state == "green"
        rows.append(("next", "spike verdict" if is_done else "spike verify"))
    rows.append(("pin", status.spike.pin_id))
    heading = Text.assemble(("Spike ", "bold"), text(task.id), " is ", word(status.state))
    return NEW_LINE.join([heading, fields(rows)])


def watch_status(read: Callable[[], Status], console: Console = out) -> Status:
    """Redraw the status until the spike expires or closes, and return the last one.

    Reading a status looks at the whole tree, so the clock ticks several times for each read.
    """
    status = read()
    with Live(console=console, auto_refresh=False) as live:
        while True:
            read_at = time.monotonic()
            while (since_read := time.monotonic() - read_at) < _SECONDS_BETWEEN_READS:
                now = replace(status, elapsed=status.elapsed + since_read)
                bar = ProgressBar(status.spike.pin.clock.seconds, now.elapsed, width=min(console.width, _WIDEST_BAR))
                live.update(Group(status_view(now), bar), refresh=True)
                if status.state != "open":
                    return status
                time.sleep(_SECONDS_BETWEEN_TICKS)
            status = read()


def _clock_in_words(status: Status) -> str:
    clock = status.spike.pin.clock
    if status.state == "open":
        return f"{format_duration(status.seconds_left)} left, until {clock_time(clock.deadline)}"
    used = min(status.elapsed, clock.seconds)
    return f"{format_duration(used)} of {format_duration(clock.seconds)} used"


def _steps_view(status: Status) -> Text:
    """Draw the count of steps, and a mark for each of the latest, as in `3 of 20 xx+`."""
    view = Text(str(len(status.steps)))
    if max_steps := status.spike.task.options.max_steps:
        view.append(f" of {max_steps}")
    if status.steps:
        view.append(" ")
    for step in status.steps[-_MOST_MARKS:]:
        view.append(_MARKS.get(step.result, _OTHER_MARK), word(step.result).style or "dim")
    return view
