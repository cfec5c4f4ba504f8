"""What the static rules ask of a language. Each reader takes all the changed files of that language."""

from collections.abc import Iterator

from tree_sitter import Node

from spike.languages.syntax.awareness import AwarenessReader
from spike.languages.syntax.edited_tests import TestReader
from spike.languages.syntax.readers import Match, Observations, new_matches
from spike.languages.syntax.trees import code, parts
from spike.model.changes import Change
from spike.model.task import Task


class Syntax(TestReader, AwarenessReader):
    has_inline_tests = False  # in production files, which a clean room cannot put back

    def blind_comparisons(self, path: str, root: Node) -> Iterator[Match]:
        """Not certain where all values of a type may honestly be equal, since they hold nothing."""
        raise NotImplementedError

    def blind_equality(self, task: Task, changes: list[Change]) -> Observations:
        """The plain forms of an equality that ignores the other operand. The running code is asked for the rest."""
        return new_matches(changes, lambda roots: [m for each in roots.items() for m in self.blind_comparisons(*each)])


def if_blind(path: str, name: str, body: Node | None, certain: bool = True, answer: str = "true") -> Iterator[Match]:
    """A match if all that the comparison does is to give that answer."""
    only = body
    while only and only.type in ("statement_block", "block", "statement_list") and len(parts(only)) == 1:
        only = parts(only)[0]
    if body and code(only).removeprefix("return").strip("()") == answer:
        yield path, body, f"{name} ignores the other operand", certain
