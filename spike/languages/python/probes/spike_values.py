"""Turns Python's values into the JSON that `spike.model.values` describes, and back.

A value's *size* is the length of its texts, and ten for each member. One that is too large is written as opaque, never
in part, and the encoder says so.
"""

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
_DEEPEST = 50
_SIZE_OF_A_MEMBER = 10  # a dict's keys are members too
_LARGEST_SIZE = 1_000_000
_LARGEST_TOTAL = 5_000_000  # of all that one encoder writes; after that it takes only small values
_SMALL_SIZE = 1000
_SMALL_SIZE_WHEN_PASSIVE = 20_000
_MOST_BITS = 10_000  # of an integer; Python refuses to write one of 4,300 digits
_LONGEST_PASSIVE_JSON = 8000

_to_json = json.JSONEncoder().encode  # bound on import, since a test may replace it

_FILE_NAME = r"[^\s/'\"]*"
_PYTEST_TEMPORARY_FOLDER = re.compile(r"/pytest-of-[^/]+/pytest-\d+/" + _FILE_NAME)
_ADDRESS = r"(?<=at )0x[0-9a-f]+"  # <Cart object at 0x7f3a>
_MOCK_ID = r"(?<=id=')\d+"  # <Mock id='1399'>
_TEMPORARY_FILE = re.escape(os.environ.get("TMPDIR", "/tmp")) + "/" + _FILE_NAME
_UNSTEADY = re.compile(f"{_ADDRESS}|{_MOCK_ID}|{_TEMPORARY_FILE}")
_DEFAULT_REPR = re.compile(r"<.* at 0x[0-9a-f]+>")


class _TooLarge(Exception):
    """A value is past a limit, which the message names."""


class Encoder:
    """Writes the values of one run as JSON.

    A `passive` one is for a run whose outcome counts. It calls no method of the project's, such as a `__repr__`, which
    would then run once more than the test meant. So only the built-in types are written out, just as they are.
    """

    def __init__(self, passive: bool = False) -> None:
        self.excess = ""  # how the latest value was too large, if it was, as in "is nested more than 50 deep"
        self.met_a_cycle = False  # the latest value holds itself, so it cannot be made again
        self._passive = passive
        self._total = 0

    def encode(self, value: Any) -> str:
        """Write a value."""
        self.excess = ""
        small_size = _SMALL_SIZE_WHEN_PASSIVE if self._passive else _SMALL_SIZE
        walk = _Walk(self._passive, _LARGEST_SIZE if self._total < _LARGEST_TOTAL else small_size)
        try:
            text = _to_json(walk.as_data(value, 0))
        except Exception as error:  # its own methods may do anything
            self.excess = str(error) if isinstance(error, _TooLarge) else ""
            text = _to_json(["opaque", type(value).__name__])
        self.met_a_cycle = walk.has_met_a_cycle
        if walk.size > small_size:
            self._total += min(walk.size, _LARGEST_SIZE)
        if self._passive and len(text) > _LONGEST_PASSIVE_JSON:
            return _to_json(["digest", hashlib.sha256(text.encode()).hexdigest()])
        return text


def decode(text: str) -> Any:
    """Make the value that this JSON stands for."""
    return _from_data(json.loads(text))


def can_decode(value: Any) -> bool:
    """Tell whether a value is all of the types that `decode` can make. Its size does not matter here."""
    waiting = [value]
    entered = set()
    most_members = _LARGEST_SIZE // _SIZE_OF_A_MEMBER
    for member in waiting:
        if type(member) not in (*SCALARS, list, tuple, set, dict):
            return False
        if type(member) not in SCALARS and id(member) not in entered:
            entered.add(id(member))
            members = chain.from_iterable(member.items()) if type(member) is dict else member
            waiting += islice(members, max(most_members - len(waiting), 0))
    return True


def steady(text: str) -> str:
    """Blank out the addresses and temporary files, which are different in each run."""
    return _UNSTEADY.sub("_", _PYTEST_TEMPORARY_FOLDER.sub("/_", text))


class _Walk:
    """One pass over one value, which turns it into plain data. It raises _TooLarge past `largest_size`."""

    def __init__(self, passive: bool, largest_size: int) -> None:
        self.size = 0
        self.has_met_a_cycle = False
        self._passive = passive
        self._largest_size = largest_size
        self._entered: dict[int, Any] = {}  # by id; each is kept, so that its id is not used again

    def as_data(self, value: Any, depth: int) -> Any:
        if self._passive and type(value) not in SCALARS and type(value) not in _CONTAINER_KINDS:
            return ["opaque", value.__name__ if isinstance(value, type) else type(value).__name__]
        if isinstance(value, str) and not isinstance(value, enum.Enum):
            return self._text(str.__str__(value))
        if value is None or (isinstance(value, (int, float)) and not isinstance(value, enum.Enum)):
            if isinstance(value, int) and value.bit_length() > _MOST_BITS:
                raise _TooLarge("has a number of more than 3,000 digits")
            return value
        if isinstance(value, (bytes, bytearray)):
            self._grow(len(value))
            return ["bytes", value.decode("latin-1")]
        if id(value) in self._entered:
            self.has_met_a_cycle = True
            return ["opaque", type(value).__name__]
        if depth >= _DEEPEST:
            raise _TooLarge(f"is nested more than {_DEEPEST} deep")

        self._entered[id(value)] = value
        data = self._whole_as_data(value, depth)
        # Where things refer to each other, the ways to one are countless. From then on each is described only once.
        if not self.has_met_a_cycle or isinstance(value, tuple) or data[0] == "repr":
            del self._entered[id(value)]
        return data

    def _whole_as_data(self, value: Any, depth: int) -> list[Any]:
        for container, kind in _CONTAINER_KINDS.items():
            if isinstance(value, container):
                return [kind, *self._members_as_data(value, kind, depth)]
        return self._object_as_data(value, depth)

    def _members_as_data(self, container: Any, kind: str, depth: int) -> list[Any]:
        self._grow(_SIZE_OF_A_MEMBER * len(container) * (2 if kind == "dict" else 1))
        members = chain.from_iterable(container.items()) if kind == "dict" else container
        data = [self.as_data(member, depth + 1) for member in members]
        return sorted(data, key=ascii) if kind == "set" else data

    def _object_as_data(self, value: Any, depth: int) -> list[Any]:
        """Describe an object by its own repr if it has one, or else by its public attributes."""
        text = repr(value)
        if "..." in text:  # numpy and pandas leave out the middle of a large array or table
            for method in ("tolist", "to_dict"):
                if hasattr(type(value), method) and hasattr(type(value), "size"):
                    self._grow(value.size)
                    return ["object", type(value).__name__, "values", self.as_data(getattr(value, method)(), depth + 1)]
        if not _DEFAULT_REPR.fullmatch(text):
            return ["repr", self._text(text)]
        # A fix may honestly add a private attribute.
        attributes = getattr(value, "__dict__", {})
        public = {name: attribute for name, attribute in attributes.items() if not name.startswith("_")}
        if not public:
            return ["opaque", type(value).__name__]
        return ["object", type(value).__name__, *self._members_as_data(public, "dict", depth)]

    def _text(self, text: str) -> str:
        self._grow(len(text))
        return text if self._passive else steady(text)

    def _grow(self, size: int) -> None:
        self.size += size
        if self.size <= self._largest_size:
            return
        if self._largest_size < _LARGEST_SIZE:
            raise _TooLarge("comes after too many other large values")
        raise _TooLarge(f"has more than {_LARGEST_SIZE // _SIZE_OF_A_MEMBER:,} members or {_LARGEST_SIZE:,} characters")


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
