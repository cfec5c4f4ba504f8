"""What spike needs from a test runner."""

import re
from collections.abc import Sequence
from dataclasses import field
from pathlib import Path
from typing import Literal

from spike.model.errors import Usage
from spike.model.frozen import frozen
from spike.model.paths import TEST_FOLDERS
from spike.model.runs import Results, Run
from spike.model.task import Layout, Task

# step: in the working tree, for verify. The others are clean-room runs. canary: the pinned test and its canaries.
Mode = Literal["step", "pinned", "canary", "suite", "files"]


@frozen
class Selection:
    """Which tests to run."""

    mode: Mode
    files: Sequence[str] = ()
    only: Sequence[str] = ()  # a hint that just these test ids matter
    done: Sequence[str] = ()  # for a suite that was cut short: the tests that have run
    stops_early: bool = False  # a hint that the first failure is enough
    lists_only: bool = False  # for a runner that `selects_ids`

    @classmethod
    def of_files(cls, files: Sequence[str]) -> "Selection":
        """With none, the whole suite."""
        return cls("files" if files else "suite", files)


PINNED, WITH_CANARIES, SUITE = Selection("pinned"), Selection("canary"), Selection("suite")
LISTING = Selection("suite", lists_only=True)


@frozen
class Job:
    """One run. `variables` is the whole environment that it will get."""

    task: Task
    tests: Selection
    root: Path  # the work tree, or the clean room's copy of it
    scratch: Path  # an empty folder for this run alone
    program: str  # the interpreter or toolchain driver
    variables: dict[str, str]
    command: str | None = None  # the pinned --command, with its placeholders filled in
    original: Path | None = None  # the work tree that the room stands for
    in_room: bool = True  # so that files may be changed for this run
    unbuildable: list[str] = field(default_factory=list)  # for a suite: pinned files that call what is not written yet

    @property
    def mode(self) -> Mode:
        return self.tests.mode

    @property
    def cwd(self) -> Path:
        return self.root / self.task.folder

    def relative(self, path: str) -> str:
        """A path or selector from the root, as seen from the folder in which the runner runs."""
        return path.removeprefix(self.task.folder + "/")


@frozen
class Launch:
    """A command, ready to run."""

    argv: list[str]
    variables: dict[str, str] = field(default_factory=dict)  # on top of the job's


class Runner:
    """An adapter never trusts an exit code: a pass is a record of that very test."""

    name: str
    ecosystem: str  # the module of `spike.room.ecosystems` that finds its toolchain and sets up its rooms
    suffixes: tuple[str, ...]  # of the files that it can pin
    layout: Layout
    steering: Sequence[str]  # variables that steer the runner; they stay as they were at start
    project_files: Sequence[str]  # the runner runs in the nearest folder above the test that holds one
    canaries: Sequence[str]  # those to trust when the base cannot show them failing; none if it takes no canary
    adds_canaries_to_any_command = False  # or a --command of the user's may never run them
    fallback: str | None = None  # a runner for the same files, for a project that does not have this one
    selects_files = True  # or every run is the user's whole command, and its report may name no file
    selects_ids = False  # it runs just the test ids that it is given
    reads_every_source = False  # even those that no test imports, so a read of one shows no use
    compiles = False  # so a file that does not load has not been built
    crash_hides_later_tests = False

    def claims(self, root: Path, test_file: str) -> bool:
        """Whether this is the runner for that file."""
        return test_file.endswith(self.suffixes)

    def is_among_the_code(self, test_file: str) -> bool:
        """Whether this is a source file that also holds tests."""
        return False

    def can_select_files(self, command: str | None) -> bool:
        """With this --command."""
        return self.selects_files

    def is_named_in(self, command: str) -> bool:
        return self.name in command

    def project_folder(self, root: Path, test_file: str, cwd: Path) -> str:
        """Where the runner runs: the project that the test belongs to, which in a monorepo is not the root."""
        # A module or crate is built apart, even one that holds only tests.
        above = [f for f in Path(test_file).parents if self.compiles or not set(f.parts) & set(TEST_FOLDERS)]
        projects = [f for f in above if any((root / f / name).is_file() for name in self.project_files)]
        holds_test_folder = [f for f in above if root / f == cwd and f != Path(test_file).parent]
        return str(next(iter(projects + holds_test_folder), "."))

    def configured_files(self, root: Path, folder: str) -> list[str]:
        """The files that the project names as this runner's config or set-up, from the root."""
        return []

    def require_whole_suite(self, command: str) -> None:
        """Raises for a suite's command that this runner cannot make go on after a failure."""

    def require_pinnable(self, root: Path, test: str, command: str | None) -> None:
        """Raises, before anything runs, for a selector or --command that this runner cannot work with."""
        if not test.partition("::")[0].endswith(self.suffixes):
            kinds = ", ".join(self.suffixes)
            raise Usage(f"{self.name} cannot pin {test}, which is not in a {kinds} file; choose another --runner.")

    def launch(self, job: Job) -> Launch:
        """The runner's own command for the job."""
        raise NotImplementedError

    def observe(self, job: Job, argv: list[str]) -> Launch:
        """Somebody else's command, such as `make test`, set up so that any tests it runs are recorded."""
        raise NotImplementedError

    def read(self, job: Job, output: bytes) -> Results:
        """What the run recorded. `output` is the head and tail of what it printed."""
        raise NotImplementedError

    def why_not_started(self, run: Run) -> str:
        return f"{self.name} did not start in a clean copy (exit {run.exit}); fix what it says above and retry."

    def require_heard(self, task: Task, run: Run, is_alone: bool) -> None:
        """For a run on the base in which the task's test did not run. Raises if the runner knows the cause."""

    def failed_to_build(self, run: Run) -> bool:
        errors = " ".join(run.results.load_errors.values())
        if self.compiles or not self.selects_files:
            return not run.timed_out and (bool(errors) or not run.results.started)
        return bool(re.search(r"SyntaxError|IndentationError|\bTS\d{4}\b|Transform failed", errors))
