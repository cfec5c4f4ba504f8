"""The file through which an instrument reports to spike, one JSON object a line.

An *instrument* is a module here that measures a run from inside, such as `spike_watch`.
"""

from __future__ import annotations

import json
import os
from contextlib import suppress

# Bound on import, since a test may replace these.
_write = os.write
_to_json = json.JSONEncoder().encode


class EventFile:
    """A file that several processes may append to at once."""

    def __init__(self, path: str) -> None:
        self._descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)

    def emit(self, **event: object) -> None:
        """Write one event. A failure to write must not fail the test."""
        with suppress(OSError):  # the program may have closed the descriptor
            _write(self._descriptor, (_to_json(event) + "\n").encode())
