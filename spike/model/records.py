"""The log's records and their hash chain: one a line, each sealed by the SHA-256 of the bytes before its `hash` key."""

import json
from dataclasses import field
from typing import ClassVar, Literal

from spike.model.frozen import frozen
from spike.model.pin import sha256
from spike.model.runs import Confinement, Outcome
from spike.model.serialization import FORMAT, as_data, check_format, from_data

# NTP and people correct clocks. A correction gains no time, so only a leap is called tampering.
CLOCK_SLACK_SECONDS = 300
_SEAL = b',"hash":"'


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
    confinement: Confinement | None = None  # of the verdict's runs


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


@frozen
class Chain:
    """The records that could be read, and each way in which the chain is broken."""

    records: list[Record]
    faults: list[str]
    torn: bytes = b""  # a last line that a crash left unfinished


def seal(seq: int, at: Stamp, event: Event, prev: str) -> tuple[Record, bytes]:
    fields = {"format": FORMAT, "seq": seq, "kind": event.kind, **as_data(at), **as_data(event), "prev": prev}
    body = json.dumps(fields, separators=(",", ":")).encode()[:-1]
    digest = sha256(body)
    return Record(seq, at, event, prev, digest), body + _SEAL + digest.encode() + b'"}\n'


def unseal(line: bytes) -> Record | None:
    """None unless the line, without its newline, is exactly as it was sealed."""
    body, _, rest = line.rpartition(_SEAL)
    digest = sha256(body)
    if rest != digest.encode() + b'"}':
        return None
    try:
        data = json.loads(line)
        check_format(data, "The log")
        if type(data["seq"]) is not int or type(data["prev"]) is not str:
            return None
        return Record(data["seq"], from_data(Stamp, data), from_data(EVENTS[data["kind"]], data), data["prev"], digest)
    except (ValueError, KeyError, TypeError, RecursionError):
        return None


def read_chain(content: bytes, pin_id: str) -> Chain:
    *lines, torn = content.split(b"\n")
    records: list[Record] = []
    faults: list[str] = []
    expected: str | None = pin_id
    for number, line in enumerate(lines, 1):
        record = unseal(line)
        if record is None:
            faults.append(f"line {number} of the log was edited")
            expected = None
            continue
        if expected is not None and record.prev != expected:
            before = "the pin" if number == 1 else "the line before it"
            faults.append(f"line {number} of the log does not follow from {before}: edited, reordered or cut short")
        elif records and _runs_backwards(records[-1].at, record.at):
            faults.append(f"the clock went backwards at line {number} of the log")
        records.append(record)
        expected = record.hash
    if not faults and not (records and records[0].event == Start(pin_id)):
        faults.append("the log does not begin with this pin")
    if unseal(torn[:-1]):
        faults.append("the log's last line end was edited")
    return Chain(records, faults, torn)


def _runs_backwards(earlier: Stamp, later: Stamp) -> bool:
    return later.elapsed < earlier.elapsed or later.time < earlier.time - CLOCK_SLACK_SECONDS
