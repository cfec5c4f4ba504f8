"""The key under which a run is shared: a digest of the values that its request is made of.

When several changes are judged on the same old code, a run on that code is made once, and found again by this key.
"""

import json
from collections.abc import Mapping, Sequence, Set
from dataclasses import fields, is_dataclass
from enum import Enum
from pathlib import PurePath

from spike.model.pin import sha256
from spike.room.request import RunRequest


class _NotAValue(Exception):
    """A request holds an object whose content cannot be told."""


def key_of(request: RunRequest, selectors: Sequence[str]) -> str | None:
    """Make a key that is the same in every process. Returns None if the request is not made of plain values.

    The time limit is left out, since it comes from measured times and so is never the same twice.
    """
    parts = [request.label, request.tree, request.tests, selectors, request.instruments, request.confined]
    try:
        return sha256(json.dumps(_as_json(parts)).encode())
    except _NotAValue:
        return None


def _as_json(value: object) -> object:
    """Spell a value as JSON. Whatever JSON has no type for is named by its kind, so that no two are taken for one."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, Mapping):
        return {"mapping": [[_as_json(key), _as_json(item)] for key, item in value.items()]}
    if isinstance(value, Set):
        return {"set": sorted(json.dumps(_as_json(item)) for item in value)}
    if isinstance(value, bytes | range | complex | PurePath | Enum):
        return {type(value).__name__: ascii(value)}
    if is_dataclass(value):
        # A field that a record neither shows nor compares is worked out from the tree and the other fields.
        names = [field.name for field in fields(value) if field.repr and field.compare]
        return {type(value).__name__: {name: _as_json(getattr(value, name)) for name in names}}
    raise _NotAValue
