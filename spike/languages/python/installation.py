"""What a Python has installed, and which of that is the project itself.

The *survey* is `probes/spike_survey.py`, which that Python runs to describe itself. An *editable finder* is a module
that `pip install -e` leaves in site-packages, to lead imports to the project's source.
"""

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

from spike.model.frozen import frozen
from spike.model.paths import TEST_FOLDERS
from spike.model.task import OwnPackage, Toolchain

# As in "typing_extensions-4.12.2.dist-info" or "six-1.16.0-py3.11.egg-info".
_METADATA_FOLDER = re.compile(r"(?P<name>[\w.]+)-(?P<version>[^-]+)(?:-py[\d.]+)?\.(?:dist|egg)-info")
# In an editable finder, a module and its path: 'shop': '/home/me/shop/src/shop', or the same with a comma.
_MODULE_AND_PATH = re.compile(r"""['"]([\w.]+)['"][:,] ['"](/[^'"]+)['"]""")
# As in `name = "shop"` of a pyproject.toml, `name = shop` of a setup.cfg, or `name="shop",` of a setup.py.
_NAME_LINE = re.compile(r"""^\s*name\s*=\s*['"]?([\w.-]+)['"]?,?\s*$""", re.MULTILINE)
_PROJECT_FILES = ("pyproject.toml", "setup.cfg", "setup.py")
_SOURCE_FOLDERS = ("src", "lib", "python", ".")
_NEVER_INSTALLED_MODULES = {"setup", "conftest", "__init__"}


@frozen
class _Metadata:
    """An installed package, as the name of its metadata folder describes it."""

    version: str
    folder: str


