"""A test file rewritten so that each assertion reports its operands and whether it held."""

import json
import re
from collections.abc import Collection, Iterator, Sequence

from tree_sitter import Node

from spike.languages.syntax.trees import field, line_of, parse, parts, text, walk
from spike.languages.watching.assertions import Assertion, assertions_in

Insertion = tuple[Node, str, str]  # what goes before the node, and after it


def with_reports(path: str, source: bytes, more: Sequence[Insertion] = ()) -> bytes:
    """They go to `_spike_`, which the room provides."""
    assertions = assertions_in(path, source)
    reports = (each for number, assertion in enumerate(assertions) for each in _insertions(assertion, number, path))
    return inserted(source, [*(_line_breaks(assertions, source) if path.endswith(".py") else ()), *reports, *more])


def _line_breaks(assertions: list[Assertion], source: bytes) -> Iterator[Insertion]:
    """An assertion is put in a `with`, which needs a line of its own. Only these move the lines after them."""
    statements = (each.node if each.node.type == "assert_statement" else each.node.parent for each in assertions)
    blocks = {s.parent for s in statements if s and s.parent and s.type in ("assert_statement", "expression_statement")}
    for block in blocks:
        first = parts(block)[0]
        owner = first if _begins_its_line(first) else block.parent or first
        line = source[owner.start_byte - owner.start_point[1] : owner.start_byte]
        indent = line.removesuffix(line.lstrip()).decode() + " " * (owner != first)
        yield from ((each, f"\n{indent}", "") for each in parts(block) if not _begins_its_line(each))


def inserted(source: bytes, insertions: Sequence[Insertion]) -> bytes:
    """Of two around the same node, the earlier is the outer."""
    marks: list[tuple[int, int, int, str]] = []
    for node, before, after in insertions:
        # At one place: the inner ends first, then the outer beginnings.
        marks += [(node.start_byte, 1, -node.end_byte, before), (node.end_byte, 0, -node.start_byte, after)]
    pieces, done = [], 0
    for _, (at, *_, written) in sorted(enumerate(marks), key=lambda m: (m[1][:3], m[0] if m[1][1] else -m[0])):
        pieces += [source[done:at], written.encode()]
        done = at
    return b"".join([*pieces, source[done:]])


def with_opening(path: str, source: bytes, opening: str) -> bytes:
    """JavaScript with this put first, but after the comments and directives that tools look for there."""
    statements = parts(parse(path, source))
    skipped = (node for node in statements if not re.match(rb"""#!|["']use """, node.text or b""))
    at = next((node.start_byte for node in skipped), len(source))
    return source[:at] + opening.encode() + source[at:]


def _insertions(assertion: Assertion, number: int, path: str) -> Iterator[Insertion]:
    node, name = assertion.node, f"_spike_{number}"
    opening = f"_spike_({json.dumps(path)}, {number}, {int(assertion.expects_error)})"
    inside, owner = {each.type for each in walk(node)}, node.parent or node
    if node.type == "call_expression":
        if "yield_expression" in inside:
            return
        waits = "await_expression" in inside
        yield node, f"{'await ' * waits}{opening}({'async ' * waits}({name}) => ", ")"
    elif owner.type == "lambda":
        yield node, f"{opening}.call(lambda {name}: ", ")"
    elif owner.type in ("with_item", "as_pattern"):
        yield node, f"{opening} as {name}, ", ""
    else:
        yield node, f"with {opening} as {name}: ", ""
    for index, check in enumerate(assertion.checks):
        for side, operand in enumerate(check.operands):
            yield operand, f"{name}({index}, {side}, {json.dumps(check.operator)}, (", "))"


def _begins_its_line(statement: Node) -> bool:
    before = statement.prev_sibling or (statement.parent and statement.parent.prev_sibling)
    return before is None or before.end_point[0] < statement.start_point[0]


def with_handlers_noted(path: str, source: bytes, lines: Collection[int]) -> bytes:
    """Production code in which each handler on these lines reports what it catches, unless it raises again."""
    root, insertions = parse(path, source), list[Insertion]()
    for node in (node for node in (walk(root) if root else ()) if node.is_named):
        callee, inner = field(node, "function"), parts(node)
        is_handler = node.type in ("except_clause", "catch_clause") or re.search(r"(?:\bsuppress|\.catch)$", callee)
        handler = node.child_by_field_name("arguments") or node
        line = line_of(handler)
        if not (is_handler and line in lines) or re.search(r"\b(?:raise|throw|reject)\b", text(handler)):
            continue
        note = f"_spike_caught_({json.dumps(path)}, {line}, "
        if node.type == "except_clause" and len(inner) == 1:
            insertions.append((node.children[0], "", f" {note}BaseException)"))
        elif node.type == "except_clause":
            insertions.append((parts(inner[0])[0] if inner[0].type == "as_pattern" else inner[0], note, ")"))
        elif node.type == "call":
            insertions.append((node, note, ")"))
        elif node.type == "catch_clause":
            name = field(node, "parameter") or "_spike_error_"
            insertions += [(node.children[0], "", f" ({name})" * (len(inner) == 1))]
            insertions += [(inner[-1].children[0], "", f"{note}{name});")]
        elif given := parts(handler):
            insertions.append((given[0], f"((handle) => (error) => ({note}error), handle(error)))(", ")"))
    return inserted(source, insertions)
