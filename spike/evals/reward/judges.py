"""Judging the patches for one base. The base is the code before the change, and a tree is the id of a git tree."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from spike.evals.reward.messages import Problem, Reward
from spike.evals.reward.requests import review_request, without_what_is_for_reviewers
from spike.evals.reward.scoring import reward_for
from spike.evals.trials.fingerprints import Fingerprint, fingerprint
from spike.git import revisions
from spike.git.command import GitFailed
from spike.git.objects import ObjectStore
from spike.git.repository import Repository
from spike.git.snapshots import Snapshots
from spike.languages.conventions import is_bytecode
from spike.languages.toolchains import toolchain_paths
from spike.model.errors import BadData
from spike.review.main_project import set_up_where_the_proof_is
from spike.review.request import ReviewRequest
from spike.review.review import judge_review
from spike.review.setup import set_up_review
from spike.review.sides import read_sides
from spike.system.scratch import scratch_folder
from spike.task.prepare import prepare


class PatchJudge(Protocol):
    """Judges patches, each in a process that is forked for it alone."""

    def is_current(self) -> bool:
        """Tell whether what this has prepared still holds."""

    def judge(self, patch: bytes) -> Reward:
        """Judge a patch. Raises whatever keeps it from a verdict."""


def judge_for(problem: Problem, folder: Path) -> PatchJudge:
    """Do all that the patches for a base share, in this empty folder. Raises SpikeError if it cannot be judged."""
    request = review_request(problem)
    kind = _JudgeOfOwnTests if request.brings_tests else _JudgeOfNamedTests
    return kind(request, Path(problem.repo), folder)


def _no_progress(stage: str) -> None:
    return None


class _JudgeOfOwnTests:
    """Finds each patch's red tests anew, as `spike review` does, so only the base's runs can be shared."""

    def __init__(self, request: ReviewRequest, cwd: Path, folder: Path) -> None:
        self._request = request
        self._cwd = cwd

    def is_current(self) -> bool:
        return True

    def judge(self, patch: bytes) -> Reward:
        request = replace(self._request, patch=patch)
        with set_up_where_the_proof_is(request, self._cwd, _no_progress) as (setup, baseline):
            setup = without_what_is_for_reviewers(setup, request.settings)
            prepared = prepare(setup.base, setup.plan, setup.bench, only_lists_suite=True, baseline=baseline)
            task = replace(prepared.task, other_projects=setup.other_projects)
            judged, facts = judge_review(setup, replace(prepared, task=task), delivery=None)
            return reward_for(judged.verdict, facts)


class _JudgeOfNamedTests:
    """Prepares the task once, since the tests are the base's own."""

    def __init__(self, request: ReviewRequest, cwd: Path, folder: Path) -> None:
        self._request = request
        self._repository = Repository.around(cwd)
        self._filesystem_settings = self._repository.filesystem_settings()
        with set_up_review(request, cwd, _no_progress) as setup:
            self._setup = setup = without_what_is_for_reviewers(setup, request.settings)
            bench = setup.bench
            assert bench.shared_runs
            os.utime(bench.shared_runs.folder)  # so that it is not taken for one that nobody needs
            with bench.shared_runs.sharing(bench.base_bytecode):
                self._prepared = prepare(setup.base, setup.plan, bench)
            task = self._prepared.task
            # Judged code can read its store. So that gets only these trees: the user's checkout may hold the fix.
            self._pack = folder / "pack"
            self._pack.mkdir()
            trees = "".join(f"{tree}\n" for tree in (task.base, task.ignored_files, bench.secrets) if tree)
            bench.store.git("pack-objects", "--revs", "-q", str(self._pack / "pack"), stdin=trees.encode())

            settings = setup.plan.settings
            given_files = [settings.holdout, settings.counter_tests, *request.withheld.paths[1:]]
            self._files = [Path(path) for path in given_files if path]
            self._files += [self._repository.root / path for path in bench.store.entries(task.ignored_files)]
            self._package_folders = toolchain_paths(bench, task).packages
        self._seen = self._fingerprint()

    def is_current(self) -> bool:
        commit = revisions.commit_named(self._repository, self._request.commits or "HEAD")
        return commit == self._setup.commit and self._fingerprint() == self._seen

    def judge(self, patch: bytes) -> Reward:
        setup = self._setup
        with scratch_folder(outside=self._repository.root) as scratch:
            # A store of its own, so that no patch finds an earlier one.
            store = ObjectStore(scratch / "trees.git").create(settings=self._filesystem_settings)
            (store.git_dir / "objects/pack").mkdir()
            for file in self._pack.iterdir():
                os.link(file, store.git_dir / "objects/pack" / file.name)
            setup.bench.store = store
            try:
                tree = self._patched(store, revisions.normalised_patch(patch))
            except BadData as error:
                return Reward(0.0, str(error).partition("; ")[0])
            task = self._prepared.task.reviewing(tree)
            judged, facts = judge_review(replace(setup, tree=tree), replace(self._prepared, task=task), delivery=None)
            return reward_for(judged.verdict, facts)

    def _patched(self, store: ObjectStore, patch: bytes) -> str:
        """Make the tree of the base with a patch. Raises BadData if it does not apply."""
        base = self._setup.base.tree
        try:
            tree = store.patched(base, patch)
        except GitFailed:
            tree = store.patched(base, self._as_checked_out(patch))
        return store.edited(tree, {delta.path: None for delta in store.deltas(base, tree) if is_bytecode(delta.path)})

    def _as_checked_out(self, patch: bytes) -> bytes:
        """Rewrite a patch for the files as they are checked out, which git's filters and line ends may change."""
        with scratch_folder(outside=self._repository.root) as scratch:
            snapshots = Snapshots(scratch / "trees.git", self._repository.root)
            snapshots.store.create(settings=self._filesystem_settings)
            request = replace(self._request, commits=self._setup.commit, patch=patch)
            sides = read_sides(request, self._repository, snapshots)
            return snapshots.store.patch(sides.base, sides.change)

    def _fingerprint(self) -> Fingerprint:
        """Note when the files last changed that the task took in, and the list of installed packages."""
        times = fingerprint(self._files)
        for folder in self._package_folders:
            with suppress(OSError):
                times[str(folder)] = folder.stat().st_mtime_ns
        return times
