"""`base.bundle`: the base tree and its ignored files as a git bundle with no history. `git clone` takes it."""

import os
from functools import cache
from pathlib import Path

from spike.git.command import GitFailed, names
from spike.git.objects import ObjectStore
from spike.model import limits
from spike.model.errors import BadData
from spike.model.task import Task

BASE_BUNDLE = "base.bundle"


def write_base_bundle(path: Path, store: ObjectStore, task: Task) -> None:
    base, ignored = (
        store.commit(task.base, "Base"),
        store.commit(task.ignored_files, "Ignored files, as at start"),
    )
    with open(path, "wb") as file:
        file.write(f"# v2 git bundle\n{base} HEAD\n{base} refs/heads/base\n{ignored} refs/heads/carried\n\n".encode())
        file.flush()
        store.git("pack-objects", "--revs", "--stdout", "--window=0", stdin=f"{base}\n{ignored}\n".encode(), out=file)


def expected_size(store: ObjectStore, task: Task) -> int:
    """Of the base bundle, without writing it. 0 if git is too old to say."""
    try:
        return int(store.git("rev-list", "--objects", "--disk-usage", task.base, task.ignored_files))
    except GitFailed:
        return 0


def read_base_bundle(path: Path, store: ObjectStore, task: Task) -> None:
    try:
        store.git("bundle", "unbundle", os.fspath(path))
        for tree in (task.base, task.ignored_files):
            require_within_limits(store, tree)
    except GitFailed:
        raise BadData(f"{BASE_BUNDLE} is damaged or lacks the pinned base; ask for an intact copy.") from None


def require_within_limits(store: ObjectStore, tree: str) -> None:
    """A few small trees that list each other many times can stand for billions of files, so count before listing."""
    folders: dict[str, bytes] = {}
    level = {tree}
    while level:
        if len(folders) > limits.TREE_FILES:
            raise _too_large()
        folders |= store.read_blobs(level, limits.RECORD_BYTES)
        if not level <= folders.keys():
            raise GitFailed("a tree is missing")
        level = {child for name in level for child in _children(folders[name]) if child} - folders.keys()

    @cache
    def count(name: str) -> int:
        return sum(1 + count(child) if child else 1 for child in _children(folders[name]))

    try:
        too_many = count(tree) > limits.TREE_FILES
    except RecursionError:
        too_many = True
    rows = [] if too_many else [row.partition("\t")[0].split() for row in names(store.git("ls-tree", "-rlz", tree))]
    if any(row[1] == "blob" and not row[3].isdecimal() for row in rows):
        raise GitFailed("a file is missing")
    if too_many or sum(int(row[3]) for row in rows if row[1] == "blob") > limits.TREE_BYTES:
        raise _too_large()


def _children(tree: bytes) -> list[str | None]:
    """For each entry of a raw git tree: a folder's id, or None for a file."""
    children, at = [], 0
    while (end := tree.find(b"\0", at)) > 0:
        children.append(tree[end + 1 : end + 21].hex() if tree[at:end].lstrip(b"0").startswith(b"4") else None)
        at = end + 21
    return children


def _too_large() -> BadData:
    return BadData(f"The tree in this evidence is over the limit of {limits.TREE_IN_WORDS}; it cannot be replayed.")
