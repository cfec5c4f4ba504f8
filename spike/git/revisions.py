"""The two sides of a change that already exists: commits, the working tree or a patch, as trees of a private store.

The store is a git repository of spike's own. A snapshot is a git tree in it that holds the working tree's files byte
for byte, and `present` is always the snapshot of the working tree as it is now.
"""

import codecs
import re
import tempfile
from contextlib import suppress
from dataclasses import replace
from email import message_from_bytes, policy
from pathlib import Path

from spike.git.command import GitFailed, names
from spike.git.commit_trees import Side, tree_of
from spike.git.objects import ObjectStore
from spike.git.repository import Repository
from spike.git.snapshots import Snapshots
from spike.model.errors import BadData, Usage
from spike.model.text import one_line

_USUAL_DEFAULTS_OF_A_REMOTE = ("HEAD", "main", "master")
_USUAL_LOCAL_DEFAULTS = ("main", "master", "trunk")
# A header that was made under diff.noprefix, and so has no `a/` and `b/`.
_HEADER_WITHOUT_PREFIX = rb"""(?mx)
    ^diff\ --git\ (.+)\x20
    (?: \1$                                           # the same path twice: diff --git x.py x.py
      | .+\n (?:.+\n){1,3} (?:rename|copy)\ from\ \1$  # or the very path that is renamed or copied
    )"""
_HEADER_ENDING_IN_CRLF = rb"(?m)^\+\+\+ .*\r$"
# The ids of a binary file whose content the diff leaves out: `index 1a2b3c4..5d6e7f8`, then `Binary files ... differ`.
_IDS_OF_A_BINARY_FILE = rb"(?m)^index ([0-9a-f]+)\.\.([0-9a-f]+)(?=.*\nBinary files )"
_LINE_OF_A_SUBMODULE = rb"(?m)^[-+]Subproject commit "
_SUBJECT_PREFIXES = r"^(?:\[[^]]*\]\s*)+"  # as in `[PATCH 1/2] `


class UnrelatedHistories(Usage):
    """Two commits have no ancestor in common."""


class NoDefaultBranch(Usage):
    """Neither a remote nor the repository has a branch that could be the default one."""


# Commits


def commit_named(repository: Repository, name: str) -> str:
    """Return the commit of that name, here or else on `origin`."""
    commit = repository.resolve(f"{name}^{{commit}}") or repository.resolve(f"origin/{name}^{{commit}}")
    if not commit:
        raise Usage(f"This repository has no commit {name}; check the name, or fetch it: {_how_to_fetch(repository)}.")
    return commit


def default_branch(repository: Repository, remote: str = "origin") -> str:
    """Name the remote's default branch, or the local one if that has gone further and is not the one being reviewed.

    A remote of which no such branch is known is taken to be a fork of `origin`.
    """
    branch = repository.text("rev-parse", "--abbrev-ref", _ref_of_default_branch(repository, remote))
    local_branch = without_remote(branch, remote)
    if local_branch == branch:
        return branch
    current_branch = repository.optional("symbolic-ref", "-q", "--short", "HEAD")
    if current_branch in (local_branch, None):
        return branch
    local_is_ahead = repository.optional("merge-base", "--is-ancestor", branch, local_branch) is not None
    return local_branch if local_is_ahead else branch


def without_remote(branch: str, remote: str) -> str:
    """Give the plain name of a branch that `default_branch` named, as in `main` for `origin/main`."""
    return branch.removeprefix(f"{remote}/").removeprefix("origin/")


def _ref_of_default_branch(repository: Repository, remote: str) -> str:
    tracked = [f"{name}/{branch}" for name in (remote, "origin") for branch in _USUAL_DEFAULTS_OF_A_REMOTE]
    if usual := repository.first_existing([*tracked, *_USUAL_LOCAL_DEFAULTS]):
        return usual
    configured = repository.optional("config", "init.defaultBranch")
    if configured and repository.resolve(configured):
        return configured
    raise NoDefaultBranch(
        "No default branch is known here; name the base, as in `spike review develop`, "
        f"or fetch it: {_how_to_fetch(repository)}."
    )


def merge_base(repository: Repository, base: str, head: str) -> str:
    """Return the commit at which `head` left `base`."""
    # Usually both names are known here, and one call does it.
    commit = repository.optional("merge-base", "--", f"{base}^{{commit}}", f"{head}^{{commit}}")
    if not commit:
        commit = repository.optional("merge-base", commit_named(repository, base), commit_named(repository, head))
    if commit:
        return commit
    if _is_shallow(repository):
        raise Usage(f"This shallow checkout does not reach where {head} left {base}; run {_how_to_fetch(repository)}.")
    raise UnrelatedHistories(f"{base} and {head} share no history; name another base.")


