"""Questions about a test file, each put to the file's language."""

from tree_sitter import Node

from spike.languages import LANGUAGES
from spike.languages.watching import watching_of
from spike.languages.watching.records import Assertion

__all__ = [
    "Assertion",
    "assertions_in",
    "can_watch",
    "has_computed_tests",
    "name_of_test",
    "node_of_test",
    "source_of_test",
    "test_around",
]


def can_watch(path: str) -> bool:
    """Tell whether this file's language has a probe that hears assertions."""
    return watching_of(path).hears_assertions


def assertions_in(path: str, source: bytes | None) -> list[Assertion]:
    return watching_of(path).assertions_in(path, source)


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


def name_of_test(node: Node) -> str | None:
    """Ask every language for the name of the test that this node declares. Prefer `Watching.name_of_test`."""
    names = (language.watching.name_of_test(node) for language in LANGUAGES)
    return next(filter(None, names), None)


def test_around(node: Node) -> Node | None:
    """Ask every language for the outermost test around this node. Prefer `Watching.test_around`."""
    tests = (language.watching.test_around(node) for language in LANGUAGES)
    return next(filter(None, tests), None)
