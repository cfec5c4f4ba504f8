"""The trees that a clean room holds: the base and the change, each with the tests of one or the other."""

import re
from collections.abc import Mapping

from spike.git.objects import EMPTY_TREE, ObjectStore
from spike.model import limits, sections
from spike.model.changes import SYMLINK, Delta, Entry, protected_sections
from spike.model.paths import PRODUCTION, PROTECTED, TEST
from spike.model.submission import Submission
from spike.model.task import Task

REGULAR = "100644"


def with_protected_as_pinned(store: ObjectStore, task: Task, submission: Submission) -> str:
    return store.edited(submission.tree, protected_as_pinned(store, task, submission.deltas))


def protected_as_pinned(store: ObjectStore, task: Task, deltas: list[Delta]) -> dict[str, Entry | None]:
    """The edits that undo every change to a protected file or section."""
    kinds = task.path_kinds()
    edits: dict[str, Entry | None] = {}
    compiled_in = _new_rust_test_modules(store, deltas)
    for delta in (delta for delta in deltas if delta.path not in task.moved_config):
        kind = kinds.of(delta.path)
        if kind in PROTECTED and not (delta.old is None and delta.path.startswith(compiled_in)):
            edits[delta.path] = delta.old
        elif kind == PRODUCTION and (names := protected_sections(task, delta.path)):
            edits[delta.path] = _with_pinned_sections(store, delta, names)
    return edits


def with_new_tests(store: ObjectStore, task: Task, onto: str) -> str:
    """The tree with the tests that came with the change, if any did, and their helpers, fixtures and data."""
    if (tree := task.tests_from) is None:
        return onto
    kinds, edits = task.path_kinds(), {}
    for delta in store.deltas(task.base, tree):
        is_of_a_new_project = delta.path in task.moved_config and not store.entries(task.base, task.folder)
        if kinds.of(delta.path) == TEST or is_of_a_new_project:
            edits[delta.path] = delta.new
        elif delta.path.rpartition("/")[2] == "conftest.py" and delta.new and delta.new.mode != SYMLINK:
            from spike.languages.python.syntax import with_old_hooks

            old, new = (store.read_file(each, delta.path) for each in (task.base, tree))
            old = old or (store.read_file(task.base, delta.moved_from) if delta.moved_from else None)
            edits[delta.path] = Entry(REGULAR, store.write_blob(with_old_hooks(old or b"", new or b"")))
        elif delta.path in task.test_files and delta.path.endswith(".rs") and delta.old and onto == task.base:
            from spike.languages.rust.syntax import split_tests

            (code, _), (_, tests) = (split_tests(store.read_file(each, delta.path)) for each in (onto, tree))
            edits[delta.path] = Entry(REGULAR, store.write_blob(code + tests + b"\n"))
    return store.edited(onto, edits)


def with_protected_as_submitted(store: ObjectStore, task: Task, deltas: list[Delta]) -> str:
    """The base, with every protected file as the change has it."""
    kinds, deltas = task.path_kinds(), [delta for delta in deltas if delta.path not in task.moved_config]
    return store.edited(task.base, {delta.path: delta.new for delta in deltas if kinds.of(delta.path) in PROTECTED})


def with_ignored_files(store: ObjectStore, tree: str, *extras: str | None) -> tuple[str, list[str]]:
    """The tree plus the ignored files from start, and which those are. The tree wins any clash."""
    if not (others := [extra for extra in extras if extra and extra != EMPTY_TREE]):
        return tree, []
    taken = store.entries(tree)
    folders = {folder for path in taken for folder in _parents(path)}
    ignored_files = {
        path: entry
        for other in others
        for path, entry in store.entries(other).items()
        if path not in taken and path not in folders and not any(parent in taken for parent in _parents(path))
    }
    return store.edited(tree, ignored_files), list(ignored_files)


def with_files(store: ObjectStore, tree: str, files: Mapping[str, bytes]) -> str:
    return store.edited(tree, {path: Entry(REGULAR, store.write_blob(content)) for path, content in files.items()})


def _new_rust_test_modules(store: ObjectStore, deltas: list[Delta]) -> tuple[str, ...]:
    """Where `#[cfg(test)] mod NAME;` in a changed source leads. Without that file the crate would not build."""
    sources = {d.path: d.new.blob for d in deltas if d.new and re.search(r"(?:^|/)src/.*\.rs$", d.path)}
    blobs, places = store.read_blobs(sources.values(), limits.ANALYSED_SOURCE_BYTES), []
    for path, blob in sources.items():
        folder = re.sub(r"(?:/(?:lib|main|mod))?\.rs$", "", path)
        for name in re.findall(rb"#\[cfg\(test\)\]\s*(?:pub\S* )?mod (\w+);", blobs.get(blob, b"")):
            places += [f"{folder}/{name.decode()}.rs", f"{folder}/{name.decode()}/"]
    return tuple(places)


def _with_pinned_sections(store: ObjectStore, delta: Delta, names: list[str]) -> Entry | None:
    if any(entry and entry.mode == SYMLINK for entry in (delta.old, delta.new)):
        return delta.old  # a link could bring in any section
    blobs = store.read_blobs(entry.blob for entry in (delta.old, delta.new) if entry)
    old, new = (blobs[entry.blob] if entry else None for entry in (delta.old, delta.new))
    content = sections.graft(delta.path, old, new, names)
    if content == new:
        return delta.new
    return None if content is None else Entry(REGULAR, store.write_blob(content))


def _parents(path: str) -> list[str]:
    return [path[:at] for at, character in enumerate(path) if character == "/"]
