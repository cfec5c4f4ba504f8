"""The workbench: the one place that starts the project's code. `spike verify` imports this, so it stays light.

A room is a fresh copy of the project, outside its repository, in which tests run. The answers are what the author of a
change must not see, such as the holdout (the hidden tests). A confined run is made in a sandbox, away from the user's
files and the network.
"""

import math
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spike.git.command import names, run_git, user_variables
from spike.git.objects import ObjectStore
from spike.languages.runners import runner_named
from spike.languages.runners.base import Job, Selection
from spike.languages.toolchains import leads_to_other_code, toolchains_of
from spike.model.changes import SYMLINK
from spike.model.errors import CannotRun
from spike.model.frozen import frozen
from spike.model.masking import secrets_in
from spike.model.task import Task
from spike.room.variables import filled_in, runner_variables
from spike.system.output import Capture
from spike.system.processes import Finished, run_command, run_unattended
from spike.system.scratch import temp_root

if TYPE_CHECKING:
    from spike.languages.ecosystem import Ecosystem
    from spike.room.folder import RoomFolder
    from spike.room.shared_runs import SharedRuns
    from spike.system.sandbox import Sandbox

# Why code has to be confined, and how to go on where it cannot be.
NEEDS_A_SANDBOX = ("--sandbox was asked for", "")
NEEDS_CONFINING = ("Somebody else's code runs confined", "give --no-sandbox to run it with your rights")
NEEDS_HIDING = ("The answers have to be hidden from the agent", "give --no-sandbox to let it read them")
_MOST_JOBS_UNASKED = 4


@frozen
class Withheld:
    """What a caller keeps from the project's code. It is never stored, since the paths would give the holdout away."""

    paths: tuple[Path, ...] = ()  # the answers, which no confined run sees
    secrets: bool = False  # whether variables that look secret are withheld even without a sandbox
    variables: tuple[str, ...] = ()  # those that are withheld in any case, such as a challenger's key
    hides: bool = False  # the code is an agent's, so that no other run may see the answers either
    confines: bool = False  # the code is a stranger's, so that every run is confined even without --sandbox


