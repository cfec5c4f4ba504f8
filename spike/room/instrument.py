"""An instrument prepares one run of tests, and afterwards reads what it saw into the results. Each is one file."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import field
from pathlib import Path

from spike.git.objects import ObjectStore
from spike.languages import javascript, python
from spike.languages.watching.instrument import with_opening
from spike.model.frozen import frozen
from spike.model.masking import Masker
from spike.model.runs import Results
from spike.model.task import Task

VARIABLE = "SPIKE_INSTRUMENTS"


@frozen
class RunContext:
    task: Task
    root: Path  # the room's copy of the tree
    folder: Path  # empty, and for this run alone
    store: ObjectStore
    masker: Masker

    def read(self, path: str) -> bytes:
        return (self.root / path).read_bytes() if (self.root / path).is_file() else b""


@frozen
class Preparation:
    """`orders`: for each module of `runners/probes` that is to start in every Python process, what `start` gets."""

    orders: Mapping[str, object] = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)  # other contents, for this run alone


class Instrument:
    resumes = False  # along with a suite that a test has cut short

    def prepare(self, context: RunContext) -> Preparation:
        raise NotImplementedError

    def read(self, context: RunContext, results: Results) -> None:
        raise NotImplementedError


def probe_variables(preparations: Sequence[Preparation], folder: Path) -> dict[str, str]:
    if not (orders := {name: given for each in preparations for name, given in each.orders.items()}):
        return {}
    (folder / "instruments.json").write_text(json.dumps({"folder": str(python.LANGUAGE.probes), "orders": orders}))
    return {VARIABLE: str(folder / "instruments.json")}


def with_script(path: str, source: bytes, probe: str, orders: Path) -> bytes:
    """A JavaScript file with a probe's functions at its end, told which file to use."""
    script = (javascript.LANGUAGE.probes / probe).read_text().replace("ORDERS_FILE", json.dumps(str(orders)))
    return with_opening(path, source, "// @ts-nocheck\n") + b"\n" + script.encode()
