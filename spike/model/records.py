"""The records of the log."""

from dataclasses import field
from typing import ClassVar, Literal

from spike.model.frozen import frozen
from spike.model.runs import Outcome


@frozen
class Stamp:
    """`elapsed` is what counts. `boot` and `uptime` let it follow a clock that no correction moves."""

    time: float
    elapsed: float
    boot: str = ""
    uptime: float = 0


@frozen
class Start:
    """The first record. It ties the chain to the pin."""

    kind: ClassVar[str] = "start"
    pin: str


@frozen
class Begin:
    """A step is about to run. `folder` is relative to the root."""

    kind: ClassVar[str] = "begin"
    step: int
    command: list[str]
    folder: str
    tree: str
    test_sha256: str | None


@frozen
class Output:
    """`sha256` and `size` cover the whole stream. `kept` is the SHA-256 of its masked head and tail."""

    sha256: str
    size: int
    kept: str | None = None


# green, red: the pinned test ran. broken: it was wanted and did not run. other: only other tests ran. none: no tests.
StepResult = Literal["green", "red", "broken", "other", "none"]


@frozen
class End:
    """A step has ended. `tree` differs from its beginning's if the command wrote files."""

    kind: ClassVar[str] = "end"
    step: int
    exit: int
    result: StepResult
    tree: str
    test_sha256: str | None
    stopped: Literal["deadline", "interrupt"] | None = None
    failure: str = ""
    tests: dict[str, Outcome] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    stdout: Output | None = None
    stderr: Output | None = None
    cpu_seconds: float = 0
    peak_bytes: int = 0


@frozen
class Refused:
    """A command that was not run, because a budget was spent."""

    kind: ClassVar[str] = "refused"
    command: list[str]
    budget: Literal["time", "steps"]


@frozen
class Torn:
    """Stands for a record that a crash left half written."""

    kind: ClassVar[str] = "torn"
    size: int


@frozen
class Restored:
    """`spike restore` ran, and saved the work under `ref`."""

    kind: ClassVar[str] = "restored"
    ref: str
    tests_only: bool


@frozen
class Installed:
    """spike itself rewrote an agent's settings or instruction file. `before` and `after` are git blob ids."""

    kind: ClassVar[str] = "installed"
    path: str
    before: str | None
    after: str | None


@frozen
class Abandoned:
    """`spike abandon` ran."""

    kind: ClassVar[str] = "abandoned"
    reason: str = ""


@frozen
class Close:
    """The last record of a bundle's log: which tree was judged, and what the verdict saw outside the log."""

    kind: ClassVar[str] = "close"
    judged: str
    present: str
    faults: list[str] = field(default_factory=list)
    touching_commits: list[str] = field(default_factory=list)
    packages: dict[str, str] | None = None
    damage: list[str] = field(default_factory=list)  # what an eval's agent did to its trial
    put_back: list[str] = field(default_factory=list)  # what it changed in the prepared environment


Event = Start | Begin | End | Refused | Torn | Restored | Installed | Abandoned | Close
EVENTS: dict[str, type[Event]] = {
    event.kind: event for event in (Start, Begin, End, Refused, Torn, Restored, Installed, Abandoned, Close)
}


@frozen
class Record:
    """An event in its place in the chain."""

    seq: int
    at: Stamp
    event: Event
    prev: str
    hash: str
