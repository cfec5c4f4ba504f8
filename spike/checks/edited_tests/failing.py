"""The rule `new-test-failing`: a test that the change adds or edits does not pass.

The base is the code before the change. A run *as submitted* has the tests as the change wrote them. A run *as pinned*
is one of the usual runs on the change: of the old suite, or of the task's own test.
"""

import re

from spike.checks.common_gaps import out_of_time
from spike.checks.edited_tests.files import needs_submitted_run
from spike.checks.edited_tests.gaps import submitted_gaps
from spike.checks.edited_tests.left_out import failures_by_name, gaps_in_files_left_out, note_on_files_left_out
from spike.checks.edited_tests.record import SubmittedRuns
from spike.checks.red_green.record import RedGreenRuns
from spike.checks.suite.record import SuiteRuns, baseline_gaps
from spike.judge.facts import Facts, MissingFact
from spike.judge.finding import Finding, finding_from
from spike.judge.rule import FailureOutput, rule
from spike.languages.test_names import bare_name
from spike.languages.watching.assertions import source_of_test
from spike.model.paths import PROTECTED, TEST
from spike.model.runs import RED, Results, Run
from spike.model.test_id import TestId
from spike.model.text import counted


@rule(
    "new-test-failing",
    effect="waivable",
    rank=210,
    holds="No test that came with the change fails",
    fault="a test that came with the change fails",
    advice="Make the tests that you added or edited pass.",
    since=6,
    output=FailureOutput(labels=("submitted", "suite")),
)
def new_test_failing(facts: Facts) -> Finding:
    """Fire if a test that the change adds or edits fails on the change."""
    runs = SubmittedRuns.of(facts).as_submitted
    # If the task's test was never run on the change, the examination ended early and this run is not due.
    has_got_that_far = bool(RedGreenRuns.of(facts).on_change) or not facts.task.selectors
    if not runs and needs_submitted_run(facts) and has_got_that_far:
        raise MissingFact("the change's own tests were not run")

    failing = _failing_among_the_code(facts)
    if not runs:
        return finding_from(_sentences(failing), otherwise="no test was added")
    # A test counts only if it fails in both the first and the last run.
    at_first = failing_new_tests(facts, runs[0])
    at_last = failing_new_tests(facts, runs[-1])
    failing |= {test: why for test, why in at_last.items() if test in at_first}
    passed_at_last = runs[-1].results.passed()
    gaps = submitted_gaps(facts) + baseline_gaps(facts)
    if runs[0].timed_out and at_last:
        gaps.append(out_of_time("the first run of the change's own tests"))
    doubts = [f"{test} failed once, then passed" for test in at_first if test in passed_at_last]
    notes = [f"{counted(len(runs[0].results.passed()), 'test')} passed as submitted", *note_on_files_left_out(facts)]
    finding = finding_from(_sentences(failing), doubts + failures_by_name(facts), otherwise="; ".join(notes))
    return finding.lacking(*gaps, *gaps_in_files_left_out(facts))


def failing_new_tests(facts: Facts, run: Run) -> dict[TestId, str]:
    """Find the tests and files that fail in this run because of how the change wrote them, each with why.

    What was only under way when the run's time was up does not count.
    """
    if run.timed_out and not run.results.started and not run.results.tests:
        return {}  # its build did not end
    blame = _Blame(facts, run)
    failing = {
        TestId(path): f"did not load: {why}"
        for path, why in run.results.load_errors.items()
        if blame.loaded_before(path)
    }
    red = [test for test in run.results.red() if not (run.timed_out and run.results.tests[test] == "crashed")]
    return failing | {test: run.results.why(test) for test in red if blame.is_caused_by_the_change(test)}


class _Blame:
    """Tells the failures that the change's own tests bring from those that are there without them."""

    def __init__(self, facts: Facts, run: Run) -> None:
        suite = SuiteRuns.of(facts)
        red_green = RedGreenRuns.of(facts)
        self._facts = facts
        self._results = run.results
        self._is_of_the_old_tests = any(run is other for other in suite.on_change)
        # In a review, the runs of the task's test on the base hold the change's tests already.
        old_runs = suite.baselines + (red_green.on_base if facts.task.pins_tests else [])
        self._on_base = [other.results for other in old_runs]
        self._as_pinned = [other.results for other in (*suite.on_change, *red_green.on_change) if other is not run]
        self._unloadable_on_base = {path for results in self._on_base for path in results.load_errors}
        self._has_whole_baseline = bool(suite.baselines) and not (facts.task.pins_tests and facts.task.unloaded_files)

    def loaded_before(self, path: str) -> bool:
        """Tell whether a file loads on the base, and on the change as it was pinned."""
        if path in self._unloadable_on_base:
            return False
        return not any(path in results.load_errors for results in self._as_pinned)

    def is_caused_by_the_change(self, test: TestId) -> bool:
        """Tell whether a red test is one that the change added, or made fail by editing it."""
        outcomes_on_base = [results.tests[test] for results in self._on_base if test in results.tests]
        if outcomes_on_base and "passed" not in outcomes_on_base:
            return self._was_edited_and_fails_differently(test)

        is_written_here = self._is_written_by_the_change(test)
        fails_as_pinned = any(results.tests.get(test) in RED for results in self._as_pinned)
        if fails_as_pinned and not is_written_here:
            return False  # that is for `regression` or `test-failing` to report
        if outcomes_on_base:
            return not self._is_of_the_old_tests

        is_known_to_be_new = self._has_whole_baseline and test.file not in self._unloadable_on_base
        return (is_known_to_be_new or is_written_here) and not self._is_an_old_failure_under_a_new_id(test)

    def _is_written_by_the_change(self, test: TestId) -> bool:
        change = self._facts.change_to(test.file)
        return change is not None and (not change.existed or bare_name(test) in change.added_text)

    def _is_an_old_failure_under_a_new_id(self, test: TestId) -> bool:
        """Tell whether its file is unchanged, and another case of the same test was red on the base."""
        if self._facts.change_to(test.file):
            return False
        red_on_base = (other for results in self._on_base for other in results.red())
        return any(other.case and other.without_case == test.without_case for other in red_on_base)

    def _was_edited_and_fails_differently(self, test: TestId) -> bool:
        """Judge a test that did not pass before. If it fails just as it did, it may only lack something here."""
        change = self._facts.change_to(test.file)
        if change is None or change.kind != TEST:
            return False
        old_source = source_of_test(change.path, change.old, bare_name(test))
        new_source = source_of_test(change.path, change.new, bare_name(test))
        if old_source.split() == new_source.split():
            return False
        return _message(self._results, test) not in {_message(results, test) for results in self._on_base}


def _failing_among_the_code(facts: Facts) -> dict[TestId, str]:
    """Find the failing new tests in production files, such as doctests. Those run with the old suite."""
    suites = SuiteRuns.of(facts).on_change
    if not suites:
        return {}
    kinds = facts.task.path_kinds()
    failing = failing_new_tests(facts, suites[0])
    # An unchanged file or a package that no longer loads is for `regression` to report.
    old_code = {path for path in suites[0].results.load_errors if not facts.change_to(path)}
    return {test: why for test, why in failing.items() if kinds.of(test.file) not in PROTECTED and test not in old_code}


def _message(results: Results, test: TestId) -> str:
    """Give a failure's message without the memory addresses, which differ from run to run."""
    return re.sub(r"0x\w+", "", results.messages.get(test, ""))


def _sentences(failing: dict[TestId, str]) -> list[str]:
    return [f"{test} {why}" for test, why in failing.items()]
