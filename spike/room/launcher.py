"""How a room's commands are started: forked or new, and in a sandbox if there is one."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path

from spike.languages.runners.base import Launch
from spike.model.errors import CannotRun
from spike.model.task import Task
from spike.room.checkout import Checkout
from spike.room.forks import Forks
from spike.room.toolchain_paths import toolchain_paths
from spike.room.workbench import Workbench
from spike.system.files import remove_irregular
from spike.system.fork_server import ForkServer
from spike.system.locate import STATE
from spike.system.output import Capture
from spike.system.processes import Finished
from spike.system.sandbox import Sandbox, why_unavailable


class Launcher:
    """`variables` are those that its sandbox calls for."""

    def __init__(self, bench: Workbench, task: Task, checkout: Checkout, scratch: Path) -> None:
        self._bench, self._task, self._checkout, self._scratch = bench, task, checkout, scratch
        self._cwd = checkout.root / task.folder
        self._sandbox = bench.sandbox or bench.hiding
        self._hosts = bench.hosts if bench.sandbox else ()
        self.forks = Forks(checkout.root, self._fork_server)
        self.variables: dict[str, str] = {}
        if self._sandbox:
            borrowed = toolchain_paths(bench, task)
            self._sandbox = self._sandbox.seeing(*borrowed.paths, *bench.exposed(task).values())
            if bench.sandbox:
                self._sandbox = replace(self._sandbox, kept=_kept_folders(bench, scratch))
                self.variables = borrowed.own_caches(scratch)

    def confined(self) -> "Launcher":
        """Make a launcher for code or input that nobody wrote. Raises CannotRun if nothing can confine it."""
        if why := why_unavailable():
            raise CannotRun(f"spike runs what nobody wrote only in a sandbox, and {why}")
        bench = copy(self._bench)
        bench.sandbox = bench.sandbox or Sandbox(hidden=bench.hidden)
        other = Launcher(bench, self._task, self._checkout, self._scratch)
        other.variables |= {"PYTHONHASHSEED": bench.variables.get("PYTHONHASHSEED", "0")}  # alike on both trees
        if not other._hosts:
            other.forks.start_ahead(self.forks, other.variables)
        return other

    def run(
        self, launch: Launch, limit: float, request: object = None, hosts: Sequence[str] = ()
    ) -> tuple[Finished, Capture]:
        """Run one command. `request` tells a run that repeats an earlier one, and `hosts` are more that it reaches."""
        argv, variables = launch.argv, launch.variables
        hosts = [*dict.fromkeys([*hosts, *self._hosts])]
        # The proxy for the hosts lasts for one run, which a waiting process would outlive.
        forked = None if self._hosts else self.forks.run(request, argv, variables, limit)
        ended = forked or self._bench.run(argv, self._cwd, variables, limit, view=self._view(), hosts=hosts)
        if self._bench.sandbox:
            remove_irregular(self._scratch / "run")
        return ended

    def run_in_checkout(
        self, argv: Sequence[str], root: Path, variables: Mapping[str, str], limit: float
    ) -> tuple[Finished, Capture]:
        view = self._sandbox and self._sandbox.writing(root, self._scratch / "run").seeing(root / ".git", root / STATE)
        return self._bench.run(argv, root / self._task.folder, variables, limit, view=view)

    def _fork_server(self, argv: list[str], variables: dict[str, str]) -> ForkServer:
        view = self._view()
        return ForkServer(view.wrap(argv, self._cwd, variables) if view else argv, self._cwd, variables)

    def _view(self) -> Sandbox | None:
        """Each folder that it may write is a mount point, so none can be swapped for a link that spike would follow."""
        if self._sandbox is None:
            return None
        (self._scratch / "target").mkdir(exist_ok=True)  # cargo's
        own = (path for path in self._scratch.iterdir() if path.is_dir() and not path.is_symlink())
        own = (path for path in own if not self._checkout.store.git_dir.is_relative_to(path))
        seen = self._sandbox.seeing(self._scratch, self._bench.store.git_dir / "objects")
        return seen.writing(self._checkout.root, *own)


def _kept_folders(bench: Workbench, scratch: Path) -> dict[Path, Path]:
    """They outlast a run as they do outside, or code that passes only on a fresh machine would look steady."""
    usual = map(Path, ("/tmp", "/var/tmp", bench.variables.get("HOME", "/tmp")))
    kept = {path: scratch / f"kept-{n}" for n, path in enumerate(usual) if path.parts[1:] and path == path.resolve()}
    for source in kept.values():
        source.mkdir(exist_ok=True)
    return kept
