"""`spike eval` on the terminal."""

from collections import Counter
from pathlib import Path

from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from spike.cli.terminal import err, fields, near, out, say, show, table, text, word
from spike.evals.evaluate import Validated
from spike.evals.results import Comparison, Results, TrialResult
from spike.model.durations import format_duration
from spike.model.text import counted, listing


class LiveTally:
    """A line for each trial as it ends; on a terminal, a table below them."""

    def __init__(self, live: Live) -> None:
        self._live = live
        self._counts: dict[str, Counter[str]] = {}
        self._each = 0

    def planned(self, agents: list[str], each: int, resumed: list[TrialResult]) -> None:
        self._counts, self._each = {agent: Counter() for agent in agents}, each
        for trial in resumed:
            self._counts[trial.agent][trial.outcome] += 1
        if finished := sum(trial.outcome != "error" for trial in resumed):
            say(f"Resuming: {finished:,} of {counted(each * len(agents), 'trial')} already finished.", console=err)

    def began(self, trial: TrialResult) -> None:
        self._counts[trial.agent]["running"] += 1
        self._live.update(self._table())

    def ended(self, trial: TrialResult) -> None:
        self._counts[trial.agent].update({"running": -1, trial.outcome: 1})
        why = text(trial.error or ", ".join(trial.reasons), "dim")
        say("  ", word(trial.outcome), f"  {trial.agent} on {trial.case} #{trial.trial}  ", why, console=err)
        self._live.update(self._table())

    def _table(self) -> Table:
        rows = table("agent", "", "done", "running", "ship", "kill", "error")
        for agent, counts in self._counts.items():
            done = counts.total() - counts["running"]
            numbers = (str(counts[name]) for name in ("running", "ship", "kill", "error"))
            rows.add_row(text(agent), ProgressBar(self._each, done, width=20), f"{done}/{self._each}", *numbers)
        return rows


def show_results(results: Results, folder: Path, threshold: float | None) -> None:
    rows = table("agent", "shipped", "rate", "95% interval", "pass^k", "to green", "cost", wrapping=["agent"])
    for name, agent in results.agents.items():
        k = str(len(agent.pass_all_k))
        is_below = threshold is not None and agent.rate is not None and agent.rate < threshold
        rows.add_row(
            text(name, "bold"),
            f"{agent.shipped}/{agent.shipped + agent.killed}",
            text("-" if agent.rate is None else f"{agent.rate:.0%}", "red" if is_below else ""),
            "{:.0%} to {:.0%}".format(*agent.interval),
            f"{agent.pass_all_k[k]:.0%} (k={k})" if agent.pass_all_k else "-",
            "-" if agent.time_to_green is None else format_duration(agent.time_to_green),
            "-" if agent.cost_usd is None else f"${agent.cost_usd:.2f}",
        )
    say()
    show(rows)
    say()
    notes = [("saturated", listing(results.saturated, most=8))] if results.saturated else []
    notes += [("change", _compared(name, comparison)) for name, comparison in (results.against or {}).items()]
    notes += [("change", "the earlier run has no agent and case in common")] if results.against == {} else []
    if errors := [trial for trial in results.trials if trial.error]:
        notes.append(("errors", f"{counted(len(errors), 'trial')} gave no verdict; the same command retries them"))
        notes += [("", f"{errors[0].case}: {errors[0].error}")]
    if threshold is not None:
        below = [name for name, agent in results.agents.items() if agent.rate is not None and agent.rate < threshold]
        notes.append(("threshold", f"below {threshold:.0%}: {listing(below, most=8) or 'nobody'}"))
    out.print(fields([*notes, ("report", near(folder.resolve() / "report.html"))]), soft_wrap=True)


def show_validated(validated: Validated) -> None:
    fine = "red, and its solution ships" if validated.has_solution else "red; it has no solution to try"
    mark = text("bad ", "red") if validated.problem else text("ok  ", "green")
    say("  ", mark, f"{validated.case}: {validated.problem or fine}", console=err)


def _compared(name: str, comparison: Comparison) -> str:
    low, high = (f"{100 * value:+.0f}" for value in comparison.interval)
    said = f"{name}: {100 * comparison.difference:+.0f} points ({low} to {high}) on {counted(comparison.cases, 'case')}"
    for label, cases in (("regressed", comparison.regressed), ("improved", comparison.improved)):
        said += f"; {label}: {listing(cases, most=8)}" if cases else ""
    return said
