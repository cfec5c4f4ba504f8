"""Putting a tree into a room, building it there, and tidying up between the runs on it.

A room is a fresh copy of the project, outside its repository, in which tests run. A tree is a git tree, and the base is
the tree before the change. The pinned tests are those that the change must turn green, and the pinned build is the
task's --build command.
"""

from contextlib import suppress
from functools import cached_property

from spike.languages import LANGUAGES
from spike.languages.ecosystem import RoomSite
from spike.languages.runners.base import Mode
from spike.languages.toolchains import ecosystem_of
from spike.model.errors import CannotRun
from spike.model.globs import literal
from spike.model.runs import Run
from spike.model.task import Task
from spike.model.text import last_lines
from spike.room import time_limits
from spike.room.commands import Commands
from spike.room.contents import with_ignored_files, with_new_tests
from spike.room.folder import RoomFolder
from spike.room.workbench import Workbench


class BuildFailed(CannotRun):
    """The --build command failed. The message is for the base: where the change is to blame, a caller catches this."""

    def __init__(self, build: Run, is_of_the_base: bool) -> None:
        message = "The --build command now fails on the base, where it worked before; fix the environment and retry."
        super().__init__(message, last_lines(build.output))
        self.build = build
        self.is_of_the_base = is_of_the_base


class Loader:
    """Keeps track of the one tree that a room holds, and swaps it for another when asked."""

    def __init__(self, bench: Workbench, task: Task, folder: RoomFolder, commands: Commands) -> None:
        self.task = task
        self.tree: str | None = None  # the one that the room holds now
        self.old_code_trees = {task.base}  # those with the base's code, whichever tests they have
        self.shareable_trees = {task.base}  # those with nothing of the change, so other changes may reuse their runs
        self.has_loaded_pinned_test = False  # whether a run on this tree has loaded it
        self._bench = bench
        self._folder = folder
        self._checkout = folder.checkout
        self._commands = commands
        self._ecosystem = ecosystem_of(bench, task.runner, task.folder)
        self._pristine_trees = {task.base}  # those that the folder may hold without being wiped for the next room
        self._build: Run | None = None
        self._is_built_confined = False
        self._untidy_after: Mode | None = None  # the mode of a run that has not been tidied up after
        self._runs_leave_files: bool | None = None  # on this tree; None until that has been looked at

    @cached_property
    def base_with_tests(self) -> str:
        """The tree on which the task's tests are red."""
        tree = with_new_tests(self._checkout.store, self.task, self.task.base)
        self.old_code_trees.add(tree)
        if self.task.selectors:
            self._pristine_trees.add(tree)
        return tree

    @property
    def site(self) -> RoomSite:
        """The room as its toolchain sees it."""
        exposed = list(self._bench.exposed(self.task).values())
        return RoomSite(
            root=self._checkout.root,
            scratch=self._folder.scratch,
            task=self.task,
            variables=self._commands.variables,
            exposed=exposed,
        )

    def load(self, tree: str, confined: bool = False) -> Run | None:
        """Hold this tree from now on. Returns the pinned build's run, if there is one, or raises BuildFailed."""
        if tree != self.tree or confined != self._is_built_confined:
            self._fill(tree, confined)
        is_base = tree == self.task.base
        # New tests on the old code may call what is not written yet, and then do not compile.
        may_lack_code = tree in self.old_code_trees and not is_base
        if self._build and not self._build.succeeded and not may_lack_code:
            raise BuildFailed(self._build, is_of_the_base=is_base)
        return self._build

    def forget_tree(self) -> None:
        """Make the next `load` fill the room anew, whatever tree it asks for."""
        self.tree = None

    def note_run(self, mode: Mode, is_unusual: bool = False) -> None:
        """Note that a run may have left files. One that `is_unusual` may, even where the tests as written never do."""
        self._untidy_after = mode
        if is_unusual:
            self._runs_leave_files = None

    def tidy(self) -> None:
        """Undo what the last run left behind."""
        # One look is enough for a test that leaves nothing, and on a large tree each look costs.
        is_known_to_be_tidy = self._untidy_after == "pinned" and self._runs_leave_files is False
        if self._untidy_after and not is_known_to_be_tidy:
            has_left_files = self._checkout.tidy()
            self._runs_leave_files = has_left_files or bool(self._runs_leave_files)
        self._untidy_after = None

    def lay_over(self, tree: str) -> None:
        """Write another tree over the one that is held, with no new build."""
        self._folder.expect_other_code()
        self._checkout.tidy()
        self._untidy_after = None
        self._checkout.write_over(tree)

    def keep_bytecode(self) -> None:
        """Save what runs have compiled on this tree, so that later trees and rooms need not compile it again."""
        if self.tree is None:
            return
        cache = self._bench.base_bytecode if self.tree in self.shareable_trees else self._bench.other_bytecode
        with suppress(OSError):
            self._ecosystem.collect_compiled(self._checkout.root, cache)

    def _fill(self, tree: str, confined: bool) -> None:
        task = self.task
        build_command = task.options.build
        builder = self._commands.launcher(confined)
        if tree not in self._pristine_trees:
            self._folder.expect_other_code()
        full = with_ignored_files(self._checkout.store, tree, task.ignored_files, self._bench.secrets)
        for launcher in self._commands.launchers:
            if build_command:
                launcher.forks.close()  # the build may install what a waiting process has loaded
            else:
                launcher.forks.wait_until_started()  # one that is starting reads what `set_up` rewrites
        self.keep_bytecode()

        self._checkout.fill(full.tree, full.ignored_files, afresh=build_command is not None)
        self.tree = tree
        self.has_loaded_pinned_test = False
        self._is_built_confined = confined
        self._untidy_after = None
        self._runs_leave_files = None
        self._commands.ignored_files = full.ignored_files
        for path, original in self._bench.exposed(task).items():
            self._checkout.link(path, original)
        setup = self._ecosystem.set_up(self.site)
        self._commands.setup = setup

        self._build = None
        if build_command:
            limit = time_limits.for_build(task)
            self._build = self._commands.run_shell(
                "build", build_command, builder.variables, limit=limit, confined=confined
            )
        keep = [*setup.keep, *_runner_caches(), *map(literal, task.exposed)]
        self._checkout.take_as_tidy(keep, built=build_command is not None or setup.wrote_to_tree)
        self._ecosystem.restore_compiled(self._checkout.root, self._bench.base_bytecode)
        if tree not in self.shareable_trees:
            self._ecosystem.restore_compiled(self._checkout.root, self._bench.other_bytecode)


def _runner_caches() -> list[str]:
    """List what the runners of every language keep between runs, since a shell command may start any of them."""
    return [pattern for language in LANGUAGES for pattern in language.toolchains.runner_caches]
