"""Finding the runner's config that a reviewed change may keep, since it only says where the code lies.

Config is usually protected: a change is judged with it as it was before. But a change that moves `lib/` to `src/` has
to say so in the config, or its tests could not run.
"""

import posixpath
import re

from spike.git.objects import ObjectStore
from spike.languages.conventions import location_keys
from spike.model import sections
from spike.model.changes import Delta, protected_sections
from spike.model.paths import CONFIG, PRODUCTION
from spike.model.task import Task


def config_that_moves_with_the_code(store: ObjectStore, task: Task, tree: str) -> list[str]:
    """List the config files that differ only in the names of folders that gain or lose code, or are a new project's."""
    deltas = store.deltas(task.base, tree)
    kinds = task.path_kinds()
    folder_words = _words_of_moved_folders(task, deltas)
    config = [delta.path for delta in deltas if kinds.of(delta.path) == CONFIG or protected_sections(task, delta.path)]
    kept = []
    for path in config:
        old_words = _protected_words(task, path, store.read_file(task.base, path))
        new_words = _protected_words(task, path, store.read_file(tree, path))
        is_spikes_own = "spike" in path
        is_a_move = not is_spikes_own and _name_only_places(old_words ^ new_words, folder_words)
        if is_a_move or (path.startswith(task.folder + "/") and is_new_project(store, task)):
            kept.append(path)
    return kept


def is_new_project(store: ObjectStore, task: Task) -> bool:
    """Tell whether the base has nothing in the folder of the task's project."""
    return task.folder != "." and not store.entries(task.base, task.folder)


def _words_of_moved_folders(task: Task, deltas: list[Delta]) -> set[str]:
    """Collect the words in the paths of the folders that gain or lose a file of production code."""
    kinds = task.path_kinds()
    words: set[str] = set()
    for delta in deltas:
        is_added_or_deleted = delta.old is None or delta.new is None
        if is_added_or_deleted and kinds.of(delta.path) == PRODUCTION:
            words |= _words(posixpath.dirname(delta.path))
    return words


def _name_only_places(changed_words: set[str], folder_words: set[str]) -> bool:
    """Tell whether some of the words name a folder, and all others are keys under which a config lists folders."""
    return not changed_words.isdisjoint(folder_words) and changed_words <= folder_words.union(location_keys())


def _protected_words(task: Task, path: str, content: bytes | None) -> set[str]:
    """Collect the words of a file's protected sections, or of the whole file if all of it is protected."""
    if names := protected_sections(task, path):
        return _words(str(sections.split(path, content, names).inside))
    return _words((content or b"").decode(errors="replace"))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))
