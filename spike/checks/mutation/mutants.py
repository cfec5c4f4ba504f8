"""The mutants of the lines that a change adds, and its hunks undone."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate, zip_longest

from tree_sitter import Node

from spike.checks.mutation.record import MUTATED, Mutant, MutantResult
from spike.checks.mutation.regex_mutants import is_a_regex, regex_edits
from spike.languages.python.lines import is_tooling
from spike.languages.rust.syntax import is_test_code
from spike.languages.syntax.mutation_operators import BY_SUFFIX, Operators
from spike.languages.syntax.statements import added_statements
from spike.languages.syntax.trees import field, line_of, parse, parts, text, walk
from spike.model.changes import Change, Hunk
from spike.model.pin import sha256
from spike.model.text import one_line

_PRAGMA = rb"(?i)pragma:? *no *(?:cover|mutate)"
_SPARED_CODE = rb"^[^#]*\b(?:TYPE_CHECKING|version_info)\b|^\s*(?:if __name__|__\w+__ *[:=])"
_DESCRIBES = ("__repr__", "GoString")
_NOT_CODE = ("type", "type_annotation", "import_statement", "import_from_statement", "use_declaration")


def mutants_of(changes: Iterable[Change], seed: str, most: int) -> list[Mutant]:
    return spread(((each[0], [*mutants_in(*each)]) for each in readable(changes)), seed)[:most]


def spread(by_file: Iterable[tuple[Change, list[Mutant]]], seed: str) -> list[Mutant]:
    """In an order that goes round the hunks, and within a hunk round its lines. The same seed gives the same one."""
    hunks = []
    for change, mutants in by_file:
        by_line: dict[int, list[Mutant]] = {}
        for mutant in sorted(mutants, key=lambda mutant: _rank(seed, mutant)):
            by_line.setdefault(mutant.line, []).append(mutant)
        hunks += [_interleave(own for line, own in by_line.items() if line in hunk.new) for hunk in change.hunks]
    return _interleave(sorted(filter(None, hunks), key=lambda own: _rank(seed, own[0])))


def statements_by_fate(changes: Iterable[Change], tried: Iterable[MutantResult]) -> dict[str, int]:
    """How many of the added statements were mutated, and why the others were not."""
    mutated, counts = {(each.file, each.line) for each in tried if each.kind == "mutant"}, Counter[str]()
    for change, root, operators in readable(changes):
        lines_by_fate = {
            MUTATED: {line for file, line in mutated if file == change.path},
            "left out for want of time or of --mutants": {each.line for each in mutants_in(change, root, operators)},
            "spared as logging, wording or by an old pragma": {
                each.line for each in mutants_in(change, root, operators, spares=False)
            },
        }
        for statement in added_statements(change):
            fates = (fate for fate, lines in lines_by_fate.items() if lines & statement.lines)
            counts[next(fates, "with nothing that spike can mutate")] += 1
    return dict(counts)


def undone_hunks(changes: list[Change], seed: str, most: int) -> list[Mutant]:
    """Those that change what the code does. With only one in all, the base has answered already."""
    found = []
    for change, root, _ in readable(changes) if sum(len(each.hunks) for each in changes) > 1 else ():
        new, old = change.new or b"", (change.old or change.moved or b"").splitlines(keepends=True)
        starts, meaning = [0, 0, *accumulate(map(len, new.splitlines(keepends=True)))], _meaning(root)
        hunks = (hunk for hunk in change.hunks if not hunk.new or not change.added_lines.isdisjoint(hunk.new))
        for hunk in sorted(hunks, key=lambda hunk: sha256(f"{seed} {hunk.new}".encode()))[: 2 * most]:
            mutant = _undone(change.path, hunk, starts, old)
            if (
                (after := parse(change.path, mutant.applied(new)))
                and not after.has_error
                and _meaning(after) != meaning
            ):
                found.append(mutant)
    return sorted(found, key=lambda mutant: _rank(seed, mutant))[:most]


def _undone(path: str, hunk: Hunk, starts: list[int], old: list[bytes]) -> Mutant:
    start, end = (starts[min(line, len(starts) - 1)] for line in (hunk.new.start, hunk.new.stop))
    return Mutant(path, hunk.new.start, start, end, b"".join(old[hunk.old.start - 1 : hunk.old.stop - 1]), undoes=True)


def _meaning(root: Node) -> list[str]:
    """Its tokens, without comments, docstrings, types, imports and Rust's tests."""

    def counts(node: Node) -> bool:
        return not (is_docstring(node) or node.type in _NOT_CODE or is_test_code(node))

    leaves = (node for node in walk(root, counts) if counts(node) and (not node.child_count or "string" in node.type))
    return [text(leaf) for leaf in leaves if leaf.type not in (",", ";", ":", "->", "attribute_item")]


