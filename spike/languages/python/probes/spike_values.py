"""Turns Python's values into the JSON that `spike.model.values` describes, and back.

A value's *size* is the length of its texts, and ten for each member. One that is too large is written as opaque, never
in part, and the encoder says so.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from importlib import import_module
from itertools import chain, islice
from typing import Any

import spike_fields
import spike_known_types
from spike_known_types import Plain, Record, Spelt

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

# Bound on import, since a test may replace them.
_to_json = json.JSONEncoder().encode
_from_json = json.JSONDecoder().decode

_FILE_NAME = r"[^\s/'\"]*"
_PYTEST_TEMPORARY_FOLDER = re.compile(r"/pytest-of-[^/]+/pytest-\d+/" + _FILE_NAME)
_ADDRESS = r"(?<=at )0x[0-9a-fA-F]+"  # <Cart object at 0x7f3a>
_MOCK_ID = r"(?<=id=')\d+"  # <Mock id='1399'>
_TEMPORARY_FILE = re.escape(os.environ.get("TMPDIR", "/tmp")) + "/" + _FILE_NAME
_UNSTEADY = re.compile(f"{_ADDRESS}|{_MOCK_ID}|{_TEMPORARY_FILE}")


class _TooLarge(Exception):
    """A value is past a limit, which the message names."""


class Encoder:
    """Writes the values of one run as JSON.

    It calls no method of the project's, such as a getter, which would then run once more than the test meant. A
    `passive` one is for a run whose outcome counts. It writes out only the built-in types, just as they are.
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
        except Exception as error:  # a library's methods may do anything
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
    return _from_data(_from_json(text))


def can_decode(value: Any) -> bool:
    """Tell whether a value is all of the types that `decode` can make. Its size does not matter here."""
    waiting = [value]
    entered = set()
    most_members = _LARGEST_SIZE // _SIZE_OF_A_MEMBER
    for member in waiting:
        if _is_a_made_value(member):
            continue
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
        kind = type(value)  # `isinstance` would ask a lazy object for its class, and so wake it
        if self._passive and kind not in SCALARS and kind not in _CONTAINER_KINDS:
            return ["opaque", value.__name__ if issubclass(kind, type) else kind.__name__]
        if kind in SCALARS or (issubclass(kind, (*SCALARS, bytearray)) and not spike_known_types.reader_for(kind)):
            return self._scalar_as_data(value)
        if id(value) in self._entered:
            self.has_met_a_cycle = True
            return ["opaque", kind.__name__]
        if depth >= _DEEPEST:
            raise _TooLarge(f"is nested more than {_DEEPEST} deep")

        self._entered[id(value)] = value
        data = self._whole_as_data(value, depth)
        # Where things refer to each other, the ways to one are countless. From then on each is described only once.
        has_members = isinstance(data, list) and data[0] in ("list", "set", "dict", "object")
        if not (self.has_met_a_cycle and has_members):
            del self._entered[id(value)]
        return data

    def _scalar_as_data(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._text(str.__str__(value))
        if isinstance(value, (bytes, bytearray)):
            self._grow(len(value))
            return ["bytes", str(value, "latin-1")]
        if isinstance(value, int) and int.bit_length(value) > _MOST_BITS:
            raise _TooLarge("has a number of more than 3,000 digits")
        return value

    def _whole_as_data(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if kind in _CONTAINER_KINDS:
            return self._container_as_data(value, kind, depth)
        read = spike_known_types.reader_for(kind)
        if read:
            self._require_room_for(spike_known_types.count_of_members(value))
            try:
                parts = read(value)
            except Exception:  # as for a file that is closed
                return ["opaque", kind.__name__]
            return self._parts_as_data(parts, kind, depth)
        names = spike_fields.class_attribute(kind, "_fields")
        if issubclass(kind, tuple) and type(names) is tuple:
            fields = dict(zip(names, tuple.__iter__(value)), __tuple__=True)
            return self._parts_as_data(Record(kind.__name__, fields), kind, depth)
        for container in _CONTAINER_KINDS:
            if issubclass(kind, container):
                return self._container_as_data(value, container, depth)
        return self._object_as_data(value, depth)

    def _container_as_data(self, value: Any, container: Any, depth: int) -> list[Any]:
        """List a container's members through the built-in type, whose methods a subclass may have replaced."""
        kind = _CONTAINER_KINDS[container]
        self._grow(_SIZE_OF_A_MEMBER * container.__len__(value) * (2 if kind == "dict" else 1))
        members = chain.from_iterable(dict.items(value)) if kind == "dict" else container.__iter__(value)
        data = [self.as_data(member, depth + 1) for member in members]
        return [kind, *(sorted(data, key=ascii) if kind == "set" else data)]

    def _parts_as_data(self, parts: Spelt | Record | Plain, kind: type, depth: int) -> Any:
        if isinstance(parts, Spelt):
            return [parts.kind, self._text(parts.text), *(self.as_data(twin, depth + 1) for twin in parts.twin)]
        if isinstance(parts, Record):
            return ["object", parts.name, *self._container_as_data(parts.fields, dict, depth)[1:]]
        if type(parts.value) is spike_known_types.Unreadable:
            return ["opaque", kind.__name__]
        return self.as_data(parts.value, depth + 1)

    def _object_as_data(self, value: Any, depth: int) -> Any:
        """Describe an object by its fields. A library's logger or client within a value is no part of that value."""
        kind = type(value)
        has_equality = spike_fields.has_equality(kind)
        is_from_a_library = spike_fields.is_from_a_library(kind)
        is_an_iterator = spike_fields.class_attribute(kind, "__next__") is not None
        if is_an_iterator or (depth and is_from_a_library and not has_equality):
            return ["opaque", kind.__name__]
        fields = spike_fields.fields_of(value)
        if not fields and spike_fields.class_attribute(kind, "__dataclass_fields__") != {}:
            return ["opaque", kind.__name__]
        computed = [name for name in spike_fields.computed_fields(kind) if name not in fields]
        if computed and not is_from_a_library:
            fields["__computed__"] = computed
        return self._parts_as_data(Record(kind.__name__, fields), kind, depth)

    def _require_room_for(self, members: int) -> None:
        """Raise _TooLarge before a huge array is turned into a list."""
        self._grow(_SIZE_OF_A_MEMBER * members)
        self.size -= _SIZE_OF_A_MEMBER * members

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


def _is_a_made_value(value: Any) -> bool:
    """Tell whether this is a decimal, a date, or a moment without a time zone."""
    name = f"{type(value).__module__}.{type(value).__name__}"
    return name in ("decimal.Decimal", "datetime.date") or (name == "datetime.datetime" and value.tzinfo is None)


def _from_data(data: Any) -> Any:
    if not isinstance(data, list):
        return data
    kind = data[0]
    members = [_from_data(member) for member in data[1:]]
    if kind == "bytes":
        return members[0].encode("latin-1", "replace")
    if kind == "decimal":
        return import_module("decimal").Decimal(members[0])
    if kind == "repr":  # datetime.date(2024, 1, 31)
        name, *numbers = re.findall(r"\w+", members[0].partition(".")[2])
        return getattr(import_module("datetime"), name)(*map(int, numbers))
    if kind == "dict":
        return dict(zip(members[::2], members[1::2]))
    if kind == "set":
        return set(members)
    if kind == "tuple":
        return tuple(members)
    return members
