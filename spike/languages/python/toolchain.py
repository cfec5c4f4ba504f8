"""What holds for every Python interpreter.

The methods and attributes are described in `Toolchains`.
"""

import os
import shlex
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from spike.languages.toolchains import Bench, RecordedProject, Toolchains, ToolchainSearch, ecosystem_of, joined_paths
from spike.model.task import Toolchain

if TYPE_CHECKING:
    from spike.git.objects import ObjectStore
    from spike.languages.ecosystem import Ecosystem

_BUILT_IN_RUNNER = "unittest"  # every Python has it, so a search for it finds the interpreter alone


class PythonToolchains(Toolchains):
    """Python, whose packages lie in the interpreter's environment and not in the project."""

    choosing_option = "--python"
    starts_probes = True
    loads_extensions = True
    blames_stale_extensions = True
    records_packages = True
    runner_caches = (".pytest_cache", ".hypothesis", ".coverage*")

    def find(self, search: ToolchainSearch) -> "Ecosystem":
        from spike.languages.python.interpreter import find_python

        return find_python(search)

    def import_variables(self, root: Path, toolchain: Toolchain, variables: Mapping[str, str]) -> dict[str, str]:
        if not toolchain.source_roots:
            return {}
        folders = [str(root / folder) for folder in toolchain.source_roots]
        return {"PYTHONPATH": joined_paths(variables.get("PYTHONPATH"), *folders)}

    def checkout_variables(self, program: str, variables: Mapping[str, str]) -> dict[str, str]:
        """Put the interpreter's folder first even if PATH has it, since another Python may come before it."""
        return {"PATH": joined_paths(os.path.dirname(program), variables.get("PATH"))}

    def variables_against_chance(self, pinned: Mapping[str, str], seed: int = 0) -> dict[str, str]:
        own_seed = pinned.get("PYTHONHASHSEED", "")
        return {"PYTHONHASHSEED": own_seed if own_seed.isdecimal() else str(seed)}

    def variables_against_litter(self) -> dict[str, str]:
        return {"PYTHONDONTWRITEBYTECODE": "1"}

    def leads_to_other_code(self, path: str) -> bool:
        return path.endswith((".pth", "/python"))

    def describe_setup(self, recorded: RecordedProject, store: "ObjectStore") -> list[str]:
        from spike.languages.python.pip import requirements

        return [f"pip install: {len(requirements(recorded.toolchain))} packages at the recorded versions"]

    def install_recorded(
        self, recorded: RecordedProject, target: Path, bench: Bench, installer: Bench, exposes_paths: bool
    ) -> None:
        from spike.languages.python.pip import set_up_venv

        python = self.find(ToolchainSearch(bench, recorded.folder, _BUILT_IN_RUNNER)).program
        bench.program = set_up_venv(installer, target, python, recorded.toolchain)

    def replay_advice(self, has_setup: bool, has_repo: bool) -> str | None:
        return None if has_setup else "Try --setup or --python"

    def container_image(self, toolchain: Toolchain | None = None) -> str:
        version = ".".join(toolchain.version.split(".")[:2]) if toolchain else "3"
        return f"python:{version}-bookworm"

    def keys_to_install(self, folder: str, toolchain: Toolchain) -> dict[str, list[str]]:
        from spike.languages.python.pip import requirements

        if not toolchain.own:
            return {"packages": requirements(toolchain)}
        # A project that was itself installed imports in no environment but one made for it.
        project = "." if folder == "." else f"./{folder}"
        install = [".venv/bin/pip", "install", "-q", "--no-deps", *requirements(toolchain), "-e", project]
        return {"setup": ["python3 -m venv .venv", shlex.join(install)]}

    def keys_to_borrow(self, packages: list[Path], root: Path, relative: Callable[[Path], str]) -> dict[str, object]:
        return {"python": relative(packages[0] / "bin/python")} if packages else {}

    def commands_for_case_packages(self, packages: list[str]) -> list[str]:
        install = shlex.join([".venv/bin/python", "-m", "pip", "install", "-q", *packages])
        return ["python3 -m venv --system-site-packages .venv && echo '*' >.venv/.gitignore", install]

    def install_case_packages(self, packages: list[str], root: Path, bench: Bench) -> None:
        """Install them into a venv, unless this machine's Python has those very versions."""
        from spike.languages.python.pip import set_up_venv

        python = ecosystem_of(bench, _BUILT_IN_RUNNER, ".")
        wanted = dict(package.split("==") for package in packages)
        if not wanted.items() <= python.toolchain.packages.items():
            set_up_venv(bench, root / ".venv", python.program, Toolchain(packages=wanted))

    def outranked_variables(self, root: Path) -> list[str]:
        from spike.languages.python.interpreter import VENV_NAMES

        has_venv = any((root / name / "bin/python").exists() for name in VENV_NAMES)
        return ["VIRTUAL_ENV"] if has_venv else []

    def own_programs(self, search: ToolchainSearch, source: Path | None) -> Path | None:
        from spike.languages.python.interpreter import find_python
        from spike.languages.python.venv import lend_venv

        root = search.bench.root
        python = find_python(search)
        if root is None or Path(python.program).is_relative_to(root):
            return Path(python.program).parent
        return lend_venv(root, replace(python.installation, root=source), python.toolchain.source_roots)

    def replace_installed_copies(self, test_file: str, bench: Bench) -> list[Path]:
        from spike.languages.python.installed_copies import replace_installed_copies

        return replace_installed_copies(test_file, bench)


TOOLCHAINS = PythonToolchains()
