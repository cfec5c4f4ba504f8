"""What a verdict says about particular lines, also in the forms that GitHub Actions and GitLab show."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from spike.evidence.bundle.reading import Evidence
from spike.judge.facts import Facts
from spike.judge.verdict import Verdict
from spike.judge.wording import causes, findings
from spike.languages.test_names import bare_name
from spike.languages.watching.assertions import node_of_test
from spike.model.changes import Change
from spike.model.frozen import frozen
from spike.model.pin import sha256
from spike.model.text import one_line, plain

Forge = Literal["github", "gitlab", "sarif"]
# What GitHub keeps of one step's annotations.
_MOST_OF_A_LEVEL = 10
_MOST_CHARACTERS = 4096


@frozen
class LineNote:
    file: str
    line: int | None  # None: the whole file
    level: Literal["kill", "warning", "survivor"]
    rule: str
    said: str
    advice: str = ""
    before: str = ""
    after: str = ""


def line_notes(facts: Facts, verdict: Verdict) -> Iterator[LineNote]:
    """A finding is placed in each changed file that it names, on the line or the test that it names there."""
    changes = [change for change in facts.submission.changes or () if change.exists]
    for row in findings(verdict):
        level: Literal["kill", "warning"] = "kill" if row.status == "kill" else "warning"
        for detail in row.details or row.detail.split("; "):
            for change in (change for change in changes if change.path in detail):
                named = rf"(?<![\w/.-]){re.escape(change.path)}(?::(\d{{1,9}})|(::[^\n]+))?(?!\w)"
                if match := re.search(named, detail):
                    line = int(match[1]) if match[1] else _line_of_test(change, match[2]) if match[2] else None
                    yield LineNote(change.path, line, level, row.id, detail, row.next)
    for each in verdict.strength.survivors if verdict.strength else ():
        yield LineNote(
            each.file, each.line, "survivor", "survivor", "No test notices this change:", "", each.before, each.after
        )
    for hunk in verdict.strength.unneeded if verdict.strength else ():
        yield LineNote(hunk.file, hunk.line, "survivor", "unneeded", "No test notices if this edit is taken back.")


def _line_of_test(change: Change, said: str) -> int | None:
    """Its first edited line, or else where it begins. `said` is the test's name, and maybe more words."""
    names = (bare_name(change.path + name) for name in (said, *re.split(r",? (?:which|failed)\b|[: ] ", said)[:1]))
    node = next(filter(None, (node_of_test(change.path, change.new, name) for name in names)), None)
    lines = range(node.start_point[0] + 1, node.end_point[0] + 2) if node else range(0)
    return min(set(lines) & set(change.added_lines), default=next(iter(lines), None))


def annotations(evidence: Evidence, forge: Forge) -> str:
    notes = placed_notes(evidence)
    if forge == "gitlab":
        return json.dumps([_code_quality(each) for each in notes], indent=1) + "\n"
    by_level = ([each for each in notes if each.level == level] for level in ("kill", "warning", "survivor"))
    return "".join(_workflow_command(each) for alike in by_level for each in _within_githubs_limit(alike))


def _within_githubs_limit(notes: list[LineNote]) -> list[LineNote]:
    """The last annotation that GitHub keeps lists all those that it would drop."""
    if len(notes) <= _MOST_OF_A_LEVEL:
        return notes
    shown, rest = notes[: _MOST_OF_A_LEVEL - 1], notes[_MOST_OF_A_LEVEL - 1 :]
    heading = f"{len(rest)} more, which report.html shows in full:"
    width = max((_MOST_CHARACTERS - len(heading)) // len(rest) - 1, 60)
    lines = (one_line(f"{each.file}:{each.line} {each.rule}: {each.said}", width) for each in rest)
    return [*shown, replace(rest[0], rule="findings", said="\n".join([heading, *lines]), advice="")]


def placed_notes(evidence: Evidence) -> list[LineNote]:
    return [*dict.fromkeys(_placed(evidence))]


def _placed(evidence: Evidence) -> Iterator[LineNote]:
    """Each on a line. A finding that names no changed file goes on the first of them."""
    first_lines = {c.path: min(c.added_lines, default=1) for c in evidence.facts.changes if c.exists}
    marks = [*line_notes(evidence.facts, evidence.verdict)]
    anywhere = next(iter(first_lines), evidence.task.test_file)
    for row, following in causes(evidence.verdict):
        for each in (row, *following):
            placed = [mark.said for mark in marks if mark.rule == each.id]
            if left := [detail for detail in each.details or each.detail.split("; ") if detail not in placed]:
                level: Literal["kill", "warning"] = "kill" if each.status == "kill" else "warning"
                marks.append(LineNote(anywhere, None, level, each.id, "\n".join(left)[:_MOST_CHARACTERS], row.next))
    for mark in marks:
        edit = f" `{mark.before}` becomes `{mark.after}`" * bool(mark.before)
        yield replace(mark, line=mark.line or first_lines.get(mark.file, 1), said=mark.said + edit)


def _workflow_command(mark: LineNote) -> str:
    def escaped(text: str, special: str) -> str:
        return re.sub(f"[%\r\n{special}]", lambda match: f"%{ord(match[0]):02X}", plain(text))

    level = {"kill": "error", "warning": "warning", "survivor": "notice"}[mark.level]
    message = escaped(f"{mark.said}\n{mark.advice}".strip(), "")
    return f"::{level} file={escaped(mark.file, ':,')},line={mark.line},title=spike {mark.rule}::{message}\n"


def _code_quality(mark: LineNote) -> dict[str, object]:
    return {
        "description": plain(f"{mark.rule}: {mark.said}"),
        "check_name": mark.rule,
        "fingerprint": sha256(json.dumps([mark.rule, mark.file, mark.line, mark.said]).encode()),
        "severity": {"kill": "blocker", "warning": "minor", "survivor": "info"}[mark.level],
        "location": {"path": mark.file, "lines": {"begin": mark.line}},
    }
