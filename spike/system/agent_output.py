"""Reading what an agent printed: its transcript, its last words, and the turns, tokens and cost that it reports.

No rule reads those figures, since they are unchecked.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from spike.model.agent_record import AgentRecord, AgentUsage
from spike.model.frozen import frozen
from spike.model.limits import MIB
from spike.model.masking import Masker
from spike.model.text import last_lines, one_line
from spike.system.json_values import list_at, table_at
from spike.system.output import Capture
from spike.system.processes import Finished

JsonObject = dict[str, Any]

TRANSCRIPT_BYTES = 4 * MIB  # of a long stdout, this much is kept from its start and as much from its end
_LAST_LINES = 5
_TOO_LARGE = 1e10  # no real count or cost reaches this
_MOST_DENIALS = 200
_INPUT_KEYS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_CAMEL_CASE_INPUT_KEYS = ("inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens")
_JSON_START = r'\[?\{\s*"'  # of an object or a list of objects, as in `{"` or `[{ "`


@frozen
class AgentOutcome:
    """How an agent's process ended, and what it printed. Each `masker` hides secrets and this machine's paths."""

    command: list[str]
    finished: Finished
    stdout: Capture
    stderr: Capture
    refused_hosts: list[str]  # those that it tried to reach from the sandbox

    def record(self, masker: Masker) -> AgentRecord:
        """Make the record that the evidence keeps."""
        return AgentRecord(
            command=[masker.text(word) for word in self.command],
            exit=self.finished.exit,
            seconds=self.finished.seconds,
            stopped=self.finished.stopped,
            account=read_usage(self.stdout.kept(masker)),
        )

    def transcript(self, masker: Masker) -> bytes:
        """Give its stdout, and then its stderr."""
        transcript = self.stdout.kept(masker)
        if self.stderr.size:
            transcript += b"\n[stderr]\n" + self.stderr.kept(masker)
        return transcript

    def last_words(self, masker: Masker) -> str:
        """Give its last message in JSON, or else the last lines of its stdout and then those of its stderr."""
        stdout = self.stdout.kept(masker)
        stderr = self.stderr.kept(masker)
        endings = [last_lines(stdout, 1 if stderr.strip() else _LAST_LINES), last_lines(stderr, _LAST_LINES)]
        return _last_message(stdout) or _last_message(stderr) or "\n".join(filter(None, endings))


def read_usage(output: bytes) -> AgentUsage:
    """Read an agent's stdout, telling from the shape of its events which agent wrote it."""
    events = list(_events_in(output.decode(errors="replace")))
    for event in reversed(events):
        if isinstance(event.get("stats"), dict) and event.get("type") in (None, "result"):
            return _gemini_usage(event)
        if event.get("type") == "result":
            return _claude_or_cursor_usage(event)
    codex_turns = [event for event in events if event.get("type") in ("turn.completed", "turn.failed")]
    if codex_turns:
        return _codex_usage(codex_turns)
    return _unfinished_claude_usage(events)


def _last_message(output: bytes) -> str | None:
    """Find the text of the last JSON event that reports an error or gives an answer."""
    for event in reversed(list(_events_in(output.decode(errors="replace")))):
        errors = [error for error in list_at(event, "errors") if isinstance(error, str)]
        message = (
            _error_message(event)
            or one_line("; ".join(errors))
            or _first_text(event, "result", "response")
            or _first_text(table_at(event, "item"), "text")
        )
        if message:
            return message
    return None


def _error_message(event: JsonObject) -> str | None:
    """Give the message of an event's error. Where that is the server's whole reply, give the message within it."""
    error = table_at(event, "error")
    message = error.get("message")
    replies = _first_objects_in(message) if isinstance(message, str) and message.startswith(("{", "[")) else []
    within = _first_text(table_at(replies[0], "error"), "message") if replies else None
    return within or _first_text(error, "message")


def _events_in(text: str) -> Iterator[JsonObject]:
    """Yield the first JSON value on each line, and each object that is indented over many lines."""
    lines = text.split("\n")
    first_line_of_object = None
    for index, line in enumerate(lines):
        if line.rstrip().endswith("{") and not line[0].isspace():
            first_line_of_object = index
        elif line.startswith("}") and first_line_of_object is not None:
            yield from _first_objects_in("\n".join(lines[first_line_of_object : index + 1]))
            first_line_of_object = None
        else:
            yield from _first_objects_in(line)


