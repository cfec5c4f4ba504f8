"""Advice that several commands and reports give alike."""

import shlex

from spike.model.task import Task
from spike.model.text import listing, unbroken

EXPOSE_ADVICE = "start with --expose PATH for the file or folder that they need."
NEW_SPIKE_ADVICE = (
    "This spike is closed, so a mended change needs a new spike. `spike restore` puts the files back, and prints a "
    "command that returns your work. Run it, then `spike start` as before, and then that command."
)

_SHORT_COMMIT = 10  # digits
_MOST_TESTS_TO_NAME = 10  # or else their files are named, to keep the command short


def review_advice(task: Task) -> str:
    """Say how to judge the working tree by a timed spike's own base and tests, with no clock."""
    if task.commit is None:
        return "To have them judged, start a new spike."
    words = ["spike", "review", task.commit[:_SHORT_COMMIT]]
    for test in task.selectors if len(task.selectors) <= _MOST_TESTS_TO_NAME else task.test_files:
        words += ["--test", test]
    options = task.options
    if options.command:
        words += ["--runner", task.runner]
    if options.no_suite:
        words.append("--no-suite")
    if options.sandbox:
        words.append("--sandbox")
    advice = f"To judge them with no time limit, run `{_as_typed(words)}` in the repository's root"

    # The pin masks the paths and secrets in these, so they cannot be printed as they were given.
    commands = {"--command": options.command, "--build": options.build, "--suite": options.suite}
    if given := [flag for flag, command in commands.items() if command]:
        return f"{advice}, with the {listing(given)} that the spike had."
    return f"{advice}."


def _as_typed(words: list[str]) -> str:
    """Quote a command for a shell. No backtick or line break is left, since either would end the code in a report."""
    return unbroken(shlex.join(words)).replace("`", r"'$'\140''")
