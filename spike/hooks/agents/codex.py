"""Codex. Its schemas reject any key that they do not know."""

from spike.hooks.agents.calls import (
    PRE_TOOL_SECONDS,
    STOP_SECONDS,
    ClaudeStyleReplies,
    Json,
    Session,
    ToolCall,
    nested_hook,
    table_at,
    text_at,
)
from spike.hooks.agents.patches import edits_in_patch


class Codex(ClaudeStyleReplies):
    title = "Codex"
    settings_file = ".codex/hooks.json"
    instruction_files: tuple[str, ...] = ("AGENTS.override.md", "AGENTS.md")

    def settings(self, stop: str, pre_tool: str) -> Json:
        guard = nested_hook(pre_tool, PRE_TOOL_SECONDS, ("apply_patch", "Bash"))
        return {"hooks": {"Stop": nested_hook(stop, STOP_SECONDS), "PreToolUse": guard}}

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
            return ToolCall(command=text_at(given, "command"), folder=text_at(given, "workdir"))
        return ToolCall(edits_in_patch(text_at(given, "command"))) if tool == "apply_patch" else ToolCall()
