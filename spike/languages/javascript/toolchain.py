"""Node: the `node` on PATH, and the working tree's `node_modules`, with workspace packages re-aimed at the room."""

import os
from pathlib import Path

from spike.languages.javascript.project import dependencies_of, manifest_of
from spike.languages.javascript.runner import installed_script
from spike.languages.runners import runner_named
from spike.languages.toolchains import (
    Ecosystem,
    Project,
    RoomContext,
    RoomSetup,
    Toolchains,
    ask,
    files_named,
    find_program,
    first_on_path,
)
from spike.model.errors import CannotRun
from spike.model.runs import Results
from spike.model.task import Toolchain

OLDEST = 20
NAME = "node_modules"
_LENT_DOT_ENTRIES = (".bin", ".pnpm", ".prisma", ".store")  # the rest are caches, which the room makes for itself


class Node(Ecosystem):
    def set_up(self, site: RoomContext) -> RoomSetup:
        lend_node_modules(self.root, site)
        return RoomSetup(self.program, first_on_path(self.program, site), keep=(NAME,))

    def check_module_origins(self, site: RoomContext, results: Results, on_base: bool) -> None:
        homes = tuple(f"{folder}/" for folder in (site.root, self.root) if folder)
        results.modules = {name: path for name, path in results.modules.items() if path.startswith(homes)}
        results.strays += [name for name, path in results.modules.items() if not path.startswith(homes[0])]


def find(project: Project) -> Node:
    program = find_program("node", project)
    script = "`spike ${process.versions.node} ${process.platform}-${process.arch}`"
    _, version, platform = ask([program, "-p", script], project, r"^spike \d\S+ \S+$", {"NODE_OPTIONS": ""})[0].split()
    runner_script = getattr(runner_named(project.runner), "script", None)
    if not runner_script and int(version.partition(".")[0]) < OLDEST:
        raise CannotRun(f"Node {version} is too old for the node runner; put Node {OLDEST} or later on PATH.")
    if runner_script:
        if project.bench.root is None:
            raise CannotRun(
                f"Evidence holds no node_modules, and this spike needs {project.runner}; "
                "give --setup, if it has npm's lock file, or --repo a checkout with its packages installed."
            )
        if not installed_script(project.bench.root / project.folder, runner_script):
            raise CannotRun(f"{project.runner} is not in node_modules; install the project's packages and try again.")
    packages = _packages(project.bench.root, project.folder) if project.bench.root else {}
    return Node(program, Toolchain("node", version, platform, packages), project.bench.root)


def _packages(root: Path, folder: str) -> dict[str, str]:
    """The installed versions of the project's direct dependencies."""
    names = sorted(dependencies_of(root / folder) | dependencies_of(root))
    manifests = {name: installed_script(root / folder, f"{name}/package.json") for name in names}
    return {name: str(manifest_of(path.parent).get("version", "")) for name, path in manifests.items() if path}


def lend_node_modules(original: Path | None, site: RoomContext) -> None:
    if original is None:
        return
    packages = {manifest.parent.relative_to(site.root) for manifest in files_named(site.root, ["package.json"])}
    for folder in {Path("."), *packages}:
        _lend(original / folder / NAME, site.root / folder / NAME, original, site.root)
    above = next((parent / NAME for parent in original.parents if (parent / NAME).is_dir()), None)
    if above:
        _lend(above, site.scratch / NAME, original, site.root)


def _lend(source: Path, target: Path, original: Path, room: Path) -> None:
    """A real folder of links, so that what a tool writes there stays in the room."""
    if not source.is_dir() or target.is_symlink() or target.is_file():
        return
    target.mkdir(exist_ok=True)
    for entry in source.iterdir():
        link = target / entry.name
        if entry.name.startswith(".") and entry.name not in _LENT_DOT_ENTRIES:
            continue
        if entry.name == ".bin" or entry.name.startswith("@"):
            _lend(entry, link, original, room)
        elif not os.path.lexists(link):
            real = Path(os.path.realpath(entry))
            is_own = real.is_relative_to(original) and NAME not in real.relative_to(original).parts
            link.symlink_to(room / real.relative_to(original) if is_own else real)


TOOLCHAINS = Toolchains(find)
