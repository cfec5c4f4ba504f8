"""`spike restore`, which puts files back as they were pinned, after saving the present state under a git ref.

Pinned means as they were at `spike start`. The protected files, which `--tests` restores alone, are the tests, their
data and the runner's config. A snapshot is a git tree of the user's files, kept in spike's own repository.
"""

import os
from collections.abc import Callable
from pathlib import Path

from spike.git.repository import Repository
from spike.model.changes import SYMLINK, Delta, Entry
from spike.model.errors import Usage
from spike.model.frozen import frozen
from spike.model.paths import TEST
from spike.model.records import Installed, Restored, read_chain
from spike.room.contents import edits_restoring_protected
from spike.session.state import Spike
from spike.system.files import files_under

_REGULAR = "100644"
_EXECUTABLE = "100755"

# For each path, git's mode of the file and its content, or None where there is no file.
Files = dict[str, tuple[str, bytes] | None]


@frozen
class Restoration:
    """What `spike restore` put back, and where the work is saved."""

    files: list[str]  # the paths that were rewritten or removed
    ref: str | None  # the git ref of the saved work; None when there was nothing to put back
    removed: list[str]  # those of the files that were new
    git_dir: str | None = None  # the repository that holds `ref`, if the project's own is read-only
    closed: bool = False  # the spike has its verdict, which this does not change


def restore(cwd: Path, tests_only: bool) -> Restoration:
    """Put every file back as it was at the start, or only the protected ones. HEAD, the branch and the index stay."""
    spike = Spike.latest(cwd)
    store = spike.store
    present = spike.snapshots.take(thorough=True)
    work = store.deltas(spike.task.base, present)
    restored = store.edited(present, _edits_that_undo(spike, work, tests_only))
    deltas = store.deltas(present, restored)  # in these, `old` is a file as it is now, and `new` as it will be
    if not deltas:
        return Restoration(files=[], ref=None, removed=[], closed=spike.closed)

    repository = Repository(spike.root)
    files = _files_at_stake(spike, deltas)
    message = f"Work saved by `spike restore` in spike {spike.task.id}"
    git_dir = None
    if os.access(repository.path("objects"), os.W_OK):
        ref = _save_in_repository(spike, repository, files, message)
    else:
        ref = _save_among_snapshots(spike, present, files, message)
        git_dir = str(store.git_dir)

    spike.snapshots.check_out(restored)
    if not spike.closed:
        spike.log.append(Restored(ref, tests_only))
    removed = [delta.path for delta in deltas if not delta.new]
    return Restoration([delta.path for delta in deltas], ref, removed, git_dir, closed=spike.closed)


def _edits_that_undo(spike: Spike, work: list[Delta], tests_only: bool) -> dict[str, Entry | None]:
    """Work out what each file is to become again. None stands for a file that is to be removed."""
    installed_blobs = _blobs_installed_by_spike(spike)
    if tests_only:
        edits = edits_restoring_protected(spike.store, spike.task, work)
    else:
        edits = {delta.path: delta.old for delta in work}
    kinds = spike.task.path_kinds()
    for delta in work:
        # With --tests, a test file that was added during the spike stays.
        is_new_test = tests_only and delta.old is None and kinds.of(delta.path) == TEST
        # Hooks that were installed during the spike stay installed.
        is_installed = delta.new is not None and installed_blobs.get(delta.path) == delta.new.blob
        if is_new_test or is_installed:
            edits.pop(delta.path, None)
    return edits


def _blobs_installed_by_spike(spike: Spike) -> dict[str, str | None]:
    """Map each file that `spike hooks` rewrote during the spike to the blob that it last wrote there."""
    records = read_chain(spike.log.freeze().content, spike.pin_id).records
    events = [record.event for record in records]
    return {event.path: event.after for event in events if isinstance(event, Installed)}


def _files_at_stake(spike: Spike, deltas: list[Delta]) -> Files:
    """Read every file that the restoring `deltas` would overwrite or remove.

    They are saved one by one, since `git add` passes over submodules, ignored files and assume-unchanged ones.
    """
    blobs = spike.store.read_blobs(delta.old.blob for delta in deltas if delta.old)
    files: Files = {}
    in_the_way = set()
    for delta in deltas:
        files[delta.path] = (delta.old.mode, blobs[delta.old.blob]) if delta.old else None
        if delta.new:
            in_the_way.update(_in_the_way_of(spike.root, delta.path))

    in_snapshot = {delta.path for delta in deltas if delta.old}
    for name in in_the_way - in_snapshot:
        path = spike.root / name
        if path.is_symlink():
            files[name] = (SYMLINK, os.fsencode(os.readlink(path)))
        elif path.is_file():
            mode = _EXECUTABLE if os.access(path, os.X_OK) else _REGULAR
            files[name] = (mode, path.read_bytes())
    return files


def _in_the_way_of(root: Path, name: str) -> list[str]:
    """List what writing this file would replace. That may be ignored by git, and so be in no snapshot."""
    folders_from_the_top = reversed(Path(name).parents[:-1])
    for path in (*folders_from_the_top, Path(name)):
        if (root / path).is_symlink() or not (root / path).is_dir():
            return [str(path)]
    # A folder stands where the file belongs.
    contents = [f"{name}/{file}" for file in files_under(root / name)]
    if any("/.git/" in file for file in contents):
        raise Usage(f"Restoring {name} would replace a repository, which cannot be saved; move that away first.")
    return contents


def _save_in_repository(spike: Spike, repository: Repository, files: Files, message: str) -> str:
    """Commit the working tree on top of HEAD but on no branch, and give the new ref."""
    tree = repository.tree_with(repository.working_tree(), files)
    ref = _unused_ref(spike, repository.git)
    commit = repository.commit_tree(tree, message, repository.head())
    repository.git("update-ref", ref, commit, "")
    return ref


def _save_among_snapshots(spike: Spike, present: str, files: Files, message: str) -> str:
    """Commit the present snapshot in spike's own store, and give the new ref."""
    store = spike.store
    entries: dict[str, Entry | None] = {}
    for path, file in files.items():
        if file is None:
            entries[path] = None
        else:
            mode, content = file
            entries[path] = Entry(mode, store.write_blob(content))
    ref = _unused_ref(spike, store.git)
    commit = store.commit(store.edited(present, entries), message)
    store.git("update-ref", ref, commit)
    return ref


def _unused_ref(spike: Spike, git: Callable[..., bytes]) -> str:
    prefix = f"refs/spike/{spike.task.id}/saved-"
    taken = git("for-each-ref", "--format=%(refname)", prefix + "*").decode().split()
    number = 1
    while f"{prefix}{number}" in taken:
        number += 1
    return f"{prefix}{number}"
