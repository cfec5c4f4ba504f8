"""The open spike on the terminal: start, run, status, log and list."""

import shlex
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from spike.cli.plain import write_json
from spike.cli.terminal import err, fields, out, say, short_path, show, show_excerpt, show_notes, table, text, word
from spike.evidence.bundle.agent_record import AgentRecord
from spike.evidence.report.loop_text import describe
from spike.model.records import Begin, Close, End, Record, Start
from spike.model.serialization import as_data
from spike.model.text import counted, format_duration, listing, one_line
from spike.session.start import Started
from spike.session.state import Spike
from spike.session.status import SpikeSummary, Status
from spike.session.verdict import VerdictInputs

_REFRESH_SECONDS = 2


def pin_json(spike: Spike) -> dict[str, object]:
    pin, task = spike.pin, spike.task
    return {
        "id": task.id,
        "pin": spike.pin_id,
        "deadline": pin.clock.deadline,
        "hypothesis": task.hypothesis,
        "test": task.test,
        "tests": task.selectors,
    }


def show_started(started: Started, console: Console = out) -> None:
    spike, pin, task, baseline = started.spike, started.spike.pin, started.spike.task, started.prepared.baseline
    show_notes(started.notes)
    rows = [("hypothesis", task.hypothesis), ("test", task.shown), ("fails with", one_line(started.prepared.failure))]
    rows.append(("runner", task.runner + f", with {short_path(Path(spike.host.program))}" * bool(spike.host.program)))
    if baseline:
        others = [outcome for test, outcome in baseline.results.tests.items() if not task.selects(test)]
        red = len(baseline.results.load_errors) + sum(o in ("failed", "error", "crashed") for o in others)
        rows.append(
            (
                "suite",
                f"{counted(others.count('passed'), 'other test')} passing" + (f", {red} already failing" * bool(red)),
            )
        )
    if started.committed and task.commit:
        rows.append(("committed", f"{listing(task.test_files)} as {task.commit[:10]}"))
    rows += [
        ("deadline", f"{_clock_time(pin.clock.deadline)}, in {format_duration(pin.clock.seconds)}"),
        ("pin", spike.pin_id),
    ]
    say(text("Started ", "bold"), f"spike {task.id}", console=console)
    say(fields(rows), console=console)


def status_json(status: Status) -> dict[str, object]:
    spike = status.spike
    return pin_json(spike) | {
        "state": status.state,
        "steps": len(status.steps),
        "health": status.health.state,
        "first_green": status.health.first_green,
        "seconds_left": round(status.seconds_left, 1),
        "verdict": status.verdict and status.verdict.verdict,
        "evidence": status.evidence and str(status.evidence),
        "paths": {"log": str(spike.log.path), "pin": str(spike.pin_path)},
    }


def status_view(status: Status) -> Text:
    pin, task, health = status.spike.pin, status.spike.task, status.health
    clock = f"{format_duration(status.seconds_left)} left, until {_clock_time(pin.clock.deadline)}"
    if status.state != "open":
        clock = (
            f"{format_duration(min(status.elapsed, pin.clock.seconds))} of {format_duration(pin.clock.seconds)} used"
        )
    steps = Text(str(len(status.steps)) + (f" of {task.options.max_steps}" if task.options.max_steps else ""))
    for step in status.steps[-40:]:
        mark = {"green": "+", "red": "x", "broken": "x"}.get(step.result, ".")
        steps.append((" " if len(steps.spans) == 0 else "") + mark, word(step.result).style or "dim")
    rows: list[tuple[str, str | Text]] = [("hypothesis", task.hypothesis), ("test", task.shown), ("clock", clock)]
    rows += [("steps", steps), ("health", Text.assemble(word(health.state), text(f": {health.detail}")))]
    if health.first_green is not None:
        rows.append(("first green", f"after {format_duration(health.first_green)}"))
    if faults := [*status.spike.faults, *status.chain.faults]:
        rows.append(("tampered", text(faults[0], "red")))
    if status.verdict:
        rows.append(("verdict", Text.assemble(word(status.verdict.verdict), " ", ", ".join(status.verdict.reasons))))
        rows += [("evidence", short_path(status.evidence))] if status.evidence else []
    else:
        done = status.state == "expired" or health.state == "green"
        rows.append(("next", "spike verdict" if done else "spike verify"))
    heading = Text.assemble(("Spike ", "bold"), text(task.id), " is ", word(status.state))
    return Text("\n").join([heading, fields([*rows, ("pin", status.spike.pin_id)])])


