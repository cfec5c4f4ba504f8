"""What `spike start`, `list` and `restore` print.

The pin is what `spike start` fixes before the work: the tests, the base, the options and the deadline.
"""

import shlex
import time
from pathlib import Path

from rich.console import Console

from spike.cli.terminal import NEW_LINE, fields, out, say, short_path, show, show_notes, table, text, word
from spike.model.advice import NEW_SPIKE_ADVICE
from spike.model.runs import RED, Results
from spike.model.task import Task
from spike.model.text import counted, format_duration, listing, one_line
from spike.session.restore import Restoration
from spike.session.start import Started
from spike.session.state import Spike
from spike.session.status import SpikeSummary


def pin_json(spike: Spike) -> dict[str, object]:
    """Give the keys with which the JSON of `start`, `status` and `log` begins."""
    task = spike.task
    return {
        "id": task.id,
        "pin": spike.pin_id,
        "deadline": spike.pin.clock.deadline,
        "hypothesis": task.hypothesis,
        "test": task.test,
        "tests": task.selectors,
    }


def show_started(started: Started, console: Console = out) -> None:
    """Show what a new spike has pinned, and its deadline."""
    spike = started.spike
    task = spike.task
    clock = spike.pin.clock
    runner = task.runner
    if spike.host.program:
        runner += f", with {short_path(Path(spike.host.program))}"

    rows = [
        ("hypothesis", task.hypothesis),
        ("test", task.shown),
        ("fails with", one_line(started.prepared.failure)),
        ("runner", runner),
    ]
    if started.prepared.baseline:
        rows.append(("suite", _other_tests_in_words(task, started.prepared.baseline.results)))
    if started.committed and task.commit:
        rows.append(("committed", f"{listing(task.test_files)} as {task.commit[:10]}"))
    rows.append(("deadline", f"{clock_time(clock.deadline)}, in {format_duration(clock.seconds)}"))
    rows.append(("pin", spike.pin_id))

    show_notes(started.notes)
    say(text("Started ", "bold"), f"spike {task.id}", console=console)
    say(fields(rows), console=console)


def show_list(spikes: list[SpikeSummary]) -> None:
    """Show a table of spikes, with the reasons for a kill and any git tag below each hypothesis."""
    if not spikes:
        say("No spikes yet; start one with `spike start TEST -H HYPOTHESIS`.")
        return
    rows = table("id", "outcome", "hypothesis", wrapping=["hypothesis"])
    for spike in spikes:
        lines = [text(spike.hypothesis)]
        if spike.reasons:
            lines.append(text(", ".join(spike.reasons), "dim"))
        if spike.tag:
            lines.append(text(f"tag {spike.tag}", "dim"))
        rows.add_row(text(spike.id), word(spike.verdict or spike.state), NEW_LINE.join(lines))
    show(rows)


def show_restoration(restoration: Restoration, tests_only: bool) -> None:
    """Show which files were put back, and what to do next."""
    if restoration.ref:
        _show_saved_work(restoration)
    else:
        say("Nothing to restore: those files are as pinned.")
    if restoration.closed and tests_only:
        say(NEW_SPIKE_ADVICE)


def _show_saved_work(restoration: Restoration) -> None:
    """Show what was put back, and the command that undoes it."""
    if put_back := sorted(set(restoration.files) - set(restoration.removed)):
        say(f"Put back as pinned: {listing(put_back, most=5)}")
    if restoration.removed:
        say(f"Removed, as new since the pin: {listing(restoration.removed, most=5)}")
    git = ["git"]
    if restoration.git_dir:
        root = Path(restoration.git_dir).parents[1]  # that folder is ROOT/.spike/.git
        git += ["-C", str(root), "--git-dir", restoration.git_dir]
    say("Your work is saved. To get it back:")
    say(f"  {shlex.join(git)} restore --source {restoration.ref} :/")


def clock_time(moment: float) -> str:
    """Write a moment in local time, with its date unless that is today."""
    local = time.localtime(moment)
    is_today = local[:3] == time.localtime()[:3]  # the year, the month and the day
    return time.strftime("%H:%M:%S %Z" if is_today else "%Y-%m-%d %H:%M %Z", local)


def _other_tests_in_words(task: Task, baseline: Results) -> str:
    outcomes = [outcome for test, outcome in baseline.tests.items() if not task.selects(test)]
    passing = f"{counted(outcomes.count('passed'), 'other test')} passing"
    failing_count = len(baseline.load_errors) + sum(outcome in RED for outcome in outcomes)
    return f"{passing}, {failing_count} already failing" if failing_count else passing
