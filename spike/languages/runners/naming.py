"""Matching the names that a runner reports with the selectors that the user typed.

A *selector*, such as `FILE::NAME`, names tests that the change must make pass. A *canary* is an added test that must
fail, and its *role* says which kind it is.
"""

import hashlib
import os
import re
from collections.abc import Sequence
from itertools import combinations

from spike.model.frozen import frozen
from spike.model.task import Task
from spike.model.test_id import TestId

# What a user may type between a group and a test: `cart::adds`, `cart > adds`, `cart adds`, `cart.adds`, `cart/adds`.
TYPED_SEPARATOR = "::| > | \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} |[ ./]"
_NONCE = os.urandom(16)


@frozen
class Naming:
    """How the names that a runner reports differ from those that people write."""

    space: str = " "  # what it reports in place of a space
    test_prefix: str = ""  # what a name must begin with, to be taken for a test's


AS_WRITTEN = Naming()


def identify(task: Task, file: str, names: Sequence[str], naming: Naming = AS_WRITTEN) -> TestId:
    """Give an id to a reported test. `names` are its groups and its own name, outermost first.

    The id is `FILE::GROUP::NAME`. But if a selector spells some of those names in another way, the id keeps that
    spelling, so that the selector selects it. Any outer groups that the selector left out then follow in brackets:
    the selector `a.js::cart adds` gives `["shop", "cart", "adds"]` the id `a.js::cart adds[shop]`.
    """
    whole = TestId.of(file, *names)
    if task.selects(whole):
        return whole
    for selector in task.selectors:
        if selector.file != file or not selector.name:
            continue
        as_reported = selector.name.replace(" ", naming.space)
        for start, end in combinations(range(len(names) + 1), 2):
            if _spells(as_reported, names[start:end]):
                outer_groups = f"[{TestId.of(file, *names[:start]).name}]" if start else ""
                return TestId.of(file, selector.name + outer_groups, *names[end:])
    return whole


def canary_name(role: str) -> str:
    """Make up a canary's name, which the code under test cannot know, and which is last in alphabetical order."""
    return "zz" + hashlib.sha256(_NONCE + role.encode()).hexdigest()[:10]


def escaped(name: str) -> str:
    """Escape a name for a runner's regular expressions, which reject some of what `re.escape` writes."""
    return re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", name)


def _spells(typed: str, names: Sequence[str]) -> bool:
    """Tell whether the typed text is these names with separators between them."""
    if not (typed.startswith(names[0]) and typed.endswith(names[-1])):
        return False  # the usual case, without compiling a pattern
    pattern = f"(?:{TYPED_SEPARATOR})".join(map(re.escape, names))
    return re.fullmatch(pattern, typed) is not None
