"""Claude Code."""

import os

from spike.hooks.agents.base import Agent
from spike.hooks.agents.calls import Json, Session, ToolCall, file_edit, table_at, text_at

_EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")


class Claude(Agent):
    title = "Claude Code"
    settings_file = ".claude/settings.json"
    instruction_files = ("CLAUDE.md",)
    fallback_files = ("AGENTS.md", ".claude/AGENTS.md")
    tools = (*_EDIT_TOOLS, "Bash")

    def still_to_do(self, settings: Json) -> list[str]:
        switch = [f"Take disableAllHooks out of {self.settings_file}."] if settings.get("disableAllHooks") else []
        return [*switch, "Start a new Claude Code session in the repository's root, without --bare."]

    def session(self, payload: Json) -> Session:
        folders = [text_at(payload, "cwd"), os.environ.get("CLAUDE_PROJECT_DIR", "")]
        return Session(text_at(payload, "session_id"), folders)

    def tool_call(self, payload: Json) -> ToolCall:
        tool, given = text_at(payload, "tool_name"), table_at(payload, "tool_input")
        if tool == "Bash":
            return ToolCall(command=text_at(given, "command"))
        return file_edit(given) if tool in _EDIT_TOOLS else ToolCall()
