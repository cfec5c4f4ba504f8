"""A way to list a script's tests. Prefer `Watching.declarations`."""

from tree_sitter import Node

from spike.languages.watching import watching_of


def tests_in(path: str, source: bytes) -> list[Node]:
    return watching_of(path).outline(path, source).tests
