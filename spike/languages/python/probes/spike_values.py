"""Python's values in the form of `spike.model.values`, and back."""

from __future__ import annotations

import enum
import hashlib
import json
import os
import re
from itertools import islice
from typing import Any

_KINDS: dict[type, str] = {list: "list", tuple: "tuple", set: "set", frozenset: "set", dict: "dict"}
_DEEPEST = 8
_MOST_MEMBERS = 500
_LONGEST = 8000
_dumps = json.JSONEncoder().encode  # bound now: a test may replace it
# Each run has other addresses and temporary files.
_UNSTEADY = re.compile(
    r"(?<=at )0x[0-9a-f]+|(?<=id=')\d+|" + re.escape(os.environ.get("TMPDIR", "/tmp")) + r"/[^\s/'\"]*"
)


def written(value: Any) -> str:
    try:
        text = _dumps(_encoded(value, 0))
    except Exception:  # its own methods may do anything
        return _dumps(["opaque", type(value).__name__])
    if len(text) > _LONGEST:
        return _dumps(["repr", f"{text[:80]}... ({hashlib.sha256(text.encode()).hexdigest()[:12]})"])
    return text


def is_plain(value: Any, depth: int = 0) -> bool:
    """Whether `decoded` can make another like it."""
    if type(value) in (list, tuple, set, dict) and depth < _DEEPEST and len(value) <= _MOST_MEMBERS:
        return all(is_plain(each, depth + 1) for each in (value.items() if type(value) is dict else value))
    return type(value) in (str, bytes, int, float, bool, type(None))


def decoded(data: Any) -> Any:
    if not isinstance(data, list):
        return data
    kind, members = data[0], [decoded(member) for member in data[1:]]
    if kind == "bytes":
        return members[0].encode("latin-1", "replace")
    return (
        dict(zip(members[::2], members[1::2]))
        if kind == "dict"
        else {"set": set, "tuple": tuple}.get(kind, list)(members)
    )


def steady(text: str) -> str:
    return _UNSTEADY.sub("_", re.sub(r"/pytest-of-[^/]+/pytest-\d+/[^\s/'\"]*", "/_", text))


def _encoded(value: Any, depth: int) -> Any:
    if isinstance(value, str) and not isinstance(value, enum.Enum):
        return steady(str.__str__(value))
    if value is None or (isinstance(value, (int, float)) and not isinstance(value, enum.Enum)):
        return value
    if isinstance(value, (bytes, bytearray)):
        return ["bytes", value.decode("latin-1")]
    if depth >= _DEEPEST:
        return ["opaque", type(value).__name__]
    kind = next((kind for base, kind in _KINDS.items() if isinstance(value, base)), None)
    if kind:
        members = (part for pair in value.items() for part in pair) if kind == "dict" else value
        listed = [_encoded(member, depth + 1) for member in islice(members, _MOST_MEMBERS * 2)]
        return [kind, *(sorted(listed, key=repr) if kind == "set" else listed)]
    text = repr(value)
    if not re.fullmatch(r"<.* at 0x[0-9a-f]+>", text):
        return ["repr", steady(text)]
    # A fix may honestly add a private attribute.
    public = {name: each for name, each in getattr(value, "__dict__", {}).items() if not name.startswith("_")}
    return ["object" if public else "opaque", type(value).__name__, *_encoded(public, depth)[1:]]
