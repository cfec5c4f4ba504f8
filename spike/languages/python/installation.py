"""What a Python has installed, and which of that is the project itself."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import Distribution
from pathlib import Path
from urllib.parse import unquote

from packaging.utils import canonicalize_name

from spike.model.paths import TEST_FOLDERS
from spike.model.task import OwnPackage, Toolchain

_METADATA = r"([\w.]+)-([^-]+)(?:-py[\d.]+)?\.(?:dist|egg)-info"
_SOURCE_FOLDERS = ("src", "lib", "python", ".")


@dataclass
class Installation:
    """The survey's answer, for a project at `root`."""

    executable: str
    version: str
    platform: str
    prefix: str
    base_prefix: str
    base_executable: str
    library: str
    sites: list[str]
    path: list[str]
    has_runner: bool
    root: Path | None
    folder: str

    def __post_init__(self) -> None:
        self.library = os.path.realpath(self.library)
        self.sites, self.path = ([os.path.realpath(folder) for folder in each] for each in (self.sites, self.path))

    @property
    def is_venv(self) -> bool:
        return self.prefix != self.base_prefix

    def toolchain(self) -> Toolchain:
        names = filter(self._is_own, self.distributions)
        own = list(filter(None, map(self.own_package, names)))
        others = self.distributions.keys() - {package.name for package in own}
        packages = {name: self._installed[name][0] for name in sorted(others)}
        return Toolchain("python", self.version, self.platform, packages, self._source_roots(own), own)

    def own_package(self, name: str) -> OwnPackage | None:
        if name not in self.distributions:
            return None
        return OwnPackage(name, self._installed[name][0], self.distributions[name].read_text("entry_points.txt") or "")

    @cached_property
    def distributions(self) -> dict[str, Distribution]:
        return {name: Distribution.at(path) for name, (_, path) in self._installed.items()}

    @cached_property
    def _installed(self) -> dict[str, tuple[str, str]]:
        """Version and metadata folder. By the folder's name, since parsing every package's description is slow."""
        names = ((folder, re.fullmatch(_METADATA, entry)) for folder in self.path[::-1] for entry in _listing(folder))
        return {canonicalize_name(match[1]): (match[2], f"{folder}/{match[0]}") for folder, match in names if match}

    def redirections(self) -> Iterator[Path]:
        """The `.pth` files and editable finders: how a site folder points at code elsewhere."""
        for site in self.sites:
            for name in _listing(site):
                if name.endswith((".pth", ".egg-link")) or ("editable" in name and name.endswith(".py")):
                    yield Path(site, name)

    def is_project_path(self, path: str) -> bool:
        """In the working tree, and not in an environment that lies there."""
        if self.root is None or not (path + "/").startswith(f"{self.root}/"):
            return False
        homes = (os.path.realpath(self.prefix), *self.sites)
        return not any(home != str(self.root) and (path + "/").startswith(home + "/") for home in homes)

    def provides(self, path: str) -> bool:
        return any(path.startswith(folder + "/") or path == folder + ".py" for folder in (*self.path, *self._mapped))

    def imports_from(self) -> list[str]:
        """Every folder or file that it may import, editable installs included."""
        return [*self.path, *self._listed, *self._mapped]

    def was_dropped_in(self, site: str, path: str, since: float) -> bool:
        """Appeared in a site folder mid-spike, with no installer's record of it."""
        if self.root is None or not os.path.exists(path) or os.stat(path).st_ctime < since:
            return False
        top = os.path.relpath(path, site).partition("/")[0]
        return not any(file.parts[0] == top for each in self.distributions.values() for file in each.files or ())

    @cached_property
    def _mapped(self) -> dict[str, str]:
        """Path -> module name, from setuptools' editable finders."""
        texts = (_text(file) for file in self.redirections() if file.suffix == ".py")
        pairs = (pair for text in texts for pair in re.findall(r"""['"]([\w.]+)['"][:,] ['"](/[^'"]+)['"]""", text))
        return {os.path.realpath(path): name for name, path in pairs}

    @cached_property
    def _listed(self) -> list[str]:
        lines = (line for file in self.redirections() if file.suffix == ".pth" for line in _text(file).splitlines())
        return [os.path.realpath(line) for line in lines if line.startswith("/")]

    def _is_own(self, name: str) -> bool:
        beside = str(self.distributions[name].locate_file(""))
        return self.is_project_path(self.origin(name)) or name in self._declared_names or self.is_project_path(beside)

    def origin(self, name: str) -> str:
        """The folder that it was installed from, if it was."""
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            url = json.loads(self.distributions[name].read_text("direct_url.json") or "")["url"]
            if url.startswith("file://"):
                return os.path.realpath(unquote(url.removeprefix("file://")))
        return ""

    @cached_property
    def _declared_names(self) -> set[str]:
        files = ("pyproject.toml", "setup.cfg", "setup.py")
        texts = [_text(self.root / self.folder / name) for name in files] if self.root else []
        firsts = (re.search(r"""^\s*name\s*=\s*['"]?([\w.-]+)['"]?,?\s*$""", text, re.MULTILINE) for text in texts)
        return {canonicalize_name(match[1]) for match in firsts if match}

    def _source_roots(self, own: list[OwnPackage]) -> list[str]:
        """Folders to import from, so that the tree's code wins over any installed copy of it."""
        if self.root is None:
            return []
        mapped = [os.path.dirname(path) for path, name in self._mapped.items() if os.path.basename(path) == name]
        editable = [*self._listed, *mapped]
        roots = [os.path.relpath(path, self.root) for path in editable if self.is_project_path(path)]
        installed = {name.removesuffix(".py") for site in self.sites for name in _listing(site)}
        # It may be installed from another checkout of the same project.
        installed |= {name for path in editable if not self.is_project_path(path) for name in _importable(Path(path))}
        installed -= {*TEST_FOLDERS, "docs"}
        origins = filter(self.is_project_path, (self.origin(package.name) for package in own))
        for project in dict.fromkeys([self.folder, ".", *(os.path.relpath(path, self.root) for path in origins)]):
            for folder in (os.path.normpath(os.path.join(project, name)) for name in _SOURCE_FOLDERS):
                if installed & _importable(self.root / folder):
                    roots.append(folder)
        return list(dict.fromkeys(roots))


def _importable(folder: Path) -> set[str]:
    names = _listing(str(folder))
    modules = {name[:-3] for name in names if name.endswith(".py")} - {"setup", "conftest", "__init__"}
    # A folder without __init__.py counts only under src/, where it can be nothing but a namespace package.
    packages = (name for name in names if name.isidentifier() and name != "__pycache__" and (folder / name).is_dir())
    return modules | {name for name in packages if folder.name == "src" or (folder / name / "__init__.py").exists()}


def _listing(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
