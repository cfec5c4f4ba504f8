"""Comparing the submodules of a review's two sides: the base, which is the code before the change, and the change.

A submodule is *bumped* if the change adds or removes it, or gives it another commit. Its files are then a dependency's.
"""

import shlex
from pathlib import Path

from spike.git.commit_trees import Side
from spike.git.objects import ObjectStore
from spike.git.submodules import Submodules
from spike.model.errors import CannotRun


def require_submodules(base: Side, change: Side, root: Path) -> None:
    """Raise CannotRun if a side needs a commit that is not here. One that is unchanged and not checked out is none."""
    for side, name in ((change, "the change"), (base, "the base")):
        for folder in side.missing:
            commit = side.submodules[folder]
            if Submodules(root).checked_out_at(folder):
                next_step = f"run `git -C {shlex.quote(folder)} fetch origin {commit}`"
            elif base.submodules.get(folder) != change.submodules.get(folder):
                next_step = f"run `git submodule update --init --recursive` in a checkout of {name}"
            else:
                continue
            raise CannotRun(
                f"The change cannot be judged, since {name} has the submodule {folder} at a commit that is not here; "
                f"{next_step}, and try again."
            )


def bumped_submodules(base: Side, change: Side, store: ObjectStore) -> list[str]:
    """List the outermost submodules that are bumped, each with a final slash. Edits within one make it code."""
    bumped: list[str] = []
    for folder in sorted({*base.submodules, *change.submodules}):
        prefix = f"{folder}/"
        if base.submodules.get(folder) == change.submodules.get(folder) or prefix.startswith(tuple(bumped)):
            continue
        is_edited = any(f"{edited}/".startswith(prefix) for edited in change.edited)
        has_plain_files = any(_has_plain_files(side, folder, store) for side in (base, change))
        if not (is_edited or has_plain_files):
            bumped.append(prefix)
    return bumped


def notes_on_submodules(change: Side) -> list[str]:
    """Tell the user where the judged submodules are not those of the working tree."""
    return [
        f"The submodule {folder} is judged at the commit that git records. Run `git submodule update` to check it out."
        for folder in change.stale
    ]


def _has_plain_files(side: Side, folder: str, store: ObjectStore) -> bool:
    """Tell whether the folder holds the project's own files on this side, as when a submodule is copied into it."""
    return folder not in side.submodules and bool(store.entries(side.tree, folder))
