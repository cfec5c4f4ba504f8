"""Tables of cases in a script's tests, and finding the one row that a run of a test was given."""

import re
from collections.abc import Collection, Sequence

from tree_sitter import Node

from spike.languages.syntax.literals import CONTAINERS
from spike.languages.syntax.trees import ancestors, field_text, parts, text, walk
from spike.model.frozen import frozen


@frozen
class Table:
    """Rows for each of which some code runs once: those of a loop, a decorator or a call such as `test.each`."""

    names: frozenset[str]  # the variables that a row sets
    rows: Node  # the expression that gives them
    declaration: Node  # the loop, the decorator or the call
    acts: bool = False  # a row has an effect even if the code uses none of its variables
    columns: Sequence[str] = ()  # the names in the order of a row's cells, if each gets one cell and nothing else does
    is_keyed: bool = False  # a row has its cells under those names

    @property
    def written_out(self) -> Node | None:
        """The list of rows, in its place or where the file gives it its name. It is None if they are computed."""
        if self.rows.type in CONTAINERS:
            return self.rows
        for scope in ancestors(self.rows):
            for node in (node for statement in parts(scope) for node in (statement, *parts(statement))):
                value = node.child_by_field_name("right") or node.child_by_field_name("value")
                name = field_text(node, "left") or field_text(node, "name")
                if value and value.type in CONTAINERS and name == text(self.rows):
                    return value
        return None


def words_in(source: str) -> set[str]:
    """Give the words and numbers of some source, a number with its sign."""
    return set(re.findall(r"-?\w+", source))


def likeliest(candidates: Sequence[Node], words: Collection[str]) -> Node:
    """Choose the row, or the call, that is spelt most nearly with just these words."""

    def likeness(candidate: Node) -> float:
        own = words_in(text(candidate))
        return len(own.intersection(words)) / (len(own.union(words)) or 1)

    return max(candidates, key=likeness)


def variables_in(node: Node | None) -> list[Node]:
    """List the names that stand for variables, as against attributes and keywords."""

    def is_a_label(name: Node) -> bool:
        owner = name.parent or name
        is_a_keyword = owner.type == "keyword_argument" and owner.child_by_field_name("name") == name
        return is_a_keyword or owner.child_by_field_name("attribute") == name

    names = [part for part in walk(node) if part.type.startswith(("identifier", "shorthand"))] if node else []
    return [name for name in names if not is_a_label(name)]
