"""A clean room: a fresh copy of the project outside its repository, in which the pinned commands run.

Pinned means fixed with the task, before the work. A tree is a git tree, and the base is the tree before the change. The
bench holds what all the rooms of one command share.
"""

import posixpath
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from spike.languages.runners import runner_named
from spike.languages.runners.base import PINNED, SUITE, Mode, Selection
from spike.languages.toolchains import ecosystem_of
from spike.model.globs import compile_globs
from spike.model.runs import AFTER_A_TIME_OUT, Run
from spike.model.submission import Holdout, Submission
from spike.model.task import Task
from spike.room import time_limits
from spike.room.artifacts import read_artifacts
from spike.room.commands import Commands
from spike.room.contents import with_files, with_protected_as_submitted
from spike.room.folder import RoomFolder, take_folder
from spike.room.hangs import HangWatch
from spike.room.loader import Loader
from spike.room.request import RunRequest
from spike.room.starter import RunnerStarter
from spike.room.workbench import Workbench

_MOST_RESUMES = 8


@contextmanager
def open_room(bench: Workbench, task: Task, wait: bool = True) -> Iterator["Room"]:
    """Open a clean room for a task. If the bench is `reusing_rooms`, its folder is left for the next room.

    Without `wait`, no room is expected to follow, and this one is removed while spike goes on.
    """
    folder = take_folder(bench, task)
    is_passed_on = False
    try:
        with closing(Room(bench, task, folder)) as room:
            yield room
        is_passed_on = wait and folder.offer_to_next_room()
    finally:
        if not is_passed_on:
            folder.close(wait)


