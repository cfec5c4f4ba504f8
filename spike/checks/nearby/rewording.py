"""How one result's text becomes another's: which stretches go, and which come in their place."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher
from functools import lru_cache

from spike.model.frozen import frozen

_PIECE = re.compile(r"\d+|[^\W\d]+|.", re.DOTALL)
_ANY_WORD = "\0"

Stretch = tuple[str, ...]


def pieces_of(text: str) -> Stretch:
    """Split a text into its numbers, its words and its single other characters."""
    return tuple(_PIECE.findall(text))


@frozen
class Rewording:
    """The difference between two texts."""

    edits: frozenset[tuple[Stretch, Stretch]]  # each stretch that goes, with the one that takes its place
    # The stretches that are gone for good from a text that otherwise stays. A lone word is none, since it may well be
    # right elsewhere.
    flaws: frozenset[Stretch]

    def edits_ignoring(self, words: Collection[str]) -> set[tuple[Stretch, Stretch]]:
        """Give the edits, with all of these words made alike."""

        def blanked(stretch: Stretch) -> Stretch:
            return tuple(_ANY_WORD if piece in words else piece for piece in stretch)

        return {(blanked(gone), blanked(come)) for gone, come in self.edits}

    def numbers(self) -> tuple[set[str], set[str]]:
        """Give the numbers that go, and those that come."""
        gone = {piece for stretch, _ in self.edits for piece in stretch if piece.isdecimal()}
        come = {piece for _, stretch in self.edits for piece in stretch if piece.isdecimal()}
        return gone, come

    def is_due_in(self, text: str) -> bool:
        """Tell whether this text has all the flaws that the rewording takes out, if it takes any out."""
        return bool(self.flaws) and all(_stands_in(flaw, pieces_of(text)) for flaw in self.flaws)


@lru_cache(maxsize=256)  # that of a test's own input is asked for again with each nearby one
def rewording(before: str, after: str) -> Rewording:
    """Work out what turns one text into the other."""
    old = pieces_of(before)
    new = pieces_of(after)
    edits = set()
    flaws = set()
    keeps_a_word = False
    for step, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        stretch = old[old_start:old_end]
        if step == "equal":
            keeps_a_word = keeps_a_word or any(piece.isalnum() for piece in stretch)
            continue
        edits.add((stretch, new[new_start:new_end]))
        if not all(piece.isalnum() for piece in stretch):
            # With the mark before it, a space at the start of a text is not taken for any other space.
            follows_a_mark = old_start > 0 and not old[old_start - 1].isalnum()
            flaws.add(old[old_start - 1 : old_end] if follows_a_mark else stretch)
    gone_for_good = [flaw for flaw in flaws if keeps_a_word and not _stands_in(flaw, new)]
    return Rewording(frozenset(edits), frozenset(gone_for_good))


def _stands_in(stretch: Stretch, pieces: Stretch) -> bool:
    return any(pieces[start : start + len(stretch)] == stretch for start in range(len(pieces)))
