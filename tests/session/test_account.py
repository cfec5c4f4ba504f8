import json

import pytest

from spike.model.agent_record import AgentUsage
from spike.system.agent_output import read_usage

RESULT = {
    "type": "result",
    "subtype": "error_max_turns",
    "num_turns": 7,
    "total_cost_usd": 0.25,
    "usage": {"input_tokens": 1, "output_tokens": 1},
    "modelUsage": {
        "large": {"inputTokens": 100, "cacheReadInputTokens": 900, "outputTokens": 30},
        "small": {"inputTokens": 10, "outputTokens": 3},
    },
    "permission_denials": [{"tool_name": "Edit", "tool_input": {"file_path": "tests/test_a.py"}}],
}
READ = AgentUsage(7, 1010, 33, 0.25, "error_max_turns", ["Edit: tests/test_a.py"])


def lines(*events):
    return "".join(json.dumps(event) + "\n" for event in events).encode()


def said(message_id):
    return {"type": "assistant", "message": {"id": message_id, "usage": {"input_tokens": 5, "output_tokens": 2}}}


@pytest.mark.parametrize(
    "output",
    [
        lines(RESULT),
        lines(said("a"), RESULT),
        lines([said("a"), RESULT]),
        json.dumps(RESULT, indent=2).encode(),
        b"\xff\x00 {\nwarning: " + lines(RESULT).strip() + b" bye\r\n}",
        lines(said("a"))[:30] + b"\n[... cut ...]\n" + lines(said("b"))[20:] + lines(RESULT),
    ],
)
def test_claude_code_result_is_found(output):
    assert read_usage(output) == READ


def test_stream_that_ends_before_its_result_counts_each_message_once():
    assert read_usage(lines(said("a"), said("a"), said("b")) + lines(RESULT)[:50]) == AgentUsage(2, 10, 4)


def test_codex_turns_add_up():
    turn = {"type": "turn.completed", "usage": {"input_tokens": 50, "cached_input_tokens": 40, "output_tokens": 5}}
    assert read_usage(lines(turn, turn, {"type": "turn.failed"})) == AgentUsage(3, 100, 10, stop_reason="failed")


def test_gemini_in_both_formats():
    model = {"api": {"totalRequests": 4}, "tokens": {"prompt": 80, "candidates": 6, "thoughts": 2}}
    whole = json.dumps({"response": "done", "stats": {"models": {"pro": model}}}, indent=2).encode()
    stream = lines({"type": "result", "status": "success", "stats": {"input_tokens": 80, "output_tokens": 6}})
    assert read_usage(whole) == AgentUsage(4, 80, 8)
    assert read_usage(stream) == AgentUsage(None, 80, 6, stop_reason="success")


def test_cursor_gives_only_how_it_ended():
    assert read_usage(lines({"type": "result", "subtype": "success"})) == AgentUsage(stop_reason="success")


@pytest.mark.parametrize("bad", [-1, 1e10, 10**400, float("nan"), float("inf"), True, [3], {"a": 3}, None, " "])
def test_unfit_values_are_left_out(bad):
    usage = {"input_tokens": bad, "output_tokens": bad}
    assert read_usage(lines(dict.fromkeys(RESULT, bad) | {"type": "result", "usage": usage})) == AgentUsage()


@pytest.mark.parametrize("output", [b"", b"all done", b'{"a":' * 100_000, b'{"type": []}'], ids=len)
def test_other_output_gives_an_empty_account(output):
    assert read_usage(output) == AgentUsage()
