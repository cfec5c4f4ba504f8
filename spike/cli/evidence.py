"""Declarations of the commands that need no open spike: review, those that work on evidence, and the demo."""

import json
import shlex
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from spike.cli.options import Bundle, Exit, Jobs, Json, Out, PinId, Sign, Thin, with_start_options
from spike.cli.plain import write, write_json
from spike.model import limits
from spike.model.errors import BadData, CannotRun, Usage
from spike.model.serialization import as_data
from spike.task.settings import Settings

_KINDS = "github, gitlab, gitea, forgejo, jira, jira-cloud or jira-dc, if the URL does not say; git for a git tag."


@partial(with_start_options, but=("time", "max_steps", "allow_import_error", "issue", "no_commit", "no_comment"))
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

    if no_evidence and (out or sign or thin):
        raise Usage("--out, --sign and --thin are for a bundle, and --no-evidence writes none; leave one out.")
    content, delivery = (
        None if patch is None else _read_patch(patch),
        None if no_evidence else Delivery(out, sign, thin),
    )
    request = ReviewRequest(commits, content, test or [], hypothesis, settings, delivery, jobs=jobs, cache=cache)
    request = replace(request, reference=reference and _read_reference(reference))
    with terminal.progress() as progress:
        judged = review(request, Path.cwd(), progress)
    raise Exit(show_verdict.show_judged(judged, wants_json))


def _read_reference(name: str) -> str | bytes:
    from spike.git.repository import Repository

    if not Path(name).is_file():
        return name
    if Path(name).resolve().is_relative_to(Repository.around(Path.cwd()).root):
        raise Usage(f"{name} is inside the repository, where the evidence would take it in; move it outside.")
    return _read_patch(name)


def _read_patch(name: str) -> bytes:
    try:
        with sys.stdin.buffer if name == "-" else open(name, "rb") as file:
            content = file.read(limits.RECORD_BYTES + 1)
    except OSError as error:
        raise BadData(f"The patch {name} cannot be read ({error.strerror}); check its path.") from None
    if len(content) > limits.RECORD_BYTES:
        raise BadData(f"The patch is over the limit of {limits.RECORD_BYTES // limits.MIB} MiB; review it as commits.")
    return content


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
    from spike.model.text import one_line
    from spike.session.status import evidence_named

    source = evidence_named(source, Path.cwd())
    with terminal.progress() as progress:

        def consent(commands: list[str], how: str) -> None:
            progress("")
            terminal.say(how, console=terminal.err)
            for command in commands:
                terminal.say("  " + one_line(command, sys.maxsize), console=terminal.err)
            if yes or _is_typed_yes():
                return
            if not sandbox:
                raise Usage(
                    "Nothing was run, since --no-sandbox gives the bundle's code your rights; add --yes to agree."
                )
            if sys.stdin.isatty():
                raise CannotRun("Nothing was run; --no-run checks the records without running anything.")

        request = ReplayRequest(source, not no_run, repo, pin, signers, setup, python, tuple(env or ()), current_rules)
        request = replace(
            request, exposed=tuple(expose or ()), sandbox=sandbox, hosts=tuple(allow_host or ()), jobs=jobs
        )
        result = replay(request, consent, progress)
    show_verdict.show_replayed(result, source, wants_json)
    by_today = current_rules and not result.dispute and result.current
    raise Exit(int(not by_today.ships) if by_today else result.exit)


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
    """Print evidence as one offline HTML page, or as Markdown."""
    from spike.evidence.report.redrawing import report
    from spike.session.status import evidence_named

    if markdown and annotations:
        raise Usage("--markdown and --annotations are separate outputs; ask for each in turn.")
    if sys.stdout.isatty() and not (markdown or wants_json or annotations):
        raise Usage(f"This prints HTML; send it to a file (`spike report {source} > report.html`) or use --markdown.")
    verdict, page = report(evidence_named(source, Path.cwd()), markdown, annotations)
    write_json({"id": verdict.id, "verdict": verdict.verdict, "report": page}) if wants_json else write(page)


def demo(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="A new folder; default: spike-demo.")] = None,
    wants_json: Json = False,
) -> None:
    """Run one faked and one honest spike on a small example, for real."""
    from spike.cli.terminal import NEW_LINE, err, out, say, short_path, text
    from spike.session.demo import demo

    def show(style: str, prefix: str, line: str) -> None:
        say(NEW_LINE, text(prefix + line, style), console=err if wants_json else out)

    made = demo(folder, partial(show, "bold underline", ""), partial(show, "bold cyan", "$ "), 2 if wants_json else 1)
    if wants_json:
        write_json({"repo": str(made.repo), "ship": str(made.ship), "kill": str(made.kill)})
    else:
        say(NEW_LINE, f"Both bundles are kept. Open {short_path(made.kill)}/report.html, or run:")
        say(text(f"  spike replay {shlex.quote(short_path(made.ship))}", "bold"))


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
    from spike.publish.tag import tag

    with terminal.progress() as progress:
        done = tag(source, issue, tracker, dry_run, Path.cwd(), progress)
    terminal.show_notes(done.notes)
    if wants_json:
        write_json(as_data(done))
    elif dry_run:
        what = f"label {done.issue} {done.label}, with this comment" if done.issue else f"make the git tag {done.tag}"
        terminal.say(f"Would {what}:", terminal.NEW_LINE)
        for line in (done.body if isinstance(done.body, str) else json.dumps(done.body, indent=1)).split("\n"):
            terminal.say(line)
    elif done.issue:
        terminal.say(f"Labelled {done.issue} {done.label}, and {done.action} the comment of spike {done.id}.")
    else:
        terminal.say(f"{'Already tagged' if done.action == 'unchanged' else 'Tagged'} {done.commit:.10} as {done.tag}.")
        terminal.say(f"Nothing was pushed. To share it: git push origin {done.tag}")
