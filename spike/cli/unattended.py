"""Declarations of the commands that put agents under the clock."""

import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from spike.cli.options import Hypothesis, Json, Out, Sign, Thin, finish, with_start_options
from spike.cli.plain import write, write_json
from spike.model.errors import BAD_DATA, Usage
from spike.model.shape import FORMAT, as_data
from spike.pipeline.settings import Settings
from spike.rules.static import is_readable


@with_start_options
def run(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="TEST... -- AGENT_CMD...",
            help="Tests as FILE::NAME. The agent gets the prompt as {prompt}, {prompt_file} or on stdin.",
            show_default=False,
        ),
    ],
    settings: Settings,
    hypothesis: Hypothesis = None,
    out: Out = None,
    sign: Sign = None,
    thin: Thin = False,
    wants_json: Json = False,
) -> None:
    """Start a spike, let an agent work until the deadline, and judge it."""
    from spike.bundle.delivery import Delivery
    from spike.cli import show_run, show_verdict, terminal
    from spike.publish import announce
    from spike.session.run import RunRequest, run

    count = _count_of_tests(words)
    request = RunRequest(words[:count], hypothesis, settings, words[count:], Delivery(out, sign, thin))
    with terminal.progress() as progress:
        judged = run(request, Path.cwd(), show_run.RunDisplay(progress), announce)
    finish(show_verdict.show_judged(judged, wants_json))


def _count_of_tests(words: list[str]) -> int:
    """The parser drops `--`. Without one, or with a program before it, only the first word is a test."""
    after = len(sys.argv) - sys.argv.index("--") - 1 if "--" in sys.argv else len(words)
    return 1 if words[1:] and shutil.which(words[1]) and not is_readable(words[1]) else max(len(words) - after, 1)


def eval_(
    suite: Annotated[Path, typer.Argument(metavar="SUITE.toml", help="Agents and cases.", show_default=False)],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="For the results; default: SUITE-results.")] = None,
    jobs: Annotated[int | None, typer.Option(metavar="N", min=1, help="Trials at a time.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    threshold: Annotated[float | None, typer.Option(metavar="R", help="Exit 1 if a rate is below R (0 to 1).")] = None,
    against: Annotated[Path | None, typer.Option(metavar="DIR", help="Compare with these earlier results.")] = None,
    validate: Annotated[bool, typer.Option("--validate", help="Only prove each case red and solvable.")] = False,
    add: Annotated[Path | None, typer.Option(metavar="DIR", help="Only add this evidence as a case.")] = None,
    wants_json: Json = False,
) -> None:
    """Run cases x agents x trials, and report honest statistics."""
    from rich.live import Live

    from spike.cli import show_eval, terminal
    from spike.evals import evaluate
    from spike.evals.add import add_case

    if threshold is not None and not 0 <= threshold <= 1:
        raise Usage(f"--threshold {threshold:g} is not a rate; give a number from 0 to 1, like 0.8.")
    if add and validate:
        raise Usage("--add and --validate are separate steps; add the case first.")
    placement = evaluate.Placement(jobs, scheduler)
    if add:
        case = add_case(add, suite)
        said = f"Added case {case['id']} to {suite}. Read its commands, then run `spike eval {suite} --validate`."
        write_json({"case": case}) if wants_json else terminal.say(said)
    elif validate:
        cases = evaluate.validate(suite, placement, show_eval.show_validated)
        valid = sum(case.problem is None for case in cases)
        write_json({"cases": as_data(cases)}) if wants_json else terminal.say(
            f"{valid} of {len(cases)} cases are valid."
        )
        finish(0 if valid == len(cases) else BAD_DATA)
    else:
        out = out or Path(f"{suite.stem}-results")
        with Live(console=terminal.err, transient=True, redirect_stdout=False, redirect_stderr=False) as live:
            results = evaluate.evaluate(suite, out, placement, against, show_eval.LiveTally(live))
        if wants_json:
            write_json({"format": FORMAT, **as_data(results), "out": str(out.resolve())})
        else:
            show_eval.show_results(results, out, threshold)
        finish(evaluate.exit_code(results, threshold))


def prompt(
    name: Annotated[str, typer.Argument(metavar="NAME", help="loop, done, reproduce, visual or verifier.")],
    wants_json: Json = False,
) -> None:
    """Print a prompt template, filled in for the open spike."""
    from spike.session.prompt import prompt

    filled = prompt(name, Path.cwd())
    write_json({"name": name, "prompt": filled}) if wants_json else write(filled)
