"""Dataclasses to and from JSON, checked field by field. Ours, since verify cannot afford a library's import."""

import dataclasses
import json
import types
from typing import Any, Literal, TypeVar, cast, get_args, get_origin

from spike.model.errors import BadData
from spike.model.test_id import TestId

FORMAT = 1
FLAT = {"key": ""}  # for a field whose own fields are stored beside those of its owner
T = TypeVar("T")
_LARGEST_NUMBER = 1e11  # keeps times and durations within what dates can hold


class NewerFormat(BadData):
    """Not damage: a later spike wrote it."""


class InvalidRecord(ValueError):
    pass


def as_data(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        fields = [(key, as_data(getattr(value, field.name))) for key, field in stored_fields(value)]
        return {name: item for key, data in fields for name, item in ([(key, data)] if key else data.items())}
    if isinstance(value, list | tuple):
        return [as_data(item) for item in value]
    if isinstance(value, dict):
        return {key: item if isinstance(item, str) else as_data(item) for key, item in value.items()}
    return value


def encode(value: Any) -> bytes:
    """A stored file: the value under its format number."""
    return json.dumps({"format": FORMAT, **as_data(value)}, indent=1).encode() + b"\n"


def decode(kind: type[T], content: bytes, name: str) -> T:
    try:
        data = json.loads(content)
        check_format(data, name)
        return from_data(kind, data)
    except (ValueError, RecursionError) as error:
        raise BadData(f"{name} is damaged ({error}); get an intact copy.") from None


def check_format(data: Any, name: str) -> None:
    number = data.get("format") if isinstance(data, dict) else None
    if type(number) is not int or number < 1:
        raise InvalidRecord("no format number")
    if number > FORMAT:
        raise NewerFormat(f"{name} has format {number} and this spike reads up to {FORMAT}; upgrade spike.")


def from_data(kind: type[T], data: Any) -> T:
    return cast(T, _read(kind, data, kind.__name__.lower()))


def stored_fields(record: Any) -> list[tuple[str, dataclasses.Field[Any]]]:
    """Each with its key. A field with the key None is kept in a file of its own."""
    keyed = ((field.metadata.get("key", field.name), field) for field in dataclasses.fields(record))
    return [(key, field) for key, field in keyed if key is not None]


def is_required(field: dataclasses.Field[Any]) -> bool:
    return field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING


def _read(kind: Any, data: Any, where: str) -> Any:
    if kind is float and type(data) in (int, float) and abs(data) < _LARGEST_NUMBER:
        return data
    if kind in (str, int, bool) and type(data) is kind:
        return data
    if kind is TestId and type(data) is str:
        return TestId(data)
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal:
        if data in arguments:
            return data
    elif origin is list and isinstance(data, list):
        return [_read(arguments[0], item, where) for item in data]
    elif origin is dict and isinstance(data, dict):
        return {arguments[0](key): _read(arguments[1], item, where) for key, item in data.items()}
    elif types.NoneType in arguments:
        return None if data is None else _read(arguments[0], data, where)
    elif dataclasses.is_dataclass(kind) and isinstance(data, dict):
        values = {}
        for key, field in stored_fields(kind):
            if not key or key in data:
                values[field.name] = _read(field.type, data[key] if key else data, key)
            elif is_required(field):
                raise InvalidRecord(f"{key} is missing")
        return cast(Any, kind)(**values)
    raise InvalidRecord(f"{where} has a wrong value")
