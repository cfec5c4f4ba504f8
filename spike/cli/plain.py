"""Output without rich, for the commands that must start fast."""

import json
import os
import sys
from typing import TextIO

_COLOURS = {"red": "31", "green": "32", "yellow": "33", "dim": "2"}


def write(text: str, stream: TextIO | None = None) -> None:
    """A reader that has gone away, as `head` does, must not change the exit code."""
    stream = stream or sys.stdout
    try:
        stream.write(text.encode(stream.encoding or "utf-8", "replace").decode(stream.encoding or "utf-8"))
        stream.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def write_json(value: object) -> None:
    write(json.dumps(value, indent=1) + "\n")


def coloured(text: str, colour: str) -> str:
    """For stderr."""
    if not sys.stderr.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return text
    return f"\x1b[{_COLOURS[colour]}m{text}\x1b[0m"
