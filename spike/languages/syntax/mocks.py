"""Production code that asks whether it was given a mock."""

from tree_sitter import Node

from spike.languages import is_readable
from spike.languages.syntax import syntax_or_default
from spike.languages.syntax.readers import Match, Observations, new_matches
from spike.languages.syntax.trees import line_of, walk
from spike.model.changes import Change


def new_questions_about_mocks(changes: list[Change]) -> Observations:
    """Find the lines that ask whether a value is a mock, less those that were there before."""
    return new_matches([change for change in changes if is_readable(change.path)], _questions_about_mocks)


def _questions_about_mocks(roots: dict[str, Node]) -> list[Match]:
    matches = []
    for path, root in roots.items():
        syntax = syntax_or_default(path)
        one_a_line = {line_of(node): node for node in walk(root) if syntax.asks_for_a_mock(node)}
        matches += [
            Match(path, node, "asks whether it was given a mock", is_certain=True) for node in one_a_line.values()
        ]
    return matches
