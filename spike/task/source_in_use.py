"""Finding the changed source files that look like docs, examples or a tool's config, but that the project loads.

Such a file is judged like any other code. One that nothing loads cannot change what the program does.
"""

import posixpath
import re
from collections.abc import Collection

from spike.git.objects import ObjectStore
from spike.languages.conventions import is_dependency_file, is_no_code, is_package, is_source
from spike.languages.distribution import entry_files
from spike.languages.loading import loaded_by
from spike.languages.opened_files import opened_by
from spike.languages.tree import Tree
from spike.model import limits
from spike.model.changes import Delta
from spike.model.globs import compile_globs, literal
from spike.model.paths import DOCS, PRODUCTION, PathKinds
from spike.model.task import Task

_MAINTAINS_THE_PROJECT = re.compile(
    r"^(?:(?:packages|libs|apps|crates)/[^/]+/)?(?:scripts?|tools|hack|misc|xtask|tasks)(?:/|\.\w+$)|\.config\.\w+$"
)


def changed_source_in_use(store: ObjectStore, task: Task, tree: str, deltas: list[Delta]) -> list[str]:
    """List the changed files whose looks would excuse them, although the base or the changed `tree` loads them."""
    kinds = task.path_kinds()
    suspects = {delta.path for delta in deltas if is_source(delta.path) and is_set_aside(delta.path, kinds)}
    in_use: set[str] = set()
    for side in (tree, task.base):
        if suspects - in_use:
            files = tree_of(store, task, side)
            named = entry_files(suspects, files) | opened_by(loaders_in(files), suspects).keys()
            in_use |= _source_in_use(task, files.texts([path for path in files.paths if is_source(path)]), named)
    return sorted(suspects & in_use)


def tree_of(store: ObjectStore, task: Task, tree: str, in_use: Collection[str] = ()) -> Tree:
    """Open a tree for reading. Its program is the production code that is not set aside, and what is `in_use`."""
    entries = store.entries(tree)
    kinds = task.path_kinds()

    def read(paths: Collection[str]) -> dict[str, bytes]:
        contents = store.read_blobs([entries[path].blob for path in paths], limits.ANALYSED_SOURCE_BYTES)
        return {path: contents.get(entries[path].blob, b"") for path in paths}

    def is_program(path: str) -> bool:
        return path in in_use or (kinds.of(path) == PRODUCTION and not is_set_aside(path, kinds))

    return Tree(entries, read, is_program)


def loaders_in(tree: Tree) -> dict[str, str]:
    """Read the program's source, without the scripts that maintain the project and so may open any of its files."""
    return {path: source for path, source in tree.program.items() if not _MAINTAINS_THE_PROJECT.search(path)}


def sources_in(store: ObjectStore, tree: str, paths: Collection[str] | None = None) -> dict[str, str]:
    """Read the tree's source files by their paths: all of them, or those among `paths`."""
    entries = store.entries(tree)
    blobs = {path: entries[path].blob for path in (entries if paths is None else paths) if is_source(path)}
    contents = store.read_blobs(blobs.values(), limits.ANALYSED_SOURCE_BYTES)
    return {path: contents.get(blob, b"").decode("utf-8-sig", errors="replace") for path, blob in blobs.items()}


def _source_in_use(task: Task, sources: dict[str, str], named: set[str]) -> set[str]:
    """Find the files that look like no code, but that the code or the tests load.

    `sources` holds all source files. Those that are `named` are loaded by their paths, or through a manifest.
    """
    kinds = task.path_kinds()
    suspects = {path for path in sources if is_set_aside(path, kinds)}
    evident = _named_by_the_user(task, suspects) | (named & suspects)
    evident |= {path for path in suspects if _lies_among_modules(path, sources, kinds)}
    loaders = (sources.keys() - suspects) | evident
    return evident | loaded_by(loaders, suspects - evident, sources, lambda path: is_set_aside(path, kinds))


def _named_by_the_user(task: Task, paths: set[str]) -> set[str]:
    """Keep the paths that `--source` matches. The files that spike itself adds to that list stand there literally."""
    source = compile_globs(task.layout.source)
    return {path for path in paths if source.match(path) and literal(path) not in task.layout.source}


def is_set_aside(path: str, kinds: PathKinds) -> bool:
    """Tell whether the name or the folder of a file says that it is no part of the program."""
    kind = kinds.of(path)
    return kind == DOCS or (kind == PRODUCTION and (is_no_code(path) or is_dependency_file(path)))


def _lies_among_modules(path: str, files: Collection[str], kinds: PathKinds) -> bool:
    """Tell whether a file such as `app/setup.py` is in one of the program's packages, from which others may import."""
    folder = posixpath.dirname(path)
    return is_package(folder, files) and not is_set_aside(f"{folder}/any", kinds)
