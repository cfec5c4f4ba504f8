"""Declarations of the commands that work on a repository's spike."""

import shlex
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from spike.cli.options import Exit, Hypothesis, Jobs, Json, Out, PinId, Sign, Tests, Thin, with_start_options
from spike.cli.plain import write_json
from spike.model.serialization import as_data
from spike.task.settings import Settings


@partial(with_start_options, but=("fix_only",))
def start(tests: Tests, settings: Settings, hypothesis: Hypothesis = None, wants_json: Json = False) -> None:
    """Prove a test red, pin it with a hypothesis, and start the clock."""
    from spike.cli import show_spike, terminal
    from spike.publish import announce
    from spike.session.start import StartRequest, start

    with terminal.progress() as progress:
        started = start(StartRequest(tests, hypothesis, settings), Path.cwd(), progress, announce)
    if wants_json:
        terminal.show_notes(started.notes)
        write_json(show_spike.pin_json(started.spike))
    else:
        show_spike.show_started(started)
        terminal.say("Next: change the code, then run ", terminal.text("spike verify", "bold"), ".")


def verify(
    command: Annotated[
        list[str] | None, typer.Argument(metavar="[-- CMD...]", help="Default: the pinned test.")
    ] = None,
    wants_json: Json = False,
) -> None:
    """Run the pinned test, or any command, and record it as a step."""
    from spike.cli.verify import run_verify

    raise Exit(run_verify(command or None, wants_json))


def verdict(
    out: Out = None,
    pin: PinId = None,
    holdout: Annotated[Path | None, typer.Option(metavar="PATH", help="The hidden tests pinned at start.")] = None,
    sign: Sign = None,
    thin: Thin = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Preview without the holdout, and stay open.")] = False,
    jobs: Jobs = None,
    wants_json: Json = False,
) -> None:
    """Judge the work in a clean copy, write the evidence, and close the spike."""
    from spike.cli import show_verdict, terminal
    from spike.evidence.bundle.delivery import Delivery
    from spike.session.verdict import verdict

    with terminal.progress() as progress:
        judged = verdict(Path.cwd(), Delivery(out, sign, thin), pin, holdout, dry_run, jobs, progress)
    raise Exit(show_verdict.show_judged(judged, wants_json, judged.evidence is None))


def abandon(
    reason: Annotated[str | None, typer.Argument(metavar="[REASON]", help="Why; kept in the evidence.")] = None,
    out: Out = None,
    wants_json: Json = False,
) -> None:
    """Close the spike without judging it: a kill, with the evidence kept."""
    from spike.cli import show_verdict, terminal
    from spike.session.verdict import abandon

    with terminal.progress() as progress:
        judged = abandon(Path.cwd(), reason or "", out, progress)
    raise Exit(show_verdict.show_abandoned(judged, wants_json))


def status(
    watch: Annotated[bool, typer.Option("--watch", help="Count down live until the spike ends.")] = False,
    wants_json: Json = False,
) -> None:
    """Show the clock and how the loop is going."""
    from spike.cli import show_spike, terminal
    from spike.session.state import Spike
    from spike.session.status import status_of

    if watch:
        found = show_spike.watch_status(
            lambda: status_of(Spike.latest(Path.cwd())), terminal.err if wants_json else terminal.out
        )
    else:
        found = status_of(Spike.latest(Path.cwd()))
    if wants_json:
        write_json(show_spike.status_json(found))
    elif not watch:
        terminal.say(show_spike.status_view(found))


def log(wants_json: Json = False) -> None:
    """Show the steps of the latest spike."""
    from spike.cli.show_spike import show_log
    from spike.session.state import Spike
    from spike.session.status import status_of

    show_log(status_of(Spike.latest(Path.cwd())), wants_json)


def list_(wants_json: Json = False) -> None:
    """List this repository's spikes."""
    from spike.cli.show_spike import show_list
    from spike.session.status import list_spikes

    spikes = list_spikes(Path.cwd())
    write_json({"spikes": as_data(spikes)}) if wants_json else show_list(spikes)


def restore(
    tests: Annotated[bool, typer.Option("--tests", help="Only the protected files; new tests stay.")] = False,
    wants_json: Json = False,
) -> None:
    """Put the tree back as pinned, after saving it under a ref."""
    from spike.cli.terminal import say
    from spike.model.text import listing
    from spike.session.restore import restore

    done = restore(Path.cwd(), tests)
    if wants_json:
        write_json(as_data(done))
    elif done.ref:
        if changed := sorted(set(done.files) - set(done.removed)):
            say(f"Put back as pinned: {listing(changed, most=5)}")
        if done.removed:
            say(f"Removed, as new since the pin: {listing(done.removed, most=5)}")
        git = shlex.join(
            ["git", "-C", str(Path(done.git_dir).parents[1]), "--git-dir", done.git_dir] if done.git_dir else ["git"]
        )
        say("Your work is saved. To get it back:")
        say(f"  {git} restore --source {done.ref} :/")
    else:
        say("Nothing to restore: those files are as pinned.")
