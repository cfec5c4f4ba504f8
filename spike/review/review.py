"""`spike review`: put a change that already exists through the pipeline. Only the evidence is written."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import field, replace
from pathlib import Path

from spike.checks.suite.record import SuiteRuns, suite_seconds
from spike.evidence.bundle.delivery import Delivery, Judged, complete, require_vacant, require_writable
from spike.evidence.bundle.reading import BASELINE
from spike.evidence.bundle.sources import read_changes, submission_of
from spike.evidence.recording import load_report_meanwhile, write_evidence
from spike.git import revisions
from spike.git.objects import ObjectStore
from spike.git.repository import Repository
from spike.git.snapshots import Snapshots
from spike.judge.examine import examine
from spike.judge.facts import Facts
from spike.judge.judge import judge
from spike.model.errors import BadData, Usage
from spike.model.frozen import frozen
from spike.model.limits import DEFAULT_MUTANTS
from spike.model.paths import DOCS
from spike.model.pin import Clock, Pin, sha256
from spike.model.records import Close, Start, seal
from spike.model.serialization import encode
from spike.model.submission import Guard, Progress
from spike.model.task import Project, Review
from spike.model.test_id import files_of
from spike.model.text import listing, one_line
from spike.room.room import open_room
from spike.room.shared_runs import cached_runs
from spike.room.workbench import Withheld, Workbench
from spike.system.clock import stamp
from spike.system.machine import masker_for
from spike.system.scratch import folder_appearing, scratch_folder
from spike.task.base_runs import Prepared
from spike.task.discovery import is_red, red_to_green
from spike.task.finding_tests import test_files_among
from spike.task.moved_config import config_that_moves_with_the_code, is_new_project
from spike.task.plan import Plan, isolate, plan_for, resolve_tests
from spike.task.prepare import Base, base_at, draft_task, find_toolchain, prepare
from spike.task.projects import other_projects
from spike.task.settings import Settings, anchored, load_defaults


@frozen
class ReviewRequest:
    commits: str | None = None  # BASE or BASE..HEAD
    patch: bytes | None = None
    tests: list[str] = field(default_factory=list)
    hypothesis: str | None = None
    settings: Settings = field(default_factory=Settings)
    delivery: Delivery | None = field(default_factory=Delivery)  # None: no evidence is written
    withheld: Withheld = field(default_factory=Withheld)
    brings_tests: bool = True
    jobs: int | None = None
    reference: str | bytes | None = None  # a commit, or a patch for the base
    guard: Guard = "row"
    cache: Path | None = None  # for the base's runs


@frozen
class _Sides:
    commit: str  # of the base
    base: str
    review: Review
    subject: str
    present: str  # the working tree


@frozen
class ReviewSetup:
    """Both sides of a change, and the plan with its red tests. Nothing is measured yet."""

    base: Base
    tree: str
    commit: str  # of the base
    plan: Plan
    bench: Workbench
    notes: list[str]
    other_projects: list[Project]
    reference: bytes | None
    guard: Guard


def review(request: ReviewRequest, cwd: Path, progress: Progress) -> Judged:
    if delivery := request.delivery:
        root = Repository.around(cwd).root
        if delivery.out:
            require_vacant(delivery.out.resolve(), root)
        delivery.require_key_works()
        require_writable(delivery.out.resolve() if delivery.out else root / "evidence")
    with set_up_review(request, cwd, progress) as stage:
        prepared = prepare(stage.base, stage.plan, stage.bench, lists=True)
        task = replace(prepared.task, other_projects=stage.other_projects)
        return judge_review(stage, replace(prepared, task=task), request.delivery)[0]


@contextmanager
def set_up_review(request: ReviewRequest, cwd: Path, progress: Progress) -> Iterator[ReviewSetup]:
    request.settings.validate()
    repository = Repository.around(cwd)
    root = repository.root
    with scratch_folder(outside=root) as scratch:
        progress("Reading the base and the change")
        snapshots = Snapshots(scratch / "trees.git", root)
        snapshots.store.create(settings=repository.filesystem_settings())
        sides = _sides(request, repository, snapshots)
        sides = replace(sides, review=replace(sides.review, brings_tests=request.brings_tests))
        reference = None if request.reference is None else _reference(request.reference, sides, repository, snapshots)
        old, new = (
            root if tree == sides.present else revisions.write_out(snapshots.store, tree, scratch / name)
            for name, tree in (("old", sides.base), ("new", sides.review.tree if request.brings_tests else sides.base))
        )
        bench = Workbench(snapshots.store, root, progress=progress, jobs=request.jobs)
        plan, changed, notes = _plan(request, sides, bench, (old, new), cwd.resolve())
        find_toolchain(bench, plan, root)
        base = replace(base_at(sides.base, sides.commit, snapshots, plan, bench, []), review=sides.review, files=old)
        others: list[Project] = []
        draft, tree = draft_task(base, plan, bench, set(bench.store.entries(base.tree))), sides.review.tree
        bench.shared_runs = cached_runs(request.cache, draft) if request.cache else None
        if request.brings_tests:
            moved = config_that_moves_with_the_code(bench.store, draft, tree)
            base = replace(base, review=replace(sides.review, moved_config=moved))
            if not (plan.settings.no_suite or plan.settings.suite):
                kinds, deltas = draft.path_kinds(), bench.store.deltas(base.tree, tree)
                touched = [delta.path for delta in deltas if kinds.of(delta.path) != DOCS]
                others = other_projects(draft, list(bench.store.entries(tree)), touched, new)
            if is_new_project(bench.store, draft):
                plan = replace(plan, settings=replace(plan.settings, no_suite=True, suite=None))
            progress("Finding the tests that fail on the base and pass with the change")
            tests = _red_tests(base, plan, bench, sides.review.tree, None if request.tests else changed)
            plan = replace(plan, tests=tests, test_file=next(iter(files_of(tests)), plan.test_file))
        notes *= not others
        yield ReviewSetup(base, sides.review.tree, sides.commit, plan, bench, notes, others, reference, request.guard)


def _sides(request: ReviewRequest, repository: Repository, snapshots: Snapshots) -> _Sides:
    given, dots, head = (request.commits or "").replace("...", "..").partition("..")
    if dots and request.patch is not None:
        raise Usage("--patch takes the place of HEAD; give BASE alone, or no patch.")
    base, head = given or revisions.default_branch(repository), head or "HEAD"
    is_exact = request.patch is not None and given
    commit = revisions.commit_named(repository, base) if is_exact else revisions.merge_base(repository, base, head)
    present = snapshots.first(repository.ignore_rules(), repository.path("index"), [])
    old = revisions.tree_of(repository, commit, snapshots, present)
    if request.patch is not None:
        patch = revisions.normalised_patch(request.patch)
        new = revisions.patched(repository, commit, snapshots, present, patch, f"{base} ({commit[:10]})")
        return _Sides(
            commit, old, Review(new, f"a patch on {commit[:10]}"), revisions.subject_of(patch) or "A patch", present
        )
    tip = revisions.commit_named(repository, head)
    new = revisions.tree_of(repository, tip, snapshots, present) if dots else present
    subject = repository.text("log", "-1", "--no-merges", "--no-show-signature", "--format=%s", f"{commit}..{tip}")
    described = f"{commit[:10]}..{tip[:10]}" if dots else f"the working tree at {tip[:10]}, against {commit[:10]}"
    return _Sides(commit, old, Review(new, described), subject or "Changes in the working tree", present)


def _reference(given: str | bytes, sides: _Sides, repository: Repository, snapshots: Snapshots) -> bytes:
    """As an exact patch for the base. It is worked out in a store of its own, which no room can read."""
    if isinstance(given, str):
        fork, tip = revisions.merge_base(repository, sides.commit, given), revisions.commit_named(repository, given)
        given = repository.git("diff-tree", "-p", "--binary", "--full-index", fork, tip)
    if not given.strip():
        raise Usage("The reference changes nothing on the base; give --reference a commit or a patch with the fix.")
    with scratch_folder(outside=repository.root) as scratch:
        apart, patch = copy(snapshots), revisions.normalised_patch(given)
        apart.store = ObjectStore(scratch / "trees.git").create(borrowing=snapshots.store)
        try:
            tree = revisions.patched(repository, sides.commit, apart, sides.present, patch, "the base")
        except BadData as error:
            raise BadData(str(error).replace("The patch", "The reference", 1)) from None
        return apart.store.patch(sides.base, tree)


def _plan(
    request: ReviewRequest, sides: _Sides, bench: Workbench, folders: tuple[Path, Path], cwd: Path
) -> tuple[Plan, list[str], list[str]]:
    """Also returns the test files that the change adds or edits, and notes."""
    (old, new), root = folders, bench.root or cwd
    given, here = anchored(request.settings, root, cwd), new / cwd.relative_to(root)
    touched = [delta.path for delta in bench.store.deltas(sides.base, sides.review.tree) if delta.new]
    named = resolve_tests([test.removeprefix(f"{root}/") for test in request.tests], here, new)
    early = given.over(load_defaults(root, str(cwd.relative_to(root) / "any"), old))
    changed, *others = test_files_among(touched, new, early, old) or [[]]
    tests = named or changed or _any_test_file(touched, sides, bench, folders, early)
    settings = given.over(load_defaults(root, files_of(tests)[0], old))
    settings = settings.over(Settings(mutants=DEFAULT_MUTANTS if request.brings_tests else None))
    settings = replace(settings, fix_only=True) if request.tests else settings
    bench.command = settings.command or ""
    isolate(bench, settings, request.withheld)
    settings = replace(settings, sandbox=True) if bench.sandbox else settings
    hypothesis = request.hypothesis if request.hypothesis is not None else one_line(sides.subject) or "A change"
    plan = plan_for(tests, hypothesis, settings, bench, new, here, pins=False)
    unrun = [path for group in others for path in group if not named]
    notes = [f"Not run, as they belong to another runner or project: {listing(unrun)}. Review those with --test."]
    return plan, changed, notes if unrun else []


def _any_test_file(
    touched: list[str], sides: _Sides, bench: Workbench, folders: tuple[Path, Path], settings: Settings
) -> list[str]:
    """One to tell the runner by, from the project that is nearest to the change."""
    above = {folder for path in touched for folder in Path(path).parents}
    for tree, folder in zip((sides.review.tree, sides.base), reversed(folders), strict=True):
        if groups := test_files_among(list(bench.store.entries(tree)), folder, settings):
            return max(groups, key=lambda files: len(above & {*Path(files[0]).parents}))[:1]
    raise Usage("No test file was found in this project; name the tests with --test FILE::NAME.")


def _red_tests(base: Base, plan: Plan, bench: Workbench, tree: str, changed: list[str] | None) -> list[str]:
    """`changed`: None if the plan's tests were named."""
    draft = draft_task(base, plan, bench, set(bench.store.entries(base.tree)))
    with open_room(bench, draft) as room:
        if changed is None:
            return plan.tests if is_red(room) else []
        return red_to_green(room, submission_of(draft, "", tree, *read_changes(bench.store, draft, tree), ()), changed)


