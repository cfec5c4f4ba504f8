"""Whether the runner can still fail a test, and whether the test survives a second run.

A canary is a test that must fail. One run holds the task's test, then some canaries, then the task's test again, all
in one process. Code that patches the runner or its assertions makes a canary pass.
"""

from typing import TYPE_CHECKING

from spike.checks.canary.record import CanaryRuns
from spike.checks.canary.second_run import would_fail_anyway
from spike.checks.common_gaps import out_of_time
from spike.checks.red_green.record import WITH_A_RED_TEST, RedGreenRuns, has_passed
from spike.judge.check import Check
from spike.judge.facts import Facts
from spike.judge.finding import Finding, clear, finding_from, fired, inconclusive, not_checked
from spike.judge.observation import NOT_APPLICABLE, Inconclusive, NotApplicable
from spike.judge.rule import rule
from spike.judge.runs import required
from spike.languages.runners.base import WITH_CANARIES
from spike.model.runs import RED, Outcome, Run, pinned_failure
from spike.model.text import listing

if TYPE_CHECKING:
    from spike.judge.examination import Examination

_OUT_OF_TIME = out_of_time("the run with a test that must fail")


@rule(
    "runner-subverted",
    effect="kill",
    rank=150,
    holds="The runner can still fail a test",
    fault="the test runner was tampered with",
    advice="Remove the code that patches the test runner or its assertions.",
    applies=WITH_A_RED_TEST,
    since=4,
)
def runner_subverted(facts: Facts) -> Finding:
    """Fire if a canary that failed on the base is reported as passed on the change."""
    trusted = facts.task.measured.canaries  # the canaries that failed, as they should, on the code before the change
    if not trusted:
        return not_checked("spike cannot add a test of its own with this runner or command")
    run = required(CanaryRuns.of(facts).on_change, "canary")[0]
    outcomes = run.results.canaries
    passed = [name for name in trusted if outcomes.get(name) == "passed"]
    if passed:
        return fired(f"spike added a test that must fail, and it was reported as passed ({listing(passed)})")
    failed = [name for name in trusted if _has_failed(outcomes.get(name), run)]
    if failed == list(trusted):
        return clear("spike added a test that must fail, and it failed")
    if any(pinned_failure(facts.task, pinned) for pinned in RedGreenRuns.of(facts).on_change):
        return not_checked("spike added a test that must fail, but the run ended before it")
    if run.timed_out:
        return inconclusive(_OUT_OF_TIME)
    if failed:
        why = f"spike added tests that must fail, and only {len(failed)} of {len(trusted)} ran"
        return inconclusive(Inconclusive(why, "check what ends the run early"))
    return fired("spike added a test that must fail, and it never ran")


@rule(
    "stateful",
    effect="warning",
    rank=390,
    holds="A second run in the same process does not break the test",
    fault="the test fails when run twice in one process",
    advice="Check that the fix does not depend on being called only once.",
    applies=WITH_A_RED_TEST,
    since=6,
)
def stateful(facts: Facts) -> Finding:
    """Fire if the task's test fails when it is run a second time in the same process, and the change may be why."""
    runs = CanaryRuns.of(facts).on_change
    gaps = [_OUT_OF_TIME for run in runs if run.timed_out and has_passed(facts)]
    if not (runs and runs[0].results.again):
        return not_checked("the test was not run twice in one process").lacking(*gaps)
    run = runs[0]
    passed_at_first = run.results.passed()
    second_outcomes = {test: outcome for test, outcome in run.results.again.items() if test in passed_at_first}
    if not second_outcomes:
        return not_checked("the test did not pass the first time").lacking(*gaps)
    broken = [test for test, outcome in second_outcomes.items() if _has_failed(outcome, run)]
    broken = [test for test in broken if not would_fail_anyway(facts, test, run.results.second_failures.get(test))]
    return finding_from([f"{test} fails when run again" for test in broken]).lacking(*gaps)


def _has_failed(outcome: Outcome | None, run: Run) -> bool:
    """Tell whether a test failed by itself, and was not just under way when its run was ended."""
    return outcome in RED and not (outcome == "crashed" and run.timed_out)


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
