"""Starting a room's commands: forked or as new processes, and in a sandbox if there is one.

A room is a fresh copy of the project, outside its repository, in which tests run. The bench, which all rooms of a
command share, may have one of two sandboxes. `bench.sandbox` confines a run, away from the user's files and the
network. `bench.hiding` only hides the answers, such as the hidden tests.
"""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path

from spike.languages import LANGUAGES
from spike.languages.runners.base import Launch
from spike.languages.toolchains import ecosystem_of, toolchain_paths
from spike.model.errors import CannotRun
from spike.model.task import Task
from spike.room.forks import Forks
from spike.room.masks import KEPT_HOME
from spike.room.workbench import Workbench
from spike.system.files import remove_irregular
from spike.system.fork_server import ForkServer
from spike.system.locate import STATE
from spike.system.output import Capture
from spike.system.processes import Finished
from spike.system.sandbox import Sandbox, why_unavailable

RUN_FOLDER = "run"  # in a room's scratch folder; it is emptied for each run


class Launcher:
    """Starts commands in the room whose copy of the project is `root`, within its folder `scratch`."""

    def __init__(self, bench: Workbench, task: Task, root: Path, git_dir: Path, scratch: Path) -> None:
        self.forks = Forks(self._start_fork_server)
        self.variables: dict[str, str] = {}  # the environment variables that its sandbox calls for
        self._bench = bench
        self._task = task
        self._root = root
        self._git_dir = git_dir  # spike's own view of the room, which no run may write to
        self._scratch = scratch
        self._cwd = root / task.folder
        self._hosts = bench.hosts if bench.sandbox else ()
        self._sandbox = bench.sandbox or bench.hiding
        if self._sandbox:
            borrowed = toolchain_paths(bench, task)
            self._sandbox = self._sandbox.seeing(*borrowed.paths).exposing(*bench.exposed(task).values())
            if bench.sandbox:
                self._sandbox = replace(self._sandbox, kept=_make_kept_folders(bench, scratch))
                self.variables = borrowed.own_caches(scratch)

    @property
    def has_sandbox(self) -> bool:
        """Whether its commands are confined, or kept from the answers."""
        return self._sandbox is not None

    def confined(self) -> "Launcher":
        """Make a launcher for code or input that spike made up. Raises CannotRun if nothing can confine it."""
        if why := why_unavailable():
            raise CannotRun(f"spike runs what nobody wrote only in a sandbox, and {why}")
        bench = copy(self._bench)
        bench.sandbox = bench.sandbox or Sandbox(hidden=bench.hidden)
        confined = Launcher(bench, self._task, root=self._root, git_dir=self._git_dir, scratch=self._scratch)
        for language in LANGUAGES:
            confined.variables |= language.toolchains.variables_against_chance(self._task.variables)
        if not confined._hosts:
            confined.forks.start_like(self.forks, confined.variables)
        return confined

    def run(
        self, launch: Launch, limit: float, request: object = None, hosts: Sequence[str] = (), silence: float = math.inf
    ) -> tuple[Finished, Capture]:
        """Run one command for at most `limit` seconds, of which it may print nothing for `silence` in a row.

        A run with the same `request` as an earlier one is a repeat, and is forked from another parent process.
        `hosts` are those that it may reach besides the bench's.
        """
        ended = self._run_forked(launch, limit, request, silence)
        if ended is None:
            all_hosts = list(dict.fromkeys([*hosts, *self._hosts]))
            ended = self._bench.run(
                launch.argv, self._cwd, launch.variables, limit, view=self._view(), hosts=all_hosts, silence=silence
            )
        if self._bench.sandbox:
            remove_irregular(self._scratch / RUN_FOLDER)
        return ended

    def run_in_checkout(
        self, argv: Sequence[str], checkout: Path, variables: Mapping[str, str], limit: float
    ) -> tuple[Finished, Capture]:
        """Run one command in the user's working tree. A sandbox keeps it from changing git's files and spike's."""
        view = None
        if self._sandbox:
            view = self._sandbox.writing(checkout, self._scratch / RUN_FOLDER)
            view = view.seeing(checkout / ".git", checkout / STATE)
        return self._bench.run(argv, checkout / self._task.folder, variables, limit, view=view, hosts=self._hosts)

    def _run_forked(
        self, launch: Launch, limit: float, request: object, silence: float
    ) -> tuple[Finished, Capture] | None:
        if self._hosts:
            return None  # the proxy for the hosts lasts for one run, which a waiting parent would outlive
        ecosystem = ecosystem_of(self._bench, self._task.runner, self._task.folder)
        plan = ecosystem.plan_fork(launch.argv, launch.variables, self._root)
        return self.forks.run(request, plan, limit, silence) if plan else None

    def _start_fork_server(self, argv: list[str], variables: dict[str, str]) -> ForkServer:
        if view := self._view():
            argv = view.wrap(argv, self._cwd, variables)
        return ForkServer(argv, self._cwd, variables)

    def _view(self) -> Sandbox | None:
        """Complete the sandbox with the room's folders as they are now.

        Each folder that a run may write is a mount point, so none can be swapped for a link that spike would follow.
        """
        if self._sandbox is None:
            return None
        folders = [path for path in self._scratch.iterdir() if path.is_dir() and not path.is_symlink()]
        writable = [folder for folder in folders if not self._git_dir.is_relative_to(folder)]
        view = self._sandbox.seeing(self._scratch, self._bench.store.git_dir / "objects")
        return view.writing(self._root, *writable)


def _make_kept_folders(bench: Workbench, scratch: Path) -> dict[Path, Path]:
    """Make stand-ins for the temporary and home folders that outlast a run, as the real ones do.

    Otherwise code that passes only on a fresh machine would look steady.
    """
    kept = {}
    names = {"kept-tmp": "/tmp", "kept-var-tmp": "/var/tmp", KEPT_HOME: bench.variables.get("HOME", "/tmp")}
    for stand_in_name, name in names.items():
        folder = Path(name)
        if len(folder.parts) > 1 and folder == folder.resolve():
            kept[folder] = scratch / stand_in_name
    for stand_in in kept.values():
        stand_in.mkdir(exist_ok=True)
    return kept
