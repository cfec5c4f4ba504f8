"""Inspect's sandbox `spike`: a folder on this host, in which each of a model's commands runs confined."""

import os
import shlex
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from anyio import to_thread
from inspect_ai.util import ExecResult, SandboxEnvironment, sandboxenv

from spike.evals.suites.suite import Case
from spike.evals.trials.installed_copies import replace_installed_copies
from spike.evals.trials.places import hidden_scratch_folder
from spike.git.objects import ObjectStore
from spike.languages.runners import detect_runner, runner_named
from spike.model import limits
from spike.model.task import Project, file_of
from spike.room.toolchain_paths import toolchain_paths
from spike.room.workbench import Workbench
from spike.system.descendants import watchdog
from spike.system.files import scratch_folder
from spike.system.gateway import gateway
from spike.system.output import Capture
from spike.system.sandbox import Sandbox, require_confinement, variables_inside

NAME = "spike"
_OUTPUT_BYTES = 4 * limits.MIB  # at each end


@sandboxenv(name=NAME)
class ConfinedShell(SandboxEnvironment):
    def __init__(self) -> None:
        super().__init__()
        self._cleanup = ExitStack()
        scratch = self._cleanup.enter_context(hidden_scratch_folder())
        self.root, home, temporary = (scratch / name for name in ("repo", "home", "tmp"))
        for folder in (self.root, home, temporary):
            folder.mkdir()
        # Inspect starts a login shell, which would lose the user's PATH.
        (home / ".profile").write_text(f"PATH={shlex.quote(os.environ.get('PATH', os.defpath))}\n")
        self._temporary = temporary
        self._sandbox = Sandbox(writable=(self.root, home, temporary), kept={Path.home(): home})
        self._variables = variables_inside(os.environ, ()) | {"TMPDIR": str(temporary)}
        self._hosts: list[str] = []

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

    def admit(self, case: Case, answers: tuple[Path, ...]) -> None:
        """Once the case is set up, show the model its toolchain and whatever the case passes on."""
        settings, test_file = case.settings, file_of(case.tests[0])
        runner = (
            runner_named(settings.runner) if settings.runner else detect_runner(self.root, test_file, settings.command)
        )
        answers += replace_installed_copies(self.root, case.tests, settings, answers)
        bench = Workbench(ObjectStore(self.root / ".git", self.root), self.root, hidden=answers)
        bench.program = settings.python if runner.ecosystem == "python" else None
        project = Project(runner.name, runner.project_folder(self.root, test_file, self.root), test_file)
        borrowed = toolchain_paths(bench, project)
        shown = [*borrowed.paths, *(self.root / path for path in settings.expose or ())]
        outside = tuple(path for path in shown if not path.resolve().is_relative_to(self.root))
        self._sandbox = Sandbox(outside, self._sandbox.writable, answers, kept=self._sandbox.kept)
        self._variables = variables_inside(os.environ, settings.env or ()) | {"TMPDIR": str(self._temporary)}
        self._variables |= borrowed.own_caches(self._temporary)
        self._hosts = settings.allow_host or []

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
        given = input.encode() if isinstance(input, str) else input or b""
        # The folder and the variables are set inside, where they cannot steer what does the confining.
        inside = ["sh", "-c", 'cd "$0" && exec env "$@"', cwd or ".", *map("=".join, (env or {}).items()), *cmd]
        code, stdout, stderr = await to_thread.run_sync(self._run, inside, given, timeout, _OUTPUT_BYTES)
        return ExecResult(code == 0, code, stdout.decode(errors="replace"), stderr.decode(errors="replace"))

    async def write_file(self, file: str, contents: str | bytes, *, user: str | None = None) -> None:
        ended = await self.exec(["sh", "-c", 'mkdir -p -- "$(dirname -- "$0")" && cat >"$0"', file], contents)
        if not ended.success:
            raise PermissionError(ended.stderr)

    async def read_file(self, file: str, text: bool = True, *, user: str | None = None) -> Any:
        reading = ["head", "-c", str(limits.TREE_BYTES), "--", file]
        code, content, stderr = await to_thread.run_sync(self._run, reading, b"", None, limits.TREE_BYTES)
        if code:
            raise FileNotFoundError(stderr.decode(errors="replace"))
        return content.decode() if text else content

    def _run(self, argv: list[str], given: bytes, seconds: int | None, keep: int) -> tuple[int, bytes, bytes]:
        stdout, stderr = Capture(keep=keep), Capture()
        began = time.monotonic()

        def expired() -> bool:
            return seconds is not None and time.monotonic() - began > seconds

        with scratch_folder() as scratch, watchdog() as mark, gateway(self._hosts) as way_out:
            (scratch / "input").write_bytes(given)
            confined = way_out.wrap(self._sandbox, argv, self.root, self._variables)
            with open(scratch / "input", "rb") as stdin:
                finished = Workbench.run_live(
                    confined, self.root, self._variables, stdout, stderr, expired, stdin=stdin, mark=mark
                )
        if finished.stopped:
            raise TimeoutError(f"The command did not end in {seconds} seconds.")
        return finished.exit, stdout.kept(), stderr.kept()
