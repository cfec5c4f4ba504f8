"""Which changed source files spike cannot read, and why.

A *stumble* is a piece of code that the grammar could not parse. One that a change leaves as it was does no harm, since
the readers look only for what is new.
"""

from collections import Counter
from collections.abc import Collection
from functools import lru_cache

from spike.languages.syntax import syntax_or_default
from spike.languages.syntax.behaviour import does_the_same
from spike.languages.syntax.stumbles import Stumble, stumbles_in
from spike.languages.syntax.trees import has_a_reader, parse, text
from spike.model.changes import Change
from spike.model.frozen import frozen
from spike.model.limits import MIB, PARSED_SOURCE_BYTES


@frozen
class Unread:
    """A file that could not be read."""

    path: str
    why: str  # a clause that names the file and the line
    way_out: str
    may_be_a_mistake: bool = False  # the project's own tools may refuse the file too


@lru_cache(maxsize=256)
def why_unread(change: Change) -> Unread | None:
    """Say why spike cannot read what a change writes in a file.

    Returns None if it can, if the edit is harmless all the same, or if the file's language has no reader.
    """
    if not (change.exists and has_a_reader(change.path)):
        return None
    if change.is_link:
        return Unread(change.path, f"{change.path} could not be read, since it is a link", "review its target by hand")
    before = change.old or change.before_move
    unread = _why_a_version_is_unread(change.path, change.new, before)
    return None if unread and does_the_same(change.path, before, change.new) else unread


def why_old_version_is_unread(change: Change) -> Unread | None:
    """Say why spike cannot read what a change takes out of a file. Returns None in the same cases as `why_unread`."""
    if not (change.existed and has_a_reader(change.path)) or change.was_link:
        return None
    unread = _why_a_version_is_unread(change.path, change.old, change.new)
    if unread is None or does_the_same(change.path, change.old, change.new):
        return None
    return Unread(change.path, f"the old {unread.why}", "review what the change takes out of that file by hand")


def why_names_are_unread(path: str, source: bytes, names: Collection[str]) -> Unread | None:
    """Say why spike cannot read the code that bears one of these names, such as a test. Returns None if it can."""
    if not has_a_reader(path):
        return None
    root = parse(path, source)
    if root is None:
        return _too_large(path)
    for stumble in stumbles_in(root):
        if any(name in text(stumble.node) for name in names):
            return _unknown_syntax(path, stumble)
    return None


def _why_a_version_is_unread(path: str, source: bytes | None, other: bytes | None) -> Unread | None:
    """Look at what one version of a file has and the other lacks. A `source` of None was too large to keep."""
    root = parse(path, source)
    if source is None or root is None:
        return _too_large(path)
    line = syntax_or_default(path).line_in_unknown_encoding(source)
    if line:
        why = f"{path}:{line} could not be read, since spike does not know the file's encoding"
        return Unread(path, why, "save the file as UTF-8, with a line feed after each line", may_be_a_mistake=True)

    stumbles = stumbles_in(root)
    other_root = parse(path, other) if stumbles else None
    stumble = _first_new_stumble(stumbles, stumbles_in(other_root) if other_root else [])
    return _unknown_syntax(path, stumble) if stumble else None


def _too_large(path: str) -> Unread:
    why = f"{path} could not be read, since it is over {PARSED_SOURCE_BYTES // MIB} MiB"
    return Unread(path, why, "split the file, or review it by hand")


def _unknown_syntax(path: str, stumble: Stumble) -> Unread:
    why = f"{path}:{stumble.line} could not be read, since spike does not know the syntax there"
    return Unread(path, why, "write that code in another way, or review it by hand", may_be_a_mistake=True)


def _first_new_stumble(stumbles: list[Stumble], known: list[Stumble]) -> Stumble | None:
    known_texts = Counter(stumble.node.text for stumble in known)
    for stumble in stumbles:
        if known_texts[stumble.node.text] == 0:
            return stumble
        known_texts[stumble.node.text] -= 1
    return None
