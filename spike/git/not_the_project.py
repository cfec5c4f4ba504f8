"""What lies in a working tree without being part of the project: caches, litter, environments and evidence."""

from collections.abc import Collection
from pathlib import Path

from spike.languages.conventions import cache_folders, environment_marks, litter_globs, package_folders
from spike.system.locate import git_link
from spike.system.scratch import PARTIAL

CACHES = (*cache_folders(), *package_folders())
# What test runs, editors and spike itself leave behind.
LITTER = (*litter_globs(), ".DS_Store", ".*.sw[op]", f"{PARTIAL}*")
# A tool's folder has one of these files at its top.
TOOL_FOLDER_MARKS = (*environment_marks(), "CACHEDIR.TAG")
_BUNDLE_MARKS = ("SHA256SUMS", "pin.json", "loop.jsonl")


def is_bundle(folder: Path) -> bool:
    """Tell whether the folder is a bundle of spike's evidence."""
    return all((folder / name).is_file() for name in _BUNDLE_MARKS)


def bundles_among(paths: Collection[str]) -> list[str]:
    """List the folders, each with a final slash, in which these files make up a bundle of evidence."""
    folders = (path.removesuffix("pin.json") for path in paths if path.endswith("/pin.json"))
    return [folder for folder in folders if all(folder + name in paths for name in _BUNDLE_MARKS)]


def is_tool_folder(folder: Path) -> bool:
    """Tell whether the folder is a build cache, another worktree, a bundle of evidence or a virtual environment."""
    if (folder / "CACHEDIR.TAG").exists() or _is_linked_worktree(folder) or is_bundle(folder):
        return True
    return any((folder / mark).exists() for mark in environment_marks()) and (folder / "bin").is_dir()


def _is_linked_worktree(folder: Path) -> bool:
    # A submodule of a linked worktree points at `.git/worktrees/NAME/modules/NAME`, and is no worktree itself.
    return b"/worktrees/" in git_link(str(folder / ".git")).split(b"/modules/")[-1]
