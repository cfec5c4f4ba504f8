"""A way to make copied tests directly. Prefer `spike.languages.watching.read_varied_tests`."""

from collections.abc import Collection, Mapping

from spike.languages.watching import watching_of
from spike.languages.watching.copies import CopiedTests
from spike.languages.watching.copy_reader import CopyReader


class Copies(CopiedTests):
    def __init__(self, sources: Mapping[str, bytes], names: Collection[str]) -> None:
        watching = watching_of(next(iter(sources), ""))
        super().__init__(getattr(watching, "reader", CopyReader()), sources, names)
