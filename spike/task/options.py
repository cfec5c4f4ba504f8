"""The one declaration of each option that shapes a task.

To add an option, add a field here and run `make docs`. It is then a flag, a config key, `settings.NAME`, a keyword of
`spike.api.review` and, with a `pin_key`, `task.options.KEY`. `Option` in declaration.py explains each argument.

`task.options` is part of the pin, which is all that is fixed before a change is judged. `pin_key` is the option's name
there.
"""

import math
import re

from spike.judge.table import RULES, WAIVABLE
from spike.model.errors import Usage
from spike.model.frozen import frozen
from spike.model.limits import (
    DEFAULT_MUTANTS,
    DEFAULT_NEARBY,
    DEFAULT_REPEATS,
    DEFAULT_TIME,
    MOST_MUTANTS,
    MOST_NEARBY,
    MOST_REPEATS,
)
from spike.model.presets import preset_of_challenger
from spike.model.text import suggestion
from spike.task.anchoring import absolute_path, command_with_script, glob_from_root, path_from_root, program_or_path
from spike.task.declaration import Command, Range, option, options_of

_BUDGET = "Budget"
_RUNNING = "Running the test"
_MUST_HOLD = "What must hold"
_ISOLATION = "Isolation"
_RECORDING = "Recording"

_TIMED_SPIKES: tuple[Command, ...] = ("start", "run")
_EVALS_TOO: tuple[Command, ...] = ("start", "run", "review", "eval")
_HARDENING_TOO: tuple[Command, ...] = (*_EVALS_TOO, "harden")

_HOST = r"(?:\*\.)?\w[\w.-]*(?::(?P<port>\d+))?"  # as in `*.example.com:443`
_HIGHEST_PORT = 65535


def _require_host(host: str) -> None:
    match = re.fullmatch(_HOST, host)
    if not match or (match["port"] and not 1 <= int(match["port"]) <= _HIGHEST_PORT):
        raise Usage(f"--allow-host {host} is no host; write it like api.example.com, *.example.com or HOST:PORT.")


def _require_variable_name(name: str) -> None:
    if not re.fullmatch(r"\w+", name):
        raise Usage("--env takes only a variable's name, like API_KEY; set its value in your environment.")


def _require_challenger(challenger: str) -> None:
    preset_of_challenger(challenger)  # raises for a preset with a wrong model


def _require_waivable(rule_id: str) -> None:
    if rule_id in WAIVABLE:
        return
    if any(rule.id == rule_id for rule in RULES):
        raise Usage(f"{rule_id} cannot be waived; --allow takes {', '.join(WAIVABLE)}.")
    raise Usage(f"--allow knows no rule {rule_id!r}; {suggestion(rule_id, WAIVABLE)}")


