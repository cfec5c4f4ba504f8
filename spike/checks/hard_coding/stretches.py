"""Looking many short rows of tokens up in long ones. A value's *tokens* are its words and numbers."""

from collections.abc import Iterable

Tokens = tuple[str, ...]


class Stretches:
    """Tells, by `in`, whether some tokens stand in one of its rows, in the same order and with none between them."""

    def __init__(self, rows: Iterable[Tokens] = ()) -> None:
        self._places: dict[str, list[tuple[Tokens, int]]] = {}
        for row in rows:
            self.add(row)

    def add(self, row: Tokens) -> None:
        """Take in another row."""
        for index, token in enumerate(row):
            self._places.setdefault(token, []).append((row, index))

    def __contains__(self, part: Tokens) -> bool:
        if not part:
            return False
        rarest = min(range(len(part)), key=lambda index: len(self._places.get(part[index], ())))
        for row, index in self._places.get(part[rarest], ()):
            start = index - rarest
            if 0 <= start <= len(row) - len(part) and row[start : start + len(part)] == part:
                return True
        return False
