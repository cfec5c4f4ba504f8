"""Starts the instruments that a run asks for. A clean room's Python calls this in every process, children too.

An *instrument* is a probe that measures a run from inside, such as `spike_tracer`, and its *orders* are its settings. A
*clean room* is a fresh copy of the project, in which spike runs the tests.
"""

import functools
import json
import os
import sys

STARTED: "list[object]" = []  # what each instrument's `start` returned; pytest takes it as a plugin


@functools.lru_cache(maxsize=None)  # a venv reads its .pth files twice
def start() -> None:
    """Import each probe that has orders, and hand them to its `start`."""
    with open(os.environ["SPIKE_INSTRUMENTS"], encoding="utf-8") as file:
        request = json.load(file)

    # The probes' folders leave the path again before any of the project's code runs.
    loaded_before = set(sys.modules)
    sys.path.extend(request["folders"])
    probes = {name: __import__(name) for name in request["orders"]}
    for folder in request["folders"]:
        sys.path.remove(folder)
    # Libraries such as pyfakefs and freezegun put their fakes into every module that they find in this table.
    for name in set(sys.modules) - loaded_before:
        if name.startswith("spike_"):
            del sys.modules[name]

    for name, probe in probes.items():
        STARTED.append(probe.start(request["orders"][name]))
