"""Inspect's sandbox `spike`: a folder on this host, in which each of a model's commands runs confined.

Inspect is an eval framework. Confined means kept from the user's files and from the network.
"""

import os
import shlex
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from anyio import create_task_group, lowlevel, sleep_forever, to_thread
from inspect_ai.util import ExecResult, SandboxEnvironment, sandboxenv

from spike.evals.frameworks.agent_setup import runner_of
from spike.evals.suites.case import Case
from spike.evals.trials.installed_copies import replace_installed_copies
from spike.evals.trials.places import hidden_scratch_folder
from spike.git.objects import ObjectStore
from spike.languages.toolchains import joined_paths, toolchain_paths, toolchains_of
from spike.model import limits
from spike.model.frozen import frozen
from spike.model.task import Project
from spike.room.workbench import Workbench
from spike.system.descendants import watchdog
from spike.system.gateway import gateway
from spike.system.output import Capture
from spike.system.sandbox import Sandbox, require_confinement, variables_inside
from spike.system.scratch import scratch_folder

NAME = "spike"
_OUTPUT_BYTES = 4 * limits.MIB  # kept at each end of a command's stdout


@frozen
class _CommandResult:
    """How a confined command ended, and what it printed."""

    exit: int
    stdout: bytes
    stderr: str


@sandboxenv(name=NAME)
class ConfinedShell(SandboxEnvironment):
    """One sample's sandbox. Its commands can write only `root`, and a home and a temporary folder of their own.

    All its public methods but `open_for_case` are Inspect's.
    """

    def __init__(self) -> None:
        super().__init__()
        self._cleanup = ExitStack()
        scratch = self._cleanup.enter_context(hidden_scratch_folder())
        self.root = scratch / "repo"
        self._temp_folder = scratch / "tmp"
        home = scratch / "home"
        writable = (self.root, home, self._temp_folder)
        for folder in writable:
            folder.mkdir()
        self._profile = home / ".profile"
        self._sandbox = Sandbox(writable=writable, kept={Path.home(): home})
        self._variables = self._variables_with(passed_on=())
        self._allowed_hosts: list[str] = []

    @classmethod
    async def sample_init(cls, task_name: str, config: Any, metadata: dict[str, str]) -> dict[str, SandboxEnvironment]:
        require_confinement("The model's commands run confined", "give Inspect --sandbox docker, or -T no_sandbox=true")
        return {"default": cls()}

    @classmethod
    async def sample_cleanup(
        cls, task_name: str, config: Any, environments: dict[str, SandboxEnvironment], interrupted: bool
    ) -> None:
        for environment in environments.values():
            environment.as_type(ConfinedShell)._cleanup.close()

    def open_for_case(self, case: Case, answers: tuple[Path, ...], programs: Path | None) -> None:
        """Let the model's commands use the case's toolchain, and the paths, variables and hosts that the case allows.

        The `answers`, such as the solution and the hidden tests, stay hidden. The case's `setup` must have run.
        `programs` is a folder that is to come first on PATH.
        """
        settings = case.settings
        test_file = case.tests[0].file
        runner = runner_of(case, self.root)
        hidden = answers + replace_installed_copies(case, self.root, answers)
        program = toolchains_of(runner.name).chosen_program(settings.python)
        bench = Workbench(ObjectStore(self.root / ".git", self.root), self.root, program=program, hidden=hidden)
        project = Project(runner.name, runner.project_folder(self.root, test_file, self.root), test_file)
        borrowed = toolchain_paths(bench, project)

        exposed = [self.root / path for path in settings.expose or ()]
        readable = [path for path in borrowed.paths + exposed if not path.resolve().is_relative_to(self.root)]
        self._sandbox = replace(self._sandbox, readable=tuple(readable), sockets=tuple(exposed), hidden=hidden)
        self._variables = self._variables_with(passed_on=settings.env or ()) | borrowed.own_caches(self._temp_folder)
        self._allowed_hosts = settings.allow_host or []
        self._variables["PATH"] = joined_paths(str(programs or ""), os.environ.get("PATH", os.defpath))
        # Inspect starts a login shell, which would lose that PATH.
        self._profile.write_text(f"PATH={shlex.quote(self._variables['PATH'])}\n")

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        stdin = input.encode() if isinstance(input, str) else input
        # The folder and the variables are set inside, where they cannot steer what does the confining.
        assignments = [f"{name}={value}" for name, value in (env or {}).items()]
        command = ["sh", "-c", 'cd "$0" && exec env "$@"', cwd or ".", *assignments, *cmd]
        result = await self._run_until_cancelled(command, stdin or b"", timeout, _OUTPUT_BYTES)
        return ExecResult(result.exit == 0, result.exit, result.stdout.decode(errors="replace"), result.stderr)

    async def write_file(self, file: str, contents: str | bytes, *, user: str | None = None) -> None:
        result = await self.exec(["sh", "-c", 'mkdir -p -- "$(dirname -- "$0")" && cat >"$0"', file], contents)
        if not result.success:
            raise PermissionError(result.stderr)

    async def read_file(self, file: str, text: bool = True, *, user: str | None = None) -> Any:
        command = ["head", "-c", str(limits.TREE_BYTES), "--", file]
        result = await self._run_until_cancelled(command, b"", None, limits.TREE_BYTES)
        if result.exit:
            raise FileNotFoundError(result.stderr)
        return result.stdout.decode() if text else result.stdout

    def _variables_with(self, passed_on: Sequence[str]) -> dict[str, str]:
        """Give the variables that a confined command gets. `passed_on` names those that it gets even if secret."""
        return variables_inside(os.environ, passed_on) | {"TMPDIR": str(self._temp_folder)}

    async def _run_until_cancelled(
        self, command: list[str], stdin: bytes, seconds: int | None, kept_bytes: int
    ) -> _CommandResult:
        """Run a command in a thread. If the sample is cancelled, as at its time limit, it is ended and waited for."""
        began = time.monotonic()

        def has_expired() -> bool:
            return is_cancelled.is_set() or (seconds is not None and time.monotonic() - began > seconds)

        async def notice_cancelling() -> None:
            try:
                await sleep_forever()
            finally:
                is_cancelled.set()

        is_cancelled = threading.Event()
        async with create_task_group() as group:
            group.start_soon(notice_cancelling)
            result = await to_thread.run_sync(self._run_confined, command, stdin, has_expired, kept_bytes)
            group.cancel_scope.cancel()
        await lowlevel.checkpoint()  # which raises if the sample was cancelled
        if result is None:
            raise TimeoutError(f"The command did not end in {seconds} seconds.")
        return result

    def _run_confined(
        self, command: list[str], stdin: bytes, has_expired: Callable[[], bool], kept_bytes: int
    ) -> _CommandResult | None:
        """Run a command. Returns None if it was ended."""
        stdout = Capture(keep=kept_bytes)
        stderr = Capture()
        # The watchdog ends the command's processes if this one is killed. The proxy leads to the allowed hosts only.
        with scratch_folder() as scratch, watchdog() as mark, gateway(self._allowed_hosts) as proxy:
            (scratch / "input").write_bytes(stdin)
            confined = proxy.wrap(self._sandbox, command, self.root, self._variables)
            with open(scratch / "input", "rb") as stdin_file:
                finished = Workbench.run_live(
                    confined, self.root, self._variables, stdout, stderr, has_expired, stdin=stdin_file, mark=mark
                )
        if finished.stopped:
            return None
        return _CommandResult(finished.exit, stdout.kept(), stderr.kept().decode(errors="replace"))
