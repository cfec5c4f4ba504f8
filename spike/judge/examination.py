"""An examination under way: what each check is given to make its runs with.

The base is the code before the change, and a tree is the id of a git tree. A replay judges stored evidence again.
"""

from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from spike.judge.facts import Facts
from spike.languages.runners.base import Selection
from spike.model.runs import Run
from spike.model.submission import Submission
from spike.model.task import Task
from spike.model.text import counted, format_duration
from spike.room.contents import with_new_tests, with_protected_as_pinned
from spike.room.instrument import Instrument
from spike.room.request import RunRequest
from spike.room.room import Room
from spike.room.workbench import Workbench

T = TypeVar("T")


@dataclass
class Examination:
    """A place to run tests in, the trees to run there, and the facts so far."""

    facts: Facts  # replaced by a fuller one whenever a run or an observation is kept
    room: Room  # a fresh copy of the project, which holds one tree at a time
    bench: Workbench  # what all rooms share, such as the store of git trees
    prepared_baseline: Run | None = None  # what `prepare` saw of the suite on the base, if it ran on this machine
    replayed: Facts | None = None  # the recorded facts, in a replay
    cleanups: ExitStack = field(default_factory=ExitStack)  # stops what checks started, before the room is removed
    is_change_broken: bool = False  # it does not build, or its test hangs, so more runs would only waste time
    has_confined_elsewhere: bool = False  # a check has made confined runs in a room of its own
    other_base: str | None = None  # to look at only a part of the change: the tree that lacks just that part
    _kept_for_later: dict[type, object] = field(default_factory=dict)

    @property
    def task(self) -> Task:
        """The task whose change is being examined."""
        return self.facts.task

    @property
    def submission(self) -> Submission:
        """The change that is being examined."""
        return self.facts.submission

    @cached_property
    def change(self) -> str:
        """The tree with the submitted code, under the tests and the runner's config that the base has."""
        return with_protected_as_pinned(self.room.store, self.task, self.submission)

    @cached_property
    def change_with_tests(self) -> str:
        """The tree in which the task's tests must be green. In a review, these come with the change."""
        return with_new_tests(self.room.store, self.task, self.change)

    @property
    def base_with_tests(self) -> str:
        """The tree that the change is compared with, under the same tests."""
        return self.other_base or self.room.base_with_tests

    def run(self, label: str, tree: str, tests: Selection, *instruments: Instrument, subject: str = "") -> Run:
        """Run some tests on a tree, and keep the run as evidence.

        `label` says which check made the run, and why. `subject` tells runs with one label apart, as "base" and
        "change" do. Each instrument records something more about the run, such as the lines that it executes.
        """
        run = self.room.run_tests(RunRequest(label, tree, tests, instruments))
        return self.keep(replace(run, subject=subject))

    def keep(self, run: Run) -> Run:
        """Keep a run as evidence. Its label must be one that the check's `runs` declare."""
        self.facts = replace(self.facts, runs=[*self.facts.runs, run])
        return run

    def attach(self, name: str, content: bytes) -> None:
        """Have the bundle keep a file under this name."""
        self.facts = replace(self.facts, attachments={**self.facts.attachments, name: content})

    def progress(self, stage: str) -> None:
        """Tell the user what is being done now."""
        self.bench.progress(stage)

    def show_how_many_passed(self, run: Run) -> None:
        """Tell the user how many of a run's tests passed, and in what time."""
        results = run.results
        tests = counted(len(results.tests), "test")
        self.progress(f"{len(results.passed())} of {tests} passed in {format_duration(run.seconds)}")

    def keep_for_later(self, value: T) -> T:
        """Keep something that is no evidence, such as a running process, for later. One value of each type is kept."""
        self._kept_for_later[type(value)] = value
        return value

    def kept_for_later(self, kind: type[T]) -> T | None:
        """Get the value of this type that was kept for later. Returns None if there is none."""
        value = self._kept_for_later.get(kind)
        return value if isinstance(value, kind) else None
