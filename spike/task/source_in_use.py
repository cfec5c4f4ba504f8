"""Finding the changed source files that look like docs, examples or a tool's config, but that the project loads.

Such a file is judged like any other code. One that nothing loads cannot change what the program does.
"""

import posixpath
from collections.abc import Collection

from spike.git.objects import ObjectStore
from spike.languages.conventions import is_dependency_file, is_no_code, is_package, is_source
from spike.languages.loading import loaded_by
from spike.model import limits
from spike.model.changes import Delta
from spike.model.globs import compile_globs, literal
from spike.model.paths import DOCS, PRODUCTION, PathKinds
from spike.model.task import Task


def changed_source_in_use(store: ObjectStore, task: Task, tree: str, deltas: list[Delta]) -> list[str]:
    """List the changed files whose looks would excuse them, although the base or the changed `tree` loads them."""
    kinds = task.path_kinds()
    suspects = {delta.path for delta in deltas if is_source(delta.path) and _is_set_aside(delta.path, kinds)}
    in_use: set[str] = set()
    for side in (tree, task.base):
        if suspects - in_use:
            in_use |= _source_in_use(task, sources_in(store, side))
    return sorted(suspects & in_use)


def sources_in(store: ObjectStore, tree: str, paths: Collection[str] | None = None) -> dict[str, str]:
    """Read the tree's source files by their paths: all of them, or those among `paths`."""
    entries = store.entries(tree)
    blobs = {path: entries[path].blob for path in (entries if paths is None else paths) if is_source(path)}
    contents = store.read_blobs(blobs.values(), limits.ANALYSED_SOURCE_BYTES)
    return {path: contents.get(blob, b"").decode("utf-8-sig", errors="replace") for path, blob in blobs.items()}


def _source_in_use(task: Task, sources: dict[str, str]) -> set[str]:
    """Find the files that look like no code, but that the code or the tests load. `sources` holds all source files."""
    kinds = task.path_kinds()
    suspects = {path for path in sources if _is_set_aside(path, kinds)}
    evident = _named_by_the_user(task, suspects)
    evident |= {path for path in suspects if _lies_among_modules(path, sources, kinds)}
    loaders = (sources.keys() - suspects) | evident
    return evident | loaded_by(loaders, suspects - evident, sources, lambda path: _is_set_aside(path, kinds))


def _named_by_the_user(task: Task, paths: set[str]) -> set[str]:
    """Keep the paths that `--source` matches. The files that spike itself adds to that list stand there literally."""
    source = compile_globs(task.layout.source)
    return {path for path in paths if source.match(path) and literal(path) not in task.layout.source}


def _is_set_aside(path: str, kinds: PathKinds) -> bool:
    """Tell whether the name or the folder of a file says that it is no part of the program."""
    kind = kinds.of(path)
    return kind == DOCS or (kind == PRODUCTION and (is_no_code(path) or is_dependency_file(path)))


def _lies_among_modules(path: str, files: Collection[str], kinds: PathKinds) -> bool:
    """Tell whether a file such as `app/setup.py` is in one of the program's packages, from which others may import."""
    folder = posixpath.dirname(path)
    return is_package(folder, files) and not _is_set_aside(f"{folder}/any", kinds)
