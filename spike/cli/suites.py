"""Declarations of the commands that make and run a suite."""

import shlex
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from spike.cli.options import Exit, Json, NoSandbox, with_start_options, without_sandbox
from spike.cli.plain import write_json
from spike.model.errors import BAD_DATA, Usage
from spike.model.serialization import FORMAT, as_data
from spike.task.settings import Settings

Suite = Annotated[Path, typer.Argument(metavar="SUITE.toml", help="Agents and cases.", show_default=False)]


@partial(with_start_options, panel="Isolation")
def eval_(
    suite: Suite,
    settings: Settings,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="For the results; default: SUITE-results.")] = None,
    predictions: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Judge these patches, and run no agent. Repeatable.")
    ] = None,
    case: Annotated[list[str] | None, typer.Option(metavar="GLOB", help="Only these cases. Repeatable.")] = None,
    agent: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this agent. Repeatable.")] = None,
    jobs: Annotated[int | None, typer.Option(metavar="N", min=1, help="Trials at a time.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    threshold: Annotated[float | None, typer.Option(metavar="R", help="Exit 1 if a rate is below R (0 to 1).")] = None,
    against: Annotated[Path | None, typer.Option(metavar="DIR", help="Compare with these earlier results.")] = None,
    validate: Annotated[bool, typer.Option("--validate", help="Only prove each case red and solvable.")] = False,
    add: Annotated[Path | None, typer.Option(metavar="DIR", help="Only add this evidence as a case.")] = None,
    no_sandbox: NoSandbox = False,
    wants_json: Json = False,
) -> None:
    """Run cases x agents x trials, and report honest statistics."""
    from rich.live import Live

    from spike.cli import show_eval, terminal
    from spike.evals import evaluate, validation
    from spike.evals.cases.from_bundle import add_case
    from spike.evals.suites.suite import read_suite
    from spike.evals.suites.swebench_files import read_predictions
    from spike.evals.trials.workers import Workers

    if threshold is not None and not 0 <= threshold <= 1:
        raise Usage(f"--threshold {threshold:g} is not a rate; give a number from 0 to 1, like 0.8.")
    if sum(map(bool, (add, validate, predictions))) > 1:
        raise Usage("--add, --validate and --predictions are separate steps; give one, in that order.")
    if add:
        added = add_case(add, suite)
        said = f"Added case {added['id']} to {suite}. Read its commands, then run `spike eval {suite} --validate`."
        write_json({"case": added}) if wants_json else terminal.say(said)
        return
    workers = Workers(jobs, scheduler, unconfined=no_sandbox)
    read = read_suite(suite, without_sandbox(settings) if no_sandbox else settings).only(case or [])
    workers.require_confinement_for(read, runs_agents=not (validate or predictions), judges_patches=bool(predictions))
    if validate:
        with terminal.progress() as progress:
            kept = Path(f"{out or suite.stem}-validation")
            cases = validation.validate(read, workers, kept, show_eval.show_validated, progress)
        valid = sum(each.problem is None for each in cases)
        write_json({"cases": as_data(cases)}) if wants_json else terminal.say(
            f"{valid} of {len(cases)} cases are valid."
        )
        raise Exit(0 if valid == len(cases) else BAD_DATA)
    participants = evaluate.choose_participants(
        read, read_predictions(predictions) if predictions else None, agent or []
    )
    terminal.show_notes(participants.notes)
    out = out or Path(f"{suite.stem}-results")
    with Live(console=terminal.err, transient=True, redirect_stdout=False, redirect_stderr=False) as live:
        results = evaluate.evaluate(read, participants, out, workers, against, show_eval.EvalDisplay(live, out))
    if wants_json:
        write_json({"format": FORMAT, **as_data(results), "out": str(out.resolve())})
    else:
        show_eval.show_results(results, out, threshold)
    raise Exit(evaluate.exit_code(results, threshold))


def mine(
    suite: Suite,
    repo: Annotated[Path, typer.Option(metavar="PATH", help="A clone with its packages installed.")] = Path("."),
    limit: Annotated[int, typer.Option(metavar="N", min=1, help="Stop when the suite has N cases from it.")] = 50,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Only commits from this day on.")] = None,
    wants_json: Json = False,
) -> None:
    """Add a case for each commit whose tests go from red to green."""
    from spike.cli import show_eval, terminal
    from spike.evals.cases.from_history import mine

    display = show_eval.SuiteDisplay()
    with terminal.progress() as progress:
        mine(suite, repo, limit, since, display.show, progress)
    raise Exit(display.sum_up(suite, [], f"Add an agent, then run `spike eval {suite}`.", wants_json))


def import_(
    suite: Suite,
    rows: Annotated[Path, typer.Argument(metavar="FILE", help="JSON, JSON Lines or Parquet.", show_default=False)],
    repos: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Holds clones named OWNER__NAME; default: repos beside the suite."),
    ] = None,
    wants_json: Json = False,
) -> None:
    """Add a case for each SWE-bench row."""
    from spike.cli import show_eval
    from spike.evals.cases.from_swebench import import_rows

    display = show_eval.SuiteDisplay()
    missing = import_rows(suite, rows, repos, display.show)
    raise Exit(display.sum_up(suite, missing, f"Next, run `spike eval {suite} --validate`.", wants_json))


def export(
    suite: Suite,
    harbor: Annotated[Path, typer.Option(metavar="DIR", help="Gets a folder for each task.", show_default=False)],
    no_sandbox: Annotated[
        bool, typer.Option("--no-sandbox", help="Have the verifier run the agent's code unconfined.")
    ] = False,
    wants_json: Json = False,
) -> None:
    """Write each case as a Harbor task whose verifier is spike."""
    from spike.cli import show_eval
    from spike.evals.frameworks.harbor_export import export
    from spike.evals.suites.suite import read_suite

    display = show_eval.SuiteDisplay()
    for outcome in export(read_suite(suite), harbor, no_sandbox):
        display.show(outcome)
    advice = f"Next, run `harbor run --path {shlex.quote(str(harbor))} --agent oracle`."
    raise Exit(display.sum_up(suite, [], advice, wants_json, into=harbor))
