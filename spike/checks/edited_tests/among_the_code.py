"""Edited tests that lie in files of code: doctests, and Rust's tests within a source file.

The suite's run has them only as the change wrote them. So a review lays their *old form*, as they were before the
change, over the new code in a run of its own.
"""

from spike.checks.edited_tests.files import changed_doctests, edits_of_tests
from spike.checks.edited_tests.record import SubmittedRuns
from spike.checks.suite.lost_tests import lost_tests
from spike.checks.suite.record import SuiteRuns
from spike.judge.facts import Facts, once
from spike.languages.test_names import is_doctest
from spike.model.changes import Change
from spike.model.paths import PRODUCTION
from spike.model.test_id import TestId


def is_about(sign: str, path: str) -> bool:
    """Tell whether a sentence about a test, such as `src/lib.rs:7 adds was changed`, points into this file."""
    return sign.startswith(path + ":")


@once
def files_with_edited_tests(facts: Facts) -> list[Change]:
    """List the files of code in which a test is changed or gone, other than a doctest that expects another output."""
    seen = edits_of_tests(facts)
    signs = [*seen.certain, *(edit.said for edit in seen.edited)]
    signs += [doctest.description for doctest in changed_doctests(facts) if not doctest.only_expectations_changed]
    return [change for change in facts.changed(PRODUCTION) if any(is_about(sign, change.path) for sign in signs)]


def old_tests_among_the_code(facts: Facts) -> list[TestId]:
    """List the tests of those files that passed on the base."""
    baseline = SuiteRuns.of(facts).baseline
    paths = {change.path for change in files_with_edited_tests(facts) if change.exists}
    return sorted(test for test in baseline.results.passed() if test.file in paths) if baseline else []


@once
def broken_among_the_code(facts: Facts) -> set[TestId]:
    """Find those of them whose old form fails on the change, or was not seen to end."""
    runs = SubmittedRuns.of(facts).old_forms_among_the_code
    tests = old_tests_among_the_code(facts)
    if not runs or runs[0].timed_out or not runs[0].results.started:
        return set(tests)
    results = runs[0].results
    # A doctest is gone with what it documents.
    return {
        test for test in tests if results.is_red(test) or (results.tests.get(test) != "passed" and not is_doctest(test))
    }


def unbroken_among_the_code(facts: Facts) -> set[TestId]:
    """Find the tests that the suite has lost only by being deleted or switched off: their old form still passes."""
    runs = SubmittedRuns.of(facts).old_forms_among_the_code
    if not runs:
        return set()
    failing_now = {test for run in SuiteRuns.of(facts).on_change for test in run.results.red()}
    return (lost_tests(facts) & runs[0].results.passed()).intersection(old_tests_among_the_code(facts)) - failing_now


@once
def rewritten_doctests(facts: Facts) -> set[TestId]:
    """Find the broken doctests whose new form passes, and is red on the old code. So the old form asserted the bug."""
    suites = SuiteRuns.of(facts).on_change
    runs = SubmittedRuns.of(facts).new_doctests_on_base
    if not (suites and runs):
        return set()
    passing = broken_among_the_code(facts) & suites[0].results.passed()
    return {test for test in passing if is_doctest(test) and runs[0].results.is_red(test)}
