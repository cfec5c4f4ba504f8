"""Telling a review's tests that fail from those that this machine cannot run, for want of a package.

`room` is a fresh copy of the project in which tests run, and `tree` is the id of the change's git tree.
"""

import re

from spike.languages.errors import missing_module
from spike.languages.runners.base import SUITE
from spike.languages.toolchains import toolchains_of
from spike.model.errors import CannotRun
from spike.model.runs import Results
from spike.model.text import one_line
from spike.room.request import RunRequest
from spike.room.room import Room

_START_OF_A_PACKAGE_NAME = (
    r"[@\w]"  # a package's name begins like `yaml` or `@scope/a`, and a path like `./helper` does not
)


def require_packages(room: Room, tree: str, before: Results, after: Results) -> None:
    """Raise CannotRun if the tests do not load since a package is missing, which says nothing about the change.

    `before` and `after` are the results of the change's tests on the base and on the changed `tree`.
    """
    if not before.load_errors:
        return
    needed_by = _missing_modules(after)
    if not needed_by:
        return
    uninstalled = _uninstalled(room, tree, set(needed_by), after)
    if uninstalled:
        module = min(uninstalled)
        test_file = needed_by[module]
        option = toolchains_of(room.task.runner).choosing_option
        or_choose = f", or choose another {option}" if option else ""
        raise CannotRun(
            f"{test_file} needs {module}, which {room.program} does not have "
            f"({one_line(after.load_errors[test_file])}); "
            f"install the project and its packages{or_choose}."
        )


def _uninstalled(room: Room, tree: str, missing: set[str], after: Results) -> set[str]:
    """Keep those of the missing modules that the machine should provide, rather than the change."""
    in_the_project = _stems_in(room, tree)
    foreign = {
        name for name in missing if re.match(_START_OF_A_PACKAGE_NAME, name) and _stem(name) not in in_the_project
    }
    if foreign and not after.passed():
        return foreign
    if room.task.options.no_suite:
        return set()
    # It may be the project itself that is not installed or built. Then the base's own tests miss it too.
    baseline = room.run_tests(RunRequest("baseline", room.task.base, SUITE)).results
    always_missing = missing.intersection(_missing_modules(baseline))
    if baseline.passed():
        # Old tests may also be waiting for a part of the project that nobody has written.
        return always_missing & (in_the_project | foreign)
    return always_missing


def _missing_modules(results: Results) -> dict[str, str]:
    """Map each module that could not be imported to a test file that needs it."""
    needed_by = {}
    for test_file, error in results.load_errors.items():
        if module := missing_module(error):
            needed_by[module] = test_file
    return needed_by


def _stems_in(room: Room, tree: str) -> set[str]:
    """Collect the names of all files and folders, in the base and in `tree`, each up to its first dot."""
    stems: set[str] = set()
    for path in {*room.store.entries(room.task.base), *room.store.entries(tree)}:
        stems.update(_stem(part) for part in path.split("/"))
    return stems


def _stem(name: str) -> str:
    return name.partition(".")[0]
