"""Runner config that a reviewed change may keep, since it only says where the code now lies."""

import re

from spike.git.objects import ObjectStore
from spike.model import sections
from spike.model.changes import protected_sections
from spike.model.paths import CONFIG, PRODUCTION
from spike.model.task import Task

_PLACES = {"pythonpath", "testpaths", "roots", "rootDir", "modulePaths", "pytest", "tool", "ini_options"}


def config_that_moves_with_the_code(store: ObjectStore, task: Task, tree: str) -> list[str]:
    """Files that differ only in the names of folders that gain or lose code, and all those of a new project."""
    deltas, kinds, found = store.deltas(task.base, tree), task.path_kinds(), []
    moved = (each.path for each in deltas if kinds.of(each.path) == PRODUCTION and not (each.old and each.new))
    folders = {word for path in moved for word in re.findall(r"\w+", path.rpartition("/")[0])}
    for path in (each.path for each in deltas if kinds.of(each.path) == CONFIG or protected_sections(task, each.path)):
        old, new = (_words(task, path, store.read_file(each, path)) for each in (task.base, tree))
        is_a_move = (old ^ new) & folders and (old ^ new) <= folders | _PLACES and "spike" not in path
        if is_a_move or (is_new_project(store, task) and path.startswith(task.folder + "/")):
            found.append(path)
    return found


def is_new_project(store: ObjectStore, task: Task) -> bool:
    return task.folder != "." and not store.entries(task.base, task.folder)


def _words(task: Task, path: str, content: bytes | None) -> set[str]:
    names = protected_sections(task, path)
    protected = str(sections.split(path, content, names)[0]) if names else (content or b"").decode(errors="replace")
    return set(re.findall(r"\w+", protected))
