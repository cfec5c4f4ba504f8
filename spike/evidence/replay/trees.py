"""Rebuilding a bundle's base and judged trees, and checking its records against them."""

from dataclasses import replace
from pathlib import Path

from spike.evidence.bundle.base_bundle import BASE_BUNDLE, read_base_bundle
from spike.evidence.bundle.reading import Evidence
from spike.evidence.bundle.sources import read_changes
from spike.evidence.bundle.writing import put
from spike.evidence.report.statement import stated_tree_id, tree_id
from spike.git.command import GitFailed
from spike.git.ignored_files import freeze_ignored_files
from spike.git.objects import ObjectStore
from spike.git.repository import Repository
from spike.git.snapshots import Snapshots
from spike.git.sparse import is_under
from spike.languages.hypothesis_comment import hypotheses_in
from spike.model.errors import BadData
from spike.model.pin import pinned_digest
from spike.model.task import Task
from spike.model.text import listing
from spike.system.machine import masker_for


def checkout_mismatch(evidence: Evidence, store: ObjectStore, repo: Path) -> str | None:
    """How the checkout differs from the judged tree. Takes the checkout's files into `store`."""
    repository = Repository.around(repo.resolve())
    snapshots = Snapshots(store.git_dir, repository.root)
    present = snapshots.first(repository.ignore_rules(), repository.path("index"), evidence.task.test_files)
    judged = evidence.close.judged
    task = evidence.task
    if present != judged and task.sparse and (task.commit or "").isalnum():
        # The spike ran in a sparse checkout. What it could not see must be as it was committed.
        unseen = [path for path in store.entries(present) if is_under(path, task.sparse)]
        changed = repository.optional("diff", "--name-only", "-z", str(task.commit), "--", *task.sparse)
        tracked = set(repository.tracked()) - set(changed.split("\0")) if changed is not None else set()
        present = store.edited(present, {path: None for path in unseen if path in tracked})
    if present == judged:
        return None
    if not (evidence.folder / BASE_BUNDLE).is_file():
        return "the checkout is not the tree that was judged"
    _from_bundle(evidence, store)
    if evidence.task.converts_line_ends and not store.git(
        "diff-tree", "-r", "-p", "--ignore-cr-at-eol", judged, present
    ):
        return None
    differing = [delta.path for delta in store.deltas(judged, present)]
    return f"the checkout is not the tree that was judged: {listing(differing)} differs"


def rebuild_trees(evidence: Evidence, store: ObjectStore, repo: Path | None) -> Task | None:
    """Returns the task to run with; None if the bundle is thin and there is no repository to serve it."""
    task = evidence.bundled_task
    if (evidence.folder / BASE_BUNDLE).is_file():
        _from_bundle(evidence, store)
    elif repo:
        _require_applies(store, evidence.close.judged, evidence.required("code.diff"), task.base, reverse=True)
        snapshots = Snapshots(store.git_dir, Repository.around(repo.resolve()).root)
        task = replace(task, ignored_files=freeze_ignored_files(snapshots, masker_for({}), []).tree)
    else:
        return None
    _require_records_match(evidence, store)
    return task


def _from_bundle(evidence: Evidence, store: ObjectStore) -> None:
    read_base_bundle(evidence.folder / BASE_BUNDLE, store, evidence.bundled_task)
    _require_applies(store, evidence.task.base, evidence.required("code.diff"), evidence.close.judged)


def _require_applies(store: ObjectStore, tree: str, diff: bytes, expected: str, reverse: bool = False) -> None:
    try:
        applies = store.patched(tree, diff, ["-R"] * reverse) == expected
    except GitFailed:
        applies = False
    if not applies:
        raise BadData("code.diff does not lead from the base to the judged tree; ask for an intact copy.")


def _require_records_match(evidence: Evidence, store: ObjectStore) -> None:
    """The static rules read `changes.json` and `sources/`, so those must be what the trees give."""
    task = evidence.task
    listed, sources = read_changes(store, task, evidence.close.judged)
    # Git versions may differ on what counts as a move.
    stated, real = (
        [replace(d, moved_from=None) for d in each] for each in (evidence.change_list.deltas, listed.deltas)
    )
    if stated != real or replace(listed, deltas=[]) != replace(evidence.change_list, deltas=[]):
        raise BadData("changes.json does not describe code.diff; ask for an intact copy.")
    if (named := stated_tree_id(evidence)) != evidence.close.judged and named != tree_id(evidence, store):
        raise BadData("statement.json names another tree than the judged one; ask for an intact copy.")
    put(evidence.folder, {f"sources/{blob}": content for blob, content in sources.items()})
    tests = [store.read_file(task.base, file) or b"" for file in task.test_files]
    is_pinned = pinned_digest(tests, task.converts_line_ends) == task.test_sha256
    if task.pins_tests and not (is_pinned and (task.options.no_comment or task.hypothesis in hypotheses_in(tests[0]))):
        raise BadData("The base does not hold the pinned test and hypothesis; ask for an intact copy.")
