"""`@frozen` must behave as `@dataclass(frozen=True)` does."""

import pickle
from dataclasses import FrozenInstanceError, dataclass, field, replace

import pytest

from spike.model.frozen import frozen


@frozen
class Ours:
    name: str
    size: int = 1
    hidden: tuple = field(default_factory=tuple, repr=False)


@dataclass(frozen=True)
class Standard:
    name: str
    size: int = 1
    hidden: tuple = field(default_factory=tuple, repr=False)


@pytest.mark.parametrize("kind", [Ours, Standard])
def test_values(kind):
    value = kind("a", hidden=("token",))
    assert repr(value) == f"{kind.__name__}(name='a', size=1)"
    assert len({value, kind("a", 1, ("token",)), pickle.loads(pickle.dumps(value))}) == 1
    assert value != replace(value, hidden=()) == kind(name="a")
    assert Ours("a") != Standard("a")
    with pytest.raises(FrozenInstanceError):
        value.size = 2


@pytest.mark.parametrize("kind", [Ours, Standard])
@pytest.mark.parametrize(("ordered", "named"), [("", {}), ("abcd", {}), ("a", {"name": "b"}), ("a", {"other": 1})])
def test_wrong_arguments(kind, ordered, named):
    with pytest.raises(TypeError):
        kind(*ordered, **named)
