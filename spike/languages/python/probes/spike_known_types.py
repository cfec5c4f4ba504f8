"""Takes apart the values of Python's own library and of common packages: dates, enums, arrays, frames and responses.

No package is imported here. A type is known by its own name or that of a base, as in "decimal.Decimal".
"""

from __future__ import annotations

import functools
import json
import sys
from collections import deque
from typing import Any, Callable, NamedTuple

import spike_fields

_HEADERS_THAT_SAY_NOTHING = ("content-length", "date", "server", "connection", "keep-alive", "etag")
_from_json = json.JSONDecoder().decode  # bound on import, since a test may replace it


class Spelt(NamedTuple):
    """A value that one text stands for. `twin` holds the plain value that it equals, if there is one."""

    kind: str
    text: str
    twin: tuple[Any, ...] = ()


class Record(NamedTuple):
    """A value that is made of named parts."""

    name: str
    fields: dict[str, Any]


class Plain(NamedTuple):
    """A value that another, simpler one stands for."""

    value: Any


class Unreadable:
    """Stands for a body that only a stream could give."""


def reader_for(kind: type) -> Callable[[Any], Spelt | Record | Plain] | None:
    """Find the function that takes values of this type apart, if there is one."""
    for name in _names_of(kind):
        if name in _READERS:
            return _READERS[name]
    return None


@functools.lru_cache(maxsize=None)
def _names_of(kind: type) -> list[str]:
    """Name a class and its bases, each by its top package, since the modules within those come and go."""
    names = [f"{str(base.__module__).partition('.')[0]}.{base.__name__}" for base in kind.__mro__]
    return ["enum.Enum"] if "enum.Enum" in names else names  # whatever is mixed into it


def _library_class(value: Any) -> Any:
    """Find the nearest class of a value that is not the project's, whose methods may be called."""
    return next(filter(spike_fields.is_from_a_library, type(value).__mro__))


# Python's own


def _as_it_prints(value: Any) -> Spelt:
    """Spell a value whose repr is known to be whole and exact."""
    return Spelt("repr", _library_class(value).__repr__(value))


def _decimal(value: Any) -> Spelt:
    return Spelt("decimal", _library_class(value).__str__(value))


def _enum_member(value: Any) -> Spelt:
    stored = spike_fields.stored_fields(value)
    name = stored.get("_name_") or stored["_value_"]  # several flags together may have no name
    twin = (stored["_value_"],) if isinstance(value, (str, int, float)) else ()
    return Spelt("repr", f"{type(value).__name__}.{name}", twin)


def _datetime(value: Any) -> Spelt:
    """Spell a moment with its offset, whichever package its time zone is from, and whichever class stands in for it."""
    numbers = [value.year, value.month, value.day, value.hour, value.minute, value.second, value.microsecond]
    while len(numbers) > 5 and not numbers[-1]:
        numbers.pop()
    arguments = list(map(str, numbers))
    offset = value.utcoffset()
    if offset is not None:
        arguments.append(f"tzinfo={sys.modules['datetime'].timezone(offset)!r}")
    return Spelt("repr", f"datetime.datetime({', '.join(arguments)})")


def _date(value: Any) -> Spelt:
    return Spelt("repr", f"datetime.date({value.year}, {value.month}, {value.day})")


def _error(value: Any) -> Record:
    arguments = vars(BaseException)["args"].__get__(value)
    return Record(type(value).__name__, {"args": arguments, **spike_fields.fields_of(value)})


def _definition(value: Any) -> Spelt | Plain:
    """Spell a class or a function by its name, unless that is private to the code."""
    name = value.__qualname__
    return Plain(Unreadable()) if "<" in name or name.startswith("_") else Spelt("repr", name)


def _with_fields(*names: str) -> Callable[[Any], Record]:
    return lambda value: Record(type(value).__name__, {name: getattr(value, name) for name in names})


def _match(value: Any) -> Record:
    return Record("Match", {"span": value.span(), "text": value.group(), "groups": value.groups()})


def _element(value: Any) -> Record:
    return Record("Element", {**_with_fields("tag", "attrib", "text", "tail")(value).fields, "children": list(value)})


def _buffer(value: Any) -> Record:
    return Record(type(value).__name__, {"value": _library_class(value).getvalue(value)})


# Arrays and frames


def _type_name(dtype: Any) -> str:
    """Name a type of array without the width of its texts, which follows from the texts."""
    return {"U": "str", "S": "bytes"}.get(getattr(dtype, "kind", ""), str(dtype))


def _array(value: Any) -> Record | Plain:
    if not value.shape:
        return Plain(value.tolist())
    values = value.astype(str) if getattr(value.dtype, "kind", "") in ("M", "m") else value
    return Record("array", {"values": _Members(values), "dtype": _type_name(value.dtype), "shape": tuple(value.shape)})