def _first_objects_in(text: str) -> list[JsonObject]:
    """Parse the first object, or list of objects, whatever text stands around it."""
    start = re.search(_JSON_START, text)
    if start is None:
        return []
    try:
        value, _end = json.JSONDecoder(strict=False).raw_decode(text, start.start())
    except (ValueError, RecursionError):
        return []
    return _objects_among(value) if isinstance(value, list) else [value]


def _claude_or_cursor_usage(result: JsonObject) -> AgentUsage:
    # `modelUsage` covers subagents too, and `usage` the main loop alone.
    usages = _objects_among(table_at(result, "modelUsage").values())
    if not usages:
        usages = [table_at(result, "usage")]
    denials = _objects_among(list_at(result, "permission_denials"))
    cost = _as_amount(result.get("total_cost_usd"))
    return AgentUsage(
        turns=_sum_of_counts([result], "num_turns"),
        input_tokens=_sum_of_counts(usages, *_INPUT_KEYS, *_CAMEL_CASE_INPUT_KEYS),
        output_tokens=_sum_of_counts(usages, "output_tokens", "outputTokens"),
        cost_usd=None if cost is None else float(cost),
        stop_reason=_first_text(result, "terminal_reason", "subtype"),
        permission_denials=[_describe_denial(denial) for denial in denials[:_MOST_DENIALS]],
    )


def _describe_denial(denial: JsonObject) -> str:
    """Name a tool call that was refused, as in `Edit: tests/test_a.py`."""
    tool = _first_text(denial, "tool_name") or "a tool"
    target = _first_text(table_at(denial, "tool_input"), "file_path", "notebook_path", "command")
    return f"{tool}: {target}" if target else tool


def _codex_usage(turns: list[JsonObject]) -> AgentUsage:
    usages = [table_at(turn, "usage") for turn in turns]
    return AgentUsage(
        turns=len(turns),
        input_tokens=_sum_of_counts(usages, "input_tokens"),
        output_tokens=_sum_of_counts(usages, "output_tokens"),
        stop_reason=turns[-1]["type"].removeprefix("turn."),
    )


def _gemini_usage(result: JsonObject) -> AgentUsage:
    """Read the last event of Gemini's stream, or else the single object that it prints with no `type`."""
    stats = result["stats"]
    stop_reason = _first_text(table_at(result, "error"), "type") or _first_text(result, "status")
    if result.get("type") == "result":
        return AgentUsage(
            input_tokens=_sum_of_counts([stats], "input_tokens"),
            output_tokens=_sum_of_counts([stats], "output_tokens"),
            stop_reason=stop_reason,
        )
    models = _objects_among(table_at(stats, "models").values())
    tokens = [table_at(model, "tokens") for model in models]
    return AgentUsage(
        turns=_sum_of_counts([table_at(model, "api") for model in models], "totalRequests"),
        input_tokens=_sum_of_counts(tokens, "prompt"),
        output_tokens=_sum_of_counts(tokens, "candidates", "thoughts"),
        stop_reason=stop_reason,
    )


def _unfinished_claude_usage(events: list[JsonObject]) -> AgentUsage:
    """Add up the messages of a Claude Code that was ended before its result."""
    usage_by_id = {}  # a message comes once for each of its parts, under one id
    for event in events:
        message = table_at(event, "message")
        if event.get("type") == "assistant" and isinstance(message.get("id"), str):
            usage_by_id[message["id"]] = table_at(message, "usage")
    return AgentUsage(
        turns=len(usage_by_id) or None,
        input_tokens=_sum_of_counts(usage_by_id.values(), *_INPUT_KEYS),
        output_tokens=_sum_of_counts(usage_by_id.values(), "output_tokens"),
    )


def _objects_among(values: Iterable[object]) -> list[JsonObject]:
    return [value for value in values if isinstance(value, dict)]


def _as_amount(value: object) -> float | None:
    """Give a value that could be a count or a cost, and None for any other."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value if 0 <= value < _TOO_LARGE else None


def _sum_of_counts(objects: Iterable[JsonObject], *keys: str) -> int | None:
    """Add up the whole numbers under these keys of all the objects. Give None if there are none, or far too many."""
    counts = []
    for json_object in objects:
        for key in keys:
            amount = _as_amount(json_object.get(key))
            if amount is not None and amount == int(amount):
                counts.append(int(amount))
    if not counts or sum(counts) >= _TOO_LARGE:
        return None
    return sum(counts)


def _first_text(json_object: JsonObject, *keys: str) -> str | None:
    """Give the text under the first of these keys that holds any, made into one short line."""
    for key in keys:
        value = json_object.get(key)
        if isinstance(value, str) and (line := one_line(value)):
            return line
    return None
