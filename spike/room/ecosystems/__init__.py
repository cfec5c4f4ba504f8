"""What differs between languages: finding the toolchain, and making it run a clean room's code and no other."""

import importlib
from dataclasses import field
from pathlib import Path
from typing import Protocol, cast

from spike.model.frozen import frozen
from spike.model.pin import Pin, Toolchain
from spike.model.runs import Results


@frozen
class Project:
    """Where to look for a toolchain. `root` is None when evidence is replayed without a repository."""

    root: Path | None
    folder: str
    runner: str
    variables: dict[str, str]
    program: str | None = None  # chosen by the user, or at start

    @property
    def cwd(self) -> Path:
        """Where to ask a toolchain about itself, so that a version manager picks the project's version."""
        return self.root / self.folder if self.root and (self.root / self.folder).is_dir() else Path("/")


@frozen
class Site:
    root: Path  # the room's copy of the work tree; it is filled before `set_up` is called
    scratch: Path  # beside it; kept for the room's whole life
    pin: Pin
    variables: dict[str, str]


@frozen
class RoomSetup:
    program: str
    variables: dict[str, str] = field(default_factory=dict)
    keep: tuple[str, ...] = ()  # gitignore patterns: what tidying the room between runs must leave
    traces_lines: bool = False
    wrote: bool = False  # to files of the tree, which tidying must then not put back


class Ecosystem(Protocol):
    """A toolchain found on this machine. Each module here has `find(project)`, which raises CannotRun if none."""

    @property
    def program(self) -> str: ...

    @property
    def toolchain(self) -> Toolchain: ...

    @property
    def places(self) -> dict[str, str]:
        """Its folders, with the placeholders that stand for them in evidence."""

    def set_up(self, site: Site) -> RoomSetup:
        """Called each time the room takes another tree, before any build."""

    def vet(self, site: Site, results: Results, on_base: bool) -> None:
        """Reduce `results.modules` to the project's own, and list in `strays` those from outside the room."""


def find_ecosystem(name: str, project: Project) -> Ecosystem:
    return cast(Ecosystem, importlib.import_module(f"{__name__}.{name}").find(project))
