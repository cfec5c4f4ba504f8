"""Telling "this case's tests cannot run confined" from "this work is wrong".

A run is confined if it is in a sandbox, away from the user's files and the network. A patch from elsewhere always is,
even if the case's tests need what the sandbox withholds. That must give an error, and not a kill. The reference is the
case's solution, the holdout is its hidden tests, and a room is a fresh copy of the project.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from spike.checks.commands import CommandRuns
from spike.checks.reference.trees import ReferenceTrees
from spike.judge.facts import Facts
from spike.judge.verdict import Verdict
from spike.languages.errors import kind_of_failure, lacks_something_withheld
from spike.languages.runners.base import PINNED
from spike.model.errors import BadData, CannotRun
from spike.model.runs import Run
from spike.model.text import one_line
from spike.room.request import RunRequest
from spike.room.room import open_room
from spike.room.shared_runs import SharedRuns
from spike.room.workbench import Withheld, Workbench

_ADVICE = "Give --expose PATH, --allow-host HOST:PORT or --env NAME for what the tests need, or --no-sandbox."
_RULES_OF_FAILED_RUNS = {"test-failing", "holdout-failed", "check-failed"}

_Failures = dict[str, str | None]  # for each test or check: why it fails, or None if it passes


class SandboxInterferes(CannotRun):
    """The sandbox keeps the case's tests from passing, whatever work is judged."""


@contextmanager
def blaming_the_sandbox() -> Iterator[None]:
    """Turn an error about something that the sandbox withholds into `SandboxInterferes`, with advice."""
    try:
        yield
    except (BadData, CannotRun) as error:
        if not lacks_something_withheld(f"{error} {error.excerpt}"):
            raise
        raise SandboxInterferes(
            f"Cannot run here, in the sandbox: {error} {_ADVICE}", error.excerpt, error.output
        ) from None


def require_sandbox_not_at_fault(verdict: Verdict, facts: Facts, bench: Workbench, cache: Path) -> None:
    """Refuse a kill for a failed run if the sandbox changes how that run ends on the case's own code.

    That code is the solution, or else the base. The judged work has no say in this, so it cannot turn its kill into
    an error, and none of it runs unconfined. `cache` keeps the unconfined runs for the case's other trials.
    """
    reasons = _RULES_OF_FAILED_RUNS.intersection(verdict.reasons)
    if not reasons:
        return
    unconfined_bench = replace(bench, sandbox=None, variables=dict(os.environ), shared_runs=SharedRuns(cache))
    unconfined_bench.isolate(sandboxed=False, passed=facts.task.options.env, hosts=(), withheld=Withheld(secrets=True))
    confined = _failures_of_the_case(facts, bench, reasons)
    if all(why is None for why in confined.values()):
        return
    for name, why_unconfined in _failures_of_the_case(facts, unconfined_bench, reasons).items():
        why = confined.get(name)
        if why is None:
            continue
        if why_unconfined is None or kind_of_failure(why) != kind_of_failure(why_unconfined):
            raise SandboxInterferes(
                f"Cannot run here: the sandbox changes how {name} ends without this work ({one_line(why)}). {_ADVICE}"
            )


def _failures_of_the_case(facts: Facts, bench: Workbench, reasons: set[str]) -> _Failures:
    """Repeat the runs that failed for these rules, on the case's solution or, if it has none, on the unfixed code."""
    task = facts.task
    submission = facts.submission
    failures: _Failures = {}
    with open_room(bench, task) as room:
        tree = task.base
        if submission.reference:
            tree = ReferenceTrees(room, task, submission.reference).with_old_tests
        if "test-failing" in reasons:
            failures |= _failures_in(room.run_tests(RunRequest("pinned", tree, PINNED)))
        if "holdout-failed" in reasons and submission.holdout:
            failures |= _failures_in(room.run_holdout(tree, submission.holdout))
        failed_commands = [run.command for run in CommandRuns.of(facts).commands if not run.succeeded]
        for command in failed_commands:
            run = room.run_check(tree, command, replace(submission, tree=tree))
            failures[f"the check `{command}`"] = None if run.succeeded else f"it {run.how_it_failed}"
    return failures


def _failures_in(run: Run) -> _Failures:
    passed = run.results.passed()
    return {test: None if test in passed else run.results.messages.get(test, "") for test in run.results.tests}
