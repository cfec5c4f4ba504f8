"""Which statements a change really writes or removes, as against those that it only reformats or moves."""

import re
from collections import Counter
from dataclasses import replace
from difflib import SequenceMatcher
from functools import lru_cache

from tree_sitter import Node

from spike.languages import is_readable
from spike.languages.syntax.normalize import normalized
from spike.languages.syntax.trees import ancestors, field, line_of, parse, parts, walk
from spike.model.changes import Change
from spike.model.frozen import frozen
from spike.model.globs import compile_globs

_BODIES = (
    "module",
    "program",
    "source_file",
    "block",
    "statement_block",
    "statement_list",
    "declaration_list",
    "class_body",
)
_DEFINITIONS = r"(?:function|class|method)_(?:definition|declaration|item)"
_DECLARES = r"<*(?:export <*|async |pub )?(?:import|from|use|package|def|class|function|func|fn|@|pass$)(?!\w)"
_GENERATED = rb"(?is)\A.{0,600}?(?:@generated|generated.{0,120}do not (?:edit|modify)|do not edit.{0,120}generated)"


@frozen
class Statement:
    """Without the statements within it. `owners` name the functions and classes that it is, or lies in."""

    shape: str
    lines: frozenset[int]
    owners: frozenset[str]


def newly_written(changes: list[Change], generated: list[str]) -> list[Change]:
    """The changed code, with only the newly written lines as added. Generated files are left out."""
    is_marked = compile_globs(generated).match
    gone, found = Counter(each.shape for change in changes for each in edits(change)[0]), []
    for change in (c for c in changes if not (is_marked(c.path) or re.match(_GENERATED, c.old or c.new or b""))):
        written = []
        for statement in edits(change)[1]:
            gone[statement.shape] -= 1
            written += [statement] * (gone[statement.shape] < 0)
        found.append(_with_only(change, written))
    return found


def rewritten(change: Change) -> Change:
    """With only the lines that are new or moved as added."""
    return _with_only(change, edits(change)[1])


def added_statements(change: Change) -> list[Statement]:
    """Those that do something: no docstring, import or head of a definition."""
    own = (each for each in _statements(change.path, change.new) if each.lines & change.added_lines)
    return [each for each in own if each.shape and not re.match(_DECLARES, each.shape)]


def removed_names(changes: list[Change]) -> set[str]:
    """Of the functions and classes that these files no longer define."""
    gone = {name for change in changes for each in edits(change)[0] for name in each.owners}
    return gone - {name for change in changes for each in _statements(change.path, change.new) for name in each.owners}


def edits(change: Change) -> tuple[list[Statement], list[Statement]]:
    """Those that went, and those that came."""
    return _edits(change.path, change.old or change.moved, change.new)


def _with_only(change: Change, statements: list[Statement]) -> Change:
    is_read = _statements(change.path, change.new)
    lines = frozenset[int]().union(*(each.lines for each in statements))
    return replace(change, added_lines=change.added_lines & lines) if is_read else change


@lru_cache(maxsize=256)
def _edits(path: str, before: bytes | None, after: bytes | None) -> tuple[list[Statement], list[Statement]]:
    old, new = _statements(path, before), _statements(path, after)
    steps = SequenceMatcher(None, [each.shape for each in old], [each.shape for each in new]).get_opcodes()
    differing = [step for step in steps if step[0] != "equal"]
    return [s for _, a, b, _, _ in differing for s in old[a:b]], [s for *_, a, b in differing for s in new[a:b]]


@lru_cache(maxsize=256)
def _statements(path: str, source: bytes | None) -> list[Statement]:
    root = parse(path, source) if is_readable(path) else None
    nodes = (each for body in (walk(root) if root else ()) if _is_a_body(body) for each in parts(body))
    return [_statement(node) for node in sorted(nodes, key=lambda node: node.start_byte) if not _is_a_body(node)]


def _statement(node: Node) -> Statement:
    own = [each for each in walk(node, lambda inner: not _is_a_body(inner)) if not _is_a_body(each)]
    lines = (n for each in own if not each.child_count for n in range(line_of(each), each.end_point[0] + 2))
    owners = (field(each, "name") for each in (*own, *ancestors(node)) if re.fullmatch(_DEFINITIONS, each.type))
    shape = normalized(node, omit=lambda inner: _is_a_body(inner) or inner.type in ("type", "type_annotation"))
    return Statement(shape, frozenset(lines), frozenset(owners))


def _is_a_body(node: Node) -> bool:
    return node.type in _BODIES
