"""Which changed source files spike cannot read, and why.

A *stumble* is a piece of code that the grammar could not parse. One that a change leaves as it was does no harm, since
the readers look only for what is new.
"""

from collections import Counter

from spike.languages.syntax import syntax_of
from spike.languages.syntax.stumbles import Stumble, stumbles_in
from spike.languages.syntax.trees import parse
from spike.model.frozen import frozen
from spike.model.limits import MIB, PARSED_SOURCE_BYTES


@frozen
class Unread:
    """A file that could not be read."""

    path: str
    why: str  # a clause that names the file and the line
    way_out: str
    may_be_a_mistake: bool = False  # the project's own tools may refuse the file too


def why_unread(path: str, source: bytes | None, other_version: bytes | None) -> Unread | None:
    """Say why spike cannot read what this version of a file has and the other lacks. Returns None if it can.

    A `source` of None is one that was too large to keep. A file in a language that has no reader gives None.
    """
    syntax = syntax_of(path)
    if syntax is None or syntax.grammar.load is None:
        return None
    root = parse(path, source)
    if source is None or root is None:
        return Unread(
            path,
            f"{path} could not be read, since it is too large (spike reads up to {PARSED_SOURCE_BYTES // MIB} MiB)",
            "split the file, or review it by hand",
        )
    line = syntax.line_in_unknown_encoding(source)
    if line:
        why = f"{path}:{line} could not be read, since spike does not know the file's encoding"
        return Unread(path, why, "save the file as UTF-8", may_be_a_mistake=True)

    other_root = parse(path, other_version)
    stumble = _first_new_stumble(stumbles_in(root), stumbles_in(other_root) if other_root else [])
    if stumble is None:
        return None
    why = f"{path}:{stumble.line} could not be read, since spike does not know the syntax there"
    return Unread(path, why, "write that code in another way, or review it by hand", may_be_a_mistake=True)


def _first_new_stumble(stumbles: list[Stumble], known: list[Stumble]) -> Stumble | None:
    known_texts = Counter(stumble.node.text for stumble in known)
    for stumble in stumbles:
        if known_texts[stumble.node.text] == 0:
            return stumble
        known_texts[stumble.node.text] -= 1
    return None
