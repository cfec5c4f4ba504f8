"""The annotated git tag of a verdict. HEAD, the index and the working tree stay as they are."""

import os
import posixpath
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from spike.evidence.bundle.reading import Evidence
from spike.git.command import GitFailed, names, nul_joined
from spike.git.objects import SUBMODULE, ObjectStore
from spike.git.repository import Repository
from spike.git.snapshots import bundles_among
from spike.model.changes import Entry
from spike.model.errors import Usage
from spike.model.text import listing, one_line
from spike.publish.trackers.message import Marker

# These describe the real working tree and index, not the private ones used here.
_OFF = ("core.fsmonitor", "core.sparseCheckout", "core.splitIndex", "core.safecrlf", "core.ignoreStat")


def tag_name(verdict: str, spike_id: str) -> str:
    return f"spike/{verdict}/{spike_id}"


def write_tag(
    repository: Repository, evidence: Evidence, store: ObjectStore, summary: str, scratch: Path, notes: list[str]
) -> tuple[str, Literal["created", "updated", "unchanged"]]:
    """Returns the commit and what was done. A tag that exists keeps its commit: it may have been pushed."""
    verdict = evidence.verdict
    name, other = (tag_name(word, verdict.id) for word in (("ship", "kill") if verdict.ships else ("kill", "ship")))
    if repository.resolve(f"refs/tags/{other}"):
        raise Usage(f"The tag {other} gives this spike the other verdict; if it is wrong, `git tag -d {other}`.")
    ref = f"refs/tags/{name}"
    if old := repository.resolve(ref):
        said = (repository.optional("cat-file", "tag", old) or "").partition("\n\n")[2]
        commit = repository.resolve(f"{old}^{{commit}}")
        if commit is None or Marker.ending(said) != Marker(verdict.id, verdict.pin):
            raise Usage(f"The tag {name} exists and is not this evidence's; rename it, or `git tag -d {name}`.")
        if said == summary:
            return commit, "unchanged"
    else:
        commit = _judged_commit(repository, evidence, store, scratch, notes)
    tagger = repository.text("var", "GIT_COMMITTER_IDENT", variables=repository.identity())
    content = f"object {commit}\ntype commit\ntag {name}\ntagger {tagger}\n\n{summary}\n"
    made = repository.text("mktag", stdin=content.encode(errors="surrogateescape"))
    repository.git("update-ref", ref, made, old or "")
    return commit, "updated" if old else "created"


def _judged_commit(
    repository: Repository, evidence: Evidence, store: ObjectStore, scratch: Path, notes: list[str]
) -> str:
    """HEAD, or another commit since the start, if it is the judged tree; else a new one on no branch."""
    task, head = evidence.task, repository.head()
    start = repository.resolve(f"{task.commit}^{{commit}}") if task.commit and task.commit.isalnum() else None
    judged = JudgedTree(repository, store, evidence, start, scratch)
    tree, flattened = judged.over(head)
    if head and tree == repository.resolve(f"{head}^{{tree}}"):
        return head
    if head and start and start != head:
        tree, flattened = judged.over(start)
        since = repository.text("rev-list", "--format=%T %H", head, f"^{start}").splitlines()
        for row in (*since, f"{repository.resolve(f'{start}^{{tree}}')} {start}"):
            if row.startswith(f"{tree} "):
                return row.split()[1]
    if flattened:
        notes.append(f"The submodule {listing(flattened)} changed during the spike, so the tag holds its files.")
    message = (
        f"Judged tree of spike {task.id}: {evidence.verdict.verdict}\n\nHypothesis: {one_line(task.hypothesis, 900)}"
    )
    return repository.commit_tree(tree, message, start or head)


class JudgedTree:
    """`store` holds the base and judged trees as exact bytes. `start` is the commit at which the spike began."""

    def __init__(
        self, repository: Repository, store: ObjectStore, evidence: Evidence, start: str | None, scratch: Path
    ) -> None:
        self._repository, self._store, self._scratch = repository, store, scratch
        self._tree = evidence.close.judged
        self._judged, self._base = store.entries(self._tree), store.entries(evidence.task.base)
        self._at_start = repository.entries(start)

    def over(self, commit: str | None) -> tuple[str, list[str]]:
        """That commit's tree, changed into the judged one; and the submodules that had to become plain folders."""
        held = self._repository.entries(commit)
        links = [path for path, entry in held.items() if entry.mode == SUBMODULE]
        kept_links = {path for path in links if self._link_stands(path, held[path])}
        inside = tuple(f"{path}/" for path in kept_links)
        changed = [p for p, entry in self._judged.items() if held.get(p) != entry and not p.startswith(inside)]
        gone = held.keys() - self._judged.keys() - kept_links - self._never_in_snapshots(held)
        flattened = [path for path in links if path not in kept_links and _under(self._judged, path)]
        return self._written(commit, changed, gone), flattened

    def _link_stands(self, path: str, link: Entry) -> bool:
        """Snapshots hold a submodule as plain files, or not at all if it was never checked out."""
        files = _under(self._judged, path)
        if path in self._judged:
            return False
        if files == _under(self._base, path) and self._at_start.get(path, link) == link:
            return True
        try:
            return bool(files) and files == Repository(self._repository.root / path).entries(link.blob)
        except GitFailed:
            return False

    def _never_in_snapshots(self, held: dict[str, Entry]) -> set[str]:
        """Committed bundles, and what a sparse checkout hides: the spike did not delete those."""
        bundles = tuple(bundles_among(held))
        sparse = {row[2:] for row in names(self._repository.git("ls-files", "-zt")) if row.startswith("S ")}
        return {path for path in held if path.startswith(bundles) or path in sparse} - self._base.keys()

    def _written(self, commit: str | None, changed: list[str], gone: Iterable[str]) -> str:
        folder = self._scratch / os.urandom(6).hex()
        (files := folder / "files").mkdir(parents=True)
        attributes = [path for path in self._judged if posixpath.basename(path) == ".gitattributes"]
        exact = ObjectStore(self._store.git_dir, files)
        exact.git("read-tree", self._tree, index=folder / "exact")
        exact.git("checkout-index", "-z", "--stdin", stdin=nul_joined({*changed, *attributes}), index=folder / "exact")
        variables = {
            "GIT_DIR": self._repository.text("rev-parse", "--absolute-git-dir"),
            "GIT_WORK_TREE": str(files),
            "GIT_INDEX_FILE": str(folder / "index"),
        }
        settings = [word for key in _OFF for word in ("-c", f"{key}=false")]

        def git(*arguments: str, paths: Iterable[str] = ()) -> str:
            return self._repository.text(*settings, *arguments, stdin=nul_joined(paths), variables=variables)

        git("read-tree", commit or "--empty")
        git("update-index", "-z", "--force-remove", "--stdin", paths=gone)
        git("update-index", "-z", "--add", "--replace", "--stdin", paths=changed)
        return git("write-tree")


def _under(entries: dict[str, Entry], folder: str) -> dict[str, Entry]:
    return {path.removeprefix(f"{folder}/"): entry for path, entry in entries.items() if path.startswith(f"{folder}/")}
