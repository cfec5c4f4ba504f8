"""The instrument that records how each assertion ends, and notes what added code asks of its surroundings.

An instrument is something added to one run of tests. This one puts a probe, a small piece of spike's code, into the
tests' process, and afterwards reads the events that the probe wrote.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from spike.languages import LANGUAGES
from spike.languages.runners.probe_events import json_lines
from spike.languages.watching import watching_of
from spike.languages.watching.orders import Preparation, RunContext, WatchOrders
from spike.model.frozen import frozen
from spike.model.runs import Asserted, Note, Results, Watch
from spike.model.serialization import from_data
from spike.room.instrument import Instrument


@frozen
class AssertionWatcher(Instrument):
    """Fills in `results.watch`, which stays None if no probe wrote its file of events."""

    tests: list[str]  # the files to watch
    added: Mapping[str, frozenset[int]]  # the numbers of the added lines, by file
    hide: bool = False  # hide from those lines whatever would give the test runner away

    def prepare(self, context: RunContext) -> Preparation:
        orders = WatchOrders(_events_file(context), self.tests, self.added, self.hide)
        return Preparation.joined([language.watching.prepare_watching(context, orders) for language in LANGUAGES])

    def read(self, context: RunContext, results: Results) -> None:
        if not _events_file(context).exists():
            return
        records: dict[str, Asserted | Note] = {}
        is_cut_short = False
        for event in json_lines(_events_file(context)):
            if event.get("kind") == "cut-short":
                is_cut_short = True
                continue
            with suppress(ValueError):  # the project's code can write to the file too
                stored = _as_stored(event, context)
                # Of events that are alike, the last is kept, since the order shows which assertion failed last.
                records.pop(stored, None)
                data = json.loads(stored)
                records[stored] = from_data(Note, data) if "kind" in data else from_data(Asserted, data)
        results.watch = Watch(
            assertions=[record for record in records.values() if isinstance(record, Asserted)],
            notes=[record for record in records.values() if isinstance(record, Note)],
            is_cut_short=is_cut_short,
        )


def _events_file(context: RunContext) -> Path:
    return context.folder / "watch.jsonl"


def _as_stored(event: dict[str, Any], context: RunContext) -> str:
    """Write an event as JSON, with its operands in their stored form, its file relative, and secrets masked."""
    if "kind" not in event:  # only a note has a kind, so this is the report of an assertion
        run = from_data(Asserted, event)
        stored_operand = watching_of(run.file).stored_operand
        values = {comparison: list(map(stored_operand, operands)) for comparison, operands in run.values.items()}
        event = event | {"values": values}
    return context.masker.text(json.dumps(event).replace(f'"file": "{context.root}/', '"file": "'))
