"""Runs each copy of a Go or Rust test in a process of its own, and reports how it ended."""

from __future__ import annotations

import json
import os
import resource
import subprocess
import sys
import time
from typing import Callable

_MOST_MEMORY = 2 << 30


def run_if_asked(arguments: Callable[[str], list[str]], has_copy: Callable[[str], bool]) -> None:
    """`arguments`: the command for the copy of that name. Returns only if this is no run of copies."""
    if "SPIKE_INSTRUMENTS" not in os.environ:
        return
    with open(os.environ["SPIKE_INSTRUMENTS"], encoding="utf-8") as file:
        orders = json.load(file)["orders"].get("spike_copies")
    if orders is None:
        return
    resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY, _MOST_MEMORY))
    until = time.monotonic() + orders["seconds"]
    with open(orders["events"], "a", encoding="utf-8") as events:
        for name in filter(has_copy, orders["copies"]):
            for _ in range(orders["times"] if time.monotonic() < until else 0):
                try:
                    done = subprocess.run(
                        arguments(name), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=orders["limit"]
                    )
                    status, output = done.returncode, done.stdout[:20_000].decode(errors="replace")
                except subprocess.TimeoutExpired:
                    status, output = -1, ""
                print(json.dumps({"copy": name, "status": status, "output": output}), file=events, flush=True)
    sys.exit(0)
