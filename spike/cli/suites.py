"""The commands that make and run a suite: `spike eval`, and `spike suite mine`, `import`, `harden` and `export`.

Each imports what it needs only when it runs, so that the other commands start quickly. Their docstrings are the help.
"""

import math
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spike.cli.options import Exit, Json, NoSandbox, with_settings, without_sandbox
from spike.cli.plain import write_json
from spike.model.errors import BAD_DATA, Usage
from spike.model.serialization import FORMAT, as_data
from spike.model.text import counted
from spike.task.settings import Settings

if TYPE_CHECKING:
    from spike.evals.results.records import EvalResults
    from spike.evals.suites.suite import Suite
    from spike.evals.trials.workers import Workers

SuitePath = Annotated[Path, typer.Argument(metavar="SUITE.toml", help="Agents and cases.", show_default=False)]
Cases = Annotated[list[str] | None, typer.Option("--case", metavar="GLOB", help="Only these cases. Repeatable.")]


@with_settings("eval")
def eval_(
    suite: SuitePath,
    settings: Settings,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="For the results; default: SUITE-results.")] = None,
    predictions: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Judge these patches, and run no agent. Repeatable.")
    ] = None,
    case: Cases = None,
    agent: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this agent. Repeatable.")] = None,
    jobs: Annotated[int | None, typer.Option(metavar="N", min=1, help="Trials at a time.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    threshold: Annotated[float | None, typer.Option(metavar="R", help="Exit 1 if a rate is below R (0 to 1).")] = None,
    against: Annotated[Path | None, typer.Option(metavar="DIR", help="Compare with these earlier results.")] = None,
    max_cost: Annotated[
        float | None, typer.Option(metavar="USD", help="Start no trial once the agents report this cost.")
    ] = None,
    validate: Annotated[bool, typer.Option("--validate", help="Only prove each case red and solvable.")] = False,
    add: Annotated[Path | None, typer.Option(metavar="DIR", help="Only add this evidence as a case.")] = None,
    no_sandbox: NoSandbox = False,
    wants_json: Json = False,
) -> None:
    """Run cases x agents x trials, and report honest statistics."""
    from spike.cli.show_eval import show_results
    from spike.evals.evaluate import exit_code
    from spike.evals.suites.suite import read_suite
    from spike.evals.trials.workers import Workers

    if threshold is not None and not 0 <= threshold <= 1:
        raise Usage(f"--threshold {threshold:g} is not a rate; give a number from 0 to 1, like 0.8.")
    if max_cost is not None and not 0 <= max_cost < math.inf:
        raise Usage(f"--max-cost {max_cost:g} is not an amount; give a number of dollars, like 25.")
    steps_asked_for = [step for step in (add, validate, predictions) if step]
    if len(steps_asked_for) > 1:
        raise Usage("--add, --validate and --predictions are separate steps; give one, in that order.")
    if add:
        _add_case(add, suite, wants_json)
        return

    if no_sandbox:
        settings = without_sandbox(settings)
    chosen = read_suite(suite, settings).only(case or [])
    workers = Workers(jobs, scheduler, unconfined=no_sandbox)
    workers.require_confinement_for(chosen, runs_agents=not (validate or predictions), judges_patches=bool(predictions))
    if validate:
        raise Exit(_validate(chosen, workers, Path(f"{out or suite.stem}-validation"), wants_json))

    out = out or Path(f"{suite.stem}-results")
    results = _evaluate(
        chosen,
        prediction_files=predictions or [],
        agents=agent or [],
        workers=workers,
        out=out,
        against=against,
        max_cost=max_cost,
    )
    if wants_json:
        write_json({"format": FORMAT, **as_data(results), "out": str(out.resolve())})
    else:
        show_results(results, out, threshold)
    raise Exit(exit_code(results, threshold))


def mine(
    suite: SuitePath,
    repo: Annotated[Path, typer.Option(metavar="PATH", help="A clone with its packages installed.")] = Path("."),
    limit: Annotated[int, typer.Option(metavar="N", min=1, help="Stop when the suite has N cases from it.")] = 50,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Only commits from this day on.")] = None,
    wants_json: Json = False,
) -> None:
    """Add a case for each commit whose tests go from red to green."""
    from spike.cli import terminal
    from spike.cli.show_suite import CandidateDisplay
    from spike.evals.cases import from_history

    display = CandidateDisplay(suite, wants_json)
    with terminal.progress() as progress:
        from_history.mine(suite, repo, limit=limit, since=since, report=display.show, progress=progress)
    display.sum_up(next_step=f"Add an agent, then run `spike eval {suite}`.")
    raise Exit(display.exit_code)


def import_(
    suite: SuitePath,
    rows: Annotated[Path, typer.Argument(metavar="FILE", help="JSON, JSON Lines or Parquet.", show_default=False)],
    repos: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Holds clones named OWNER__NAME; default: repos beside the suite."),
    ] = None,
    wants_json: Json = False,
) -> None:
    """Add a case for each SWE-bench row."""
    from spike.cli.show_suite import CandidateDisplay
    from spike.evals.cases.from_swebench import import_rows

    display = CandidateDisplay(suite, wants_json)
    notes = import_rows(suite, rows, repos, display.show)
    display.sum_up(next_step=f"Next, run `spike eval {suite} --validate`.", notes=notes)
    raise Exit(display.exit_code)


