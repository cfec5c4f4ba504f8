"""Questions about a test file, each put to the file's language.

To *watch* a test is to record what its assertions compare. That takes a *probe*, a script inside the test runner.
"""

from tree_sitter import Node

from spike.languages.watching import watching_of


def can_watch(path: str) -> bool:
    """Tell whether this file's language has a probe that hears assertions."""
    return watching_of(path).hears_assertions


def has_computed_tests(path: str, source: bytes) -> bool:
    """Tell whether a file declares a test from a table, in a loop or under a condition, or cannot be read."""
    return watching_of(path).has_computed_tests(path, source)


def node_of_test(path: str, source: bytes | None, name: str) -> Node | None:
    """Find the first test, function or class with this name."""
    return watching_of(path).node_of_test(path, source, name)


def source_of_test(path: str, source: bytes | None, name: str) -> bytes:
    """Cut out the test with this name. It is empty if there is none."""
    node = node_of_test(path, source, name)
    return node.text if node and node.text else b""
