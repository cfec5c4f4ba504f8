"""Running one command in a room: with the room's variables, in an empty run folder, and recorded as a Run.

A room is a fresh copy of the project, outside its repository, in which tests run. A pinned command is one that was
stored with the task before the work, with placeholders such as `<repo>` for this machine's paths. A confined run is
made in a sandbox. That is required for what nobody wrote: a mutant (the change with a small mistake put in) or an input
that spike made up.
"""

import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from spike.languages.ecosystem import RoomSetup
from spike.languages.runners import runner_named
from spike.languages.runners.base import Launch
from spike.languages.toolchains import ecosystem_of
from spike.model.errors import WriteFailed
from spike.model.masking import ENVIRONMENT, INTERPRETER
from spike.model.runs import Run
from spike.model.task import Task
from spike.model.text import last_lines, one_line
from spike.room.folder import RoomFolder
from spike.room.ignored_reads import noting_reads
from spike.room.launcher import RUN_FOLDER, Launcher
from spike.room.masks import RoomMasks
from spike.room.variables import filled_in, runner_variables
from spike.room.workbench import Workbench
from spike.system.machine import places_of
from spike.system.output import Capture
from spike.system.processes import Finished
from spike.system.removal import empty_folder

_LEAST_FREE_BYTES = 1024 * 1024
_LOOKUP_SECONDS = 60
_PROGRAM_OF_THE_ENVIRONMENT = re.compile(rf"(?:{ENVIRONMENT}|{INTERPRETER})/bin/([\w.-]+)")  # <env>/bin/ruff
# The `make` in `CI=1 make test`: a plain word, after any assignments that need no shell to be read.
_FIRST_WORD = re.compile(r"""\s*(?:\w+=[^\s'"$`]*\s+)*(?P<program>[\w.+-]+)(?:\s|$)""")


class Commands:
    """Runs commands on whatever the room's folder holds."""

    def __init__(self, bench: Workbench, task: Task, folder: RoomFolder) -> None:
        ecosystem = ecosystem_of(bench, task.runner, task.folder)
        self._bench = bench
        self._folder = folder
        self._root = folder.checkout.root
        self._confined: Launcher | None = None
        self.places = bench.places or places_of(bench.root or folder.scratch, ecosystem.places)
        self.masks = RoomMasks(self._root, folder.scratch, self.places, ecosystem.places_in_room(folder.scratch))
        self.run_folder = folder.scratch / RUN_FOLDER  # the same for every run, so that ids which hold it stay equal
        self.run_folder.mkdir(exist_ok=True)  # a sandbox that starts ahead can write only to folders that are there
        self.variables = runner_variables(task, runner_named(task.runner), self._root, self.places, bench.variables)
        self.variables |= folder.launcher.variables
        # These two change with the tree that the room holds.
        self.setup = RoomSetup(ecosystem.program)
        self.ignored_files: list[str] = []

    def launcher(self, confined: bool) -> Launcher:
        """Return the usual launcher, or the confined one. Raises CannotRun if this machine has no sandbox for that."""
        if not confined:
            return self._folder.launcher
        if self._confined is None:
            self._folder.expect_other_code()
            self._confined = self._folder.launcher.confined()
        return self._confined

    @property
    def has_confined_launcher(self) -> bool:
        """Whether a confined run has been asked for."""
        return self._confined is not None

    @property
    def launchers(self) -> list[Launcher]:
        """The launchers that have been made so far."""
        return [self._folder.launcher, self._confined] if self._confined else [self._folder.launcher]

    def close(self) -> None:
        """End the processes of the confined launcher. The usual one belongs to the folder."""
        if self._confined:
            self._confined.forks.close()

    def begin_run(self) -> dict[str, str]:
        """Empty the run folder, and return the variables that every run gets."""
        empty_folder(self.run_folder)
        temporary = self.run_folder / "t"
        temporary.mkdir(exist_ok=True)  # a sandbox that is starting ahead makes it too
        return self.variables | self.setup.variables | {"TMPDIR": str(temporary)}

    def run_shell(
        self,
        label: str,
        command: str,
        more_variables: Mapping[str, str],
        limit: float,
        confined: bool = False,
        hosts: Sequence[str] = (),
    ) -> Run:
        """Run one of the task's pinned shell commands."""
        launch = Launch(self.shell_argv(command), {**self.begin_run(), **more_variables})
        finished, output = self.launch(launch, limit, confined, hosts=hosts)
        return replace(self.record(label, "", finished, output), command=command)

    def launch(
        self,
        launch: Launch,
        limit: float,
        confined: bool,
        request: object = None,
        hosts: Sequence[str] = (),
        silence: float = math.inf,
    ) -> tuple[Finished, Capture]:
        """Run a command, and note which of the ignored files it reads."""
        # What a mutant or an invented input reads is nothing that the tests need.
        watched = [] if confined else self.ignored_files
        with noting_reads(self._root, watched, self._bench.ignored_read):
            return self.launcher(confined).run(launch, limit, request, hosts, silence)

    def record(self, label: str, shown_command: str, finished: Finished, output: Capture) -> Run:
        """Make the record of a command that has ended, with placeholders for secrets and this machine's paths.

        Raises WriteFailed if a full disk may have spoilt the run.
        """
        scratch = self._folder.scratch
        disk = os.statvfs(scratch)
        if disk.f_blocks and disk.f_bavail * disk.f_frsize < _LEAST_FREE_BYTES:
            raise WriteFailed(f"The disk under {scratch.parent} is full, so no result counts; free some space.")
        masker = self.masks.masker
        printed = output.kept(masker)
        timed_out = finished.stopped == "deadline"
        return Run(
            label=label,
            command=masker.text(shown_command),
            exit=finished.exit,
            seconds=finished.seconds,
            timed_out=timed_out,
            last_line=one_line(last_lines(printed, 1)),
            output=printed,
        )

    def missing_program(self, command: str) -> str | None:
        """Return the command's first word, if a shell here would not find it."""
        match = _FIRST_WORD.match(command)
        if match is None or "PATH=" in match[0]:
            return None
        lookup = Launch(["sh", "-c", f"command -v -- {match['program']}"], self.variables | self.setup.variables)
        finished, _ = self._folder.launcher.run(lookup, _LOOKUP_SECONDS)
        return match["program"] if finished.exit else None

    def shell_argv(self, command: str) -> list[str]:
        """Make the arguments that run a pinned shell command in the room."""
        return ["sh", "-c", self.filled_in(command)]

    def filled_in(self, command: str) -> str:
        """Fill in a pinned command's placeholders with the room's paths.

        A program of the project's own environment becomes the room's, which imports the room's code.
        """
        room_programs = os.path.dirname(self.setup.program)

        def in_the_room(match: re.Match[str]) -> str:
            program = f"{room_programs}/{match[1]}"
            return program if os.path.exists(program) else match[0]

        command = _PROGRAM_OF_THE_ENVIRONMENT.sub(in_the_room, command)
        return filled_in(command, self._root, self.places, self._bench.variables)
