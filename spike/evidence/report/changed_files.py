"""The diff as the page shows it: the files in the order in which to read them, with the verdict's notes on them."""

from collections import defaultdict
from collections.abc import Sequence

from spike.checks.changed_code import production_changes
from spike.checks.coverage.check import unexecuted_change
from spike.checks.coverage.lines import unexecuted
from spike.evidence.report.line_notes import LineNote, line_notes
from spike.judge.facts import Facts
from spike.judge.verdict import Verdict
from spike.model.frozen import frozen
from spike.model.unified_diff import FileDiff

_MOST_FILES = 300
_MOST_UNFOLDED_LINES = 600  # of all the files together


@frozen
class ChangedFile:
    """One file's diff, and what is said about it."""

    anchor: str  # its id in the page
    diff: FileDiff
    notes: list[LineNote]
    notes_by_line: dict[int | None, list[LineNote]]  # under None, those on the file or on a line that the diff lacks
    unexecuted: Sequence[int]  # the added lines that no test ran, which are shaded
    is_open: bool  # it is shown unfolded

    @property
    def badges(self) -> dict[str, str]:
        """The words that tell what kinds of note the file has, each with the level that gives its colour."""
        levels = {note.rule if note.level == "notice" else note.level: note.level for note in self.notes}
        return dict(sorted(levels.items()))

    def anchor_of(self, line: int | None) -> str:
        """Name the id of a line that has notes, or for None that of the file."""
        return f"{self.anchor}-line-{line}" if line else self.anchor

    def notes_under(self, line: int) -> list[LineNote]:
        """List the notes to draw under a line. That it never ran is said by its shading."""
        return [note for note in self.notes_by_line.get(line, []) if note.rule != unexecuted_change.id]


def changed_files(diffs: list[FileDiff], facts: Facts, verdict: Verdict) -> list[ChangedFile]:
    """List the code before its tests, and within each the files with notes first. Long ones are folded."""
    notes_by_file: dict[str, list[LineNote]] = defaultdict(list)
    for note in dict.fromkeys(line_notes(facts, verdict)):
        notes_by_file[note.file].append(note)
    code_files = {change.path for change in production_changes(facts)}
    unexecuted_lines = unexecuted(facts) or {}
    in_reading_order = sorted(diffs, key=lambda diff: (diff.path not in code_files, not notes_by_file[diff.path]))

    files = []
    lines_left = _MOST_UNFOLDED_LINES
    for number, diff in enumerate(in_reading_order[:_MOST_FILES], 1):
        notes = notes_by_file[diff.path]
        is_worth_reading = diff.path in code_files or bool(notes) or not code_files
        is_open = is_worth_reading and len(diff.lines) <= lines_left
        if is_open:
            lines_left -= len(diff.lines)
        files.append(
            ChangedFile(
                anchor=f"file-{number}",
                diff=diff,
                notes=notes,
                notes_by_line=_by_shown_line(notes, diff),
                unexecuted=unexecuted_lines.get(diff.path, ()),
                is_open=is_open,
            )
        )
    return files


def anchors_of_notes(files: list[ChangedFile]) -> dict[tuple[str, str], str]:
    """Map each (rule, what it said) to the id of the first place in the page with that note.

    The key (rule, "") leads to the first place with any note of that rule.
    """
    anchors: dict[tuple[str, str], str] = {}
    for file in files:
        for line, notes in file.notes_by_line.items():
            for note in notes:
                anchors.setdefault((note.rule, note.said), file.anchor_of(line))
                anchors.setdefault((note.rule, ""), file.anchor_of(line))
    return anchors


def _by_shown_line(notes: list[LineNote], diff: FileDiff) -> dict[int | None, list[LineNote]]:
    shown = {line.number for line in diff.lines}
    by_line: dict[int | None, list[LineNote]] = {}
    for note in notes:
        by_line.setdefault(note.line if note.line in shown else None, []).append(note)
    return by_line
