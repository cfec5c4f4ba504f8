"""Coding agents. The pre-tool hook imports this on every edit, so nothing that it reaches imports typing."""

from spike.agents.claude import Claude
from spike.agents.codex import Codex
from spike.agents.cursor import Cursor
from spike.agents.gemini import Gemini

TYPE_CHECKING = False
if TYPE_CHECKING:
    from spike.agents.base import Agent

AGENTS: "dict[str, Agent]" = {"claude": Claude(), "codex": Codex(), "cursor": Cursor(), "gemini": Gemini()}