class Room:
    """A clean room. It holds one tree at a time, and takes another whenever a run asks for it."""

    def __init__(self, bench: Workbench, task: Task, folder: RoomFolder) -> None:
        self._bench = bench
        self._folder = folder
        self._commands = Commands(bench, task, folder)
        self._loader = Loader(bench, task, folder, self._commands)
        self._starter = RunnerStarter(bench, folder, self._commands, self._loader)
        self._hang_watch = HangWatch(self._loader, self._run_to_the_end, bench.progress)
        self._artifacts = folder.scratch / "artifacts"
        self._longer_limits: dict[Mode, float] = {}  # for the runs that needed more time than was measured
        self._hanging: set[tuple[str, Mode]] = set()  # the trees on which such a run timed out on a second try too
        self.scratch = folder.scratch  # holds the copy, and all else that belongs to this room
        self.root = folder.checkout.root
        self.run_folder = self._commands.run_folder  # emptied before each run
        self.store = folder.checkout.store  # it has the bench's trees, and those that are made for this room
        self.masker = self._commands.masks.masker
        self.runner = runner_named(task.runner)
        self.program = ecosystem_of(bench, task.runner, task.folder).program  # the project's, not the room's stand-in

    @property
    def task(self) -> Task:
        """The task. It may be replaced by one that has more measurements, which then set the time limits."""
        return self._loader.task

    @task.setter
    def task(self, task: Task) -> None:
        self._loader.task = task

    @property
    def base_with_tests(self) -> str:
        """The tree on which the task's tests are red."""
        return self._loader.base_with_tests

    def base_with_tests_of(self, submission: Submission) -> str:
        """Make the base with every protected file (tests, their data, the runner's config) as it was submitted."""
        return self.mark_as_old_code(with_protected_as_submitted(self.store, self.task, submission.deltas))

    def mark_as_old_code(self, tree: str) -> str:
        """Note that this tree has the base's code under other tests, with which it need not build. Returns it."""
        self._loader.old_code_trees.add(tree)
        return tree

    def mark_as_shareable(self, tree: str) -> str:
        """Note that this tree, like the base, holds nothing of the change, so its runs may be shared. Returns it."""
        self._folder.expect_other_code()  # the room's store has it now
        self._loader.shareable_trees.add(tree)
        return tree

    def load(self, tree: str) -> Run | None:
        """Hold this tree from now on. Returns the pinned build's run, if there is one, or raises BuildFailed."""
        return self._loader.load(tree)

    def lend(self, tree: str) -> dict[str, str]:
        """Hold this tree for somebody else to work in, and return the variables with which a command runs its code."""
        self._folder.expect_other_code()
        self.load(tree)
        self._loader.forget_tree()  # so that nothing that is left in it is taken for that tree's
        return self._commands.begin_run()

    def expect_repeats(self, count: int) -> None:
        """Get ready for this many runs that each repeat an earlier one."""
        self._folder.launcher.forks.repeats_to_come = count

    def expect_confined_runs(self) -> None:
        """Get ready to run code or input that spike made up. Raises CannotRun if there is no sandbox for that."""
        self._commands.launcher(confined=True)

    @property
    def confines_every_run(self) -> bool:
        """Whether even the tests as written run in a sandbox."""
        return self._bench.sandbox is not None

    @property
    def has_confined(self) -> bool:
        """Whether any run so far was in a sandbox, even one that only hides the answers (such as hidden tests)."""
        return self._folder.launcher.has_sandbox or self._commands.has_confined_launcher

    def run_tests(self, request: RunRequest) -> Run:
        """Make a run of tests, or take it from the shared runs if it holds nothing of the change."""
        shared = self._bench.shared_runs
        is_altered = bool(request.edits or request.added)
        if shared is None or request.afresh or is_altered or request.tree not in self._loader.shareable_trees:
            return self._run_patiently(request)
        return shared.run_or_reuse(request, self.task, self._run_patiently, self._bench.ignored_read)

    def run_in_checkout(self, tests: Selection) -> Run:
        """Run tests in the user's working tree, to compare them with the room's."""
        return self._starter.run_in_checkout(tests)

    def run_holdout(self, tree: str, holdout: Holdout) -> Run:
        """Run the hidden tests on a tree. They are laid beside the pinned test, with no new build."""
        beside = posixpath.dirname(self.task.test_file)
        files = {posixpath.join(beside, name): content for name, content in holdout.files.items()}
        self.load(tree)
        self._loader.lay_over(with_files(self.store, self._folder.checkout.tree, files))
        tests = Selection.of_files(self._test_files_among(list(files)))
        run = self.run_tests(RunRequest("holdout", tree, tests, afresh=True))  # the tree does not say what they hold
        self._loader.forget_tree()  # so that no later run finds them
        return run

    def run_check(self, tree: str, command: str, submission: Submission) -> Run:
        """Run one of the task's --check commands on a tree."""
        task = self.task
        self._folder.expect_other_code()
        self.load(tree)
        self._loader.tidy()
        self._artifacts.mkdir(exist_ok=True)
        with open(self._folder.scratch / "code.diff", "wb") as diff:
            self.store.patch(task.base, submission.tree, out=diff)
        variables = {
            "SPIKE_DIFF": diff.name,
            "SPIKE_HYPOTHESIS": task.hypothesis,
            "SPIKE_COMMANDS": "\n".join(task.test_commands()),
            "SPIKE_ARTIFACTS": str(self._artifacts),
        }
        self._loader.note_run("suite")  # so that what it edits is put back for the next
        limit = time_limits.for_anything_else(task)
        return self._commands.run_shell("check", command, variables, limit, hosts=task.options.allow_hosts)

    def artifacts(self) -> dict[str, bytes | None]:
        """Read the files that the checks have left for the evidence."""
        return read_artifacts(self._artifacts, self.masker)

    def missing_program(self, command: str) -> str | None:
        """Return the command's first word, if a shell here would not find it."""
        return self._commands.missing_program(command)

    def close(self) -> None:
        """End the room's use of its folder."""
        self._commands.close()
        self._loader.keep_bytecode()

    def _run_patiently(self, request: RunRequest) -> Run:
        """Make a run. If a limit that was measured earlier ends it, try again, since the machine may be busier now."""
        mode = request.tests.mode
        is_made_up = request.confined or bool(request.edits)
        if not (request.limit or is_made_up) and self._hang_watch.applies_to(request):
            return self._hang_watch.run(request)
        if request.limit or is_made_up or not time_limits.measurement_behind(self.task, mode):
            return self._run_to_the_end(request)
        run = self._run_to_the_end(replace(request, limit=self._longer_limits.get(mode)))
        if not run.timed_out or (request.tree, mode) in self._hanging:
            return run

        self._bench.progress("The tests ran out of time; timing the base, and then trying again")
        limit = self._longer_limits.get(mode) or time_limits.for_tests(self.task, mode)
        slowdown = self._slowdown_of_the_base(request)
        longer_limit = time_limits.for_a_second_try(limit, slowdown)
        run = self._run_to_the_end(replace(request, limit=longer_limit))
        if run.timed_out:
            self._hanging.add((request.tree, mode))
            return run
        self._longer_limits[mode] = longer_limit
        is_explained_by_load = run.seconds > limit / 2
        return run if is_explained_by_load else replace(run, subject=AFTER_A_TIME_OUT)

    def _slowdown_of_the_base(self, request: RunRequest) -> float:
        """Tell how many times longer than at start the base now takes for the tests of this request."""
        mode = request.tests.mode
        limit = time_limits.for_anything_else(self.task)
        if mode == "suite":
            timing = RunRequest("timing", self.task.base, SUITE, limit=limit)
        else:
            timing = RunRequest("timing", self.base_with_tests, PINNED, limit=limit)
        had_loaded_pinned_test = self._loader.has_loaded_pinned_test
        seconds = self._run_to_the_end(timing).seconds
        self.load(request.tree)
        self._loader.has_loaded_pinned_test = had_loaded_pinned_test
        return seconds / time_limits.measurement_behind(self.task, mode)

    def _run_to_the_end(self, request: RunRequest) -> Run:
        """Make a run. If a test stops the runner, a suite is resumed, so that the tests after it run too."""
        run = self._starter.run_in_room(request)
        tests = request.tests
        if tests.mode != "suite" or tests.stops_early:
            return run
        instruments = [instrument for instrument in request.instruments if instrument.resumes]
        latest = run
        for _ in range(_MOST_RESUMES):
            reported = [test for test, outcome in latest.results.tests.items() if outcome != "absent"]
            if latest.timed_out or not reported or not latest.results.unreached():
                break
            tests = replace(tests, done=[*tests.done, *reported])
            latest = self._starter.run_in_room(replace(request, tests=tests, instruments=instruments))
            run.results.extend(latest.results)
            run.timed_out = latest.timed_out
        return run

    def _test_files_among(self, paths: list[str]) -> list[str]:
        """Choose the files that are named like tests, or else those in the pinned test's language, or else all."""
        suffix = posixpath.splitext(self.task.test_file)[1]
        test_names = compile_globs(glob for glob in self.runner.layout.tests if "/" not in glob)
        sources = [path for path in paths if path.endswith(suffix)]
        named_like_tests = [path for path in sources if test_names.match(posixpath.basename(path))]
        return named_like_tests or sources or paths
