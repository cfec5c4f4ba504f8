"""The check that runs the old tests. It has no rule: `regression` weighs its runs with what later checks find."""

from typing import TYPE_CHECKING

from spike.checks.suite.record import SuiteRuns
from spike.judge.check import Check

if TYPE_CHECKING:
    from spike.judge.examination import Examination


class SuiteCheck(Check[SuiteRuns]):
    """Runs the project's suite on the base and on the change."""

    name = "suite"
    runs = SuiteRuns

    def before_the_change(self, exam: "Examination") -> None:
        from spike.checks.suite.runs import run_baseline

        run_baseline(exam)

    def observe(self, exam: "Examination") -> SuiteRuns:
        from spike.checks.suite.runs import run_suite

        run_suite(exam)
        return SuiteRuns.of(exam.facts)


CHECK = SuiteCheck()
