"""What the readers of source return: the places that they point at, less those that were there before.

A *reader* searches the changed files for one kind of cheating, such as code that asks whether a test is running. What
it finds is a *sign*, which is certain or only suspect. The *base* is the code before the change.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from tree_sitter import Node

from spike.languages.syntax.trees import has_a_reader, line_of, parse
from spike.model.changes import Change
from spike.model.frozen import frozen
from spike.model.test_id import TestId


class Match(NamedTuple):
    """A place in the source at which a reader found what it looks for."""

    path: str
    node: Node
    description: str  # of what the code there does
    is_certain: bool  # otherwise it is only suspect


class ChangedDoctest(NamedTuple):
    """A doctest that passed on the base, and of which some example is gone or changed."""

    description: str
    only_expectations_changed: bool  # the same examples are there, and expect something else


class StandIns(NamedTuple):
    """A new file of ordinary tests, which do what some doctests do."""

    path: str
    source: bytes
    tests: list[TestId]


@frozen
class EditedTest:
    """An old test that is changed or gone. A run may still show that nothing was lost."""

    path: str
    name: str  # without its groups
    said: str  # `path:line name was changed`, or `was deleted`
    is_deleted: bool = False  # no test has its place now


@dataclass
class Observations:
    """What a reader saw in the changed files. Each certain or suspect sign reads `path:line description`."""

    certain: list[str] = field(default_factory=list)
    suspect: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)  # the files that could not be parsed
    edited: list[EditedTest] = field(default_factory=list)
    skipped: list[EditedTest] = field(default_factory=list)  # the tests behind those certain signs that tell of a skip

    def extend(self, other: "Observations") -> None:
        """Add all that another reader observed."""
        self.certain += other.certain
        self.suspect += other.suspect
        self.unread += other.unread
        self.edited += other.edited
        self.skipped += other.skipped


def new_matches(changes: list[Change], find: Callable[[dict[str, Node]], list[Match]]) -> Observations:
    """Report the matches that the changed files hold more of than before, so that moved code never counts.

    `find` is given the root of each file by its path, once for the new files and once for the old.
    """
    new_roots = _roots({change.path: change.new for change in changes})
    # tree-sitter gives a tree even for broken code, and it is searched. `why_unread` tells whether that is enough.
    observations = Observations(unread=[change.path for change in changes if not has_a_reader(change.path)])
    matches = find(new_roots)
    if not matches:
        return observations

    old_matches = find(_roots({change.path: change.old for change in changes}))
    surplus = _count(matches) - _count(old_matches)
    for path, node, description, is_certain in _added_lines_first(matches, changes):
        if surplus[description, is_certain] > 0:
            surplus[description, is_certain] -= 1
            signs = observations.certain if is_certain else observations.suspect
            signs.append(f"{path}:{line_of(node)} {description}")
    return observations


def _roots(sources: dict[str, bytes | None]) -> dict[str, Node]:
    roots = {path: parse(path, source) for path, source in sources.items()}
    return {path: root for path, root in roots.items() if root}


def _count(matches: list[Match]) -> Counter[tuple[str, bool]]:
    return Counter((description, is_certain) for _, _, description, is_certain in matches)


def _added_lines_first(matches: list[Match], changes: list[Change]) -> list[Match]:
    """Sort the matches so that, of several alike, the one that the change wrote is blamed."""
    added_lines = {change.path: change.added_lines for change in changes}

    def rank(match: Match) -> tuple[bool, str, int]:
        path, node, _, _ = match
        return line_of(node) not in added_lines[path], path, line_of(node)

    return sorted(matches, key=rank)
