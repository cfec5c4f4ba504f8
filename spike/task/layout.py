"""Working out a task's layout: the globs that say which files are protected, and which are production code.

A protected file is a test, its data or a runner's config. The tests are judged with such a file as it was on the base
(the code before the change), so that a change cannot pass by editing it.

Where a path matches several lists of globs, `config` wins over `source`, and `source` wins over `tests`.
"""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from spike.git.objects import ObjectStore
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
    reader_of,
    texts_in_packages,
)
from spike.task.settings import Settings
from spike.task.source_in_use import sources_in

# Names of folders that often hold tests, but not always: `spec`, `e2e`, `unit_tests` and so on.
_MAYBE_A_TEST_FOLDER = r"testing|specs?|e2e|t|unittests?|\w+[_-]tests?|tests?[_-]\w+"
# A line of .gitattributes such as `dist/*.js linguist-generated=true`. The group is its glob.
_MARKED_AS_GENERATED = r"(?m)^\s*([^#\s]\S*).*\slinguist-generated(?:=true)?(?!\S)"


def layout_from(settings: Settings, runner: Runner, root: Path, folder: str, test_file: str, files: set[str]) -> Layout:
    """Join the runner's usual layout, the user's globs, and what the project's files show.

    `root` is a folder that holds the base, and `files` are the paths of all its files. `folder` is the project's folder
    within it, such as `.` or `packages/api`. `test_file` is the file of the task's first test.
    """
    tests = [name + "/" for name in TEST_FOLDERS]
    tests += runner.layout.tests
    tests += [literal(test_folder) + "/" for test_folder in _other_test_folders(test_file, files)]

    config = list(runner.layout.config)
    config += [literal(path) for path in runner.configured_files(root, folder)]
    config += [OWN_CONFIG_FILE, *HOOK_SETTINGS, *(settings.protect or ())]

    # Some files are protected only in part, as the runner's section of `pyproject.toml` is.
    sections = {name: list(protected) for name, protected in runner.layout.sections.items()}
    sections.setdefault(SHARED_CONFIG_FILE, []).append(SHARED_CONFIG_SECTION)

    # These are production code, though they look like tests or docs. Listing them under `source` overrides their looks.
    misleadingly_named_code = libraries_named_test(runner, test_file, files)
    misleadingly_named_code += texts_in_packages(files)
    misleadingly_named_code += code_in_docs_folders(folder, test_file, files, tests)
    source = [*(settings.source or ()), *runner.layout.source, *map(literal, misleadingly_named_code)]
    # Modules such as `ab_test.py` can be found only by sorting the files with the globs that are known so far.
    kinds = PathKinds(
        pinned=[test_file], folder=folder, tests=regex_of(tests), config=regex_of(config), source=regex_of(source)
    )
    source += [literal(path) for path in misnamed_modules_in_use(reader_of(root), kinds, files, among=files)]

    generated = re.findall(_MARKED_AS_GENERATED, text_of(root / ".gitattributes"))
    return Layout(tests=tests, config=config, sections=sections, source=source, generated=generated)


def layout_with_new_code(task: Task, store: ObjectStore, tree: str) -> Layout:
    """Extend the task's layout to the production code that a reviewed `tree` adds under a name such as `ab_test.py`.

    A file of the base keeps its kind, so a change cannot take away its protection by importing it.
    """
    files = set(store.entries(tree))
    added = files - store.entries(task.base).keys()
    code = misnamed_modules_in_use(partial(sources_in, store, tree), task.path_kinds(), files, among=added)
    return replace(task.layout, source=[*task.layout.source, *map(literal, code)])


def layout_protecting(task: Task, scripts: list[str], suite_tests: Iterable[str]) -> Layout:
    """Extend the task's layout to protect these scripts, and the further test files that the suite's run revealed.

    `scripts` run the tests or checks. `suite_tests` are the ids of the suite's tests. Their files may have names of the
    project's own choosing, which no usual glob matches.
    """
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
    """List the files that hold these tests. Doctests are left out, since their files are production code."""
    return sorted(files_of(test for test in tests if not is_named_like_a_doctest(test)))
