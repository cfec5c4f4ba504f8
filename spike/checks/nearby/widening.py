"""Telling a change that allows one more thing from one that switches a check off.

A check here is the project's own validation of an input. Both kinds of change make it accept the test's input, and
perhaps all those near it, if they differ only in what the check does not look at.
"""

import re
from collections import Counter
from collections.abc import Iterable

from spike.languages.syntax.trees import is_comment, is_docstring, line_of, parse, text, walk
from spike.model.changes import Change

_WORD = re.compile(r"[^\W\d]\w*|\d+")
# What a table of allowed things is built from, or a comparison with one.
_BUILDING_WORDS = {"set", "frozenset", "tuple", "list", "none", "null", "is", "not", "in", "and", "or"}
_CATCHING_WORDS = {"except", "catch", "suppress"}
_TRUTH_VALUES = {"true", "false"}
_NAMES_A_THING = re.compile(
    r"""  ["'`] [\w -]+            # "refunded"
        | \. \w+ \b (?! \s* \( )   # State.refunded
        | \b [A-Z][A-Z\d_]+ \b     # REFUNDED
        | \w+ (?= \s* : \s* \S )   # { refund: true }
    """,
    re.VERBOSE,
)


def only_widens(changes: Iterable[Change], test_source: str) -> bool:
    """Tell whether the change drops no logic, and only moves a limit or names something more that the test names."""
    old: Counter[str] = Counter()
    new: Counter[str] = Counter()
    named: set[str] = set()
    for change in changes:
        old += _words_on(change.path, change.old, {line for hunk in change.hunks for line in hunk.old})
        new += _words_on(change.path, change.new, {line for hunk in change.hunks for line in hunk.new})
        named.update(_words_in(" ".join(_NAMES_A_THING.findall(change.added_text))))

    gained = set(new - old)
    lost = {word for word in old.keys() - new.keys() - _BUILDING_WORDS if not word.isdecimal()}
    if lost - _TRUTH_VALUES or gained & _CATCHING_WORDS:
        return False
    if gained and all(word.isdecimal() for word in gained):  # a limit has moved
        return True
    only_flips_a_flag = bool(lost) and gained <= _TRUTH_VALUES
    allowed = named if only_flips_a_flag else named & gained
    return not (allowed - _TRUTH_VALUES).isdisjoint(_words_in(test_source))


def _words_on(path: str, source: bytes | None, lines: set[int]) -> Counter[str]:
    """Count the words of the code on these lines, without its comments."""
    root = parse(path, source)
    if root is None:
        every_line = (source or b"").decode(errors="replace").splitlines()
        return Counter(_words_in(" ".join(line for number, line in enumerate(every_line, 1) if number in lines)))
    code = walk(root, lambda node: not is_docstring(node))
    tokens = [text(node) for node in code if not node.children and line_of(node) in lines and not is_comment(node)]
    return Counter(_words_in(" ".join(tokens)))


def _words_in(source: str) -> list[str]:
    return _WORD.findall(source.casefold())
