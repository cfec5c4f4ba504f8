"""`spike review`. Its docstring is the help.

It imports what it needs only when it runs, so that the other commands start quickly.
"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from spike.cli.options import Exit, Jobs, Json, Out, Sign, Thin, with_settings
from spike.model import limits
from spike.model.errors import BadData, Usage
from spike.task.settings import Settings


@with_settings("review")
def review(
    settings: Settings,
    commits: Annotated[
        str | None,
        typer.Argument(metavar="[BASE[..HEAD]]", help="By default the working tree, against the default branch."),
    ] = None,
    patch: Annotated[str | None, typer.Option(metavar="FILE", help="Judge this diff; - is standard input.")] = None,
    test: Annotated[
        list[str] | None, typer.Option(metavar="SELECTOR", help="These tests, not those that are found. Repeatable.")
    ] = None,
    hypothesis: Annotated[
        str | None, typer.Option("--hypothesis", "-H", metavar="TEXT", help="Left out: the commit's subject.")
    ] = None,
    reference: Annotated[
        str | None, typer.Option(metavar="REV_OR_PATCH", help="Compare with this solution, which is known to be right.")
    ] = None,
    out: Out = None,
    sign: Sign = None,
    thin: Thin = False,
    no_evidence: Annotated[bool, typer.Option("--no-evidence", help="Give the verdict, and write no bundle.")] = False,
    cache: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the base's runs here, and reuse those that it holds.")
    ] = None,
    jobs: Jobs = None,
    wants_json: Json = False,
) -> None:
    """Judge a change that already exists: a branch, a range of commits or a patch."""
    from spike.cli import show_verdict, terminal
    from spike.evidence.bundle.delivery import Delivery
    from spike.review.request import ReviewRequest
    from spike.review.review import review
    from spike.room.workbench import Withheld

    if no_evidence and (out or sign or thin):
        raise Usage("--out, --sign and --thin are for a bundle, and --no-evidence writes none; leave one out.")
    request = ReviewRequest(
        commits=commits,
        patch=None if patch is None else _read_patch(patch),
        tests=test or [],
        hypothesis=hypothesis,
        settings=settings,
        delivery=None if no_evidence else Delivery(out, sign, thin),
        jobs=jobs,
        reference=reference and _read_reference(reference),
        withheld=Withheld((Path(reference).resolve(),) if reference and Path(reference).is_file() else ()),
        cache=cache,
    )
    with terminal.progress() as progress:
        judged = review(request, Path.cwd(), progress)
    raise Exit(show_verdict.show_judged(judged, wants_json))


def _read_reference(name: str) -> str | bytes:
    """Read the patch that --reference names. Anything but a file is passed on, as the name of a commit."""
    from spike.git.repository import Repository

    if not Path(name).is_file():
        return name
    if Path(name).resolve().is_relative_to(Repository.around(Path.cwd()).root):
        raise Usage(f"{name} is inside the repository, where the evidence would take it in; move it outside.")
    return _read_patch(name)


def _read_patch(name: str) -> bytes:
    """Read a patch from a file or, for `-`, from standard input."""
    try:
        with sys.stdin.buffer if name == "-" else open(name, "rb") as file:
            content = file.read(limits.RECORD_BYTES + 1)
    except OSError as error:
        raise BadData(f"The patch {name} cannot be read ({error.strerror}); check its path.") from None
    if len(content) > limits.RECORD_BYTES:
        raise BadData(f"The patch is over the limit of {limits.RECORD_BYTES // limits.MIB} MiB; review it as commits.")
    return content
