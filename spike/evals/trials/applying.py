"""Applying a prediction as SWE-bench does: to the files without the test patch, by git or else by `patch`.

A prediction is a patch that a model wrote for a case. The test patch is the case's own, and adds the tests that must
pass. A tree is a git tree.
"""

import re
import shutil
from contextlib import suppress

from spike.git.command import GitFailed
from spike.git.objects import ObjectStore
from spike.git.revisions import why_patch_failed, write_out
from spike.model.errors import BadData, CannotRun
from spike.model.frozen import frozen
from spike.model.text import last_lines, listing, one_line
from spike.system.processes import run_unattended
from spike.system.scratch import scratch_folder

_PATCH_SECONDS = 120
_PATCH_OPTIONS = ("--batch", "--forward", "--fuzz=5", "-p1", "--no-backup-if-mismatch")
_CONTEXT_HUNK = rb"(?m)^\*{15}"  # each hunk of a context diff begins with a line of fifteen stars


class DoesNotApply(BadData):
    """Neither git nor `patch` can apply a prediction."""


@frozen
class ExactDiff:
    """A prediction as a diff that git applies cleanly, with notes on how it differs from the one that was given."""

    diff: bytes
    notes: list[str]


@frozen
class _PatchedTree:
    """A tree to which a prediction has been applied."""

    tree: str
    notes: list[str]  # on what it took to apply the patch


def as_an_exact_diff(
    store: ObjectStore, tree: str, patch: bytes, test_patch: bytes, test_files: list[str]
) -> ExactDiff:
    """Turn a prediction into a diff for `tree`, which already has the test patch.

    The prediction was written without that patch, so it is applied without it. Its edits to the tests' files are
    left out, since the benchmark overwrites those.
    """
    original = _with_patch_reverted(store, tree, test_patch)
    files_of_the_case = {*test_files, *(delta.path for delta in store.deltas(original, tree))}
    patched = _apply(store, original, patch)
    edits = {}
    overwritten = []
    for delta in store.deltas(original, patched.tree):
        if delta.path in files_of_the_case:
            overwritten.append(delta.path)
        else:
            edits[delta.path] = delta.new
    notes = list(patched.notes)
    if overwritten:
        notes.append(f"Its edits to {listing(sorted(overwritten))} were overwritten by the case's tests.")
    return ExactDiff(store.patch(tree, store.edited(tree, edits)), notes)


def _with_patch_reverted(store: ObjectStore, tree: str, test_patch: bytes) -> str:
    try:
        return store.patched(tree, test_patch, ["-R"])
    except GitFailed:  # the case's `files` have overwritten some of what the patch wrote
        return tree


def _apply(store: ObjectStore, tree: str, patch: bytes) -> _PatchedTree:
    """Try `git apply`, then a three-way merge, then the program `patch`."""
    try:
        return _PatchedTree(store.patched(tree, patch), notes=[])
    except GitFailed as error:
        why_git_failed = why_patch_failed(error)
    with suppress(GitFailed):
        return _PatchedTree(store.patched(tree, patch, ["--3way"]), ["It applied only by a three-way merge."])
    return _apply_with_fuzz(store, tree, patch, why_git_failed)


def _apply_with_fuzz(store: ObjectStore, tree: str, patch: bytes, why_git_failed: str) -> _PatchedTree:
    """Apply a patch with the program `patch`, which accepts context lines that do not match."""
    program = shutil.which("patch")
    if program is None:
        raise CannotRun(
            f"git cannot apply the patch ({why_git_failed}), and `patch` is not on PATH to try next; install it."
        )
    with scratch_folder() as scratch:
        folder = write_out(store, tree, scratch / "patched")
        (scratch / "patch").write_bytes(patch)
        # The diff's format is stated, since `patch` might otherwise take it for an `ed` script and run that.
        form = "--context" if re.search(_CONTEXT_HUNK, patch) else "--unified"
        command = [program, *_PATCH_OPTIONS, form, "-i", "../patch"]
        finished, output = run_unattended(command, folder, {"LC_ALL": "C"}, _PATCH_SECONDS)
        if finished.exit:
            why_patch_refused = one_line(last_lines(output.kept(), count=2))
            raise DoesNotApply(f"The patch does not apply: {why_git_failed}; nor with `patch`: {why_patch_refused}.")
        patched_files = ObjectStore(store.git_dir, folder)
        index = store.git_dir / "patched.index"
        patched_files.git("add", "-Af", index=index)
        return _PatchedTree(patched_files.write_tree(index), [_how_it_applied(output.kept(), why_git_failed)])


def _how_it_applied(patch_output: bytes, why_git_failed: str) -> str:
    fuzz = max((int(lines) for lines in re.findall(rb"with fuzz (\d+)", patch_output)), default=0)
    if fuzz:
        return f"It needed fuzz {fuzz}: some of its context does not match the files."
    return f"git refuses it ({why_git_failed}), but `patch` applies it."
