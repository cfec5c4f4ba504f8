"""Judging finished work on a case: a patch, with SWE-bench's own rule beside the verdict, or an agent's files."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from spike.checks.red_green.record import RedGreenRuns
from spike.checks.reference.record import UNFIT_SOLUTION
from spike.checks.suite.record import SuiteRuns
from spike.evals.suites.swebench_rules import is_resolved, tests_meant
from spike.evals.trials.applying import DoesNotApply, as_an_exact_diff
from spike.evals.trials.confined_tests import naming_the_sandbox, require_unhindered
from spike.evals.trials.inputs import unpack
from spike.evals.trials.trial import TrialOutput
from spike.evals.trials.workspace import Workspace
from spike.evidence.bundle.delivery import Delivery
from spike.git.objects import ObjectStore
from spike.git.repository import Repository
from spike.git.revisions import normalised_patch
from spike.git.snapshots import Snapshots
from spike.judge.facts import Facts
from spike.languages.runners.base import PINNED, SUITE
from spike.model.paths import PROTECTED
from spike.model.runs import Results
from spike.model.task import is_within
from spike.model.test_id import files_of
from spike.model.text import listing
from spike.review.review import ReviewRequest, judge_review, set_up_review
from spike.room.request import RunRequest
from spike.room.room import BuildFailed, open_room
from spike.room.shared_runs import SharedRuns
from spike.room.workbench import Workbench
from spike.session.start import StartRequest
from spike.system.files import scratch_folder
from spike.task.prepare import prepare


def judge_patch(
    patch: bytes, workspace: Workspace, start: StartRequest, out: Path, began: Callable[[], None]
) -> TrialOutput:
    case, root = workspace.case, workspace.root
    store, tree = ObjectStore(root / ".git", root), Repository(root).text("rev-parse", "HEAD^{tree}")
    try:
        patches = normalised_patch(patch), normalised_patch(case.test_patch or b"")
        diff, notes = as_an_exact_diff(store, tree, *patches, files_of(case.tests))
    except DoesNotApply as error:
        return TrialOutput(refusal=str(error), resolved=False)
    with _judged(diff, workspace, start, out, began) as (facts, bench):
        results = _as_submitted(facts, bench)
    notes += [UNFIT_SOLUTION] * bool(case.solution and not facts.submission.reference)
    guarded, unmatched = _guarded(facts, case.pass_to_pass)
    notes += [f"No test that passes on the base here is named {listing(unmatched)}, so that is not guarded."] * bool(
        unmatched
    )
    resolved = results is not None and is_resolved(results.of_pinned(facts.task), guarded, results.tests)
    return TrialOutput(resolved=resolved, notes=notes)


def judge_files(
    archive: bytes, workspace: Workspace, start: StartRequest, out: Path, began: Callable[[], None]
) -> TrialOutput:
    """Whatever the agent did to its repository, only its files count. Those that `setup` made are no change."""
    repository = Repository(workspace.root)
    with scratch_folder() as scratch:
        unpack(archive, scratch / "left")
        before, after = (
            Snapshots(scratch / "trees.git", workspace.root),
            Snapshots(scratch / "trees.git", scratch / "left"),
        )
        store, index = before.store.create(borrowing=ObjectStore(workspace.root / ".git")), repository.path("index")
        trees = [each.first(b"", index, before.tracked_but_ignored()) for each in (before, after)]
        base = repository.text("rev-parse", "HEAD^{tree}")
        diff = store.patch(base, store.edited(base, {delta.path: delta.new for delta in store.deltas(*trees)}))
    with _judged(diff, workspace, start, out, began):
        return TrialOutput()


@contextmanager
def _judged(
    diff: bytes, workspace: Workspace, start: StartRequest, out: Path, began: Callable[[], None]
) -> Iterator[tuple[Facts, Workbench]]:
    """A case that names no test takes those that the change brings."""
    case, root, brings_tests = workspace.case, workspace.root, not start.tests
    fits = ObjectStore(root / ".git", root).takes("HEAD", case.solution or b"")
    hypothesis, settings = start.hypothesis or f"A patch for {case.id}", replace(start.settings, fix_only=True)
    request = ReviewRequest(
        "HEAD", diff, start.tests, hypothesis, settings, Delivery(out), start.withheld, brings_tests
    )
    request = replace(request, reference=(case.solution or None) if fits else None, guard=case.guarded)
    with set_up_review(request, root, lambda stage: None) as stage:
        stage.bench.shared_runs = shared = SharedRuns(workspace.cached_case / "runs")
        is_confined_unasked = start.withheld.confines and not start.settings.sandbox
        with shared.sharing(stage.bench.base_bytecode), naming_the_sandbox() if is_confined_unasked else nullcontext():
            prepared = prepare(stage.base, stage.plan, stage.bench)
        began()
        judged, facts = judge_review(stage, prepared, request.delivery)
        if is_confined_unasked:
            require_unhindered(judged.verdict, facts, stage.bench, workspace.cached_case / "unconfined-runs")
        yield facts, stage.bench


def _as_submitted(facts: Facts, bench: Workbench) -> Results | None:
    """The benchmark runs the tests under the patch's own helpers and runner config, which a verdict never does."""
    task, suites = facts.task, SuiteRuns.of(facts).on_change
    if any(run.timed_out for run in RedGreenRuns.of(facts).on_change):
        return None
    is_plain = not any(change.kind in PROTECTED for change in facts.changes)
    if is_plain and suites and all(any(is_within(t, s) for t in suites[0].results.tests) for s in task.selectors):
        return suites[0].results
    with suppress(BuildFailed), open_room(bench, task) as room:
        results = room.run_tests(RunRequest("pinned", facts.submission.tree, PINNED)).results
        if not task.options.no_suite:
            suite = room.run_tests(RunRequest("submitted", facts.submission.tree, SUITE))
            results.tests = suite.results.tests | results.tests
        return results
    return None


def _guarded(facts: Facts, pass_to_pass: list[str] | None) -> tuple[set[str], list[str]]:
    """Also returns the listed ids that guard nothing, since a test that fails on the base says nothing of a patch."""
    before = {test: outcome for run in SuiteRuns.of(facts).baselines for test, outcome in run.results.tests.items()}
    passing = {test for test, outcome in before.items() if outcome in ("passed", "xfailed")}
    if pass_to_pass is None:
        return {test for test in passing if before[test] == "passed"}, []
    meant = tests_meant(pass_to_pass, passing)
    return {test for tests in meant.values() for test in tests}, [name for name, tests in meant.items() if not tests]
