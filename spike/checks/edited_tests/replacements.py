"""Which old tests a change may break: those that it rewrites on purpose, or that test what it removes or deprecates.

A test is *lost* if it passed on the base (the code before the change) and does not on the change. Its *new form* is the
test that the change puts in its place. A lost test is also excused if it is broken by the reference, a solution that is
known to be right.
"""

from spike.checks.edited_tests.among_the_code import unbroken_among_the_code
from spike.checks.edited_tests.assertion_diff import strictness, tests_the_same
from spike.checks.edited_tests.moved_cases import tests_of_moved_cases
from spike.checks.edited_tests.record import SubmittedRuns, passing_as_submitted
from spike.checks.edited_tests.removals import tests_of_removed_features
from spike.checks.reference.tests import broken_by_the_reference
from spike.checks.suite.lost_tests import lost_tests
from spike.checks.suite.record import SuiteRuns
from spike.judge.facts import Facts, once
from spike.languages import errors
from spike.languages.syntax.cases import matching_cases, sibling_cases
from spike.languages.test_names import bare_name
from spike.model.changes import Change
from spike.model.paths import TEST
from spike.model.runs import RED
from spike.model.test_id import TestId


@once
def excused_tests(facts: Facts) -> set[TestId]:
    """Find the old tests that the change breaks and may break."""
    excused = set(tests_of_deprecated_uses(facts)) | broken_by_the_reference(facts)
    excused |= unbroken_among_the_code(facts)  # which `tests-weakened` weighs
    if facts.task.may_change_expectations:
        excused |= {*changed_expectations(facts), *tests_of_removed_features(facts), *tests_of_moved_cases(facts)}
    return excused


@once
def replacements_of_lost_tests(facts: Facts) -> dict[TestId, list[TestId]]:
    """Map each test that the change breaks to the passing tests that may be its new form, the likeliest first."""
    baseline = SuiteRuns.of(facts).baseline
    submitted = SubmittedRuns.of(facts).as_submitted
    if not (baseline and submitted):
        return {}
    old_tests = baseline.results.tests
    new_results = submitted[-1].results
    passing = new_results.passed()
    # These new tests are not yet taken for the new name of any lost one.
    unclaimed = sorted(passing - old_tests.keys())
    test_files = {change.path: change for change in facts.changed(TEST)}

    replacements: dict[TestId, list[TestId]] = {}
    for test in sorted(lost_tests(facts)):
        candidates = [test] if test in passing else []
        change = test_files.get(test.file)
        if change and change.old and change.new and (new_cases := sibling_cases(test, change.old, passing)):
            old_cases = sibling_cases(test, change.old, old_tests)
            candidates += map(
                TestId,
                matching_cases(case=test, old_cases=old_cases, new_cases=new_cases, old=change.old, new=change.new),
            )
        elif change and test not in new_results.tests and (renamed := _renamed(test, change, unclaimed)):
            candidates = [renamed]
            unclaimed.remove(renamed)
        if candidates:
            replacements[test] = candidates
    return replacements


@once
def changed_expectations(facts: Facts) -> dict[TestId, TestId]:
    """Map each broken test to a new form of its own that is red on the old code. So the old form asserted the bug."""
    runs = SubmittedRuns.of(facts).on_base
    if not runs:
        return {}
    on_base = runs[0].results

    def is_red_on_the_base(test: TestId, new_form: TestId) -> bool:
        if on_base.tests.get(new_form) in RED:
            return True
        # A file that cannot import a new name is red whatever it asserts, so there the source has to show it.
        # So it has if the run's time was up before the test.
        is_unreached = runs[0].timed_out and on_base.tests.get(new_form, "absent") == "absent"
        return (on_base.failed_to_load(new_form) or is_unreached) and not is_loosened(facts, test, new_form)

    rewritten: dict[TestId, TestId] = {}
    for test, candidates in replacements_of_lost_tests(facts).items():
        for new_form in candidates:
            if new_form not in rewritten.values() and is_red_on_the_base(test, new_form):
                rewritten[test] = new_form
                break
    return rewritten


@once
def tests_of_deprecated_uses(facts: Facts) -> dict[TestId, str]:
    """In a review, map each old test that fails for a new warning of deprecation to that warning.

    It counts only if the test passes as the change has it.
    """
    if not facts.task.tests_from:
        return {}
    warnings: dict[TestId, str] = {}
    for test in sorted(lost_tests(facts) & passing_as_submitted(facts)):
        warning = errors.deprecation_warning(SuiteRuns.of(facts).on_change[0].results.why(test))
        if warning:
            warnings[test] = warning
    return warnings


def is_loosened(facts: Facts, test: TestId, new_form: TestId) -> bool:
    """Tell from the source whether a test's new form asserts less than the old one, or less exactly."""
    old_file = facts.change_to(test.file)
    new_file = facts.change_to(new_form.file)
    if not (old_file and new_file):
        return False
    was = strictness(old_file.path, old_file.old, bare_name(test))
    now = strictness(new_file.path, new_file.new, bare_name(new_form))
    return now.comparisons < was.comparisons or now.exact < was.exact or now.bypasses > was.bypasses


def _renamed(test: TestId, change: Change, arrived: list[TestId]) -> TestId | None:
    """Find what a missing test is called now, among the tests that have `arrived` with the change."""
    name = bare_name(test)
    for other in arrived:
        if other.file == change.path and (bare_name(other) == name or tests_the_same(change, name, bare_name(other))):
            return other
    if change.exists:
        return None
    # Its file is gone, so it may have moved. One in the same groups is the likeliest.
    namesakes = [other for other in arrived if bare_name(other) == name]
    return min(namesakes, key=lambda other: other.name != test.name, default=None)
