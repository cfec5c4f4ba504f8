"""The turns, tokens and cost that an agent reports in its JSON output. No rule reads them, since they are unchecked."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from spike.evidence.bundle.reading import AgentUsage
from spike.model.text import one_line
from spike.system.json_values import list_at, table_at

Event = dict[str, Any]

_LARGEST = 1e10
_MOST_DENIALS = 200
_INPUT_KEYS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_CAMEL_INPUT_KEYS = ("inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens")


def read_usage(output: bytes) -> AgentUsage:
    events = list(_events(output.decode(errors="replace")))
    for event in reversed(events):
        if isinstance(event.get("stats"), dict) and event.get("type") in (None, "result"):
            return _gemini(event)
        if event.get("type") == "result":
            return _claude_or_cursor(event)
    if turns := [event for event in events if event.get("type") in ("turn.completed", "turn.failed")]:
        return _codex(turns)
    return _unfinished_stream(events)


def _events(text: str) -> Iterator[Event]:
    """The first JSON value on each line, and each object that is indented over many."""
    lines = text.split("\n")
    opened = None
    for index, line in enumerate(lines):
        if line.rstrip().endswith("{") and not line[0].isspace():
            opened = index
        elif line.startswith("}") and opened is not None:
            yield from _objects("\n".join(lines[opened : index + 1]))
            opened = None
        else:
            yield from _objects(line)


def _objects(text: str) -> list[Event]:
    start = re.search(r'\[?\{\s*"', text)
    try:
        value = json.JSONDecoder(strict=False).raw_decode(text, start.start())[0] if start else []
    except (ValueError, RecursionError):
        return []
    return _tables(value if isinstance(value, list) else [value])


def _claude_or_cursor(result: Event) -> AgentUsage:
    # modelUsage covers subagents too; usage is the main loop alone.
    usages = _tables(table_at(result, "modelUsage").values()) or [table_at(result, "usage")]
    denials = _tables(list_at(result, "permission_denials"))
    cost = _amount(result.get("total_cost_usd"))
    return AgentUsage(
        turns=_total([result], "num_turns"),
        input_tokens=_total(usages, *_INPUT_KEYS, *_CAMEL_INPUT_KEYS),
        output_tokens=_total(usages, "output_tokens", "outputTokens"),
        cost_usd=None if cost is None else float(cost),
        stop_reason=_words(result.get("terminal_reason")) or _words(result.get("subtype")),
        permission_denials=[*map(_denial, denials[:_MOST_DENIALS])],
    )


def _denial(denial: Event) -> str:
    given = table_at(denial, "tool_input")
    target = next(filter(None, (_words(given.get(key)) for key in ("file_path", "notebook_path", "command"))), None)
    tool = _words(denial.get("tool_name")) or "a tool"
    return f"{tool}: {target}" if target else tool


def _codex(turns: list[Event]) -> AgentUsage:
    usages = [table_at(turn, "usage") for turn in turns]
    ending = turns[-1]["type"].removeprefix("turn.")
    return AgentUsage(len(turns), _total(usages, "input_tokens"), _total(usages, "output_tokens"), stop_reason=ending)


def _gemini(result: Event) -> AgentUsage:
    stats = result["stats"]
    ending = _words(table_at(result, "error").get("type")) or _words(result.get("status"))
    if result.get("type") == "result":
        return AgentUsage(None, _total([stats], "input_tokens"), _total([stats], "output_tokens"), stop_reason=ending)
    models = _tables(table_at(stats, "models").values())
    tokens = [table_at(model, "tokens") for model in models]
    turns = _total([table_at(model, "api") for model in models], "totalRequests")
    return AgentUsage(turns, _total(tokens, "prompt"), _total(tokens, "candidates", "thoughts"), stop_reason=ending)


def _unfinished_stream(events: list[Event]) -> AgentUsage:
    """Claude Code, ended before its result. A message comes once for each of its parts, under one id."""
    messages = (table_at(event, "message") for event in events if event.get("type") == "assistant")
    usages = {message["id"]: table_at(message, "usage") for message in messages if isinstance(message.get("id"), str)}
    return AgentUsage(
        len(usages) or None, _total(usages.values(), *_INPUT_KEYS), _total(usages.values(), "output_tokens")
    )


def _tables(values: Iterable[object]) -> list[Event]:
    return [value for value in values if isinstance(value, dict)]


def _amount(value: object) -> float | None:
    return value if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < _LARGEST else None


def _total(tables: Iterable[Event], *keys: str) -> int | None:
    amounts = (_amount(table.get(key)) for table in tables for key in keys)
    counts = [int(amount) for amount in amounts if amount is not None and amount == int(amount)]
    return sum(counts) if counts and sum(counts) < _LARGEST else None


def _words(value: object) -> str | None:
    return one_line(value) or None if isinstance(value, str) else None
