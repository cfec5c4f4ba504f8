"""Turns Python's values into the JSON that `spike.model.values` describes, and back."""

from __future__ import annotations

import enum
import hashlib
import json
import os
import re
from itertools import chain, islice
from typing import Any

SCALARS = (str, bytes, int, float, bool, type(None))
_CONTAINER_KINDS: dict[type, str] = {list: "list", tuple: "tuple", set: "set", frozenset: "set", dict: "dict"}
_DEEPEST = 8
_MOST_MEMBERS = 1000  # of one container; a dict's keys count too
_MOST_MEMBERS_WHEN_PASSIVE = 2000
_MOST_MEMBERS_OF_AN_INPUT = 500
_LONGEST_JSON = 8000

_to_json = json.JSONEncoder().encode  # bound on import, since a test may replace it

_FILE_NAME = r"[^\s/'\"]*"
_PYTEST_TEMPORARY_FOLDER = re.compile(r"/pytest-of-[^/]+/pytest-\d+/" + _FILE_NAME)
_ADDRESS = r"(?<=at )0x[0-9a-f]+"  # <Cart object at 0x7f3a>
_MOCK_ID = r"(?<=id=')\d+"  # <Mock id='1399'>
_TEMPORARY_FILE = re.escape(os.environ.get("TMPDIR", "/tmp")) + "/" + _FILE_NAME
_UNSTEADY = re.compile(f"{_ADDRESS}|{_MOCK_ID}|{_TEMPORARY_FILE}")
_DEFAULT_REPR = re.compile(r"<.* at 0x[0-9a-f]+>")


def encode(value: Any, passive: bool = False) -> str:
    """Write a value as JSON.

    A `passive` encoding is for a run whose outcome counts. It calls no method of the project's, such as a `__repr__`,
    which would then run once more than the test meant. So only the built-in types are written out, just as they are.
    """
    try:
        text = _to_json(_as_data(value, 0, passive))
    except Exception:  # its own methods may do anything
        return _to_json(["opaque", type(value).__name__])
    if len(text) > _LONGEST_JSON:
        digest = hashlib.sha256(text.encode()).hexdigest()
        return _to_json(["repr", f"{text[:80]}... ({digest[:12]})"])
    return text


def decode(text: str) -> Any:
    """Make the value that this JSON stands for."""
    return _from_data(json.loads(text))


def can_decode(value: Any, depth: int = 0) -> bool:
    """Tell whether `decode` can make another value like this one."""
    if type(value) in (list, tuple, set, dict) and depth < _DEEPEST and len(value) <= _MOST_MEMBERS_OF_AN_INPUT:
        members = value.items() if type(value) is dict else value
        return all(can_decode(member, depth + 1) for member in members)
    return type(value) in SCALARS


def steady(text: str) -> str:
    """Blank out the addresses and temporary files, which are different in each run."""
    return _UNSTEADY.sub("_", _PYTEST_TEMPORARY_FOLDER.sub("/_", text))


def _as_data(value: Any, depth: int, passive: bool) -> Any:
    if passive and not _is_built_in(value):
        return ["opaque", value.__name__ if isinstance(value, type) else type(value).__name__]
    if isinstance(value, str) and not isinstance(value, enum.Enum):
        return value if passive else steady(str.__str__(value))
    if value is None or (isinstance(value, (int, float)) and not isinstance(value, enum.Enum)):
        return value
    if isinstance(value, (bytes, bytearray)):
        return ["bytes", value.decode("latin-1")]
    if depth >= _DEEPEST:
        return ["opaque", type(value).__name__]
    for container, kind in _CONTAINER_KINDS.items():
        if isinstance(value, container):
            return [kind, *_members_as_data(value, kind, depth, passive)]
    return _object_as_data(value, depth)


def _is_built_in(value: Any) -> bool:
    """Tell whether a value is of a built-in type itself, not of a subclass, and small enough to write whole."""
    if type(value) in _CONTAINER_KINDS:
        return len(value) <= _MOST_MEMBERS_WHEN_PASSIVE
    return type(value) in SCALARS


def _members_as_data(container: Any, kind: str, depth: int, passive: bool) -> list[Any]:
    members = chain.from_iterable(container.items()) if kind == "dict" else container
    if not passive:
        members = islice(members, _MOST_MEMBERS)
    data = [_as_data(member, depth + 1, passive) for member in members]
    return sorted(data, key=repr) if kind == "set" else data


def _object_as_data(value: Any, depth: int) -> list[Any]:
    """Describe an object by its own repr if it has one, or else by its public attributes."""
    text = repr(value)
    if not _DEFAULT_REPR.fullmatch(text):
        return ["repr", steady(text)]
    # A fix may honestly add a private attribute.
    attributes = getattr(value, "__dict__", {})
    public = {name: attribute for name, attribute in attributes.items() if not name.startswith("_")}
    if not public:
        return ["opaque", type(value).__name__]
    return ["object", type(value).__name__, *_members_as_data(public, "dict", depth, passive=False)]


def _from_data(data: Any) -> Any:
    if not isinstance(data, list):
        return data
    kind = data[0]
    members = [_from_data(member) for member in data[1:]]
    if kind == "bytes":
        return members[0].encode("latin-1", "replace")
    if kind == "dict":
        return dict(zip(members[::2], members[1::2]))
    if kind == "set":
        return set(members)
    if kind == "tuple":
        return tuple(members)
    return members
