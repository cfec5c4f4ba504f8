"""Preparing a task from a base (the code before the change) and its tests, which are proved to fail there.

They run in a clean room, a fresh copy of the project, so no user's file is touched. `bench` holds what all the rooms
share, such as the store of git trees and the toolchain's paths.
"""

import os
import time
from dataclasses import replace
from pathlib import Path

from spike.git.ignored_files import IgnoredFiles, freeze_ignored_files
from spike.git.outside_paths import outside_paths
from spike.git.repository import Repository, tags_behind
from spike.git.snapshots import Snapshots
from spike.judge.table import RULES_VERSION
from spike.languages.test_names import is_doctest
from spike.languages.toolchains import ecosystem_of, toolchains_of
from spike.model.frozen import frozen
from spike.model.globs import literal
from spike.model.masking import Masker, secrets_in
from spike.model.pin import Host, pinned_digest
from spike.model.runs import Run
from spike.model.submission import digest_of
from spike.model.task import Layout, Review, Tag, Task
from spike.model.test_id import files_of
from spike.room.room import open_room
from spike.room.workbench import Workbench
from spike.system.machine import masker_for, places_of
from spike.task.base_runs import Prepared, measure
from spike.task.judging_scripts import judging_scripts
from spike.task.layout import layout_from, layout_protecting, layout_with_new_code
from spike.task.misleading_names import doubtful_modules
from spike.task.new_cases import layout_with_new_cases
from spike.task.notes import notes_on_baseline, notes_on_copied_files, notes_on_obstacles, stale_extensions
from spike.task.options import OPTIONS
from spike.task.pinned_options import options_from
from spike.task.plan import Plan

_NONCE_BYTES = 16
_RANDOM_ID_BYTES = 2


@frozen
class Base:
    """The code before the change, and what the user's checkout has beside it."""

    tree: str  # the id of its git tree, which in a timed spike has the task's tests in it
    root: Path  # the user's checkout
    ignored_files: IgnoredFiles
    empty_folders: list[str]
    converts_line_ends: bool  # git converts the line ends of the test's file in this checkout
    tags: list[Tag]
    sparse: list[str]  # the folders that a sparse checkout leaves out
    review: Review | None = None  # None in a timed spike
    files: Path | None = None  # a folder that holds the base; None if the checkout does


def find_toolchain(bench: Workbench, plan: Plan, root: Path) -> Host:
    """Find the interpreter or compiler for the plan's runner, and tell the bench which of its paths to mask."""
    bench.program = toolchains_of(plan.runner.name).chosen_program(plan.settings.python)
    ecosystem = ecosystem_of(bench, plan.runner.name, plan.folder)
    bench.places = places_of(root, ecosystem.places)
    return Host(ecosystem.program, bench.places, os.urandom(_NONCE_BYTES).hex())


def base_at(tree: str, commit: str | None, snapshots: Snapshots, plan: Plan, bench: Workbench, data: list[str]) -> Base:
    """Make the base from a tree and what the checkout has beside it. `data` are tracked files that snapshots omit."""
    ignored_files = freeze_ignored_files(snapshots, masker_for(bench.places or {}, dotenv=False), data)
    bench.secrets = ignored_files.secret_tree
    repository = Repository(snapshots.root)
    return Base(
        tree=tree,
        root=repository.root,
        ignored_files=ignored_files,
        empty_folders=snapshots.empty_folders(),
        converts_line_ends=repository.converts_line_ends(plan.test_file),
        tags=tags_behind(repository, commit),
        sparse=snapshots.sparse_folders(),
    )


