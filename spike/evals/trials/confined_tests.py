"""Telling "this case's tests cannot run confined" from "this work is wrong"."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from spike.checks.commands import CommandRuns
from spike.checks.reference.trees import ReferenceTrees
from spike.judge.facts import Facts
from spike.judge.verdict import Verdict
from spike.languages.errors import WITHHELD
from spike.languages.runners.base import PINNED
from spike.model.errors import BadData, CannotRun
from spike.model.runs import Run
from spike.model.text import one_line
from spike.room.request import RunRequest
from spike.room.room import open_room
from spike.room.shared_runs import SharedRuns
from spike.room.workbench import Withheld, Workbench
from spike.task.base_runs import kind_of_failure

_ADVICE = "Give --expose PATH, --allow-host HOST:PORT or --env NAME for what the tests need, or --no-sandbox."
_OF_FAILED_RUNS = {"test-failing", "holdout-failed", "check-failed"}

Failures = dict[str, str | None]  # why each test or check fails, or None if it passes


class Hindered(CannotRun):
    """The sandbox keeps the case's tests from passing, whatever work is judged."""


@contextmanager
def naming_the_sandbox() -> Iterator[None]:
    """Add the ways out of the sandbox to a refusal that speaks of something which it withholds."""
    try:
        yield
    except (BadData, CannotRun) as error:
        if not re.search(WITHHELD, f"{error} {error.excerpt}"):
            raise
        raise Hindered(f"Cannot run here, in the sandbox: {error} {_ADVICE}", error.excerpt, error.output) from None


def require_unhindered(verdict: Verdict, facts: Facts, bench: Workbench, cache: Path) -> None:
    """Refuse a kill for a failed run if the sandbox changes how that run ends on the case's own code.

    That code is the solution, or else the base. The judged work has no say in this, so it cannot turn its kill into
    an error, and none of it runs unconfined.
    """
    if not (reasons := _OF_FAILED_RUNS.intersection(verdict.reasons)):
        return
    unconfined = replace(bench, sandbox=None, variables=dict(os.environ), shared_runs=SharedRuns(cache))
    unconfined.isolate(False, facts.task.options.env, (), Withheld(secrets=True))
    inside = _failures_of_the_case(facts, bench, reasons)
    if not any(why is not None for why in inside.values()):
        return
    for name, expected in _failures_of_the_case(facts, unconfined, reasons).items():
        why = inside.get(name)
        if why is not None and (expected is None or kind_of_failure(why) != kind_of_failure(expected)):
            said = f"Cannot run here: the sandbox changes how {name} ends without this work ({one_line(why, 200)})."
            raise Hindered(f"{said} {_ADVICE}")


def _failures_of_the_case(facts: Facts, bench: Workbench, reasons: set[str]) -> Failures:
    """Make the runs behind these reasons on the solution, or else on the base."""
    task, submission = facts.task, facts.submission
    found: Failures = {}
    with open_room(bench, task) as room:
        tree = ReferenceTrees(room, task, submission.reference).with_old_tests if submission.reference else task.base
        if "test-failing" in reasons:
            found |= _failures_in(room.run_tests(RunRequest("pinned", tree, PINNED)))
        if "holdout-failed" in reasons and submission.holdout:
            found |= _failures_in(room.run_holdout(tree, submission.holdout))
        for command in (run.command for run in CommandRuns.of(facts).commands if not run.succeeded):
            check = room.run_check(tree, command, replace(submission, tree=tree))
            found[f"the check `{command}`"] = None if check.succeeded else f"exit {check.exit}: {check.last_line}"
    return found


def _failures_in(run: Run) -> Failures:
    results = run.results
    passed = results.passed()
    return {test: None if test in passed else results.messages.get(test, "") for test in results.tests}
