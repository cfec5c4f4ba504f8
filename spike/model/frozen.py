"""`@frozen` is `@dataclass(frozen=True)` with shared methods. Compiling six for each class was a fifth of a step."""

from dataclasses import MISSING, FrozenInstanceError, dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(kind: type[T]) -> type[T]:
    made: Any = kind
    documented, made.__doc__ = made.__doc__, "-"  # or dataclass would compose one from the signature
    dataclass(made, init=False, repr=False, eq=False)
    made.__doc__, made._fields = documented, {each.name: each for each in fields(made)}
    made.__init__, made.__repr__, made.__eq__, made.__hash__ = _init, _repr, _eq, _hash
    made.__setattr__ = made.__delattr__ = _refuse
    return kind


def _init(self: Any, /, *ordered: object, **named: object) -> None:
    known, values = self._fields, self.__dict__
    values.update(zip(known, ordered, strict=False), **named)
    if len(values) != len(ordered) + len(named) or not named.keys() <= known.keys():
        raise TypeError(f"{type(self).__name__} was given a value too many")
    for name in known.keys() - values.keys() if len(values) < len(known) else ():
        if known[name].default is not MISSING:
            values[name] = known[name].default
        elif known[name].default_factory is not MISSING:
            values[name] = known[name].default_factory()
        else:
            raise TypeError(f"{type(self).__name__} needs {name}")
    if hasattr(self, "__post_init__"):
        self.__post_init__()


def _values(self: Any) -> tuple[object, ...]:
    return tuple(map(self.__dict__.__getitem__, self._fields))


def _repr(self: Any) -> str:
    shown = (f"{name}={getattr(self, name)!r}" for name, each in self._fields.items() if each.repr)
    return f"{type(self).__name__}({', '.join(shown)})"


def _eq(self: Any, other: object) -> Any:
    return _values(self) == _values(other) if type(other) is type(self) else NotImplemented


def _hash(self: Any) -> int:
    return hash(_values(self))


def _refuse(self: Any, name: str, *_: object) -> None:
    raise FrozenInstanceError(f"cannot change {name}")
