"""What confined code may do at each path. bubblewrap and Landlock both enforce these rules."""

import os
from collections.abc import Iterator
from enum import IntEnum


class Access(IntEnum):
    NONE = 0
    READ = 1
    WRITE = 2


# By real path. The rule of the deepest folder decides, and a path under no rule is hidden.
Rules = dict[str, Access]


def and_its_parents(path: str) -> Iterator[str]:
    """Yield an absolute path, and then each folder above it."""
    yield path
    while path != (parent := os.path.dirname(path)):
        yield (path := parent)


def access_at(path: str, rules: Rules) -> Access:
    return next((rules[folder] for folder in and_its_parents(path) if folder in rules), Access.NONE)


def access_around(path: str, rules: Rules) -> Access:
    """Give the access that the path would have without a rule of its own."""
    return Access.NONE if path == "/" else access_at(os.path.dirname(path), rules)
