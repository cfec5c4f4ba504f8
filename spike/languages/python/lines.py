"""Which added Python statements a traced run reached."""

import ast
import re
from collections.abc import Iterator

from spike.languages.python.parsing import is_docstring, last_name, parse, span
from spike.model.changes import Change

Lines = dict[str, list[int]]
_NO_COVER = rb"""(?i)#\s*pragma:?\s*no\s*cover|^if __name__ == ['"]__main__"""
_SPHINX = rb"(?im)sphinx|^(?:project|extensions|html_theme|master_doc) *="


def lines_to_trace(changes: list[Change], seen: list[Lines]) -> Lines:
    return {path: sorted(set().union(*statements)) for path, statements in _unreached(changes, seen).items()}


def unexecuted_lines(changes: list[Change], seen: list[Lines]) -> Lines:
    """The first line of each added statement that never ran."""
    return {
        path: sorted({min(lines) for lines in statements}) for path, statements in _unreached(changes, seen).items()
    }


def _unreached(changes: list[Change], seen: list[Lines]) -> dict[str, list[frozenset[int]]]:
    found = {}
    for change in changes:
        if change.path.endswith(".py") and not is_tooling(change) and (module := parse(change.new)):
            numbered = enumerate((change.new or b"").splitlines(), 1)
            exempt = {number for number, line in numbered if re.search(_NO_COVER, line)}
            ran = {line for lines in seen for line in lines.get(change.path, ())}
            missed = [lines for lines in _statements(module, exempt) if lines & change.added_lines and not lines & ran]
            if missed:
                found[change.path] = missed
    return found


def traceable_statements(source: bytes | None) -> list[frozenset[int]]:
    module = parse(source)
    exempt = {number for number, line in enumerate((source or b"").splitlines(), 1) if re.search(_NO_COVER, line)}
    return list(_statements(module, exempt)) if module else []


def is_tooling(change: Change) -> bool:
    name = change.path.rpartition("/")[2]
    is_aside = change.path.startswith(("bench/", "benchmarks/", "examples/"))
    return (
        is_aside
        or name in ("setup.py", "noxfile.py")
        or (name == "conf.py" and re.search(_SPHINX, change.new or b"") is not None)
    )


def _statements(parent: ast.AST, exempt: set[int]) -> Iterator[frozenset[int]]:
    """Each statement's own lines, without its body. Python reports no line for some statements."""
    for node in ast.iter_child_nodes(parent):
        is_marked = getattr(node, "lineno", 0) in exempt
        if is_marked or (isinstance(node, ast.If) and last_name(node.test) == "TYPE_CHECKING"):
            continue
        if isinstance(node, ast.stmt) and not _is_silent(node):
            inner = [child for child in ast.walk(node) if isinstance(child, ast.stmt) and child is not node]
            body_starts = min((child.lineno for child in inner), default=0)
            yield frozenset(range(node.lineno, max(body_starts, node.lineno + 1))) if inner else span(node)
        if not isinstance(node, ast.expr):
            yield from _statements(node, exempt)


def _is_silent(node: ast.stmt) -> bool:
    declaration = isinstance(node, ast.AnnAssign) and node.value is None
    return declaration or is_docstring(node) or isinstance(node, ast.Global | ast.Nonlocal | ast.Pass | ast.Try)
