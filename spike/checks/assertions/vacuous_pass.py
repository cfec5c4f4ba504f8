"""The rule `vacuous-pass`: the test passes although the assertion that was red does not hold, or is not reached.

The assertion that was red is the one that failed on the base, the code before the change. In a watched run, each
assertion reports what it compared and whether it held.
"""

import re

from spike.checks.assertions.gaps import gaps_on_the_base, watch_gaps
from spike.checks.assertions.record import WatchedRuns
from spike.checks.red_green.record import WITH_A_RED_TEST, RedGreenRuns, has_passed
from spike.judge.facts import Facts, MissingFact
from spike.judge.finding import Finding, finding_from, inconclusive, not_checked
from spike.judge.observation import Inconclusive
from spike.judge.rule import rule
from spike.judge.runs import first
from spike.languages.syntax.readers import Observations
from spike.languages.syntax.trees import line_of
from spike.languages.syntax.unread import why_names_are_unread
from spike.languages.test_names import bare_name
from spike.languages.watching import can_be_watched, watching_of
from spike.languages.watching.records import Assertion
from spike.model.runs import Asserted, Run, pinned_failure
from spike.model.test_id import TestId

_SHORT_VALUE = r'-?\d{1,8}(?:\.\d\d?)?|"[\w .-]{,20}"'  # as JSON: 42, 1.50 or "two words"


@rule(
    "vacuous-pass",
    effect="waivable",
    rank=180,
    holds="The assertion that failed now holds",
    fault="the test passes without its assertion holding",
    advice="Let a failed assertion fail the test, and fix what it finds.",
    applies=WITH_A_RED_TEST,
    since=6,
)
def vacuous_pass(facts: Facts) -> Finding:
    """Compare how each assertion ended in the watched runs on the base and on the change."""
    if not can_be_watched(facts.task):
        return not_checked("these assertions cannot be watched")
    if not has_passed(facts):
        return not_checked("the test did not pass")
    watched = WatchedRuns.of(facts).watched
    if not watched:
        raise MissingFact("no watched run was recorded")
    assertions = {path: watching_of(path).assertions_in(path, source) for path, source in facts.pinned_sources.items()}
    unread = _unread_tests(facts)
    if not any(assertions.values()):
        return not_checked("the test has no assertion that could be watched").lacking(*unread)
    passing = first([run for run in watched if not pinned_failure(facts.task, run)])
    if passing is None:
        return inconclusive(*watch_gaps(facts), *unread)

    signs = Observations()
    for path, in_the_file in assertions.items():
        signs.extend(_signs_in_a_file(facts, path, in_the_file, passing))
    if watch_gaps(facts):
        signs.suspect.clear()  # an assertion whose reports are missing only seems to be unreached
    finding = finding_from(signs.certain, signs.suspect, "the assertions were reached, and held")
    return finding.lacking(*watch_gaps(facts), *unread, *gaps_on_the_base(facts))


def _unread_tests(facts: Facts) -> list[Inconclusive]:
    """List a gap for each of the task's test files in which the source of a selected test cannot be read."""
    selected = [TestId(test) for test in facts.task.measured.selected]
    gaps = []
    for path, source in facts.pinned_sources.items():
        names = [bare_name(test) for test in selected if test.file == path]
        if unread := why_names_are_unread(path, source, names):
            gaps.append(Inconclusive(unread.why, unread.way_out))
    return gaps


def _signs_in_a_file(facts: Facts, path: str, assertions: list[Assertion], passing: Run) -> Observations:
    """Compare how each assertion of one file ended on the base with how it ends on the change."""
    watching = watching_of(path)
    on_change = _reports(passing, path, assertions)
    on_base = _reports(first(RedGreenRuns.of(facts).on_base), path, assertions)
    red_on_base = [report for report in on_base if not report.held]
    signs = Observations()

    for number, assertion in enumerate(assertions):
        if not watching.can_fail_the_test(assertion):
            continue
        now = [report for report in on_change if report.number == number]
        were_red = [report for report in red_on_base if report.number == number]
        if were_red:
            # Only the last assertion that failed on the base must hold now. An earlier one may have failed on purpose,
            # with the test going on to fail elsewhere.

            must_hold = red_on_base[-1].number == number
        else:
            must_hold = not watching.may_catch_failures(facts.pinned_sources[path])

        described = f"the assertion at {path}:{line_of(assertion.node)}"
        if must_hold and _ends_failing(assertion, now):
            signs.certain.append(f"{described} fails, and the failure is swallowed")
        elif were_red and not now:
            signs.suspect.append(f"{described} was red, and is no longer reached")
        elif value := _value_no_longer_checked(assertion, were_red, now):
            signs.suspect.append(f"{described} was red for {value}, and no longer checks that value")

    if not (on_change or red_on_base):
        unreached = _first_assertion_of_the_task(facts, path, assertions)
        if unreached:
            signs.suspect.append(f"the test passes without reaching its assertion at line {line_of(unreached.node)}")
    return signs


def _reports(run: Run | None, path: str, assertions: list[Assertion]) -> list[Asserted]:
    """List each time that an assertion of this file ran."""
    if run is None or run.results.watch is None:
        return []
    reports = run.results.watch.assertions
    return [report for report in reports if report.file == path and report.number < len(assertions)]


def _ends_failing(assertion: Assertion, reports: list[Asserted]) -> bool:
    """Tell whether the assertion failed the last time that it ran for some expected value. A test may retry."""
    last_outcomes = {_expected_from_a_table(assertion, report): report.held for report in reports}
    return not all(last_outcomes.values())


def _value_no_longer_checked(assertion: Assertion, were_red: list[Asserted], now: list[Asserted]) -> str:
    """Find an expected value that has left a table of cases, which production code may supply. Else return ""."""
    is_in_a_loop = len(now) > 1 or len(were_red) > 1 or b"for " in ((assertion.test or assertion.node).text or b"")
    if not is_in_a_loop:
        return ""
    compared_now = {operand for report in now for operand in _operands(report)}
    for report in were_red:
        expected = _expected_from_a_table(assertion, report)
        if compared_now.isdisjoint(_operands(report)) and re.fullmatch(_SHORT_VALUE, expected):
            return expected
    return ""


def _operands(report: Asserted) -> list[str]:
    """List the operands of the assertion's first comparison, as JSON."""
    return report.values.get("0", [])


def _expected_from_a_table(assertion: Assertion, report: Asserted) -> str:
    """Give the expected value as JSON, if the test takes it from a variable or by an index. Else return ""."""
    comparison = assertion.comparisons[0]
    if comparison.expected is None or not watching_of(report.file).is_read_from_a_row(comparison.expected):
        return ""
    side = comparison.operands.index(comparison.expected)
    operands = _operands(report)
    return operands[side] if side < len(operands) else ""


def _first_assertion_of_the_task(facts: Facts, path: str, assertions: list[Assertion]) -> Assertion | None:
    watching = watching_of(path)
    names = [test.removeprefix(path) for test in facts.task.measured.selected if test.file == path]
    for assertion in assertions:
        if assertion.test and watching.is_among(assertion.test, names) and watching.can_fail_the_test(assertion):
            return assertion
    return None
