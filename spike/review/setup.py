"""Setting a review up: both sides of the change, a plan, and the tests that go from red to green.

The two sides are the base (the code before the change) and the change. A red test fails, and a green one passes. They
run in a clean room, which is a fresh copy of the project.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import field, replace
from pathlib import Path

from spike.evidence.bundle.sources import read_changes, submission_of
from spike.evidence.recording import load_report_meanwhile
from spike.git import revisions
from spike.git.repository import Repository
from spike.git.snapshots import Snapshots
from spike.model.frozen import frozen
from spike.model.submission import Guard, Progress, Submission
from spike.model.task import Project, Review, Task
from spike.model.test_id import files_of
from spike.model.text import listing
from spike.review.planning import FirstPlan, Folders, plan_review
from spike.review.request import ReviewRequest
from spike.review.sides import Sides, read_reference, read_sides
from spike.room.room import open_room
from spike.room.shared_runs import cached_runs
from spike.room.workbench import Workbench
from spike.system.scratch import scratch_folder
from spike.task.discovery import is_red, red_to_green
from spike.task.moved_config import config_that_moves_with_the_code, is_new_project
from spike.task.plan import Plan
from spike.task.prepare import Base, base_at, draft_task, find_toolchain
from spike.task.projects import Version, other_projects


@frozen
class ReviewSetup:
    """All that `prepare` and `examine` need for a review. Nothing is measured yet."""

    base: Base
    tree: str  # the id of the change's git tree
    commit: str  # the id of the base's commit
    plan: Plan
    bench: Workbench  # what all the clean rooms share, such as the store of git trees
    reference: bytes | None  # a solution that is known to be right, as a patch for the base
    guard: Guard  # which old tests must still pass: the suite's ("row"), also the "related" files, or "all"
    other_projects: list[Project] = field(default_factory=list)  # of a monorepo, whose suites the change may break
    notes: list[str] = field(default_factory=list)  # for the user
    task_text: str = ""  # what is said of the aim beyond the hypothesis

    def draft(self) -> Task:
        """Make the task as it is before anything is measured."""
        return draft_task(self.base, self.plan, self.bench, set(self.bench.store.entries(self.base.tree)))

    def submission_for(self, task: Task) -> Submission:
        """Read the change as this task sees it."""
        change_list, sources = read_changes(self.bench.store, task, self.tree)
        return submission_of(task=task, pin_id="", tree=self.tree, listed=change_list, sources=sources, records=())


@contextmanager
def set_up_review(request: ReviewRequest, cwd: Path, progress: Progress) -> Iterator[ReviewSetup]:
    """Set up the review that is asked for. Its trees and its clean room last until the context ends."""
    request.settings.validate()
    repository = Repository.around(cwd)
    root = repository.root
    with scratch_folder(outside=root) as scratch:
        progress("Reading the base and the change")
        snapshots = Snapshots(scratch / "trees.git", root)
        snapshots.store.create(settings=repository.filesystem_settings())
        sides = read_sides(request, repository, snapshots)
        reference = None
        if request.reference is not None:
            reference = read_reference(request.reference, sides, repository, snapshots)

        base_folder = _folder_with(sides.base, sides, snapshots, scratch / "old")
        tests_folder = base_folder
        if request.brings_tests:
            tests_folder = _folder_with(sides.change, sides, snapshots, scratch / "new")
        bench = Workbench(snapshots.store, root, progress=progress, jobs=request.jobs)
        first_plan = plan_review(request, sides, bench, Folders(root, cwd.resolve(), base_folder, tests_folder))

        find_toolchain(bench, first_plan.plan, root)
        review = Review(sides.change, sides.description, brings_tests=request.brings_tests, bumped=list(sides.bumped))
        base = base_at(
            tree=sides.base, commit=sides.base_commit, snapshots=snapshots, plan=first_plan.plan, bench=bench, data=[]
        )
        base = replace(base, review=review, files=base_folder)
        setup = ReviewSetup(
            base=base,
            tree=sides.change,
            commit=sides.base_commit,
            plan=first_plan.plan,
            bench=bench,
            reference=reference,
            guard=request.guard,
            task_text=sides.messages if request.hypothesis is None else request.task_text,
        )
        draft = setup.draft()
        if request.cache:
            bench.shared_runs = cached_runs(request.cache, draft)
        if request.delivery:
            load_report_meanwhile(first_plan.plan.test_file)
        with bench.reusing_rooms():
            if request.brings_tests:
                setup = _fitted_to_the_change(setup, draft, review, tests_folder)
                setup = _with_red_tests(setup, first_plan, are_named=bool(request.tests))
            notes = [] if setup.other_projects else _notes_on_unrun_files(first_plan)
            yield replace(setup, notes=sides.notes + notes)


def _folder_with(tree: str, sides: Sides, snapshots: Snapshots, new_folder: Path) -> Path:
    """Give a folder in which to read this tree: the user's checkout if it is the same, or else a new one."""
    if tree == sides.working_tree:
        return snapshots.root
    return revisions.write_out(snapshots.store, tree, new_folder)


def _fitted_to_the_change(setup: ReviewSetup, draft: Task, review: Review, change_folder: Path) -> ReviewSetup:
    """Allow for a change that moves the runner's config, touches other projects, or makes the project itself."""
    store = setup.bench.store
    settings = setup.plan.settings
    moved_config = config_that_moves_with_the_code(store, draft, setup.tree)
    base = replace(setup.base, review=replace(review, moved_config=moved_config))

    others = []
    if not settings.no_suite and not settings.suite:
        old = Version(base.tree, base.files or base.root)
        others = other_projects(draft, store, old, Version(setup.tree, change_folder), settings)

    if is_new_project(store, draft):
        settings = replace(settings, no_suite=True, suite=None)  # the base has no suite to compare with
    return replace(setup, base=base, plan=replace(setup.plan, settings=settings), other_projects=others)


def _with_red_tests(setup: ReviewSetup, first_plan: FirstPlan, are_named: bool) -> ReviewSetup:
    """Narrow the plan to the tests that fail on the base. It is left with none if there are none."""
    plan = setup.plan
    setup.bench.progress("Finding the tests that fail on the base and pass with the change")
    draft = setup.draft()
    with open_room(setup.bench, draft) as room:
        if are_named:
            tests = plan.tests if is_red(room) else []
        else:
            tests = red_to_green(room, setup.submission_for(draft), first_plan.changed_test_files)
    test_file = files_of(tests)[0] if tests else plan.test_file
    return replace(setup, plan=replace(plan, tests=tests, test_file=test_file))


def _notes_on_unrun_files(first_plan: FirstPlan) -> list[str]:
    if not first_plan.unrun_test_files:
        return []
    files = listing(first_plan.unrun_test_files)
    return [f"Not run, as they belong to another runner or project: {files}. Review those with --test."]