def _numpy_scalar(value: Any) -> Spelt | Plain:
    if value.dtype.kind in "Mm":
        return Spelt("repr", f"{type(value).__name__}({str(value)!r})")
    return Plain(float(value) if value.dtype.kind == "f" else value.item())


def _index(value: Any) -> Record:
    return Record("Index", {"values": _Members(value), "dtype": _type_name(value.dtype), "names": list(value.names)})


def _series(value: Any) -> Record:
    fields = {"values": _Members(value), "index": value.index, "name": value.name, "dtype": _type_name(value.dtype)}
    return Record("Series", fields)


def _frame(value: Any) -> Record:
    data: dict[Any, Any] = {}
    dtypes = {}
    for position, (name, column) in enumerate(value.items()):
        key = (name, position) if name in data else name
        data[key] = _Members(column)
        dtypes[key] = _type_name(column.dtype)
    return Record("DataFrame", {"data": data, "dtypes": dtypes, "index": value.index, "columns": value.columns})


def _polars_frame(value: Any) -> Record:
    dtypes = list(map(str, value.dtypes))
    return Record("DataFrame", {"data": value.to_dict(as_series=False), "dtypes": dtypes, "columns": value.columns})


class _Members:
    """The members of an array. They are listed only once their number is known to be within the limits."""

    def __init__(self, array: Any) -> None:
        self.array = array
        self.count = functools.reduce(lambda total, length: total * length, array.shape, 1)


def count_of_members(value: Any) -> int:
    """Tell how many members reading this value would list."""
    return value.count if type(value) is _Members else 0


# HTTP


def _response(value: Any) -> Record:
    """Describe a response by what a client gets. Its timing, its request and its connection are no part of that."""
    stored = spike_fields.stored_fields(value)
    headers = {str(name).lower(): str(text) for name, text in value.headers.items()}
    for name in _HEADERS_THAT_SAY_NOTHING:
        headers.pop(name, None)
    body = _body_among(stored, headers.get("content-type", ""))
    return Record("Response", {"status_code": value.status_code, "body": body, "headers": headers})


def _body_among(stored: dict[str, Any], content_type: str) -> Any:
    """Find a body that has been read already, where httpx, requests, Starlette, Django and Werkzeug keep it."""
    for name in ("_content", "body", "_container", "response"):
        body = stored.get(name)
        if type(body) is list and all(type(chunk) is bytes for chunk in body):
            body = b"".join(body)
        if type(body) is bytes:
            try:
                return _from_json(body.decode()) if "json" in content_type else body.decode()
            except ValueError:
                return body
    return Unreadable()


_PRINTED_EXACTLY = (
    *("builtins.range", "builtins.slice", "builtins.ellipsis", "datetime.time", "datetime.timedelta"),
    *("datetime.timezone", "fractions.Fraction", "ipaddress._IPAddressBase", "pathlib.PurePath", "uuid.UUID"),
    *("zoneinfo.ZoneInfo", "numpy.dtype", "pandas.Timestamp", "pandas.Timedelta", "pandas.Period", "pandas.Interval"),
    *("pandas.NaTType", "pandas.NAType", "httpx.URL", "yarl.URL"),
)
_RESPONSES = (
    *("httpx.Response", "requests.Response", "starlette.Response", "django.HttpResponseBase", "werkzeug.Response"),
)
_READERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(_PRINTED_EXACTLY, _as_it_prints),
    **dict.fromkeys(_RESPONSES, _response),
    "array.array": lambda value: Record("array", {"typecode": value.typecode, "values": value.tolist()}),
    "builtins.BaseException": _error,
    "builtins.complex": _with_fields("real", "imag"),
    "builtins.dict_items": lambda value: Plain(list(value)),
    "builtins.dict_keys": lambda value: Plain(list(value)),
    "builtins.dict_values": lambda value: Plain(list(value)),
    "builtins.function": _definition,
    "builtins.mappingproxy": lambda value: Plain(value.copy()),
    "builtins.memoryview": lambda value: Plain(value.tobytes()),
    "builtins.type": _definition,
    "collections.deque": lambda value: Record("deque", {"iterable": list(deque.__iter__(value))}),
    "datetime.date": _date,
    "datetime.datetime": _datetime,
    "decimal.Decimal": _decimal,
    "enum.Enum": _enum_member,
    "_io.BytesIO": _buffer,
    "_io.StringIO": _buffer,
    "re.Match": _match,
    "re.Pattern": _with_fields("pattern", "flags"),
    "unittest.NonCallableMock": lambda value: Plain(Unreadable()),
    "xml.Element": _element,
    "numpy.generic": _numpy_scalar,
    "numpy.ndarray": _array,
    "pandas.DataFrame": _frame,
    "pandas.ExtensionArray": _array,
    "pandas.Index": _index,
    "pandas.Series": _series,
    "polars.DataFrame": _polars_frame,
    "torch.Tensor": _array,
    f"{__name__}._Members": lambda members: Plain(members.array.tolist()),
}
