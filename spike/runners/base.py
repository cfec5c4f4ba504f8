"""What spike needs from a test runner."""

from collections.abc import Sequence
from dataclasses import field
from pathlib import Path
from typing import Literal

from spike.model.errors import Usage
from spike.model.frozen import frozen
from spike.model.runs import Results
from spike.model.task import Layout, Task

# step: in the working tree, for verify. The others are clean-room runs. canary: the pinned test and its canaries.
Mode = Literal["step", "pinned", "canary", "suite", "holdout"]


@frozen
class Job:
    """One run. `variables` is the whole environment that it will get."""

    task: Task
    mode: Mode
    root: Path  # the work tree, or the clean room's copy of it
    scratch: Path  # an empty folder for this run alone
    program: str  # the interpreter or toolchain driver
    variables: dict[str, str]
    command: str | None = None  # the pinned --command, with its placeholders filled in
    files: list[str] = field(default_factory=list)  # for a holdout: its test files
    only: list[str] = field(default_factory=list)  # for a suite: a hint that just these test ids matter
    done: list[str] = field(default_factory=list)  # for a suite that was cut short: the tests that have run
    original: Path | None = None  # the work tree that the room stands for
    in_room: bool = True  # so that files may be changed for this run
    stops_early: bool = False  # a hint that the first failure is enough
    unbuildable: list[str] = field(default_factory=list)  # for a suite: pinned files that call what is not written yet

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

    def claims(self, root: Path, test_file: str) -> bool:
        """Whether this is the runner for that file."""
        return test_file.endswith(self.suffixes)

    def is_among_the_code(self, test_file: str) -> bool:
        """Whether this is a source file that also holds tests."""
        return False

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
