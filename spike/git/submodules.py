"""Finding a submodule's commits among the repositories that this machine has. Nothing is fetched or written."""

import os
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from spike.git.formats import staged_entries_in
from spike.git.repository import Repository
from spike.git.tree_editing import SUBMODULE
from spike.model.changes import Entry

# A partial clone would fetch a missing object unasked. A git that does not know the first is stopped by the second.
_NO_FETCHING = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}


class Submodule(Repository):
    """A submodule's repository. One that is not checked out is given by `git_dir`, and `root` is then any folder."""

    def __init__(self, root: Path, git_dir: Path | None = None) -> None:
        super().__init__(root)
        self.is_checked_out = git_dir is None
        # Both are named, or git would take the parent for a submodule whose `.git` is broken.
        places = {"GIT_DIR": str(git_dir or root / ".git"), "GIT_WORK_TREE": str(root)}
        self._wrapper.update_environment(**places, **_NO_FETCHING)

    def has(self, commit: str) -> bool:
        """Tell whether the commit is here, with all of its files."""
        return self.optional("rev-list", "--quiet", "--objects", "--no-walk", commit) is not None

    def is_edited(self) -> bool:
        """Tell whether a tracked file of its own differs from the commit that is checked out."""
        return bool(self.optional("--no-optional-locks", "status", "--porcelain", "-uno", "--ignore-submodules"))


class Submodules:
    """The repositories of the submodules of the checkout at `root`, those that were moved or removed included."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def checked_out_at(self, folder: str) -> Submodule | None:
        """Find the repository that is checked out in this folder of the working tree, if one is."""
        place = self._root / folder
        if place.resolve() != place or not (place / ".git").exists():
            return None
        submodule = Submodule(place)
        return submodule if submodule.head() else None

    def holding(self, commit: str, folder: str) -> Submodule | None:
        """Find a repository that has this commit, trying first the one that is checked out in `folder`."""
        in_place = self.checked_out_at(folder)
        if in_place and in_place.has(commit):
            return in_place
        return next((submodule for submodule in self._all if submodule.has(commit)), None)

    @cached_property
    def _all(self) -> list[Submodule]:
        """Every repository in the git folders of the checkout and its worktrees, and of what is checked out in it."""
        repository = Repository(self._root)
        common = self._root / repository.text("rev-parse", "--git-common-dir")
        git_dirs = [common]
        for modules in (common / "modules", *sorted(common.glob("worktrees/*/modules"))):
            git_dirs += _git_dirs_in(modules)
        for folder in staged_submodules(repository):
            if submodule := self.checked_out_at(folder):
                git_dirs += _git_dirs_in(submodule.root / ".git")  # a clone that was added keeps its own
        return [Submodule(self._root, git_dir) for git_dir in git_dirs]


def submodules_among(entries: Mapping[str, Entry]) -> dict[str, str]:
    """Pick the submodules out of a listing of files: the commit of each, by its folder."""
    return {path: entry.blob for path, entry in entries.items() if entry.mode == SUBMODULE}


def staged_submodules(repository: Repository) -> dict[str, str]:
    """List the commit that the index records for each submodule, by its folder."""
    return submodules_among(staged_entries_in(repository.git("ls-files", "-sz")))


def _git_dirs_in(top: Path) -> Iterator[Path]:
    """Yield the git folders at or below `top`. Git keeps those of a repository's submodules in its `modules`."""
    for folder, subfolders, files in os.walk(top):
        subfolders.sort()
        if "HEAD" in files and "objects" in subfolders:
            yield Path(folder)
            subfolders[:] = [name for name in subfolders if name == "modules"]
