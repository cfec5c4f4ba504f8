"""The trees that a clean room holds: the base and the change, each with the tests of one or the other.

A clean room is a fresh copy of the project in which tests run, and the base is the code before the change. A protected
file is a test, its data or a runner's config; "as pinned" means as the base has it. The trees are git trees, given and
returned by id.
"""

from collections.abc import Mapping

from spike.git.objects import ObjectStore
from spike.git.tree_editing import EMPTY_TREE
from spike.languages import LANGUAGES
from spike.languages.conventions import is_fixture_file
from spike.languages.syntax import syntax_or_default
from spike.languages.test_names import is_doctest
from spike.model import sections
from spike.model.changes import SYMLINK, Delta, Entry, protected_sections
from spike.model.frozen import frozen
from spike.model.paths import PRODUCTION, PROTECTED, TEST, folders_above
from spike.model.submission import Submission
from spike.model.task import Task

_REGULAR_FILE = "100644"  # its mode in a tree


@frozen
class FullTree:
    """A tree with the ignored files added that a room holds beside it."""

    tree: str
    ignored_files: list[str]  # the paths that were added


def with_protected_as_pinned(store: ObjectStore, task: Task, submission: Submission) -> str:
    """Make the submitted tree with every protected file and section as the base has it."""
    return store.edited(submission.tree, edits_restoring_protected(store, task, submission.deltas))


def edits_restoring_protected(store: ObjectStore, task: Task, deltas: list[Delta]) -> dict[str, Entry | None]:
    """Work out the edits that undo every change to a protected file or section."""
    kinds = task.path_kinds()
    needed_to_build = _test_paths_needed_to_build(store, deltas)
    edits: dict[str, Entry | None] = {}
    for delta in deltas:
        if delta.path in task.moved_config:
            continue
        kind = kinds.of(delta.path)
        if kind in PROTECTED:
            must_stay = delta.old is None and delta.path.startswith(needed_to_build)
            if not must_stay:
                edits[delta.path] = delta.old
        elif kind == PRODUCTION and (section_names := protected_sections(task, delta.path)):
            edits[delta.path] = _with_pinned_sections(store, delta, section_names)
    return edits


def with_new_tests(store: ObjectStore, task: Task, onto: str) -> str:
    """Lay over a tree the tests that came with the change, if any did, and their helpers, fixtures and data."""
    change = task.tests_from
    if change is None:
        return onto
    kinds = task.path_kinds()
    edits: dict[str, Entry | None] = {}
    for delta in store.deltas(task.base, change):
        path = delta.path
        is_config_of_a_new_project = path in task.moved_config and not store.entries(task.base, task.folder)
        if kinds.of(path) == TEST or is_config_of_a_new_project:
            edits[path] = delta.new
        elif is_fixture_file(path) and delta.new and delta.new.mode != SYMLINK:
            edits[path] = _new_fixtures_with_old_hooks(store, delta, task.base, change)
        elif onto == task.base and _holds_tests_among_the_code(task, delta):
            edits[path] = _with_tests_of(store, path, task.base, change)
    return store.edited(onto, edits)


def with_tests_among_the_code(store: ObjectStore, onto: str, tests_from: str, paths: list[str]) -> str:
    """Make a tree in which these files keep their code, and have the doctests and inline tests of another tree."""
    return store.edited(onto, {path: _with_tests_of(store, path, onto, tests_from) for path in paths})


def with_protected_as_submitted(store: ObjectStore, task: Task, deltas: list[Delta]) -> str:
    """Make the base with every protected file as the change has it."""
    kinds = task.path_kinds()
    edits = {
        delta.path: delta.new
        for delta in deltas
        if delta.path not in task.moved_config and kinds.of(delta.path) in PROTECTED
    }
    return store.edited(task.base, edits)


def with_ignored_files(store: ObjectStore, tree: str, *ignored_trees: str | None) -> FullTree:
    """Add the files of these other trees to a tree. Where two paths clash, the file of `tree` is kept."""
    additions = [other for other in ignored_trees if other and other != EMPTY_TREE]
    if not additions:
        return FullTree(tree, [])
    files = store.entries(tree).keys()
    folders = {folder for path in files for folder in folders_above(path)}
    ignored_files = {}
    for addition in additions:
        for path, entry in store.entries(addition).items():
            clashes = path in files or path in folders or not files.isdisjoint(folders_above(path))
            if not clashes:
                ignored_files[path] = entry
    return FullTree(store.edited(tree, ignored_files), list(ignored_files))


def with_files(store: ObjectStore, tree: str, files: Mapping[str, bytes]) -> str:
    """Make the tree with these files added or replaced."""
    return store.edited(tree, {path: _regular_file(store, content) for path, content in files.items()})


def _test_paths_needed_to_build(store: ObjectStore, deltas: list[Delta]) -> tuple[str, ...]:
    paths: list[str] = []
    for language in LANGUAGES:
        paths += language.toolchains.test_paths_needed_to_build(store, deltas)
    return tuple(paths)


def _new_fixtures_with_old_hooks(store: ObjectStore, delta: Delta, base: str, change: str) -> Entry:
    """Make a file such as `conftest.py` with the change's fixtures, but with the runner's hooks of the base."""
    old = store.read_file(base, delta.path)
    if not old and delta.moved_from:
        old = store.read_file(base, delta.moved_from)
    new = store.read_file(change, delta.path)
    return _regular_file(store, syntax_or_default(delta.path).with_old_hooks(old or b"", new or b""))


def _holds_tests_among_the_code(task: Task, delta: Delta) -> bool:
    """Tell whether some of the task's tests lie in this changed file of code or docs, and can be laid over the base."""
    if any(test.file == delta.path and is_doctest(test) for test in task.selectors):
        return True
    return bool(delta.old) and delta.path in task.test_files and syntax_or_default(delta.path).has_inline_tests


def _with_tests_of(store: ObjectStore, path: str, code_from: str, tests_from: str) -> Entry:
    """Make a file that holds both code and tests from the code of one tree and the tests of another."""
    source = store.read_file(code_from, path) or b""
    other = store.read_file(tests_from, path) or b""
    return _regular_file(store, syntax_or_default(path).with_tests_of(path, source, other))


def _with_pinned_sections(store: ObjectStore, delta: Delta, section_names: list[str]) -> Entry | None:
    """Make the changed file with these sections as they were."""
    entries = [entry for entry in (delta.old, delta.new) if entry]
    if any(entry.mode == SYMLINK for entry in entries):
        return delta.old  # a link could bring in any section
    blobs = store.read_blobs(entry.blob for entry in entries)
    old = blobs[delta.old.blob] if delta.old else None
    new = blobs[delta.new.blob] if delta.new else None
    content = sections.graft(delta.path, old, new, section_names)
    if content == new:
        return delta.new
    if content is None:
        return None
    return _regular_file(store, content)


def _regular_file(store: ObjectStore, content: bytes) -> Entry:
    return Entry(_REGULAR_FILE, store.write_blob(content))
