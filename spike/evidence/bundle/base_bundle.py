"""`base.bundle`: the base tree and its ignored files, as a git bundle with no history. `git clone` takes it.

The base is the code before the change. The ignored files are those that git ignores but the tests need. "Bundle" in
this file is git's own format, which is one file in the folder of evidence.
"""

import os
from pathlib import Path

from spike.evidence.bundle.tree_limits import require_within_limits
from spike.git.command import GitFailed
from spike.git.objects import ObjectStore
from spike.model.errors import BadData
from spike.model.task import Task

BASE_BUNDLE = "base.bundle"


def write_base_bundle(path: Path, store: ObjectStore, task: Task) -> None:
    """Write a git bundle with one commit for the base, and one for the ignored files."""
    base = store.commit(task.base, "Base")
    ignored = store.commit(task.ignored_files, "Ignored files, as at start")
    header = f"# v2 git bundle\n{base} HEAD\n{base} refs/heads/base\n{ignored} refs/heads/carried\n\n"
    with open(path, "wb") as file:
        file.write(header.encode())
        file.flush()  # git appends to the same file
        store.git("pack-objects", "--revs", "--stdout", "--window=0", stdin=f"{base}\n{ignored}\n".encode(), out=file)


def expected_size(store: ObjectStore, task: Task) -> int:
    """Estimate the size of the base bundle without writing it. Returns 0 if git is too old to say."""
    try:
        return int(store.git("rev-list", "--objects", "--disk-usage", task.base, task.ignored_files))
    except GitFailed:
        return 0


def read_base_bundle(path: Path, store: ObjectStore, task: Task) -> None:
    """Take the task's trees into the store. Raises BadData if one is incomplete, or too large to check out."""
    try:
        store.git("bundle", "unbundle", os.fspath(path))
        require_within_limits(store, task.base)
        require_within_limits(store, task.ignored_files)
    except GitFailed:
        raise BadData(f"{BASE_BUNDLE} is damaged or lacks the pinned base; ask for an intact copy.") from None
