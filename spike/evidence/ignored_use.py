"""Finding which of the files that git ignores the tests use, so that no other goes into the evidence.

The tests run in a room, a fresh copy of the project, which also holds files that git ignores. Those may be private. A
suspect is one that no run was seen to read, but that may be needed all the same. A trial makes a run again without some
of the suspects.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

from spike.checks.commands import CommandRuns
from spike.checks.edited_tests.record import SubmittedRuns
from spike.checks.holdout import HoldoutRuns
from spike.checks.red_green.record import RedGreenRuns
from spike.checks.suite.record import SuiteRuns
from spike.evidence.named_paths import names_in_the_code
from spike.git.objects import ObjectStore
from spike.git.tree_editing import EMPTY_TREE
from spike.judge.facts import Facts
from spike.languages import is_readable
from spike.languages.conventions import conventions_of_runner
from spike.languages.runners import runner_named
from spike.languages.runners.base import PINNED, SUITE
from spike.model.frozen import frozen
from spike.model.ignored import UsedIgnoredFiles
from spike.model.runs import Run
from spike.model.task import Task
from spike.room.contents import with_new_tests, with_protected_as_pinned
from spike.room.ignored_reads import shows_reads
from spike.room.loader import BuildFailed
from spike.room.request import RunRequest
from spike.room.room import Room, open_room
from spike.room.workbench import Workbench
from spike.system.scratch import scratch_folder

_MOST_TRIALS = 40
_MOST_FOLDERS = 1000

Trial = Callable[[Room], bool]  # makes a run again, and tells whether all that passed still does


@frozen
class _Needed:
    """The files that the trials cannot do without."""

    paths: list[str]
    is_complete: bool = True  # False if there are more, which _MOST_TRIALS trials did not single out


def used_by_the_verdict(facts: Facts, bench: Workbench) -> UsedIgnoredFiles | None:
    """Find the ignored files that a replay of these runs needs. Returns None if the task has no ignored files."""
    if facts.task.ignored_files == EMPTY_TREE:
        return None
    return used_ignored_files(facts.task, facts.submission.tree, bench, _trials_of(facts, bench.store))


def still_passes(earlier: Run, request: RunRequest) -> Trial:
    """Make a trial that runs `request`, and succeeds if all that passed in the earlier run passes again."""
    passed = earlier.results.passed()
    return lambda room: not passed or room.run_tests(request).results.passed() >= passed


def used_ignored_files(task: Task, tree: str, bench: Workbench, trials: Sequence[Trial]) -> UsedIgnoredFiles:
    """Keep the ignored files that runs have read, and any other without which one of the trials fails.

    A test can use a file without reading it, as by listing its folder. So if the code in `tree` names one that was
    not read, or a folder above it, the trials are made without it.
    """
    store = bench.store
    entries = store.entries(task.ignored_files)
    named = names_in_the_code(store, task, tree)
    read = sorted(entries.keys() & {*bench.ignored_read, *task.measured.ignored_read})
    if runner_named(task.runner).reads_every_source:
        read = _without_unimported_sources(read, named, store, task)
    unread = sorted(entries.keys() - set(read))
    suspects = _suspects(unread, named, bench)
    folders = _named_folders(unread, named)

    def tree_with(unread_paths: Sequence[str]) -> str:
        return store.edited(EMPTY_TREE, {path: entries[path] for path in (*read, *unread_paths)})

    def failing_with(unread_paths: Sequence[str], among: Sequence[Trial]) -> list[Trial]:
        smaller = replace(task, ignored_files=tree_with(unread_paths), empty_folders=[*task.empty_folders, *folders])
        with open_room(bench, smaller) as room:
            return [trial for trial in among if not _passes(trial, room)]

    needed = _Needed([])
    if suspects and trials:
        bench.progress("Finding which ignored files the tests need")
        if failing_without := failing_with([], trials):
            # One that fails with all the suspects too is unsteady, and says nothing about them.
            unsteady = failing_with(suspects, failing_without)
            if steady := [trial for trial in failing_without if trial not in unsteady]:
                needed = _fewest(suspects, suffice=lambda paths: not failing_with(paths, steady))
    return UsedIgnoredFiles(tree_with(needed.paths), sorted([*read, *needed.paths]), folders, needed.is_complete)


def _trials_of(facts: Facts, store: ObjectStore) -> list[Trial]:
    """Make a trial of each kind of run that has to pass again for a replay to ship."""
    submission = facts.submission
    change = with_protected_as_pinned(store, facts.task, submission)
    change_with_tests = with_new_tests(store, facts.task, change)

    trials = []
    for runs, tree, tests in (
        (RedGreenRuns.of(facts).on_change, change_with_tests, PINNED),
        (SuiteRuns.of(facts).on_change, change, SUITE),
        (SubmittedRuns.of(facts).as_submitted, submission.tree, SUITE),
    ):
        if runs:
            trials.append(still_passes(runs[0], RunRequest(runs[0].label, tree, tests)))

    def command_succeeds(command: str, room: Room) -> bool:
        return room.run_check(change, command, submission).succeeded

    trials += [partial(command_succeeds, run.command) for run in CommandRuns.of(facts).commands if run.succeeded]

    holdout = submission.holdout
    holdout_runs = HoldoutRuns.of(facts).on_change
    if holdout and holdout_runs:
        passed = holdout_runs[0].results.passed()
        trials.append(lambda room: room.run_holdout(change, holdout).results.passed() >= passed)
    return trials


def _without_unimported_sources(read: list[str], named: set[str], store: ObjectStore, task: Task) -> list[str]:
    """Drop the source files that no code names, for a runner that reads them all whether or not a test needs them."""
    named = named | names_in_the_code(store, task, task.base) | names_in_the_code(store, task, task.ignored_files)
    folder_stems = conventions_of_runner(task.runner).folder_stems

    def is_named_as_a_module(path: str) -> bool:
        file = PurePosixPath(path)
        module = file.parent.name if file.stem in folder_stems else file.stem
        return file.name in named or module in named

    return [path for path in read if not is_readable(path) or is_named_as_a_module(path)]


def _suspects(unread: list[str], named: set[str], bench: Workbench) -> list[str]:
    """List the files that the tests may need although no read was seen. Without access times, that is every one."""
    with scratch_folder(outside=bench.root) as scratch:
        if not shows_reads(scratch):
            return unread
    return [path for path in unread if not named.isdisjoint(path.split("/"))]


def _named_folders(unread: list[str], named: set[str]) -> list[str]:
    """List the folders above these files that the code names, and so may expect to exist even if they are empty."""
    folders = {folder for path in unread for folder in PurePosixPath(path).parents[:-1]}
    return sorted(str(folder) for folder in folders if folder.name in named)[:_MOST_FOLDERS]


def _passes(trial: Trial, room: Room) -> bool:
    try:
        return trial(room)
    except BuildFailed:
        return False


def _fewest(paths: list[str], suffice: Callable[[list[str]], bool]) -> _Needed:
    """Find, by halving, the paths that cannot be left out. All of them together are known to suffice."""
    kept = paths
    singled_out: list[str] = []
    untried_groups = _halves(paths) if len(paths) > 1 else []
    for _ in range(_MOST_TRIALS):
        if not untried_groups:
            break
        group = untried_groups.pop()
        left_out = set(group)
        rest = [path for path in kept if path not in left_out]
        if suffice(rest):
            kept = rest
        elif len(group) > 1:
            untried_groups += _halves(group)
        else:
            singled_out += group
    return _Needed(singled_out, is_complete=False) if untried_groups else _Needed(kept)


def _halves(paths: list[str]) -> list[list[str]]:
    middle = len(paths) // 2
    return [paths[:middle], paths[middle:]]