@dataclass
class Workbench:
    """All that the rooms of one command share: the trees, this machine's toolchain, and what runs are kept from."""

    store: ObjectStore  # holds every tree that a room will be asked for
    root: Path | None  # the checkout whose installed packages are borrowed
    program: str | None = None  # the interpreter or toolchain driver, if one was chosen
    places: Mapping[str, str] | None = None  # this machine's paths with their placeholders, if they were noted at start
    variables: Mapping[str, str] = field(default_factory=lambda: dict(os.environ))
    progress: Callable[[str], Any] = lambda stage: None
    secrets: str | None = None  # a git tree of secret files that only this machine's rooms may hold
    may_expose: Callable[[str], bool] = lambda path: True  # which of a task's exposed paths a room really gets
    command: str = ""  # the test command, whose launcher may know the project's environment
    sandbox: "Sandbox | None" = None  # confines every run
    confines_agents: bool = False  # --sandbox was asked for, so that it holds for a challenger too
    hidden: tuple[Path, ...] = ()  # the paths that no confined run sees
    hiding: "Sandbox | None" = None  # used if `sandbox` is None: it hides those paths, and confines nothing else
    hosts: Sequence[str] = ()  # that every confined run may reach
    ignored_read: set[str] = field(default_factory=set)  # the ignored files that runs have read
    jobs: int | None = None  # how many rooms may run at once, if the user chose that
    shared_runs: "SharedRuns | None" = None  # runs on the old code, which several changes reuse
    seeks_examples: bool = True  # or else nobody will read the verdict, so no run is made only to be shown

    # A copy made with `replace` starts without these.
    ecosystems: "dict[tuple[str, str], Ecosystem]" = field(default_factory=dict, init=False)  # those found so far
    # What runs have compiled. The two are kept apart, so that no other tree's code has a say in what the base runs.
    base_bytecode: dict[str, Any] = field(default_factory=dict, init=False)
    other_bytecode: dict[str, Any] = field(default_factory=dict, init=False)
    reuses_rooms: bool = field(default=False, init=False)
    spare_room: "RoomFolder | None" = field(default=None, init=False)  # left by the last room, for the next

    @contextmanager
    def reusing_rooms(self) -> Iterator[None]:
        """Let each room that is opened meanwhile take over the last one's folder and processes, where that is safe.

        Nothing but these rooms may run the project's code meanwhile. An agent could tamper with a room that waits.
        """
        self.reuses_rooms = True
        try:
            yield
        finally:
            self.reuses_rooms = False
            if self.spare_room:
                self.spare_room.close(wait=True)
                self.spare_room = None

    def isolate(self, sandboxed: bool, passed: Collection[str], hosts: Sequence[str], withheld: Withheld) -> None:
        """Decide what runs are kept from, before any is made. `passed` names variables that go through all the same."""
        from spike.system.sandbox import Sandbox, require_confinement, variables_inside

        self.hidden = withheld.paths
        self.hosts = hosts
        self.confines_agents = sandboxed
        if sandboxed or withheld.confines:
            need = NEEDS_A_SANDBOX if sandboxed else NEEDS_CONFINING
            require_confinement(*need)
            self.sandbox = Sandbox(hidden=self.hidden)
            self.variables = variables_inside(self.variables, passed)
            return
        secret_names = {*withheld.variables, *(secrets_in(self.variables) if withheld.secrets else ())} - set(passed)
        self.variables = {name: value for name, value in self.variables.items() if name not in secret_names}
        if withheld.hides and self.hidden:
            require_confinement(*NEEDS_HIDING)
            writable = (self.root, temp_root()) if self.root else (temp_root(),)
            self.hiding = Sandbox(writable=writable, hidden=self.hidden, only_hides=True)

    def hides(self, path: Path) -> bool:
        """Tell whether this path lies among the answers."""
        return any(path.resolve().is_relative_to(hidden.resolve()) for hidden in self.hidden)

    def require_untracked(self, folders: list[Path]) -> None:
        """Raise CannotRun if git tracks something in these package folders that could lead out of the sandbox.

        An environment's links decide what a sandbox sees, so the judged code must not bring its own.
        """
        if not (self.sandbox and self.root):
            return
        in_checkout = [str(path) for path in folders if path.is_relative_to(self.root) and os.path.lexists(path)]
        if not in_checkout:
            return
        listing = run_git(self.root, ("--literal-pathspecs", "ls-files", "-sz", "--", *in_checkout), user_variables())
        for row in names(listing):
            path = row.partition("\t")[2]
            if row.startswith(SYMLINK) or leads_to_other_code(path):
                raise CannotRun(f"git tracks {path}, which could lead out of the sandbox; install the packages afresh.")

    @property
    def rooms_at_a_time(self) -> int:
        """How many rooms may run at once. Tests share ports and files, unless bubblewrap gives each room its own."""
        from spike.system.sandbox import confinement

        if self.jobs:
            return self.jobs
        if self.sandbox and confinement() == "bubblewrap":
            return min(os.cpu_count() or 1, _MOST_JOBS_UNASKED)
        return 1

    def for_another_process(self, task: Task) -> "Workbench":
        """Make a copy that can be pickled, and that reports no progress."""
        exposed = frozenset(self.exposed(task))
        # A lambda cannot be pickled, so `str` serves as a callback that does nothing.
        copy = replace(self, progress=str, may_expose=exposed.__contains__)
        copy.ecosystems = self.ecosystems
        return copy

    def exposed(self, task: Task) -> dict[str, Path]:
        """Map each path that the task's rooms link to, to where it lies on this machine."""
        if self.root is None:
            return {}
        return {path: (self.root / path).resolve() for path in task.exposed if self.may_expose(path)}

    def job_in_checkout(self, task: Task, tests: Selection, scratch: Path, program: str) -> Job:
        """Describe a run in the working tree, with the variables and the toolchain that a room would have."""
        root = self.root or scratch
        places = self.places or {}
        toolchains = toolchains_of(task.runner)
        variables = runner_variables(task, runner_named(task.runner), root, places, self.variables)
        variables |= toolchains.import_variables(root, task.toolchain, variables)
        variables |= toolchains.checkout_variables(program, variables)
        command = task.options.command
        if command:
            command = filled_in(command, root, places, self.variables)
        return Job(
            task=task,
            tests=tests,
            root=root,
            scratch=scratch,
            program=program,
            variables=variables,
            command=command,
            in_room=False,
        )

    def run(
        self,
        argv: Sequence[str],
        cwd: Path,
        variables: Mapping[str, str],
        seconds: float,
        with_stderr: bool = True,
        view: "Sandbox | None" = None,
        hosts: Sequence[str] = (),
        silence: float = math.inf,
    ) -> tuple[Finished, Capture]:
        """Run a command. In a sandbox it sees `view`, or else the checkout read-only, and reaches `hosts` alone."""
        if self.sandbox is None:
            if view:
                argv = view.wrap(argv, cwd, variables)
            return run_unattended(argv, cwd, variables, seconds=seconds, with_stderr=with_stderr, silence=silence)
        from spike.system.gateway import gateway

        if view is None:
            view = self.sandbox.seeing(self.root) if self.root else self.sandbox
        with gateway(hosts) as way_out:
            confined_argv = way_out.wrap(view, argv, cwd, variables)
            return run_unattended(
                confined_argv, cwd, variables, seconds=seconds, with_stderr=with_stderr, silence=silence
            )

    run_live = staticmethod(run_command)  # for `spike verify`, whose output is passed on as it comes
