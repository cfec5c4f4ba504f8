"""The coding agents for which spike has hooks, with one adapter for each.

The pre-tool hook imports this package on every edit, so nothing that it reaches may import `typing`.
"""

from spike.hooks.agents.base import Agent, Json
from spike.hooks.agents.claude import Claude
from spike.hooks.agents.codex import Codex
from spike.hooks.agents.cursor import Cursor
from spike.hooks.agents.gemini import Gemini

AGENTS = {"claude": Claude(), "codex": Codex(), "cursor": Cursor(), "gemini": Gemini()}


def agent_for(name: str, payload: Json) -> Agent:
    """Find the agent that fired the hook which was installed for `name`. Cursor can load Claude Code's hooks too."""
    if "cursor_version" in payload:
        return AGENTS["cursor"]
    return AGENTS[name]
