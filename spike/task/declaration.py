"""What the declaration of an option can say. The options themselves are in options.py.

The pin is what `spike start` fixes before the work, the options included. It is stored as `pin.json`.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, field, fields, replace
from pathlib import Path
from typing import Any, Literal, Protocol

from spike.model.frozen import frozen

Command = Literal["start", "run", "review", "eval", "harden"]


class Anchor(Protocol):
    """One of the functions of anchoring.py."""

    def __call__(self, text: str, /, root: Path, folder: Path) -> str: ...


@frozen
class Range:
    """The numbers that an option takes, both ends included."""

    least: float
    most: float
    complaint: str  # the error for any other number, after the option's flag
    binds_the_pin: bool = True  # a pin.json with another number is refused, since it could make a replay endless


@frozen
class Option:
    """All that spike knows of one option. Of a repeatable one, each function here gets one item at a time."""

    panel: str  # the heading above it in --help
    metavar: str | None  # None for a switch
    help: str
    _: KW_ONLY
    commands: tuple[Command, ...] = ("start", "run", "review")  # those that take it as a flag
    range: Range | None = None
    check: Callable[[str], None] | None = None  # raises Usage for a text that it cannot take
    anchor: Anchor | None = None  # for a path or glob, whose meaning depends on the folder where it was written
    is_duration: bool = False  # written like `90m`, and stored as seconds
    is_command: bool = False  # stored with placeholders in place of this machine's paths
    is_set: bool = False  # its items are a set: they are stored sorted, and each once
    pin_key: str | None = None  # its name in pin.json and in `task.options`; None if the pin does not store it
    default: int | None = None  # what the pin stores if it is not given; a switch is then off, and a list empty
    # These two come from the field that holds the declaration.
    name: str = ""
    type: Any = None

    @property
    def key(self) -> str:
        """The name with hyphens, which is both its config key and its flag."""
        return self.name.replace("_", "-")

    @property
    def is_repeatable(self) -> bool:
        """Whether the option can be given several times, so that its value is a list."""
        return bool(self.type == list[str] | None)

    def items_of(self, value: Any) -> list[Any]:
        """List the items of a repeatable option's value, or else the one value."""
        return list(value) if self.is_repeatable else [value]

    def converted(self, value: Any, convert: Callable[[Any], Any]) -> Any:
        """Apply a function to a value, or to each item of a repeatable option's value."""
        return [convert(item) for item in value] if self.is_repeatable else convert(value)


def option(panel: str, metavar: str | None, help: str, **details: Any) -> Any:
    """Declare an option as a field, whose value is None until it is given. `details` are further fields of `Option`."""
    return field(default=None, metadata={"option": Option(panel, metavar, help, **details)})


def options_of(record: type[Any]) -> tuple[Option, ...]:
    """List the options that a record's fields declare, each with its field's name and type."""
    return tuple(replace(member.metadata["option"], name=member.name, type=member.type) for member in fields(record))
