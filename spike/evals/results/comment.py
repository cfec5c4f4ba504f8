"""What `spike tag` says of an eval, in the template `tracker/eval.txt`."""

from dataclasses import replace
from itertools import islice
from pathlib import Path

from spike.evals.results.folder import read_results
from spike.evals.results.summary import summarise, who_is_ahead
from spike.evals.results.table import change_with_cases, padded_rows

# A comment keeps 4,000 characters of a block, and the smallest tracker takes eight times that.
_AGENTS_IN_A_TABLE = 20
_MOST_AGENTS = 100


def comment_values(path: Path) -> dict[str, object]:
    """Read an eval's results, and give the template its values. The figures are worked out anew from the trials."""
    stored = read_results(path)
    results = replace(summarise(stored.trials), left=stored.left)
    headings, *rows = ("  ".join(row.values()).rstrip() for row in padded_rows(results))
    starts = range(0, min(len(rows), _MOST_AGENTS), _AGENTS_IN_A_TABLE)
    comparisons = islice((stored.against or {}).items(), _AGENTS_IN_A_TABLE)
    return {
        "results": results,
        "tables": ["\n".join([headings, *rows[start : start + _AGENTS_IN_A_TABLE]]) for start in starts],
        "agents_left_out": max(len(rows) - _MOST_AGENTS, 0),
        "ahead": who_is_ahead(results),
        "changes": [f"{change_with_cases(name, change)}. {change.caveat}" for name, change in comparisons],
    }
