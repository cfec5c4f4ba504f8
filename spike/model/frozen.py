"""`@frozen`, which makes a record as `@dataclass(frozen=True)` does, but is much quicker to import.

`dataclass` compiles six methods for each class, which came to a fifth of the time of `spike verify`. Here all classes
share the same six.
"""

from dataclasses import MISSING, Field, FrozenInstanceError, dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(record_class: type[T]) -> type[T]:
    """Make the class a dataclass whose instances cannot be changed, and are compared and hashed by their fields."""
    cls: Any = record_class
    docstring = cls.__doc__
    cls.__doc__ = "-"  # or dataclass would take its time to compose one from the signature
    dataclass(cls, init=False, repr=False, eq=False)
    cls.__doc__ = docstring
    cls._fields = {declared.name: declared for declared in fields(cls)}
    cls.__init__ = _init
    cls.__repr__ = _repr
    cls.__eq__ = _eq
    cls.__hash__ = _hash
    cls.__setattr__ = _refuse_change
    cls.__delattr__ = _refuse_change
    return record_class


def _init(self: Any, /, *positional: object, **named: object) -> None:
    declared = self._fields
    values = self.__dict__  # written directly, since __setattr__ refuses
    values.update(zip(declared, positional, strict=False), **named)
    # A surplus positional value, or one that is also given by name, makes the count come out short.
    if len(values) != len(positional) + len(named) or not named.keys() <= declared.keys():
        raise TypeError(f"{type(self).__name__} was given a value too many")
    if len(values) < len(declared):
        for name in declared.keys() - values.keys():
            values[name] = _default_of(self, declared[name])
    if hasattr(self, "__post_init__"):
        self.__post_init__()


def _default_of(record: object, declared: Field[Any]) -> object:
    if declared.default is not MISSING:
        return declared.default
    if declared.default_factory is not MISSING:
        return declared.default_factory()
    raise TypeError(f"{type(record).__name__} needs {declared.name}")


def _values_of(record: Any) -> tuple[object, ...]:
    return tuple(map(record.__dict__.__getitem__, record._fields))


def _repr(self: Any) -> str:
    shown = [f"{name}={getattr(self, name)!r}" for name, declared in self._fields.items() if declared.repr]
    return f"{type(self).__name__}({', '.join(shown)})"


def _eq(self: Any, other: object) -> Any:
    if type(other) is not type(self):
        return NotImplemented
    return _values_of(self) == _values_of(other)


def _hash(self: Any) -> int:
    return hash(tuple(self.__dict__[name] for name, declared in self._fields.items() if declared.hash is not False))


def _refuse_change(self: Any, name: str, *_: object) -> None:
    raise FrozenInstanceError(f"cannot change {name}")
