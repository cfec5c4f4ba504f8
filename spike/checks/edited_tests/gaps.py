"""The evidence about added and edited tests that could not be had.

A test's old form is the test as it was before the change, and its new form is the test as the change has it. A run *as
submitted* has the tests as the change wrote them.
"""

from spike.checks.assertions.gaps import gaps_in_reports
from spike.checks.changed_code import gaps_for
from spike.checks.common_gaps import out_of_time
from spike.checks.edited_tests.record import SubmittedRuns
from spike.judge.facts import Facts, once
from spike.judge.observation import Inconclusive
from spike.languages.syntax import syntax_or_default
from spike.languages.syntax.edited_tests import why_tests_are_unread
from spike.languages.syntax.unread import Unread, why_unread
from spike.model.paths import PRODUCTION, TEST
from spike.model.text import listing


@once
def unread_test_files(facts: Facts) -> list[Unread]:
    """List the changed files that may hold tests, and cannot be read."""
    unread = [why_tests_are_unread(change) for change in facts.changed(TEST)]
    for change in facts.changed(PRODUCTION):
        if syntax_or_default(change.path).has_inline_tests:
            unread.append(why_tests_are_unread(change))
        elif b">>>" in (change.old or b""):
            unread.append(why_unread(change))
    return list(filter(None, unread))


def unread_tests(facts: Facts) -> list[Inconclusive]:
    """List a gap for each of those files, unless it has a syntax error that the runs report."""
    unloaded = {path for run in SubmittedRuns.of(facts).as_submitted for path in run.results.load_errors}
    return gaps_for(facts, [file for file in unread_test_files(facts) if file.path not in unloaded])


def submitted_gaps(facts: Facts) -> list[Inconclusive]:
    """Say why the last run as submitted does not show how each of the change's tests ends."""
    runs = SubmittedRuns.of(facts).as_submitted
    if not runs:
        return []
    results = runs[-1].results
    if runs[-1].timed_out:
        return [out_of_time("the change's own tests")]
    way_out = "check what ends the run early"
    if not (results.started or results.tests or results.load_errors or runs[-1].succeeded):
        return [Inconclusive(f"the runner of the change's own tests {runs[-1].how_it_failed}", way_out)]
    unreached = [test for test in results.unreached() if facts.change_to(test.file)]
    if unreached and not results.load_errors:
        return [Inconclusive(f"the run ended before {listing(unreached)}", way_out)]
    return []


def gaps_in_both_forms(facts: Facts) -> list[Inconclusive]:
    """Say why the watched runs do not show all that the old and the new form of the edited tests assert."""
    runs = SubmittedRuns.of(facts)
    gaps = []
    for run in runs.watched_old_form:
        if run.timed_out or not run.results.load_errors:
            gaps += gaps_in_reports(facts, run, "the old form of the edited tests")
    for run in runs.watched_new_form:
        if run.timed_out or not run.results.load_errors:
            gaps += gaps_in_reports(facts, run, "the new form of the edited tests")
    return gaps


def unloaded_old_forms(facts: Facts, paths: set[str]) -> list[Inconclusive]:
    """List a gap for each of these files whose old form did not load while it was watched."""
    gaps = []
    for run in SubmittedRuns.of(facts).watched_old_form:
        for path in sorted(paths & run.results.load_errors.keys()):
            why = f"the old form of {path} does not load with the change"
            gaps.append(Inconclusive(why, "compare the edited tests with their old form by hand"))
    return gaps
