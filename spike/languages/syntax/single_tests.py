"""Cutting a test file down to some of its tests, and reading the reason that a test gives for itself."""

import re
from collections.abc import Collection

from tree_sitter import Node

from spike.languages.syntax import syntax_or_default
from spike.languages.syntax.declared_tests import DeclaredTest
from spike.languages.syntax.trees import (
    BODIES,
    ancestors,
    field_text,
    has_parent,
    is_comment,
    is_docstring,
    names_in,
    parse,
    parts,
    text,
)
from spike.model.text import one_line

_COMMENT_MARKS = r"(?m)^\s*(?:#+|//+!?|/\*+|\*(?!/))|\*/\s*$"
_STRING_MARKS = r"""^[a-zA-Z]*(?:\"{3}|'{3}|["'])|(?:\"{3}|'{3}|["'])$"""
_INDENTATION = rb"[ \t]*"
_END_OF_LINE_AND_BLANK_LINES = re.compile(rb"(?:[ \t]*\r?\n)*")
_TEST_PREFIX = r"^[Tt]est_?"


def declared_tests(path: str, source: bytes) -> list[DeclaredTest]:
    """List a file's tests in the order in which they are written. A language that spike cannot read has none."""
    root = parse(path, source)
    tests = syntax_or_default(path).tests.tests_in(root) if root else ()
    return sorted(tests, key=lambda test: test.node.start_byte)


def with_only(path: str, source: bytes, kept: Collection[DeclaredTest]) -> bytes:
    """Take every other test out of a file, and each group that is then empty. Its imports and helpers stay."""
    reader = syntax_or_default(path).tests
    kept_starts = {test.node.start_byte for test in kept}
    others = [test for test in declared_tests(path, source) if test.node.start_byte not in kept_starts]
    if not others:
        return source
    statements = list(dict.fromkeys(_statement_to_remove(test.node, kept_starts) for test in others))

    pieces = []
    position = 0
    for statement in sorted(statements, key=lambda node: node.start_byte):
        if statement.start_byte < position:
            continue  # it lay within the one before
        siblings = parts(statement.parent)
        empties_its_body = statement == siblings[-1] and all(sibling in statements for sibling in siblings)
        start = _start_of_its_heading(statement)
        if empties_its_body and reader.empty_body:
            pieces += [source[position:start], reader.empty_body]
            position = statement.end_byte
        else:
            start, end = _as_whole_lines(source, start, statement.end_byte)
            pieces.append(source[position:start])
            position = end
    pieces.append(source[position:])
    line_end = b"\r\n" if b"\r\n" in source else b"\n"
    return reader.without_unused_imports(path, source, b"".join(pieces).rstrip() + line_end)


def reason_of(test: DeclaredTest) -> str:
    """Read why a test must pass: its docstring, a comment above it or at its top, or else its name."""
    body = test.parts[-1] if test.parts else test.node
    while [part.type for part in parts(body)] == ["statement_list"]:
        body = parts(body)[0]
    first_statement = next(iter(parts(body)), body)
    if is_docstring(first_statement):
        said = re.sub(_STRING_MARKS, "", text(first_statement))
    else:
        comments = _heading_of(_statements_around(test.node)[0]) or _comments_within(test.node, first_statement)
        said = re.sub(_COMMENT_MARKS, "", "\n".join(text(node).rstrip() for node in comments if is_comment(node)))
    first_paragraph = re.split(r"\n\s*\n", said.strip())[0]
    return one_line(first_paragraph) or reason_in_name(test.last_name)


def reason_in_name(name: str) -> str:
    """Read a name such as `test_a_blank_is_zero` as words. A title is in words already."""
    if " " in name:
        return one_line(name)
    return one_line(re.sub(_TEST_PREFIX, "", name).replace("_", " ")) or name


def _statements_around(node: Node) -> list[Node]:
    """List the statements that hold a node, the innermost first."""
    return [each for each in (node, *ancestors(node)) if has_parent(each, *BODIES)] or [node]


def _statement_to_remove(test: Node, kept_starts: set[int]) -> Node:
    """Find the largest statement around a test that holds no kept test, and that defines nothing for others to use."""
    names = names_in([test, *ancestors(test)][-1])
    innermost, *outer = _statements_around(test)
    largest = innermost
    for statement in outer:
        holds_a_kept_test = any(statement.start_byte <= start < statement.end_byte for start in kept_starts)
        defined = [field_text(node, "name") for node in (statement, *parts(statement))]
        if holds_a_kept_test or any(names.count(name) > 1 for name in defined):
            break
        largest = statement
    return largest


def _heading_of(statement: Node) -> list[Node]:
    """List the comments and attributes that stand on the lines directly above a statement."""
    heading: list[Node] = []
    node = statement
    while (above := node.prev_named_sibling) and (is_comment(above) or above.type == "attribute_item"):
        before = above.prev_named_sibling
        ends_another_line = (
            before is not None and not is_comment(before) and before.end_point[0] == above.start_point[0]
        )
        last_line = above.start_point[0] + text(above).rstrip().count("\n")
        if is_comment(above) and (ends_another_line or last_line < node.start_point[0] - 1):
            break
        heading.insert(0, above)
        node = above
    return heading


def _start_of_its_heading(statement: Node) -> int:
    return [*_heading_of(statement), statement][0].start_byte


def _comments_within(test: Node, first_statement: Node) -> list[Node]:
    """List the comments between the start of a test and its first statement."""
    owners = [owner for owner in ancestors(first_statement) if owner.start_byte >= test.start_byte]
    comments = [child for owner in reversed(owners) for child in owner.children if is_comment(child)]
    return [comment for comment in comments if comment.start_byte < first_statement.start_byte]


def _as_whole_lines(source: bytes, start: int, end: int) -> tuple[int, int]:
    """Widen a span over its indentation and the blank lines after it, unless it shares a line with other code."""
    line_start = source.rfind(b"\n", 0, start) + 1
    after = _END_OF_LINE_AND_BLANK_LINES.match(source, end)
    if after and after[0] and re.fullmatch(_INDENTATION, source[line_start:start]):
        return line_start, after.end()
    return start, end
