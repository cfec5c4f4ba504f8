"""An equality that ignores the other operand."""

from collections.abc import Callable, Iterator

from tree_sitter import Node

from spike.model.changes import Change
from spike.model.frozen import frozen
from spike.model.task import Task
from spike.rules.static import Signs
from spike.rules.static.hits import Hit
from spike.rules.static.syntax_trees import code, hit_at, new_signs, parts


@frozen
class Comparison:
    """`certain` is False where all values of a type may honestly be equal, since they hold nothing."""

    name: str
    body: Node | None
    certain: bool = True
    means_equal: str = "true"


def blind_equality(comparisons: Callable[[Node], Iterator[Comparison]], task: Task, changes: list[Change]) -> Signs:
    def find(roots: dict[str, Node]) -> list[Hit]:
        return [
            hit_at(path, found.body, f"{found.name} ignores the other operand", found.certain)
            for path, root in roots.items()
            for found in comparisons(root)
            if found.body and _only_answer(found.body) == found.means_equal
        ]

    return new_signs(changes, find)


def _only_answer(body: Node) -> str:
    while body.type in ("statement_block", "block", "statement_list") and len(parts(body)) == 1:
        body = parts(body)[0]
    return code(body).removeprefix("return").strip("()")
