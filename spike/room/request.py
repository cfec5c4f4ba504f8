"""One run of tests, as a plain value."""

from collections.abc import Mapping, Sequence
from dataclasses import field

from spike.model.frozen import frozen
from spike.model.runs import Role
from spike.room.instruments import Instrument
from spike.runners.base import Selection


@frozen
class RunRequest:
    label: Role  # stored with the run, so that the rules can find it
    tree: str
    tests: Selection
    instruments: Sequence[Instrument] = ()
    limit: float | None = None  # in seconds; None: by what was measured at start
    edits: Mapping[str, bytes] = field(default_factory=dict)  # files in which this run's tree differs from `tree`
    confined: bool = False  # for code or input that nobody wrote: in a sandbox, and with a fixed hash seed
