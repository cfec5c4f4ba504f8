"""The mutants that show whether some inputs would have told a refactoring from a change in behaviour."""

import re
from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import accumulate

from tree_sitter import Node

from spike.checks.mutation.mutants import is_docstring, mutable_nodes, mutant_at, mutants_in, readable, spread
from spike.checks.mutation.record import Mutant
from spike.checks.mutation.regex_mutants import is_a_regex, regex_edits
from spike.languages.syntax.trees import field, line_of, parts, text, walk
from spike.model.changes import Change
from spike.model.text import one_line

_SIMPLE_STATEMENTS = r"(?:expression|return|import|import_from|delete)_statement|lexical_declaration"
_TOKEN = r'"(?:\\.|[^"\\])*"|\w+|\S'
_COLLECTIONS = ("tuple", "list", "set", "dictionary", "array", "object")


def control_mutants(changes: list[Change], seed: str, most: int) -> list[Mutant]:
    """First those that take back something new. A fix adds what no old test depends on, so each must be exposed."""
    undoing, others = [], []
    for change, root, operators in readable(changes):
        lines = (change.old or change.moved or b"").decode(errors="replace").splitlines()
        old = [one_line(line) for hunk in change.hunks for line in lines[hunk.old.start - 1 : hunk.old.stop - 1]]
        usual = [*mutants_in(change, root, operators)]
        edits = (
            edit for node in mutable_nodes(change, root, operators) for edit in _without_new_parts(node, " ".join(old))
        )
        own = [*(mutant_at(change, *edit) for edit in edits), *(each for each in usual if each.after in old)]
        own += _lines_put_back(change, lines)
        undoing.append((change, [replace(each, undoes=True) for each in own if each.line in change.added_lines]))
        usual = [each for each in usual if each not in own]
        others.append((change, usual + _left_out(change, root, {each.line for each in (*usual, *own)})))
    first = spread(undoing, seed)[: (most + 1) // 2]
    return [*first, *spread(others, seed)][:most]


def _without_new_parts(node: Node, old: str) -> Iterator[tuple[int, int, bytes]]:
    """A branch, member, operand, keyword argument, method's call or piece of a pattern that the old lines lack."""
    inner, source = parts(node), node.text or b""

    def is_new(part: Node) -> bool:
        return not {*re.findall(r"\w+", text(part))} <= {*re.findall(r"\w+", old)}

    if is_a_regex(node):
        pieces = ((source[a - node.start_byte : b - node.start_byte], (a, b, put)) for a, b, put in regex_edits(node))
        yield from (
            edit for piece, edit in pieces if piece.decode(errors="replace") not in old and len(edit[2]) < len(piece)
        )
    elif node.type in (*_COLLECTIONS, "argument_list") and len(inner) > 1:
        for part in (each for each in inner if node.type in _COLLECTIONS or each.type == "keyword_argument"):
            comma = part.next_sibling if part.next_sibling and part.next_sibling.type == "," else part
            yield from [(part.start_byte, comma.end_byte, b"")] * is_new(part)
    elif node.type in ("if_statement", "elif_clause") and (condition := node.child_by_field_name("condition")):
        never = "False" if condition.next_sibling and condition.next_sibling.type == ":" else "(false)"
        yield from [(*condition.byte_range, never.encode())] * is_new(condition)
    elif field(node, "operator") in ("and", "or", "&&", "||", "??") and len(inner) == 2:
        yield from ((*node.byte_range, kept.text or b"") for kept, part in (inner, inner[::-1]) if is_new(part))
    elif (callee := node.child_by_field_name("function")) and (owner := callee.child_by_field_name("object")):
        # As in `text.strip()`, where the old code had `text`.
        is_added = is_new(parts(callee)[-1]) and not is_new(owner) and text(owner) not in ("self", "this")
        yield from [(*node.byte_range, owner.text or b"")] * is_added


def _lines_put_back(change: Change, old: list[str]) -> Iterator[Mutant]:
    """Each line that only gained something other than a type, or in which only a text changed."""
    new = (change.new or b"").splitlines(keepends=True)
    starts = [0, 0, *accumulate(map(len, new))]
    for hunk in (hunk for hunk in change.hunks if len(hunk.old) == len(hunk.new)):
        for was, now in zip(hunk.old, hunk.new, strict=True):
            line = new[now - 1].rstrip()
            before, after = (
                re.findall(_TOKEN, each.replace("'", '"')) for each in (old[was - 1], line.decode(errors="replace"))
            )
            steps = [step for step in SequenceMatcher(None, before, after, False).get_opcodes() if step[0] != "equal"]
            came = [token for *_, start, end in steps for token in after[start:end]]
            is_grown = all(step[0] == "insert" for step in steps) and {":", ">", "as", "#"}.isdisjoint(came)
            is_reworded = len(before) == len(after) and all(token[-1] == '"' for token in came)
            if came and (is_grown or is_reworded) and now in change.added_lines:
                indent = len(line) - len(line.lstrip())
                yield mutant_at(change, starts[now] + indent, starts[now] + len(line), old[was - 1].strip().encode())


def _left_out(change: Change, root: Node, mutated: set[int]) -> list[Mutant]:
    """Each added statement that has no other mutant."""
    statements = (node for node in walk(root) if re.fullmatch(_SIMPLE_STATEMENTS, node.type) and not is_docstring(node))
    return [
        mutant_at(change, *node.byte_range, b"pass" * change.path.endswith(".py"))
        for node in statements
        if line_of(node) in change.added_lines and mutated.isdisjoint(range(line_of(node), node.end_point[0] + 2))
    ]
