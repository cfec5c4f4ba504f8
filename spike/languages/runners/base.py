"""What spike needs from a test runner, and what it tells the runner about one run.

The *pinned* tests are those that the change must make pass, and a *selector* such as `FILE::NAME` names some of them. A
*clean room* is a fresh copy of the project, in which spike runs the tests for a verdict. The *base* is the code before
the change.
"""

import posixpath
from collections.abc import Callable, Sequence
from dataclasses import field
from pathlib import Path
from typing import Literal

from spike.model.errors import Usage
from spike.model.frozen import frozen
from spike.model.paths import TEST_FOLDERS
from spike.model.runs import Results, Run
from spike.model.task import Layout, Task
from spike.model.test_id import TestId

REPORT_PLACEHOLDER = "{junit}"  # in a --command, the place where it is to write its report
# Failing tests end a runner with exit code 1. These say that it was interrupted, broke, or was called wrongly.
_EXIT_CODES_OF_A_BROKEN_RUN = (2, 3, 4)

Mode = Literal[
    "step",  # the pinned tests, in the working tree, for `spike verify`; the other modes run in a clean room
    "pinned",  # the pinned tests
    "canary",  # the pinned tests and the canaries: added tests that must fail, or else the runner has been rigged
    "suite",  # every test
    "files",  # every test in some files
]


@frozen
class Selection:
    """Which tests to run."""

    mode: Mode
    files: Sequence[str] = ()
    only: Sequence[str] = ()  # a hint that just these test ids matter
    names: Sequence[str] = ()  # a hint that just the tests with these bare names do, in whichever group or case
    done: Sequence[str] = ()  # for a suite that was cut short: the tests that have run
    left_out: Sequence[str] = ()  # a hint that these test ids are not to run
    keeps_coverage: bool = False  # measure coverage if the project's own run does, since too little may fail it
    stops_early: bool = False  # a hint that the first failure is enough
    explains: bool = False  # a hint that people will read the messages, so these should say where long values differ
    despite_config: bool = False  # run the `files` even if the runner's config or a build tag leaves them out
    lists_only: bool = False  # name the tests and run none; for a runner that `selects_ids`

    @classmethod
    def of_files(cls, files: Sequence[str]) -> "Selection":
        """Select the tests in these files, or the whole suite if there are none."""
        return cls("files" if files else "suite", files)


PINNED = Selection("pinned")
WITH_CANARIES = Selection("canary")
SUITE = Selection("suite")
LISTING = Selection("suite", lists_only=True)


@frozen
class Job:
    """One run of a runner: which tests, where, and with what."""

    task: Task
    tests: Selection
    root: Path  # the work tree, or the clean room's copy of it
    scratch: Path  # an empty folder for this run alone
    program: str  # the interpreter or toolchain driver
    variables: dict[str, str]  # the whole environment
    command: str | None = None  # the pinned --command, with its placeholders filled in
    original: Path | None = None  # the work tree that the room stands for
    in_room: bool = True  # so files may be changed for this run
    unbuildable: list[str] = field(default_factory=list)  # for a suite: pinned files that call what is not written yet

    @property
    def mode(self) -> Mode:
        """Which tests the job is for."""
        return self.tests.mode

    @property
    def cwd(self) -> Path:
        """The folder in which the runner runs."""
        return self.root / self.task.folder

    @property
    def test_files(self) -> list[str]:
        """The files to run, from the root. There are none for the suite, which the runner finds by itself."""
        if self.mode == "suite":
            return []
        if self.mode == "files":
            return list(self.tests.files)
        return self.task.test_files

    @property
    def leaves_out_pinned(self) -> bool:
        """Whether this is a run of the suite that the pinned test would hang or end."""
        return self.mode == "suite" and self.task.suite_leaves_out_pinned

    def relative(self, path: str) -> str:
        """Rewrite a path or selector from the root as it is seen from the folder in which the runner runs."""
        return path.removeprefix(self.task.folder + "/")


@frozen
class Launch:
    """A command, ready to run."""

    argv: list[str]
    variables: dict[str, str] = field(default_factory=dict)  # on top of the job's


