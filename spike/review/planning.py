"""Choosing a review's runner, project and settings from its files, before any test has run.

The base is the code before the change. `bench` holds what all runs of the tests share, and to confine it is to have
those runs made in a sandbox.
"""

from dataclasses import replace
from pathlib import Path

from spike.languages.runners import detect_runner
from spike.model.errors import Usage
from spike.model.frozen import frozen
from spike.model.limits import DEFAULT_MUTANTS
from spike.model.task import Project
from spike.model.test_id import files_of
from spike.model.text import one_line
from spike.review.request import ReviewRequest
from spike.review.sides import Sides
from spike.room.workbench import Workbench
from spike.task.finding_tests import files_with_doctests, test_files_among
from spike.task.plan import Plan, isolate, plan_for, resolve_tests
from spike.task.settings import Settings, anchored, load_defaults


@frozen
class Folders:
    """Where the files of a review can be read. `base` and `tests` may be the checkout itself."""

    checkout: Path
    cwd: Path  # within the checkout
    base: Path
    tests: Path  # the side that has the tests: the change, unless it brings none


@frozen
class FirstPlan:
    """A plan whose tests are still candidates: those that were named, or else whole files."""

    plan: Plan
    changed_test_files: list[str]  # those that the change adds or edits, in the plan's project
    unrun_test_files: list[str]  # those that it adds or edits for another runner or project


def plan_review(request: ReviewRequest, sides: Sides, bench: Workbench, folders: Folders) -> FirstPlan:
    """Find the tests to begin with, read the base's config for them, and confine the bench as that asks."""
    root = folders.checkout
    relative_cwd = folders.cwd.relative_to(root)
    cwd_among_tests = folders.tests / relative_cwd
    given = anchored(request.settings, root, folders.cwd)
    selectors = [test.removeprefix(f"{root}/") for test in request.tests]
    named = resolve_tests(selectors, cwd_among_tests, folders.tests)

    # The config that counts is the nearest one above the tests. But finding the tests needs settings too, so until then
    # the config above the current folder is used.

    provisional = given.over(load_defaults(root, str(relative_cwd / "any-file"), folders.base))
    written = [delta.path for delta in bench.store.deltas(sides.base, sides.change) if delta.new]
    written = [path for path in written if not path.startswith(sides.bumped)]
    groups = test_files_among(written, folders.tests, provisional, folders.base)
    changed_test_files = groups[0] if groups else []
    if request.project:
        changed_test_files = _group_of(request.project, groups, folders.tests)
    # Named tests come first, then the changed test files. With neither, any test file will tell the runner.
    tests = (
        named
        or changed_test_files
        or ([request.project.test_file] if request.project else [])
        or [_nearest_test_file(written=written, sides=sides, bench=bench, folders=folders, settings=provisional)]
    )

    settings = given.over(load_defaults(root, files_of(tests)[0], folders.base))
    if request.brings_tests:
        settings = settings.over(Settings(mutants=DEFAULT_MUTANTS))
    if request.tests:
        settings = replace(settings, fix_only=True)
    bench.command = settings.command or ""
    isolate(bench, settings, request.withheld)
    if bench.sandbox:
        settings = replace(settings, sandbox=True)

    hypothesis = request.hypothesis
    if hypothesis is None:
        hypothesis = one_line(sides.subject) or "A change"
    plan = plan_for(
        tests=tests,
        hypothesis=hypothesis,
        settings=settings,
        bench=bench,
        files=folders.tests,
        cwd=cwd_among_tests,
        pins_tests=False,
        base_files=folders.base,
    )
    unrun = [] if named else [path for group in groups if group != changed_test_files for path in group]
    return FirstPlan(plan, changed_test_files, unrun)


def _group_of(project: Project, groups: list[list[str]], files: Path) -> list[str]:
    """Pick the group of test files that belongs to a project. It is empty if none does."""
    for group in groups:
        runner = detect_runner(files, group[0], None)
        if (runner.name, runner.project_folder(files, group[0], files)) == (project.runner, project.folder):
            return group
    return []


def _nearest_test_file(written: list[str], sides: Sides, bench: Workbench, folders: Folders, settings: Settings) -> str:
    """Pick a test file to tell the runner by, from the project that shares most folders with the changed files."""
    changed_folders = {folder for path in written for folder in Path(path).parents}

    def shared_folders(test_files: list[str]) -> int:
        return len(changed_folders.intersection(Path(test_files[0]).parents))

    for tree, folder in ((sides.change, folders.tests), (sides.base, folders.base)):
        paths = list(bench.store.entries(tree))
        own_paths = [path for path in paths if not path.startswith(sides.submodules)]
        # A submodule's tests serve only if the change edits it, or if the repository has none of its own.
        edits_a_submodule = any(path.startswith(sides.submodules) for path in written)
        groups = [] if edits_a_submodule else test_files_among(own_paths, folder, settings)
        groups = groups or test_files_among(paths, folder, settings)
        if groups:
            return max(groups, key=shared_folders)[0]
    if with_doctests := files_with_doctests(written, folders.tests):
        return with_doctests[0]
    raise Usage("No test file was found in this project; name the tests with --test FILE::NAME.")
