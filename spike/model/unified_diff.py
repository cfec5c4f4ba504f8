"""Reading a git patch for display and for counting."""

import codecs
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from spike.model.frozen import frozen


@frozen
class DiffLine:
    kind: Literal["added", "removed", "same", "hunk"]
    number: int | None  # in the new file
    text: str


@dataclass
class FileDiff:
    path: str
    notes: list[str] = field(default_factory=list)
    lines: list[DiffLine] = field(default_factory=list)
    added: int = 0
    removed: int = 0
    is_cut: bool = False


@frozen
class DiffSize:
    files: int
    added: int
    removed: int

    def __str__(self) -> str:
        return f"{self.files:,} file{'s' * (self.files != 1)}, +{self.added:,} -{self.removed:,}"


_NOTES = {
    b"new file": "new",
    b"deleted file": "deleted",
    b"new mode": "mode changed",
    b"rename from": "moved",
    b"GIT binary patch": "binary",
    b"Binary files": "binary",
}


def parse_diff(lines: Iterable[bytes], most_lines: int = 0) -> list[FileDiff]:
    """Counts everything, and keeps the first `most_lines` lines."""
    files: list[FileDiff] = []
    number: int | None = None
    for raw in lines:
        line = raw.rstrip(b"\r\n")
        if line.startswith(b"diff --git "):
            files.append(FileDiff(_new_path(line[len(b"diff --git ") :])))
            number = None
        if not files:
            continue
        file, found = files[-1], None
        if hunk := re.match(rb"@@ -[\d,]+ \+(\d{1,9})", line):
            number, found = int(hunk[1]), DiffLine("hunk", None, _text(line))
        elif number is None:
            file.notes += [note for start, note in _NOTES.items() if line.startswith(start)]
        elif line.startswith(b"-"):
            file.removed += 1
            found = DiffLine("removed", None, _text(line[1:]))
        elif line.startswith((b"+", b" ")):
            file.added += line.startswith(b"+")
            found = DiffLine("added" if line.startswith(b"+") else "same", number, _text(line[1:]))
            number += 1
        if found and most_lines > 0:
            file.lines.append(found)
            most_lines -= 1
        elif found:
            file.is_cut = True
    return files


def size_of(files: list[FileDiff]) -> DiffSize:
    return DiffSize(len(files), sum(file.added for file in files), sum(file.removed for file in files))


def _new_path(both: bytes) -> str:
    if both.endswith(b'"'):
        quoted = both[both.rfind(b' "b/') + 4 : -1]
        valid = re.sub(rb'\\(?![0-3][0-7]{2}|[abfnrtv"\\])', b"", quoted.replace(b"\\\\", b"\\134"))
        return _text(codecs.decode(valid, "unicode_escape").encode("latin-1"))
    half = len(both) // 2
    return _text(both[half + 3 :] if both[2:half] == both[half + 3 :] else both.rpartition(b" b/")[2])


def _text(line: bytes) -> str:
    return line[:2000].decode(errors="replace")
