"""A clean room: a fresh folder outside the repository, and running the pinned commands in it."""

import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from spike.git.objects import ObjectStore
from spike.model.errors import WriteFailed
from spike.model.frozen import frozen
from spike.model.masking import ENVIRONMENT, REPO, TMP, Masker
from spike.model.pin import Pin
from spike.model.runs import WHOLE_SUITE, Results, Role, Run
from spike.model.text import last_lines, one_line
from spike.room.checkout import Checkout
from spike.room.contents import with_carried, with_files
from spike.room.ecosystems import Ecosystem, RoomSetup, Site
from spike.room.tracing import ask_for_lines, lines_run
from spike.room.variables import filled_in, runner_variables
from spike.rules.static.python_lines import Lines
from spike.runners import runner_named
from spike.runners.base import Job, Launch, Mode
from spike.system.files import remove_tree
from spike.system.machine import masker_for
from spike.system.output import Capture
from spike.system.processes import run_unattended

UNMEASURED_SECONDS = 1800
_LEAST_FREE_BYTES = 1024 * 1024
_MODES: dict[Role, Mode] = {"base": "pinned", "pinned": "pinned", "canary": "canary", "holdout": "holdout"}

Progress = Callable[[str], None]


@frozen
class Recorded:
    """A run and its output, both masked."""

    run: Run
    output: bytes


