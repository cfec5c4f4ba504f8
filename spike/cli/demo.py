"""`spike demo`. Its docstring is the help.

It imports what it needs only when it runs, so that the other commands start quickly.
"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from spike.cli.options import Json
from spike.cli.plain import write_json

_STDOUT = 1
_STDERR = 2


def demo(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="A new folder; default: spike-demo.")] = None,
    wants_json: Json = False,
) -> None:
    """Run one faked and one honest spike on a small example, for real."""
    from spike.cli.terminal import NEW_LINE, err, out, say, short_path, text
    from spike.session.demo import demo

    console = err if wants_json else out

    def show_heading(heading: str) -> None:
        say(NEW_LINE, text(heading, "bold underline"), console=console)

    def show_command(command: str) -> None:
        say(NEW_LINE, text(f"$ {command}", "bold cyan"), console=console)

    made = demo(folder, show_heading, show_command, output=_STDERR if wants_json else _STDOUT)
    if wants_json:
        write_json({"repo": str(made.repo), "ship": str(made.ship), "kill": str(made.kill)})
    else:
        say(NEW_LINE, f"Both bundles are kept. Open {short_path(made.kill)}/report.html, or run:")
        say(text(f"  spike replay {shlex.quote(short_path(made.ship))}", "bold"))
