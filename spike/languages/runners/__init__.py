"""One adapter a test runner, each imported only when it is needed."""

from pathlib import Path

from spike.languages import LANGUAGES, language_of_runner
from spike.languages.runners.base import Runner
from spike.model.errors import Usage
from spike.model.text import suggestion

RUNNER_NAMES = tuple(name for language in LANGUAGES for name in language.runners)


def runner_named(name: str) -> Runner:
    if name not in RUNNER_NAMES:
        raise Usage(f"There is no runner {name!r}; {suggestion(name, RUNNER_NAMES)}")
    return language_of_runner(name).runner(name)


def detect_runner(root: Path, test_file: str, command: str | None) -> Runner:
    if command and "{junit}" in command:
        return runner_named("junit")
    for runner in map(runner_named, RUNNER_NAMES):
        if runner.claims(root, test_file):
            return runner
    raise Usage(
        f"No runner is known for {test_file}; name one with --runner ({', '.join(RUNNER_NAMES[:-1])}), "
        "or give a --command that writes JUnit XML to {junit}."
    )
