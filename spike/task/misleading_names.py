"""Finding production code that its name or place would pass off as tests or as documentation.

In each function, `files` are all the paths of the base, and `root` is a folder that holds them. Code that only
looks like an example or a tool's config is found for each change, in `source_in_use.py`.
"""

import posixpath
import re
from collections.abc import Callable, Collection
from pathlib import Path

from spike.languages import is_readable
from spike.languages.conventions import conventions_of, is_no_code, is_package, manifests, without_package_marker
from spike.languages.loading import loaded_by
from spike.languages.runners.base import Runner
from spike.languages.runners.run_setup import text_of
from spike.model.globs import compile_globs
from spike.model.paths import DOCS_FOLDERS, PRODUCTION, TEST, TEST_FOLDERS, PathKinds
from spike.model.task import Task

Reader = Callable[[Collection[str]], dict[str, str]]  # gives the text of each of these files, by its path


def libraries_named_test(runner: Runner, test_file: str, files: set[str]) -> list[str]:
    """List the subpackages called `test` that hold no tests, such as `django/test/`."""
    test_names = compile_globs(runner.layout.tests)
    libraries = []
    for marker in files:
        package = without_package_marker(marker)
        if package == marker or not package.endswith("/test"):
            continue
        parent = package.removesuffix("/test")
        if not is_package(parent, files) or _is_among_test_folders(parent):
            continue
        inside = [path for path in files if path.startswith(package + "/")]
        if not any(path == test_file or test_names.match(path) for path in inside):
            libraries.append(package + "/")
    return sorted(libraries)


def texts_in_packages(files: set[str]) -> list[str]:
    """List the Markdown files within a package. Such a file is data that the code reads, like a prompt or template."""
    texts = []
    for path in sorted(files):
        if not path.endswith(".md") or re.search(r"(?i)readme|changelog", path) or _is_among_test_folders(path):
            continue
        if any(is_package(str(folder), files) for folder in Path(path).parents):
            texts.append(path)
    return texts


def code_in_docs_folders(project: str, test_file: str, files: set[str], test_globs: list[str]) -> list[str]:
    """List the code in a `docs` folder that is a package or holds the task's test, and so is no documentation."""
    tests = compile_globs(test_globs)
    code = []
    for name in DOCS_FOLDERS:
        folder = posixpath.normpath(f"{project}/{name}")
        if is_package(folder, files) or test_file.startswith(folder + "/"):
            code += [path for path in files if path.startswith(folder + "/") and is_readable(path)]
    return [path for path in sorted(code) if not tests.match(path)]


def misnamed_modules_in_use(read: Reader, kinds: PathKinds, files: set[str], among: set[str]) -> list[str]:
    """List the files `among` these that only look like tests, and that production code loads.

    Examples are `ab_test.py` and `app/tests/rules.py`, if they hold no test.
    """
    modules = _misnamed_modules(read, kinds, files, among)
    if not modules:
        return []
    languages = {conventions_of(module) for module in modules}
    code = [path for path in files if conventions_of(path) in languages]
    sources = read([path for path in code if kinds.of(path) == PRODUCTION and not is_no_code(path)])
    names = {_misleading_name(module, kinds) for module in modules}
    loaders = [path for path, source in sources.items() if any(name in source for name in names)]
    # A file that serves the tests may load their helpers, which must stay protected.
    loaders = [path for path in loaders if not conventions_of(path).serves_tests(sources[path])]
    return _loaded(modules, loaders, sources | modules, kinds)


def doubtful_modules(task: Task, root: Path, files: set[str]) -> list[str]:
    """List the modules that count as tests by their names alone, but that the task's test imports.

    Edits to them are ignored, although they may be the very code that is to be fixed.
    """
    kinds = task.path_kinds()
    read = reader_of(root)
    outside_test_folders = {path for path in files if not _is_in_a_test_folder(path, kinds)}
    modules = _misnamed_modules(read, kinds, files, among=outside_test_folders)
    return _loaded(modules, task.test_files, read(task.test_files), kinds)


def reader_of(root: Path) -> Reader:
    """Make a reader of the files in a folder."""
    return lambda paths: {path: text_of(root / path) for path in paths}


def _is_among_test_folders(path: str) -> bool:
    return any(part in TEST_FOLDERS for part in path.split("/"))


def _is_in_a_test_folder(path: str, kinds: PathKinds) -> bool:
    """Tell whether a file would count as a test under any other name too."""
    return kinds.of(posixpath.join(posixpath.dirname(path), "any")) == TEST


def _outermost_test_path(path: str, kinds: PathKinds) -> str:
    """Give the outermost test folder above a file, or the file's own path if there is none."""
    while path and _is_in_a_test_folder(path, kinds):
        path = posixpath.dirname(path)
    return path


def _misleading_name(path: str, kinds: PathKinds) -> str:
    """Give the name that makes a file count as a test: `ab_test` for `ab_test.py`, and `tests` for `app/tests/a.py`."""
    return Path(_outermost_test_path(path, kinds)).stem


def _is_in_a_projects_tests(path: str, kinds: PathKinds, files: set[str]) -> bool:
    """Tell whether a file is in a test folder at the top of a project, as against one that lies among the code."""
    if not _is_in_a_test_folder(path, kinds):
        return False
    owner = posixpath.dirname(_outermost_test_path(path, kinds))
    return not owner or (any(f"{owner}/{name}" in files for name in manifests()) and not is_package(owner, files))


def _misnamed_modules(read: Reader, kinds: PathKinds, files: set[str], among: set[str]) -> dict[str, str]:
    """Read the source files that count as tests, but hold no test and lie outside the projects' own test folders."""
    paths = [path for path in among if is_readable(path) and kinds.of(path) == TEST]
    paths = [path for path in paths if not _is_in_a_projects_tests(path, kinds, files)]
    paths = [path for path in paths if conventions_of(path).module_path(path) is not None]
    sources = read(paths)
    return {path: source for path, source in sources.items() if source and not conventions_of(path).holds_tests(source)}


def _loaded(modules: Collection[str], loaders: list[str], sources: dict[str, str], kinds: PathKinds) -> list[str]:
    return sorted(loaded_by(loaders, modules, sources, lambda path: _is_in_a_test_folder(path, kinds)))
