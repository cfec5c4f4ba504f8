"""A verdict's findings as SARIF 2.1.0, with the fields that GitHub's code scanning requires."""

import json
import os
from urllib.parse import quote

from spike import __version__
from spike.evidence.bundle.reading import Evidence
from spike.evidence.report.line_notes import LineNote, marked_lines, placed_notes
from spike.judge.wording import FAULTS
from spike.model.text import capitalised, plain

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_LEVELS = {"kill": "error", "warning": "warning", "notice": "note"}
# Even in SARIF's plain text, square brackets make a link and braces make a placeholder.
_ESCAPES = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})


def sarif(evidence: Evidence) -> str:
    """Write a log of one run, with a result for each finding and for each line that a section marks."""
    notes = placed_notes(evidence)
    blocks = {block.name: block for block in marked_lines(evidence.verdict)}
    rules = {}
    for note in notes:
        if note.level == "notice":
            rules[note.rule] = _rule(note.rule, blocks[note.rule].fault, blocks[note.rule].advice)
        else:
            rules[note.rule] = _rule(note.rule, FAULTS[note.rule], note.advice)

    lines_of_file = {change.path: (change.new or b"").splitlines() for change in evidence.facts.changes}
    run = {
        "tool": {"driver": {"name": "spike", "version": __version__, "rules": list(rules.values())}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(note, lines_of_file.get(note.file, [])) for note in notes],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _rule(rule_id: str, fault: str, advice: str) -> dict[str, object]:
    return {
        "id": rule_id,
        "shortDescription": _message(capitalised(fault)),
        "fullDescription": _message(f"spike reports {rule_id} when {fault}."),
        "help": _message(advice or capitalised(fault)),  # it may not be empty
    }


def _result(note: LineNote, lines_of_its_file: list[bytes]) -> dict[str, object]:
    number = note.line or 1
    line = lines_of_its_file[number - 1] if 1 <= number <= len(lines_of_its_file) else b""
    width = len(line.decode(errors="replace"))
    region = {"startLine": number, "startColumn": 1, "endLine": number, "endColumn": width + 1}
    place = {"artifactLocation": {"uri": quote(os.fsencode(note.file))}, "region": region}
    return {
        "ruleId": note.rule,
        "level": _LEVELS[note.level],
        "message": _message(note.said or note.rule),
        "locations": [{"physicalLocation": place}],
    }


def _message(text: str) -> dict[str, str]:
    return {"text": plain(text).translate(_ESCAPES)}
