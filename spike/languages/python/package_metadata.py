"""The version and entry points of the project's own package, as the files in a clean room declare them.

A change may edit these, and a room must show them without installing the project again.

A *clean room* is a fresh copy of the project, in which spike runs the tests. Its *tree* is the files that it holds.
"""

import re
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import PathDistribution
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from spike.languages.ecosystem import RoomSite
from spike.languages.runners.run_setup import text_of
from spike.model.errors import BadData
from spike.model.task import OwnPackage
from spike.system.files import read_toml

EntryPoints = dict[str, dict[str, str]]  # for each group, the target of each name

_PYTEST_PLUGINS = "pytest11"
_SCRIPT_GROUPS = {"scripts": "console_scripts", "gui-scripts": "gui_scripts"}  # by their keys in `[project]`
_COMMAND_NAME = re.compile(r"(?!python[\d.]*$)\w[\w.-]*")  # a plain file name, and not that of the interpreter
_VERSION_LINE = re.compile(r"^Version: .*", re.MULTILINE)


def as_declared(package: OwnPackage, site: RoomSite) -> OwnPackage | None:
    """Update a package from the tree's `[project]` table. Returns None if the tree has none for it.

    Whatever only a build could tell stays as it was at start.
    """
    for folder in _project_folders(site):
        with suppress(BadData, OSError, AttributeError, KeyError, TypeError):
            pyproject = read_toml(folder / "pyproject.toml")
            if canonicalize_name(pyproject["project"]["name"]) == package.name:
                return _updated(package, pyproject, folder)
    return None


def is_same(package: OwnPackage, other: OwnPackage) -> bool:
    """Tell whether two packages have the same version and entry points, however those are spelt."""
    has_same_version = _canonical(package.version) == _canonical(other.version)
    return has_same_version and _entry_points(package) == _entry_points(other)


def commands_of(package: OwnPackage) -> dict[str, str]:
    """Map each of a package's commands to the function that it calls."""
    scripts = _entry_points(package).get("console_scripts", {})
    return {name: target for name, target in scripts.items() if _COMMAND_NAME.fullmatch(name)}


def write_metadata(description: Path, package: OwnPackage) -> None:
    """Write the package's version into a METADATA or PKG-INFO file, and its entry points beside that.

    The rest of a file that is there is kept.
    """
    text = text_of(description) or f"Metadata-Version: 2.1\nName: {package.name}\nVersion: 0\n"
    _replace_file(description, _VERSION_LINE.sub(f"Version: {package.version}", text, count=1))
    _replace_file(description.with_name("entry_points.txt"), package.entry_points)


def egg_infos(package: OwnPackage, site: RoomSite) -> list[Path]:
    """List the package's metadata that setuptools left in the tree. Python finds it before any in a site folder."""
    folders = []
    for project in _project_folders(site):
        for folder in project.glob("*.egg-info"):
            if canonicalize_name(folder.stem) == package.name and folder.resolve() == folder and folder.is_dir():
                folders.append(folder)
    return folders


class _EntryPointsFile(PathDistribution):
    """A distribution that consists of one entry_points.txt, so that the standard library parses that text."""

    def __init__(self, text: str) -> None:
        self._text = text

    def read_text(self, filename: object) -> str:
        return self._text


def _entry_points(package: OwnPackage) -> EntryPoints:
    groups: EntryPoints = {}
    with suppress(ValueError, TypeError, AssertionError):
        for entry_point in _EntryPointsFile(package.entry_points).entry_points:
            groups.setdefault(entry_point.group, {})[entry_point.name] = entry_point.value
    return groups


def _project_folders(site: RoomSite) -> list[Path]:
    """List the room's folders that may be the project's: the task's, each source root, and those above them."""
    folders = []
    for start in map(Path, (site.task.folder, *site.task.toolchain.source_roots)):
        folders += [site.root / folder for folder in (start, *start.parents)]
    return list(dict.fromkeys(folders))


def _updated(package: OwnPackage, pyproject: dict[str, Any], folder: Path) -> OwnPackage:
    version = _canonical(pyproject["project"].get("version", "")) or package.version
    groups = _declared_entry_points(pyproject, folder)
    if groups is None:
        return replace(package, version=version)
    if _PYTEST_PLUGINS in groups:
        # A new plugin could rig pytest, so only those that the package had at the start are kept.
        pinned = _entry_points(package).get(_PYTEST_PLUGINS, {})
        groups[_PYTEST_PLUGINS] = {name: target for name, target in groups[_PYTEST_PLUGINS].items() if name in pinned}
    return replace(package, version=version, entry_points=_as_text(groups))


def _declared_entry_points(pyproject: dict[str, Any], folder: Path) -> EntryPoints | None:
    """Read the entry points of the `[project]` table. Returns None if some may be declared elsewhere."""
    project = pyproject["project"]
    poetry = pyproject.get("tool", {}).get("poetry", {})
    if "entry_points" in text_of(folder / "setup.py") + text_of(folder / "setup.cfg"):
        return None
    declared_elsewhere = {*project.get("dynamic", ()), *poetry}
    if declared_elsewhere & {"entry-points", *_SCRIPT_GROUPS} or "plugins" in poetry:
        return None
    scripts = {group: project.get(key, {}) for key, group in _SCRIPT_GROUPS.items()}
    return {**project.get("entry-points", {}), **scripts}


def _as_text(groups: EntryPoints) -> str:
    """Spell entry points as an entry_points.txt does."""
    text = ""
    for group, targets in groups.items():
        lines = "".join(f"{name} = {target}\n" for name, target in targets.items())
        if lines:
            text += f"[{group}]\n{lines}"
    return text


def _replace_file(file: Path, content: str) -> None:
    file.unlink(missing_ok=True)  # it may be a link
    file.write_text(content, encoding="utf-8", errors="replace")


def _canonical(version: str) -> str:
    try:
        return str(Version(version))
    except InvalidVersion:
        return ""
