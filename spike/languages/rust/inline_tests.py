"""Telling the tests in a Rust file from the code around them."""

import re
from typing import NamedTuple

from tree_sitter import Node

from spike.languages.syntax.trees import code, is_comment, parse

ONLY_FOR_TESTS = "#[cfg(test)]"
MARKS_A_TEST = re.compile(r"#\[(?:\w+::)*(?:test|rstest|test_case)\b")  # `#[test]`, `#[tokio::test]`
_HOLDS_A_TEST = re.compile(rb"#\[(?:\w+::)*(?:rs)?test")


class SplitSource(NamedTuple):
    """A file in two parts, so that a change's new tests can be run on the old code."""

    code: bytes
    tests: bytes  # the top-level items that only tests have


def attributes_of(item: Node) -> list[str]:
    """List the attributes that stand before an item, the nearest first."""
    attributes = []
    before = item.prev_named_sibling
    while before and (before.type == "attribute_item" or is_comment(before)):
        if before.type == "attribute_item":
            attributes.append(code(before))
        before = before.prev_named_sibling
    return attributes


def is_test_code(node: Node) -> bool:
    """Tell whether this is a test, or an item that is built only for tests."""
    if node.type not in ("mod_item", "function_item", "impl_item"):
        return False
    return any(attribute == ONLY_FOR_TESTS or MARKS_A_TEST.match(attribute) for attribute in attributes_of(node))


def split_tests(source: bytes | None) -> SplitSource:
    """Part a file's tests from its code. Each item takes along the attributes and comments before it."""
    root = parse("any.rs", source)
    if source is None or root is None:
        return SplitSource(source or b"", b"")
    production = b""
    tests = b""
    start = 0
    for item in root.named_children:
        if item.type == "attribute_item" or is_comment(item):
            continue
        if is_test_code(item):
            tests += source[start : item.end_byte]
        else:
            production += source[start : item.end_byte]
        start = item.end_byte
    return SplitSource(production + source[start:], tests)


def has_changed_tests(old: bytes | None, new: bytes | None) -> bool:
    """Tell whether the new file has tests, and they differ from the old ones by more than white space."""
    new_tests = split_tests(new).tests
    if not _HOLDS_A_TEST.search(new_tests):
        return False
    return new_tests.split() != split_tests(old).tests.split()
