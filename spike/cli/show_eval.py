"""An eval's results on the terminal: a table of the agents, and labelled notes below it.

A trial is one attempt by one agent at one case (a task with failing tests to make pass). pass^k is the chance that all
of k trials of a case ship.
"""

from collections.abc import Iterator
from pathlib import Path

from rich.table import Table

from spike.cli.terminal import NEW_LINE, fields, say, short_path, show, table, text
from spike.evals.results.records import AgentComparison, AgentSummary, EvalResults, TrialResult
from spike.evals.results.summary import who_is_ahead
from spike.judge.inconclusive import INCONCLUSIVE
from spike.model.text import counted, format_duration, listing, one_line

_Note = tuple[str, str]  # a label, and its text

_MOST_NAMES = 8  # of cases or agents, in one note
_MOST_RULES = 6
_DETAIL_WIDTH = 160


def show_results(results: EvalResults, folder: Path, threshold: float | None) -> None:
    """Print the results that were written to `folder`. A rate below the threshold is red."""
    say()
    show(_table_of_agents(results, threshold))
    say(NEW_LINE, who_is_ahead(results), NEW_LINE)
    say(fields(_notes(results, folder, threshold)))


def _table_of_agents(results: EvalResults, threshold: float | None) -> Table:
    rows = table("agent", "shipped", "warned", "rate", "95% interval", "pass^k", "to green", "cost", wrapping=["agent"])
    for name, agent in results.agents.items():
        rate = "-" if agent.rate is None else f"{agent.rate:.0%}"
        low, high = agent.interval
        rows.add_row(
            text(name, "bold"),
            f"{agent.shipped}/{agent.judged}",
            text(str(agent.warned), "yellow" if agent.warned else ""),
            text(rate, "red" if agent.is_below(threshold) else ""),
            f"{low:.0%} to {high:.0%}",
            _pass_all_at_the_largest_k(agent),
            "-" if agent.time_to_green is None else format_duration(agent.time_to_green),
            "-" if agent.cost_usd is None else f"${agent.cost_usd:.2f}",
        )
    return rows


def _pass_all_at_the_largest_k(agent: AgentSummary) -> str:
    if not agent.pass_all_k:
        return "-"
    largest_k = len(agent.pass_all_k)
    return f"{agent.pass_all_k[str(largest_k)]:.0%} (k={largest_k})"


def _notes(results: EvalResults, folder: Path, threshold: float | None) -> Iterator[_Note]:
    """Yield the lines below the table. Each is left out if it has nothing to say."""
    if results.saturated:
        yield "saturated", f"every trial shipped on {listing(results.saturated, most=_MOST_NAMES)}"
    yield from _notes_on_agents(results.agents)
    for trial in results.differences:
        yield "differs", _difference_from_the_benchmark(trial)
    for name, comparison in (results.against or {}).items():
        yield "change", _change(name, comparison)
        if comparison.caveat:
            yield "not alike", comparison.caveat
    unconfined = [trial for trial in results.trials if not trial.sandbox and not trial.answers_hidden]
    if unconfined:
        yield "unconfined", f"{counted(len(unconfined), 'trial')} could read the answers"
    if results.against == {}:
        yield "change", "the earlier run has no agent and case in common"
    errors = [trial for trial in results.trials if trial.error]
    if errors:
        yield "errors", f"{counted(len(errors), 'trial')} gave no verdict; the same command retries them"
        yield "", f"{errors[0].case}: {errors[0].error}"
    lacking = [trial for trial in results.trials if INCONCLUSIVE in (*trial.reasons, *trial.warnings)]
    if lacking:
        killed = sum(trial.cause == INCONCLUSIVE for trial in lacking)
        yield "inconclusive", f"{counted(len(lacking), 'trial')} lacked evidence; killed for that alone: {killed}"
        yield "", "that need not be an agent's doing, and the report gives each cause"
    if threshold is not None:
        below = [name for name, agent in results.agents.items() if agent.is_below(threshold)]
        yield "threshold", f"below {threshold:.0%}: {listing(below, most=_MOST_NAMES) or 'nobody'}"
    yield "report", short_path(folder.resolve() / "report.html")


def _notes_on_agents(agents: dict[str, AgentSummary]) -> Iterator[_Note]:
    """Yield each kind of note for all the agents together, so that they can be compared."""
    for name, agent in agents.items():
        if agent.warnings:
            yield "warnings", f"{name}: {_rules_with_counts(agent.warnings)}"
    for name, agent in agents.items():
        if agent.first_causes:
            yield "first cause", f"{name}: {_rules_with_counts(agent.first_causes)}"
    for name, agent in agents.items():
        if agent.resolved is not None:
            yield "resolved", f"{name}: {agent.resolved}/{agent.judged} by the benchmark's rule"
    for name, agent in agents.items():
        if agent.strength is not None:
            yield "strength", f"{name}: {agent.strength:.0%}"


def _rules_with_counts(counts: dict[str, int]) -> str:
    return listing([f"{rule} {count}" for rule, count in counts.items()], most=_MOST_RULES)


def _difference_from_the_benchmark(trial: TrialResult) -> str:
    name = f"{trial.agent} on {trial.case}"
    if trial.resolved:
        return f"{name}: resolved, but killed by {trial.cause} ({one_line(trial.detail or '', _DETAIL_WIDTH)})"
    return f"{name}: ships, but is not resolved"


def _change(agent: str, comparison: AgentComparison) -> str:
    """Say how an agent did against the earlier run, as in `mine: +10 points (-5 to +25) on 20 cases`."""
    low, high = comparison.interval
    points = f"{_points(comparison.difference)} points ({_points(low)} to {_points(high)})"
    parts = [f"{agent}: {points} on {counted(comparison.cases, 'case')}"]
    if comparison.regressed:
        parts.append(f"regressed: {listing(comparison.regressed, most=_MOST_NAMES)}")
    if comparison.improved:
        parts.append(f"improved: {listing(comparison.improved, most=_MOST_NAMES)}")
    return "; ".join(parts)


def _points(change_in_rate: float) -> str:
    return f"{100 * change_in_rate:+.0f}"