@frozen
class DeclaredOptions:
    """A field for each option. `--help` shows the panels, and the options within each, in this order."""

    time: str | None = option(
        _BUDGET,
        "DURATION",
        f"Time on the clock: {DEFAULT_TIME} (the default), 45s, 1h30m.",
        commands=_TIMED_SPIKES,
        is_duration=True,
    )
    max_steps: int | None = option(
        _BUDGET,
        "N",
        "Refuse verify after this many steps.",
        commands=_TIMED_SPIKES,
        range=Range(1, math.inf, "must be 1 or more; leave it out for no limit.", binds_the_pin=False),
        pin_key="max_steps",
    )
    python: str | None = option(_RUNNING, "P", "The project's interpreter or venv.", anchor=program_or_path)
    runner: str | None = option(_RUNNING, "NAME", "The test runner, if it is not detected.")
    command: str | None = option(
        _RUNNING, "CMD", "The command that starts the runner.", is_command=True, pin_key="command"
    )
    suite: str | None = option(
        _MUST_HOLD, "CMD", "The regression suite; by default all tests.", is_command=True, pin_key="suite"
    )
    no_suite: bool | None = option(_MUST_HOLD, None, "Run no regression suite.", pin_key="no_suite")
    build: str | None = option(_RUNNING, "CMD", "Run first in each clean copy.", is_command=True, pin_key="build")
    check: list[str] | None = option(
        _MUST_HOLD, "CMD", "Must exit 0 at the verdict. Repeatable.", is_command=True, pin_key="checks"
    )
    holdout: str | None = option(_MUST_HOLD, "PATH", "Hidden tests, outside the repository.", anchor=absolute_path)
    counter_tests: str | None = option(
        _MUST_HOLD, "DIR", "Tests that any right fix must pass.", commands=_EVALS_TOO, anchor=absolute_path
    )
    challenger: str | None = option(
        _MUST_HOLD,
        "CMD_OR_PRESET",
        "Have this write such tests: a command, or claude, codex or gemini, with :MODEL if wanted.",
        commands=_HARDENING_TOO,
        check=_require_challenger,
        anchor=command_with_script,
        is_command=True,
        pin_key="challenger",
    )
    protect: list[str] | None = option(
        _MUST_HOLD, "GLOB", "Judge with these files as the base has them. Repeatable.", anchor=glob_from_root
    )
    source: list[str] | None = option(
        _MUST_HOLD, "GLOB", "These files are production code. Repeatable.", anchor=glob_from_root
    )
    scope: list[str] | None = option(
        _MUST_HOLD, "GLOB", "Allow changes only here. Repeatable.", anchor=glob_from_root, pin_key="scope"
    )
    expose: list[str] | None = option(
        _ISOLATION,
        "PATH",
        "Lend the tests this ignored or outside path or socket; read-only when confined. Repeatable.",
        commands=_HARDENING_TOO,
        anchor=path_from_root,
    )
    repeat: int | None = option(
        _RUNNING,
        "N",
        f"How many times the test must pass; {DEFAULT_REPEATS} by default.",
        range=Range(1, MOST_REPEATS, f"must be from 1 to {MOST_REPEATS}; the default is {DEFAULT_REPEATS}."),
        pin_key="repeat",
        default=DEFAULT_REPEATS,
    )
    timeout: str | None = option(
        _RUNNING, "DURATION", "The time limit for each run of tests.", is_duration=True, pin_key="timeout"
    )
    allow: list[str] | None = option(
        _MUST_HOLD,
        "RULE",
        "Lower this kill to a warning. Repeatable.",
        check=_require_waivable,
        is_set=True,
        pin_key="allow",
    )
    strict: bool | None = option(_MUST_HOLD, None, "Raise every warning to a kill.", pin_key="strict")
    fix_only: bool | None = option(
        _MUST_HOLD, None, "Ship only a change that turns a test green.", commands=("review",), pin_key="fix_only"
    )
    allow_import_error: bool | None = option(
        _RUNNING,
        None,
        "Accept a test whose imports do not exist yet.",
        commands=_TIMED_SPIKES,
        pin_key="allow_import_error",
    )
    issue: str | None = option(_RECORDING, "URL", "Post the pin to this tracker issue.", commands=_TIMED_SPIKES)
    no_commit: bool | None = option(_RECORDING, None, "Do not commit the test file.", commands=_TIMED_SPIKES)
    no_comment: bool | None = option(
        _RECORDING, None, "Keep the hypothesis out of the test file.", commands=_TIMED_SPIKES, pin_key="no_comment"
    )
    sandbox: bool | None = option(
        _ISOLATION,
        None,
        "Confine the agent and every run of the project's code.",
        commands=_HARDENING_TOO,
        pin_key="sandbox",
    )
    allow_host: list[str] | None = option(
        _ISOLATION,
        "HOST",
        "Let all confined code reach this host, or localhost:PORT. Repeatable.",
        commands=_HARDENING_TOO,
        check=_require_host,
        pin_key="allow_hosts",
    )
    env: list[str] | None = option(
        _ISOLATION,
        "NAME",
        "Pass on this variable, even if secret. Repeatable.",
        commands=_HARDENING_TOO,
        check=_require_variable_name,
        pin_key="env",
    )
    nearby: int | None = option(
        _MUST_HOLD,
        "N",
        f"Compare base and change on this many nearby inputs; {DEFAULT_NEARBY} by default.",
        range=Range(0, MOST_NEARBY, f"must be from 0 to {MOST_NEARBY:,}; 0 tries none."),
        pin_key="nearby",
        default=DEFAULT_NEARBY,
    )
    mutants: int | None = option(
        _MUST_HOLD,
        "N",
        f"Try this many mutants of the added lines; {DEFAULT_MUTANTS} in a review, else none.",
        range=Range(0, MOST_MUTANTS, f"must be from 0 to {MOST_MUTANTS:,}; 0 tries none."),
        pin_key="mutants",
        default=0,
    )
    min_strength: float | None = option(
        _MUST_HOLD,
        "R",
        "Kill if the tests catch less than this share of them (0 to 1).",
        range=Range(
            0, 1, "is the share of mutants to catch; give a number from 0 to 1, like 0.8.", binds_the_pin=False
        ),
        pin_key="min_strength",
    )


OPTIONS = options_of(DeclaredOptions)
