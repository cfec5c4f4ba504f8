"""One adapter a test runner, each imported only when it is needed."""

import importlib
from pathlib import Path
from typing import cast

from spike.model.errors import Usage
from spike.model.text import suggestion
from spike.runners.base import Runner

# Each is a module here. They are asked to claim a test file in this order.
RUNNER_NAMES = ("pytest", "unittest", "node", "jest", "vitest", "go", "cargo", "junit")


def runner_named(name: str) -> Runner:
    if name not in RUNNER_NAMES:
        raise Usage(f"There is no runner {name!r}; {suggestion(name, RUNNER_NAMES)}")
    return cast(Runner, importlib.import_module(f"{__name__}.{name}").RUNNER)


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
