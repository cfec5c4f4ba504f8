"""Taking a review's trees from git: the base, the change and any reference. The user's checkout is only read.

The base is the code before the change. A reference is a solution that is known to be right, and that the change's
author must not see.
"""

from copy import copy
from dataclasses import field

from spike.git import revisions
from spike.git.commit_trees import tree_of, working_tree
from spike.git.objects import ObjectStore
from spike.git.repository import Repository
from spike.git.snapshots import Snapshots
from spike.model.errors import BadData, Usage
from spike.model.frozen import frozen
from spike.review.request import ReviewRequest
from spike.review.submodules import bumped_submodules, notes_on_submodules, require_submodules
from spike.system.scratch import scratch_folder

_SHORT_ID = 10  # digits of a commit's id
_MOST_MESSAGES = 20


@frozen
class Sides:
    """The ids of the two git trees that a review compares. They lie in spike's own store, not the user's repository."""

    base_commit: str
    base: str
    change: str
    working_tree: str  # the user's checkout as it is now, which may equal either side
    description: str  # such as "1a2b3c4d5e..6f7a8b9c0d"
    subject: str  # of the last commit or of the patch, for the hypothesis
    messages: str = ""  # of the commits, oldest first
    submodules: tuple[str, ...] = ()  # their folders on either side, each with a final slash
    bumped: tuple[str, ...] = ()  # those of them that the change adds, removes or gives another commit
    notes: list[str] = field(default_factory=list)  # for the user


def read_sides(request: ReviewRequest, repository: Repository, snapshots: Snapshots) -> Sides:
    """Put the base and the change that the request names into the store."""
    base_name, dots, head_name = (request.commits or "").replace("...", "..").partition("..")
    is_range = bool(dots)
    if is_range and request.patch is not None:
        raise Usage("--patch takes the place of HEAD; give BASE alone, or no patch.")
    head_name = head_name or "HEAD"
    if base_name and request.patch is not None:
        base_commit = revisions.commit_named(repository, base_name)  # a patch is made for exactly this commit
    else:
        base_name = base_name or revisions.default_branch(repository)
        base_commit = revisions.merge_base(repository, base_name, head_name)
    short_base = base_commit[:_SHORT_ID]
    present = snapshots.first(repository.ignore_rules(), repository.path("index"), [])
    base = tree_of(repository, base_commit, snapshots, present)

    messages = ""
    if request.patch is not None:
        patch = revisions.normalised_patch(request.patch)
        onto = f"{base_name} ({short_base})"
        change = revisions.patched(
            repository=repository, commit=base_commit, snapshots=snapshots, present=present, patch=patch, onto=onto
        )
        description = f"a patch on {short_base}"
        subject = revisions.subject_of(patch) or "A patch"
    else:
        head = revisions.commit_named(repository, head_name)
        if is_range:
            change = tree_of(repository, head, snapshots, present)
            description = f"{short_base}..{head[:_SHORT_ID]}"
        else:
            change = working_tree(repository, snapshots, present, base)
            description = f"the working tree at {head[:_SHORT_ID]}, against {short_base}"
        subject, messages = _read_log(repository, base_commit, head)

    require_submodules(base, change, repository.root)
    return Sides(
        base_commit=base_commit,
        base=base.tree,
        change=change.tree,
        working_tree=present,
        description=description,
        subject=subject or "Changes in the working tree",
        messages=messages,
        submodules=tuple(f"{folder}/" for folder in sorted({*base.submodules, *change.submodules})),
        bumped=tuple(bumped_submodules(base, change, snapshots.store)),
        notes=notes_on_submodules(change),
    )


def _read_log(repository: Repository, base_commit: str, head: str) -> tuple[str, str]:
    """Read the subject of the last commit since the base, and the messages of them all."""
    if head == base_commit:
        return "", ""
    commits = f"{base_commit}..{head}"
    subject = repository.text("log", "-1", "--no-merges", "--no-show-signature", "--format=%s", commits)
    messages = repository.text("log", f"-{_MOST_MESSAGES}", "--reverse", "--no-show-signature", "--format=%B", commits)
    return subject, messages


def read_reference(reference: str | bytes, sides: Sides, repository: Repository, snapshots: Snapshots) -> bytes:
    """Turn the reference, which is a commit's name or a patch, into an exact patch for the base.

    It is worked out in a store of its own, which the judged code cannot read.
    """
    if isinstance(reference, str):
        fork = revisions.merge_base(repository, sides.base_commit, reference)
        tip = revisions.commit_named(repository, reference)
        reference = repository.git("diff-tree", "-p", "--binary", "--full-index", fork, tip)
    if not reference.strip():
        raise Usage("The reference changes nothing on the base; give --reference a commit or a patch with the fix.")
    patch = revisions.normalised_patch(reference)
    with scratch_folder(outside=repository.root) as scratch:
        private_snapshots = copy(snapshots)
        private_snapshots.store = ObjectStore(scratch / "trees.git").create(borrowing=snapshots.store)
        try:
            solved = revisions.patched(
                repository=repository,
                commit=sides.base_commit,
                snapshots=private_snapshots,
                present=sides.working_tree,
                patch=patch,
                onto="the base",
            )
        except BadData as error:
            raise BadData(str(error).replace("The patch", "The reference", 1)) from None
        return private_snapshots.store.patch(sides.base, solved.tree)
