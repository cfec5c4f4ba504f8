"""Starts the instruments that a run asks for. A clean room's Python calls this in every process, children too."""

import functools
import json
import os
import sys

STARTED: "list[object]" = []  # what each returned; pytest takes it as a plugin


@functools.lru_cache(maxsize=None)  # a venv reads its .pth files twice
def start() -> None:
    with open(os.environ["SPIKE_INSTRUMENTS"], encoding="utf-8") as file:
        asked = json.load(file)
    sys.path.append(asked["folder"])
    modules = {name: __import__(name) for name in asked["orders"]}
    sys.path.remove(asked["folder"])
    for name, module in modules.items():
        STARTED.append(module.start(asked["orders"][name]))
