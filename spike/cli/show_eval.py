"""`spike eval` and `spike suite` on the terminal."""

from collections import Counter
from operator import attrgetter
from pathlib import Path

from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from spike.cli.plain import write_json
from spike.cli.terminal import NEW_LINE, err, fields, say, short_path, show, show_excerpt, show_notes, table, text, word
from spike.evals.cases.writing import Candidate
from spike.evals.results.summary import Comparison, Results, TrialResult, who_is_ahead
from spike.evals.validation import CaseValidation
from spike.model.errors import BAD_DATA
from spike.model.serialization import as_data
from spike.model.text import counted, format_duration, listing, one_line


class EvalDisplay:
    """A line for each trial as it ends; on a terminal, a table below them."""

    def __init__(self, live: Live, out: Path) -> None:
        self._live, self._out = live, out
        self._counts: dict[str, Counter[str]] = {}
        self._each = Counter[str]()
        self._shown: set[str] = set()

    def progress(self, stage: str) -> None:
        self._live.update(text(stage, "dim"))

    def planned(self, trials: list[TrialResult], resumed: list[TrialResult]) -> None:
        self._each = Counter(trial.agent for trial in trials)
        self._counts = {agent: Counter() for agent in self._each}
        for trial in resumed:
            self._counts[trial.agent][trial.outcome] += 1
        if finished := sum(trial.evidence is not None for trial in resumed):
            say(f"Resuming: {finished:,} of {counted(len(trials), 'trial')} already finished.", console=err)

    def began(self, trial: TrialResult) -> None:
        self._counts[trial.agent]["running"] += 1
        self._live.update(self._table())

    def ended(self, trial: TrialResult, excerpt: str) -> None:
        self._counts[trial.agent].update({"running": -1, trial.outcome: 1})
        if excerpt and trial.case not in self._shown:
            self._shown.add(trial.case)
            show_excerpt(excerpt)
        kept = f" Its output is in {self._out / trial.output}" if trial.output else ""
        why = text((trial.error or ", ".join(trial.reasons)) + kept, "dim")
        warned = text(f" warnings: {', '.join(trial.warnings)}" if trial.warnings else "", "yellow")
        say("  ", word(trial.outcome), f"  {trial.agent} on {trial.case} #{trial.trial}  ", why, warned, console=err)
        self._live.update(self._table())

    def _table(self) -> Table:
        rows = table("agent", "", "done", "running", "ship", "kill", "error")
        for agent, counts in self._counts.items():
            done = counts.total() - counts["running"]
            numbers = (str(counts[name]) for name in ("running", "ship", "kill", "error"))
            each = self._each[agent]
            rows.add_row(text(agent), ProgressBar(each, done, width=20), f"{done}/{each}", *numbers)
        return rows


