"""What one run of one test gave to the code, and saw of it. Values are JSON, in the form that `values.py` describes.

A *turn* counts how often the same expression had run before in that test, as in a loop.
"""

from dataclasses import dataclass, field

from spike.model.frozen import frozen

AS_WRITTEN = -1  # in place of a variant's number, for the test with its own inputs


@frozen
class Given:
    """An input that a test gave to the code."""

    site: str  # FILE:BYTE of its expression
    turn: int
    value: str


@frozen
class Error:
    """An error that was raised. One without a name is some other bad end, which the message describes."""

    name: str
    message: str = ""
    place: str = ""  # FILE:LINE of the innermost frame in the project


@frozen
class Seen:
    """One run of an assertion."""

    assertion: str  # FILE:NUMBER
    turn: int
    held: bool
    values: dict[str, list[str]] = field(default_factory=dict)  # the operands, by the number of their comparison
    error: Error | None = None  # what the code raised before they could be compared


@frozen
class Taken:
    """A marked branch of the changed code was taken."""

    branch: str
    after: int  # so many of the trace's events


@frozen
class Arrival:
    """A moment at which a run came to a changed line."""

    digest: str  # of the values that it brought there; empty if they are not known
    after: int  # so many of the trace's events


@dataclass
class Trace:
    """The inputs and assertions of one run of a test, in order. It counts as cut short until its end is reported."""

    test: str
    variant: int  # the number of a `Variant`, or AS_WRITTEN
    events: list[Given | Seen] = field(default_factory=list)
    error: Error | None = field(default_factory=lambda: Error("", "it does not end, or ends the process"))
    seconds: float = 0
    draws: bool = False  # whether it drew a random number, other than for a uuid
    arrivals: list[Arrival] = field(default_factory=list)  # the first few after each event, where they can be seen
    # What was too large to record or compare, as clauses like "an input at a.py:5 has more than 100,000 members".
    left_out: list[str] = field(default_factory=list)
    taken: list[Taken] = field(default_factory=list)  # in a run with marks in the branches


@frozen
class Variant:
    """A test, with other values for some of its inputs."""

    number: int
    test: str
    inputs: list[Given]


@frozen
class Call:
    """A call of one of the project's functions during a test."""

    test: str
    function: str
    arguments: str  # the JSON of a tuple
    turn: int


@frozen
class Return:
    """What a call returned, or else raised."""

    value: str = "null"
    error: Error | None = None
