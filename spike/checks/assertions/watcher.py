"""The instrument that hears each assertion, and notes what added code asks of its surroundings."""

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
    """Fills in `results.watch`, which stays None if no probe spoke."""

    tests: list[str]  # the files to watch
    added: Mapping[str, frozenset[int]]  # the numbers of the added lines, by file
    hide: bool = False  # keep the runner's signs from those lines

    def prepare(self, context: RunContext) -> Preparation:
        orders = WatchOrders(_events_file(context), self.tests, self.added, self.hide)
        return Preparation.joined([language.watching.prepare_watching(context, orders) for language in LANGUAGES])

    def read(self, context: RunContext, results: Results) -> None:
        if not _events_file(context).exists():
            return
        records: dict[str, Asserted | Note] = {}
        for event in json_lines(_events_file(context)):
            with suppress(ValueError):  # the project's code can write to the file too
                stored = _as_stored(event, context)
                # Of events that are alike, the last is kept, since the order shows which assertion failed last.
                records.pop(stored, None)
                data = json.loads(stored)
                records[stored] = from_data(Note, data) if "kind" in data else from_data(Asserted, data)
        results.watch = Watch(
            assertions=[record for record in records.values() if isinstance(record, Asserted)],
            notes=[record for record in records.values() if isinstance(record, Note)],
        )


def _events_file(context: RunContext) -> Path:
    return context.folder / "watch.jsonl"


def _as_stored(event: dict[str, Any], context: RunContext) -> str:
    """Write an event as JSON, with its operands in their stored form, its file relative, and secrets masked."""
    if "kind" not in event:
        run = from_data(Asserted, event)
        stored_operand = watching_of(run.file).stored_operand
        values = {comparison: list(map(stored_operand, operands)) for comparison, operands in run.values.items()}
        event = event | {"values": values}
    return context.masker.text(json.dumps(event).replace(f'"file": "{context.root}/', '"file": "'))
