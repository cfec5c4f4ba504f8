"""Making a path or glob independent of the folder in which it was written.

Each function takes the text, the repository's root, and that folder.
"""

import glob
import os
import re
import shlex
from pathlib import Path

from spike.languages.shell_commands import script_run_by
from spike.model.presets import preset_of_challenger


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


def command_with_script(command: str, root: Path, folder: Path) -> str:
    """Make the path of a shell command's script absolute, if that is a file in `folder` and no program on PATH."""
    script = script_run_by(command)
    if not script or preset_of_challenger(command):
        return command
    is_a_program_on_path = "/" not in script and command.split()[0] == script
    path = absolute_path(script, root, folder)
    if is_a_program_on_path or path == script or not os.path.isfile(path):
        return command
    as_a_word = rf"""(?<!\S)(["']?){re.escape(script)}\1(?!\S)"""
    return re.sub(as_a_word, lambda _: shlex.quote(path), command, count=1)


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
