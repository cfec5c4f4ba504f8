"""Which files a project's config keeps pytest from collecting.

pytest runs any file that it is given by name. So whoever names files must leave out those that a plain `pytest` would.
"""

import configparser
import posixpath
import shlex
import tomllib
from collections.abc import Callable, Iterable
from fnmatch import fnmatch
from itertools import pairwise
from typing import Any

from spike.model.globs import compile_globs
from spike.model.paths import folders_above

# In the order in which pytest looks. It takes a file of its own even if empty, and any other only for its section.
_SECTION_BY_FILE = {
    "pytest.toml": "pytest",
    ".pytest.toml": "pytest",
    "pytest.ini": "pytest",
    ".pytest.ini": "pytest",
    "pyproject.toml": "tool.pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}
_DEFAULT_NORECURSEDIRS = "*.egg .* _darcs build CVS dist node_modules venv {arch}"


def not_collected(paths: list[str], read: Callable[[str], bytes | None]) -> set[str]:
    """Pick the paths that `testpaths`, `norecursedirs`, or an `--ignore` in `addopts` leaves out.

    The paths, and those that `read` takes, start from the folder in which pytest runs.
    """
    try:
        settings = _settings(read)
        testpaths = [posixpath.normpath(path) for path in _words(settings.get("testpaths", ""))]
        norecursedirs = _words(settings.get("norecursedirs", _DEFAULT_NORECURSEDIRS))
        ignored = _ignored_by(_words(settings.get("addopts", "")))
    except (ValueError, configparser.Error):
        return set()  # the tests do run, so their command names another config

    left_out = _outside_testpaths(paths, testpaths)
    left_out |= {path for path in paths if _is_ignored(path, ignored)}
    left_out |= {path for path in paths if _is_in_norecursedirs(path, norecursedirs, testpaths)}
    return left_out


def _outside_testpaths(paths: list[str], testpaths: list[str]) -> set[str]:
    """Pick the paths outside `testpaths`. As in pytest, that setting counts only if something lies in it."""
    if "." in testpaths:
        return set()
    globs = compile_globs(f"/{path}" for path in testpaths)
    inside = set(filter(globs.match, paths))
    return set(paths) - inside if inside else set()


def _is_ignored(path: str, globs: list[str]) -> bool:
    """Tell whether one of the globs matches the file, or a folder above it."""
    return any(fnmatch(place, glob) for place in (path, *folders_above(path)) for glob in globs)


def _is_in_norecursedirs(path: str, patterns: list[str], testpaths: list[str]) -> bool:
    """Tell whether pytest's search stops at a folder on its way to the file."""
    # The search starts within `testpaths`, whatever those folders and the ones above them are called.
    before_the_search = {folder for start in testpaths for folder in (start, *folders_above(start))}
    entered = set(folders_above(path)) - before_the_search
    return any(_names_folder(pattern, folder) for folder in entered for pattern in patterns)


def _settings(read: Callable[[str], bytes | None]) -> dict[str, Any]:
    """Read the settings of the one file that pytest takes."""
    for name, section in _SECTION_BY_FILE.items():
        content = read(name)
        if content is None:
            continue
        read_section = _toml_table if name.endswith(".toml") else _ini_section
        settings = read_section(content.decode("utf-8-sig"), section)
        if settings or "pytest" in name:
            return settings
    return {}


def _toml_table(text: str, name: str) -> dict[str, Any]:
    table = tomllib.loads(text)
    for key in name.split("."):
        table = table.get(key, {})
    return dict(table.get("ini_options", table))


def _ini_section(text: str, name: str) -> dict[str, Any]:
    config = configparser.ConfigParser(interpolation=None, strict=False)
    config.read_string(text)
    return dict(config[name]) if config.has_section(name) else {}


def _words(value: str | Iterable[str]) -> list[str]:
    return shlex.split(value) if isinstance(value, str) else list(value)


def _ignored_by(options: list[str]) -> list[str]:
    """List the values of `--ignore` and `--ignore-glob`, given after a space or an equals sign."""
    words = [word for option in options for word in option.split("=", 1)]
    return [posixpath.normpath(value) for flag, value in pairwise(words) if flag in ("--ignore", "--ignore-glob")]


def _names_folder(pattern: str, folder: str) -> bool:
    """Match as `norecursedirs` does: the folder's name or, for a pattern with a slash, the end of its path."""
    if "/" in pattern:
        return fnmatch(f"/{folder}", f"*/{pattern}")
    return fnmatch(posixpath.basename(folder), pattern)
