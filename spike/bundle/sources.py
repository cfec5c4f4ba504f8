"""The file contents that the static rules read."""

from collections.abc import Iterable

from spike.git.objects import ObjectStore
from spike.model import limits
from spike.model.changes import Delta, protected_sections
from spike.model.pin import Pin
from spike.rules.static import is_readable


def read_sources(store: ObjectStore, pin: Pin, deltas: Iterable[Delta], *more: str) -> dict[str, bytes]:
    """By blob id: both sides of each changed file that a rule reads."""
    read = (d for d in deltas if d.path == pin.test_file or is_readable(d.path) or protected_sections(pin, d.path))
    blobs = [entry.blob for delta in read for entry in (delta.old, delta.new) if entry]
    return store.read_blobs([*blobs, *more], limits.ANALYSED_SOURCE_BYTES)
