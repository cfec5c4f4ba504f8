"""Rebuilding a bundle's base and judged trees, and checking its records against them.

A bundle is the folder of evidence that a verdict leaves. The trees are git trees: the base is the code before the
change, and the judged tree is the code after it. A thin bundle leaves the base out. The pinned tests are those that
were fixed before the work.
"""

from dataclasses import replace
from pathlib import Path

from spike.evidence.bundle.base_bundle import BASE_BUNDLE, read_base_bundle
from spike.evidence.bundle.reading import Evidence
from spike.evidence.bundle.sources import ChangeList, read_changes
from spike.evidence.bundle.writing import write_files
from spike.evidence.report.statement import stated_tree_id, tree_id
from spike.git.command import GitFailed
from spike.git.ignored_files import freeze_ignored_files
from spike.git.objects import ObjectStore
from spike.git.repository import Repository
from spike.git.snapshots import Snapshots
from spike.git.sparse import is_under
from spike.judge.table import RULES_VERSION
from spike.languages.hypothesis_comment import hypotheses_in
from spike.model.errors import BadData
from spike.model.pin import pinned_digest
from spike.model.task import Task
from spike.model.text import listing
from spike.system.machine import masker_for


def checkout_mismatch(evidence: Evidence, store: ObjectStore, repo: Path) -> str | None:
    """Take the files of a checkout into `store`, and say how they differ from the judged tree, if they do."""
    task = evidence.task
    repository = Repository.around(repo.resolve())
    snapshots = Snapshots(store.git_dir, repository.root)
    present = snapshots.first(repository.ignore_rules(), repository.path("index"), task.test_files)
    judged = evidence.close.judged
    if present != judged:
        present = _as_a_sparse_checkout(present, task, repository, store)
    if present == judged:
        return None
    if _is_thin(evidence):
        return "the checkout is not the tree that was judged"
    _rebuild_from_the_base_bundle(evidence, store)
    if task.converts_line_ends and not store.git("diff-tree", "-r", "-p", "--ignore-cr-at-eol", judged, present):
        return None
    differing = [delta.path for delta in store.deltas(judged, present)]
    return f"the checkout is not the tree that was judged: {listing(differing)} differs"


def rebuild_trees(evidence: Evidence, store: ObjectStore, repo: Path | None) -> Task | None:
    """Put the base and the judged tree into `store`, and return the task to run with.

    A thin bundle needs `repo`, which `checkout_mismatch` must have taken in. Without one, this returns None.
    """
    task = evidence.bundled_task
    if not _is_thin(evidence):
        _rebuild_from_the_base_bundle(evidence, store)
    elif repo:
        _require_diff_leads(evidence, store, start=evidence.close.judged, end=task.base, backwards=True)
        snapshots = Snapshots(store.git_dir, Repository.around(repo.resolve()).root)
        task = replace(task, ignored_files=freeze_ignored_files(snapshots, masker_for({}), []).tree)
    else:
        return None

    # The rules read `changes.json` and `sources/`, so those must be what the trees give.
    change_list, sources = read_changes(store, evidence.task, evidence.close.judged)
    if _comparable(change_list, task) != _comparable(evidence.change_list, task):
        raise BadData("changes.json does not describe code.diff; ask for an intact copy.")
    _require_statement_names_the_tree(evidence, store)
    write_files(evidence.folder / "sources", sources)
    _require_pinned_tests(evidence.task, store)
    return task


def _is_thin(evidence: Evidence) -> bool:
    return not (evidence.folder / BASE_BUNDLE).is_file()


def _as_a_sparse_checkout(tree: str, task: Task, repository: Repository, store: ObjectStore) -> str:
    """Leave out of a checkout's tree what a spike in a sparse checkout could not see, if it is as it was committed."""
    commit = task.commit or ""
    if not (task.sparse and commit.isalnum()):  # it comes from the bundle, and git must not take it for an option
        return tree
    changed = repository.optional("diff", "--name-only", "-z", commit, "--", *task.sparse)
    if changed is None:
        return tree
    as_committed = set(repository.tracked()) - set(changed.split("\0"))
    unseen = [path for path in store.entries(tree) if is_under(path, task.sparse) and path in as_committed]
    return store.edited(tree, dict.fromkeys(unseen))


def _rebuild_from_the_base_bundle(evidence: Evidence, store: ObjectStore) -> None:
    read_base_bundle(evidence.folder / BASE_BUNDLE, store, evidence.bundled_task)
    _require_diff_leads(evidence, store, start=evidence.task.base, end=evidence.close.judged)


def _require_diff_leads(evidence: Evidence, store: ObjectStore, start: str, end: str, backwards: bool = False) -> None:
    """Apply `code.diff` to the tree `start`, which puts `end` into the store. Raises BadData if another comes out."""
    try:
        patched = store.patched(start, evidence.required("code.diff"), ["-R"] if backwards else [])
    except GitFailed:
        patched = None
    if patched != end:
        raise BadData("code.diff does not lead from the base to the judged tree; ask for an intact copy.")


def _comparable(change_list: ChangeList, task: Task) -> ChangeList:
    """Forget what may rightly differ: which files git calls moved, all wording, and what other rules took for code."""
    deltas = [replace(delta, moved_from=None) for delta in change_list.deltas]
    if task.rules_version != RULES_VERSION:
        return replace(change_list, deltas=deltas, in_use=[], visible={})
    return replace(change_list, deltas=deltas, visible=dict.fromkeys(change_list.visible, ""))


def _require_statement_names_the_tree(evidence: Evidence, store: ObjectStore) -> None:
    stated = stated_tree_id(evidence)
    if stated != evidence.close.judged and stated != tree_id(evidence, store):
        raise BadData("statement.json names another tree than the judged one; ask for an intact copy.")


def _require_pinned_tests(task: Task, store: ObjectStore) -> None:
    """Raise BadData unless the base holds the test files that were pinned, with the hypothesis written in the first."""
    if not task.pins_tests:
        return
    contents = [store.read_file(task.base, file) or b"" for file in task.test_files]
    is_as_pinned = pinned_digest(contents, task.converts_line_ends) == task.test_sha256
    if not (is_as_pinned and (task.options.no_comment or task.hypothesis in hypotheses_in(contents[0]))):
        raise BadData("The base does not hold the pinned test and hypothesis; ask for an intact copy.")
