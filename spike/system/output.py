"""Keeping the head and tail of a stream of any length, and passing it on live."""

import hashlib
import os
import select

from spike.model.limits import KEPT_OUTPUT_BYTES
from spike.model.masking import Masker


class Capture:
    """`echo` is a descriptor that gets every byte as it comes."""

    def __init__(self, echo: int | None = None, keep: int = KEPT_OUTPUT_BYTES) -> None:
        self.echo = echo
        self.size = 0
        self._keep = keep
        self._digest = hashlib.sha256()
        self._head = bytearray()
        self._tail = bytearray()

    @property
    def sha256(self) -> str:
        return self._digest.hexdigest()

    @property
    def ends_mid_line(self) -> bool:
        return bytes((self._tail or self._head)[-1:]) not in (b"", b"\n")

    def feed(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self._digest.update(chunk)
        room = self._keep - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        if len(self._tail) > 2 * self._keep:
            del self._tail[: -self._keep]
        self._pass_on(chunk)

    def kept(self, masker: Masker | None = None) -> bytes:
        head, tail = bytes(self._head), bytes(self._tail[-self._keep :])
        if self.size == len(head) + len(tail):
            return masker.content(head + tail) if masker else head + tail
        note = b"\n[spike: %d bytes left out]\n" % (self.size - len(head) - len(tail))
        if masker is None:
            return head + note + tail
        # Half a secret or path at the cut would not be recognised, so the edges go too.
        edge = max(masker.longest_secret, 256)
        return masker.content(head)[:-edge] + note + masker.content(tail)[edge:]

    def _pass_on(self, chunk: bytes) -> None:
        rest = memoryview(chunk)
        while rest and self.echo is not None:
            try:
                rest = rest[os.write(self.echo, rest) :]
            except BlockingIOError:
                select.select([], [self.echo], [])
            except OSError:
                self.echo = None  # the reader left, as `head` does; the step still runs and is recorded
