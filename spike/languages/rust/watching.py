"""How a Rust test asserts and gives its inputs.

Nothing can report a Rust test's assertions as they run, so spike tries other inputs by compiling copies of the test. An
assertion's *subject* is the code whose result it looks at.
"""

import re
from collections.abc import Collection, Mapping

from tree_sitter import Node

from spike.languages.rust import LANGUAGE
from spike.languages.syntax.trees import field_text, parts, text, walk
from spike.languages.watching.base import Watching
from spike.languages.watching.copies import CopiedTests
from spike.languages.watching.copy_reader import CopyReader
from spike.languages.watching.records import Expectation
from spike.model.traces import Error
from spike.model.values import Value

Argument = list[Node]  # of a macro, which the parser knows only as a row of tokens

_ASSERTING_MACRO = r"(?:debug_)?assert\w*!"
_HAS_TWO_OPERANDS = re.compile(r"\w+_(?:eq|ne)!")
_CALL_OR_VARIABLE = re.compile(r"\b[a-z_]\w*(?:\(|$)")  # `half(7)` and `total`, but not `Ok(8080)`
_NUMBER_SUFFIX = re.compile(r"[iuf](?:\d+|size)$")  # the u8 of 7u8
_PREVENTS_COPYING = re.compile("should_panic|case|rstest")  # in one of a test's attributes
# `panicked at src/lib.rs:2:5:` and the line after it, unless that tells of a failed assertion.
_PANIC = re.compile(r"panicked at (?P<place>\S+?:\d+).*\n(?!assertion )(?P<message>.*)")


class RustCopyReader(CopyReader):
    """Reads tests that assert with `assert!`, `assert_eq!` and their like."""

    function_type = "function_item"
    character_type = "char_literal"
    assertion = re.compile(rf"{_ASSERTING_MACRO}\(")
    types_without_inputs = re.compile(r"pattern|_type$|attribute_item|index_expression")

    def can_copy(self, test: Node) -> bool:
        return not any(_PREVENTS_COPYING.search(attribute) for attribute in _attributes_of(test))

    def literals_in(self, root: Node) -> list[Node]:
        operand_count = 2 if _HAS_TWO_OPERANDS.match(text(root)) else 1
        message = _arguments_of(root)[operand_count:]
        literals = super().literals_in(root)
        return [literal for literal in literals if not any(_contains(argument, literal) for argument in message)]

    def must_be_equal(self, statement: Node) -> list[list[Node]]:
        return _arguments_of(statement)[:2] if text(statement).startswith("assert_eq!") else []

    def is_a_list(self, node: Node) -> bool:
        if node.type == "token_tree":  # within a macro, as in `vec![1, 2]`
            opening = node.child(0)
            return opening is not None and opening.type == "["
        return super().is_a_list(node)

    def assigned_name(self, statement: Node) -> str:
        return field_text(statement, "pattern") or field_text(parts(statement)[0], "name")

    def is_compared_with_the_result(self, literal: Node, statement: Node) -> bool:
        operands = _arguments_of(statement)[:2]
        if not operands:
            return super().is_compared_with_the_result(literal, statement)
        if text(statement).startswith("assert!"):
            return literal.prev_sibling is not None and literal.prev_sibling.type in ("==", "!=")
        # The expected operand is the one that calls no function, or else the second.
        constants = [operand for operand in operands if not _CALL_OR_VARIABLE.search("".join(map(text, operand)))]
        return _contains((constants or operands)[-1], literal)

    def subject_of(self, assertion: Node, expected: list[Node]) -> tuple[int, int]:
        for operand in _arguments_of(assertion)[:2]:
            if not any(_contains(operand, literal) for literal in expected):
                return operand[0].start_byte, operand[-1].end_byte
        return super().subject_of(assertion, expected)

    def expected_source(self, assertion: Node, expected: list[Node]) -> str | None:
        if "_eq!" not in text(assertion):
            return None
        for operand in _arguments_of(assertion)[:2]:
            if any(_contains(operand, literal) for literal in expected):
                start = operand[0].start_byte - assertion.start_byte
                end = operand[-1].end_byte - assertion.start_byte
                return (assertion.text or b"")[start:end].decode(errors="replace")
        return None

    def heading_of_a_copy(self, test: Node) -> str:
        return "".join(f"{attribute}\n" for attribute in (*_attributes_of(test), "#[allow(warnings)]"))

    def literal_like(self, original: Node, value: Value) -> str:
        literal = super().literal_like(original, value)
        if isinstance(value, str):
            return f"b{literal}" if text(original).startswith("b") else literal
        suffix = _NUMBER_SUFFIX.search(text(original))
        return literal + suffix[0] if suffix and not isinstance(value, bool) else literal

    def panic_in(self, output: str) -> Error | None:
        panic = _PANIC.search(output)
        return Error("panic", panic["message"], panic["place"]) if panic else None


class RustWatching(Watching):
    """Varies Rust's tests by copying them."""

    suffixes = LANGUAGE.suffixes
    reader = RustCopyReader()

    def expectations_in(self, path: str, source: bytes, names: Collection[str]) -> list[Expectation]:
        return self.reader.expectations_in(path, source, [path + name for name in names])

    def varied_tests(self, sources: Mapping[str, bytes], names: Collection[str]) -> CopiedTests:
        return CopiedTests(self.reader, sources, names)


def _attributes_of(item: Node) -> list[str]:
    attributes: list[str] = []
    before = item.prev_named_sibling
    while before and before.type == "attribute_item":
        attributes.insert(0, text(before))
        before = before.prev_named_sibling
    return attributes


def _arguments_of(statement: Node) -> list[Argument]:
    """Split an asserting macro's tokens at the commas. Any other statement has no arguments."""
    if not re.match(_ASSERTING_MACRO, text(statement)):
        return []
    in_brackets = next((node for node in walk(statement) if node.type == "token_tree"), None)
    if in_brackets is None:
        return []
    arguments: list[Argument] = [[]]
    for token in in_brackets.children[1:-1]:
        if token.type == ",":
            arguments.append([])
        else:
            arguments[-1].append(token)
    return [argument for argument in arguments if argument]


def _contains(argument: Argument, node: Node) -> bool:
    return argument[0].start_byte <= node.start_byte < argument[-1].end_byte


WATCHING = RustWatching()
