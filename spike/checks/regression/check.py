"""The rule `regression`. It makes no run, and weighs those of the suite, the related tests and the other projects.

A regression is a test that passed on the base (the code before the change), and does not pass on the change.
"""

from dataclasses import replace

from spike.checks.dependencies.changed import changes_packages
from spike.checks.dependencies.record import dependency_gaps
from spike.checks.edited_tests.record import passing_as_submitted
from spike.checks.other_projects import ProjectRuns, faults_of_other_projects
from spike.checks.regression.own_suite import gaps_in_the_suite, regressions_in_the_suite
from spike.checks.related_tests.record import broken_related_tests, gaps_in_related_tests, note_on_related_tests
from spike.checks.suite.record import SuiteRuns
from spike.checks.whole_suite.record import errors_outside_tests
from spike.judge.check import Check
from spike.judge.facts import Facts
from spike.judge.finding import Finding, clear, finding_from, fired
from spike.judge.rule import FailureOutput, rule
from spike.model.text import agreeing, listing


@rule(
    "regression",
    effect="waivable",
    rank=110,
    holds="The other tests still pass",
    fault="tests that passed before do not pass now",
    advice="Make these tests pass again; `spike verify -- CMD` can run the suite.",
    advice_in_a_review="Run these tests yourself.",
    since=6,
    is_about_passing=True,
    output=FailureOutput(labels=("suspects", "whole", "suite", "related", "project")),
    caption="suite",
)
def regression(facts: Facts) -> Finding:
    """Fire if a test that passed on the base does not pass on the change, and chance is not to blame."""
    finding = _with_the_installed_packages(facts)
    if finding.level == "fired":
        return finding
    outside = errors_outside_tests(facts)
    if outside.level == "fired":
        return outside
    if outside.level == "clear" and outside.detail:
        finding = replace(finding, detail=f"{finding.detail}; {outside.detail}")
    gaps = [*gaps_in_the_suite(facts), *gaps_in_related_tests(facts), *faults_of_other_projects(facts).gaps]
    return finding.lacking(*gaps, *outside.gaps, *dependency_gaps(facts))


def _with_the_installed_packages(facts: Facts) -> Finding:
    """Weigh the runs, which had this machine's packages, whichever the change asks for."""
    in_the_suite = regressions_in_the_suite(facts)
    related = broken_related_tests(facts)
    if related and in_the_suite.level != "fired":
        return finding_from([f"{test} {why}" for test, why in related.items()], advice="Make these tests pass again.")
    note = note_on_related_tests(facts)
    if note and in_the_suite.level == "clear":
        in_the_suite = clear(f"{in_the_suite.detail}; {note}")
    return _in_a_review(facts, in_the_suite) if facts.task.tests_from else in_the_suite


def _in_a_review(facts: Facts, in_the_suite: Finding) -> Finding:
    """Add what only a review looks at: the other projects, and the tests that fail on both sides."""
    failing = _failing_on_both_sides(facts)
    others = faults_of_other_projects(facts)
    if in_the_suite.level != "fired":
        if failing and changes_packages(facts):
            # Both sides run with the packages that are installed, so the base's failure may be the change's doing.
            failures = listing(list(failing.values()), separator="; ")
            return fired(
                f"the dependencies changed, and with these packages {failures}",
                "Make these tests pass with the new dependencies.",
            )
        if others.broken:
            return finding_from(others.broken, advice="Make these tests pass again.")

    notes = []
    if failing:
        notes.append(f"{listing(failing)} {agreeing(len(failing), 'fails', 'fail')} on the base too")
    folders = dict.fromkeys(run.subject for run in ProjectRuns.of(facts).on_change)
    if folders and not (others.broken or others.gaps):
        notes.append(f"none broke in {listing(folders)}")
    details = [*in_the_suite.details, *notes] if in_the_suite.details else ()
    return replace(in_the_suite, detail="; ".join([in_the_suite.detail, *notes]), details=details)


def _failing_on_both_sides(facts: Facts) -> dict[str, str]:
    """Find the tests and files that fail on the base and on the change, each with a sentence on why."""
    suite = SuiteRuns.of(facts)
    projects = ProjectRuns.of(facts)
    on_base = {name for run in (*suite.baselines, *projects.on_base) for name in run.results.failures()}
    unmended = on_base - passing_as_submitted(facts)
    # The suite is not run on the change if no test passed on the base.
    latest = [suite.on_change[0], *projects.on_change] if suite.on_change else suite.baselines
    return {name: why for run in latest for name, why in run.results.failures().items() if name in unmended}


class RegressionCheck(Check[None]):
    """Holds the rule that weighs all runs of the old tests."""

    name = "regression"
    rules = (regression,)


CHECK = RegressionCheck()
