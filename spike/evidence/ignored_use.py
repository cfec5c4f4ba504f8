"""Finding which of the ignored files the tests use, so that no other is handed on."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

from spike.checks.commands import CommandRuns
from spike.checks.edited_tests.record import SubmittedRuns
from spike.checks.holdout import HoldoutRuns
from spike.checks.red_green.record import RedGreenRuns
from spike.checks.suite.record import SuiteRuns
from spike.git.command import GitFailed
from spike.git.objects import ObjectStore
from spike.git.tree_editing import EMPTY_TREE
from spike.judge.facts import Facts
from spike.languages import is_readable
from spike.languages.runners import runner_named
from spike.languages.runners.base import PINNED, SUITE
from spike.model.ignored import UsedIgnoredFiles
from spike.model.paths import DOCS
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


def used_by_the_verdict(facts: Facts, bench: Workbench) -> UsedIgnoredFiles | None:
    """Find the ignored files that a replay of these runs needs. Returns None if the task has no ignored files."""
    task, submission = facts.task, facts.submission
    if task.ignored_files == EMPTY_TREE:
        return None
    change = with_protected_as_pinned(bench.store, task, submission)
    with_tests = with_new_tests(bench.store, task, change)
    trials = [
        still_passes(run, RunRequest("pinned", with_tests, PINNED)) for run in RedGreenRuns.of(facts).on_change[:1]
    ]
    trials += [still_passes(run, RunRequest("suite", change, SUITE)) for run in SuiteRuns.of(facts).on_change[:1]]
    for run in SubmittedRuns.of(facts).as_submitted[:1]:
        trials.append(still_passes(run, RunRequest("submitted", submission.tree, SUITE)))

    def check_passes(command: str, room: Room) -> bool:
        return room.run_check(change, command, submission).succeeded

    trials += [partial(check_passes, run.command) for run in CommandRuns.of(facts).commands if run.succeeded]
    if (holdout := submission.holdout) and (hidden := HoldoutRuns.of(facts).on_change):
        trials.append(lambda room: room.run_holdout(change, holdout).results.passed() >= hidden[0].results.passed())
    return used_ignored_files(task, submission.tree, bench, trials)


def still_passes(earlier: Run, request: RunRequest) -> Trial:
    passed = earlier.results.passed()
    return lambda room: not passed or room.run_tests(request).results.passed() >= passed


def used_ignored_files(task: Task, tree: str, bench: Workbench, trials: Sequence[Trial]) -> UsedIgnoredFiles:
    """Keep the ignored files that runs have read, and any other without which one of the trials fails.

    A test can use a file without reading it, as by listing its folder. So if the code in `tree` names one that was
    not read, or a folder above it, the trials are made without it.
    """
    store = bench.store
    entries = store.entries(task.ignored_files)
    read = sorted(entries.keys() & {*bench.ignored_read, *task.measured.ignored_read})
    named = _names_in_the_code(store, task, tree)
    if runner_named(task.runner).reads_every_source:
        imported = named.union(*(_names_in_the_code(store, task, other) for other in (task.base, task.ignored_files)))
        read = [path for path in read if not is_readable(path) or _is_named_as_a_module(path, imported)]
    unread = sorted(entries.keys() - {*read})
    with scratch_folder(outside=bench.root) as scratch:
        are_reads_known = shows_reads(scratch)
    suspects = [path for path in unread if not (are_reads_known and named.isdisjoint(path.split("/")))]
    parents = {parent for path in unread for parent in PurePosixPath(path).parents[:-1]}
    folders = sorted(str(folder) for folder in parents if folder.name in named)[:_MOST_FOLDERS]

    def tree_of(paths: Sequence[str]) -> str:
        return store.edited(EMPTY_TREE, {path: entries[path] for path in (*read, *paths)})

    def failing(paths: Sequence[str], among: Sequence[Trial]) -> list[Trial]:
        smaller = replace(task, ignored_files=tree_of(paths), empty_folders=[*task.empty_folders, *folders])
        with open_room(bench, smaller) as room:
            return [trial for trial in among if not _passes(trial, room)]

    needed: list[str] = []
    is_complete = True
    if suspects and trials:
        bench.progress("Finding which ignored files the tests need")
        if lost := failing([], trials):
            unsteady = failing(suspects, lost)
            if steady := [trial for trial in lost if trial not in unsteady]:
                needed, is_complete = _fewest(suspects, lambda paths: not failing(paths, steady))
    return UsedIgnoredFiles(tree_of(needed), sorted([*read, *needed]), folders, is_complete)


def _is_named_as_a_module(path: str, names: set[str]) -> bool:
    file = PurePosixPath(path)
    return not names.isdisjoint((file.name, file.parent.name if file.stem == "index" else file.stem))


def _passes(trial: Trial, room: Room) -> bool:
    try:
        return trial(room)
    except BuildFailed:
        return False


def _fewest(paths: list[str], suffice: Callable[[list[str]], bool]) -> tuple[list[str], bool]:
    """Find by halving the paths that cannot be left out. Also tells whether all were found in the trials allowed."""
    kept, needed = paths, []
    groups = [*_halves(paths)] if len(paths) > 1 else []
    for _ in range(_MOST_TRIALS):
        if not groups:
            break
        group = groups.pop()
        left_out = set(group)
        if suffice(rest := [path for path in kept if path not in left_out]):
            kept = rest
        elif len(group) > 1:
            groups += _halves(group)
        else:
            needed += group
    return (needed, False) if groups else (kept, True)


def _halves(paths: list[str]) -> Iterator[list[str]]:
    yield paths[: len(paths) // 2]
    yield paths[len(paths) // 2 :]


def _names_in_the_code(store: ObjectStore, task: Task, tree: str) -> set[str]:
    """Collect the parts of whatever the tree's code or the task's commands write as a path."""
    commands = [*task.test_commands(), *task.options.checks]
    names = set(re.findall(r"[^\s/'\"=;&|]+", " ".join(commands)))
    kinds = task.path_kinds()
    with suppress(GitFailed):  # which is how grep says that it found none
        quoted = store.git("grep", "-zIoE", """["'`][^"'`]{1,200}["'`]""", tree)
        for line in quoted.decode(errors="replace").splitlines():
            place, _, text = line.partition("\0")
            if kinds.of(place.removeprefix(f"{tree}:")) != DOCS:
                names.update(re.split(r"[/{}]", text[1:-1]))
    return names
