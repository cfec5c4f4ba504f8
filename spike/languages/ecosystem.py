"""A toolchain that was found on this machine, and how it is made to run a clean room's code and no other.

A *toolchain* is an interpreter or compiler. A *clean room* is a fresh copy of the project, outside the repository, in
which spike runs the tests for a verdict. A *tree* is one version of the project's files, such as the base: the code
before the change. A *stray* is a module that a run loaded from outside the room, though it should not have.
"""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spike.languages.runners.run_setup import text_of
from spike.languages.toolchains import ToolchainSearch
from spike.model.errors import CannotRun
from spike.model.frozen import frozen
from spike.model.runs import Results
from spike.model.task import Task, Toolchain
from spike.model.text import last_lines
from spike.system.installations import installation_of, narrow_enough

_NOT_SEARCHED = (".git", "node_modules", "testdata")
_ANSWER_SECONDS = 120
_COMMENT = re.compile(r"(?:^|\s)(?:#|//).*", re.MULTILINE)  # in a Cargo.toml or a go.mod


@frozen
class RoomSite:
    """A clean room, as its toolchain sees it."""

    root: Path  # the room's copy of the work tree; it is filled before `set_up` is called
    scratch: Path  # a folder beside it, kept for the room's whole life
    task: Task
    variables: dict[str, str]
    exposed: list[Path]  # what the room links to on this machine


@frozen
class RoomSetup:
    """How to run tests in a room that a toolchain has set up."""

    program: str
    variables: dict[str, str] = field(default_factory=dict)
    keep: tuple[str, ...] = ()  # gitignore patterns: what tidying the room between runs must leave
    wrote_to_tree: bool = False  # the set-up changed files in the room, which tidying must not put back


@frozen
class ToolchainPaths:
    """What a toolchain borrows from this machine. A sandbox sees it read-only.

    A trial, which is one attempt of an agent in an eval, may not change it.
    """

    packages: list[Path]  # what tests import
    tools: list[Path]  # the toolchain's own installation, and whatever else a run has to read

    @property
    def paths(self) -> list[Path]:
        """Everything that a sandbox has to show."""
        return [*self.packages, *self.tools]

    def own_caches(self, scratch: Path) -> dict[str, str]:
        """Make build caches in `scratch`, and return their variables. A shared cache would outlast the run's room."""
        return {}


@frozen
class ForkPlan:
    """How to fork a run from a parent process that has already paid for the runner's start-up."""

    parent_argv: list[str]
    parent_variables: dict[str, str]
    orders: dict[str, object]  # what the parent is sent for this one run


@dataclass
class Ecosystem:
    """A toolchain found on this machine, with the packages that it lends to clean rooms."""

    program: str
    toolchain: Toolchain
    root: Path | None  # the checkout whose packages it lends
    # Its folders, each with the placeholder that is written in place of that path in evidence.
    places: dict[str, str] = field(default_factory=dict)

    def set_up(self, site: RoomSite) -> RoomSetup:
        """Make the room ready for runs. This is called each time the room takes another tree, before any build."""
        raise NotImplementedError

    def check_module_origins(self, site: RoomSite, results: Results, on_base: bool) -> None:
        """Reduce `results.modules` to the project's own, and list in `strays` those from outside the room."""

    def borrowed_paths(self, search: ToolchainSearch) -> ToolchainPaths:
        """List what the toolchain borrows from this machine, as far as it exists."""
        packages = self.package_folders()
        tools = installation_of(Path(self.program)) if self.program else []
        tools += self.tool_folders(search, packages)
        search.bench.require_untracked(packages)
        return ToolchainPaths(existing_folders(packages), existing_folders(tools))

    def package_folders(self) -> list[Path]:
        """List the folders from which tests may import other people's packages."""
        return []

    def tool_folders(self, search: ToolchainSearch, packages: list[Path]) -> list[Path]:
        """List what else a run has to read, beside `packages` and the program's own installation."""
        return []

    def places_in_room(self, scratch: Path) -> dict[str, str]:
        """Return the folders that `set_up` makes in a room's `scratch`, with their placeholders in evidence."""
        return {}

    def plan_fork(self, argv: Sequence[str], variables: Mapping[str, str], root: Path) -> ForkPlan | None:
        """Say how to fork this command in the room at `root`. Returns None if it needs a new process."""
        return None

    def collect_compiled(self, root: Path, cache: dict[str, Any]) -> None:
        """Add to `cache` the files that runs have compiled under `root`."""

    def restore_compiled(self, root: Path, cache: dict[str, Any]) -> None:
        """Write those files of `cache` that fit the sources under `root`."""


class CompiledEcosystem(Ecosystem):
    """A toolchain whose runs list no loaded modules, so that its manifests have to tell where code comes from."""

    manifests: list[Path]  # in the room

    def check_module_origins(self, site: RoomSite, results: Results, on_base: bool) -> None:
        """List as strays the dependencies given by an absolute path, which would be built from the working tree."""
        if self.root is None:
            return
        # The checkout's path, or one within it, between spaces or quotes.
        path_into_checkout = rf"""(?<=[\s"']){re.escape(str(self.root))}(?:/[^\s"']*)?(?=[\s"']|$)"""
        for manifest in self.manifests:
            for path in re.findall(path_into_checkout, _COMMENT.sub("", text_of(manifest))):
                name = os.path.basename(path)
                results.modules[name] = path
                results.strays.append(name)


def find_program(name: str, search: ToolchainSearch) -> str:
    """Find a program: the one that `spike start` recorded if it is still there, or else the one on PATH."""
    pinned = search.bench.program
    if pinned and os.access(pinned, os.X_OK):
        return os.path.abspath(pinned)
    program = shutil.which(name, path=search.bench.variables.get("PATH"))
    if program is None:
        raise CannotRun(f"{name} is not on PATH; install it and try again.")
    return os.path.abspath(program)


def ask_toolchain(
    argv: list[str], search: ToolchainSearch, pattern: str, more_variables: Mapping[str, str] | None = None
) -> re.Match[str]:
    """Run a toolchain's command, and find `pattern` in what it prints. Raises CannotRun if it is not there."""
    variables = {**search.bench.variables, **(more_variables or {})}
    # A project file that the spike's work has broken must not make the toolchain look missing.
    for folder in (search.cwd, Path("/")):
        _, output = search.bench.run(argv, folder, variables, _ANSWER_SECONDS)
        if answer := re.search(pattern, output.kept().decode(errors="replace"), re.MULTILINE):
            return answer
    raise CannotRun(f"{argv[0]} does not start; repair it and try again.", last_lines(output.kept()))


def first_on_path(program: str, site: RoomSite) -> dict[str, str]:
    """Return a PATH that begins with the program's folder, or no variable if PATH leads to that program anyway."""
    search_path = site.variables.get("PATH", os.defpath)
    if shutil.which(os.path.basename(program), path=search_path) == program:
        return {}
    return {"PATH": os.pathsep.join([os.path.dirname(program), search_path])}


def files_named(root: Path, names: Sequence[str]) -> Iterator[Path]:
    """Yield the project's files that have one of these names, at any depth."""
    for folder, subfolders, files in os.walk(root):
        subfolders[:] = [name for name in subfolders if name not in _NOT_SEARCHED]
        for name in names:
            if name in files:
                yield Path(folder, name)


def existing_folders(paths: Iterable[Path]) -> list[Path]:
    """Keep the paths that exist, and that are not so wide as to hold the user's home or the temporary folder."""
    return narrow_enough(path for path in paths if path.exists())
