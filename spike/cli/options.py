"""Options that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import fields, replace
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from spike.model.errors import Usage
from spike.task.settings import Settings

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
    """Carries a command's exit code past typer, which uses 1 and 2 for its own ends."""

    def __init__(self, code: int) -> None:
        self.code = code


def without_sandbox(settings: Settings) -> Settings:
    """Apply --no-sandbox, which overrides `sandbox = true` in a file."""
    if settings.sandbox:
        raise Usage("--sandbox and --no-sandbox contradict each other; give one of them.")
    return replace(settings, sandbox=False)


def with_start_options(
    command: Callable[..., None], but: tuple[str, ...] = (), panel: str | None = None
) -> Callable[..., None]:
    """Turns a command's `settings` parameter into the options of start: all `but` some, or those of one `panel`."""
    panels = [each.metadata["rich_help_panel"] for each in fields(Settings)]
    options = [
        inspect.Parameter(
            each.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[each.type, typer.Option("--" + each.name.replace("_", "-"), **each.metadata)],
        )
        for each in sorted(fields(Settings), key=lambda each: panels.index(each.metadata["rich_help_panel"]))
        if each.name not in but and panel in (None, each.metadata["rich_help_panel"])
    ]

    @wraps(command)
    def wrapper(**arguments: Any) -> None:
        given = {option.name: arguments.pop(option.name) for option in options}
        settings = Settings(**{name: value for name, value in given.items() if value is not False and value != []})
        command(settings=settings, **arguments)

    parameters = [p for p in inspect.signature(command).parameters.values() if p.name != "settings"] + options
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper
