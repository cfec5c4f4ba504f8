"""Each agent's side of a hook, as its makers document it. Written apart from the adapters, which it checks."""

import json
import re
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Dialect:
    name: str
    settings: str
    instructions: str
    stop_event: str = "Stop"
    tool_event: str = "PreToolUse"
    shell_tool: str = "Bash"
    write_tool: str = "Write"
    timeout_unit: float = 1

    def entries(self, project, event):
        """Every hook of this event, with its matcher."""
        groups = json.loads((project.root / self.settings).read_bytes())["hooks"][event]
        if self.name == "cursor":
            return groups
        return [hook | {"matcher": group.get("matcher")} for group in groups for hook in group["hooks"]]

    def foreign_entry(self):
        hook = {"command": "./lint.sh"}
        return hook if self.name == "cursor" else {"hooks": [hook | {"type": "command"}]}

    def payload(self, event, cwd, session="one"):
        if self.name == "cursor":
            own = {"conversation_id": session, "workspace_roots": [str(cwd)], "cursor_version": "2.4"}
            return own | {"hook_event_name": event, "status": "completed", "loop_count": 1}
        return {"hook_event_name": event, "session_id": session, "cwd": str(cwd), "stop_hook_active": True}

    def shell(self, command):
        return {"tool_name": self.shell_tool, "tool_input": {"command": command}}

    def write(self, path, content="x = 1\n"):
        if self.name == "codex":
            added = "".join(f"+{line}\n" for line in content.splitlines())
            patch = f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch\n"
            return {"tool_name": "apply_patch", "tool_input": {"command": patch}}
        return {"tool_name": self.write_tool, "tool_input": {"file_path": str(path), "content": content}}

    def fire(self, project, event, payload, cwd="."):
        """Through the installed command, as the agent would."""
        (hook,) = self.entries(project, event)
        assert "tool_name" not in payload or re.fullmatch(hook["matcher"], payload["tool_name"])
        done = project.run("/bin/sh", "-c", hook["command"], stdin=json.dumps(payload), cwd=cwd, code=0)
        assert "Traceback" not in done.stderr
        assert done.stdout or event != "preToolUse", "Cursor takes silence for a failure"
        return json.loads(done.stdout or "{}")

    def denial(self, project, call, cwd="."):
        """The reason, or None if the call may go ahead."""
        reply = self.fire(project, self.tool_event, self.payload(self.tool_event, project.root / cwd) | call, cwd)
        if not reply:
            return None
        if self.name == "cursor":
            reason = reply["agent_message"]
            assert reply == {"permission": "deny", "agent_message": reason, "user_message": reason}
        elif self.name == "gemini":
            assert reply == {"decision": "deny", "reason": (reason := reply["reason"])}
        else:
            reason = reply["hookSpecificOutput"]["permissionDecisionReason"]
            decision = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason}
            assert reply == {"hookSpecificOutput": decision}
        return reason

    def block(self, project, cwd=".", session="one"):
        """The reason, or None if the agent may stop. `project.notice` is then what the user was told."""
        reply = self.fire(project, self.stop_event, self.payload(self.stop_event, project.root / cwd, session), cwd)
        if self.name == "cursor":
            assert set(reply) <= {"followup_message"}
            return reply.get("followup_message")
        if "decision" not in reply:
            assert set(reply) <= {"systemMessage"}
            project.notice = reply.get("systemMessage")
            return None
        assert reply == {"decision": "deny" if self.name == "gemini" else "block", "reason": reply["reason"]}
        return reply["reason"]


CLAUDE = Dialect("claude", ".claude/settings.json", "CLAUDE.md")
CODEX = replace(CLAUDE, name="codex", settings=".codex/hooks.json", instructions="AGENTS.md")
CURSOR = Dialect("cursor", ".cursor/hooks.json", "AGENTS.md", "stop", "preToolUse", "Shell")
GEMINI = Dialect(
    "gemini", ".gemini/settings.json", "GEMINI.md", "AfterAgent", "BeforeTool", "run_shell_command", "write_file", 0.001
)
DIALECTS = (CLAUDE, CODEX, CURSOR, GEMINI)
