"""Keeping the head and tail of a stream of any length, and passing it on live."""

import hashlib
import os
import select
import time

from spike.model.limits import KEPT_OUTPUT_BYTES
from spike.model.masking import Masker

CHUNK_BYTES = 64 * 1024  # how much of a stream to read at a time
_SHORTEST_DROPPED_EDGE = 256  # bytes


class Capture:
    """A stream's size and hash, and `keep` bytes of each end. The descriptor `echo` gets every byte as it comes."""

    def __init__(self, echo: int | None = None, keep: int = KEPT_OUTPUT_BYTES) -> None:
        self.echo = echo
        self.size = 0
        self.last_fed = time.monotonic()
        self._keep = keep
        self._digest = hashlib.sha256()
        self._head = bytearray()
        self._tail = bytearray()

    @property
    def sha256(self) -> str:
        """The digest of all the output, including what was not kept."""
        return self._digest.hexdigest()

    @property
    def ends_mid_line(self) -> bool:
        """Whether the output's last line has no line end."""
        end = self._tail or self._head
        return bool(end) and not end.endswith(b"\n")

    def feed(self, chunk: bytes) -> None:
        """Take the next piece of the stream."""
        self.size += len(chunk)
        self.last_fed = time.monotonic()
        self._digest.update(chunk)
        space_in_head = self._keep - len(self._head)
        self._head += chunk[:space_in_head]
        self._tail += chunk[space_in_head:]
        if len(self._tail) > 2 * self._keep:  # not for every chunk, since cutting copies the rest
            del self._tail[: -self._keep]
        self._pass_on(chunk)

    def kept(self, masker: Masker | None = None) -> bytes:
        """Return the stream, with a note in place of what was left out of its middle. `masker` hides its secrets."""
        head = bytes(self._head)
        tail = bytes(self._tail[-self._keep :])
        left_out = self.size - len(head) - len(tail)
        if not left_out:
            return masker.content(head + tail) if masker else head + tail
        note = b"\n[spike: %d bytes left out]\n" % left_out
        if masker is None:
            return head + note + tail
        # Half a secret or path at the cut would not be recognised, so the edges go too.
        edge = max(masker.longest_secret, _SHORTEST_DROPPED_EDGE)
        return masker.content(head)[:-edge] + note + masker.content(tail)[edge:]

    def _pass_on(self, chunk: bytes) -> None:
        unwritten = memoryview(chunk)
        while unwritten and self.echo is not None:
            try:
                written = os.write(self.echo, unwritten)
                unwritten = unwritten[written:]
            except BlockingIOError:
                select.select([], [self.echo], [])
            except OSError:
                self.echo = None  # the reader left, as `head` does; the command still runs and is recorded
