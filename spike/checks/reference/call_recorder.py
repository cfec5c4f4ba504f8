"""Notes what some Python functions return to the calls that the tests make."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress

from tree_sitter import Node

from spike.languages.runners.probe_events import json_lines
from spike.languages.syntax.trees import FUNCTIONS, ancestors, field, parse, walk
from spike.languages.watching.instrument import inserted
from spike.model.frozen import frozen
from spike.model.runs import Results
from spike.model.serialization import from_data
from spike.model.traces import Call, Return
from spike.room.instrument import Instrument, Preparation, RunContext


@frozen
class CallRecorder(Instrument):
    functions: Mapping[str, list[str]]  # by file, as `functions_in` names them

    def prepare(self, context: RunContext) -> Preparation:
        files = {}
        for path, names in self.functions.items():
            source = context.read(path)
            own = ((name, node) for name, node in functions_in(path, source) if name in names)
            marks = [(n, f"@_spike_recorded_({json.dumps(name)})\n{_indent(source, n)}", "") for name, n in own]
            files[path] = inserted(source, marks)
        return Preparation({"spike_calls": {"events": str(context.folder / "calls.jsonl")}}, files)

    def read(self, context: RunContext, results: Results) -> None:
        for written in json_lines(context.folder / "calls.jsonl"):
            with suppress(ValueError):
                event = json.loads(context.masker.text(json.dumps(written)))
                results.calls[from_data(Call, event)] = from_data(Return, event)


def functions_in(path: str, source: bytes | None) -> Iterator[tuple[str, Node]]:
    """Each with its dotted name. Not generators and coroutines, whose results come later."""
    root = parse(path, source)
    for node in (node for node in (walk(root) if root else ()) if node.type == "function_definition"):
        own = walk(node, lambda inner: inner.type not in FUNCTIONS)
        if not any(each.type in ("yield", "async") for each in own):
            owners = (each for each in (node, *ancestors(node)) if each.type.endswith("_definition"))
            yield ".".join(reversed([name for each in owners if (name := field(each, "name"))])), node


def _indent(source: bytes, node: Node) -> str:
    return source[node.start_byte - node.start_point[1] : node.start_byte].decode(errors="replace")
