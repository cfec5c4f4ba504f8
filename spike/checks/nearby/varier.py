"""Runs tests with other inputs, and reads what their assertions saw."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import field

from spike.checks.nearby.copies import Copies
from spike.checks.nearby.scripts import Scripts
from spike.languages.runners.probe_events import json_lines
from spike.model.frozen import frozen
from spike.model.runs import Results
from spike.model.serialization import from_data
from spike.model.traces import Given, Seen, Trace, Variant
from spike.room.instrument import Instrument, Preparation, RunContext, with_script


@frozen
class Budget:
    """A shared run is found by its repr, which therefore leaves out times and what the tree decides."""

    times: int  # that each variant runs
    limit: float = field(repr=False)  # in seconds, for one of those runs
    seconds: float = field(repr=False)  # after which no more begin


@frozen
class InputVarier(Instrument):
    """With no `variants`, each of `keys` runs as it is written, and its inputs are recorded."""

    tests: Scripts = field(repr=False)
    keys: Sequence[str]
    variants: Sequence[Variant] | None
    budget: Budget
    lines: Mapping[str, list[int]] = field(default_factory=dict)  # to note whether a Python test reaches one

    def prepare(self, context: RunContext) -> Preparation:
        variants: dict[str, list[object]] = {}
        for each in self.variants or ():
            inputs = [(given.site, given.turn, given.value) for given in each.inputs]
            variants.setdefault(each.test, []).append((each.number, inputs))
        orders = vars(self.budget) | {
            "events": str(context.folder / "nearby.jsonl"),
            "root": str(context.root),
            "temporary": str(context.folder / "t"),
            "tests": self.keys,
            "variants": None if self.variants is None else variants,
            "lines": {f"{context.root}/{path}": numbers for path, numbers in self.lines.items()},
        }
        if all(path.endswith(".py") for path in self.tests.rewritten):
            return Preparation({"spike_nearby": orders}, self.tests.rewritten)
        (file := context.folder / "nearby.json").write_text(json.dumps(orders))
        rewritten = self.tests.rewritten.items()
        return Preparation({}, {path: with_script(path, source, "spike_nearby.js", file) for path, source in rewritten})

    def read(self, context: RunContext, results: Results) -> None:
        for written in json_lines(context.folder / "nearby.jsonl"):
            with suppress(ValueError, IndexError, KeyError):
                event = json.loads(context.masker.text(json.dumps(written)))
                if "test" in event:
                    results.traces.append(from_data(Trace, written))
                elif "assertion" in event:
                    results.traces[-1].events.append(from_data(Seen, event))
                elif "site" in event:
                    results.traces[-1].events += [from_data(Given, event)] * (event["site"] in self.tests.sites)
                else:
                    ended, trace = from_data(Trace, {"test": "", "variant": 0} | event), results.traces[-1]
                    trace.error, trace.seconds, trace.reached = ended.error, ended.seconds, ended.reached


@frozen
class CopyRunner(Instrument):
    tests: Copies = field(repr=False)
    paths: Sequence[str]
    variants: Sequence[Variant]
    budget: Budget

    def prepare(self, context: RunContext) -> Preparation:
        names = [self.tests.name(variant) for variant in self.variants]
        orders = vars(self.budget) | {"events": str(context.folder / "nearby.jsonl"), "copies": names}
        files = self.tests.files(self.variants, {path: context.read(path) for path in self.paths})
        return Preparation({"spike_copies": orders}, files)

    def read(self, context: RunContext, results: Results) -> None:
        variants = {self.tests.name(variant): variant for variant in self.variants}
        for event in json_lines(context.folder / "nearby.jsonl"):
            if (variant := variants.get(str(event.get("copy")))) and isinstance(event.get("status"), int):
                output = re.sub(r"0x[0-9a-f]+", "_", context.masker.text(str(event.get("output"))))
                results.traces.append(self.tests.trace(variant, event["status"], output))
