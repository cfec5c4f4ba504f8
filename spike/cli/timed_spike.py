"""The commands that work on a repository's timed spike.

Each imports what it needs only when it runs, so that the other commands start quickly. Their docstrings are the help.
"""

from pathlib import Path
from typing import Annotated

import typer

from spike.cli.options import Exit, Hypothesis, Jobs, Json, Out, PinId, Sign, Tests, Thin, with_settings
from spike.cli.plain import write_json
from spike.model.serialization import as_data
from spike.task.settings import Settings


@with_settings("start")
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
    full: Annotated[bool, typer.Option("--full", help="Show all of the pinned test's output, as it comes.")] = False,
    wants_json: Json = False,
) -> None:
    """Run the pinned test, or any command, and record it as a step."""
    from spike.cli.verify import run_verify

    raise Exit(run_verify(command or None, wants_json, wants_all=full))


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
        judged = verdict(
            Path.cwd(),
            Delivery(out, sign, thin),
            pin_id=pin,
            holdout=holdout,
            dry_run=dry_run,
            jobs=jobs,
            progress=progress,
        )
    raise Exit(show_verdict.show_judged(judged, wants_json, is_preview=judged.evidence is None))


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
    from spike.cli import terminal
    from spike.cli.show_status import status_json, status_view, watch_status
    from spike.session.state import Spike
    from spike.session.status import Status, status_of

    def read_status() -> Status:
        return status_of(Spike.latest(Path.cwd()))

    console = terminal.err if wants_json else terminal.out
    latest = watch_status(read_status, console) if watch else read_status()
    if wants_json:
        write_json(status_json(latest))
    elif not watch:
        terminal.say(status_view(latest))


def log(wants_json: Json = False) -> None:
    """Show the steps of the latest spike."""
    from spike.cli.show_log import log_json, show_log
    from spike.session.state import Spike
    from spike.session.status import status_of

    latest = status_of(Spike.latest(Path.cwd()))
    if wants_json:
        write_json(log_json(latest))
    else:
        show_log(latest)


def list_(wants_json: Json = False) -> None:
    """List this repository's spikes."""
    from spike.cli.show_spike import show_list
    from spike.session.status import list_spikes

    spikes = list_spikes(Path.cwd())
    if wants_json:
        write_json({"spikes": as_data(spikes)})
    else:
        show_list(spikes)


def restore(
    tests: Annotated[bool, typer.Option("--tests", help="Only the protected files; new tests stay.")] = False,
    wants_json: Json = False,
) -> None:
    """Put the tree back as pinned, after saving it under a ref."""
    from spike.cli.show_spike import show_restoration
    from spike.session.restore import restore

    restoration = restore(Path.cwd(), tests)
    if wants_json:
        write_json(as_data(restoration))
    else:
        show_restoration(restoration, tests_only=tests)
