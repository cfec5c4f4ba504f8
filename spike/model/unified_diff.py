"""Reading a git patch for display and for counting."""

import codecs
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from spike.model.frozen import frozen
from spike.model.text import counted

_FILE_HEADER = b"diff --git "
_HUNK_HEADER = rb"@@ -[\d,]+ \+(\d{1,9})"  # as in `@@ -3,2 +4,2 @@`, with the first line's number in the new file
_NOTE_BY_HEADER = {
    b"new file": "new",
    b"deleted file": "deleted",
    b"new mode": "mode changed",
    b"rename from": "moved",
    b"GIT binary patch": "binary",
    b"Binary files": "binary",
}
# A backslash that begins none of the escapes that git writes, which are `\303` and `\n` and their like.
_STRAY_BACKSLASH = rb'\\(?![0-3][0-7]{2}|[abfnrtv"\\])'
_OCTAL_BACKSLASH = rb"\134"
_LONGEST_LINE = 2000  # bytes


@frozen
class DiffLine:
    """A line of a diff, without its `+` or `-`. The kind "hunk" is the `@@` line that begins one."""

    kind: Literal["added", "removed", "same", "hunk"]
    number: int | None  # in the new file
    text: str


@dataclass
class FileDiff:
    """One file's part of a patch."""

    path: str
    notes: list[str] = field(default_factory=list)  # such as "new" or "binary"
    lines: list[DiffLine] = field(default_factory=list)
    added: int = 0
    removed: int = 0
    is_cut: bool = False  # some of its lines are left out of `lines`


@frozen
class DiffSize:
    """The counts of a whole patch, which print as `2 files, +10 -3`."""

    files: int
    added: int
    removed: int

    def __str__(self) -> str:
        return f"{counted(self.files, 'file')}, +{self.added:,} -{self.removed:,}"


def parse_diff(lines: Iterable[bytes], most_lines: int = 0) -> list[FileDiff]:
    """Read a patch. All its lines are counted, but only the first `most_lines` are kept."""
    files: list[FileDiff] = []
    next_number: int | None = None  # in the new file; None until the file's first hunk
    lines_to_keep = most_lines
    for line_with_ending in lines:
        line = line_with_ending.rstrip(b"\r\n")
        if line.startswith(_FILE_HEADER):
            files.append(FileDiff(_new_path(line.removeprefix(_FILE_HEADER))))
            next_number = None
        if not files:
            continue
        file = files[-1]
        if hunk := re.match(_HUNK_HEADER, line):
            diff_line = DiffLine("hunk", None, _text(line))
            next_number = int(hunk[1])
        elif next_number is None:
            file.notes += [note for header, note in _NOTE_BY_HEADER.items() if line.startswith(header)]
            continue
        elif line.startswith(b"-"):
            diff_line = DiffLine("removed", None, _text(line[1:]))
            file.removed += 1
        elif line.startswith(b"+"):
            diff_line = DiffLine("added", next_number, _text(line[1:]))
            file.added += 1
            next_number += 1
        elif line.startswith(b" "):
            diff_line = DiffLine("same", next_number, _text(line[1:]))
            next_number += 1
        else:
            continue  # such as `\ No newline at end of file`
        if lines_to_keep > 0:
            file.lines.append(diff_line)
            lines_to_keep -= 1
        else:
            file.is_cut = True
    return files


def size_of(files: list[FileDiff]) -> DiffSize:
    """Count a diff's files, and the lines that it adds and removes."""
    return DiffSize(len(files), sum(file.added for file in files), sum(file.removed for file in files))


def _new_path(both_paths: bytes) -> str:
    """Pick NEW from a header's `a/OLD b/NEW`. Git quotes a path with unusual characters, but not one with spaces."""
    if both_paths.endswith(b'"'):
        opening = b' "b/'
        return _text(_unquoted(both_paths[both_paths.rfind(opening) + len(opening) : -1]))
    # A path may itself hold ` b/`. Unless the file was moved, the two are the same, and meet in the middle.
    middle = len(both_paths) // 2
    old_path = both_paths[len(b"a/") : middle]
    new_path = both_paths[middle + len(b" b/") :]
    if old_path == new_path:
        return _text(new_path)
    return _text(both_paths.rpartition(b" b/")[2])


def _unquoted(quoted: bytes) -> bytes:
    """Undo git's escapes. The patch may come from anywhere, so a backslash that begins none is dropped."""
    escaped = re.sub(_STRAY_BACKSLASH, b"", quoted.replace(rb"\\", _OCTAL_BACKSLASH))
    return codecs.decode(escaped, "unicode_escape").encode("latin-1")


def _text(line: bytes) -> str:
    return line[:_LONGEST_LINE].decode(errors="replace")
