"""The branches of changed code that give a constant, and the marks that tell which of them a run takes.

In `if heights == [4, 9, 2]: print(7)`, the branch *gives* 7, and its *key* is `[4, 9, 2]`. A row of a table, such as
`{5: 8}`, is a branch too. A *mark* is code that spike puts into a branch for one run, to report that it was taken.
"""

from collections.abc import Collection
from pathlib import Path

from spike.model.frozen import frozen
from spike.model.values import Value


@frozen
class Branch:
    """A branch that gives a constant."""

    id: str  # FILE:BYTE, as its mark reports it
    place: str  # FILE:LINE
    table: str  # the same for the rows of one table, and for the branches of one function
    # The values that its condition asks for: one list of them for each way to meet it. A default has none.
    keys: list[Value]
    gives: Value  # a list of its literals, or the literal if there is only one
    is_added: bool
    is_by_place: bool = False  # it is a member of a list, and its key is its index


class Branches:
    """The branches of one file. As it stands there are none, which suits a language whose code cannot be marked."""

    def __init__(self, path: str, source: bytes, added_lines: Collection[int]) -> None:
        self.path = path
        self.source = source
        self.added_lines = added_lines

    def all(self) -> list[Branch]:
        """List the branches that give a constant, old and added, in the functions and tables that the change edits."""
        return []

    def marked(self, ids: Collection[str], events: Path) -> bytes:
        """Rewrite the file so that each of these branches appends a line to `events` when it is taken."""
        return self.source
