"""Sparse checkouts, in which a file that is absent has not been deleted."""

import os
from pathlib import Path

from spike.git.command import names, run_git, user_variables


def is_under(path: str, places: list[str]) -> bool:
    """Tell whether the path is one of these files, or lies in one of these folders. A folder ends in a slash."""
    return any(path == place or (place.endswith("/") and path.startswith(place)) for place in places)


def left_out_by_sparse_checkout(root: Path, user_index: Path) -> list[str]:
    """List what the checkout now leaves out: the outermost folders, each with a final slash, and single files."""
    if not (user_index.with_name("info") / "sparse-checkout").exists():
        return []
    skipped = []
    folders_inside: set[str] = set()
    # Each row is a letter, a space and a path. S stands for "skip-worktree".
    for row in names(run_git(root, ("ls-files", "-tz"), user_variables())):
        path = row[2:]
        if row[0] != "S":
            folders_inside.update(f"{folder}/" for folder in Path(path).parents)
        elif not os.path.lexists(root / path):
            skipped.append(path)
    return sorted({_outermost_outside(path, folders_inside) for path in skipped})


def without_sparse_moves(
    root: Path, paths: list[str], left_out_before: list[str], left_out_now: list[str]
) -> list[str]:
    """Drop those of the changed paths that only came or went because the checkout was widened or narrowed."""
    paths = [path for path in paths if not is_under(path, left_out_now) or os.path.lexists(root / path)]
    arrived = {path for path in paths if is_under(path, left_out_before)}
    if arrived:
        edited = names(run_git(root, ("diff-index", "-z", "--name-only", "HEAD"), user_variables()))
        untracked = names(run_git(root, ("ls-files", "-zo"), user_variables()))
        arrived -= {*edited, *untracked}
    return [path for path in paths if path not in arrived]


def _outermost_outside(path: str, folders_inside: set[str]) -> str:
    """Name the outermost folder above a path that is wholly outside the checkout, or else the path itself."""
    for folder in reversed(Path(path).parents[:-1]):
        if f"{folder}/" not in folders_inside:
            return f"{folder}/"
    return path