def judge_review(stage: ReviewSetup, prepared: Prepared, delivery: Delivery | None) -> tuple[Judged, Facts]:
    task, bench, tree = replace(prepared.task, commit=stage.commit), stage.bench, stage.tree
    submission = submission_of(task, "", tree, *read_changes(bench.store, task, tree), ())
    if delivery:
        load_report_meanwhile(task.test_file)
    submission = replace(submission, holdout=stage.plan.holdout, reference=stage.reference, guard=stage.guard)
    facts = examine(task, submission, bench, prepared.baseline)
    # Only now is the baseline whole.
    baseline = next(map(encode, SuiteRuns.of(facts).baselines), None)
    digest = sha256(baseline) if baseline else None
    measured = replace(task.measured, suite_seconds=suite_seconds(facts), baseline_sha256=digest)
    pin = encode(Pin(task := replace(task, measured=measured), Clock(task.started, 0)))
    facts = replace(facts, task=task, submission=replace(facts.submission, pin_id=sha256(pin)))
    verdict, notes = judge(facts), [*stage.notes, *prepared.notes]
    if delivery is None:
        return Judged(verdict, None, notes), facts
    opening, first_line = seal(0, stamp(time.time()), Start(verdict.pin), verdict.pin)
    closing = Close(tree, tree, packages=facts.packages, confinement=facts.confinement)
    _, last_line = seal(1, opening.at, closing, opening.hash)
    path = delivery.out.resolve() if delivery.out else stage.base.root / "evidence" / task.id
    require_vacant(path, stage.base.root)
    with folder_appearing(path) as folder:
        files = {"pin.json": pin, "loop.jsonl": first_line + last_line, BASELINE: baseline}
        notes += write_evidence(folder, facts, verdict, files, bench, masker_for(bench.places or {}))
        if delivery.key:
            bench.progress("")  # a spinner would draw over the question for a passphrase
        complete(folder, bench.store, task, delivery.thin, delivery.key)
    return Judged(verdict, path, notes, delivery.key), facts
