"""The files that git ignores, as far as a bundle holds them.

A bundle is a verdict's folder of evidence. It holds only those ignored files that the tests used.
"""

from dataclasses import field, replace

from spike.model.errors import BadData
from spike.model.frozen import frozen
from spike.model.pin import is_inside, is_object_id
from spike.model.serialization import decode
from spike.model.task import Task

IGNORED = "ignored.json"


@frozen
class UsedIgnoredFiles:
    """The content of `ignored.json`: those of the ignored files that the runs used."""

    tree: str  # a git tree of those files
    files: list[str]
    folders: list[str] = field(default_factory=list)  # those that the code names, but whose files are left out
    is_complete: bool = True  # False if the tests need more than could be singled out


def as_bundled(task: Task, record: bytes | None) -> Task:
    """Give the task only the ignored files that its bundle holds. A bundle with no such record holds them all."""
    if record is None:
        return task
    used = decode(UsedIgnoredFiles, record, IGNORED)
    if not (is_object_id(used.tree) and all(map(is_inside, used.folders))):
        raise BadData(f"{IGNORED} names no tree, or a folder outside it; ask for an intact copy.")
    return replace(task, ignored_files=used.tree, empty_folders=[*task.empty_folders, *used.folders])
