"""The declaration of `spike tag`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from spike.cli.options import Json
from spike.cli.plain import write_json
from spike.model.shape import as_data

_KINDS = "github, gitlab, gitea, forgejo, jira, jira-cloud or jira-dc, if the URL does not say; git for a git tag."


def tag(
    source: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="An evidence folder, zip or tar, or a spike's id; default: the latest."),
    ] = None,
    issue: Annotated[
        str | None, typer.Option(metavar="URL", help="The issue, or '#12'; default: the one given at start.")
    ] = None,
    tracker: Annotated[str | None, typer.Option(metavar="KIND", help=_KINDS)] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would be written; send nothing.")] = False,
    wants_json: Json = False,
) -> None:
    """Record the outcome on a tracker's issue or, with no issue, as a git tag."""
    from spike.cli import terminal
    from spike.publish.tag import TagRequest, tag

    with terminal.progress() as progress:
        done = tag(TagRequest(source, issue, tracker, dry_run), Path.cwd(), progress)
    terminal.show_notes(done.notes)
    if wants_json:
        write_json(as_data(done))
    elif dry_run:
        what = f"label {done.issue} {done.label}, with this comment" if done.issue else f"make the git tag {done.tag}"
        terminal.say(f"Would {what}:\n")
        terminal.say(done.body if isinstance(done.body, str) else json.dumps(done.body, indent=1))
    elif done.issue:
        terminal.say(f"Labelled {done.issue} {done.label}, and {done.action} the comment of spike {done.id}.")
    else:
        terminal.say(f"{'Already tagged' if done.action == 'unchanged' else 'Tagged'} {done.commit:.10} as {done.tag}.")
        terminal.say(f"Nothing was pushed. To share it: git push origin {done.tag}")