def prepare(
    base: Base, plan: Plan, bench: Workbench, only_lists_suite: bool = False, baseline: Run | None = None
) -> Prepared:
    """Draft the task, measure it on the base, and protect the files that this shows to be part of the judging.

    With `only_lists_suite`, the suite's tests are listed and not run, if the runner can list them. `examine` then
    works out how they end on the base. `baseline` is the suite's run on the base, if that was made already.
    """
    files = set(bench.store.entries(base.tree))
    draft = draft_task(base, plan, bench, files)
    ignored = base.ignored_files
    ignored_paths = bench.store.entries(ignored.tree).keys()
    # These are the user's files that no clean room holds.
    lacking = [path for path in (*ignored.too_large, *ignored.left_out) if path.rstrip("/") not in draft.exposed]
    with open_room(bench, draft) as room:
        prepared = measure(
            room=room,
            holdout=plan.holdout,
            lacking=lacking,
            progress=bench.progress,
            only_lists=only_lists_suite,
            baseline=baseline,
        )
        missing_programs = [program for check in draft.options.checks if (program := room.missing_program(check))]
    task = prepared.task
    baseline = prepared.baseline
    scripts = judging_scripts(draft, files)

    notes = notes_on_copied_files(draft, ignored, lacking, stale_extensions(draft, files, ignored_paths))
    notes += notes_on_obstacles(doubtful_modules(draft, base.root, files), missing_programs, scripts)
    suite_tests = []
    if baseline:
        notes += notes_on_baseline(task, baseline)
        suite_tests = [*baseline.results.tests, *baseline.results.listed]

    measured = replace(task.measured, ignored_read=sorted(bench.ignored_read & ignored_paths))
    task = replace(task, layout=layout_protecting(task, scripts, suite_tests), measured=measured)
    return replace(prepared, task=task, notes=notes + prepared.notes)


def draft_task(base: Base, plan: Plan, bench: Workbench, files: set[str]) -> Task:
    """Make the task as it is before anything is measured. `files` are all the paths of the base."""
    now = time.time()
    masker = Masker(bench.places or {}, secrets_in(os.environ))  # masks only what a room can put back
    variables = bench.variables
    # These are the environment variables that change what the runner does.
    steering = {name: variables[name] for name in plan.runner.steering if name in variables}
    test_sources = [bench.store.read_file(base.tree, file) or b"" for file in files_of(plan.tests)]
    task = Task(
        id=time.strftime("%Y%m%d-%H%M%S-", time.gmtime(now)) + os.urandom(_RANDOM_ID_BYTES).hex(),
        hypothesis=plan.hypothesis,
        test=plan.tests[0] if plan.tests else "",
        tests=plan.tests,
        test_file=plan.test_file,
        test_sha256=pinned_digest(test_sources, base.converts_line_ends),
        runner=plan.runner.name,
        folder=plan.folder,
        started=now,
        base=base.tree,
        ignored_files=base.ignored_files.tree,
        empty_folders=sorted({*base.empty_folders, *base.ignored_files.folders}),
        converts_line_ends=base.converts_line_ends,
        options=options_from(plan.settings, masker, base.root / plan.folder),
        layout=_draft_layout(base, plan, files),
        variables={name: masker.reversibly(value) for name, value in steering.items()},
        toolchain=ecosystem_of(bench, plan.runner.name, plan.folder).toolchain,
        counter_tests_sha256=digest_of(plan.counter_tests) if plan.counter_tests else None,
        rules_version=RULES_VERSION,
        tags=base.tags,
        exposed=_exposed_paths(base, plan, bench, steering),
        withheld=base.ignored_files.secret,
        sparse=base.sparse,
        review=base.review,
    )
    if base.review and base.review.brings_tests:
        task = replace(task, layout=layout_with_new_code(task, bench.store, base.review.tree))
        return replace(task, layout=layout_with_new_cases(task, bench.store, base.review.tree))
    return task


def _draft_layout(base: Base, plan: Plan, files: set[str]) -> Layout:
    """Work out the layout, in which a review's test files count as tests whatever they are called."""
    layout = layout_from(
        settings=plan.settings,
        runner=plan.runner,
        root=base.files or base.root,
        folder=plan.folder,
        test_file=plan.test_file,
        files=files,
    )
    if base.review is None:
        return layout  # a timed spike's test files are protected already, by their paths
    test_files = files_of(test for test in plan.tests if not is_doctest(test))
    named = [literal(file) for file in test_files if not plan.runner.is_among_the_code(file)]
    return replace(layout, tests=layout.tests + named)


def _exposed_paths(base: Base, plan: Plan, bench: Workbench, steering: dict[str, str]) -> list[str]:
    """List what --expose names, and the paths outside the repository that its files, commands or variables name."""
    settings = replace(plan.settings, challenger=None)  # what that names is nothing for the tests
    commands = [getattr(settings, option.name) for option in OPTIONS if option.is_command]
    outside = outside_paths(bench.store, [base.tree, base.ignored_files.tree], base.root, str([*commands, steering]))
    for given in filter(None, (settings.holdout, settings.counter_tests)):
        hidden = Path(given).resolve()
        outside = [path for path in outside if not hidden.is_relative_to((base.root / path).resolve())]
    return sorted({*outside, *(settings.expose or ())})
