"""The annotated git tag of a verdict. Making one leaves HEAD, the index and the working tree as they are.

The tag points at a commit whose files are exactly those that were judged.
"""

from dataclasses import field
from pathlib import Path
from typing import Literal

from spike.evidence.bundle.reading import Evidence
from spike.git.objects import ObjectStore
from spike.git.repository import Repository
from spike.model.errors import Usage
from spike.model.frozen import frozen
from spike.model.text import listing, one_line
from spike.publish.judged_tree import JudgedTree
from spike.publish.trackers.message import Marker

_HYPOTHESIS_WIDTH = 900


@frozen
class WrittenTag:
    """The commit that a verdict's tag points at, and what had to be done for that."""

    commit: str
    action: Literal["created", "updated", "unchanged"]
    notes: list[str] = field(default_factory=list)


@frozen
class _JudgedCommit:
    """A commit whose tree is the one that was judged."""

    id: str
    notes: list[str] = field(default_factory=list)


def tag_name(verdict: str, spike_id: str) -> str:
    """Name the git tag of an outcome, as in `spike/ship/ID`."""
    return f"spike/{verdict}/{spike_id}"


def write_tag(
    repository: Repository, evidence: Evidence, store: ObjectStore, summary: str, scratch: Path
) -> WrittenTag:
    """Tag the judged tree, which `store` holds, with `summary` as the tag's message.

    A tag that exists keeps its commit, since it may have been pushed.
    """
    verdict = evidence.verdict
    name = tag_name("ship" if verdict.ships else "kill", verdict.id)
    opposite = tag_name("kill" if verdict.ships else "ship", verdict.id)
    if repository.resolve(f"refs/tags/{opposite}"):
        raise Usage(f"The tag {opposite} gives this spike the other verdict; if it is wrong, `git tag -d {opposite}`.")

    old_tag = repository.resolve(f"refs/tags/{name}")
    if not old_tag:
        judged = _judged_commit(repository, evidence, store, scratch)
        _set_tag(repository, name, judged.id, summary, replacing="")
        return WrittenTag(judged.id, "created", judged.notes)

    old_content = repository.optional("cat-file", "tag", old_tag) or ""
    old_summary = old_content.partition("\n\n")[2]
    commit = repository.resolve(f"{old_tag}^{{commit}}")
    if commit is None or Marker.ending(old_summary) != Marker(verdict.id, verdict.pin):
        raise Usage(f"The tag {name} exists and is not this evidence's; rename it, or `git tag -d {name}`.")
    if old_summary == summary:
        return WrittenTag(commit, "unchanged")
    _set_tag(repository, name, commit, summary, replacing=old_tag)
    return WrittenTag(commit, "updated")


def _set_tag(repository: Repository, name: str, commit: str, summary: str, replacing: str) -> None:
    """Write an annotated tag in place of the tag object `replacing`, or as a new tag if that is empty.

    git refuses if the name has come to stand for anything else meanwhile.
    """
    tagger = repository.text("var", "GIT_COMMITTER_IDENT", variables=repository.identity())
    content = f"object {commit}\ntype commit\ntag {name}\ntagger {tagger}\n\n{summary}\n"
    tag_object = repository.text("mktag", stdin=content.encode(errors="surrogateescape"))
    repository.git("update-ref", f"refs/tags/{name}", tag_object, replacing)


def _judged_commit(repository: Repository, evidence: Evidence, store: ObjectStore, scratch: Path) -> _JudgedCommit:
    """Find the judged tree in HEAD, or in another commit since the spike's start. Or else commit it, on no branch."""
    task = evidence.task
    head = repository.head()
    start = None
    if task.commit and task.commit.isalnum():
        start = repository.resolve(f"{task.commit}^{{commit}}")

    judged = JudgedTree(repository, store, evidence, start=start, scratch=scratch)
    tree = judged.write_over(head)
    if head and tree.id == repository.resolve(f"{head}^{{tree}}"):
        return _JudgedCommit(head)
    if head and start and start != head:
        tree = judged.write_over(start)
        if commit := _commit_with_tree(repository, tree.id, start, head):
            return _JudgedCommit(commit)

    notes = []
    if tree.flattened:
        notes.append(f"The submodule {listing(tree.flattened)} changed during the spike, so the tag holds its files.")
    subject = f"Judged tree of spike {task.id}: {evidence.verdict.verdict}"
    message = f"{subject}\n\nHypothesis: {one_line(task.hypothesis, _HYPOTHESIS_WIDTH)}"
    return _JudgedCommit(repository.commit_tree(tree.id, message, start or head), notes)


def _commit_with_tree(repository: Repository, tree: str, start: str, head: str) -> str | None:
    """Find the latest commit from `start` up to `head` that has this tree."""
    for row in repository.text("rev-list", "--format=%T %H", head, f"^{start}").splitlines():
        if row.startswith(f"{tree} "):
            return row.split()[1]
    if repository.resolve(f"{start}^{{tree}}") == tree:
        return start
    return None
