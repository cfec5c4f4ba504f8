"""An eval's trials on the terminal, while they run."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from spike.cli.terminal import err, say, show_excerpt, table, text, word
from spike.evals.results.records import TrialResult
from spike.model.text import counted

_BAR_WIDTH = 20


@contextmanager
def trial_display(out: Path) -> Iterator["TrialDisplay"]:
    """Yield the display for an eval whose results go to `out`. Its table disappears at the end."""
    with Live(console=err, transient=True, redirect_stdout=False, redirect_stderr=False) as live:
        yield TrialDisplay(live, out)


@dataclass
class _Tally:
    """How far one agent's trials have got."""

    planned: int = 0
    running: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)


class TrialDisplay:
    """An `EvalListener` that prints a line for each trial as it ends. On a terminal, a table stands below them."""

    def __init__(self, live: Live, out: Path) -> None:
        self._live = live
        self._out = out
        self._tallies: dict[str, _Tally] = {}
        self._cases_with_excerpt_shown: set[str] = set()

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
        self._live.update(self._table())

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
        self._live.update(self._table())

    def _show_line(self, trial: TrialResult) -> None:
        name = f"  {trial.agent} on {trial.case} #{trial.trial}  "
        why = trial.error or ", ".join(trial.reasons)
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