class Runner:
    """An adapter for one test runner, which builds its command and reads what the run recorded.

    An adapter never trusts an exit code: a test has passed only if there is a record of that very test.
    It must have a `name`, `suffixes` and a `layout`, and define `launch` and `read`. The rest has defaults.
    """

    name: str
    suffixes: tuple[str, ...]  # of the files that it can pin
    layout: Layout  # which of a project's files are its tests and its config
    steering: Sequence[str] = ()  # variables that steer the runner; they stay as they were at start
    project_files: Sequence[str] = ()  # the runner runs in the nearest folder above the test that holds one of these
    # The kinds of canary to trust when no run on the base can show them failing. It is empty if the runner takes no
    # canary.
    canaries: Sequence[str] = ()
    fallback: str | None = None  # a runner for the same files, for a project that does not have this one
    # Patterns for lines of its output: one that begins the report of a failure, and those in it that say what failed.
    failure_heading: str | None = None
    assertion_line: str | None = None

    adds_canaries_to_any_command = False  # otherwise a --command of the user's may never run them
    selects_files = True  # otherwise every run is the user's whole command, and its report may name no file
    selects_ids = False  # it can run just the test ids that it is given
    reads_every_source = False  # it opens even sources that no test imports, so opening one shows no use of it
    compiles = False  # it compiles the tests, so a file that does not load is one that did not build
    reports_outside_errors = False  # its probe hears of an error that is no test's, even beside a test that fails
    crash_hides_later_tests = False  # after a crash the later tests do not run, and nothing says which they were

    # Choosing the runner, and the folder to run it in.

    def claims(self, root: Path, test_file: str) -> bool:
        """Tell whether this is the runner for that file."""
        return test_file.endswith(self.suffixes)

    def is_named_in(self, command: str) -> bool:
        """Tell whether a --command calls this runner."""
        return self.name in command

    def is_among_the_code(self, test_file: str) -> bool:
        """Tell whether this is a source file that also holds tests."""
        return False

    def project_folder(self, root: Path, test_file: str, cwd: Path) -> str:
        """Find the folder to run in: that of the test's project, which in a monorepo is not the root."""
        folders = list(Path(test_file).parents)
        if not self.compiles:  # a compiled module is built apart, even one that holds only tests
            folders = [folder for folder in folders if not is_in_test_folder(folder)]
        for folder in folders:
            if any((root / folder / name).is_file() for name in self.project_files):
                return str(folder)
        # No file marks the project, so trust a user who stands above the test's folder.
        for folder in folders:
            if root / folder == cwd and folder != Path(test_file).parent:
                return str(folder)
        return "."

    def folder_for_new_tests(self, task: Task) -> str:
        """Name the folder, from the root, in which this runner finds a new file of tests like the task's own."""
        return posixpath.dirname(task.test_file)

    def configured_files(self, root: Path, folder: str) -> list[str]:
        """List the files that the project names as this runner's config or set-up, from the root."""
        return []

    def not_collected(self, paths: list[str], read: Callable[[str], bytes | None]) -> set[str]:
        """Pick the files that the project's config leaves out, but that this runner would run if they were named.

        The paths, and those that `read` takes, start from the folder in which the runner runs.
        """
        return set()

    # Checking what the user asked for.

    def can_select_files(self, command: str | None) -> bool:
        """Tell whether chosen files can be run by themselves, given this --command."""
        return self.selects_files

    def without_fail_fast(self, suite: str) -> str:
        """Rewrite a suite's command to go on after a failure, if this runner cannot be told so from within."""
        return suite

    def require_whole_suite(self, command: str) -> None:
        """Refuse a suite's command that this runner cannot make go on after a failure."""

    def require_pinnable(self, root: Path, test: str, command: str | None) -> None:
        """Refuse, before anything runs, a selector or --command that this runner cannot work with."""
        if not TestId(test).file.endswith(self.suffixes):
            kinds = ", ".join(self.suffixes)
            raise Usage(f"{self.name} cannot pin {test}, which is not in a {kinds} file; choose another --runner.")

    # Running.

    def launch(self, job: Job) -> Launch:
        """Build the runner's own command for the job."""
        raise NotImplementedError

    def observe(self, job: Job, argv: list[str]) -> Launch:
        """Set up somebody else's command, such as `make test`, so that any tests that it runs are recorded.

        By default it runs as it is, which suits a runner whose results are read from its output.
        """
        return Launch(argv)

    def read(self, job: Job, output: bytes) -> Results:
        """Read what the run recorded. `output` is the head and tail of what it printed."""
        raise NotImplementedError

    # Explaining a run that went wrong.

    def why_not_started(self, run: Run) -> str:
        """Word the error for a run in which the runner never came up."""
        return f"{self.name} did not start in a clean copy (exit {run.exit}); fix what it says above and retry."

    def broke_before_any_test(self, run: Run) -> bool:
        """Tell whether the runner came up, and then gave up on an error of its own with nothing to report."""
        has_reported = run.results.tests or run.results.load_errors
        return run.results.started and run.exit in _EXIT_CODES_OF_A_BROKEN_RUN and not has_reported

    def require_heard(self, task: Task, run: Run, is_alone: bool) -> None:
        """Raise an error if this runner can tell why the task's test did not run on the base.

        `is_alone` says that the run was for no other test.
        """

    def failed_to_build(self, run: Run) -> bool:
        """Tell whether the code did not compile, so that the run says nothing about the tests."""
        from spike.languages.errors import does_not_compile  # which `spike verify` does not need

        errors = " ".join(run.results.load_errors.values())
        if self.compiles or not self.selects_files:
            return not run.timed_out and (bool(errors) or not run.results.started)
        return does_not_compile(errors)


def is_in_test_folder(folder: Path) -> bool:
    """Tell whether a folder, given from the root, is one such as `tests` or lies within one."""
    return any(name in TEST_FOLDERS for name in folder.parts)
