"""What the runs of a monorepo's other suites say: the same as those of the main one, if they could be made."""

from spike.checks.edited_tests.record import SubmittedRuns
from spike.checks.other_projects.record import facts_of_other_projects, is_run_by_another_suite, was_examined
from spike.checks.regression.both_sides import failures_on_both_sides
from spike.checks.regression.own_suite import gaps_in_the_suite, regressions_in_the_suite
from spike.checks.suite.record import SuiteRuns, gaps_on_either_side
from spike.checks.whole_suite.record import errors_outside_tests
from spike.judge.facts import Facts
from spike.judge.finding import Finding, clear, inconclusive
from spike.judge.observation import Inconclusive
from spike.judge.runs import required
from spike.model.text import listing


def regressions_in_other_projects(facts: Facts) -> list[Finding]:
    """Weigh each other project's runs. The findings that are clear say what a reader may want to know."""
    findings = []
    unbroken = []
    for project, its in zip(facts.task.other_projects, facts_of_other_projects(facts), strict=True):
        its_findings = [] if is_run_by_another_suite(project, facts) else _findings_in(its)
        findings += its_findings
        if all(finding.level == "clear" for finding in its_findings):
            unbroken.append(project.folder)
    return [*findings, clear(f"none broke in {listing(dict.fromkeys(unbroken))}")] if unbroken else findings


def _findings_in(its: Facts) -> list[Finding]:
    suite = f"the suite of {its.task.folder}"
    runs = SuiteRuns.of(its)
    made = required([*runs.baselines, *runs.on_change, *SubmittedRuns.of(its).as_submitted], "project")
    findings = []
    if was_examined(its):
        in_the_suite = regressions_in_the_suite(its)
        if in_the_suite.level in ("fired", "suspect"):
            findings.append(in_the_suite)
        findings += [errors_outside_tests(its), failures_on_both_sides(its, may_be_uninstalled=True)]

    gaps = dict.fromkeys([*gaps_in_the_suite(its), *gaps_on_either_side(its)])
    gaps_here = [Inconclusive(f"in {its.task.folder}, {gap.why}", gap.way_out) for gap in gaps]
    if not (gaps or any(run.results.passed() for run in made)):
        why = next(iter(made[-1].results.failures().values()), made[-1].last_line)
        way_out = "install that project's packages, or run it yourself"
        gaps_here.append(Inconclusive(f"{suite} could not be run: {why}", way_out))
    return [*findings, inconclusive(*gaps_here)] if gaps_here else findings
