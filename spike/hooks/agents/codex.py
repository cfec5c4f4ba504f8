"""Codex. Its schemas reject any key that they do not know."""

from spike.hooks.agents.base import Agent
from spike.hooks.agents.calls import Json, Session, ToolCall, table_at, text_at
from spike.hooks.agents.patches import edits_in_patch


class Codex(Agent):
    title = "Codex"
    settings_file = ".codex/hooks.json"
    instruction_files = ("AGENTS.override.md", "AGENTS.md")
    hooks_in_main_checkout = True
    tools = ("apply_patch", "Bash")

    def still_to_do(self, settings: Json) -> list[str]:
        return [
            "Start Codex here, trust the project, then trust both hooks in /hooks: until then it skips them.",
            "Unattended, give `codex exec` --dangerously-bypass-hook-trust instead.",
        ]

    def session(self, payload: Json) -> Session:
        return Session(text_at(payload, "session_id"), [text_at(payload, "cwd")])

    def tool_call(self, payload: Json) -> ToolCall:
        tool, given = text_at(payload, "tool_name"), table_at(payload, "tool_input")
        if tool == "Bash":
            return ToolCall(command=text_at(given, "command"))  # its `workdir` comes as the payload's `cwd`
        return ToolCall(edits_in_patch(text_at(given, "command"))) if tool == "apply_patch" else ToolCall()
