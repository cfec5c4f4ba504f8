"""An eval's trials on the terminal, while they run."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from spike.cli.terminal import err, say, show_excerpt, show_notes, table, text, word
from spike.evals.results.records import TrialResult
from spike.model.text import counted

_BAR_WIDTH = 20
_LONGEST_SILENCE = 300  # seconds, after which a log is told again how the run stands


@contextmanager
def trial_display(out: Path, has_cost_cap: bool) -> Iterator["TrialDisplay"]:
    """Yield the display for an eval whose results go to `out`. Its table disappears at the end."""
    with Live(console=err, transient=True, redirect_stdout=False, redirect_stderr=False) as live:
        yield TrialDisplay(live, out, has_cost_cap)


@dataclass
class _Tally:
    """How far one agent's trials have got."""

    planned: int = 0
    running: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)


class TrialDisplay:
    """An `EvalListener` that prints a line for each trial as it ends.

    On a terminal, a table below those lines shows how the run stands. In a log, a line between them says so.
    """

    def __init__(self, live: Live, out: Path, has_cost_cap: bool) -> None:
        self._live = live
        self._out = out
        self._tallies: dict[str, _Tally] = {}
        self._cases_with_excerpt_shown: set[str] = set()
        self._has_cost_cap = has_cost_cap
        self._agents_without_cost: set[str] = set()
        self._logged_status = ""
        self._logged_at = 0.0

    def progress(self, stage: str) -> None:
        """Show the stage that the eval has reached, before any trial runs."""
        self._live.update(text(stage, "dim"))

    def planned(self, trials: list[TrialResult], resumed: list[TrialResult]) -> None:
        """Start a tally for each agent, with the `resumed` trials already counted."""
        for trial in trials:
            self._tallies.setdefault(trial.agent, _Tally()).planned += 1
        for trial in resumed:
            self._tallies[trial.agent].outcomes[trial.outcome] += 1
        finished = sum(trial.evidence is not None for trial in resumed)
        if finished:
            say(f"Resuming: {finished:,} of {counted(len(trials), 'trial')} already finished.", console=err)

    def began(self, trial: TrialResult) -> None:
        """Count a trial as running."""
        self._tallies[trial.agent].running += 1

    def ended(self, trial: TrialResult, excerpt: str) -> None:
        """Count a trial's outcome, and show it."""
        tally = self._tallies[trial.agent]
        tally.running -= 1
        tally.outcomes[trial.outcome] += 1
        # Every trial of a broken case fails alike, so one excerpt is enough.
        if excerpt and trial.case not in self._cases_with_excerpt_shown:
            self._cases_with_excerpt_shown.add(trial.case)
            show_excerpt(excerpt)
        self._show_line(trial)
        is_uncounted = self._has_cost_cap and trial.cost_usd is None and trial.seconds is not None
        if is_uncounted and trial.agent not in self._agents_without_cost:
            self._agents_without_cost.add(trial.agent)
            show_notes([f"{trial.agent} reported no cost, so --max-cost does not count what that trial spent."])

    def waiting(self, cost_usd: float | None) -> None:
        """Show how the run stands."""
        status = self._status(cost_usd)
        if err.is_terminal and not err.is_dumb_terminal:
            self._live.update(Group(self._table(), text(f"  {status}", "dim")))
        elif status != self._logged_status or time.monotonic() - self._logged_at > _LONGEST_SILENCE:
            self._logged_status = status
            self._logged_at = time.monotonic()
            say(f"... {status}", console=err)

    def _status(self, cost_usd: float | None) -> str:
        """Sum the run up, as in `3 of 10 trials done, 2 running, 5 left; $1.20 so far`."""
        planned = sum(tally.planned for tally in self._tallies.values())
        done = sum(tally.outcomes.total() for tally in self._tallies.values())
        running = sum(tally.running for tally in self._tallies.values())
        left = planned - done - running
        cost = "no cost reported" if cost_usd is None else f"${cost_usd:,.2f} so far"
        return f"{done:,} of {counted(planned, 'trial')} done, {running:,} running, {left:,} left; {cost}"

    def _show_line(self, trial: TrialResult) -> None:
        name = f"  {trial.agent} on {trial.case} #{trial.trial}  "
        why = trial.error or ", ".join(trial.reasons)
        if trial.tries > 1:
            why += f" ({trial.tries} tries)"
        if trial.output:
            why += f" Its output is in {self._out / trial.output}"
        warnings = f" warnings: {', '.join(trial.warnings)}" if trial.warnings else ""
        say("  ", word(trial.outcome), name, text(why, "dim"), text(warnings, "yellow"), console=err)

    def _table(self) -> Table:
        rows = table("agent", "", "done", "running", "ship", "kill", "error")
        for agent, tally in self._tallies.items():
            done = tally.outcomes.total()
            rows.add_row(
                text(agent),
                ProgressBar(tally.planned, done, width=_BAR_WIDTH),
                f"{done}/{tally.planned}",
                str(tally.running),
                str(tally.outcomes["ship"]),
                str(tally.outcomes["kill"]),
                str(tally.outcomes["error"]),
            )
        return rows
