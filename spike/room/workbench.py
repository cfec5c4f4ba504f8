"""Where things run: the one place that starts the project's code. `verify` imports it."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spike.git.command import REDIRECTING, names, run_git, user_variables
from spike.git.objects import ObjectStore
from spike.languages.python.bytecode import BytecodeCache
from spike.languages.runners import runner_named
from spike.languages.runners.base import Job, Runner, Selection
from spike.model.changes import SYMLINK
from spike.model.errors import CannotRun
from spike.model.frozen import frozen
from spike.model.masking import REPO, expand, secrets_in
from spike.model.task import Task
from spike.system.files import temp_root
from spike.system.output import Capture
from spike.system.processes import Finished, run_command, run_unattended

if TYPE_CHECKING:
    from spike.room.shared_runs import SharedRuns
    from spike.system.sandbox import Sandbox


# Why code has to be confined, and how to go on where it cannot be.
NEEDS_A_SANDBOX = ("--sandbox was asked for", "")
NEEDS_CONFINING = ("Somebody else's code runs confined", "give --no-sandbox to run it with your rights")
NEEDS_HIDING = ("The answers have to be hidden from the agent", "give --no-sandbox to let it read them")
_MOST_JOBS_UNASKED = 4
# Left by an outer test run or spike. Owner marks stay, so that an outer spike can still end what we start.
_INHERITED = (
    *("PYTEST_CURRENT_TEST", "PYTEST_XDIST_", "PYTEST_VERSION", "COV_CORE_"),
    *("NODE_TEST_CONTEXT", "JEST_WORKER_ID", "VITEST_WORKER_ID", "VITEST_POOL_ID"),
    *("SPIKE_PROBE", "SPIKE_INSTRUMENTS", "SPIKE_DIFF", "SPIKE_ARTIFACTS", *REDIRECTING),
)


@frozen
class Withheld:
    """What a caller keeps from the project's code. It is never stored, since the paths would give the holdout away."""

    paths: tuple[Path, ...] = ()  # the answers, which no confined run sees
    secrets: bool = False  # secret-looking variables, even without a sandbox
    hides: bool = False  # the code is an agent's, so that no other run may see the answers either
    confines: bool = False  # the code is a stranger's, so that every run is confined even without --sandbox


