"""A verdict's findings as SARIF 2.1.0, with the fields that GitHub's code scanning requires."""

import json
import os
import re
from urllib.parse import quote

from spike import __version__
from spike.evidence.bundle.reading import Evidence
from spike.evidence.report.line_notes import LineNote, placed_notes
from spike.judge.wording import FAULTS
from spike.model.text import plain

_ABOUT_STRENGTH = {
    "survivor": "the tests still pass when this line is made wrong",
    "unneeded": "the tests still pass when this part of the change is undone",
}


def sarif(evidence: Evidence) -> str:
    notes = placed_notes(evidence)
    lines = {change.path: (change.new or b"").splitlines() for change in evidence.facts.changes}
    rules = {note.rule: _rule(note) for note in notes}
    run = {
        "tool": {"driver": {"name": "spike", "version": __version__, "rules": [*rules.values()]}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(note, lines.get(note.file, [])) for note in notes],
    }
    return json.dumps({"version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _rule(note: LineNote) -> dict[str, object]:
    wrong = FAULTS[note.rule] if note.rule in FAULTS else _ABOUT_STRENGTH.get(note.rule, note.rule)
    return {
        "id": note.rule,
        "shortDescription": _message(wrong[:1].upper() + wrong[1:]),
        "fullDescription": _message(f"spike reports {note.rule} when {wrong}."),
        "help": _message(note.advice or "Add a test that depends on this code, or remove the code."),
    }


def _result(note: LineNote, lines: list[bytes]) -> dict[str, object]:
    line = note.line or 1
    width = len(b"".join(lines[line - 1 : line]).decode(errors="replace"))
    region = {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": width + 1}
    place = {"artifactLocation": {"uri": quote(os.fsencode(note.file))}, "region": region}
    return {
        "ruleId": note.rule,
        "level": {"kill": "error", "warning": "warning", "survivor": "note"}[note.level],
        "message": _message(note.said or note.rule),
        "locations": [{"physicalLocation": place}],
    }


def _message(text: str) -> dict[str, str]:
    """Even in SARIF's plain text, square brackets make a link and braces make a placeholder."""
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[][\\]", r"\\\g<0>", plain(text)))}
