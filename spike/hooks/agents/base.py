"""The base class of an agent's adapter, and the records into which it reads a hook's payload.

The payload is the JSON that an agent gives a hook on stdin. The stop hook runs when the agent wants to stop, and the
pre-tool hook before each tool call.

The records are plain classes, since `dataclasses` takes too long to import for the pre-tool hook.
"""

import os

from spike.system.json_values import list_at, table_at

# The time limits of the two hooks. The stop hook may run the whole suite, and an agent ignores a hook that times out.
STOP_SECONDS = 3600
PRE_TOOL_SECONDS = 30

Json = dict[str, object]


class Session:
    """One conversation with an agent.

    `folders` are the places where its spike may be. There is at least one, and the first is the agent's current folder.
    `interrupted` means that the agent is stopping because it was aborted or hit an error.
    """

    def __init__(self, name: str, folders: list[str], interrupted: bool = False) -> None:
        self.name = name
        self.interrupted = interrupted
        candidates = dict.fromkeys([*folders, _current_folder()])
        self.folders = [folder for folder in candidates if os.path.isdir(folder)]
        if not self.folders:
            self.folders = ["/"]


class Edit:
    """A file that is about to be written or removed.

    Its new text is known from the whole `content`, or from `replacements` of old text by new, or not at all.
    `searches` means that if there is no file at `path`, the tool takes one whose path ends that way.
    """

    def __init__(
        self,
        path: str,
        content: str | None = None,
        replacements: list[tuple[str, str]] | None = None,
        removes: bool = False,
    ) -> None:
        self.path = path
        self.content = content
        self.replacements = replacements or []
        self.removes = removes
        self.searches = False

    def applied_to(self, text: str) -> str:
        """Work out the file's text after the edit. An edit whose outcome is unknown leaves it as it is."""
        if self.content is not None:
            return self.content
        for old, new in self.replacements:
            text = text.replace(old, new, 1) if old else text + new
        return text


class ToolCall:
    """The edits, or the shell command, that an agent is about to carry out.

    `folder` is where `command` runs, if that is not the agent's current folder.
    """

    def __init__(self, edits: list[Edit] | None = None, command: str = "", folder: str = "") -> None:
        self.edits = edits or []
        self.command = command
        self.folder = folder


class Agent:
    """The adapter for one agent: where its settings lie, what its payloads mean, and how to reply to it.

    The defaults are Claude Code's, whose formats the others took over.
    """

    title: str
    settings_file: str
    instruction_files: tuple[str, ...]  # the agent reads the first that exists; the last is created if none does
    # The files that it reads only while it has no instruction file. An instruction file can import one by `@FILE`.
    fallback_files: tuple[str, ...] = ()
    hooks_in_main_checkout = False  # whether it reads its hooks from there even when it works in a linked worktree
    # The reply to a tool call that spike does not refuse. It is never a yes, which could skip the user's own prompt.
    neutral_reply: Json | None = None
    edit_tools: tuple[str, ...]  # the tools that write a file
    shell_tool = "Bash"
    folder_keys: tuple[str, ...] = ()  # the keys of the shell tool's input that say where the command runs
    project_variable = ""  # the environment variable that names the project's folder
    stop_event = "Stop"
    pre_tool_event = "PreToolUse"
    timeout_units_per_second = 1  # 1000 for an agent whose settings count in milliseconds

    @property
    def matcher(self) -> str:
        """The pattern of the tools before which the pre-tool hook runs."""
        return "|".join((*self.edit_tools, self.shell_tool))

    def settings(self, stop: str, pre_tool: str) -> Json:
        """Build a whole settings file that runs these two shell commands as hooks."""
        on_stop = {"hooks": [self._command_hook(stop, STOP_SECONDS)]}
        before_tool = {"matcher": self.matcher, "hooks": [self._command_hook(pre_tool, PRE_TOOL_SECONDS)]}
        return {"hooks": {self.stop_event: [on_stop], self.pre_tool_event: [before_tool]}}

    def still_to_do(self, settings: Json) -> list[str]:
        """List what the user must do before the hooks in these settings take effect."""
        raise NotImplementedError

    def session(self, payload: Json) -> Session:
        """Read from a hook's payload which conversation this is, and where it works."""
        folders = [first_text(payload, "cwd"), os.environ.get(self.project_variable, "")]
        return Session(first_text(payload, "session_id"), folders)

    def tool_call(self, payload: Json) -> ToolCall:
        """Read from the pre-tool hook's payload what the agent is about to do."""
        tool = first_text(payload, "tool_name")
        tool_input = table_at(payload, "tool_input")
        if tool == self.shell_tool:
            return ToolCall(command=first_text(tool_input, "command"), folder=first_text(tool_input, *self.folder_keys))
        if tool in self.edit_tools:
            return ToolCall(self.edits(tool, tool_input))
        return ToolCall()

    def edits(self, tool: str, tool_input: Json) -> list[Edit]:
        """Read the input of one of `edit_tools`."""
        return file_edits(tool_input)

    def deny(self, reason: str) -> Json:
        """Build the reply that refuses a tool call."""
        decision = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": decision}

    def block_stop(self, reason: str) -> Json:
        """Build the reply that sends the agent back to work."""
        return {"decision": "block", "reason": reason}

    def allow_stop(self, notice: str) -> Json:
        """Build the reply that lets the agent stop, and shows `notice` to the user."""
        return {"systemMessage": notice}

    def _command_hook(self, command: str, seconds: int) -> Json:
        return {"type": "command", "command": command, "timeout": seconds * self.timeout_units_per_second}


def first_text(table: Json, *keys: str) -> str:
    """Give the text under the first of these keys that holds any, or else an empty string."""
    for key in keys:
        value = table.get(key)
        if isinstance(value, str) and value:
            return value
    return ""


def file_edits(tool_input: Json, removes: bool = False) -> list[Edit]:
    """Read the input of a tool that writes one file. The agents spell its keys alike."""
    path = first_text(tool_input, "file_path", "notebook_path", "path")
    if not path:
        return []
    replacements = []
    for part in (tool_input, *list_at(tool_input, "edits")):
        if isinstance(part, dict):
            replacements.append((first_text(part, "old_string"), first_text(part, "new_string")))
    content = tool_input.get("content", tool_input.get("contents"))
    if not isinstance(content, str):
        content = None
    return [Edit(path, content, replacements, removes)]


def _current_folder() -> str:
    try:
        return os.getcwd()
    except OSError:
        return ""
