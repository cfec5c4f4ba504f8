"""The Node on this machine, with the packages that the working tree has installed.

They are lent to each *clean room*, a fresh copy of the project in which spike runs the tests. A *stray* is a module
that a run loaded from the working tree instead of the room.
"""

from pathlib import Path

from spike.languages.ecosystem import RoomSetup, RoomSite, ask_toolchain, find_program, first_on_path
from spike.languages.javascript.node_modules import NODE_MODULES, LendingNodeModules
from spike.languages.javascript.project import dependencies_of, manifest_of
from spike.languages.javascript.runner import installed_script
from spike.languages.runners import runner_named
from spike.languages.toolchains import ToolchainSearch
from spike.model.errors import CannotRun
from spike.model.runs import Results
from spike.model.task import Toolchain

_OLDEST = 20  # for Node's own test runner
_PRINT_VERSION = "`spike ${process.versions.node} ${process.platform}-${process.arch}`"
_VERSION = r"^spike (?P<version>\d\S+) (?P<platform>\S+)$"


def find_node(search: ToolchainSearch) -> "NodeEcosystem":
    """Find `node`. Raises CannotRun if it or the test runner is missing."""
    root = search.bench.root
    program = find_program("node", search)
    answer = ask_toolchain([program, "-p", _PRINT_VERSION], search, _VERSION, {"NODE_OPTIONS": ""})
    _require_runner(search, answer["version"])
    packages = _installed_dependencies(root, search.folder) if root else {}
    return NodeEcosystem(program, Toolchain("node", answer["version"], answer["platform"], packages), root)


class NodeEcosystem(LendingNodeModules):
    """A `node` command."""

    def set_up(self, site: RoomSite) -> RoomSetup:
        self.lend_node_modules(site)
        return RoomSetup(self.program, first_on_path(self.program, site), keep=(NODE_MODULES,))

    def check_module_origins(self, site: RoomSite, results: Results, on_base: bool) -> None:
        in_room = f"{site.root}/"
        in_project = (in_room, f"{self.root}/") if self.root else (in_room,)
        results.modules = {name: path for name, path in results.modules.items() if path.startswith(in_project)}
        results.strays += [name for name, path in results.modules.items() if not path.startswith(in_room)]


def _require_runner(search: ToolchainSearch, node_version: str) -> None:
    script = getattr(runner_named(search.runner), "script", None)
    if not script:  # the runner is part of Node
        if int(node_version.partition(".")[0]) < _OLDEST:
            raise CannotRun(f"Node {node_version} is too old for the node runner; put Node {_OLDEST} or later on PATH.")
    elif search.bench.root is None:
        raise CannotRun(
            f"Evidence holds no node_modules, and this spike needs {search.runner}; "
            "give --setup, if it has npm's lock file, or --repo a checkout with its packages installed."
        )
    elif not installed_script(search.bench.root / search.folder, script):
        raise CannotRun(f"{search.runner} is not in node_modules; install the project's packages and try again.")


def _installed_dependencies(root: Path, folder: str) -> dict[str, str]:
    """Read the installed versions of the project's direct dependencies."""
    versions = {}
    for name in sorted(dependencies_of(root / folder) | dependencies_of(root)):
        if manifest := installed_script(root / folder, f"{name}/package.json"):
            versions[name] = str(manifest_of(manifest.parent).get("version", ""))
    return versions
