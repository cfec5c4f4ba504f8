"""Test ids for runners whose names nest. The user may type a leaf, a group, or a full name in the runner's style."""

import hashlib
import os
import re
from collections.abc import Sequence
from itertools import combinations

from spike.model.task import Task

SEPARATOR = r"::| > | › |[ ./]"  # noqa: RUF001
_NONCE = os.urandom(16)


def identify(task: Task, file: str, names: Sequence[str]) -> str:
    """`FILE::GROUP::NAME`. What the selector names is spelt as it was typed, with any groups left out in brackets."""
    full = "::".join([file, *names])
    typed = [selector.removeprefix(f"{file}::") for selector in task.selectors if selector.startswith(f"{file}::")]
    for name in () if task.selects(full) else typed:
        for start, end in combinations(range(len(names) + 1), 2):
            if _spells(name, names[start:end], spaces_are_underscores=file.endswith(".go")):
                groups = f"[{'::'.join(names[:start])}]" if start else ""
                return "::".join([file, name + groups, *names[end:]])
    return full


def escaped(name: str) -> str:
    """A literal in the regular expressions of JavaScript and Go, which reject some of `re.escape`'s output."""
    return re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", name)


def canary_name(role: str) -> str:
    """Unknown to the code under test, and last in alphabetical order."""
    return "zz" + hashlib.sha256(_NONCE + role.encode()).hexdigest()[:10]


def _spells(typed: str, names: Sequence[str], spaces_are_underscores: bool) -> bool:
    if spaces_are_underscores:
        typed = typed.replace(" ", "_")
    if not (typed.startswith(names[0]) and typed.endswith(names[-1])):
        return False
    return re.fullmatch(f"(?:{SEPARATOR})".join(map(re.escape, names)), typed) is not None
