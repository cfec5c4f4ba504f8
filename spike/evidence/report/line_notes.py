"""What a verdict says about particular lines of the change, for the page's diff and for a forge's annotations.

A forge is a site such as GitHub. A row is one rule's result, and a finding is a row that kills or warns. A section is
the part of a report that one check, such as coverage, contributes.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from spike.evidence.bundle.reading import Evidence
from spike.judge.facts import Facts
from spike.judge.inconclusive import INCONCLUSIVE
from spike.judge.section import MarkedLines
from spike.judge.verdict import Row, Verdict
from spike.judge.wording import causes, findings, sections_of
from spike.languages.test_names import bare_name
from spike.languages.watching.assertions import node_of_test
from spike.model.changes import Change
from spike.model.frozen import frozen
from spike.model.paths import PRODUCTION

# A kill or a warning is a rule's finding. A notice is a line that a check's section marks.
Level = Literal["kill", "warning", "notice"]

LONGEST_NOTE = 4096  # characters, which is what GitHub keeps of an annotation

# A path as a finding names it: alone, as in `fees.py:12`, or as in `test_fees.py::test_free failed: ...`.
_NOT_WITHIN_A_PATH = r"(?<![\w/.-])"
_LINE_OR_TEST = r"(?::(?P<line>\d{1,9})|(?P<test>::[^\n]+))?(?!\w)"
# What may follow a test's name in a finding: ` failed`, `, which`, a colon and a space, or two spaces.
_END_OF_A_NAME = r",? (?:which|failed)\b|[: ] "


@frozen
class LineNote:
    """One thing that is said about a line, and the edit to that line if it is about one."""

    file: str
    line: int | None  # None: the whole file
    level: Level
    rule: str  # for a notice, the name of its `MarkedLines`
    said: str  # the note's text
    advice: str = ""  # what to do about it
    before: str = ""  # for a note about an edit: the code before it, and after it
    after: str = ""


def line_notes(facts: Facts, verdict: Verdict) -> list[LineNote]:
    """List the findings that name a changed file, and then the lines that the checks' sections mark."""
    changes = [change for change in facts.submission.changes or () if change.exists]
    notes: list[LineNote] = []
    for row in findings(verdict):
        if not _is_told_by_inconclusive(row, verdict):
            notes += _notes_on_named_files(row, changes)
    for block in marked_lines(verdict):
        notes += [
            LineNote(
                file=marked.file,
                line=marked.line,
                level="notice",
                rule=block.name,
                said=block.note,
                before=marked.before,
                after=marked.after,
            )
            for marked in block.lines
        ]
    return notes


def marked_lines(verdict: Verdict) -> list[MarkedLines]:
    """List the blocks, of all the sections, that mark lines."""
    blocks = [block for section in sections_of(verdict) for block in section.blocks]
    return [block for block in blocks if isinstance(block, MarkedLines)]


def placed_notes(evidence: Evidence) -> list[LineNote]:
    """List every finding and notice as a forge needs it: on a line, and with any edit put into words.

    A finding that names no changed file goes on the first of them, production code before any other.
    """
    changes = [change for change in evidence.facts.changes if change.exists]
    first_lines = {change.path: min(change.added_lines, default=1) for change in changes}
    notes = line_notes(evidence.facts, evidence.verdict)
    code_first = sorted(changes, key=lambda change: change.kind != PRODUCTION)
    notes += _remaining_findings(evidence.verdict, notes, code_first[0].path if changes else evidence.task.test_file)
    order = [row.id for row in findings(evidence.verdict)]
    notes.sort(key=lambda note: order.index(note.rule) if note.rule in order else len(order))

    placed = []
    for note in notes:
        said = f"{note.said} `{note.before}` becomes `{note.after}`" if note.before else note.said
        placed.append(replace(note, line=note.line or first_lines.get(note.file, 1), said=said))
    return list(dict.fromkeys(placed))


def _notes_on_named_files(row: Row, changes: list[Change]) -> Iterator[LineNote]:
    """Place each detail of a finding in each changed file that it names, on the line or the test that it names."""
    for detail in _details(row):
        for change in changes:
            if change.path not in detail:
                continue  # which saves compiling a pattern for each file
            mention = re.search(_NOT_WITHIN_A_PATH + re.escape(change.path) + _LINE_OR_TEST, detail)
            if mention:
                yield LineNote(
                    file=change.path,
                    line=_line_of(mention, change),
                    level=_level(row),
                    rule=row.id,
                    said=detail,
                    advice=row.next,
                )


def _line_of(mention: re.Match[str], change: Change) -> int | None:
    if mention["line"]:
        return int(mention["line"])
    return _line_of_test(change, mention["test"]) if mention["test"] else None


def _line_of_test(change: Change, said: str) -> int | None:
    """Find a test's first edited line, or else where it begins. `said` is `::` and its name, and maybe more words."""
    without_more_words = re.split(_END_OF_A_NAME, said)[0]
    for name in (said, without_more_words):  # the whole comes first, since a title may hold any words
        node = node_of_test(change.path, change.new, bare_name(change.path + name))
        if node:
            first_line = node.start_point[0] + 1
            last_line = node.end_point[0] + 1
            edited = [line for line in change.added_lines if first_line <= line <= last_line]
            return min(edited, default=first_line)
    return None


def _remaining_findings(verdict: Verdict, notes: list[LineNote], file: str) -> list[LineNote]:
    """Make one note on `file` for each finding, of those of its details that are not among `notes`."""
    remaining = []
    for cause, following in causes(verdict):
        for row in (cause, *following):
            noted = {note.said for note in notes if note.rule == row.id}
            details = [detail for detail in _details(row) if detail not in noted]
            if details and not _is_told_by_inconclusive(row, verdict):
                said = "\n".join(details)[:LONGEST_NOTE]
                remaining.append(
                    LineNote(file=file, line=None, level=_level(row), rule=row.id, said=said, advice=cause.next)
                )
    return remaining


def _is_told_by_inconclusive(row: Row, verdict: Verdict) -> bool:
    """Tell whether a rule fired only for lack of evidence, so that the note of `inconclusive` names it and says why."""
    return row.inconclusive and INCONCLUSIVE in (*verdict.reasons, *verdict.warnings)


def _details(row: Row) -> list[str]:
    return row.details or row.detail.split("; ")


def _level(row: Row) -> Level:
    return "kill" if row.status == "kill" else "warning"
