"""What differs between languages: finding the toolchain, and making it run a clean room's code and no other."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from spike.languages import language_of_runner
from spike.languages.runners.run_setup import text_of
from spike.model.errors import CannotRun
from spike.model.frozen import frozen
from spike.model.runs import Results
from spike.model.task import Task, Toolchain
from spike.model.text import last_lines
from spike.room.workbench import Workbench

_NOT_SEARCHED = (".git", "node_modules", "testdata")


@frozen
class Project:
    """Where to look for a toolchain. There is no root when evidence is replayed without a repository."""

    bench: Workbench
    folder: str
    runner: str

    @property
    def cwd(self) -> Path:
        """Where to ask a toolchain about itself, so that a version manager picks the project's version."""
        root = self.bench.root
        return root / self.folder if root and (root / self.folder).is_dir() else Path("/")


@frozen
class RoomContext:
    root: Path  # the room's copy of the work tree; it is filled before `set_up` is called
    scratch: Path  # beside it; kept for the room's whole life
    task: Task
    variables: dict[str, str]
    exposed: list[Path]  # what the room links to on this machine


@frozen
class RoomSetup:
    program: str
    variables: dict[str, str] = field(default_factory=dict)
    keep: tuple[str, ...] = ()  # gitignore patterns: what tidying the room between runs must leave
    wrote: bool = False  # to files of the tree, which tidying must then not put back


@dataclass
class Ecosystem:
    """A toolchain found on this machine. Each module here has `find(project)`, which raises CannotRun if none."""

    program: str
    toolchain: Toolchain
    root: Path | None  # the checkout whose packages it lends
    places: dict[str, str] = field(default_factory=dict)  # its folders, with their placeholders in evidence

    def set_up(self, site: RoomContext) -> RoomSetup:
        """Called each time the room takes another tree, before any build."""
        raise NotImplementedError

    def check_module_origins(self, site: RoomContext, results: Results, on_base: bool) -> None:
        """Reduce `results.modules` to the project's own, and list in `strays` those from outside the room."""


@frozen
class Toolchains:
    """How one language finds its toolchain on this machine."""

    find: Callable[[Project], Ecosystem]


def ecosystem_of(bench: Workbench, runner: str, folder: str) -> Ecosystem:
    """Raises CannotRun if this machine has no toolchain for that runner."""
    if (runner, folder) not in bench.ecosystems:
        bench.ecosystems[runner, folder] = language_of_runner(runner).toolchains.find(Project(bench, folder, runner))
    return cast(Ecosystem, bench.ecosystems[runner, folder])


def find_program(name: str, project: Project) -> str:
    """The one from start, if it is still there."""
    pinned = project.bench.program if project.bench.program and os.access(project.bench.program, os.X_OK) else None
    program = pinned or shutil.which(name, path=project.bench.variables.get("PATH"))
    if program is None:
        raise CannotRun(f"{name} is not on PATH; install it and try again.")
    return os.path.abspath(program)


def ask(argv: list[str], project: Project, pattern: str, more: Mapping[str, str] | None = None) -> re.Match[str]:
    # A project file that the spike's work has broken must not make the toolchain look missing.
    for folder in (project.cwd, Path("/")):
        _, output = project.bench.run(argv, folder, {**project.bench.variables, **(more or {})}, 120)
        if answer := re.search(pattern, output.kept().decode(errors="replace"), re.MULTILINE):
            return answer
    raise CannotRun(f"{argv[0]} does not start; repair it and try again.", last_lines(output.kept()))


def first_on_path(program: str, site: RoomContext) -> dict[str, str]:
    """PATH is reordered only if it would find another one."""
    search_path = site.variables.get("PATH", os.defpath)
    found = shutil.which(os.path.basename(program), path=search_path) == program
    return {} if found else {"PATH": os.pathsep.join([os.path.dirname(program), search_path])}


def files_named(root: Path, names: Iterable[str]) -> Iterator[Path]:
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name not in _NOT_SEARCHED]
        yield from (Path(folder, name) for name in names if name in files)


class Compiled(Ecosystem):
    manifests: list[Path]  # in the room

    def check_module_origins(self, site: RoomContext, results: Results, on_base: bool) -> None:
        """A dependency given by an absolute path would be built from the working tree, not from the room."""
        for manifest in self.manifests if self.root else ():
            code = re.sub(r"(?m)(?:^|\s)(?:#|//).*", "", text_of(manifest))
            for path in re.findall(rf"""(?<=[\s"']){re.escape(str(self.root))}(?:/[^\s"']*)?(?=[\s"']|$)""", code):
                results.modules[os.path.basename(path)] = path
                results.strays.append(os.path.basename(path))
