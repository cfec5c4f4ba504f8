"""Finding production code that its name or place would pass off as tests or as documentation.

In each function, `files` are all the paths of the base, and `root` is a folder that holds them.
"""

import posixpath
import re
from pathlib import Path

from spike.languages import is_readable
from spike.languages.conventions import conventions_of, is_package, without_package_marker
from spike.languages.runners.base import Runner
from spike.languages.runners.run_setup import text_of
from spike.model.globs import compile_globs
from spike.model.paths import DOCS_FOLDERS, PRODUCTION, TEST, TEST_FOLDERS, PathKinds
from spike.model.task import Task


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


def misnamed_modules_in_use(root: Path, kinds: PathKinds, files: set[str]) -> list[str]:
    """List the modules that are only named like tests, as `ab_test.py` is, and that production code imports."""
    modules = _misnamed_modules(root, kinds, files)
    if not modules:
        return []
    languages = {conventions_of(module) for module in modules}
    code = [path for path in files if conventions_of(path) in languages and kinds.of(path) == PRODUCTION]
    return _imported(root, modules, by=code)


def doubtful_modules(task: Task, root: Path, files: set[str]) -> list[str]:
    """List the modules that count as tests by their names alone, but that the task's test imports.

    Edits to them are ignored, although they may be the very code that is to be fixed.
    """
    return _imported(root, _misnamed_modules(root, task.path_kinds(), files), by=task.test_files)


def _is_among_test_folders(path: str) -> bool:
    return any(part in TEST_FOLDERS for part in path.split("/"))


def _misnamed_modules(root: Path, kinds: PathKinds, files: set[str]) -> list[str]:
    """List the modules that count as tests by their name, but lie outside the test folders and hold no test."""
    modules = []
    for path in sorted(files):
        conventions = conventions_of(path)
        if not conventions.is_named_like_a_test_module(path) or kinds.of(path) != TEST:
            continue
        # If the file would count as a test under any other name too, it is its folder that makes it one.
        is_in_a_test_folder = kinds.of(str(Path(path).with_stem("any"))) == TEST
        if not is_in_a_test_folder and not conventions.holds_tests(text_of(root / path)):
            modules.append(path)
    return modules


def _imported(root: Path, modules: list[str], by: list[str]) -> list[str]:
    """Keep the modules that an import in any of the files `by` names."""
    names: set[str] = set()
    for conventions in {conventions_of(module) for module in modules}:
        for importer in by:
            names |= conventions.imported_names(text_of(root / importer))
    return [module for module in modules if Path(module).stem in names]