def is_docstring(node: Node) -> bool:
    return node.type == "expression_statement" and [part.type for part in parts(node)] == ["string"]


def readable(changes: Iterable[Change]) -> Iterator[tuple[Change, Node, Operators]]:
    for change in changes:
        operators = BY_SUFFIX.get(change.path.rpartition(".")[2])
        if operators and not is_tooling(change) and (root := parse(change.path, change.new)):
            yield change, root, operators


def mutants_in(change: Change, root: Node, operators: Operators, spares: bool = True) -> Iterator[Mutant]:
    for node in mutable_nodes(change, root, operators, spares):
        edits = [(*target.byte_range, put.encode()) for target, put in _edits(node, operators)]
        edits += regex_edits(node) if is_a_regex(node) else ()
        yield from (each for edit in edits if (each := mutant_at(change, *edit)).line in change.added_lines)


def mutable_nodes(change: Change, root: Node, operators: Operators, spares: bool = True) -> Iterator[Node]:
    """Those that touch an added line."""
    lines = (change.new or b"").split(b"\n")

    def is_spared(node: Node) -> bool:
        callee, line = field(node, "function") or field(node, "constructor"), lines[node.start_point[0]]
        # A change cannot excuse itself.
        is_marked = re.search(_SPARED_CODE, line) or (
            line_of(node) not in change.added_lines and re.search(_PRAGMA, line)
        )
        stands_alone = node.parent is not None and node.parent.type == "expression_statement"
        is_quiet = re.fullmatch(operators.error_calls + f"|{operators.logging_calls}" * stands_alone, callee)
        is_quiet_or_marked = (callee and is_quiet) or (is_marked and node is not root and node.type != "block")
        return bool(spares and (is_quiet_or_marked or field(node, "name") in _DESCRIBES)) or is_test_code(node)

    def is_near(node: Node) -> bool:
        return not change.added_lines.isdisjoint(range(line_of(node), node.end_point[0] + 2))

    for node in walk(root, lambda node: is_near(node) and node.type not in operators.spared and not is_spared(node)):
        own = [node, *parts(node)[:1] * (node.type in operators.statements)]
        if is_near(node) and not any(map(is_spared, own)):
            yield node


def mutant_at(change: Change, start: int, end: int, put: bytes) -> Mutant:
    source = change.new or b""
    first, last = source.rfind(b"\n", 0, start) + 1, source.find(b"\n", end) % (len(source) + 1)
    forms = (source[first:last], source[first:start] + put + source[end:last])
    before, after = (one_line(each.decode(errors="replace"), 200) for each in forms)
    return Mutant(change.path, source.count(b"\n", 0, start) + 1, start, end, put, before, after)


def _edits(node: Node, operators: Operators) -> Iterator[tuple[Node, str]]:
    """A node, and what to put in its place."""
    inner = parts(node)
    if node.type in operators.operations and not any("string" in part.type for part in inner if _adds(node)):
        yield from ((sign, operators.swaps[sign.type]) for sign in node.children if sign.type in operators.swaps)
    if (
        not inner
        and text(node) in operators.truths
        and "identifier" not in node.type
        and "string" not in node.type
        and node.is_named
    ):
        yield node, operators.truths[text(node)]
    if node.type in operators.numbers and (number := re.fullmatch(r"(0|[1-9]\d*)(\.\d*)?", text(node))):
        yield node, f"{int(number[1]) + 1}{number[2] or ''}"
    condition = node.child_by_field_name("condition") if node.type in operators.conditions else None
    if condition and not any(each.type in (*operators.operations, "let_condition") for each in walk(condition)):
        yield condition, operators.negation.format(text(condition))
    if (
        node.type == "return_statement"
        and operators.nothing
        and inner
        and inner[0].child_count
        and text(inner[0]) != operators.nothing
    ):
        yield inner[0], operators.nothing
    if node.type in operators.statements and _is_side_effect(node):
        yield node, operators.statements[node.type]


def _adds(node: Node) -> bool:
    return any(child.type in ("+", "%", "*", "+=") for child in node.children)


def _is_side_effect(statement: Node) -> bool:
    """Not a docstring or a block. Nor, in Python, a name's first value, without which any test would fail."""
    first = next(iter(parts(statement)), statement)
    if statement.type != "expression_statement":
        return True
    if first.type == "assignment":
        return bool(field(first, "right")) and parts(first)[0].type in ("attribute", "subscript")
    return bool(re.search("call|await|assignment", first.type))


def _rank(seed: str, mutant: Mutant) -> str:
    return sha256(ascii((seed, mutant.file, mutant.start, mutant.put)).encode())


def _interleave(groups: Iterable[list[Mutant]]) -> list[Mutant]:
    return [mutant for turn in zip_longest(*groups) for mutant in turn if mutant]
