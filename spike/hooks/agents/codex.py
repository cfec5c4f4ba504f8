"""The adapter for Codex, and a reader of its patch format, in which one call can change many files."""

from spike.hooks.agents.base import Agent, Edit, Json, first_text

_ADD = "*** Add File"
_DELETE = "*** Delete File"
_HEADERS = (_ADD, "*** Update File", _DELETE, "*** Move to")


class Codex(Agent):
    """Codex. Its schemas reject a reply or a setting with any key that they do not know."""

    title = "Codex"
    settings_file = ".codex/hooks.json"
    instruction_files = ("AGENTS.override.md", "AGENTS.md")
    hooks_in_main_checkout = True
    edit_tools = ("apply_patch",)

    def still_to_do(self, settings: Json) -> list[str]:
        return [
            "Start Codex here, trust the project, then trust both hooks in /hooks: until then it skips them.",
            "Unattended, give `codex exec` --dangerously-bypass-hook-trust instead.",
        ]

    def edits(self, tool: str, tool_input: Json) -> list[Edit]:
        return edits_in_patch(first_text(tool_input, "command"))


def edits_in_patch(patch: str) -> list[Edit]:
    """Read a patch in which each file begins with a line like `*** Update File: prices.py`."""
    files: list[_FilePatch] = []
    for line in patch.split("\n"):
        header, _, path = line.strip().partition(": ")
        if header in _HEADERS:
            files.append(_FilePatch(header, path.strip()))
        elif files and not line.startswith("***"):
            files[-1].lines.append(line.removesuffix("\r"))
    return [file.as_edit() for file in files if file.path]


class _FilePatch:
    """The part of a patch that is about one file."""

    def __init__(self, header: str, path: str) -> None:
        self.header = header
        self.path = path
        self.lines: list[str] = []

    def as_edit(self) -> Edit:
        if self.header == _ADD:
            return Edit(self.path, content=_one_side(self.lines, "+"))
        replacements = [(_one_side(hunk, "-"), _one_side(hunk, "+")) for hunk in self._hunks()]
        return Edit(self.path, replacements=replacements, removes=self.header == _DELETE)

    def _hunks(self) -> list[list[str]]:
        hunks: list[list[str]] = [[]]
        for line in self.lines:
            if line.startswith("@@"):
                hunks.append([])
            else:
                hunks[-1].append(line)
        return hunks


def _one_side(hunk: list[str], sign: str) -> str:
    """Give a hunk's text before the change if `sign` is "-", and after it if `sign` is "+"."""
    return "".join(line[1:] + "\n" for line in hunk if line.startswith((" ", sign)))
