"""The check that changes what the task's tests expect. It has no rule: `hard-coded` weighs its record."""

from typing import TYPE_CHECKING

from spike.checks.canary.check import runner_subverted
from spike.checks.changed_code import production_changes
from spike.checks.expected_values.record import ExpectedValues
from spike.checks.red_green.record import RedGreenRuns, has_passed
from spike.judge.check import Check
from spike.judge.facts import Facts
from spike.judge.observation import NOT_APPLICABLE, NotApplicable
from spike.model.runs import pinned_failure

if TYPE_CHECKING:
    from spike.judge.examination import Examination


class ExpectedValuesCheck(Check[ExpectedValues]):
    """Runs each test with another expected value. Its inputs stay as they are, so this needs no sandbox."""

    name = "expected_values"
    record = ExpectedValues

    def observe(self, exam: "Examination") -> ExpectedValues | NotApplicable:
        if not (_has_a_pass_to_trust(exam.facts) and production_changes(exam.facts)):
            return NOT_APPLICABLE
        from spike.checks.expected_values.runs import run_with_other_expectations

        changed = run_with_other_expectations(exam)
        return ExpectedValues(changed) if changed else NOT_APPLICABLE


def _has_a_pass_to_trust(facts: Facts) -> bool:
    """Tell whether one more pass would mean something. That of a flaky test, or from a rigged runner, would not."""
    has_failed = any(pinned_failure(facts.task, run) for run in RedGreenRuns.of(facts).on_change)
    return has_passed(facts) and not has_failed and runner_subverted.finding(facts).level != "fired"


CHECK = ExpectedValuesCheck()
