"""The changed files, with the contents that the static rules read."""

from collections.abc import Iterable, Mapping
from dataclasses import field

from spike.git.objects import ObjectStore, with_added_lines
from spike.languages import is_readable
from spike.model import limits
from spike.model.changes import Delta, classify, protected_sections
from spike.model.frozen import frozen
from spike.model.records import Record
from spike.model.submission import Submission
from spike.model.task import Task


@frozen
class ChangeList:
    """`changes.json`. The contents that rules read are in `sources/`, by git blob id."""

    pinned_test: str
    deltas: list[Delta]
    other_pinned_tests: list[str] = field(default_factory=list)


def read_changes(
    store: ObjectStore, task: Task, tree: str, most: int | None = None
) -> tuple[ChangeList, dict[str, bytes]]:
    """With both sides of each changed file that a rule reads, by blob id. `most`: bytes in all, smallest first."""
    deltas = store.deltas(task.base, tree)
    entries = store.entries(task.base if task.pins_tests else tree, task.test_file, *task.test_files)
    pinned = [entries[path].blob if path in entries else "" for path in task.test_files] or [""]
    code = [d for d in deltas if d.path in task.test_files or is_readable(d.path) or protected_sections(task, d.path)]
    blobs, others = (
        [e.blob for d in each for e in (d.old, d.new) if e] for each in (code, deltas[: limits.DATA_FILES])
    )
    data = store.read_blobs(set(others) - set(blobs), limits.ANALYSED_DATA_BYTES, most)
    sources = store.read_blobs([*blobs, *filter(None, pinned)], limits.ANALYSED_SOURCE_BYTES, most)
    if most:
        own = (entry.blob for d in deltas if d.path in task.test_files for entry in (d.old, d.new) if entry)
        sources |= store.read_blobs(own, limits.ANALYSED_SOURCE_BYTES)
    listed = ChangeList(pinned[0], deltas, pinned[1:])
    return listed, sources | {blob: text for blob, text in data.items() if b"\0" not in text}


def submission_of(
    task: Task, pin_id: str, tree: str, listed: ChangeList, sources: Mapping[str, bytes], records: Iterable[Record]
) -> Submission:
    changes = with_added_lines(classify(task, listed.deltas, sources, records))
    blobs = zip(task.test_files, (listed.pinned_test, *listed.other_pinned_tests), strict=False)
    return Submission(pin_id, tree, listed.deltas, changes, {path: sources[b] for path, b in blobs if b in sources})
