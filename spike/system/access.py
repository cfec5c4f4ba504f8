"""What confined code may do at each path. bubblewrap and Landlock both enforce these rules."""

import os
from collections.abc import Iterator
from enum import IntEnum


class Access(IntEnum):
    """What may be done at a path. Each level includes those below it."""

    NONE = 0
    READ = 1
    WRITE = 2


# By real path. The rule of the deepest folder decides, and a path under no rule is hidden.
Rules = dict[str, Access]


def access_at(path: str, rules: Rules) -> Access:
    """Return the access that the rules give to an absolute path."""
    for place in (path, *folders_above(path)):
        if place in rules:
            return rules[place]
    return Access.NONE


def access_around(path: str, rules: Rules) -> Access:
    """Return the access that the path would have without a rule of its own."""
    if path == "/":
        return Access.NONE
    return access_at(os.path.dirname(path), rules)


def folders_above(path: str) -> Iterator[str]:
    """Yield each folder above an absolute path, the nearest first."""
    parent = os.path.dirname(path)
    while parent != path:
        yield parent
        path = parent
        parent = os.path.dirname(path)
