"""The rows of cases in a test file or a data file, whatever runs them.

A *row* is a member of a literal list, a statement of a test, or a line of data. Its *cells* are the values in it. The
rows of one list, of one test or under one heading are a *table*.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from spike.languages.syntax import syntax_or_default
from spike.languages.syntax.literals import CONTAINERS, literals_in, value_of
from spike.languages.syntax.trees import (
    BODIES,
    ancestors,
    code,
    field_text,
    has_a_reader,
    has_parent,
    parse,
    parts,
    text,
    walk,
)

Table = tuple[str, ...]  # the names of all that lies around it, such as a class, a variable and a key

_NAMING_FIELDS = ("name", "left", "pattern", "key")
_KEY_OF_NO_INPUT = re.compile(
    r"(?i)(?:test_?)?(?:desc\w*|title|id|comment|reason|want\w*|expect\w*|out\w*|result|err\w*)"
)
_KEY_OF_A_TITLE = re.compile(r"(?i)(?:test_?)?name")
_STATEMENTS = ("expression_statement", "assert_statement", "if_statement", "lexical_declaration", "let_declaration")
_COMMA_AFTER = re.compile(rb"\s*,")

_HEADING = re.compile(rb"\s*(?:\[+(?P<section>[\w. -]+)\]+|(?P<key>[\w.\"-]+)\s*(?::|=\s*\[))\s*$")
_LIST_ON_A_LINE = re.compile(rb"(?P<key>[\w.\"-]+)\s*[:=]\s*\[(?P<members>.*)\]")
_LINE_OR_ITEM = re.compile(rb"(?m)^(?P<indent>[ \t]*)(?:- .*(?:\n(?P=indent)[ \t]+\S.*)*|\S.*)\n?")
_BETWEEN_CELLS = re.compile(r"[,;|\t\n]|\s(?:->|=>)\s")
_AROUND_A_CELL = re.compile(r"""^\s*(?:- )?(?:\w+: )?(?:\$\{)?["']?|["']?\}?\s*$""")
_COMMENT = (b"#", b"//")


class Row(NamedTuple):
    """One case, and the bytes of its file that it takes up with its comma or its line end."""

    path: str
    start: int
    end: int
    table: Table
    cells: tuple[object, ...]
    inputs: tuple[object, ...]  # the cells that are neither a title nor what is expected
    is_statement: bool = False


def rows_in(path: str, source: bytes | None) -> list[Row]:
    """List the rows of a file."""
    if not source:
        return []
    if not (has_a_reader(path) or path.endswith(".json")):
        return list(_rows_of_text(path, source, 0, ()))
    root = parse(path, source)
    if root is None:
        return []
    reader = syntax_or_default(path).tests
    tests = {test.node for test in reader.tests_in(root)}
    rows: list[Row] = []
    for node in walk(root):
        if _is_a_table(node) or (node.type == "token_tree" and reader.is_table(node)):
            rows += [_row_of(path, source, member) for member in parts(node)]
        elif "string" in node.type and node.start_point[0] < node.end_point[0] and not has_parent(node, *_STATEMENTS):
            rows += _rows_of_text(path, node.text or b"", node.start_byte, table_of(node))
        elif node.type in _STATEMENTS and tests.intersection(ancestors(node)):
            if any(inner in tests or inner.type in reader.loops for inner in walk(node)):
                continue
            cells = tuple(value for _, value in literals_in(node, containers=False))
            rows.append(Row(path, *node.byte_range, table_of(node), cells, _but_the_last(cells), is_statement=True))
    return [row for row in dict.fromkeys(rows) if row.inputs]


def without_rows(path: str, source: bytes, rows: list[Row]) -> bytes:
    """Cut these rows out of a file. None of them may lie within another."""
    empty_body = syntax_or_default(path).tests.empty_body
    for row in sorted(set(rows), key=lambda row: row.start, reverse=True):
        before = source[: row.start]
        after = source[row.end :]
        if path.endswith(".json") and after.lstrip().startswith((b"]", b"}")):
            before = before.rstrip().removesuffix(b",")
        source = before + (empty_body if row.is_statement else b"") + after
    return source


def table_of(node: Node) -> Table:
    """Name the definitions, variables, keys and titled tests around a node, the outermost first."""
    return tuple(reversed([name for owner in ancestors(node) if (name := name_given_by(owner))]))


def name_given_by(node: Node) -> str:
    """Give the name that a definition, an assignment or a key binds, or a test's title. It is empty for all else."""
    named = node.child_by_field_name("definition") or node
    for field in _NAMING_FIELDS:
        if name := field_text(named, field):
            return name.strip("\"'")
    first_argument = parts(node.child_by_field_name("arguments"))[:1]
    takes_a_function = "function" in "".join(part.type for part in parts(node.child_by_field_name("arguments")))
    return text(first_argument[0]) if takes_a_function and "string" in first_argument[0].type else ""


def _is_a_table(node: Node) -> bool:
    """Tell whether this is a literal list, other than one that is itself a row and has no name of its own."""
    if node.type not in CONTAINERS or _is_a_pair(node):
        return False
    for owner in ancestors(node):
        if _is_a_pair(owner) or owner.type in BODIES:
            return True
        if owner.type in CONTAINERS:
            return False
    return True


def _row_of(path: str, source: bytes, member: Node) -> Row:
    comma = _COMMA_AFTER.match(source, member.end_byte)
    end = comma.end() if comma else member.end_byte
    members = _members_of(member)
    keyed = [pair for pair in members if _is_a_pair(pair)]
    if _is_a_pair(member) or not keyed:
        cells = tuple(map(_cell_of, members))
        return Row(path, member.start_byte, end, table_of(member), cells, _but_the_last(cells))

    keys_and_values = [(text(parts(pair)[0]).strip("\"'"), _cell_of(parts(pair)[-1])) for pair in keyed]
    given = [(key, value) for key, value in keys_and_values if not _KEY_OF_NO_INPUT.fullmatch(key)]
    untitled = [(key, value) for key, value in given if not _KEY_OF_A_TITLE.fullmatch(key)]
    inputs = tuple(value for _, value in untitled or given if not isinstance(value, bytes))  # as is `valid: true`
    cells = tuple(value for _, value in keys_and_values)
    return Row(path, member.start_byte, end, table_of(member), cells, inputs or cells)


def _members_of(row: Node) -> list[Node]:
    """List what a tuple, a record or a call such as `pytest.param(...)` holds. A plain value is its one member."""
    if row.type == "literal_element":
        row = parts(row)[0]
    inner = row.child_by_field_name("arguments") or row.child_by_field_name("body")
    if inner is None and row.type not in CONTAINERS:
        return [row]
    return [part for part in parts(inner or row) if part.type != "keyword_argument"] or [row]


def _is_a_pair(node: Node) -> bool:
    return node.type in ("pair", "keyed_element", "field_initializer")


def _cell_of(node: Node) -> object:
    value = value_of(node)
    if isinstance(value, tuple) and len(value) == 1:
        return value[0]
    return code(node) if value is None else value


def _but_the_last(cells: tuple[object, ...]) -> tuple[object, ...]:
    """Leave out what a row expects, which comes last if it has several cells."""
    return cells[:-1] or cells


def _rows_of_text(path: str, content: bytes, offset: int, outer: Table) -> Iterator[Row]:
    """Read lines of data, the items of a YAML list, and lists that stand on one line, as in `valid = ["a", "b"]`."""
    table = outer
    for line in _LINE_OR_ITEM.finditer(content):
        if line[0].lstrip().startswith(_COMMENT):
            continue
        if heading := _HEADING.match(line[0]):
            table = (*outer, _decoded(heading["section"] or heading["key"]))
        elif listed := _LIST_ON_A_LINE.search(content, *line.span()):
            for member in re.compile(rb"[^,]+,?").finditer(content, *listed.span("members")):
                yield _row_of_text(path, member, offset, (*table, _decoded(listed["key"])))
        else:
            yield _row_of_text(path, line, offset, table)


def _row_of_text(path: str, written: re.Match[bytes], offset: int, table: Table) -> Row:
    pieces = _BETWEEN_CELLS.split(_decoded(written[0]))
    cells: tuple[object, ...] = tuple(filter(None, (_AROUND_A_CELL.sub("", piece) for piece in pieces)))
    return Row(path, offset + written.start(), offset + written.end(), table, cells, _but_the_last(cells))


def _decoded(content: bytes) -> str:
    return content.decode("utf-8-sig", errors="replace").strip()
