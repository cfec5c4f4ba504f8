"""Where things run: the one place that makes a clean room or starts the project's code. `verify` imports it."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from spike.git.objects import ObjectStore
from spike.model.task import Task
from spike.runners import runner_named
from spike.system.files import scratch_folder
from spike.system.machine import places_of
from spike.system.processes import run_command, run_unattended

if TYPE_CHECKING:
    from spike.room.ecosystems import Ecosystem
    from spike.room.room import Room


@dataclass
class Workbench:
    store: ObjectStore  # holds every tree that a room will be asked for
    root: Path | None  # the checkout whose installed packages are borrowed
    program: str | None = None  # the interpreter or toolchain driver, if one was chosen
    places: Mapping[str, str] | None = None  # this machine's paths by placeholder, if they were noted at start
    variables: Mapping[str, str] = field(default_factory=lambda: dict(os.environ))
    progress: Callable[[str], None] = lambda stage: None
    _found: "dict[tuple[str, str], Ecosystem]" = field(default_factory=dict, init=False)

    def ecosystem(self, runner: str, folder: str) -> "Ecosystem":
        """Raises CannotRun if this machine has no toolchain for that runner."""
        from spike.room.ecosystems import Project, find_ecosystem

        if (runner, folder) not in self._found:
            self._found[runner, folder] = find_ecosystem(runner_named(runner).ecosystem, Project(self, folder, runner))
        return self._found[runner, folder]

    @contextmanager
    def room(self, task: Task, wait: bool = True) -> Iterator["Room"]:
        """Without `wait`, the room is removed while spike goes on."""
        from spike.room.room import Room

        ecosystem = self.ecosystem(task.runner, task.folder)
        with scratch_folder(outside=self.root, wait=wait) as scratch:
            yield Room(self, task, ecosystem, scratch, self.places or places_of(self.root or scratch, ecosystem.places))

    run = staticmethod(run_unattended)
    run_live = staticmethod(run_command)  # for a step, whose output is passed on as it comes
