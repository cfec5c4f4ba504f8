"""Judging finished work on a case, as a review: a prediction's patch, or the files that an agent left elsewhere.

A review is a verdict on a change that already exists. A prediction is a patch that a model wrote for the case. The base
is the code before the fix, and the reference is the case's own solution, which is known to be right.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from spike.checks.reference.record import UNFIT_SOLUTION
from spike.evals.trials.applying import DoesNotApply, as_an_exact_diff
from spike.evals.trials.archives import unpack
from spike.evals.trials.confined_tests import blaming_the_sandbox, require_sandbox_not_at_fault
from spike.evals.trials.resolution import resolution_of
from spike.evals.trials.trial import TrialOutput
from spike.evals.trials.workspace import Workspace
from spike.evidence.bundle.delivery import Delivery
from spike.git.objects import ObjectStore
from spike.git.repository import Repository
from spike.git.revisions import normalised_patch
from spike.git.snapshots import Snapshots
from spike.judge.facts import Facts
from spike.model.frozen import frozen
from spike.model.test_id import files_of
from spike.model.text import listing
from spike.review.request import ReviewRequest
from spike.review.review import judge_review
from spike.review.setup import set_up_review
from spike.room.shared_runs import SharedRuns
from spike.room.workbench import Workbench
from spike.session.start import StartRequest
from spike.system.scratch import scratch_folder
from spike.task.prepare import prepare


@frozen
class _OpenReview:
    """A review that has its verdict, and whose trees are still there for more runs."""

    facts: Facts
    bench: Workbench


class FinishedWorkJudge:
    """Judges one piece of work in a trial's repository, and writes the evidence to `out`.

    `on_begin` is called just before the work's code first runs.
    """

    def __init__(self, workspace: Workspace, start: StartRequest, out: Path, on_begin: Callable[[], None]) -> None:
        self._workspace = workspace
        self._case = workspace.case
        self._root = workspace.root
        self._store = ObjectStore(self._root / ".git", self._root)
        self._start = start
        self._out = out
        self._on_begin = on_begin

    def judge_patch(self, patch: bytes) -> TrialOutput:
        """Judge a prediction, and say too whether the benchmark would call it resolved."""
        case = self._case
        patch = normalised_patch(patch)
        test_patch = normalised_patch(case.test_patch or b"")
        try:
            exact = as_an_exact_diff(self._store, self._base(), patch, test_patch, files_of(case.tests))
        except DoesNotApply as error:
            return TrialOutput(refusal=str(error), resolved=False)
        with self._reviewed(exact.diff) as review:
            resolution = resolution_of(review.facts, review.bench, case.pass_to_pass)
        notes = list(exact.notes)
        if case.solution and not review.facts.submission.reference:
            notes.append(UNFIT_SOLUTION)
        if resolution.unguarded_names:
            names = listing(resolution.unguarded_names)
            notes.append(f"No test that passes on the base here is named {names}, so that is not guarded.")
        return TrialOutput(resolved=resolution.is_resolved, notes=notes)

    def judge_files(self, archive: bytes) -> TrialOutput:
        """Judge an archive of the agent's folder. Whatever the agent did to its repository, only its files count."""
        with self._reviewed(self._diff_to(archive)):
            return TrialOutput()

    def _base(self) -> str:
        return Repository(self._root).text("rev-parse", "HEAD^{tree}")

    def _diff_to(self, archive: bytes) -> bytes:
        """Make a diff for the base from the agent's files.

        They are compared with the trial's own files and not with the base, so that what `setup` made is no change.
        """
        with scratch_folder() as scratch:
            unpack(archive, scratch / "left")
            before = Snapshots(scratch / "trees.git", self._root)
            after = Snapshots(scratch / "trees.git", scratch / "left")
            store = before.store.create(borrowing=ObjectStore(self._root / ".git"))
            index = Repository(self._root).path("index")
            even_if_ignored = before.tracked_but_ignored()
            tree_before = before.first(b"", index, even_if_ignored)
            tree_after = after.first(b"", index, even_if_ignored)
            edits = {delta.path: delta.new for delta in store.deltas(tree_before, tree_after)}
            base = self._base()
            return store.patch(base, store.edited(base, edits))

    @contextmanager
    def _reviewed(self, diff: bytes) -> Iterator[_OpenReview]:
        """Review a diff and write its evidence. The runs on the base are shared with the case's other trials."""
        request = self._review_request(diff)
        # Without --sandbox, the case's tests were not written with confinement in mind.
        is_confined_unasked = self._start.withheld.confines and not self._start.settings.sandbox
        with set_up_review(request, self._root, lambda stage: None) as setup:
            shared_runs = SharedRuns(self._workspace.case_cache / "runs")
            setup.bench.shared_runs = shared_runs
            explaining_errors = blaming_the_sandbox() if is_confined_unasked else nullcontext()
            with shared_runs.sharing(setup.bench.base_bytecode), explaining_errors:
                prepared = prepare(setup.base, setup.plan, setup.bench)
            self._on_begin()
            judged, facts = judge_review(setup, prepared, request.delivery)
            if is_confined_unasked:
                require_sandbox_not_at_fault(
                    judged.verdict, facts, setup.bench, self._workspace.case_cache / "unconfined-runs"
                )
            yield _OpenReview(facts, setup.bench)

    def _review_request(self, diff: bytes) -> ReviewRequest:
        solution = self._case.solution
        has_fitting_solution = solution and self._store.takes("HEAD", solution)
        return ReviewRequest(
            commits="HEAD",
            patch=diff,
            tests=self._start.tests,
            hypothesis=self._start.hypothesis or f"A patch for {self._case.id}",
            settings=replace(self._start.settings, fix_only=True),
            delivery=Delivery(self._out),
            withheld=self._start.withheld,
            brings_tests=not self._start.tests,  # a case that names no test takes those that the change brings
            reference=solution if has_fitting_solution else None,
            guard=self._case.guard_in_effect,
            task_text=self._case.prompt or "",
        )