def watch_status(read: Callable[[], Status], console: Console = out) -> Status:
    """Until the spike expires or closes. The clock ticks faster than the tree is looked at."""
    status = read()
    with Live(console=console, auto_refresh=False) as live:
        while True:
            read_at = time.monotonic()
            while (since := time.monotonic() - read_at) < _REFRESH_SECONDS:
                now = replace(status, elapsed=status.elapsed + since)
                bar = ProgressBar(status.spike.pin.clock.seconds, now.elapsed, width=min(console.width, 78))
                live.update(Group(status_view(now), bar), refresh=True)
                if status.state != "open":
                    return status
                time.sleep(0.25)
            status = read()


def show_log(status: Status, wants_json: bool) -> None:
    records = status.chain.records
    if wants_json:
        listed = [
            {"seq": r.seq, "kind": r.event.kind, "time": r.at.time, "elapsed": r.at.elapsed, **as_data(r.event)}
            for r in records
        ]
        steps = [
            {
                "step": s.number,
                "command": s.begin.command,
                "result": s.result,
                "exit": s.end and s.end.exit,
                "counts": s.counts,
            }
            for s in status.steps
        ]
        write_json(pin_json(status.spike) | {"steps": steps, "records": listed, "faults": status.chain.faults})
        return
    by_number = {step.number: step for step in status.steps}
    rows = table("at", "step", "result", "exit", "command", wrapping=["command"])
    for record in records:
        event, at = record.event, format_duration(record.at.elapsed)
        if isinstance(event, Begin):
            step = by_number[event.step]
            command = text(one_line(shlex.join(event.command), 300))
            if step.end and step.end.failure:
                command.append_text(
                    Text("\n") + text(step.end.failure.removeprefix(status.spike.task.test + " "), "dim")
                )
            rows.add_row(at, str(event.step), word(step.result), str(step.end.exit) if step.end else "", command)
        elif not isinstance(event, Start | End | Close):
            rows.add_row(at, "", "", "", text(describe(event), "yellow"))
    show(rows) if rows.row_count else say("No steps yet; run `spike verify`.")
    for fault in status.chain.faults:
        say(text("tampered: ", "red"), fault)


def show_list(spikes: list[SpikeSummary]) -> None:
    rows = table("id", "outcome", "hypothesis", wrapping=["hypothesis"])
    for spike in spikes:
        about = text(spike.hypothesis)
        for line in filter(None, (", ".join(spike.reasons), spike.tag and f"tag {spike.tag}")):
            about.append_text(Text("\n") + text(line, "dim"))
        rows.add_row(text(spike.id), word(spike.verdict or spike.state), about)
    show(rows) if spikes else say("No spikes yet; start one with `spike start TEST -H HYPOTHESIS`.")


def _clock_time(moment: float) -> str:
    is_today = time.localtime(moment)[:3] == time.localtime()[:3]
    return time.strftime("%H:%M:%S %Z" if is_today else "%Y-%m-%d %H:%M %Z", time.localtime(moment))


class RunDisplay:
    """All on stderr, which leaves stdout to the verdict."""

    def __init__(self, progress: Callable[[str], None]) -> None:
        self._progress = progress
        self._steps = 0
        self._test = ""

    def started(self, started: Started) -> None:
        self._progress("")
        self._test = started.spike.task.shown
        show_started(started, err)

    def tick(self, seconds_left: float, records: list[Record]) -> None:
        for record in records:
            event, at = record.event, text(f"  {format_duration(record.at.elapsed):>7}  ", "dim")
            if isinstance(event, End):
                self._steps += 1
                result = word("cut off" if event.stopped == "deadline" else event.result)
                failure = text(one_line(event.failure.removeprefix(self._test).lstrip(":"), 50), "dim")
                say(at, f"step {event.step} ", result, " ", failure, console=err)
            elif not isinstance(event, Begin | Start):
                say(at, text(one_line(describe(event), 68), "yellow"), console=err)
        self._progress(f"The agent is working, {format_duration(seconds_left)} left, {counted(self._steps, 'step')}")

    def ended(self, agent: AgentRecord, last_words: str, inputs: VerdictInputs) -> VerdictInputs:
        how = {"deadline": "was stopped at the deadline", "interrupt": "was stopped", None: f"exited {agent.exit}"}
        account = [counted(agent.account.turns, "turn")] if agent.account.turns is not None else []
        account += [f"${agent.account.cost_usd:.2f}"] if agent.account.cost_usd is not None else []
        after = ", ".join([format_duration(agent.seconds), *account])
        say(f"The agent {how[agent.stopped]} after {after}.", console=err)
        if last_words and agent.exit and not agent.stopped:
            show_excerpt(last_words)
        return inputs