@with_settings("harden")
def harden(
    suite: SuitePath,
    settings: Settings,
    results: Annotated[
        list[Path], typer.Option(metavar="DIR", help="An earlier eval's --out. Repeatable.", show_default=False)
    ],
    case: Cases = None,
    jobs: Annotated[int | None, typer.Option(metavar="N", min=1, help="Cases at a time.")] = None,
    no_sandbox: NoSandbox = False,
    wants_json: Json = False,
) -> None:
    """Add counter-tests to each case, aimed at the patches that shipped."""
    from spike.cli import terminal
    from spike.cli.show_hardening import show_hardened_case, show_hardening
    from spike.evals.hardening.harden import harden
    from spike.evals.suites.suite import read_suite
    from spike.evals.trials.workers import Workers
    from spike.system.sandbox import require_confinement

    require_confinement("Counter-tests run confined")
    if no_sandbox:
        settings = without_sandbox(settings)
    chosen = read_suite(suite, settings).only(case or [])
    with terminal.progress() as progress:
        cases = harden(chosen, results, Workers(jobs, unconfined=no_sandbox), show_hardened_case, progress)
    raise Exit(show_hardening(cases, suite, wants_json))


def export(
    suite: SuitePath,
    harbor: Annotated[Path, typer.Option(metavar="DIR", help="Gets a folder for each task.", show_default=False)],
    no_sandbox: Annotated[
        bool, typer.Option("--no-sandbox", help="Have the verifier run the agent's code unconfined.")
    ] = False,
    wants_json: Json = False,
) -> None:
    """Write each case as a Harbor task whose verifier is spike."""
    from spike.cli.show_suite import CandidateDisplay
    from spike.evals.frameworks import harbor_export
    from spike.evals.suites.suite import read_suite

    display = CandidateDisplay(suite, wants_json)
    for candidate in harbor_export.export(read_suite(suite), harbor, no_sandbox):
        display.show(candidate)
    display.sum_up(next_step=f"Next, run `harbor run --path {shlex.quote(str(harbor))} --agent oracle`.", into=harbor)
    raise Exit(display.exit_code)


def _add_case(bundle: Path, suite: Path, wants_json: bool) -> None:
    """Do `spike eval --add`."""
    from spike.cli import terminal
    from spike.evals.cases.from_bundle import add_case

    keys = add_case(bundle, suite)
    if wants_json:
        write_json({"case": keys})
    else:
        next_step = f"Read its commands, then run `spike eval {suite} --validate`."
        terminal.say(f"Added case {keys['id']} to {suite}. {next_step}")


def _validate(suite: "Suite", workers: "Workers", folder: Path, wants_json: bool) -> int:
    """Do `spike eval --validate`, and return the exit code."""
    from spike.cli import terminal
    from spike.cli.show_suite import show_validation
    from spike.evals.validation import validate

    with terminal.progress() as progress:
        validations = validate(suite, workers, folder, show_validation, progress)
    valid_count = sum(validation.problem is None for validation in validations)
    if wants_json:
        write_json({"cases": as_data(validations)})
    else:
        terminal.say(f"{valid_count} of {len(validations)} cases are valid.")
    return 0 if valid_count == len(validations) else BAD_DATA


def _evaluate(
    suite: "Suite",
    prediction_files: list[Path],
    agents: list[str],
    workers: "Workers",
    out: Path,
    against: Path | None,
    max_cost: float | None,
) -> "EvalResults":
    """Run the trials, and show each as it ends."""
    from spike.cli import terminal
    from spike.cli.show_trials import trial_display
    from spike.evals.evaluate import evaluate
    from spike.evals.participants import choose_participants
    from spike.evals.suites.swebench_files import read_predictions

    predictions = read_predictions(prediction_files) if prediction_files else None
    participants = choose_participants(suite, predictions, agents)
    terminal.show_notes(participants.notes)
    with trial_display(out, has_cost_cap=max_cost is not None) as display:
        results = evaluate(
            suite, participants, out=out, workers=workers, against=against, max_cost=max_cost, listener=display
        )
    if results.left:
        not_started = counted(results.left, "trial")
        terminal.show_notes([f"--max-cost is reached, with {not_started} left. To go on, raise it and run this again."])
    return results
