"""Choosing a test runner. Each has an adapter in its language's folder, which is imported only when it is needed.

A runner *claims* a test file if it takes itself for the right one. They are asked in the order of `RUNNER_NAMES`.
"""

from pathlib import Path

from spike.languages import LANGUAGES, language_of_runner
from spike.languages.runners.base import REPORT_PLACEHOLDER, Runner
from spike.model.errors import Usage
from spike.model.text import suggestion

RUNNER_NAMES = tuple(name for language in LANGUAGES for name in language.runners)
_LAST_RESORT = RUNNER_NAMES[-1]  # it takes any command that writes a report

# spike may itself be started by a test, and the project's runner must not take itself for a part of that run.
OUTER_RUN_VARIABLES = tuple(marker for language in LANGUAGES for marker in language.run_markers)


def runner_named(name: str) -> Runner:
    """Load the runner that the user, or a stored task, names."""
    if name not in RUNNER_NAMES:
        raise Usage(f"There is no runner {name!r}; {suggestion(name, RUNNER_NAMES)}")
    return language_of_runner(name).runner(name)


def detect_runner(root: Path, test_file: str, command: str | None) -> Runner:
    """Choose the runner for a test file: the first that claims it, unless the --command writes a report."""
    if command and REPORT_PLACEHOLDER in command:
        return runner_named(_LAST_RESORT)
    for name in RUNNER_NAMES:
        runner = runner_named(name)
        if runner.claims(root, test_file):
            return runner
    raise Usage(
        f"No runner is known for {test_file}; name one with --runner ({', '.join(RUNNER_NAMES[:-1])}), "
        f"or give a --command that writes JUnit XML to {REPORT_PLACEHOLDER}."
    )


def without_fail_fast(suite: str) -> str:
    """Rewrite a suite's command so that it goes on after a failure. It may call any runner, so each is asked."""
    for name in RUNNER_NAMES:
        suite = runner_named(name).without_fail_fast(suite)
    return suite
