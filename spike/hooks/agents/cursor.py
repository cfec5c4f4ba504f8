"""The adapter for Cursor."""

import os

from spike.hooks.agents.base import PRE_TOOL_SECONDS, STOP_SECONDS, Agent, Edit, Json, Session, file_edits, first_text
from spike.system.json_values import list_at


class Cursor(Agent):
    """Cursor, which has settings, payloads and replies of its own."""

    title = "Cursor"
    settings_file = ".cursor/hooks.json"
    instruction_files = ("AGENTS.md",)
    edit_tools = ("Write", "Delete")
    shell_tool = "Shell"
    folder_keys = ("working_directory", "cwd")

    def __init__(self) -> None:
        # Cursor takes silence for a hook that failed, and may then block the call.
        self.neutral_reply = {}

    def settings(self, stop: str, pre_tool: str) -> Json:
        # Cursor's own limit of five follow-ups would end a spike that is still making progress.
        on_stop = {"command": stop, "timeout": STOP_SECONDS, "loop_limit": None}
        before_tool = {"command": pre_tool, "matcher": self.matcher, "timeout": PRE_TOOL_SECONDS}
        return {"version": 1, "hooks": {"stop": [on_stop], "preToolUse": [before_tool]}}

    def still_to_do(self, settings: Json) -> list[str]:
        return ["Open the repository's root in Cursor and trust the workspace."]

    def session(self, payload: Json) -> Session:
        roots = [root for root in list_at(payload, "workspace_roots") if isinstance(root, str)]
        folders = [first_text(payload, "cwd"), *roots, os.environ.get("CURSOR_PROJECT_DIR", "")]
        interrupted = first_text(payload, "status") in ("aborted", "error")
        return Session(first_text(payload, "conversation_id"), folders, interrupted)

    def edits(self, tool: str, tool_input: Json) -> list[Edit]:
        return file_edits(tool_input, removes=tool == "Delete")

    def deny(self, reason: str) -> Json:
        return {"permission": "deny", "agent_message": reason, "user_message": reason}

    def block_stop(self, reason: str) -> Json:
        return {"followup_message": reason}

    def allow_stop(self, notice: str) -> Json:
        # The only message that Cursor takes would go to the agent, and set it working again.
        return {}
