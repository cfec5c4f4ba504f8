"""A room's folder, with its checkout and its waiting processes. It can outlast the room, and serve the next one.

A room is a fresh copy of the project, outside its repository, in which tests run. The bench holds what the rooms of one
command share. A folder is pristine while it has held only the base (the code before the change) and its tests. Any
other must be wiped before the next room gets it.
"""

import os
from contextlib import ExitStack
from pathlib import Path

from spike.model.task import Task
from spike.room.checkout import Checkout
from spike.room.launcher import Launcher
from spike.room.workbench import Workbench
from spike.system.removal import remove_in_background, remove_large_tree, remove_tree
from spike.system.scratch import scratch_folder


def take_folder(bench: Workbench, task: Task) -> "RoomFolder":
    """Take the bench's spare folder if it fits the task, or else make a new one."""
    spare = bench.spare_room
    bench.spare_room = None
    if spare and spare.made_for == _needs_of(bench, task):
        return spare
    if spare:
        spare.close(wait=False)
    return RoomFolder(bench, task)


class RoomFolder:
    """A scratch folder outside the repository, which holds a checkout and whatever its toolchain needs beside it."""

    def __init__(self, bench: Workbench, task: Task) -> None:
        self.made_for = _needs_of(bench, task)
        self._bench = bench
        self._task = task
        self._is_pristine = True  # it has held only the base, with or without the tests that are to be red on it
        self._waits_for_removal = True
        with ExitStack() as cleanup:
            self.scratch = cleanup.enter_context(scratch_folder(outside=bench.root, remove=self._remove))
            self._names_when_empty = set(os.listdir(self.scratch))
            self.checkout = self._make_checkout()
            self.launcher = Launcher(
                bench, task, root=self.checkout.root, git_dir=self.checkout.store.git_dir, scratch=self.scratch
            )
            cleanup.callback(self.launcher.forks.close)
            self._cleanup = cleanup.pop_all()

    def expect_other_code(self) -> None:
        """Note that the folder is about to hold or run something that a later room must not find.

        That is anything but the base and its tests: the judged code or a variant of it, a --check command, the hidden
        tests, or the reference (a solution that is known to be right).
        """
        self.launcher.forks.expect_other_code()
        self._is_pristine = False

    def offer_to_next_room(self) -> bool:
        """Leave the folder with the bench, as clean as a new one. Returns False if that cannot be done."""
        bench = self._bench
        # A build may leave anything anywhere, and its room writes every tree afresh anyway.
        if not bench.reuses_rooms or bench.spare_room or self._task.options.build:
            return False
        # A sandbox has the very folders mounted, and keeps files of its own that cannot be wiped from outside.
        if not self._is_pristine and self.launcher.has_sandbox:
            return False
        self.launcher.forks.reset_for_next_room()
        if not self._is_pristine and not self._wipe():
            return False
        bench.spare_room = self
        return True

    def close(self, wait: bool) -> None:
        """End its processes and remove it. Without `wait`, it is removed while spike goes on."""
        self._waits_for_removal = wait
        self._cleanup.close()

    def _make_checkout(self) -> Checkout:
        task = self._task
        # The room may link to a path beside the repository, such as `../data`. The copy is put deep enough for that
        # link to lie within the scratch folder.
        depth = max((path.count("../") for path in task.exposed), default=0)
        return Checkout(self.scratch / ("up/" * depth) / "repo", self._bench.store, task.empty_folders, task.tags)

    def _wipe(self) -> bool:
        """Remove everything that the last room wrote, git's objects too. Returns whether it all went."""
        remove_large_tree(self.checkout.root)
        for name in set(os.listdir(self.scratch)) - self._names_when_empty:
            remove_tree(self.scratch / name)
        if set(os.listdir(self.scratch)) != self._names_when_empty:
            return False
        self.checkout = self._make_checkout()
        self._is_pristine = True
        return True

    def _remove(self, scratch: Path) -> None:
        if self._waits_for_removal:
            remove_large_tree(scratch)
        else:
            remove_in_background(scratch)


def _needs_of(bench: Workbench, task: Task) -> dict[str, object]:
    """Collect all that shapes a folder or its processes. Only a room with equal needs may take the folder over."""
    return {
        "project": (task.runner, task.folder, task.toolchain, task.variables, task.options.build),
        "files": (task.base, task.ignored_files, bench.secrets, task.empty_folders, task.tags),
        # A task without red tests judges the base before any of the change's tests has run.
        "tests": (task.tests_from, bool(task.selectors)),
        "machine": (bench.store, bench.root, bench.program, dict(bench.variables), task.exposed, bench.exposed(task)),
        "confinement": (bench.sandbox, bench.hiding, bench.hidden, bench.hosts),
    }