def _is_shallow(repository: Repository) -> bool:
    return repository.optional("rev-parse", "--is-shallow-repository") == "true"


def _how_to_fetch(repository: Repository) -> str:
    fetch = "git fetch --unshallow" if _is_shallow(repository) else "git fetch"
    return f"`{fetch} origin '+refs/heads/*:refs/remotes/origin/*'`"


# Trees


def write_out(store: ObjectStore, tree: str, folder: Path) -> Path:
    """Check the tree out into a new folder, and return that."""
    folder.mkdir()
    index = store.git_dir / f"{folder.name}.index"
    ObjectStore(store.git_dir, folder).git("read-tree", "--reset", "-u", tree, index=index)
    return folder


# Patches


def normalised_patch(content: bytes) -> bytes:
    """Undo what an editor or a mail program does to a patch as a whole: a byte-order mark, CRLF, no final newline."""
    content = content.removeprefix(codecs.BOM_UTF8)
    if re.search(_HEADER_ENDING_IN_CRLF, content):
        content = content.replace(b"\r\n", b"\n")
    if content and not content.endswith(b"\n"):
        content += b"\n"
    return content


def subject_of(patch: bytes) -> str | None:
    """Return the subject of the first mail, if `git format-patch` wrote the patch."""
    if not patch.startswith(b"From "):
        return None
    subject = message_from_bytes(patch, policy=policy.default)["Subject"]
    if subject is None:
        return None
    return re.sub(_SUBJECT_PREFIXES, "", str(subject))


def paths_in(store: ObjectStore, patch: bytes) -> list[str]:
    """List the paths that the patch changes."""
    rows = names(store.git("apply", "--recount", "--numstat", "-z", stdin=patch))
    return [row.split("\t", 2)[-1] for row in rows]


def patched(repository: Repository, commit: str, snapshots: Snapshots, present: str, patch: bytes, onto: str) -> Side:
    """Apply the patch to the commit, and return the result as `tree_of` would. `onto` names the commit in an error.

    Git's diffs are of files as it stores them, so the patch is applied to those, and the result is checked out.
    """
    strip = "-p0" if re.search(_HEADER_WITHOUT_PREFIX, patch) else "-p1"
    with tempfile.TemporaryDirectory(dir=snapshots.store.git_dir) as folder, repository.private_index(commit) as index:
        scratch = _WithScratchObjects(repository, Path(folder))
        try:
            full_patch = _with_full_ids(repository, patch, len(commit))
            scratch.git("apply", "--cached", "--whitespace=nowarn", strip, stdin=full_patch, variables=index)
        except GitFailed as error:
            if not re.search(_LINE_OF_A_SUBMODULE, patch):
                with suppress(GitFailed):  # other tools compare the files as they are checked out
                    base = tree_of(repository, commit, snapshots, present)
                    return replace(base, tree=snapshots.store.patched(base.tree, patch))
            advice = "give a UTF-8 diff, as `git diff --binary` makes it, and its own commit as BASE"
            raise BadData(f"The patch does not apply to {onto} ({why_patch_failed(error)}); {advice}.") from None
        return tree_of(scratch, scratch.text("write-tree", variables=index), snapshots, present)


def why_patch_failed(error: GitFailed) -> str:
    """Say in a few words why `git apply` failed."""
    # The error reads `git apply failed (REASON); fix that and try again.`
    reason = str(error).partition("(")[2].rpartition(");")[0]
    reason = one_line(reason.replace("error: ", ""))
    if hunk := re.search(r"patch failed: (?P<path>.+?):(?P<line>\d+)", reason):
        return f"the hunk at line {hunk['line']} of {hunk['path']} does not fit"
    return reason


class _WithScratchObjects(Repository):
    """The user's repository, with its settings and objects, except that new objects are written to `folder`."""

    def __init__(self, repository: Repository, folder: Path) -> None:
        super().__init__(repository.root)
        (folder / "info").mkdir()
        (folder / "info/alternates").write_bytes(bytes(repository.path("objects")))
        self._wrapper.update_environment(GIT_OBJECT_DIRECTORY=str(folder))


def _with_full_ids(repository: Repository, patch: bytes, digits: int) -> bytes:
    """Spell out the ids of binary files. Without --binary a diff gives only a short id, and git needs the full one."""

    def in_full(short_id: bytes) -> bytes:
        if int(short_id, 16) == 0:
            return b"0" * digits
        full_id = repository.resolve(short_id.decode())
        return full_id.encode() if full_id else short_id

    return re.sub(_IDS_OF_A_BINARY_FILE, lambda ids: b"index %s..%s" % (in_full(ids[1]), in_full(ids[2])), patch)
