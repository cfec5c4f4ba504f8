"""Telling which files hold tests, without running any."""

import re
from pathlib import Path

from spike.languages.conventions import conventions_of, declares_a_test, is_test_data_folder
from spike.languages.runners import RUNNER_NAMES, detect_runner, runner_named
from spike.languages.runners.base import Runner
from spike.languages.runners.run_setup import text_of
from spike.languages.syntax import syntax_or_default
from spike.model.errors import Usage
from spike.model.globs import compile_globs
from spike.model.paths import TEST_FOLDERS
from spike.task.settings import Settings

_PLACES_FOR_TESTS = (*TEST_FOLDERS, "spec")


def test_files_among(paths: list[str], files: Path, settings: Settings, before: Path | None = None) -> list[list[str]]:
    """Pick out the test files, and group them by runner and project, the largest group first.

    `files` is a folder that holds the `paths`, and `before` is one that holds the old code. A source file with tests
    among its code counts as a test file only if those tests differ between the two.
    """
    test_names = _names_of_test_files()
    groups: dict[tuple[str, str], list[str]] = {}
    for path in paths:
        if not _holds_tests(path, test_names, files, before):
            continue
        if runner := _runner_for(path, files, settings):
            project = runner.project_folder(files, path, files)
            groups.setdefault((runner.name, project), []).append(path)
    return sorted(groups.values(), key=len, reverse=True)


def files_with_doctests(paths: list[str], files: Path) -> list[str]:
    """Pick out the source files whose documentation has examples that a runner may run."""
    sources = [path for path in paths if syntax_or_default(path).has_doctests]
    return [path for path in sources if syntax_or_default(path).doctest_examples(text_of(files / path).encode())]


def _names_of_test_files() -> re.Pattern[str]:
    """Match the names that any runner takes for a test file's. Their globs for folders and snapshots are left out."""
    globs = []
    for name in RUNNER_NAMES:
        globs += [glob for glob in runner_named(name).layout.tests if "/" not in glob and "snap" not in glob]
    return compile_globs(globs)


def _holds_tests(path: str, test_names: re.Pattern[str], files: Path, before: Path | None) -> bool:
    *folders, name = path.split("/")
    if any(is_test_data_folder(folder) for folder in folders):
        return False
    if test_names.match(name):
        source = text_of(files / path)
        return declares_a_test(source) or conventions_of(path).is_test_by_its_name(source)
    is_placed_like_a_test = name.startswith("test.") or any(folder in _PLACES_FOR_TESTS for folder in folders)
    if is_placed_like_a_test or _has_changed_inline_tests(path, files, before):
        return declares_a_test(text_of(files / path))
    return False


def _has_changed_inline_tests(path: str, files: Path, before: Path | None) -> bool:
    syntax = syntax_or_default(path)
    if not syntax.has_inline_tests:
        return False
    old = text_of(before / path).encode() if before else None
    new = text_of(files / path).encode()
    return syntax.has_changed_inline_tests(old or None, new)


def _runner_for(path: str, files: Path, settings: Settings) -> Runner | None:
    """Find the runner that the settings name or that claims this file. Returns None if it cannot run such a file."""
    try:
        runner = runner_named(settings.runner) if settings.runner else detect_runner(files, path, settings.command)
    except Usage:
        return None
    takes_any_file = not runner.suffixes
    return runner if takes_any_file or path.endswith(runner.suffixes) else None
