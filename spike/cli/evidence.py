"""The commands that work on evidence: `spike replay`, `report` and `tag`.

Each imports what it needs only when it runs, so that the other commands start quickly. Their docstrings are the help.
"""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from spike.cli.options import Bundle, Exit, Jobs, Json, PinId
from spike.cli.plain import write, write_json
from spike.model.errors import CannotRun, Usage
from spike.model.serialization import as_data

if TYPE_CHECKING:
    from spike.publish.tag import Tagged

_TRACKERS = "github, gitlab, gitea, forgejo, jira, jira-cloud or jira-dc, if the URL does not say; git for a git tag."


def replay(
    source: Bundle,
    no_run: Annotated[bool, typer.Option("--no-run", help="Only check the records; execute nothing.")] = False,
    repo: Annotated[Path | None, typer.Option(metavar="PATH", help="A checkout that must be the judged tree.")] = None,
    pin: PinId = None,
    signers: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Require a signature by one of these keys.")
    ] = None,
    setup: Annotated[bool, typer.Option("--setup", help="Install the recorded packages in a scratch folder.")] = False,
    python: Annotated[str | None, typer.Option(metavar="P", help="The interpreter to run or set up with.")] = None,
    env: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Pass on this variable, even if secret. Repeatable.")
    ] = None,
    expose: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="Let the tests use this path. Repeatable.")
    ] = None,
    sandbox: Annotated[
        bool,
        typer.Option("--sandbox/--no-sandbox", help="Confine its code, which is the default.", show_default=False),
    ] = True,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="HOST", help="Let its code reach this host. Repeatable.")
    ] = None,
    current_rules: Annotated[
        bool, typer.Option("--current-rules", help="Exit by today's rules, even for a bundle made under older ones.")
    ] = False,
    jobs: Jobs = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before running the bundle's commands.")] = False,
    wants_json: Json = False,
) -> None:
    """Check evidence, run it again, and say whether its verdict stands."""
    from spike.cli import show_verdict, terminal
    from spike.evidence.replay.replay import replay
    from spike.evidence.replay.request import ReplayRequest
    from spike.session.status import evidence_named

    source = evidence_named(source, Path.cwd())
    request = ReplayRequest(
        source=source,
        run=not no_run,
        repo=repo,
        pin_id=pin,
        signers=signers,
        setup=setup,
        python=python,
        passed_on=tuple(env or ()),
        current_rules=current_rules,
        exposed=tuple(expose or ()),
        sandbox=sandbox,
        hosts=tuple(allow_host or ()),
        jobs=jobs,
    )
    with terminal.progress() as progress:

        def consent(commands: list[str], how: str) -> None:
            progress("")
            _show_commands(commands, how)
            if not yes:
                _ask_for_consent(is_confined=sandbox)

        result = replay(request, consent, progress)
    show_verdict.show_replayed(result, source, wants_json)
    raise Exit(result.exit_by_current_rules if current_rules else result.exit)


def _show_commands(commands: list[str], how: str) -> None:
    """Show what a bundle would run. Nothing is cut short, so that a long command can hide nothing."""
    from spike.cli import terminal
    from spike.model.text import one_line

    terminal.say(how, console=terminal.err)
    for command in commands:
        terminal.say("  " + one_line(command, sys.maxsize), console=terminal.err)


def _ask_for_consent(is_confined: bool) -> None:
    """Raise unless the user agrees. With nobody there to ask, confined code runs and unconfined code does not."""
    if _is_typed_yes():
        return
    if not is_confined:
        raise Usage("Nothing was run, since --no-sandbox gives the bundle's code your rights; add --yes to agree.")
    if sys.stdin.isatty():
        raise CannotRun("Nothing was run; --no-run checks the records without running anything.")


def _is_typed_yes() -> bool:
    if not sys.stdin.isatty():
        return False
    write("Go on? [y/N] ", sys.stderr)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def report(
    source: Bundle,
    markdown: Annotated[bool, typer.Option("--markdown", help="For a pull request, instead of HTML.")] = False,
    annotations: Annotated[
        Literal["github", "gitlab", "sarif"] | None,
        typer.Option(metavar="FORMAT", help="Only the findings, on their lines: github, gitlab or sarif."),
    ] = None,
    wants_json: Json = False,
) -> None:
    """Show the verdict of some evidence. Sent to a file or a pipe, it is one offline HTML page."""
    from spike.cli import show_verdict, terminal
    from spike.evidence.report.redrawing import report, stored_verdict
    from spike.session.status import evidence_named

    if markdown and annotations:
        raise Usage("--markdown and --annotations are separate outputs; ask for each in turn.")
    source = evidence_named(source, Path.cwd())
    if sys.stdout.isatty() and not (markdown or wants_json or annotations):
        show_verdict.show_judged(stored_verdict(source), wants_json=False)
        terminal.show_notes(["For the whole page, send this command's output to a file such as report.html."])
        return
    verdict, page = report(source, markdown, annotations)
    if wants_json:
        write_json({"id": verdict.id, "verdict": verdict.verdict, "report": page})
    else:
        write(page)


def tag(
    source: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="Evidence, a spike's id or an eval's results; default: the latest spike."),
    ] = None,
    issue: Annotated[
        str | None, typer.Option(metavar="URL", help="The issue, or '#12'; default: the one given at start.")
    ] = None,
    tracker: Annotated[str | None, typer.Option(metavar="KIND", help=_TRACKERS)] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would be written; send nothing.")] = False,
    wants_json: Json = False,
) -> None:
    """Record the outcome on a tracker's issue or, with no issue, as a git tag."""
    from spike.cli import terminal
    from spike.evals.results.comment import comment_values
    from spike.evals.results.folder import holds_results, id_of_results
    from spike.publish.tag import tag
    from spike.publish.tag_eval import tag_eval

    here = Path.cwd()
    with terminal.progress() as progress:
        if source and holds_results(source):
            values = comment_values(source)
            digest = id_of_results(source)
            done = tag_eval(digest, values, url=issue, tracker=tracker, dry_run=dry_run, cwd=here, progress=progress)
        else:
            done = tag(given=source, url=issue, tracker=tracker, dry_run=dry_run, cwd=here, progress=progress)
    terminal.show_notes(done.notes)
    if wants_json:
        write_json(as_data(done))
    elif dry_run:
        _show_planned_tag(done)
    elif done.verdict is None:
        terminal.say(f"{done.action.capitalize()} the comment with this eval's table on {done.issue}.")
    elif done.issue:
        terminal.say(f"Labelled {done.issue} {done.label}, and {done.action} the comment of spike {done.id}.")
    else:
        verb = "Already tagged" if done.action == "unchanged" else "Tagged"
        terminal.say(f"{verb} {done.commit:.10} as {done.tag}.")
        terminal.say(f"Nothing was pushed. To share it: git push origin {done.tag}")


def _show_planned_tag(plan: "Tagged") -> None:
    from spike.cli import terminal

    action = f"label {plan.issue} {plan.label}, with this comment" if plan.issue else f"make the git tag {plan.tag}"
    if plan.verdict is None:
        action = f"post this comment on {plan.issue or 'the issue that --issue names'}"
    terminal.say(f"Would {action}:", terminal.NEW_LINE)
    body = plan.body if isinstance(plan.body, str) else json.dumps(plan.body, indent=1)
    for line in body.split("\n"):
        terminal.say(line)
