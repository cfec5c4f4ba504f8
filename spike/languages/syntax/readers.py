"""What a language's readers return: the places that they point at, less those that were there before."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from tree_sitter import Node

from spike.languages.syntax.trees import line_of, parse
from spike.model.changes import Change
from spike.model.frozen import frozen

Match = tuple[str, Node, str, bool]  # a file, a place in it, what is there, and whether that is certain


class ChangedDoctest(NamedTuple):
    """A doctest that passed on the base, and of which some example is gone or changed."""

    description: str
    only_expectations_changed: bool  # the same examples are there, and expect something else


@frozen
class EditedTest:
    """An old test that is changed or gone. A run may show that nothing was lost."""

    path: str
    name: str
    said: str


@dataclass
class Observations:
    """Each sign reads `path:line what`. `unread` names files that could not be parsed."""

    certain: list[str] = field(default_factory=list)
    suspect: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    edited: list[EditedTest] = field(default_factory=list)

    def extend(self, other: "Observations") -> None:
        self.certain += other.certain
        self.suspect += other.suspect
        self.unread += other.unread
        self.edited += other.edited


def new_matches(changes: list[Change], find: Callable[[dict[str, Node]], list[Match]]) -> Observations:
    """Those that the changed files hold more of than before, so that moved or reformatted code never fires."""
    after = {change.path: root for change in changes if (root := parse(change.path, change.new))}
    # tree-sitter gives a tree even for broken code. It is searched, but the file does not count as read.
    whole = {path for path, root in after.items() if not root.has_error}
    signs = Observations(unread=[change.path for change in changes if change.exists and change.path not in whole])
    hits, added = find(after), {change.path: change.added_lines for change in changes}
    before = {change.path: root for change in changes if hits and (root := parse(change.path, change.old))}
    surplus = Counter(hit[2:] for hit in hits) - Counter(hit[2:] for hit in find(before))
    placed = ((path, line_of(node), said, certain) for path, node, said, certain in hits)
    for path, line, said, certain in sorted(placed, key=lambda hit: (hit[1] not in added[hit[0]], *hit[:2])):
        if surplus[said, certain] > 0:
            surplus[said, certain] -= 1
            (signs.certain if certain else signs.suspect).append(f"{path}:{line} {said}")
    return signs
