"""What each toolchain borrows from this machine. A sandbox sees it read-only, and a trial may not change it."""

import os
import shutil
from pathlib import Path

from spike.languages.javascript.toolchain import NAME
from spike.languages.python.toolchain import Python
from spike.languages.toolchains import Project, ask, ecosystem_of, files_named
from spike.model.frozen import frozen
from spike.model.task import Project as OtherProject
from spike.model.task import Task
from spike.room.workbench import Workbench
from spike.system.installations import installation_of, narrow_enough


@frozen
class ToolchainPaths:
    packages: list[Path]  # what tests import
    tools: list[Path]
    go_cache: Path | None = None

    @property
    def paths(self) -> list[Path]:
        return [*self.packages, *self.tools, *filter(None, [self.go_cache])]

    def own_caches(self, scratch: Path) -> dict[str, str]:
        """Variables for build caches in `scratch`, since a shared one would carry one run's doing into the next."""
        if self.go_cache is None:
            return {}
        if not (cache := scratch / "go-cache").exists():
            cache.mkdir()
            for part in self.go_cache.glob("[0-9a-f][0-9a-f]"):
                shutil.copytree(part, cache / part.name, copy_function=os.symlink)
        return {"GOCACHE": str(cache)}


def toolchain_paths(bench: Workbench, task: Task | OtherProject) -> ToolchainPaths:
    ecosystem, root, go_cache = ecosystem_of(bench, task.runner, task.folder), bench.root, None
    packages, tools = [], installation_of(Path(ecosystem.program)) if ecosystem.program else []
    if isinstance(ecosystem, Python):
        installation = ecosystem.installation
        is_venv = installation.prefix != installation.base_prefix
        packages = [*map(Path, [installation.prefix] if is_venv else installation.sites)]
        elsewhere = (Path(path) for path in installation.imports_from() if not installation.is_project_path(path))
        tools += [Path(installation.base_prefix)]
        # An editable install may lead to the very checkout that holds the solution.
        tools += [path for path in elsewhere if not bench.hides(path)]
    elif ecosystem.toolchain.name == "go":
        asked = [ecosystem.program, "env", "GOMODCACHE", "GOCACHE"]
        modules, cache = ask(asked, Project(bench, task.folder, task.runner), r"^(/.*|)\n(.*)$").groups()
        tools, go_cache = [*tools, Path(modules or "/")], Path("/", cache)
    elif root and ecosystem.toolchain.name == "rust":
        packages = [lock.with_name("target") for lock in files_named(root, ["Cargo.lock"])]
    elif root:
        folders = [manifest.parent for manifest in files_named(root, ["package.json"])]
        packages = [folder / NAME for folder in (*folders, root, *root.parents)]
        linked = (path for folder in packages for path in folder.glob("*") if NAME in path.resolve().parts[:-1])
        tools += [each for path in linked if path.is_symlink() for each in installation_of(path / "package.json")]
    bench.require_untracked(packages)
    return ToolchainPaths(
        narrow_enough(filter(Path.exists, packages)), narrow_enough(filter(Path.exists, tools)), go_cache
    )
