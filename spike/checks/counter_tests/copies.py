"""The scratch copies in which a challenger works: one of the change, and one of the base (the code before it).

They come from a store of their own, since the verdict's room has held the holdout and the reference.
"""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from spike.git.objects import ObjectStore
from spike.judge.examination import Examination
from spike.model.frozen import frozen
from spike.room.room import Room, open_room
from spike.system.files import write_program

_COUNTER_TESTS = ".spike-counter-tests"  # within the copy of the change, where every agent may write


@frozen
class Copy:
    """A room that is lent out, and the variables with which a command runs that room's code."""

    room: Room
    variables: dict[str, str]


@frozen
class Copies:
    """Both copies, and the folder for the counter-tests."""

    change: Copy
    base: Copy

    @property
    def counter_tests(self) -> Path:
        """The folder into which the challenger writes."""
        return self.change.room.root / _COUNTER_TESTS


@contextmanager
def scratch_copies(exam: Examination, scratch: Path, variables: Mapping[str, str]) -> Iterator[Copies]:
    """Make both copies from a new store that holds nothing else, and without the user's secret files."""
    task = exam.room.task
    store = ObjectStore(scratch / "trees.git").create()
    trees = [task.base, task.ignored_files, exam.submission.tree, exam.change_with_tests]
    exam.room.store.copy_trees(trees, into=store)
    bench = replace(exam.bench, store=store, secrets=None, shared_runs=None, variables=variables)
    bench.ecosystems = exam.bench.ecosystems
    with open_room(bench, task) as change, open_room(bench, task) as base:
        copies = Copies(Copy(change, change.lend(exam.change_with_tests)), Copy(base, base.lend(base.base_with_tests)))
        copies.counter_tests.mkdir(exist_ok=True)
        yield copies


def write_script_for(copy: Copy, counter_tests: Path, path: Path, inherited: Mapping[str, str]) -> Path:
    """Write a script that lays the counter-tests into a copy, and runs its arguments there. Returns its path."""
    room = copy.room
    beside = shlex.quote(str(room.root / room.runner.folder_for_new_tests(room.task)))
    settings = [f"{name}={value}" for name, value in copy.variables.items() if inherited.get(name) != value]
    lines = [
        f"mkdir -p {beside} && cp -R {shlex.quote(str(counter_tests))}/. {beside} || exit",
        f"cd {shlex.quote(str(room.root / room.task.folder))} || exit",
        f'exec env {shlex.join(settings)} "$@"',
    ]
    return write_program(path, "\n".join(lines))
