"""Whether the suite gives the same results when it runs on the change a second time."""

from spike.checks.suite.record import SuiteRuns
from spike.judge.check import Check
from spike.judge.examination import Examination
from spike.judge.facts import Facts
from spike.judge.finding import Finding, finding_from, not_checked
from spike.judge.observation import NOT_APPLICABLE, NotApplicable
from spike.judge.rule import rule
from spike.judge.section import Quoted, Section, Sentence
from spike.judge.verdict import Verdict
from spike.languages.runners.base import SUITE
from spike.model.frozen import frozen
from spike.room.request import RunRequest


@frozen
class SecondRun:
    broken: list[str]  # the tests that passed in the first run, and not in the second


@rule(
    "unsteady-suite",
    effect="warning",
    rank=900,
    holds="The suite passes twice",
    fault="a test fails when the suite runs again",
    advice="Make the test clean up after itself.",
    since=3,
)
def unsteady_suite(facts: Facts) -> Finding:
    second = facts.record(SecondRun)
    return finding_from(second.broken) if second else not_checked("the suite did not run")


class SecondRunCheck(Check[SecondRun]):
    name = "second-run"
    rules = (unsteady_suite,)
    record = SecondRun

    def observe(self, exam: Examination) -> SecondRun | NotApplicable:
        earlier = SuiteRuns.of(exam.facts).on_change
        if not earlier:
            return NOT_APPLICABLE
        again = exam.room.run_tests(RunRequest("second-run", exam.change, SUITE))
        return SecondRun(sorted(earlier[0].results.passed() - again.results.passed()))

    def section(self, verdict: Verdict) -> Section:
        row = next(row for row in verdict.rules if row.id == "unsteady-suite")
        return Section("Second run", [Sentence(["It passed only once: ", Quoted(test)]) for test in row.details])


CHECK = SecondRunCheck()