@dataclass
class Workbench:
    store: ObjectStore  # holds every tree that a room will be asked for
    root: Path | None  # the checkout whose installed packages are borrowed
    program: str | None = None  # the interpreter or toolchain driver, if one was chosen
    places: Mapping[str, str] | None = None  # this machine's paths by placeholder, if they were noted at start
    variables: Mapping[str, str] = field(default_factory=lambda: dict(os.environ))
    progress: Callable[[str], Any] = lambda stage: None
    secrets: str | None = None  # a tree of files that only this machine's rooms may hold
    may_expose: Callable[[str], bool] = lambda path: True  # which of a task's lent paths
    command: str = ""  # the test command, whose launcher may know the project's environment
    sandbox: "Sandbox | None" = None  # confines every run
    hidden: tuple[Path, ...] = ()  # from any run that is confined
    hiding: "Sandbox | None" = None  # without a sandbox: keeps only those paths from the other runs
    hosts: Sequence[str] = ()  # that confined tests may reach
    ignored_read: set[str] = field(default_factory=set)  # the ignored files that runs have read
    jobs: int | None = None
    shared_runs: "SharedRuns | None" = None
    ecosystems: dict[tuple[str, str], Any] = field(default_factory=dict, init=False)  # those found so far
    # Kept apart, so that no other tree's code has a say in what the base runs.
    base_bytecode: BytecodeCache = field(default_factory=BytecodeCache, init=False)
    other_bytecode: BytecodeCache = field(default_factory=BytecodeCache, init=False)

    def isolate(self, sandboxed: bool, passed: Collection[str], hosts: Sequence[str], withheld: Withheld) -> None:
        """Decide what runs are kept from, before any is made. `passed`: variables that go through all the same."""
        from spike.system.sandbox import Sandbox, require_confinement, variables_inside

        self.hidden = withheld.paths
        # Under --sandbox the hosts are meant for the agent and the checks.
        self.hosts = () if sandboxed else hosts
        if sandboxed or withheld.confines:
            require_confinement(*(NEEDS_A_SANDBOX if sandboxed else NEEDS_CONFINING))
            self.sandbox = Sandbox(hidden=self.hidden)
            self.variables = variables_inside(self.variables, passed)
            return
        if withheld.secrets:
            secret = secrets_in(self.variables).keys() - passed
            self.variables = {name: value for name, value in self.variables.items() if name not in secret}
        if withheld.hides and self.hidden:
            require_confinement(*NEEDS_HIDING)
            own = (self.root, temp_root()) if self.root else (temp_root(),)
            self.hiding = Sandbox(writable=own, hidden=self.hidden, only_hides=True)

    def hides(self, path: Path) -> bool:
        return any(path.resolve().is_relative_to(hidden.resolve()) for hidden in self.hidden)

    def require_untracked(self, folders: list[Path]) -> None:
        """An environment's links decide what a sandbox sees, so the judged code must not bring its own."""
        own = [str(path) for path in folders if self.root and path.is_relative_to(self.root) and os.path.lexists(path)]
        if self.sandbox and self.root and own:
            rows = names(run_git(self.root, ("--literal-pathspecs", "ls-files", "-sz", "--", *own), user_variables()))
            if leading_out := [row for row in rows if row.startswith(SYMLINK) or row.endswith((".pth", "/python"))]:
                path = leading_out[0].partition("\t")[2]
                raise CannotRun(f"git tracks {path}, which could lead out of the sandbox; install the packages afresh.")

    @property
    def rooms_at_a_time(self) -> int:
        """Projects' tests share ports and files, except where bubblewrap gives each room its own."""
        from spike.system.sandbox import confinement

        are_apart = self.sandbox and confinement() == "bubblewrap"
        return self.jobs or (min(os.cpu_count() or 1, _MOST_JOBS_UNASKED) if are_apart else 1)

    def for_another_process(self, task: Task) -> "Workbench":
        twin = replace(self, progress=str, may_expose=frozenset(self.exposed(task)).__contains__)
        twin.ecosystems = self.ecosystems
        return twin

    def exposed(self, task: Task) -> dict[str, Path]:
        return {path: (self.root / path).resolve() for path in task.exposed if self.root and self.may_expose(path)}

    def job_in_checkout(self, task: Task, tests: Selection, scratch: Path, program: str) -> Job:
        """The pinned command in the working tree, with the variables and the toolchain that a room would have."""
        root, places, runner = self.root or scratch, self.places or {}, runner_named(task.runner)
        variables = runner_variables(task, runner, root, places, self.variables)
        if roots := [str(root / folder) for folder in task.toolchain.source_roots]:
            variables["PYTHONPATH"] = os.pathsep.join(filter(None, [variables.get("PYTHONPATH"), *roots]))
        if runner.ecosystem == "python" or os.path.dirname(program) not in os.get_exec_path(variables):
            variables["PATH"] = os.pathsep.join(filter(None, [os.path.dirname(program), variables.get("PATH")]))
        command = task.options.command and filled_in(task.options.command, root, places, self.variables)
        return Job(task, tests, root, scratch, program, variables, command, in_room=False)

    def run(
        self,
        argv: Sequence[str],
        cwd: Path,
        variables: Mapping[str, str],
        seconds: float,
        with_stderr: bool = True,
        view: "Sandbox | None" = None,
        hosts: Sequence[str] = (),
    ) -> tuple[Finished, Capture]:
        """In a sandbox it has `view`, or else the checkout read-only, and reaches `hosts` alone."""
        if self.sandbox is None:
            return run_unattended(
                view.wrap(argv, cwd, variables) if view else argv, cwd, variables, seconds, with_stderr
            )
        from spike.system.gateway import gateway

        view = view or self.sandbox.seeing(*filter(None, [self.root]))
        with gateway(hosts) as way_out:
            return run_unattended(way_out.wrap(view, argv, cwd, variables), cwd, variables, seconds, with_stderr)

    run_live = staticmethod(run_command)  # for a step, whose output is passed on as it comes


def filled_in(text: str, root: Path, places: Mapping[str, str], ambient: Mapping[str, str]) -> str:
    """A pinned command or value, aimed at `root`."""
    return expand(text, {mark: path for path, mark in places.items()} | {REPO: str(root)}, ambient)


def runner_variables(
    task: Task, runner: Runner, root: Path, places: Mapping[str, str], ambient: Mapping[str, str]
) -> dict[str, str]:
    """The ambient variables, with those that steer the runner as they were at start."""
    kept = {name: value for name, value in ambient.items() if not name.startswith(_INHERITED)}
    for name in runner.steering:
        kept.pop(name, None)
        if name in task.variables:
            kept[name] = filled_in(task.variables[name], root, places, ambient)
    return kept
