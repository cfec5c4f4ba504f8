"""The instrument that notes what some functions return to the calls that the tests make.

An instrument is something added to one run of tests: it prepares the run, and afterwards reads what it recorded.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from spike.languages import LANGUAGES
from spike.languages.runners.probe_events import json_lines
from spike.languages.syntax import syntax_or_default
from spike.languages.watching.orders import Preparation, RunContext
from spike.model.frozen import frozen
from spike.model.runs import Results
from spike.model.serialization import from_data
from spike.model.traces import Call, Return
from spike.room.instrument import Instrument


@frozen
class CallRecorder(Instrument):
    """Records the calls of `functions` in `results.calls`."""

    functions: Mapping[str, list[str]]  # by file, as `Syntax.changed_functions` names them

    def prepare(self, context: RunContext) -> Preparation:
        marked_files = {
            path: syntax_or_default(path).with_calls_recorded(path, context.read(path), names)
            for path, names in self.functions.items()
        }
        probes = [language.watching.prepare_recording(_events_file(context)) for language in LANGUAGES]
        return Preparation.joined([*probes, Preparation(files=marked_files)])

    def read(self, context: RunContext, results: Results) -> None:
        for event in json_lines(_events_file(context)):
            with suppress(ValueError):  # the project's code can write to the file too
                masked = json.loads(context.masker.text(json.dumps(event)))
                results.calls[from_data(Call, masked)] = from_data(Return, masked)


def _events_file(context: RunContext) -> Path:
    return context.folder / "calls.jsonl"
