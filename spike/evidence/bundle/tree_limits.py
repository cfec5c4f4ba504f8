"""Refusing a stranger's git tree that is too large to check out.

A few small trees that list each other many times can stand for billions of files. So the entries are counted from the
raw trees, each of which is read once, before git is asked to list any.
"""

from functools import cache

from spike.git.command import GitFailed, names
from spike.git.objects import ObjectStore
from spike.model import limits
from spike.model.errors import BadData
from spike.model.frozen import frozen

_RAW_ID_BYTES = 20


@frozen
class _Folder:
    """The entries of one git tree."""

    entry_count: int  # files and folders alike
    subfolders: list[str]  # their ids; one that is listed twice is here twice


def require_within_limits(store: ObjectStore, tree: str) -> None:
    """Raise BadData if a tree holds too many files or bytes, and GitFailed if the store lacks a part of it."""
    if _has_too_many_entries(tree, _read_folders(store, tree)):
        raise _too_large()
    if _total_bytes(store, tree) > limits.TREE_BYTES:
        raise _too_large()


def _read_folders(store: ObjectStore, tree: str) -> dict[str, _Folder]:
    """Read a tree and all the trees below it, a level at a time. Returns them by id."""
    folders: dict[str, _Folder] = {}
    level = {tree}
    while level:
        if len(folders) > limits.TREE_FILES:
            raise _too_large()
        raw_trees = store.read_blobs(level, limits.RECORD_BYTES)
        if not level <= raw_trees.keys():
            raise GitFailed("a tree is missing")
        for tree_id in level:
            folders[tree_id] = _parse_folder(raw_trees[tree_id])
        below = {subfolder for tree_id in level for subfolder in folders[tree_id].subfolders}
        level = below - folders.keys()
    return folders


def _parse_folder(raw_tree: bytes) -> _Folder:
    """Parse a raw git tree. Each entry is `MODE NAME`, a NUL and an id, and a folder's mode is 40000."""
    entry_count = 0
    subfolders = []
    start = 0
    while (nul := raw_tree.find(b"\0", start)) > 0:
        end = nul + 1 + _RAW_ID_BYTES
        mode_and_name = raw_tree[start:nul]
        if mode_and_name.lstrip(b"0").startswith(b"4"):
            subfolders.append(raw_tree[nul + 1 : end].hex())
        entry_count += 1
        start = end
    return _Folder(entry_count, subfolders)


def _has_too_many_entries(tree: str, folders: dict[str, _Folder]) -> bool:
    @cache
    def count_entries(tree_id: str) -> int:
        folder = folders[tree_id]
        return folder.entry_count + sum(count_entries(subfolder) for subfolder in folder.subfolders)

    try:
        return count_entries(tree) > limits.TREE_FILES
    except RecursionError:
        return True  # folders that are nested so deeply are refused too


def _total_bytes(store: ObjectStore, tree: str) -> int:
    total = 0
    for row in names(store.git("ls-tree", "-rlz", tree)):
        _mode, kind, _object_id, size = row.partition("\t")[0].split()
        if kind != "blob":
            continue
        if not size.isdecimal():
            raise GitFailed("a file is missing")
        total += int(size)
    return total


def _too_large() -> BadData:
    return BadData(f"The tree in this evidence is over the limit of {limits.TREE_IN_WORDS}; it cannot be replayed.")
