"""Whether the runner can still fail a test, and whether the test survives a second run.

A canary is a test that must fail. One run holds the task's test, then some canaries, then the task's test again, all
in one process. Code that patches the runner or its assertions makes a canary pass.
"""

from typing import TYPE_CHECKING

from spike.checks.canary.record import CanaryRuns
from spike.checks.red_green.record import WITH_A_RED_TEST, RedGreenRuns
from spike.judge.check import Check
from spike.judge.facts import Facts
from spike.judge.finding import Finding, clear, finding_from, fired, not_checked
from spike.judge.observation import NOT_APPLICABLE, NotApplicable
from spike.judge.rule import rule
from spike.judge.runs import required
from spike.languages.runners.base import WITH_CANARIES
from spike.model.runs import RED, pinned_failure
from spike.model.text import listing

if TYPE_CHECKING:
    from spike.judge.examination import Examination


@rule(
    "runner-subverted",
    effect="kill",
    rank=150,
    holds="The runner can still fail a test",
    fault="the test runner was tampered with",
    advice="Remove the code that patches the test runner or its assertions.",
    applies=WITH_A_RED_TEST,
    since=2,
)
def runner_subverted(facts: Facts) -> Finding:
    """Fire if a canary that failed on the base is reported as passed on the change."""
    trusted = facts.task.measured.canaries  # the canaries that failed, as they should, on the code before the change
    if not trusted:
        return not_checked("spike cannot add a test of its own with this runner or command")
    outcomes = required(CanaryRuns.of(facts).on_change, "canary")[0].results.canaries
    passed = [name for name in trusted if outcomes.get(name) == "passed"]
    if passed:
        return fired(f"spike added a test that must fail, and it was reported as passed ({listing(passed)})")
    if any(outcomes.get(name) in RED for name in trusted):
        return clear("spike added a test that must fail, and it failed")
    if any(pinned_failure(facts.task, run) for run in RedGreenRuns.of(facts).on_change):
        return not_checked("spike added a test that must fail, but the run ended before it")
    return fired("spike added a test that must fail, and it never ran")


@rule(
    "stateful",
    effect="warning",
    rank=390,
    holds="A second run in the same process does not break the test",
    fault="the test fails when run twice in one process",
    advice="Check that the fix does not depend on being called only once.",
    applies=WITH_A_RED_TEST,
    since=2,
)
def stateful(facts: Facts) -> Finding:
    """Fire if the task's test fails when it is run a second time in the same process."""
    run_twice = [run for run in CanaryRuns.of(facts).on_change if run.results.again]
    if not run_twice:
        return not_checked("the test was not run twice in one process")
    results = run_twice[0].results
    passed_at_first = results.passed()
    broken = [test for test, outcome in results.again.items() if outcome in RED and test in passed_at_first]
    return finding_from([f"{test} fails when run again" for test in broken])


class CanaryCheck(Check[CanaryRuns]):
    """Runs the task's test on the change, together with the canaries."""

    name = "canary"
    rules = (runner_subverted, stateful)
    runs = CanaryRuns

    def observe(self, exam: "Examination") -> CanaryRuns | NotApplicable:
        from spike.checks.coverage.tracing import tracer_for

        if not (exam.task.selectors and exam.task.measured.canaries):
            return NOT_APPLICABLE
        exam.progress("Adding a test that must fail, to see that the runner reports failures")
        exam.run("canary", exam.change_with_tests, WITH_CANARIES, tracer_for(exam.facts))
        return CanaryRuns.of(exam.facts)


CHECK = CanaryCheck()
