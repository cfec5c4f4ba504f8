"""How one result's text becomes another's: which words, numbers and marks go, and which come."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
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

    gone: frozenset[str]  # the pieces of which there are fewer afterwards, wherever they stood
    come: frozenset[str]  # those of which there are more
    # The stretches that are gone for good from a text that otherwise stays. A lone word is none, since it may well be
    # right elsewhere.
    flaws: frozenset[Stretch]

    def ignoring(self, words: Collection[str]) -> tuple[set[str], set[str]]:
        """Give the pieces that go and those that come, with all of these words made alike."""

        def blanked(pieces: Collection[str]) -> set[str]:
            return {_ANY_WORD if piece in words else piece for piece in pieces}

        return blanked(self.gone), blanked(self.come)

    def numbers(self) -> tuple[set[str], set[str]]:
        """Give the numbers that go, and those that come."""
        return set(filter(str.isdecimal, self.gone)), set(filter(str.isdecimal, self.come))

    def is_due_in(self, text: str) -> bool:
        """Tell whether this text has all the flaws that the rewording takes out, if it takes any out."""
        return bool(self.flaws) and all(_stands_in(flaw, pieces_of(text)) for flaw in self.flaws)


@lru_cache(maxsize=256)  # that of a test's own input is asked for again with each nearby one
def rewording(before: str, after: str) -> Rewording:
    """Work out what turns one text into the other."""
    old = pieces_of(before)
    new = pieces_of(after)
    gone = frozenset(Counter(old) - Counter(new))
    come = frozenset(Counter(new) - Counter(old))
    return Rewording(gone, come, frozenset(_flaws(old, new)))


def _flaws(old: Stretch, new: Stretch) -> Iterator[Stretch]:
    if not any(piece.isalnum() for piece in set(old) & set(new)):
        return
    for step, start, end, _, _ in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if step == "equal" or all(piece.isalnum() for piece in old[start:end]):
            continue
        # With the mark before it, a space at the start of a text is not taken for any other space.
        follows_a_mark = start > 0 and not old[start - 1].isalnum()
        flaw = old[start - 1 : end] if follows_a_mark else old[start:end]
        if not _stands_in(flaw, new):
            yield flaw


def _stands_in(stretch: Stretch, pieces: Stretch) -> bool:
    return any(pieces[start : start + len(stretch)] == stretch for start in range(len(pieces)))
