"""The rule `regression`. It makes no run, and weighs those of the suite, the related tests and the other projects.

A regression is a test that passed on the base (the code before the change), and does not pass on the change.
"""

from dataclasses import replace

from spike.checks.dependencies.record import dependency_gaps
from spike.checks.other_projects.findings import joined
from spike.checks.other_projects.record import facts_of_each_project
from spike.checks.regression.both_sides import failures_on_both_sides
from spike.checks.regression.other_suites import regressions_in_other_projects
from spike.checks.regression.own_suite import gaps_in_the_suite, regressions_in_the_suite
from spike.checks.related_tests.record import broken_related_tests, gaps_in_related_tests, note_on_related_tests
from spike.checks.whole_suite.record import errors_outside_tests
from spike.judge.check import Check
from spike.judge.facts import Facts
from spike.judge.finding import Finding, clear, finding_from
from spike.judge.rule import FailureOutput, rule


@rule(
    "regression",
    effect="waivable",
    rank=110,
    holds="The other tests still pass",
    fault="tests that passed before do not pass now",
    advice="Make these tests pass again; `spike verify -- CMD` can run the suite.",
    advice_in_a_review="Make these tests pass again.",
    since=6,
    is_about_passing=True,
    output=FailureOutput(
        labels=("suspects", "whole", "suite", "related", "project-suspects", "project-whole", "project")
    ),
    caption="suite",
)
def regression(facts: Facts) -> Finding:
    """Fire if a test that passed on the base does not pass on the change, and chance is not to blame."""
    main = facts_of_each_project(facts)[0]
    findings = [_in_the_old_tests(main)]
    if findings[0].level == "fired":
        return findings[0]
    findings.append(errors_outside_tests(main))
    if facts.task.tests_from:  # only a review looks at these
        findings += [failures_on_both_sides(main), *regressions_in_other_projects(facts)]

    finding = joined(findings)
    if finding.level == "fired":
        return finding
    notes = [other.detail for other in findings[1:] if other.level == "clear" and other.detail]
    details = [*finding.details, *notes] if finding.details else ()
    finding = replace(finding, detail="; ".join([finding.detail, *notes]), details=details)
    return finding.lacking(*gaps_in_the_suite(main), *gaps_in_related_tests(main), *dependency_gaps(facts))


def _in_the_old_tests(facts: Facts) -> Finding:
    """Weigh the runs of the project's suite, and of the tests beyond it that may reach the change."""
    in_the_suite = regressions_in_the_suite(facts)
    related = broken_related_tests(facts)
    if related and in_the_suite.level != "fired":
        return finding_from([f"{test} {why}" for test, why in related.items()], advice="Make these tests pass again.")
    note = note_on_related_tests(facts)
    if note and in_the_suite.level == "clear":
        return clear(f"{in_the_suite.detail}; {note}")
    return in_the_suite


class RegressionCheck(Check[None]):
    """Holds the rule that weighs all runs of the old tests."""

    name = "regression"
    rules = (regression,)


CHECK = RegressionCheck()
