"""The adapter for Claude Code."""

from spike.hooks.agents.base import Agent, Json


class Claude(Agent):
    """Claude Code, whose payloads and replies are the defaults of `Agent`."""

    title = "Claude Code"
    settings_file = ".claude/settings.json"
    instruction_files = ("CLAUDE.md",)
    fallback_files = ("AGENTS.md", ".claude/AGENTS.md")
    edit_tools = ("Edit", "MultiEdit", "Write", "NotebookEdit")
    project_variable = "CLAUDE_PROJECT_DIR"

    def still_to_do(self, settings: Json) -> list[str]:
        steps = []
        if settings.get("disableAllHooks"):
            steps.append(f"Take disableAllHooks out of {self.settings_file}.")
        steps.append("Start a new Claude Code session in the repository's root, without --bare.")
        return steps
