"""`changes.json` and `sources/`: the changed files, with the contents that the rules read.

A tree is a git tree, and the base is the tree before the change. The pinned tests are those that the change must turn
green. A submission is the judged tree together with how it differs from the base.
"""

from collections.abc import Iterable, Mapping
from dataclasses import field, replace

from spike.git.added_lines import with_added_lines
from spike.git.objects import ObjectStore
from spike.languages import is_readable
from spike.model import limits
from spike.model.changes import Change, Delta, classify, protected_sections
from spike.model.frozen import frozen
from spike.model.paths import PRODUCTION
from spike.model.records import Record
from spike.model.submission import Submission
from spike.model.task import Task
from spike.task.source_in_use import changed_source_in_use
from spike.task.visible_edits import opened_data, visible_edits

_IN_USE_SINCE = 4  # the version of the rules from which `changes.json` says which files are in use
_VISIBLE_SINCE = 6  # and that from which it says which edits the program can see


@frozen
class ChangeList:
    """The content of `changes.json`. It names contents by their git blob ids, under which `sources/` holds them."""

    pinned_test: str  # the blob of the task's first test file; empty if the tree lacks it
    deltas: list[Delta]
    other_pinned_tests: list[str] = field(default_factory=list)  # the same for its other test files
    in_use: list[str] = field(default_factory=list)  # changed files that look like no code, but that the project loads
    # For each edit that looks like no code, but that the program or its users can see, a clause that says how.
    visible: dict[str, str] = field(default_factory=dict)


def read_changes(
    store: ObjectStore, task: Task, tree: str, most: int | None = None
) -> tuple[ChangeList, dict[str, bytes]]:
    """List how `tree` differs from the base, and read both sides of each changed file that a rule looks at.

    The contents are returned by blob id. With `most`, the smallest are read first, up to that many bytes of code and
    as many of data. The task's own test files are read all the same, and no unchanged file is.
    """
    deltas = store.deltas(task.base, tree)
    pinned_blobs = _pinned_blobs(store, task, tree)
    own_deltas = [delta for delta in deltas if not delta.path.startswith(task.bumped_submodules)]
    code_blobs = _blobs_of(delta for delta in own_deltas if _is_read_as_code(task, delta.path))
    data_blobs = set(_blobs_of(own_deltas[: limits.DATA_FILES])) - set(code_blobs)

    data = store.read_blobs(data_blobs, limits.ANALYSED_DATA_BYTES, most)
    sources = store.read_blobs([*code_blobs, *filter(None, pinned_blobs)], limits.ANALYSED_SOURCE_BYTES, most)
    if most:
        test_blobs = _blobs_of(delta for delta in deltas if delta.path in task.test_files)
        sources |= store.read_blobs(test_blobs, limits.ANALYSED_SOURCE_BYTES)
    text_data = {blob: content for blob, content in data.items() if b"\0" not in content}
    in_use = []
    if task.rules_version >= _IN_USE_SINCE and not most:
        in_use = changed_source_in_use(store, task, tree, own_deltas)
    visible = {}
    if task.rules_version >= _VISIBLE_SINCE and not most:
        data_in_use = opened_data(store, task, tree, own_deltas)
        visible = data_in_use | visible_edits(store, task, tree, own_deltas, in_use)
        in_use = sorted([*in_use, *data_in_use])
    return ChangeList(pinned_blobs[0], deltas, pinned_blobs[1:], in_use, visible), sources | text_data


def submission_of(
    task: Task, pin_id: str, tree: str, listed: ChangeList, sources: Mapping[str, bytes], records: Iterable[Record]
) -> Submission:
    """Make the submission from its changed files, whether `read_changes` gave them or a bundle did."""
    classified = classify(task, listed.deltas, sources, records)
    changes = with_added_lines([_as_listed(change, listed) for change in classified])
    pinned_blobs = (listed.pinned_test, *listed.other_pinned_tests)
    pinned_sources = {
        path: sources[blob] for path, blob in zip(task.test_files, pinned_blobs, strict=False) if blob in sources
    }
    return Submission(pin_id, tree, listed.deltas, changes, pinned_sources)


def _as_listed(change: Change, listed: ChangeList) -> Change:
    """Add what only the whole trees could show."""
    if change.path in listed.in_use:
        change = replace(change, kind=PRODUCTION, is_in_use=True)
    return replace(change, why_visible=listed.visible.get(change.path, ""))


def _pinned_blobs(store: ObjectStore, task: Task, tree: str) -> list[str]:
    """List the blob of each of the task's test files, with an empty id for a missing one, or if there are none."""
    tree_with_tests = task.base if task.pins_tests else tree
    entries = store.entries(tree_with_tests, task.test_file, *task.test_files)
    blobs = [entries[path].blob if path in entries else "" for path in task.test_files]
    return blobs or [""]


def _is_read_as_code(task: Task, path: str) -> bool:
    return path in task.test_files or is_readable(path) or bool(protected_sections(task, path))


def _blobs_of(deltas: Iterable[Delta]) -> list[str]:
    return [entry.blob for delta in deltas for entry in (delta.old, delta.new) if entry]
