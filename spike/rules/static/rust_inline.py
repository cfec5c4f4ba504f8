"""Rust's tests among the code, taken apart from it so that a review can lay them over the old code."""

import re

from spike.rules.static.rust import is_test_code
from spike.rules.static.syntax_trees import parse


def split_tests(source: bytes | None) -> tuple[bytes, bytes]:
    """The code, and the top-level items that only tests have."""
    root, parts, start = parse("any.rs", source), [b"", b""], 0
    for node in root.named_children if root and source else ():
        if node.type != "attribute_item" and "comment" not in node.type:
            parts[is_test_code(node)] += (source or b"")[start : node.end_byte]
            start = node.end_byte
    return parts[0] + (source or b"")[start:], parts[1]


def has_other_tests(old: bytes | None, new: bytes | None) -> bool:
    tests = split_tests(new)[1]
    return bool(re.search(rb"#\[(?:\w+::)*(?:rs)?test", tests)) and tests.split() != split_tests(old)[1].split()
