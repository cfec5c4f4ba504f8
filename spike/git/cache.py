"""A cache of bounded size, for answers of git that can never change."""

from collections.abc import Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class BoundedCache(Generic[Value]):
    """A mapping that forgets everything when it is full. That is rare, and threads can share it without a lock."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._held_bytes = 0
        self._values: dict[Hashable, Value] = {}

    def __reduce__(self) -> tuple[type["BoundedCache[Value]"], tuple[int]]:
        """Pickle it empty."""
        return BoundedCache, (self._most_bytes,)

    def get(self, key: Hashable) -> Value | None:
        """Look a value up. Returns None if the cache does not hold it."""
        return self._values.get(key)

    def put(self, key: Hashable, value: Value, size: int) -> None:
        """Keep a value that takes about `size` bytes together with its key, unless it is too large by itself."""
        if size > self._most_bytes:
            return
        if self._held_bytes + size > self._most_bytes:
            self._values = {}
            self._held_bytes = 0
        self._values[key] = value
        self._held_bytes += size
