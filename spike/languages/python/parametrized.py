"""Tests that a table makes, and which new row stands in an old one's place."""

import ast
import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import takewhile

from spike.languages import is_readable
from spike.languages.python.parsing import Function, last_name, parse
from spike.languages.watching.assertions import source_of_test
from spike.model.task import file_of

_Cells = tuple[str, ...]


def sibling_cases(test: str, source: bytes, tests: Iterable[str]) -> list[str]:
    """Those of `tests` that the same table makes. None if `test` is written out, under its own name."""
    path = file_of(test)
    if path.endswith(".py"):
        table, mark, _ = test.partition("[")
    else:
        table, mark, name = test.rpartition("::")
        mark = mark if is_readable(path) and not source_of_test(path, source, name) else ""
    return [other for other in tests if mark and other.startswith(table + mark)]


def matching_cases(row: str, old_rows: Iterable[str], new_rows: Iterable[str], old: bytes, new: bytes) -> list[str]:
    """Those that start or end more like `row` than any row that stayed, and so have its inputs. The closest first."""
    own = _cells(row, old)
    offered = {other: _cells(other, new) for other in new_rows}
    stayed = {_cells(other, old) for other in old_rows if other != row} & set(offered.values())
    usual = [max(ends) for ends in zip((0, 0), *(_shared_ends(own, cells) for cells in stayed), strict=True)]
    shared = {other: _shared_ends(own, cells) for other, cells in offered.items()}
    close = [other for other, (start, end) in shared.items() if start > usual[0] or end > usual[1]]
    return sorted(close, key=lambda other: (shared[other], other), reverse=True)


def _shared_ends(one: _Cells, other: _Cells) -> tuple[int, int]:
    start, end = (len([*takewhile(bool, map(str.__eq__, one[::step], other[::step]))]) for step in (1, -1))
    return start, end


def _cells(row: str, source: bytes) -> _Cells:
    """As its id spells them. For a value that it cannot spell, pytest gives the row's number; then the source tells."""
    if not file_of(row).endswith(".py"):
        return tuple(re.findall(r"[^\W_]+|[^\w\s]", row.rpartition("::")[2]))
    test, _, label = row.removesuffix("]").partition("[")
    cells, (names, rows) = label.split("-"), _table(source, test.rpartition("::")[2])
    for cell in cells:
        if (numbered := re.fullmatch(rf"(?:{'|'.join(names)})(\d+)", cell)) and int(numbered[1]) < len(rows):
            return rows[int(numbered[1])]
    return tuple(cells)


@lru_cache(maxsize=64)
def _table(source: bytes, name: str) -> tuple[list[str], list[_Cells]]:
    """The names of its columns and the source of its cells, if the test has one table and that is written out."""
    nodes = list(ast.walk(module)) if (module := parse(source)) else []
    constants = {last_name(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)}
    marks = [mark for node in nodes if isinstance(node, Function) and node.name == name for mark in node.decorator_list]
    match [mark for mark in marks if last_name(mark) == "parametrize"]:
        case [ast.Call(args=[names, rows])]:
            listed = _items(constants.get(rows.id, rows) if isinstance(rows, ast.Name) else rows)
            cells = [tuple(map(ast.unparse, _items(row) or [row])) for row in listed]
            return re.findall(r"\w+", ast.unparse(names)), cells
    return [], []


def _items(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.Call) and last_name(node) == "param":
        return node.args
    return node.elts if isinstance(node, ast.List | ast.Tuple) else []
