"""An empty venv that borrows the project's packages, with everything that points at the working tree re-aimed.

Unlike PYTHONPATH alone, this holds in child processes and against editable finders.
"""

import os
import re
import shlex
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import PathDistribution
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from spike.languages.ecosystem import RoomSite
from spike.languages.python import LANGUAGE
from spike.languages.python.installation import Installation
from spike.languages.runners.run_setup import text_of
from spike.model.errors import BadData
from spike.model.task import OwnPackage
from spike.system.files import empty_folder, read_toml, write_program

_START_PROBES = 'import os; os.getenv("SPIKE_INSTRUMENTS") and __import__("spike_instruments").start()\n'
_LARGEST_SCRIPT = 100_000
EntryPoints = dict[str, dict[str, str]]
_PLUGINS = "pytest11"
_SCRIPT_GROUPS = {"scripts": "console_scripts", "gui-scripts": "gui_scripts"}


def build_venv(venv: Path, installation: Installation, site: RoomSite) -> bool:
    """Returns whether it also wrote to the room's tree."""
    empty_folder(venv)
    short_version = installation.version.rpartition(".")[0]
    packages = venv / "lib" / os.path.basename(installation.library) / "site-packages"
    packages.mkdir(parents=True)
    (venv / "lib64").symlink_to("lib")
    (venv / "bin").mkdir()
    (venv / "pyvenv.cfg").write_text(
        f"home = {os.path.dirname(installation.base_executable)}\n"
        f"include-system-site-packages = false\nversion = {installation.version}\n"
    )
    for name in ("python", "python3", f"python{short_version}"):
        (venv / "bin" / name).symlink_to(installation.base_executable)
    # As plain paths, so that their own .pth files are not read. The name sorts first, for those that import.
    (packages / "!spike.pth").write_bytes(os.fsencode("".join(f"{s}\n" for s in installation.sites) + _START_PROBES))
    (packages / "spike_instruments.py").write_bytes((LANGUAGE.probes / "spike_instruments.py").read_bytes())
    for file in installation.redirections():
        if file.is_file() and not (packages / file.name).exists():
            (packages / file.name).write_bytes(os.fsencode(_redirected_file(file, installation, site.root)))
    _copy_scripts(venv / "bin", installation, site.root)
    rewritten = False
    for pinned in site.task.toolchain.own:
        declared, installed = as_declared(pinned, site), installation.own_package(pinned.name)
        if not re.fullmatch(r"[\w.-]+ [\w.+!]+", f"{pinned.name} {pinned.version}"):
            continue
        if installed is None or (declared and not is_same(declared, installed)):
            _stand_in(declared or pinned, installation, packages, venv / "bin")
        if declared and not is_same(declared, pinned):
            for folder in egg_infos(pinned, site):
                write_metadata(folder, "PKG-INFO", declared)
                rewritten = True
    return rewritten


def _redirected_file(file: Path, installation: Installation, room: Path) -> str:
    text = os.fsdecode(file.read_bytes())
    if file.suffix == ".pth":
        lines = (line.rstrip() for line in text.splitlines() if line.strip() and not line.startswith("#"))
        text = "".join(
            (line if line.startswith(("import ", "import\t")) else os.path.realpath(file.parent / line)) + "\n"
            for line in lines
        )
    return _redirected(text, installation, room)


def _redirected(text: str, installation: Installation, room: Path) -> str:
    if installation.root is None:
        return text

    def reaim(match: re.Match[str]) -> str:
        return f"{room}{match[1]}" if installation.is_project_path(match[0]) else match[0]

    return re.sub(re.escape(str(installation.root)) + r"""((?:/[^'"\n]*)?)(?=['"\n]|$)""", reaim, text)


def _copy_scripts(target: Path, installation: Installation, room: Path) -> None:
    """`pytest` and the project's own commands must start the room's Python."""
    source = os.path.dirname(installation.executable)
    # pip writes a second form, through sh, when the path is long or has spaces.
    launcher = rf"""#!(?:/bin/sh\n'''exec' "?)?{re.escape(source)}/python[\d.]*(?:"? "\$0" "\$@"\n' ''')?[^\n]*\n"""
    for entry in os.scandir(source):
        with suppress(OSError):
            if entry.is_file() and entry.stat().st_size < _LARGEST_SCRIPT and not (target / entry.name).exists():
                text = os.fsdecode(Path(entry).read_bytes())
                if match := re.match(launcher, text):
                    _write_script(target / entry.name, _redirected(text[match.end() :], installation, room))