def show_results(results: Results, folder: Path, threshold: float | None) -> None:
    rows = table("agent", "shipped", "warned", "rate", "95% interval", "pass^k", "to green", "cost", wrapping=["agent"])
    for name, agent in results.agents.items():
        k = str(len(agent.pass_all_k))
        is_below = threshold is not None and agent.rate is not None and agent.rate < threshold
        rows.add_row(
            text(name, "bold"),
            f"{agent.shipped}/{agent.shipped + agent.killed}",
            text(str(agent.warned), "yellow" if agent.warned else ""),
            text("-" if agent.rate is None else f"{agent.rate:.0%}", "red" if is_below else ""),
            "{:.0%} to {:.0%}".format(*agent.interval),
            f"{agent.pass_all_k[k]:.0%} (k={k})" if agent.pass_all_k else "-",
            "-" if agent.time_to_green is None else format_duration(agent.time_to_green),
            "-" if agent.cost_usd is None else f"${agent.cost_usd:.2f}",
        )
    say()
    show(rows)
    say(NEW_LINE, who_is_ahead(results), NEW_LINE)
    notes = [("saturated", f"every trial shipped on {listing(results.saturated, most=8)}")] if results.saturated else []
    for label, counts in (("warnings", attrgetter("warnings")), ("first cause", attrgetter("first_causes"))):
        own = ((name, [f"{rule} {n}" for rule, n in counts(agent).items()]) for name, agent in results.agents.items())
        notes += [(label, f"{name}: {listing(rules, most=6)}") for name, rules in own if rules]
    judged = ((name, agent) for name, agent in results.agents.items() if agent.resolved is not None)
    notes += [
        ("resolved", f"{name}: {each.resolved}/{each.shipped + each.killed} by the benchmark's rule")
        for name, each in judged
    ]
    notes += [("strength", f"{name}: {a.strength:.0%}") for name, a in results.agents.items() if a.strength is not None]
    notes += [("differs", _differing(trial)) for trial in results.differences]
    for name, comparison in (results.against or {}).items():
        notes.append(("change", _compared(name, comparison)))
        if comparison.caveat:
            notes.append(("not alike", comparison.caveat))
    if exposed := [trial for trial in results.trials if not (trial.sandbox or trial.answers_hidden)]:
        notes.append(("unconfined", f"{counted(len(exposed), 'trial')} could read the answers"))
    notes += [("change", "the earlier run has no agent and case in common")] if results.against == {} else []
    if errors := [trial for trial in results.trials if trial.error]:
        notes.append(("errors", f"{counted(len(errors), 'trial')} gave no verdict; the same command retries them"))
        notes += [("", f"{errors[0].case}: {errors[0].error}")]
    if threshold is not None:
        below = [name for name, agent in results.agents.items() if agent.rate is not None and agent.rate < threshold]
        notes.append(("threshold", f"below {threshold:.0%}: {listing(below, most=8) or 'nobody'}"))
    say(fields([*notes, ("report", short_path(folder.resolve() / "report.html"))]))


def _differing(trial: TrialResult) -> str:
    how = (
        f"resolved, but killed by {trial.cause} ({one_line(trial.detail or '', 160)})"
        if trial.resolved
        else "ships, but is not resolved"
    )
    return f"{trial.agent} on {trial.case}: {how}"


def show_validated(validated: CaseValidation, kept: Path) -> None:
    if validated.excerpt:
        show_excerpt(validated.excerpt)
    fine = "red, and its solution ships" if validated.has_solution else "red; it has no solution to try"
    mark = text("bad ", "red") if validated.problem else text("ok  ", "green")
    say(
        "  ",
        mark,
        f"{validated.case}: {validated.problem or fine}",
        f" Its output is in {kept}" * bool(validated.output),
        console=err,
    )


def _compared(name: str, comparison: Comparison) -> str:
    low, high = (f"{100 * value:+.0f}" for value in comparison.interval)
    said = f"{name}: {100 * comparison.difference:+.0f} points ({low} to {high}) on {counted(comparison.cases, 'case')}"
    for label, cases in (("regressed", comparison.regressed), ("improved", comparison.improved)):
        said += f"; {label}: {listing(cases, most=8)}" if cases else ""
    return said


class SuiteDisplay:
    def __init__(self) -> None:
        self._candidates: list[Candidate] = []

    def show(self, each: Candidate) -> None:
        if each.excerpt and not any(each.reason == earlier.reason for earlier in self._candidates):
            show_excerpt(each.excerpt)
        self._candidates.append(each)
        mark = text(f"{each.outcome:<12}", "green" if each.outcome == "added" else "dim")
        say("  ", mark, each.source, text(f": {each.reason}" if each.reason else "", "dim"), console=err)

    def sum_up(self, suite: Path, notes: list[str], advice: str, wants_json: bool, into: Path | None = None) -> int:
        """Returns the exit code, which is 0 if any of them is in the suite, or in the folder `into`."""
        counts = Counter(each.outcome for each in self._candidates)
        has_any = counts["added"] or counts["known"]
        show_notes(notes)
        if wants_json:
            write_json({"suite": str(suite.resolve()), "considered": as_data(self._candidates), "notes": notes})
        else:
            added = f"Added {counted(counts['added'], 'case')} to {into or suite}"
            advice = advice if has_any else "Each line above says why." if counts else "There was nothing to look at."
            say(f"{added}; {counts['known']:,} known, {counts['passed over']:,} passed over. {advice}")
        return 0 if has_any else BAD_DATA
