"""Reading the values in a suite file that name files, or that stand for them.

Paths start from `folder`, which holds the suite file. `where` names the key in an error, as in "files of case a".
"""

import os
from pathlib import Path
from typing import Any

from spike.model.errors import BadData
from spike.model.pin import is_inside

# Files to lay over a trial's repository. For each path there: the file or folder to copy, or else the text itself.
Overlay = dict[str, Path | str]


def read_overlay(value: Any, folder: Path, where: str) -> Overlay:
    """Read an overlay, which may be written in three ways.

    It is one folder, whose contents go at the root; or paths, which keep their names; or a table of target = source.
    """
    if isinstance(value, str):
        path = existing_path(value, folder, where)
        if path.is_dir():
            return {".": path}
        value = [value]
    if is_list_of_texts(value):
        value = {_target_of(source): source for source in value}
    if not isinstance(value, dict) or not is_list_of_texts(list(value.values())):
        raise BadData(f"{where} must be a folder, a list of paths, or a table of target = source; correct it.")
    for target in value:
        if not is_inside(os.path.normpath(target)):
            raise BadData(f"{where} names {target}, which is outside the repository; give a relative path.")
    return {os.path.normpath(target): path_or_text(source, folder, where) for target, source in value.items()}


def path_or_text(value: str, folder: Path, where: str) -> Path | str:
    """Read a value that is either a file's path or, if it has a line break, the file's text."""
    if "\n" in value:
        return value
    return existing_path(value, folder, where)


def existing_path(value: str, folder: Path, where: str) -> Path:
    """Read a path, and refuse it if nothing is there."""
    path = folder / os.path.expanduser(value)
    if not os.path.exists(path):
        raise BadData(f"{where} names {value}, which does not exist; paths start from the suite file's folder.")
    return path


def absolute_if_it_exists(value: str, folder: Path) -> str:
    """Make a path absolute if it exists from the suite's folder. Otherwise leave it as it is written."""
    path = folder / os.path.expanduser(value)
    return os.path.abspath(path) if path.exists() else value


def is_list_of_texts(value: Any) -> bool:
    """Tell whether this is a list of strings that could be passed to a program, and so hold no NUL."""
    return isinstance(value, list) and all(isinstance(item, str) and "\0" not in item for item in value)


def _target_of(source: str) -> str:
    """Choose where a listed path goes: to the same path in the repository, or to its root if that leads outside."""
    path = os.path.normpath(source)
    return path if is_inside(path) else Path(path).name
