"""Matching each changed definition with what it was before, though it may have been renamed or moved to another file.

A definition is a function, a method, or a statement that lies in neither, such as a constant.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from spike.languages.syntax.definitions import Definition, definitions_in
from spike.model.changes import Change

_LEAST_LIKENESS = 0.7
_MOST_PAIRS_WEIGHED = 400


@dataclass
class Pairing:
    """The definitions that a change edits, adds and removes. Those that it leaves alone or only moves are in none."""

    added: list[Definition]
    removed: list[Definition]
    edited: list[tuple[Definition, Definition]] = field(default_factory=list)  # each as it was, and as it is

    @property
    def renamed(self) -> dict[str, str]:
        """The new name of each definition that got one, by its old name."""
        return {old.name: new.name for old, new in self.edited if old.name and new.name and old.name != new.name}

    def pair_by(self, key: Callable[[Definition], Hashable]) -> None:
        """Pair the added and removed definitions that have the same key, unless it is empty."""
        waiting: dict[Hashable, list[Definition]] = {}
        for old in self.removed:
            waiting.setdefault(key(old), []).append(old)
        pairs = [(waiting[key(new)].pop(0), new) for new in self.added if key(new) and waiting.get(key(new))]
        self._take(pairs)

    def pair_by_likeness(self) -> None:
        """Pair what is left, where most of the code is the same."""
        if len(self.added) * len(self.removed) > _MOST_PAIRS_WEIGHED:
            return
        for new in self.added:
            likeness = {old: SequenceMatcher(None, old.spelling, new.spelling).ratio() for old in self.removed}
            old = max(likeness, key=likeness.__getitem__, default=None)
            if old and likeness[old] >= _LEAST_LIKENESS:
                self._take([(old, new)])

    def _take(self, pairs: list[tuple[Definition, Definition]]) -> None:
        paired = {definition for pair in pairs for definition in pair}
        self.added = [new for new in self.added if new not in paired]
        self.removed = [old for old in self.removed if old not in paired]
        self.edited += [(old, new) for old, new in pairs if old.source != new.source and old.shape != new.shape]


def pair_definitions(changes: list[Change]) -> Pairing:
    """Compare the definitions of these files before and after the change."""
    pairing = Pairing(
        added=[new for change in changes for new in definitions_in(change.path, change.new)],
        removed=[old for change in changes for old in definitions_in(change.path, change.old)],
    )
    pairing.pair_by(lambda definition: (definition.path, definition.owner, definition.source))
    pairing.pair_by(lambda definition: (definition.path, definition.owner, definition.shape))
    pairing.pair_by(lambda definition: definition.name and (definition.path, definition.owner, definition.name))
    pairing.pair_by(lambda definition: definition.shape)
    pairing.pair_by(lambda definition: definition.name)
    pairing.pair_by_likeness()
    return pairing
