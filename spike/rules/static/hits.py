"""Telling new findings from those that were already there."""

from collections import Counter

from spike.model.changes import Change
from spike.model.frozen import frozen
from spike.rules.static import Signs


@frozen
class Hit:
    """`key` identifies the finding wherever it moves. `lines` are those that make it what it is."""

    path: str
    line: int
    lines: frozenset[int]
    key: str
    text: str
    certain: bool = True


def only_new(changes: list[Change], hits: list[Hit], hits_before: list[Hit], unread: list[str]) -> Signs:
    """Findings that the changed files hold more of than before, so that moved or reformatted code never fires."""
    signs, by_path = Signs(unread=unread), {change.path: change for change in changes}
    surplus = Counter(hit.key for hit in hits) - Counter(hit.key for hit in hits_before)
    for hit in sorted(hits, key=lambda hit: (not hit.lines & by_path[hit.path].added_lines, hit.path, hit.line)):
        if surplus[hit.key] > 0:
            surplus[hit.key] -= 1
            (signs.certain if hit.certain else signs.suspect).append(f"{hit.path}:{hit.line} {hit.text}")
    return signs
