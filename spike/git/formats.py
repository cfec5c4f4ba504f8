"""Reading the output of git's plumbing commands, and writing their input."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from spike.git.command import names, nul_joined
from spike.model.changes import Delta, Entry
from spike.model.limits import MIB
from spike.model.task import Tag

FURTHEST_TAG = 5000  # commits
_NO_OBJECT = "0" * 40
_SPIKE = "spike <spike@localhost>"
_LARGEST_IMPORTED_FILE = 120 * 1024
_STREAM_BYTES = 16 * MIB
# It begins with a letter or digit, and has no space and none of the characters that git forbids in a ref.
_TAG_NAME = r"\w[^\s~^:?*[\\]*"


def entries_in(listing: bytes) -> dict[str, Entry]:
    """Read the output of `git ls-tree -rz`, whose rows are `MODE TYPE ID<tab>PATH`."""
    entries = {}
    for row in names(listing):
        details, _, path = row.partition("\t")
        mode, _, blob = details.split()
        entries[path] = Entry(mode, blob)
    return entries


def staged_entries_in(listing: bytes) -> dict[str, Entry]:
    """Read the output of `git ls-files -sz`, whose rows are `MODE ID STAGE<tab>PATH`."""
    entries = {}
    for row in names(listing):
        details, _, path = row.partition("\t")
        mode, blob, _ = details.split()
        entries[path] = Entry(mode, blob)
    return entries


def deltas_in(listing: bytes) -> list[Delta]:
    """Read the output of `git diff-tree -r -z --raw -M`, and sort it by path.

    Each change is `:OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS` and then a path, or two paths for a rename.
    """
    fields = iter(names(listing))
    deltas = []
    for details in fields:
        old_mode, new_mode, old_blob, new_blob, status = details.removeprefix(":").split()
        old = None if old_blob == _NO_OBJECT else Entry(old_mode, old_blob)
        new = None if new_blob == _NO_OBJECT else Entry(new_mode, new_blob)
        path = next(fields)
        if status.startswith("R"):
            new_path = next(fields)
            deltas.append(Delta(path, old, None))
            deltas.append(Delta(new_path, None, new, moved_from=path))
        else:
            deltas.append(Delta(path, old, new))
    return sorted(deltas, key=lambda delta: delta.path)


def index_info(edits: Iterable[tuple[str, Entry | None]]) -> bytes:
    """Write the input of `git update-index -z --index-info`. None removes a path."""
    rows = []
    for path, entry in edits:
        if entry:
            rows.append(f"{entry.mode} {entry.blob}\t{path}")
        else:
            rows.append(f"0 {_NO_OBJECT}\t{path}")
    return nul_joined(rows)


def commit_object(tree: str, message: str, time: int) -> bytes:
    """Write a commit that has no parent, and always the same author."""
    signature = f"{_SPIKE} {time} +0000"
    return f"tree {tree}\nauthor {signature}\ncommitter {signature}\n\n{message}\n".encode()


def blob_streams(root: Path, paths: list[str]) -> Iterator[bytes]:
    """Write the small files that can be read as input for `git fast-import`, a piece at a time."""
    stream = bytearray()
    for path in paths:
        with suppress(OSError), open(f"{root}/{path}", "rb", buffering=0, opener=_open_only_a_file) as file:
            content = file.read(_LARGEST_IMPORTED_FILE) or b""
            if len(content) < _LARGEST_IMPORTED_FILE:
                stream += b"blob\ndata %d\n%b\n" % (len(content), content)
        if len(stream) > _STREAM_BYTES:
            yield bytes(stream)
            stream.clear()
    yield bytes(stream)


def history_stream(tree: str, tags: list[Tag]) -> bytes:
    """Write the input for `git fast-import` that puts the tree on `main`, and each tag at its distance behind it.

    The commits are numbered from 1, and a commit's number is also its time. `tags` come newest first.
    """
    tags = [tag for tag in tags if re.fullmatch(_TAG_NAME, tag.name) and 0 <= tag.distance <= FURTHEST_TAG]
    last_commit = max((tag.distance for tag in tags), default=0) + 1
    commands = [
        f"commit refs/heads/main\nmark :{number}\ncommitter {_SPIKE} {number} +0000\ndata 0\n"
        for number in range(1, last_commit + 1)
    ]
    commands.append(f'M 040000 {tree} ""\n\n')  # the content of the last commit
    for age, tag in enumerate(tags):
        commit = last_commit - tag.distance
        if tag.annotated:
            time = last_commit + len(tags) - age
            commands.append(f"tag {tag.name}\nfrom :{commit}\ntagger {_SPIKE} {time} +0000\ndata 0\n")
        else:
            commands.append(f"reset refs/tags/{tag.name}\nfrom :{commit}\n")
    return os.fsencode("".join(commands))


def _open_only_a_file(path: str, flags: int) -> int:
    """Open without following a link or waiting for a pipe."""
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)
