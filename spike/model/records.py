"""The records of a spike's log, and the hash chain that shows whether the log was edited.

A spike is a timed piece of work. Its pin holds what was fixed at the start, such as the pinned test, which must turn
green. A step is one `spike verify`, and a tree is the id of a snapshot of the user's files.

Each record is one line of JSON. Its last key, `hash`, is its seal: the SHA-256 of all the bytes before that key. Its
`prev` is the seal of the line before it, and that of the first line is the id of the pin.
"""

import json
from dataclasses import field
from typing import ClassVar, Literal

from spike.model.frozen import frozen
from spike.model.pin import sha256
from spike.model.runs import Confinement, Outcome
from spike.model.serialization import FORMAT, as_data, check_format, from_data

# NTP and people correct clocks. A correction gains no time, so only a leap is called tampering.
_CLOCK_SLACK_SECONDS = 300
_BEFORE_SEAL = b',"hash":"'
_AFTER_SEAL = b'"}'


@frozen
class Stamp:
    """A moment in a spike.

    `elapsed`, the seconds since its start, is what counts. `boot` and `uptime` let that follow a clock that no
    correction moves.
    """

    time: float  # in seconds since 1970
    elapsed: float
    boot: str = ""  # a short name for this boot of the machine
    uptime: float = 0


@frozen
class Start:
    """The first record. It ties the chain to the pin."""

    kind: ClassVar[str] = "start"
    pin: str


@frozen
class Begin:
    """The record that a step is about to run. `folder` is relative to the root."""

    kind: ClassVar[str] = "begin"
    step: int
    command: list[str]
    folder: str
    tree: str
    test_sha256: str | None  # of the pinned test files as they were then, so that an edit shows


@frozen
class Output:
    """One stream of a step. `sha256` and `size` cover all of it; `kept` is the SHA-256 of its masked head and tail."""

    sha256: str
    size: int
    kept: str | None = None


# green, red  the pinned test ran, and passed or did not
# broken      it was asked for, and did not run
# other       only other tests ran
# none        no tests ran
StepResult = Literal["green", "red", "broken", "other", "none"]


@frozen
class End:
    """The record that a step has ended. `tree` differs from its beginning's if the command wrote files."""

    kind: ClassVar[str] = "end"
    step: int
    exit: int
    result: StepResult
    tree: str
    test_sha256: str | None
    stopped: Literal["deadline", "interrupt"] | None = None
    failure: str = ""  # why the pinned test did not pass
    tests: dict[str, Outcome] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)  # how many tests had each outcome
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
    """A stand-in for a record that a crash left half written."""

    kind: ClassVar[str] = "torn"
    size: int  # of the half-written line, in bytes


@frozen
class Restored:
    """The record that `spike restore` ran, and saved the work under `ref`."""

    kind: ClassVar[str] = "restored"
    ref: str
    tests_only: bool


@frozen
class Installed:
    """The record that spike rewrote an agent's settings or instructions. `before` and `after` are git blob ids."""

    kind: ClassVar[str] = "installed"
    path: str
    before: str | None
    after: str | None


@frozen
class Abandoned:
    """The record that `spike abandon` ran."""

    kind: ClassVar[str] = "abandoned"
    reason: str = ""


@frozen
class Close:
    """The last record of a bundle's log: which tree was judged, and what the verdict saw outside the log."""

    kind: ClassVar[str] = "close"
    judged: str  # the present tree or, once a budget is spent, the last one that a step left in time
    present: str  # the working tree when the verdict was asked for
    faults: list[str] = field(default_factory=list)  # signs that spike's own files were tampered with
    touching_commits: list[str] = field(default_factory=list)  # those in which a pinned file was not as pinned
    packages: dict[str, str] | None = None  # the version of each that was installed at the verdict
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
    """Seal an event as the record that follows `prev`. Returns the record, and its line for the log."""
    fields = {"format": FORMAT, "seq": seq, "kind": event.kind, **as_data(at), **as_data(event), "prev": prev}
    body = json.dumps(fields, separators=(",", ":")).encode().removesuffix(b"}")
    digest = sha256(body)
    line = body + _BEFORE_SEAL + digest.encode() + _AFTER_SEAL + b"\n"
    return Record(seq=seq, at=at, event=event, prev=prev, hash=digest), line


def unseal(line: bytes) -> Record | None:
    """Read a line of the log, given without its newline. Returns None unless it is exactly as it was sealed."""
    body, _, ending = line.rpartition(_BEFORE_SEAL)
    digest = sha256(body)
    if ending != digest.encode() + _AFTER_SEAL:
        return None
    try:
        data = json.loads(line)
        check_format(data, "The log")
        if type(data["seq"]) is not int or type(data["prev"]) is not str:
            return None
        at = from_data(Stamp, data)
        event = from_data(EVENTS[data["kind"]], data)
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return Record(seq=data["seq"], at=at, event=event, prev=data["prev"], hash=digest)


def read_chain(content: bytes, pin_id: str) -> Chain:
    """Read a log, and check that each line follows from the one before it, and the first from the pin."""
    *lines, torn = content.split(b"\n")
    records: list[Record] = []
    faults: list[str] = []
    previous_seal: str | None = pin_id  # None after a line that cannot be read
    for number, line in enumerate(lines, 1):
        record = unseal(line)
        if record is None:
            faults.append(f"line {number} of the log was edited")
            previous_seal = None
            continue
        if previous_seal is not None and record.prev != previous_seal:
            before = "the pin" if number == 1 else "the line before it"
            faults.append(f"line {number} of the log does not follow from {before}: edited, reordered or cut short")
        elif records and _runs_backwards(records[-1].at, record.at):
            faults.append(f"the clock went backwards at line {number} of the log")
        records.append(record)
        previous_seal = record.hash
    begins_with_the_pin = bool(records) and records[0].event == Start(pin_id)
    if not faults and not begins_with_the_pin:
        faults.append("the log does not begin with this pin")
    # A crash leaves a line short. It never leaves a whole one with another byte in place of its newline.
    if unseal(torn[:-1]):
        faults.append("the log's last line end was edited")
    return Chain(records, faults, torn)


def _runs_backwards(earlier: Stamp, later: Stamp) -> bool:
    return later.elapsed < earlier.elapsed or later.time < earlier.time - _CLOCK_SLACK_SECONDS
