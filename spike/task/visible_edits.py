"""Finding the edits that look like no code, but that the program or its users can see.

That takes the whole of both trees, which the rules do not have. So it is worked out beforehand, and stored.
"""

from collections.abc import Collection, Iterator

from spike.git.objects import ObjectStore
from spike.languages.conventions import is_dependency_file, is_source
from spike.languages.distribution import changed_offers
from spike.languages.opened_files import opened_by
from spike.languages.tree import Tree
from spike.languages.visibility.base import FileEdit
from spike.languages.visibility.reasons import why_visible
from spike.languages.visibility.version_files import is_a_version_file, why_computed_with
from spike.model.changes import EXECUTABLE, SYMLINK, Delta
from spike.model.task import Task
from spike.task.source_in_use import is_set_aside, loaders_in, tree_of


def visible_edits(
    store: ObjectStore, task: Task, tree: str, deltas: list[Delta], in_use: Collection[str]
) -> dict[str, str]:
    """Give a clause for each such file, by its path. `in_use` is the source that is loaded in spite of its looks."""
    before = tree_of(store, task, task.base, in_use)
    after = tree_of(store, task, tree, in_use)
    visible: dict[str, str] = {}
    for path, why in changed_offers({delta.path for delta in deltas}, before, after):
        visible.setdefault(path, why)
    for path, why in _edits_of_source(deltas, before, after):
        visible.setdefault(path, why)
    return dict(sorted(visible.items()))


def opened_data(store: ObjectStore, task: Task, tree: str, deltas: list[Delta]) -> dict[str, str]:
    """Give a clause for each changed file that looks like a doc or a tool's config, but that the program reads."""
    kinds = task.path_kinds()
    suspects = [delta for delta in deltas if is_set_aside(delta.path, kinds) and not is_source(delta.path)]
    suspects = [delta for delta in suspects if not is_dependency_file(delta.path)]
    present = [delta.path for delta in suspects if delta.new]
    deleted = [delta.path for delta in suspects if not delta.new]
    opened = opened_by(loaders_in(tree_of(store, task, task.base)), deleted) if deleted else {}
    reasons = {path: f"{place} reads it" for path, place in opened.items()}
    return reasons | dict(_read_by_the_program(present, tree_of(store, task, tree))) if present else reasons


def _read_by_the_program(paths: list[str], tree: Tree) -> Iterator[tuple[str, str]]:
    loaders = loaders_in(tree)
    for path, place in opened_by(loaders, paths).items():
        if not is_a_version_file(path):
            yield path, f"{place} reads it"
        elif why := why_computed_with(path, loaders, tree):
            yield path, why


def _edits_of_source(deltas: list[Delta], before: Tree, after: Tree) -> Iterator[tuple[str, str]]:
    for delta in deltas:
        if not (delta.new and is_source(delta.path) and after.is_program(delta.path)):
            continue
        if SYMLINK in (delta.new.mode, delta.old and delta.old.mode):
            continue
        edit = FileEdit(delta.path, before.content(delta.moved_from or delta.path), after.content(delta.path))
        if delta.old and delta.old.mode == EXECUTABLE != delta.new.mode and edit.new.startswith(b"#!"):
            yield delta.path, "it can no longer be started, since it is not executable"
        elif edit.old != edit.new and (why := why_visible(edit, before, after)):
            yield delta.path, why
