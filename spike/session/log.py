"""A spike's append-only log, in which each record is chained to the one before it by a hash.

A small head file holds the latest hash. With it, a log that was cut short shows, and no append needs to read the log.
The first record is chained to the pin, which is what `spike start` fixed before the work. A step (one `spike verify`)
makes two records, `Begin` and `End`.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import field, replace
from pathlib import Path

from spike.model.errors import BadData
from spike.model.frozen import frozen
from spike.model.records import Abandoned, Begin, End, Event, Installed, Record, Stamp, Start, Torn, seal, unseal
from spike.model.serialization import FORMAT, NewerFormat, as_data, decode
from spike.system.clock import stamp
from spike.system.files import read_if_file
from spike.system.locks import locked

_HEAD_BYTES = 512  # one disk sector, so that it is never half written
_COUNTED_TREES = 3  # how many snapshots `Head.counted` remembers
_FILE_MODE = 0o666  # before the umask


@frozen
class Head:
    """The place of the log's latest record, and running totals up to it. This is the content of `head.json`."""

    seq: int  # the record's number, from 0
    hash: str
    at: Stamp | None = None  # when it was written
    steps: int = 0  # how many have begun
    counted: list[str] = field(default_factory=list)  # the latest snapshots on which the pinned test ran, newest first
    abandoned: bool = False
    installs: bool = False  # whether `spike hooks` has rewritten a file

    def after(self, record: Record) -> "Head":
        """Work out the head once this record has been appended."""
        event = record.event
        counted = self.counted
        if isinstance(event, End) and event.result in ("green", "red") and not event.stopped:
            other_trees = [tree for tree in counted if tree != event.tree]
            counted = [event.tree, *other_trees][:_COUNTED_TREES]
        return Head(
            seq=record.seq,
            hash=record.hash,
            at=record.at,
            steps=self.steps + 1 if isinstance(event, Begin) else self.steps,
            counted=counted,
            abandoned=self.abandoned or isinstance(event, Abandoned),
            installs=self.installs or isinstance(event, Installed),
        )


# This stands in for a head file that cannot be read. No record follows from its hash, so the loss shows.
_LOST_HEAD = Head(seq=-1, hash="lost")


@frozen
class FrozenLog:
    """A copy of the log at one moment."""

    content: bytes
    head: Head
    now: Stamp

    def followed_by(self, event: Event) -> "FrozenLog":
        """Make a copy with one more record. Nothing is written."""
        record, line = seal(self.head.seq + 1, self.now, event, self.head.hash)
        return replace(self, content=self.content + line, head=self.head.after(record))


class Log:
    """The log in a spike's folder. `head` is as of the last time that this process held the lock."""

    def __init__(self, folder: Path, started: float) -> None:
        self.path = folder / "loop.jsonl"
        self.head = _LOST_HEAD
        self._head_path = folder / "head.json"
        self._lock_path = folder / "log.flock"
        self._started = started

    def begin(self, pin_id: str, at: Stamp) -> None:
        """Write the first record, which is chained to the pin."""
        self.head = Head(seq=-1, hash=pin_id)
        self.write(Start(pin_id), at)

    def now(self) -> Stamp:
        """Read the spike's clock."""
        return stamp(self._started, self.head.at)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the log's lock, with `head` up to date and any crash mended."""
        with locked(self._lock_path):
            self._recover()
            yield

    def append(self, event: Event) -> Record:
        """Take the lock and add one record."""
        with self.writing():
            return self.write(event)

    def freeze(self) -> FrozenLog:
        """Take the lock and copy the log as it is now. This also brings `head` up to date."""
        with self.writing():
            return FrozenLog(read_if_file(self.path) or b"", self.head, self.now())

    def write(self, event: Event, at: Stamp | None = None) -> Record:
        """Add one record. The caller must be within `writing`."""
        record, line = seal(self.head.seq + 1, at or self.now(), event, self.head.hash)
        self._append_bytes(line)
        self.head = self.head.after(record)
        # A head that lags the log is caught up later, so only the first must reach the disk now.
        self._save_head(sync=record.seq == 0)
        return record

    def _append_bytes(self, content: bytes) -> None:
        """Append all of the content and flush it to the disk, or else leave the log as it was."""
        descriptor = os.open(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, _FILE_MODE)
        size_before = os.fstat(descriptor).st_size
        try:
            while content:
                written = os.write(descriptor, content)
                content = content[written:]
            os.fsync(descriptor)
        except OSError:
            with suppress(OSError):
                os.ftruncate(descriptor, size_before)
            raise
        finally:
            os.close(descriptor)

    def _save_head(self, sync: bool) -> None:
        content = json.dumps({"format": FORMAT, **as_data(self.head)}).encode()
        descriptor = os.open(self._head_path, os.O_WRONLY | os.O_CREAT, _FILE_MODE)
        try:
            os.pwrite(descriptor, content.ljust(_HEAD_BYTES), 0)
            if sync:
                os.fsync(descriptor)
        finally:
            os.close(descriptor)

    def _read_head(self) -> Head:
        try:
            return decode(Head, read_if_file(self._head_path) or b"", "head.json")
        except NewerFormat:
            raise
        except BadData:
            return _LOST_HEAD

    def _recover(self) -> None:
        """Read the head, and mend what a crash can leave: a head that lags the log, and a half-written last line.

        Any other mismatch is left as it is. The next record then chains from the head, and so shows the break.
        """
        self.head = self._read_head()
        if self._ends_with_hash(self.head.hash):
            return
        content = read_if_file(self.path) or b""
        *lines, unfinished = content.split(b"\n")
        last_record = None
        for line in lines:
            record = unseal(line)
            if record is None:
                continue
            last_record = record
            if record.prev == self.head.hash:
                self.head = self.head.after(record)
        if not unfinished:
            return

        # The unfinished line is cut off only if a crash could have left it. A crash tears one record at most, and
        # never leaves a whole record with another byte in place of its line end. Anything else stays, as evidence.
        if last_record and self.head.seq <= last_record.seq + 1 and not unseal(unfinished[:-1]):
            os.truncate(self.path, len(content) - len(unfinished))
            if last_record.seq < self.head.seq:  # the head had reached the disk, and names the torn record
                self.head = replace(self.head, hash=last_record.hash)
            self.head = replace(self.head, seq=last_record.seq)
            self.write(Torn(len(unfinished)))
        else:
            self._append_bytes(b"\n")

    def _ends_with_hash(self, digest: str) -> bool:
        """Tell whether the log's last record has this hash, without reading the rest."""
        ending = f'"hash":"{digest}"}}\n'.encode()
        try:
            with open(self.path, "rb") as file:
                file.seek(-len(ending), os.SEEK_END)
                return file.read() == ending
        except OSError:
            return False
