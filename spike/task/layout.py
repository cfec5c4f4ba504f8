"""Working out which files a task protects, and which it takes for production code."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from spike.languages.conventions import conventions_of, conventions_of_runner
from spike.languages.runners.base import Runner
from spike.languages.runners.run_setup import text_of
from spike.languages.test_names import is_named_like_a_doctest
from spike.model.globs import literal, regex_of
from spike.model.paths import (
    HOOK_SETTINGS,
    OWN_CONFIG_FILE,
    PRODUCTION,
    SHARED_CONFIG_FILE,
    SHARED_CONFIG_SECTION,
    TEST_FOLDERS,
    PathKinds,
)
from spike.model.task import Layout, Task
from spike.model.test_id import files_of
from spike.task.misleading_names import (
    code_in_docs_folders,
    libraries_named_test,
    misnamed_modules_in_use,
    texts_in_packages,
)
from spike.task.settings import Settings

# Names of folders that often hold tests, but not always: `spec`, `e2e`, `unit_tests` and so on.
_MAYBE_A_TEST_FOLDER = r"testing|specs?|e2e|t|unittests?|\w+[_-]tests?|tests?[_-]\w+"
# A line of .gitattributes such as `dist/*.js linguist-generated=true`. The group is its glob.
_MARKED_AS_GENERATED = r"(?m)^\s*([^#\s]\S*).*\slinguist-generated(?:=true)?(?!\S)"


def layout_from(settings: Settings, runner: Runner, root: Path, folder: str, test_file: str, files: set[str]) -> Layout:
    """Join the runner's usual layout, the user's globs, and what the project's files show.

    `root` holds the base, `files` are all its paths, and `folder` is the project's.
    """
    tests = [name + "/" for name in TEST_FOLDERS]
    tests += runner.layout.tests
    tests += [literal(test_folder) + "/" for test_folder in _other_test_folders(test_file, files)]

    config = list(runner.layout.config)
    config += [literal(path) for path in runner.configured_files(root, folder)]
    config += [OWN_CONFIG_FILE, *HOOK_SETTINGS, *(settings.protect or ())]

    sections = {name: list(protected) for name, protected in runner.layout.sections.items()}
    sections.setdefault(SHARED_CONFIG_FILE, []).append(SHARED_CONFIG_SECTION)

    misleading = libraries_named_test(runner, test_file, files)
    misleading += texts_in_packages(files)
    misleading += code_in_docs_folders(folder, test_file, files, tests)
    source = [*(settings.source or ()), *runner.layout.source, *map(literal, misleading)]
    kinds = PathKinds([test_file], folder, regex_of(tests), regex_of(config), regex_of(source))
    source += [literal(path) for path in misnamed_modules_in_use(root, kinds, files)]

    generated = re.findall(_MARKED_AS_GENERATED, text_of(root / ".gitattributes"))
    return Layout(tests=tests, config=config, sections=sections, source=source, generated=generated)


def with_protected(task: Task, scripts: list[str], suite_tests: Iterable[str]) -> Layout:
    """Add these scripts to the task's layout, and the suite's test files that have names of the project's choosing."""
    kinds = task.path_kinds()
    conventions = conventions_of_runner(task.runner)
    suffix = Path(task.test_file).suffix
    tests = list(task.layout.tests)
    for path in _files_with_test_functions(suite_tests):
        is_named_for_tests = conventions.may_be_a_test_file(posixpath.basename(path))
        if is_named_for_tests and path.endswith(suffix) and kinds.of(path) == PRODUCTION:
            tests.append(literal(path))
    config = [*task.layout.config, *map(literal, scripts)]
    return replace(task.layout, tests=tests, config=config)


def _other_test_folders(test_file: str, files: set[str]) -> list[str]:
    """List the folders above the test that are for tests alone, although they are not called `tests`."""
    conventions = conventions_of(test_file)
    candidates = [str(parent) for parent in Path(test_file).parents if re.fullmatch(_MAYBE_A_TEST_FOLDER, parent.name)]
    return [folder for folder in candidates if conventions.holds_only_tests(folder, files)]


def _files_with_test_functions(tests: Iterable[str]) -> list[str]:
    """List the files of these tests, but for doctests."""
    return sorted(files_of(test for test in tests if not is_named_like_a_doctest(test)))
