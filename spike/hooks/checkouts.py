"""A repository's work trees, found without running git, since the pre-tool hook asks too."""

import os

from spike.system.locate import git_link


def git_dir(root: str) -> str:
    marker = os.path.join(root, ".git")
    link = os.fsdecode(git_link(marker)).removeprefix("gitdir:").strip()
    return os.path.realpath(os.path.join(root, link) if link else marker)


def main_checkout(root: str) -> str:
    """The folder that owns a linked worktree's git folder. Any other work tree is its own."""
    common, kind = os.path.split(os.path.dirname(git_dir(root)))
    owner = os.path.dirname(common)
    return owner if kind == "worktrees" and git_dir(owner) == common else root


def linked_worktrees(main: str) -> list[str]:
    folder = os.path.join(git_dir(main), "worktrees")
    records = [os.path.join(folder, name) for name in os.listdir(folder)]
    markers = (os.path.join(record, os.fsdecode(git_link(f"{record}/gitdir")).strip()) for record in records)
    return [os.path.realpath(os.path.dirname(marker)) for marker in markers]
