"""Finding a repository's work trees and its spike without running git.

A spike is a timed piece of work. Its pin holds what was fixed at the start, and is named by its SHA-256.

This imports only `os`, since every hook calls it.
"""

import os

STATE = ".spike"  # the folder, at the root of a work tree, that holds spike's state
_LONGEST_GIT_LINK = 4096


def find_root(start: str) -> str | None:
    """Find the work tree that holds `start`. For a submodule with no spike, that is its parent's if that has one."""
    folder = os.path.realpath(start)
    innermost_root = None
    while True:
        if os.path.isdir(os.path.join(folder, STATE, "spikes")):
            return folder
        dot_git = os.path.join(folder, ".git")
        if os.path.exists(dot_git) and os.path.basename(folder) != STATE:
            innermost_root = innermost_root or folder
            is_submodule = b"/modules/" in git_link(dot_git)
            if not is_submodule:
                return innermost_root
        parent = os.path.dirname(folder)
        if parent == folder:
            return innermost_root
        folder = parent


def current_spike(root: str) -> tuple[str, str] | None:
    """Return the latest spike's folder and the id of its pin, or None if there is none."""
    try:
        with open(os.path.join(root, STATE, "current"), errors="replace") as file:
            fields = dict(line.split(None, 1) for line in file.read().splitlines())
        return os.path.join(root, STATE, "spikes", os.path.basename(fields["id"])), fields["pin"]
    except (OSError, ValueError, KeyError):
        return None


def git_link(path: str) -> bytes:
    """Read a file by which git points elsewhere, such as a worktree's `.git`. A `.git` folder gives nothing."""
    try:
        with open(path, "rb") as file:
            return file.read(_LONGEST_GIT_LINK)
    except OSError:
        return b""


def git_dir(root: str) -> str:
    """Return the real path of a work tree's git folder."""
    dot_git = os.path.join(root, ".git")
    target = os.fsdecode(git_link(dot_git)).removeprefix("gitdir:").strip()
    return os.path.realpath(os.path.join(root, target) if target else dot_git)


def common_git_dir(root: str) -> str:
    """Return the git folder that a work tree shares with the repository's other work trees."""
    own = git_dir(root)
    return os.path.realpath(os.path.join(own, os.fsdecode(git_link(f"{own}/commondir")).strip()))


def main_checkout(root: str) -> str:
    """Return the checkout that a linked worktree belongs to. Any other work tree is its own."""
    # A linked worktree's git folder is MAIN/.git/worktrees/NAME.
    common_git_dir, group = os.path.split(os.path.dirname(git_dir(root)))
    main = os.path.dirname(common_git_dir)
    if group == "worktrees" and git_dir(main) == common_git_dir:
        return main
    return root


def checkouts_of(root: str) -> list[str]:
    """List every work tree of the repository: its main checkout, and then each linked one."""
    main = main_checkout(root)
    try:
        return [main, *linked_worktrees(main)]
    except OSError:
        return [main]


def linked_worktrees(main: str) -> list[str]:
    """List the roots of a checkout's linked worktrees. Raises OSError if it never had one."""
    records = os.path.join(git_dir(main), "worktrees")
    roots = []
    for name in os.listdir(records):
        record = os.path.join(records, name)
        dot_git = os.path.join(record, os.fsdecode(git_link(f"{record}/gitdir")).strip())
        roots.append(os.path.realpath(os.path.dirname(dot_git)))
    return roots