class Room:
    """`places` are this machine's paths by placeholder; `ambient` is the environment to start from."""

    def __init__(
        self,
        scratch: Path,
        store: ObjectStore,
        pin: Pin,
        ecosystem: Ecosystem,
        places: Mapping[str, str],
        ambient: Mapping[str, str],
    ) -> None:
        self.pin = pin
        self.scratch = scratch
        self.runner = runner_named(pin.runner)
        self._ecosystem, self._places, self._ambient = ecosystem, places, ambient
        self._checkout = Checkout(scratch / "repo", store, pin.empty_folders)
        self.root, self.store = self._checkout.root, self._checkout.store
        own = {str(self.root): REPO, str(scratch): f"{TMP}/room", str(scratch / "venv"): ENVIRONMENT}
        self.masker = masker_for({**places, **own})
        # Test ids keep everything else, so that they match between machines.
        self._id_masker = Masker({str(self.root): REPO, str(scratch): f"{TMP}/room"}, {})
        self._variables = runner_variables(pin, self.runner, self.root, places, ambient)
        self._setup = RoomSetup(ecosystem.program)
        self._tree: str | None = None
        self._litters: bool | None = None
        self._has_loaded = False  # the pinned test, on this tree
        self._last_mode: Mode | None = None  # of a run that has not been tidied up after

    def load(self, tree: str) -> Recorded | None:
        """Hold this tree from now on. Returns the pinned build's run, if there is one."""
        build = self.pin.options.build
        full, carried = with_carried(self.store, self.pin, tree)
        self._checkout.fill(full, carried, afresh=build is not None)
        self._tree, self._litters, self._last_mode, self._has_loaded = tree, None, None, False
        self._setup = self._ecosystem.set_up(self._site())
        built = self._shell("build", build, {}, self._limit(self.pin.measured.build_seconds, 600)) if build else None
        keep = (*self._setup.keep, ".pytest_cache", ".hypothesis", ".coverage*")
        self._checkout.settle(keep, built=build is not None or self._setup.wrote)
        return built

    def lay(self, files: Mapping[str, bytes]) -> None:
        self._checkout.tidy()
        self._last_mode = None
        self._checkout.lay(with_files(self.store, self._checkout.tree, files))

    @contextmanager
    def borrowing(self, originals: Mapping[str, Path]) -> Iterator[None]:
        """Copies of these files or folders, for one run. They enter no git store."""
        self._tidy()
        try:
            for path, original in originals.items():
                self._checkout.copy_in(path, original)
            yield
        finally:
            self._checkout.tidy()

    def run_tests(
        self, role: Role, *, files: Sequence[str] = (), only: Sequence[str] = (), trace: Lines | None = None
    ) -> Recorded:
        options, measured, mode = self.pin.options, self.pin.measured, _MODES.get(role, "suite")
        self._tidy()
        folder, variables = self._run_folder()
        tracing = bool(trace) and self._setup.traces_lines
        if trace and tracing:
            variables |= ask_for_lines(folder, self.root, trace)
        command = options.command and self._filled_in(options.command)
        job = Job(self.pin, mode, self.root, folder, self._setup.program, variables, command, [*files], [*only])
        job = replace(job, pinned_file_cannot_build=mode == "suite" and not (measured.selected or self._has_loaded))
        own_suite = options.suite if mode == "suite" else None
        launch = self.runner.observe(job, self._sh(own_suite)) if own_suite else self.runner.launch(job)
        seconds = {"suite": measured.suite_seconds, "holdout": 0}.get(mode, measured.test_seconds)
        # A canary run holds the pinned test three times, and tracing slows it.
        limit = self._limit(seconds, 60) * (4 if mode == "canary" else 1)
        run, output = self._execute(role, own_suite or shlex.join(launch.argv), launch, variables, limit)
        results = self.runner.read(job, output.kept())
        if own_suite and not results.tests and not results.load_errors:
            results.add(WHOLE_SUITE, "passed" if run.succeeded else "failed", run.last_line)
        if trace is not None and self._setup.traces_lines:
            results.lines = lines_run(folder, self.root) if trace else {}
        self._ecosystem.vet(self._site(), results, on_base=self._tree == self.pin.base)
        run.results = self._masked(results)
        self._has_loaded |= mode == "pinned" and bool(results.tests)
        self._last_mode = mode
        remove_tree(folder)
        return Recorded(run, output.kept(self.masker))

    def run_check(self, command: str, variables: Mapping[str, str]) -> Recorded:
        self._tidy()
        return self._shell("check", command, variables, self._limit(0, 0))

    @property
    def program(self) -> str:
        return self._ecosystem.program

    def missing_program(self, command: str) -> str | None:
        """The command's first word, if a shell here would not find it."""
        word = re.match(r"\s*(?:\w+=[^\s'\"$`]*\s+)*([\w.+-]+)(?:\s|$)", command)
        if word is None or "PATH=" in word[0]:
            return None
        variables = self._variables | self._setup.variables
        finished, _ = run_unattended(["sh", "-c", f"command -v -- {word[1]}"], self.root, variables, 60)
        return word[1] if finished.exit else None

    def _tidy(self) -> None:
        # One look is enough for a test that leaves nothing, and on a large tree each look costs.
        if self._last_mode and (self._litters is not False or self._last_mode != "pinned"):
            self._litters = self._checkout.tidy() or bool(self._litters)
        self._last_mode = None

    def _shell(self, role: Role, command: str, more: Mapping[str, str], limit: float) -> Recorded:
        folder, variables = self._run_folder()
        run, output = self._execute(role, command, Launch(self._sh(command), dict(more)), variables, limit)
        remove_tree(folder)
        return Recorded(replace(run, command=command), output.kept(self.masker))

    def _execute(
        self, role: Role, shown: str, launch: Launch, variables: dict[str, str], limit: float
    ) -> tuple[Run, Capture]:
        finished, output = run_unattended(launch.argv, self.root / self.pin.folder, variables | launch.variables, limit)
        disk = os.statvfs(self.scratch)
        if disk.f_blocks and disk.f_bavail * disk.f_frsize < _LEAST_FREE_BYTES:
            raise WriteFailed(f"The disk under {self.scratch.parent} is full, so no result counts; free some space.")
        last_line = one_line(last_lines(output.kept(self.masker), 1))
        timed_out = finished.stopped == "deadline"
        return Run(role, self.masker.text(shown), finished.exit, finished.seconds, timed_out, last_line), output

    def _run_folder(self) -> tuple[Path, dict[str, str]]:
        """The same path for every run, so that ids which hold it stay equal."""
        folder = self.scratch / "run"
        remove_tree(folder)
        (folder / "t").mkdir(parents=True)
        return folder, self._variables | self._setup.variables | {"TMPDIR": str(folder / "t")}

    def _limit(self, measured: float, least: float) -> float:
        return self.pin.options.timeout or (max(least, 10 * measured) if measured else UNMEASURED_SECONDS)

    def _site(self) -> Site:
        return Site(self.root, self.scratch, self.pin, self._variables)

    def _sh(self, command: str) -> list[str]:
        return ["sh", "-c", self._filled_in(command)]

    def _filled_in(self, command: str) -> str:
        # A program of the project's own environment becomes the room's, which imports the room's code.
        scripts = os.path.dirname(self._setup.program)

        def own(match: re.Match[str]) -> str:
            return f"{scripts}/{match[1]}" if os.path.exists(f"{scripts}/{match[1]}") else match[0]

        reaimed = re.sub(r"(?:<env>|<python>)/bin/([\w.-]+)", own, command)
        return filled_in(reaimed, self.root, self._places, self._ambient)

    def _masked(self, results: Results) -> Results:
        name, text = self._id_masker.reversibly, self.masker.text
        results.tests = {name(test): outcome for test, outcome in results.tests.items()}
        results.again = {name(test): outcome for test, outcome in results.again.items()}
        results.unfit = {name(test): why for test, why in results.unfit.items()}
        results.messages = {name(test): text(message) for test, message in results.messages.items()}
        results.load_errors = {name(path): text(message) for path, message in results.load_errors.items()}
        results.modules = {module: text(path) for module, path in results.modules.items()}
        return results
