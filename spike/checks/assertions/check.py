"""The check that asks the running code whether a pass means anything.

In a watched run, each assertion reports what it compared, and spike notes what the added code does.
"""

from typing import TYPE_CHECKING

from spike.checks.assertions.always_equal import always_equal
from spike.checks.assertions.awareness import test_aware
from spike.checks.assertions.record import MissedRuns, WatchedRuns
from spike.checks.assertions.swallowed import error_swallowed
from spike.checks.assertions.vacuous_pass import vacuous_pass
from spike.checks.red_green.record import has_passed
from spike.judge.check import Check
from spike.judge.observation import NOT_APPLICABLE, NotApplicable
from spike.languages.watching import can_be_watched

if TYPE_CHECKING:
    from spike.judge.examination import Examination


class AssertionsCheck(Check[MissedRuns]):
    """Runs the task's test with its assertions watched, and again with the test runner hidden from the added code."""

    name = "assertions"
    rules = (test_aware, always_equal, vacuous_pass, error_swallowed)
    runs = WatchedRuns
    record = MissedRuns

    def observe(self, exam: "Examination") -> MissedRuns | NotApplicable:
        from spike.checks.assertions.runs import run_watched, run_with_variables_hidden

        if not exam.task.selectors:
            return NOT_APPLICABLE
        gaps = []
        if can_be_watched(exam.task):
            gaps += run_watched(exam)
        if has_passed(exam.facts):
            gaps += run_with_variables_hidden(exam)
        return MissedRuns(list(dict.fromkeys(gaps))) if gaps else NOT_APPLICABLE


CHECK = AssertionsCheck()
