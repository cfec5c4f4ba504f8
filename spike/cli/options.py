"""The arguments and flags that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from spike.model.errors import Usage
from spike.task.declaration import Command, Option
from spike.task.options import OPTIONS
from spike.task.settings import Settings

CommandFunction = Callable[..., None]

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object; all else goes to stderr.")]
Tests = Annotated[
    list[str], typer.Argument(metavar="TEST...", help="The failing tests, each as FILE::NAME.", show_default=False)
]
Hypothesis = Annotated[
    str | None,
    typer.Option(
        "--hypothesis", "-H", metavar="TEXT", help="Written into the test file. Left out: the one already there."
    ),
]
Out = Annotated[Path | None, typer.Option("--out", metavar="DIR", help="Write the evidence here, not in evidence/ID.")]
PinId = Annotated[
    str | None, typer.Option("--pin", metavar="ID", help="The pin id given at start (12 digits or more).")
]
Sign = Annotated[Path | None, typer.Option("--sign", metavar="KEY", help="Sign the evidence with this SSH key.")]
Jobs = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, help="Mutants to try at a time; 1 unless bubblewrap confines every run."),
]
NoSandbox = Annotated[
    bool,
    typer.Option(
        "--no-sandbox", help="Run others' code with your rights, in sight of the answers.", rich_help_panel="Isolation"
    ),
]
Thin = Annotated[bool, typer.Option("--thin", help="Leave the base out; a replay then needs --repo.")]
Bundle = Annotated[
    Path, typer.Argument(metavar="DIR", help="An evidence folder, zip or tar, or a spike's id.", show_default=False)
]


class Exit(Exception):
    """Raised by a command to give its exit code, which must not be confused with typer's own 1 and 2."""

    def __init__(self, code: int) -> None:
        self.code = code


def without_sandbox(settings: Settings) -> Settings:
    """Apply --no-sandbox, which overrides `sandbox = true` in a file."""
    if settings.sandbox:
        raise Usage("--sandbox and --no-sandbox contradict each other; give one of them.")
    return replace(settings, sandbox=False)


def with_settings(command: Command) -> Callable[[CommandFunction], CommandFunction]:
    """Make a decorator that turns a function's `settings` parameter into the flags that are declared for a command."""
    options = [option for option in OPTIONS if command in option.commands]
    return partial(_with_flags, options=options)


def _with_flags(function: CommandFunction, options: list[Option]) -> CommandFunction:
    """Wrap a function in one whose signature, from which typer reads the flags, has a parameter for each option."""

    @wraps(function)
    def wrapper(**arguments: Any) -> None:
        given = {}
        for option in options:
            value = arguments.pop(option.name)
            # A switch that is off, or an empty list, was not given, and must not override a config file.
            if value is not False and value != []:
                given[option.name] = value
        function(settings=Settings(**given), **arguments)

    declared = inspect.signature(function).parameters
    parameters = [parameter for name, parameter in declared.items() if name != "settings"]
    # The help's panels come in the order in which OPTIONS first names them.
    panels = [option.panel for option in OPTIONS]
    for option in sorted(options, key=lambda option: panels.index(option.panel)):
        parameters.append(_parameter_for(option))
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


def _parameter_for(option: Option) -> inspect.Parameter:
    flag = typer.Option(f"--{option.key}", metavar=option.metavar, help=option.help, rich_help_panel=option.panel)
    return inspect.Parameter(
        option.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[option.type, flag]
    )
