"""What an agent's adapter provides."""

from typing import Protocol

from spike.hooks.agents.calls import Json, Session, ToolCall


class Agent(Protocol):
    title: str
    settings_file: str
    instruction_files: tuple[str, ...]  # the agent reads the first that exists; the last is created if none does

    def settings(self, stop: str, pre_tool: str) -> Json:
        """A whole settings file that runs these two shell commands."""

    def still_to_do(self, settings: Json) -> list[str]:
        """What the user must do before the hooks in these settings take effect."""

    def session(self, payload: Json) -> Session: ...

    def tool_call(self, payload: Json) -> ToolCall: ...

    def deny(self, reason: str) -> Json:
        """There is no reply for "no objection": an explicit yes would skip the user's own permission prompt."""

    def keep_working(self, reason: str) -> Json: ...

    def let_go(self, notice: str) -> Json:
        """`notice` is for the user."""
