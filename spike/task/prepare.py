"""prepare: from a base and its tests to a task, proved red in a clean room. No user's file is touched."""

import os
import time
from dataclasses import replace
from pathlib import Path

from spike.git.ignored_files import IgnoredFiles, freeze_ignored_files, outside_paths
from spike.git.repository import Repository, tags_behind
from spike.git.snapshots import Snapshots
from spike.judge.table import RULES_VERSION
from spike.languages.toolchains import ecosystem_of
from spike.model.frozen import frozen
from spike.model.globs import literal
from spike.model.masking import Masker, secrets_in
from spike.model.paths import COMPILED
from spike.model.pin import Host, pinned_digest
from spike.model.task import Review, Tag, Task
from spike.model.test_id import files_of
from spike.model.text import listing
from spike.room.room import open_room
from spike.room.workbench import Workbench
from spike.system.machine import masker_for, places_of
from spike.task.base_runs import Prepared, measure
from spike.task.layout import doubtful_modules, judging_scripts, layout_from, with_protected
from spike.task.plan import Plan, options_from


@frozen
class Base:
    """The code before the change, as a tree; in a spike, with the tests in it. `root` is the user's checkout."""

    tree: str
    root: Path
    ignored_files: IgnoredFiles
    empty_folders: list[str]
    converts_line_ends: bool
    tags: list[Tag]
    sparse: list[str]
    review: Review | None = None
    files: Path | None = None  # where the base lies, if not in the checkout


def find_toolchain(bench: Workbench, plan: Plan, root: Path) -> Host:
    bench.program = plan.settings.python if plan.runner.ecosystem == "python" else None
    ecosystem = ecosystem_of(bench, plan.runner.name, plan.folder)
    bench.places = places_of(root, ecosystem.places)
    return Host(ecosystem.program, bench.places, os.urandom(16).hex())


def base_at(tree: str, commit: str | None, snapshots: Snapshots, plan: Plan, bench: Workbench, data: list[str]) -> Base:
    """With what the checkout has beside that tree. `data`: tracked files that snapshots leave out."""
    ignored = freeze_ignored_files(snapshots, masker_for(bench.places or {}, dotenv=False), data)
    repository, bench.secrets = Repository(snapshots.root), ignored.secret_tree
    tags, converts = tags_behind(repository, commit), repository.converts_line_ends(plan.test_file)
    return Base(tree, repository.root, ignored, snapshots.empty_folders(), converts, tags, snapshots.sparse_folders())


def prepare(base: Base, plan: Plan, bench: Workbench, lists: bool = False) -> Prepared:
    files, ignored = set(bench.store.entries(base.tree)), base.ignored_files
    draft = draft_task(base, plan, bench, files)
    lacking = [path for path in (*ignored.too_large, *ignored.left_out) if path.rstrip("/") not in draft.exposed]
    ignored_paths = bench.store.entries(ignored.tree).keys()
    built = [path for path in ignored_paths if path.endswith((".so", ".dylib", ".node"))]
    is_stale = not plan.settings.build and any(path.endswith(COMPILED) for path in files)
    with open_room(bench, draft) as room:
        found = measure(room, plan.holdout, lacking, bench.progress, lists)
        missing = list(filter(None, map(room.missing_program, draft.options.checks)))
    task, baseline, scripts = found.task, found.baseline, judging_scripts(draft, files)
    listed = {
        "Git ignores {}, but the tests get a copy. The evidence will hold only what they use.": listing(
            ignored.groups, most=5
        ),
        "The tests run without {}, which is too large to copy. If they need it, give --expose.": listing(
            [p for p in ignored.too_large if p in lacking]
        ),
        "The tests use {} as it is built now. For a fix in compiled code, give --build CMD.": listing(built * is_stale),
        "The tests can use {} here, but the evidence will not hold it.": listing(draft.exposed, most=5),
        "The tests get {}, but the evidence leaves it out, since it may hold secrets.": listing(ignored.secret),
        "Edits to {} will be ignored, since it is named like a test. If it is code, give --source.": listing(
            doubtful_modules(draft, base.root, files)
        ),
        "A check needs {}, which is not on PATH. No verdict can be given without it.": listing(missing),
        "Edits to {} will be ignored, since it runs the tests. If it is code, give --source.": listing(scripts),
    }
    notes = [note.format(names) for note, names in listed.items() if names]
    if baseline and task.unloaded_files and task.pins_tests:
        notes.append(
            f"{listing(task.unloaded_files)} does not load yet, so breaking its other tests will only warn. "
            "To guard them, pin a test in a file of its own."
        )
    if baseline and not baseline.results.started and not baseline.succeeded:
        notes.append("The suite gives no per-test results and already fails, so it cannot show a regression.")
    layout = with_protected(task, scripts, [*baseline.results.tests, *baseline.results.listed] if baseline else ())
    read = sorted(bench.ignored_read & ignored_paths)
    task = replace(task, layout=layout, measured=replace(task.measured, ignored_read=read))
    return replace(found, task=task, notes=notes + found.notes)


def draft_task(base: Base, plan: Plan, bench: Workbench, files: set[str]) -> Task:
    """The task before anything is measured."""
    now, variables = time.time(), bench.variables
    masker = Masker(bench.places or {}, secrets_in(os.environ))  # only what a room can put back
    steering = {name: variables[name] for name in plan.runner.steering if name in variables}
    commands = str([plan.settings.command, plan.settings.suite, plan.settings.build, plan.settings.check, steering])
    outside = outside_paths(bench.store, [base.tree, base.ignored_files.tree], base.root, commands)
    hidden = [Path(plan.settings.holdout).resolve()] if plan.settings.holdout else []
    outside = [path for path in outside if not any(h.is_relative_to((base.root / path).resolve()) for h in hidden)]
    pinned = [bench.store.read_file(base.tree, file) or b"" for file in files_of(plan.tests)]
    layout = layout_from(plan.settings, plan.runner, base.files or base.root, plan.folder, plan.test_file, files)
    named = files_of(plan.tests) if base.review else []  # a spike's are pinned, whatever they are called
    named = [file for file in named if not plan.runner.is_among_the_code(file)]
    return Task(
        id=time.strftime("%Y%m%d-%H%M%S-", time.gmtime(now)) + os.urandom(2).hex(),
        hypothesis=plan.hypothesis,
        test=next(iter(plan.tests), ""),
        tests=plan.tests,
        test_file=plan.test_file,
        test_sha256=pinned_digest(pinned, base.converts_line_ends),
        runner=plan.runner.name,
        folder=plan.folder,
        started=now,
        base=base.tree,
        ignored_files=base.ignored_files.tree,
        empty_folders=sorted({*base.empty_folders, *base.ignored_files.folders}),
        converts_line_ends=base.converts_line_ends,
        options=options_from(plan.settings, masker, base.root, plan.folder),
        layout=replace(layout, tests=[*layout.tests, *map(literal, named)]),
        variables={name: masker.reversibly(value) for name, value in steering.items()},
        toolchain=ecosystem_of(bench, plan.runner.name, plan.folder).toolchain,
        rules_version=RULES_VERSION,
        tags=base.tags,
        exposed=sorted({*outside, *(plan.settings.expose or ())}),
        withheld=base.ignored_files.secret,
        sparse=base.sparse,
        review=base.review,
    )
