"""An eval's figures in words, as the terminal and a tracker's comment show them.

pass^k is the chance that all of k trials of a case ship.
"""

from spike.evals.results.records import AgentComparison, AgentSummary, EvalResults
from spike.model.text import counted, format_duration, listing, one_line

_HEADINGS = ("agent", "shipped", "rate", "95% interval", "pass^k", "broke", "warned", "errors", "to green", "cost")
MOST_NAMES = 8  # of cases or agents, in one line
_NAME_WIDTH = 60
_NOTHING = "-"


def _cells_of(name: str, agent: AgentSummary) -> dict[str, str]:
    """Write an agent's row, by the headings."""
    largest_k = len(agent.pass_all_k)
    cells = (
        one_line(name, _NAME_WIDTH),
        f"{agent.shipped}/{agent.judged}",
        _NOTHING if agent.rate is None else f"{agent.rate:.0%}",
        " to ".join(f"{end:.0%}" for end in agent.interval or ()) or _NOTHING,
        f"{agent.pass_all_k[str(largest_k)]:.0%} (k={largest_k})" if largest_k else _NOTHING,
        _NOTHING if agent.broke is None else str(agent.broke),
        str(agent.warned),
        str(agent.errors),
        _NOTHING if agent.time_to_green is None else format_duration(agent.time_to_green),
        _NOTHING if agent.cost_usd is None else f"${agent.cost_usd:.2f}",
    )
    return dict(zip(_HEADINGS, cells, strict=True))


def padded_rows(results: EvalResults) -> list[dict[str, str]]:
    """Write the headings and then each agent's row, by the headings. Cells are padded so that the columns line up."""
    rows = [{heading: heading for heading in _HEADINGS}]
    rows += [_cells_of(name, agent) for name, agent in results.agents.items()]
    widths = {heading: max(len(row[heading]) for row in rows) for heading in _HEADINGS}
    return [{heading: cell.ljust(widths[heading]) for heading, cell in row.items()} for row in rows]


def change_in_points(comparison: AgentComparison) -> str:
    """Say how an agent's rate has moved, as in `+10 points (95% interval -5 to +25) on 20 cases`."""
    difference = f"{_points(comparison.difference)} points"
    cases = counted(comparison.cases, "case")
    if comparison.interval is None:
        return f"{difference} on {cases}, which cannot bear an interval"
    low, high = comparison.interval
    return f"{difference} (95% interval {_points(low)} to {_points(high)}) on {cases}"


def change_with_cases(agent: str, comparison: AgentComparison) -> str:
    """Say how an agent did against the earlier run, and name the cases that flipped."""
    parts = [f"{agent}: {change_in_points(comparison)}"]
    if comparison.regressed:
        parts.append(f"regressed: {listing(comparison.regressed, most=MOST_NAMES)}")
    if comparison.improved:
        parts.append(f"improved: {listing(comparison.improved, most=MOST_NAMES)}")
    return "; ".join(parts)


def _points(change_in_rate: float) -> str:
    return f"{100 * change_in_rate:+.0f}"
