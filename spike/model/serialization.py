"""Dataclasses to and from JSON, checked field by field. spike has its own, since verify cannot afford a library.

A field is stored under its name, or under the `key` of its metadata. A field with the key None is not stored here,
but in a file of its own.
"""

import dataclasses
import json
import types
from typing import Any, Literal, TypeVar, cast, get_args, get_origin

from spike.model.errors import BadData
from spike.model.test_id import TestId

FORMAT = 1
FLAT = {"key": ""}  # the metadata of a field whose own fields are stored beside those of its owner
_LARGEST_FLOAT = 1e11  # keeps times and durations within what dates can hold

T = TypeVar("T")


class NewerFormat(BadData):
    """The error for a file that is not damaged, but was written by a later spike."""


class InvalidRecord(ValueError):
    """The error for JSON that does not fit the dataclass that it is read as."""


def encode(value: Any) -> bytes:
    """Write a dataclass as the content of a stored file, with the format's number."""
    return json.dumps({"format": FORMAT, **as_data(value)}, indent=1).encode() + b"\n"


def decode(kind: type[T], content: bytes, name: str) -> T:
    """Read what `encode` wrote, or raise BadData. `name` names the file in that error."""
    try:
        data = json.loads(content)
        check_format(data, name)
        return from_data(kind, data)
    except (ValueError, RecursionError) as error:
        raise BadData(f"{name} is damaged ({error}); get an intact copy.") from None


def as_data(value: Any) -> Any:
    """Turn a value into the dicts and lists that `json` can write."""
    if dataclasses.is_dataclass(value):
        return _record_as_data(value)
    if isinstance(value, list | tuple):
        return [as_data(item) for item in value]
    if isinstance(value, dict):
        # A suite's outcomes are many thousands of strings, so a call for each is avoided.
        return {key: item if isinstance(item, str) else as_data(item) for key, item in value.items()}
    return value


def from_data(kind: type[T], data: Any) -> T:
    """Make a value of this type from what `json` has read, or raise InvalidRecord. Unknown keys are ignored."""
    return cast(T, _read(kind, data, kind.__name__.lower()))


def check_format(data: Any, name: str) -> None:
    """Refuse data that has no format number, or a later one than this spike reads."""
    number = data.get("format") if isinstance(data, dict) else None
    if type(number) is not int or number < 1:
        raise InvalidRecord("no format number")
    if number > FORMAT:
        raise NewerFormat(f"{name} has format {number} and this spike reads up to {FORMAT}; upgrade spike.")


def stored_fields(record: Any) -> list[tuple[str, dataclasses.Field[Any]]]:
    """List the fields of a dataclass that are stored with it, each after its key. A FLAT field's key is empty."""
    stored = []
    for field in dataclasses.fields(record):
        key = field.metadata.get("key", field.name)
        if key is not None:
            stored.append((key, field))
    return stored


def is_required(field: dataclasses.Field[Any]) -> bool:
    """Tell whether a field has no default, so that stored data must have its key."""
    return field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING


def _record_as_data(record: Any) -> dict[str, Any]:
    data = {}
    for key, field in stored_fields(record):
        field_data = as_data(getattr(record, field.name))
        if key:
            data[key] = field_data
        else:
            data.update(field_data)
    return data


def _read(kind: Any, data: Any, key: str) -> Any:
    """Check data against a type annotation, and convert it. `key` is where the data stood, for the error."""
    # Types are compared exactly, since to `isinstance` a bool is an int.
    if kind is float and type(data) in (int, float) and abs(data) < _LARGEST_FLOAT:
        return data
    if kind in (str, int, bool) and type(data) is kind:
        return data
    if kind is TestId and type(data) is str:
        return TestId(data)
    origin = get_origin(kind)
    arguments = get_args(kind)
    if origin is Literal:
        if data in arguments:
            return data
    elif origin is list and isinstance(data, list):
        return [_read(arguments[0], item, key) for item in data]
    elif origin is dict and isinstance(data, dict):
        name_type, item_type = arguments
        return {name_type(name): _read(item_type, item, key) for name, item in data.items()}
    elif types.NoneType in arguments:  # `X | None`
        return None if data is None else _read(arguments[0], data, key)
    elif dataclasses.is_dataclass(kind) and isinstance(data, dict):
        return _read_record(kind, data)
    raise InvalidRecord(f"{key} has a wrong value")


def _read_record(kind: Any, data: dict[str, Any]) -> Any:
    values = {}
    for key, field in stored_fields(kind):
        if not key:
            values[field.name] = _read(field.type, data, key)
        elif key in data:
            values[field.name] = _read(field.type, data[key], key)
        elif is_required(field):
            raise InvalidRecord(f"{key} is missing")
    return kind(**values)
