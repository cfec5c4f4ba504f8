"""The project's Python: making it import a clean room's code, and checking where its modules came from.

A *clean room* is a fresh copy of the project, in which spike runs the tests. The *base* is the code before the change.
A *stray* is a module that a run loaded from outside the room, though it should not have.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from spike.languages.ecosystem import Ecosystem, ForkPlan, RoomSetup, RoomSite
from spike.languages.python import LANGUAGE
from spike.languages.python.bytecode import BytecodeCache
from spike.languages.python.installation import Installation
from spike.languages.python.venv import build_venv
from spike.languages.toolchains import ToolchainSearch, joined_paths
from spike.model.masking import ENVIRONMENT, INTERPRETER
from spike.model.runs import Results

_ROOM_VENV = "venv"
_VARIABLES_OF_ONE_RUN = ("SPIKE_PROBE", "SPIKE_INSTRUMENTS")
_FOLDERS_OF_PROBES = [folder / "probes" for folder in Path(__file__).resolve().parents[:2]]
_CACHES = ("__pycache__",)


class Python(Ecosystem):
    """An interpreter, with the packages of its environment."""

    def __init__(self, installation: Installation, is_the_projects: bool) -> None:
        places = {installation.prefix: ENVIRONMENT, installation.base_prefix: INTERPRETER}
        super().__init__(installation.executable, installation.toolchain(), installation.root, places)
        self.installation = installation
        self._is_the_projects = is_the_projects  # it was chosen for this project, and not merely found on the machine
        self._packages_seen_on_base: set[str] | None = None

    def set_up(self, site: RoomSite) -> RoomSetup:
        venv = site.scratch / _ROOM_VENV
        python = str(venv / "bin/python")
        wrote_to_tree = build_venv(venv, self.installation, site)
        source_roots = [str(site.root / folder) for folder in site.task.toolchain.source_roots]
        variables = {
            "VIRTUAL_ENV": str(venv),
            "PATH": os.pathsep.join([str(venv / "bin"), os.path.dirname(self.program), site.variables.get("PATH", "")]),
            "PYTHONPATH": joined_paths(site.variables.get("PYTHONPATH"), *source_roots),
            # Empty means unset: bytecode is written beside the room's own files, and goes with them.
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": "",
        }
        if self.installation.is_venv and self._is_the_projects:
            # A launcher would otherwise build an environment of its own, or start one that imports the working tree.
            variables |= {
                "UV_PROJECT_ENVIRONMENT": str(venv),
                "UV_NO_SYNC": "1",
                "UV_PYTHON": python,
                "PDM_PYTHON": python,
                "HATCH_ENV_TYPE_VIRTUAL_PATH": str(venv),
            }
        return RoomSetup(python, variables, keep=_CACHES, wrote_to_tree=wrote_to_tree)

    def check_module_origins(self, site: RoomSite, results: Results, on_base: bool) -> None:
        if on_base and results.modules:
            self._packages_seen_on_base = {name.partition(".")[0] for name in results.modules}
        project_modules = {}
        for name, path in results.modules.items():
            if path.startswith(self.installation.library + "/") and "-packages/" not in path:
                continue  # the standard library
            real_path = os.path.realpath(path)
            if real_path.startswith(f"{site.root}/"):
                project_modules[name] = real_path
            elif not real_path.startswith(f"{site.scratch}/") and self._is_stray(site, name, path, real_path):
                project_modules[name] = real_path
                results.strays.append(name)
        results.modules = project_modules

    def package_folders(self) -> list[Path]:
        if self.installation.is_venv:
            return [Path(self.installation.prefix)]
        return [Path(folder) for folder in self.installation.sites]

    def tool_folders(self, search: ToolchainSearch, packages: list[Path]) -> list[Path]:
        installation = self.installation
        elsewhere = [Path(path) for path in installation.imports_from() if not installation.is_project_path(path)]
        # An editable install may lead to the very checkout that holds the solution.
        shown = [path for path in elsewhere if not search.bench.hides(path)]
        return [Path(installation.base_prefix), *shown]

    def places_in_room(self, scratch: Path) -> dict[str, str]:
        return {str(scratch / _ROOM_VENV): ENVIRONMENT}

    def plan_fork(self, argv: Sequence[str], variables: Mapping[str, str], root: Path) -> ForkPlan | None:
        """Fork `python -m pytest`, unless the working folder is to stay off the import path."""
        if list(argv[1:3]) != ["-m", "pytest"] or variables.get("PYTHONSAFEPATH"):
            return None
        lasting = {name: value for name, value in variables.items() if name not in _VARIABLES_OF_ONE_RUN}
        for_this_run = {name: variables[name] for name in _VARIABLES_OF_ONE_RUN if name in variables}
        return ForkPlan(
            parent_argv=[argv[0], str(LANGUAGE.probes / "spike_forks.py"), str(root)],
            parent_variables=lasting,
            orders={"arguments": argv[3:], "variables": for_this_run},
        )

    def collect_compiled(self, root: Path, cache: dict[str, Any]) -> None:
        BytecodeCache(cache).take_from(root)

    def restore_compiled(self, root: Path, cache: dict[str, Any]) -> None:
        BytecodeCache(cache).give_to(root)

    def _is_stray(self, site: RoomSite, name: str, path: str, real_path: str) -> bool:
        """Tell whether a module that came from outside the room should not have."""
        installation = self.installation
        if any(Path(real_path).is_relative_to(folder) for folder in site.exposed):
            return False
        # Not by the real path, since some installers fill a site folder with links.
        site_folder = next((folder for folder in installation.sites if path.startswith(folder + "/")), None)
        if not site_folder and real_path.startswith(installation.library + "/"):
            return False
        if installation.is_project_path(real_path) or _room_has_module(site, name):
            return True
        if self._packages_seen_on_base is None or name.partition(".")[0] in self._packages_seen_on_base:
            return False
        if Path(real_path).parent in _FOLDERS_OF_PROBES:
            return False  # the run on the base may have had no instrument
        # Only the change loads it. That is fine from an installed package, but not from a file put somewhere by hand.
        if site_folder:
            return installation.was_dropped_in(site_folder, path, site.task.started)
        return not installation.provides(path) and not installation.provides(real_path)


def _room_has_module(site: RoomSite, name: str) -> bool:
    for folder in (site.task.folder, *site.task.toolchain.source_roots):
        stem = f"{site.root}/{folder}/{name.replace('.', '/')}"
        if os.path.isfile(f"{stem}.py") or os.path.isfile(f"{stem}/__init__.py"):
            return True
    return False
