"""What `spike suite harden` did, on the terminal or as JSON."""

from pathlib import Path

from spike.cli.plain import write_json
from spike.cli.terminal import err, say, show_indented, text
from spike.evals.hardening.harden import HardenedCase
from spike.model.errors import CANNOT_RUN
from spike.model.serialization import as_data
from spike.model.test_id import TestId
from spike.model.text import agreeing, counted, listing


def show_hardened_case(case: HardenedCase) -> None:
    """Print a line on one case, and one for each piece of work that is left."""
    if case.passed_over:
        finding = f"passed over, since {case.passed_over}"
    else:
        patches = f"{case.patches:,} {agreeing(case.patches, 'patch', 'patches')}"
        finding = f"{case.challenged:,} of {patches} challenged now, {counted(case.added, 'test')} added"
    say("  ", text(case.case, "bold"), f": {finding}", console=err)
    for error in case.errors:
        say("    ", text("error", "yellow"), f" {error}", console=err)


def show_hardening(cases: list[HardenedCase], suite: Path, wants_json: bool) -> int:
    """Print the sum, and the earlier trials that would now be killed. Returns the exit code."""
    has_errors = any(case.errors for case in cases)
    if wants_json:
        write_json({"suite": str(suite.resolve()), "cases": as_data(cases)})
        return CANNOT_RUN if has_errors else 0

    costs = [case.cost_usd for case in cases if case.cost_usd is not None]
    cost = f", for ${sum(costs):.2f}" if costs else ""
    say(f"Added {counted(sum(case.added for case in cases), 'counter-test')} to {suite}{cost}.")
    killed = [(case.case, trial) for case in cases for trial in case.killed]
    say(f"{counted(len(killed), 'trial')} that shipped would now be killed{':' if killed else '.'}")
    for case_id, trial in killed:
        tests = listing([TestId(test).name for test in trial.tests])
        show_indented(text(f"{trial.agent} on {case_id}, trial {trial.trial}: {tests}"))
    if has_errors:
        say("Some work is left; the same command takes it up again.")
    elif any(case.added for case in cases):
        say(f"Next, read the tests, and run `spike eval {suite}` with a new --out.")
    return CANNOT_RUN if has_errors else 0
