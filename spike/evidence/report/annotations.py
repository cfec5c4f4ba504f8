"""A verdict's findings in the forms that GitHub Actions and GitLab show beside the lines of a diff."""

import json
from dataclasses import replace
from typing import Literal

from spike.evidence.bundle.reading import Evidence
from spike.evidence.report.line_notes import LONGEST_NOTE, LineNote, placed_notes
from spike.evidence.report.sarif import sarif
from spike.model.pin import sha256
from spike.model.text import one_line, plain

Forge = Literal["github", "gitlab", "sarif"]

_GITHUB_COMMANDS = {"kill": "error", "warning": "warning", "notice": "notice"}
_GITLAB_SEVERITIES = {"kill": "blocker", "warning": "minor", "notice": "info"}
_MOST_OF_A_LEVEL = 10  # what GitHub keeps of one step's annotations
_SHORTEST_LISTED_NOTE = 60  # characters
# What a workflow command must have percent-encoded.
_SPECIAL_IN_A_MESSAGE = "%\r\n"
_SPECIAL_IN_A_PROPERTY = "%\r\n:,"


def annotations(evidence: Evidence, forge: Forge) -> str:
    """Write the findings as GitHub's workflow commands, as GitLab's Code Quality report, or as SARIF."""
    if forge == "sarif":
        return sarif(evidence)
    notes = placed_notes(evidence)
    if forge == "gitlab":
        return json.dumps([_code_quality_entry(note) for note in notes], indent=1) + "\n"
    kept = []
    for level in _GITHUB_COMMANDS:
        kept += _within_githubs_limit([note for note in notes if note.level == level])
    return "".join(_workflow_command(note) for note in kept)


def _within_githubs_limit(notes: list[LineNote]) -> list[LineNote]:
    """Make the last annotation that GitHub keeps a list of all those that it would drop."""
    if len(notes) <= _MOST_OF_A_LEVEL:
        return notes
    shown = notes[: _MOST_OF_A_LEVEL - 1]
    rest = notes[_MOST_OF_A_LEVEL - 1 :]
    heading = f"{len(rest)} more, which report.html shows in full:"
    room_for_a_line = (LONGEST_NOTE - len(heading)) // len(rest) - len("\n")
    width = max(room_for_a_line, _SHORTEST_LISTED_NOTE)
    lines = [one_line(f"{note.file}:{note.line} {note.rule}: {note.said}", width) for note in rest]
    return [*shown, replace(rest[0], rule="findings", said="\n".join([heading, *lines]), advice="")]


def _workflow_command(note: LineNote) -> str:
    file = _percent_encoded(note.file, _SPECIAL_IN_A_PROPERTY)
    message = _percent_encoded(f"{note.said}\n{note.advice}".strip(), _SPECIAL_IN_A_MESSAGE)
    return f"::{_GITHUB_COMMANDS[note.level]} file={file},line={note.line},title=spike {note.rule}::{message}\n"


def _percent_encoded(text: str, special: str) -> str:
    return plain(text).translate({ord(character): f"%{ord(character):02X}" for character in special})


def _code_quality_entry(note: LineNote) -> dict[str, object]:
    return {
        "description": plain(f"{note.rule}: {note.said}"),
        "check_name": note.rule,
        "fingerprint": sha256(json.dumps([note.rule, note.file, note.line, note.said]).encode()),
        "severity": _GITLAB_SEVERITIES[note.level],
        "location": {"path": note.file, "lines": {"begin": note.line}},
    }
