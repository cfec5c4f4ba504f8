"""Finding what a project uses outside its repository, such as a library that is checked out beside it."""

import os
import posixpath
import re
from pathlib import Path

from spike.git.command import GitFailed
from spike.git.objects import ObjectStore
from spike.model.changes import SYMLINK

_MOST_NEIGHBOURS = 300
_ORDINARY_NAME = r"\w[\w.-]*"
_NEIGHBOUR_IN_A_COMMAND = r"\.\./[\w.-]+"
# These two are for `git grep -E`. The first finds `../../name`.
_RELATIVE_PATH = r"(\.\./)+[[:alnum:]_][[:alnum:]_.-]*"
# The second finds `parents[2] / "name"` and `join(root, "..", "name")`, for names that are filled in.
_BUILT_PATH = r"""(parent|dirname|\.\.).*["']({names})["'/]"""


def outside_paths(store: ObjectStore, trees: list[str], root: Path, commands: str) -> list[str]:
    """List the paths beyond `root`, such as `../library`, that exist and that the project seems to use.

    They are what the trees link to, and the neighbours of the root that the first tree or the commands name.
    """
    candidates = _named_neighbours(store, trees, root, commands)
    for tree in trees:
        candidates |= _link_targets(store, tree)
    return sorted(path for path in set(map(posixpath.normpath, candidates)) if _lies_outside(root, path))


def _link_targets(store: ObjectStore, tree: str) -> set[str]:
    """List where the tree's links lead, relative to its root."""
    links = {path: entry.blob for path, entry in store.entries(tree).items() if entry.mode == SYMLINK}
    targets = store.read_blobs(links.values())
    return {posixpath.join(posixpath.dirname(path), os.fsdecode(targets[blob])) for path, blob in links.items()}


def _named_neighbours(store: ObjectStore, trees: list[str], root: Path, commands: str) -> set[str]:
    try:
        beside = os.listdir(root.parent)
    except OSError:
        return set()
    named = set(re.findall(_NEIGHBOUR_IN_A_COMMAND, commands))
    neighbours = [name for name in beside if re.fullmatch(_ORDINARY_NAME, name) and name != root.name]
    if not neighbours:
        return named
    pattern = _RELATIVE_PATH
    if len(neighbours) <= _MOST_NEIGHBOURS:
        pattern += "|" + _BUILT_PATH.format(names="|".join(name.replace(".", r"\.") for name in neighbours))
    try:
        matches = store.grep(trees[0], "-IohE", pattern)
    except GitFailed:
        return named  # a path that is missed is not exposed, so the tests that need it fail
    for match in os.fsdecode(matches).splitlines():
        last_name = re.findall(r"[\w.-]+", match)[-1]
        named.add(f"../{last_name}")
    return named


def _lies_outside(root: Path, path: str) -> bool:
    """Tell whether the path exists beside the root. A folder above the root does not count."""
    if not path.startswith("../") or path.endswith("..") or not (root / path).exists():
        return False
    return not root.is_relative_to((root / path).resolve())
