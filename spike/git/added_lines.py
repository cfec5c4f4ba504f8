"""Finding the lines that a change adds, with git's diff."""

import re
from dataclasses import replace
from pathlib import Path

from spike.git.command import isolated_variables, run_git
from spike.model.changes import Change, Hunk
from spike.system.scratch import scratch_folder

# Each change is compared as the files `a/N` and `b/N`, where N is its place in the list.
_FILE_HEADER = rb"(?m)^diff --git a/a/(\d+) .*"
# As in `@@ -3,2 +3 @@`: the first line and the number of lines on each side. A number of 1 is left out.
_HUNK_HEADER = rb"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@"
_FILES_DIFFER = 1  # the exit code of `git diff --no-index`


def with_added_lines(changes: list[Change]) -> list[Change]:
    """Fill in each change's hunks and added lines. Code whose indentation or line ends alone differ is not added."""
    if not any(change.new for change in changes):
        return changes
    # This gives the text before the first file, and then each file's number and its diff in turn.
    pieces = re.split(_FILE_HEADER, _diff_of(changes))
    changes = list(changes)
    for number, file_diff in zip(map(int, pieces[1::2]), pieces[2::2], strict=True):
        hunks = _hunks_in(file_diff)
        added_lines = frozenset(line for hunk in hunks for line in hunk.new)
        changes[number] = replace(changes[number], added_lines=added_lines, hunks=hunks)
    return changes


def _diff_of(changes: list[Change]) -> bytes:
    with scratch_folder() as scratch:
        (scratch / "a").mkdir()
        (scratch / "b").mkdir()
        for number, change in enumerate(changes):
            if change.new:
                _write_stripped(scratch / "a" / str(number), change.old_source)
                _write_stripped(scratch / "b" / str(number), change.new)
        command = ("diff", "--no-index", "--no-renames", "--text", "-U0", "a", "b")
        return run_git(scratch, command, isolated_variables(scratch), allowed_exit=_FILES_DIFFER)


def _write_stripped(path: Path, content: bytes) -> None:
    path.write_bytes(b"".join(line.strip() + b"\n" for line in content.splitlines()))


def _hunks_in(file_diff: bytes) -> tuple[Hunk, ...]:
    return tuple(
        Hunk(_line_numbers(old_first, old_count), _line_numbers(new_first, new_count))
        for old_first, old_count, new_first, new_count in re.findall(_HUNK_HEADER, file_diff)
    )


def _line_numbers(first: bytes, count: bytes) -> range:
    start = int(first)
    if count == b"0":
        start += 1  # git names an empty span by the line before it
    return range(start, start + int(count or 1))
