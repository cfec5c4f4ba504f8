"""The adapter for Gemini CLI."""

from spike.hooks.agents.base import Agent, Edit, Json, file_edits, first_text
from spike.system.json_values import table_at

# Gemini takes any exit code above 1 for a refusal, so if spike could not start (127) it could never go on.
_FAIL_OPEN = " || exit 1"


class Gemini(Agent):
    """Gemini CLI, which has its own names for events and tools, and counts timeouts in milliseconds."""

    title = "Gemini CLI"
    settings_file = ".gemini/settings.json"
    instruction_files = ("GEMINI.md",)
    edit_tools = ("write_file", "replace")
    shell_tool = "run_shell_command"
    folder_keys = ("dir_path",)
    project_variable = "GEMINI_PROJECT_DIR"
    stop_event = "AfterAgent"
    pre_tool_event = "BeforeTool"
    timeout_units_per_second = 1000

    def settings(self, stop: str, pre_tool: str) -> Json:
        return super().settings(stop + _FAIL_OPEN, pre_tool + _FAIL_OPEN)

    def still_to_do(self, settings: Json) -> list[str]:
        steps = []
        if table_at(settings, "hooksConfig").get("enabled") is False:
            steps.append(f"Set hooksConfig.enabled to true in {self.settings_file}.")
        steps.append(
            "Start Gemini CLI in the repository's root and trust the folder, or set GEMINI_CLI_TRUST_WORKSPACE=true."
        )
        return steps

    def edits(self, tool: str, tool_input: Json) -> list[Edit]:
        edits = []
        for path in _possible_paths(first_text(tool_input, "file_path")):
            edits += file_edits(tool_input | {"file_path": path})
        if tool == "replace" and first_text(tool_input, "old_string"):
            for edit in edits:
                edit.searches = True
        return edits

    def deny(self, reason: str) -> Json:
        return {"decision": "deny", "reason": reason}

    def block_stop(self, reason: str) -> Json:
        return self.deny(reason)


def _possible_paths(path: str) -> list[str]:
    """List each way in which Gemini may read a path. It repairs one only after its hooks have seen it."""
    path = path.replace("\0", "")
    readings = [path]
    if path.startswith("@"):
        readings.append(path.removeprefix("@").lstrip("/"))
    if "%" in path or path.startswith("file://"):
        from urllib.parse import unquote

        readings += [unquote(reading.removeprefix("file://")) for reading in readings]
    return readings