@dataclass
class Installation:
    """What an interpreter answered to the survey, for the project in `folder` of the checkout at `root`."""

    executable: str
    version: str
    platform: str
    prefix: str
    base_prefix: str
    base_executable: str
    library: str  # the folder of the standard library
    sites: list[str]  # its site-packages folders
    path: list[str]  # its sys.path
    has_runner: bool
    root: Path | None
    folder: str

    def __post_init__(self) -> None:
        self.library = os.path.realpath(self.library)
        self.sites = [os.path.realpath(folder) for folder in self.sites]
        self.path = [os.path.realpath(folder) for folder in self.path]

    @property
    def is_venv(self) -> bool:
        """Whether this is a virtual environment on top of another Python."""
        return self.prefix != self.base_prefix

    @cached_property
    def distributions(self) -> dict[str, Distribution]:
        """The installed packages, by their canonical names."""
        return {name: Distribution.at(metadata.folder) for name, metadata in self._installed.items()}

    def toolchain(self) -> Toolchain:
        """Describe this Python for the task, with the project's own packages apart from the others."""
        project_names = [name for name in self._installed if self._is_the_project(name)]
        project_packages = [self._as_own_package(name) for name in project_names]
        others = sorted(self._installed.keys() - project_names)
        versions = {name: self._installed[name].version for name in others}
        source_roots = self._source_roots(project_names)
        return Toolchain(
            "python",
            version=self.version,
            platform=self.platform,
            packages=versions,
            source_roots=source_roots,
            own=project_packages,
        )

    def own_package(self, name: str) -> OwnPackage | None:
        """Describe one of the project's packages as it is installed here. Returns None if it is not."""
        return self._as_own_package(name) if name in self._installed else None

    def origin(self, name: str) -> str:
        """Return the folder that a package was installed from, or "" if it came from anywhere else."""
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            url = json.loads(self.distributions[name].read_text("direct_url.json") or "")["url"]
            if url.startswith("file://"):
                return os.path.realpath(unquote(url.removeprefix("file://")))
        return ""

    def redirections(self) -> Iterator[Path]:
        """Yield the `.pth` files and editable finders, by which a site folder points at code elsewhere."""
        for site in self.sites:
            for name in _names_in(site):
                is_finder = "editable" in name and name.endswith(".py")
                if is_finder or name.endswith((".pth", ".egg-link")):
                    yield Path(site, name)

    def is_project_path(self, path: str) -> bool:
        """Tell whether a path is in the working tree, and not in an environment that lies there."""
        if self.root is None or not _is_within(path, str(self.root)):
            return False
        environment = (os.path.realpath(self.prefix), *self.sites)
        return not any(_is_within(path, folder) for folder in environment if folder != str(self.root))

    def provides(self, path: str) -> bool:
        """Tell whether this Python finds the file by itself, on its path or through an editable finder."""
        places = (*self.path, *self._paths_of_finders)
        return any(path.startswith(place + "/") or path == place + ".py" for place in places)

    def imports_from(self) -> list[str]:
        """List every folder or file that it may import, editable installs included."""
        return [*self.path, *self._paths_of_pth_files, *self._paths_of_finders]

    def was_dropped_in(self, site: str, path: str, since: float) -> bool:
        """Tell whether a file appeared in a site folder after `since`, with no installer's record of it."""
        if self.root is None or not os.path.exists(path) or os.stat(path).st_ctime < since:
            return False
        top_level = os.path.relpath(path, site).partition("/")[0]
        for distribution in self.distributions.values():
            if any(file.parts[0] == top_level for file in distribution.files or ()):
                return False
        return True

    @cached_property
    def _installed(self) -> dict[str, _Metadata]:
        """The packages, read from their folders' names, since parsing every package's description is slow."""
        installed = {}
        for folder in reversed(self.path):  # so that the one which an import finds first wins
            for entry in _names_in(folder):
                if match := _METADATA_FOLDER.fullmatch(entry):
                    installed[str(canonicalize_name(match["name"]))] = _Metadata(match["version"], f"{folder}/{entry}")
        return installed

    @cached_property
    def _paths_of_finders(self) -> dict[str, str]:
        """The paths that setuptools' editable finders lead to, each with the name of its module."""
        paths = {}
        for file in self.redirections():
            if file.suffix == ".py":
                for module, path in _MODULE_AND_PATH.findall(_text_of(file)):
                    paths[os.path.realpath(path)] = module
        return paths

    @cached_property
    def _paths_of_pth_files(self) -> list[str]:
        paths = []
        for file in self.redirections():
            if file.suffix == ".pth":
                paths += [os.path.realpath(line) for line in _text_of(file).splitlines() if line.startswith("/")]
        return paths

    @cached_property
    def _declared_names(self) -> set[str]:
        """The names that the project gives itself."""
        if self.root is None:
            return set()
        names: set[str] = set()
        for file in _PROJECT_FILES:
            if match := _NAME_LINE.search(_text_of(self.root / self.folder / file)):
                names.add(canonicalize_name(match[1]))
        return names

    def _as_own_package(self, name: str) -> OwnPackage:
        entry_points = self.distributions[name].read_text("entry_points.txt") or ""
        return OwnPackage(name, self._installed[name].version, entry_points)

    def _is_the_project(self, name: str) -> bool:
        location = str(self.distributions[name].locate_file(""))
        return self.is_project_path(self.origin(name)) or name in self._declared_names or self.is_project_path(location)

    def _source_roots(self, project_names: list[str]) -> list[str]:
        """List the folders to import from, so that the tree's code wins over any installed copy of it."""
        root = self.root
        if root is None:
            return []
        editable = self._editable_folders()
        source_roots = [os.path.relpath(folder, root) for folder in editable if self.is_project_path(folder)]

        installed_modules = self._modules_from_outside(editable)
        origins = [self.origin(name) for name in project_names]
        projects = [self.folder, "."]
        projects += [os.path.relpath(origin, root) for origin in origins if self.is_project_path(origin)]
        for project in dict.fromkeys(projects):
            for name in _SOURCE_FOLDERS:
                folder = os.path.normpath(os.path.join(project, name))
                if installed_modules & _importable_names(root / folder):
                    source_roots.append(folder)
        return list(dict.fromkeys(source_roots))

    def _editable_folders(self) -> list[str]:
        """List the folders from which editable installs import."""
        folders = list(self._paths_of_pth_files)
        for path, module in self._paths_of_finders.items():
            if os.path.basename(path) == module:
                folders.append(os.path.dirname(path))
        return folders

    def _modules_from_outside(self, editable_folders: list[str]) -> set[str]:
        """Name the top-level modules that would be imported from somewhere other than the working tree."""
        modules = {name.removesuffix(".py") for site in self.sites for name in _names_in(site)}
        for folder in editable_folders:
            if not self.is_project_path(folder):  # it may be another checkout of the same project
                modules |= _importable_names(Path(folder))
        return modules - {*TEST_FOLDERS, "docs"}


def _is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


def _importable_names(folder: Path) -> set[str]:
    """Name the modules and packages that lie directly in a folder."""
    names = _names_in(str(folder))
    importable = {name.removesuffix(".py") for name in names if name.endswith(".py")} - _NEVER_INSTALLED_MODULES
    for name in names:
        may_be_a_package = name.isidentifier() and name != "__pycache__" and (folder / name).is_dir()
        # A folder without __init__.py counts only under src/, where it can be nothing but a namespace package.
        if may_be_a_package and (folder.name == "src" or (folder / name / "__init__.py").exists()):
            importable.add(name)
    return importable


def _names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def _text_of(path: Path) -> str:
    """Read a file that holds paths, which need not be valid UTF-8. One that cannot be read is empty."""
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
