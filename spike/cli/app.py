"""The typer application: every command, with its place in the help and an example."""

from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from spike import __version__
from spike.cli import agents, demo, evidence, review, suites, timed_spike
from spike.cli.options import Exit
from spike.cli.plain import write
from spike.model.errors import INTERRUPTED, USAGE


def _with_bare_flags(parameters: list[Any]) -> list[Any]:
    """Take the metavar off each flag. Typer's help would show `--json <bool>`, as if a flag took a value."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


class _Command(TyperCommand):
    """A command whose help shows its flags bare."""

    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


class _Group(TyperGroup):
    """A group of commands whose help shows its own flags bare."""

    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


app = typer.Typer(
    cls=_Group,
    name="spike",
    help="Ship or kill: pin one failing test, start a clock, and let the evidence decide.",
    epilog="New here? Run `spike demo`. Exit 0 from verdict, review, run and replay means ship; 1 means kill.",
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_suite = typer.Typer(
    cls=_Group, help="Make the cases of an eval from a history or from SWE-bench, harden or export them."
)
_A_TEST = 'tests/test_parser.py::test_empty -H "empty input gives None"'


def _add(panel: str | None, command: Callable[..., None], example: str, group: typer.Typer = app) -> None:
    """Register a command under its function's name. `example` holds arguments for it, and `panel` is its heading."""
    name = command.__name__.rstrip("_")
    full_name = f"suite {name}" if group is _suite else name
    settings = {"allow_interspersed_args": name != "verify"}  # in `spike verify ls -l`, the -l is for `ls`
    register = group.command(
        name,
        cls=_Command,
        rich_help_panel=panel,
        context_settings=settings,
        epilog=f"Example: spike {full_name} {example}",
    )
    register(command)


_add("A timed spike", timed_spike.start, _A_TEST)
_add("A timed spike", timed_spike.verify, "-- make test")
_add("A timed spike", timed_spike.verdict, "--dry-run")
_add("A timed spike", timed_spike.status, "--watch")
_add("A timed spike", timed_spike.log, "--json")
_add("A timed spike", timed_spike.list_, "--json")
_add("A timed spike", timed_spike.restore, "--tests")
_add("A timed spike", timed_spike.abandon, '"the parser needs a new grammar"')
_add("A review", review.review, "main..topic --min-strength 0.8")
_add("Agents", agents.run, _A_TEST + " --sandbox -- my-agent {prompt}")
_add("Agents", agents.prompt, "loop")
_add("Agents", agents.hooks, "install claude")
_add("An eval", suites.eval_, "suite.toml --jobs 4 --case 'parser-*'")
_add("Evidence", evidence.replay, "evidence.zip")
_add("Evidence", evidence.report, "evidence/ID --markdown")
_add("Evidence", evidence.tag, "--issue https://github.com/OWNER/REPO/issues/12")
_add("Trying it", demo.demo, "/tmp/try-spike")
_add(None, suites.mine, "suite.toml --repo ../project --limit 30", _suite)
_add(None, suites.import_, "suite.toml lite.jsonl --repos clones", _suite)
_add(None, suites.harden, "suite.toml --results monday --challenger claude", _suite)
_add(None, suites.export, "suite.toml --harbor tasks", _suite)
app.add_typer(_suite, name="suite", rich_help_panel="An eval")
app.command(cls=_Command, hidden=True)(agents.hook)  # for agents; beside `hooks` it would only confuse


def _show_version(wanted: bool) -> None:
    if wanted:
        write(f"spike {__version__}\n")
        raise Exit(0)


@app.callback()
def _main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass  # it only declares --version, which its callback handles


def run_app(arguments: list[str]) -> int:
    """Run the command that the arguments name, and return spike's exit code in place of typer's."""
    try:
        app(args=arguments or ["--help"], prog_name="spike")
    except Exit as leaving:
        return leaving.code
    except SystemExit as leaving:
        if isinstance(leaving.__context__, BrokenPipeError):  # help, piped into `head`
            return 0
        if leaving.code in (1, INTERRUPTED):  # typer's two ways of reporting Ctrl-C
            raise KeyboardInterrupt from None
        return USAGE if leaving.code else 0
    return 0
