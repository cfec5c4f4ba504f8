"""Which of the statements that a change adds were reached by the traced runs.

A *traced* run records which lines it reaches, and its *trace* lists them.
"""

from spike.languages.syntax import syntax_of
from spike.model.changes import Change

Lines = dict[str, list[int]]  # line numbers, by file


def lines_to_trace(changes: list[Change], traces: list[Lines]) -> Lines:
    """List every line of the added statements that none of the runs has reached yet."""
    unreached = _unreached_statements(changes, traces)
    return {path: sorted(set().union(*statements)) for path, statements in unreached.items()}


def unexecuted_lines(changes: list[Change], traces: list[Lines]) -> Lines:
    """List the first line of each added statement that never ran."""
    unreached = _unreached_statements(changes, traces)
    return {path: sorted({min(lines) for lines in statements}) for path, statements in unreached.items()}


def _unreached_statements(changes: list[Change], traces: list[Lines]) -> dict[str, list[frozenset[int]]]:
    """Find the lines of each added statement of which no line ran, by file."""
    unreached = {}
    for change in changes:
        syntax = syntax_of(change.path)
        if syntax is None or syntax.is_tooling(change):
            continue
        executed: set[int] = set()
        for trace in traces:
            executed.update(trace.get(change.path, []))
        added = [lines for lines in syntax.traceable_statements(change) if lines & change.added_lines]
        missed = [lines for lines in added if not lines & executed]
        if missed:
            unreached[change.path] = missed
    return unreached
