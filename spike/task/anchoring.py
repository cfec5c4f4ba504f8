"""Making a path or glob independent of the folder in which it was written.

Each function takes the text, the repository's root, and that folder.
"""

import glob
import os
from pathlib import Path


def absolute_path(text: str, root: Path, folder: Path) -> str:
    """Make a path that was written in `folder` absolute."""
    return os.path.abspath(folder / os.path.expanduser(text))


def path_from_root(text: str, root: Path, folder: Path) -> str:
    """Make a path that was written in `folder` relative to the work tree's root."""
    return os.path.relpath(absolute_path(text, root, folder), root)


def program_or_path(text: str, root: Path, folder: Path) -> str:
    """Make a path absolute, and leave a name such as `python3` to be looked up on PATH."""
    is_path = "/" in text or (folder / text).is_dir()
    return absolute_path(text, root, folder) if is_path else text


def glob_from_root(pattern: str, root: Path, folder: Path) -> str:
    """Begin a glob at the root, unless it does already or matches at any depth, as `*.py` does."""
    if pattern.startswith("!"):
        return "!" + glob_from_root(pattern[1:], root, folder)
    if pattern.startswith(f"{root}/"):
        return pattern.removeprefix(str(root))
    body = pattern.rstrip("/")
    is_a_bare_name = "/" not in body and body != "."
    if is_a_bare_name or pattern.startswith(("/", "**/")):
        return pattern
    first_part = pattern.partition("/")[0]
    matches_only_from_root = not glob.glob(first_part, root_dir=folder) and glob.glob(first_part, root_dir=root)
    origin = root if matches_only_from_root else folder
    relative = os.path.relpath(origin / pattern, root)
    return "*" if relative == "." else "/" + relative