def _stand_in(package: OwnPackage, installation: Installation, packages: Path, scripts: Path) -> None:
    """Metadata and commands for a project that is not installed here, or was installed from another tree."""
    metadata = packages / f"{package.name.replace('-', '_')}-{package.version}.dist-info"
    metadata.mkdir(exist_ok=True)
    if installed := installation.own_package(package.name):
        (metadata / "METADATA").write_text(
            installation.distributions[package.name].read_text("METADATA") or "", "utf-8"
        )
        # Even one that is gone must be here, or PATH would lead on to the installed one.
        for name in _commands(installed):
            _write_script(scripts / name, f"raise SystemExit('{name} is not a command of this tree')\n")
    write_metadata(metadata, "METADATA", package)
    for name, target in _commands(package).items():
        call = f"pkgutil.resolve_name({target.partition('[')[0].strip()!r})()"
        _write_script(scripts / name, f"import pkgutil, sys\nsys.exit({call})\n")


def _commands(package: OwnPackage) -> dict[str, str]:
    found = entry_points(package).get("console_scripts", {})
    return {name: target for name, target in found.items() if re.fullmatch(r"(?!python[\d.]*$)\w[\w.-]*", name)}


def _write_script(path: Path, body: str) -> None:
    python = shlex.quote(str(path.with_name("python")))
    write_program(path, f"'''exec' {python} \"$0\" \"$@\"\n' '''\n{body}")


class _Recorded(PathDistribution):
    def __init__(self, entry_points: str) -> None:
        self.read_text = lambda filename: entry_points  # type: ignore[method-assign]


def as_declared(package: OwnPackage, site: RoomSite) -> OwnPackage | None:
    """From `[project]`. Whatever only a build could tell stays as at start. None if the tree has no such table."""
    for folder in _project_folders(site):
        with suppress(BadData, OSError, AttributeError, KeyError, TypeError):
            document = read_toml(folder / "pyproject.toml")
            if canonicalize_name(document["project"]["name"]) == package.name:
                groups = _declared_entry_points(document, folder)
                if groups and _PLUGINS in groups:  # a new one would steer the runner
                    pinned = entry_points(package).get(_PLUGINS, {})
                    groups[_PLUGINS] = {name: to for name, to in groups[_PLUGINS].items() if name in pinned}
                version = _canonical(document["project"].get("version", "")) or package.version
                return replace(package, version=version, entry_points=_written(groups, package.entry_points))
    return None


def is_same(one: OwnPackage, other: OwnPackage) -> bool:
    return _canonical(one.version) == _canonical(other.version) and entry_points(one) == entry_points(other)


def entry_points(package: OwnPackage) -> EntryPoints:
    groups: EntryPoints = {}
    with suppress(ValueError, TypeError, AssertionError):
        for point in _Recorded(package.entry_points).entry_points:
            groups.setdefault(point.group, {})[point.name] = point.value
    return groups


def write_metadata(folder: Path, name: str, package: OwnPackage) -> None:
    """`name`: METADATA or PKG-INFO. The rest of one that is there is kept."""
    text = text_of(folder / name) or f"Metadata-Version: 2.1\nName: {package.name}\nVersion: 0\n"
    text = re.sub(r"(?m)^Version: .*", f"Version: {package.version}", text, count=1)
    for file, content in ((folder / name, text), (folder / "entry_points.txt", package.entry_points)):
        file.unlink(missing_ok=True)  # it may be a link
        file.write_text(content, encoding="utf-8", errors="replace")


def egg_infos(package: OwnPackage, site: RoomSite) -> list[Path]:
    """Those that setuptools left in the tree. They are found before any in a site folder."""
    found = (path for folder in _project_folders(site) for path in folder.glob("*.egg-info"))
    return [
        path
        for path in found
        if canonicalize_name(path.stem) == package.name and path.resolve() == path and path.is_dir()
    ]


def _project_folders(site: RoomSite) -> list[Path]:
    roots = map(Path, (site.task.folder, *site.task.toolchain.source_roots))
    return list(dict.fromkeys(site.root / folder for root in roots for folder in (root, *root.parents)))


def _declared_entry_points(document: dict[str, Any], folder: Path) -> EntryPoints | None:
    project, poetry = document["project"], document.get("tool", {}).get("poetry", {})
    elsewhere = "entry_points" in text_of(folder / "setup.py") + text_of(folder / "setup.cfg")
    if elsewhere or {"entry-points", *_SCRIPT_GROUPS} & {*project.get("dynamic", ()), *poetry} or "plugins" in poetry:
        return None
    scripts = {group: project.get(key, {}) for key, group in _SCRIPT_GROUPS.items()}
    return {**project.get("entry-points", {}), **scripts}


def _written(groups: EntryPoints | None, otherwise: str) -> str:
    if groups is None:
        return otherwise
    lines = ([f"[{group}]", *(f"{name} = {to}" for name, to in points.items())] for group, points in groups.items())
    return "".join(line + "\n" for section in lines if section[1:] for line in section)


def _canonical(version: str) -> str:
    try:
        return str(Version(version))
    except InvalidVersion:
        return ""
