"""Coding agents. The pre-tool hook imports this on every edit, so nothing that it reaches imports typing."""

from spike.hooks.agents.claude import Claude
from spike.hooks.agents.codex import Codex
from spike.hooks.agents.cursor import Cursor
from spike.hooks.agents.gemini import Gemini

AGENTS = {"claude": Claude(), "codex": Codex(), "cursor": Cursor(), "gemini": Gemini()}
