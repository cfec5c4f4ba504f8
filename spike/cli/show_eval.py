"""An eval's results on the terminal: a table of the agents, and labelled notes below it.

A trial is one attempt by one agent at one case (a task with failing tests to make pass).
"""

from collections.abc import Iterator
from pathlib import Path

from rich.text import Text

from spike.cli.terminal import NEW_LINE, fields, say, short_path, text
from spike.evals.results.records import AgentSummary, EvalResults, TrialResult
from spike.evals.results.summary import who_is_ahead
from spike.evals.results.table import MOST_NAMES, change_with_cases, padded_rows
from spike.judge.inconclusive import INCONCLUSIVE
from spike.model.text import counted, listing, one_line

_Note = tuple[str, str]  # a label, and its text

_EMPTY_CELLS = {"broke": "-", "errors": "0", "cost": "-"}  # a column that has only these is left out
_MOST_RULES = 6
_DETAIL_WIDTH = 160


def show_results(results: EvalResults, folder: Path, threshold: float | None) -> None:
    """Print the results that were written to `folder`. A rate below the threshold is red."""
    say()
    if results.agents:
        _show_table(results, threshold)
        say(NEW_LINE, who_is_ahead(results), NEW_LINE)
    say(fields(_notes(results, folder, threshold)))


def _show_table(results: EvalResults, threshold: float | None) -> None:
    """Print a row for each agent. It is left for a narrow terminal to wrap, so that no name or figure is cut."""
    headings, *rows = padded_rows(results)
    columns = [column for column in headings if any(_has_something_to_say(column, row) for row in rows)]
    say(text("".join(f"  {headings[column]}" for column in columns).rstrip(), "dim"))
    for agent, row in zip(results.agents.values(), rows, strict=True):
        styles = {
            "agent": "bold",
            "rate": "red" if agent.is_below(threshold) else "",
            "broke": "red" if agent.broke else "",
            "warned": "yellow" if agent.warned else "",
        }
        line = Text.assemble(*(text(f"  {row[column]}", styles.get(column, "")) for column in columns))
        line.rstrip()
        say(line)


def _has_something_to_say(column: str, row: dict[str, str]) -> bool:
    return row[column].rstrip() != _EMPTY_CELLS.get(column)


def _notes(results: EvalResults, folder: Path, threshold: float | None) -> Iterator[_Note]:
    """Yield the lines below the table. Each is left out if it has nothing to say."""
    if results.left:
        yield "unfinished", f"the figures leave out {counted(results.left, 'trial')} yet to run"
    if results.saturated:
        yield "saturated", f"every trial shipped on {listing(results.saturated, most=MOST_NAMES)}"
    yield from _notes_on_agents(results.agents)
    for trial in results.differences:
        yield "differs", _difference_from_the_benchmark(trial)
    for name, comparison in (results.against or {}).items():
        yield "change", change_with_cases(name, comparison)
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
        yield "threshold", f"below {threshold:.0%}: {listing(below, most=MOST_NAMES) or 'nobody'}"
    yield "report", short_path(folder.resolve() / "report.html")


def _notes_on_agents(agents: dict[str, AgentSummary]) -> Iterator[_Note]:
    """Yield each kind of note for all the agents together, so that they can be compared."""
    for name, agent in agents.items():
        if agent.broke:
            yield "broke", f"{name}: {agent.broke} shipped, yet broke what the base and the solution agree on"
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
