"""`spike hook AGENT EVENT`. Agents read exit 2 as "block", so only the reply on stdout ever holds one back."""

import json
import os
import sys

from spike.hooks.agents import AGENTS, agent_for
from spike.hooks.agents.base import Agent, Json


def run_hook(arguments: list[str]) -> int:
    if len(arguments) != 2 or arguments[0] not in AGENTS or arguments[1] not in ("stop", "pre-tool"):
        from spike.model.errors import USAGE

        _send(2, f"spike: A hook needs an agent and an event; run `spike hook {'|'.join(AGENTS)} stop|pre-tool`.")
        return USAGE
    payload, stops = _payload(), arguments[1] == "stop"
    agent = agent_for(arguments[0], payload)
    try:
        reply = (_stop if stops else _pre_tool)(agent, payload)
    except (Exception, KeyboardInterrupt) as error:
        notice = f"spike: the {arguments[1]} hook could not check, and let the agent go. {_explained(error)}"
        _send(2, notice)
        reply = agent.allow_stop(notice) if stops else agent.neutral_reply
    if reply is not None:
        _send(1, json.dumps(reply))
    return 0


def _pre_tool(agent: Agent, payload: Json) -> Json | None:
    from spike.hooks.guard import denial_reason

    reason = denial_reason(agent.session(payload), agent.tool_call(payload))
    return agent.deny(reason.encode(errors="replace").decode()) if reason else agent.neutral_reply


def _stop(agent: Agent, payload: Json) -> Json | None:
    from spike.hooks.open_spike import open_spikes

    session = agent.session(payload)
    if session.interrupted or not (spikes := open_spikes(session.folders)):
        return None
    import signal
    from pathlib import Path

    from spike.hooks.stop import on_stop
    from spike.system.descendants import nothing_outliving_a_kill

    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)  # so that a hook that is timed out ends its tests
    with nothing_outliving_a_kill():
        answer = on_stop(Path(spikes[0].root), session)
    return agent.block_stop(answer.message) if answer.blocks else agent.allow_stop(answer.message)


def _payload() -> Json:
    """One that cannot be read is empty: the stop hook can still work from its own folder."""
    try:
        payload = None if os.isatty(0) else json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape"))
    except (ValueError, RecursionError, OSError, AttributeError):
        return {}
    return payload if isinstance(payload, dict) else {}


def _explained(error: BaseException) -> str:
    from spike.model.errors import SpikeError
    from spike.model.text import one_line

    if isinstance(error, KeyboardInterrupt):
        return "It was interrupted; run `spike verify`."
    if isinstance(error, SpikeError):
        return one_line(str(error), 600)
    if os.environ.get("SPIKE_DEBUG"):
        import traceback

        traceback.print_exception(error)
    return f"Run `spike status` to look into this: {one_line(repr(error), 600)}"


def _send(descriptor: int, line: str) -> None:
    try:
        with open(descriptor, "wb", closefd=False) as stream:
            stream.write(line.encode(errors="replace") + b"\n")
    except OSError:
        pass  # the agent has gone
