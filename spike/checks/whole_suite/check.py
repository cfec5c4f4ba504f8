"""The check of how the whole suite ends. It has no rule: `regression` weighs its runs."""

from typing import TYPE_CHECKING

from spike.checks.whole_suite.record import WholeSuiteRuns
from spike.judge.check import Check
from spike.judge.observation import NOT_APPLICABLE, NotApplicable

if TYPE_CHECKING:
    from spike.judge.examination import Examination


class WholeSuiteCheck(Check[WholeSuiteRuns]):
    """Looks into a suite that fails although its tests pass, as for an unhandled rejection or a coverage threshold."""

    name = "whole_suite"
    runs = WholeSuiteRuns

    def observe(self, exam: "Examination") -> WholeSuiteRuns | NotApplicable:
        from spike.checks.whole_suite.runs import is_in_doubt, run_whole_suite

        if not is_in_doubt(exam.facts):
            return NOT_APPLICABLE
        run_whole_suite(exam)
        return WholeSuiteRuns.of(exam.facts)


CHECK = WholeSuiteCheck()
