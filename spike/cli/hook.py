"""`spike hook AGENT EVENT`, which an agent runs before a tool call and when it wants to stop.

Agents read exit code 2 as "block", so that is never used: only the JSON reply on stdout can hold an agent back. The
pre-tool hook runs before every edit, so each function imports what only it needs.
"""

import json
import os
import sys

from spike.hooks.agents import AGENTS, agent_for
from spike.hooks.agents.base import Agent, Json

_EVENTS = ("stop", "pre-tool")
_STDIN = 0
_STDOUT = 1
_STDERR = 2
_ERROR_WIDTH = 600


def run_hook(arguments: list[str]) -> int:
    """Read the agent's payload from stdin and print the reply. A hook that fails lets the agent go on."""
    if len(arguments) != 2 or arguments[0] not in AGENTS or arguments[1] not in _EVENTS:
        from spike.model.errors import USAGE

        usage = f"spike hook {'|'.join(AGENTS)} {'|'.join(_EVENTS)}"
        _send(_STDERR, f"spike: A hook needs an agent and an event; run `{usage}`.")
        return USAGE

    agent_name, event = arguments
    payload = _read_payload()
    agent = agent_for(agent_name, payload)
    try:
        reply = _stop_reply(agent, payload) if event == "stop" else _pre_tool_reply(agent, payload)
    except (Exception, KeyboardInterrupt) as error:
        notice = f"spike: the {event} hook could not check, and let the agent go. {_explained(error)}"
        _send(_STDERR, notice)
        reply = agent.allow_stop(notice) if event == "stop" else agent.neutral_reply
    if reply is not None:
        _send(_STDOUT, json.dumps(reply))
    return 0


def _pre_tool_reply(agent: Agent, payload: Json) -> Json | None:
    from spike.hooks.guard import denial_reason

    reason = denial_reason(agent.session(payload), agent.tool_call(payload))
    if not reason:
        return agent.neutral_reply
    # The reason may name a file whose name is not UTF-8.
    return agent.deny(reason.encode(errors="replace").decode())


def _stop_reply(agent: Agent, payload: Json) -> Json | None:
    from spike.hooks.open_spike import open_spikes

    session = agent.session(payload)
    if session.interrupted:
        return None
    spikes = open_spikes(session.folders)
    if not spikes:
        return None

    import signal
    from pathlib import Path

    from spike.hooks.stop import on_stop
    from spike.system.descendants import nothing_outliving_a_kill

    # These act like Ctrl-C, so that a hook that is timed out ends its tests.
    for signal_number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(signal_number, signal.default_int_handler)
    with nothing_outliving_a_kill():
        decision = on_stop(Path(spikes[0].root), session)
    if decision.blocks:
        return agent.block_stop(decision.message)
    return agent.allow_stop(decision.message)


def _read_payload() -> Json:
    """Read the JSON on stdin. What cannot be read counts as empty, since the stop hook can work from its own folder."""
    try:
        if os.isatty(_STDIN):
            return {}
        payload = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape"))
    except (ValueError, RecursionError, OSError, AttributeError):
        return {}
    return payload if isinstance(payload, dict) else {}


def _explained(error: BaseException) -> str:
    """Say in one line what went wrong in a hook, and what to do next."""
    from spike.model.errors import SpikeError
    from spike.model.text import one_line

    if isinstance(error, KeyboardInterrupt):
        return "It was interrupted; run `spike verify`."
    if isinstance(error, SpikeError):
        return one_line(str(error), _ERROR_WIDTH)
    if os.environ.get("SPIKE_DEBUG"):
        import traceback

        traceback.print_exception(error)
    return f"Run `spike status` to look into this: {one_line(repr(error), _ERROR_WIDTH)}"


def _send(descriptor: int, line: str) -> None:
    try:
        with open(descriptor, "wb", closefd=False) as stream:
            stream.write(line.encode(errors="replace") + b"\n")
    except OSError:
        pass  # the agent has gone
