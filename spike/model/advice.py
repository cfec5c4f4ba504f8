"""Advice that several commands and reports give alike."""

import math
import shlex

from spike.model.options import Options
from spike.model.task import Task
from spike.model.text import listing, unbroken

EXPOSE_ADVICE = "start with --expose PATH for the file or folder that they need."
NEW_SPIKE_ADVICE = (
    "This spike is closed, so a mended change needs a new spike. `spike restore` puts the files back, and prints a "
    "command that returns your work. Run it, then `spike start` as before, and then that command."
)

# The pin keeps only what these options led to, so it cannot tell whether they were given.
_UNPINNED_OPTIONS_ADVICE = "Add any --python, --expose, --protect or --source that you gave at the start."

_SHORT_COMMIT = 10  # digits
_MOST_TESTS_TO_NAME = 10  # or else their files are named, to keep the command short


def review_advice(task: Task) -> str:
    """Say how to judge the working tree by a timed spike's own base and tests, with no clock."""
    if task.commit is None:
        return "To have them judged, start a new spike."
    words = ["spike", "review", task.commit[:_SHORT_COMMIT]]
    for test in task.selectors if len(task.selectors) <= _MOST_TESTS_TO_NAME else task.test_files:
        words += ["--test", test]
    words += ["--runner", task.runner, *_plain_options(task.options)]
    advice = f"To judge them with no time limit, run `{_as_typed(words)}` in the repository's root"
    if given := _masked_options(task):
        advice += f", with the {listing(given, most=len(given))} that the spike had"
    return f"{advice}. {_UNPINNED_OPTIONS_ADVICE}"


def _plain_options(options: Options) -> list[str]:
    """Spell out the pinned options that bear on a review and are not at their defaults."""
    switches = {"--no-suite": options.no_suite, "--strict": options.strict, "--sandbox": options.sandbox}
    words = [flag for flag, is_on in switches.items() if is_on]
    lists = {
        "--scope": options.scope,
        "--allow": options.allow,
        "--allow-host": options.allow_hosts,
        "--env": options.env,
    }
    for flag, values in lists.items():
        for value in values:
            words += [flag, value]
    defaults = Options()
    for name in ("repeat", "nearby", "mutants", "min_strength"):
        if getattr(options, name) != getattr(defaults, name):
            words += [f"--{name.replace('_', '-')}", str(getattr(options, name))]
    if options.timeout:
        words += ["--timeout", f"{math.ceil(options.timeout)}s"]
    return words


def _masked_options(task: Task) -> list[str]:
    """Name the options that cannot be printed as they were given, since the pin masks their paths and secrets."""
    options = task.options
    values = {
        "--command": options.command,
        "--build": options.build,
        "--suite": options.suite,
        "--check": options.checks,
        "--challenger": options.challenger,
        "--counter-tests": task.counter_tests_sha256,
        "--holdout": task.holdout,
    }
    return [flag for flag, value in values.items() if value]


def _as_typed(words: list[str]) -> str:
    """Quote a command for a shell. No backtick or line break is left, since either would end the code in a report."""
    return unbroken(shlex.join(words)).replace("`", r"'$'\140''")
