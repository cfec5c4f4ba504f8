"""Runs the copies of a compiled test that have other inputs, each in a process of its own, and reports how they end.

Its orders come from spike in a file. Each of the `copies` runs `times` times. One run may take `limit` seconds, and no
copy begins after `seconds`. Nobody has timed the copies that are the tests `as_written`, so those get longer, and the
limit for the others grows with what they take.
"""

from __future__ import annotations

import json
import os
import resource
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any, Callable

_MOST_MEMORY_BYTES = 2 * 1024**3
_MOST_OUTPUT_BYTES = 4 * 1024**2  # a failure prints two operands, and no test file of over 1 MiB is read
_TIMES_THE_LIMIT_AS_WRITTEN = 20
_TIMES_AS_LONG_AS_WRITTEN = 10
_TIMED_OUT = -1  # in place of an exit status


def run_if_asked(command_for: Callable[[str], list[str]], has_copy: Callable[[str], bool]) -> None:
    """Run the copies and exit, if this run is for copies. Otherwise return.

    Given a copy's name, `command_for` builds its command, and `has_copy` tells whether it is in this test binary.
    """
    orders = _read_orders()
    if orders is None:
        return
    # macOS refuses this limit, and so does a process whose hard limit is lower already.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY_BYTES, _MOST_MEMORY_BYTES))
    deadline = time.monotonic() + orders["seconds"]
    limit = orders["limit"]
    with open(orders["events"], "a", encoding="utf-8") as events:
        for name in filter(has_copy, orders["copies"]):
            if time.monotonic() >= deadline:
                break
            is_as_written = name in orders["as_written"]
            its_limit = _TIMES_THE_LIMIT_AS_WRITTEN * orders["limit"] if is_as_written else limit
            for _ in range(orders["times"]):
                ending = _run(command_for(name), its_limit)
                print(json.dumps({"copy": name, **ending}), file=events, flush=True)
                if ending["status"] == _TIMED_OUT:
                    break
                if is_as_written:
                    limit = max(limit, _TIMES_AS_LONG_AS_WRITTEN * ending["seconds"])
    sys.exit(0)


def _read_orders() -> Any:
    if "SPIKE_INSTRUMENTS" not in os.environ:
        return None
    with open(os.environ["SPIKE_INSTRUMENTS"], encoding="utf-8") as file:
        return json.load(file)["orders"].get("spike_copies")


def _run(command: list[str], limit: float) -> dict[str, Any]:
    """Run one copy, and describe how it ended."""
    began = time.monotonic()
    try:
        process = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=limit)
    except subprocess.TimeoutExpired:
        return {"status": _TIMED_OUT, "output": ""}
    output = process.stdout[:_MOST_OUTPUT_BYTES].decode(errors="replace")
    return {"status": process.returncode, "output": output, "seconds": time.monotonic() - began}
