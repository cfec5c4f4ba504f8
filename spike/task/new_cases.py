"""Finding the data files that lie outside the tests' folders, and to which a reviewed change only adds cases."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from spike.checks.test_data import is_named_as_test_data
from spike.git.objects import ObjectStore
from spike.languages import is_readable
from spike.model.changes import Delta
from spike.model.globs import literal
from spike.model.paths import DOCS, PRODUCTION, TEST
from spike.model.task import Layout, Task


def layout_with_new_cases(task: Task, store: ObjectStore, tree: str) -> Layout:
    """Count such files among the tests, so that their new cases are run on the old code too.

    A file such as `fixtures/prices.txt` is the tests' own if a test names it or its folder, and no code does.
    """
    kinds = task.path_kinds()
    data = []
    for delta in store.deltas(task.base, tree):
        is_data = kinds.of(delta.path) in (PRODUCTION, DOCS) and not is_readable(delta.path)
        if is_data and is_named_as_test_data(delta.path) and _only_grows(store, task.base, tree, delta):
            path = PurePosixPath(delta.path)
            naming = store.files_with_words(tree, [name for name in (path.name, path.parent.name) if name])
            kinds_of_readers = {kinds.of(reader) for reader in naming if is_readable(reader)}
            if TEST in kinds_of_readers and PRODUCTION not in kinds_of_readers:
                data.append(delta.path)
    return replace(task.layout, tests=[*task.layout.tests, *map(literal, data)])


def _only_grows(store: ObjectStore, base: str, tree: str, delta: Delta) -> bool:
    """Tell whether a file still has all its words, in their order."""
    if delta.new is None:
        return False
    old_words = re.findall(rb"\w+", store.read_file(base, delta.path) or b"")
    remaining = iter(re.findall(rb"\w+", store.read_file(tree, delta.path) or b""))
    return all(word in remaining for word in old_words)
