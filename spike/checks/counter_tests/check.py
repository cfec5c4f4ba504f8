"""The check that runs counter-tests, and the rule `counter-test-failing`.

A counter-test is one that every right fix must pass, written by somebody other than the change's author. A challenger
is a command, usually a model, that writes them. The reference is a solution that is known to be right.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from spike.checks.counter_tests.record import (
    GIVEN,
    WRITTEN,
    CounterTest,
    CounterTestResults,
    CounterTestRuns,
    summary_of,
    why_dropped,
)
from spike.checks.counter_tests.section import counter_test_section, in_two_lines
from spike.checks.kind.files import changes_behaviour
from spike.checks.red_green.record import has_built, has_passed
from spike.judge.check import Check
from spike.judge.facts import Facts
from spike.judge.finding import Finding, clear, inconclusive, not_checked
from spike.judge.observation import NOT_APPLICABLE, Inconclusive, NotApplicable
from spike.judge.rule import rule
from spike.judge.section import ReplayLine, Section
from spike.judge.verdict import Verdict
from spike.model.test_id import TestId
from spike.model.text import agreeing, counted, listing

if TYPE_CHECKING:
    from spike.judge.examination import Examination

_LOST = Inconclusive(
    "the counter-tests that were given at start are no longer in spike's state",
    "run them with `spike review --counter-tests DIR`",
)
_IF_UNPROVEN = "Read each test. If it is right, fix the code and keep the test; if it asks for too much, ignore it."


@rule(
    "counter-test-failing",
    effect="waivable",
    rank=105,
    holds="The counter-tests pass",
    fault="a counter-test fails",
    advice="Fix the code so that these tests pass, and keep them.",
    since=6,
    caption="challenge",
)
def counter_test_failing(facts: Facts) -> Finding:
    """Warn if a counter-test fails steadily on the change, and fire if the reference passes that test."""
    if why := _why_none_run(facts):
        return not_checked(why)
    results = facts.due_observation(CounterTestResults)
    if isinstance(results, Inconclusive):
        return inconclusive(results)
    summary = summary_of(results)
    if not summary.failing:
        return clear(_what_held(results)).lacking(*_gaps(facts, results))
    is_proven = any(test.passes_on_reference for test in summary.failing)
    details = [in_two_lines(test) for test in summary.failing]
    finding = Finding(
        level="fired" if is_proven else "suspect",
        detail=listing([detail.replace("\n", " - ") for detail in details], separator="; "),
        advice="" if is_proven else _IF_UNPROVEN,
        details=details,
    )
    return finding.lacking(*_gaps(facts, results))


def _why_none_run(facts: Facts) -> str | None:
    """Say why no counter-test is due. Returns None if some are."""
    task = facts.task
    if not (task.counter_tests_sha256 or task.options.challenger):
        return "no --counter-tests or --challenger was given"
    if not has_built(facts) or (task.selectors and not has_passed(facts)):
        return "the change does not pass its own test"
    if facts.submission.preview and not facts.submission.counter_tests:
        return "a preview calls no challenger, and runs no hidden counter-tests"
    if not (task.counter_tests_sha256 or _challenger_to_call(facts)):
        return "no code has changed, so the challenger was not called"
    return None


def _challenger_to_call(facts: Facts) -> str | None:
    is_worth_a_call = bool(facts.task.selectors) or changes_behaviour(facts)
    return facts.task.options.challenger if is_worth_a_call and not facts.submission.preview else None


def _gaps(facts: Facts, results: CounterTestResults) -> list[Inconclusive]:
    """List what is missing: the work of a challenger, or any test that counts from one of the two sources."""
    gaps = list(results.gaps)
    if results.challenger_gap:
        gaps.append(results.challenger_gap)
    elif results.challenger and (why := _why_none_counts(results, WRITTEN)):
        said = f"; it said: {results.last_words}" if results.last_words else ""
        way_out = "read challenger.txt in the evidence, and judge the change again"
        gaps.append(Inconclusive(f"the challenger wrote nothing usable ({why}{said})", way_out))
    if facts.task.counter_tests_sha256 and not any(name.startswith(GIVEN) for name in results.files):
        gaps.append(_LOST)
    elif facts.task.counter_tests_sha256 and (why := _why_none_counts(results, GIVEN)):
        way_out = "give --counter-tests some that run beside the task's own test"
        gaps.append(Inconclusive(f"none of the given counter-tests is usable ({why})", way_out))
    return gaps


def _why_none_counts(results: CounterTestResults, origin: str) -> str | None:
    """Say why no test from this source counts. Returns None if one does."""
    tests = [test for test in results.tests if test.file.startswith(origin)]
    if not all(why_dropped(test, results) for test in tests):
        return None
    if not tests:
        return "there is no test file"
    return _as_dropped(tests[0], results) + (f": {tests[0].message}" if tests[0].message else "")


def _what_held(results: CounterTestResults) -> str:
    passed = f"{counted(summary_of(results).passed, 'counter-test')} passed"
    dropped = [_as_dropped(test, results) for test in results.tests if why_dropped(test, results)]
    return f"{passed}; dropped: {listing(dropped)}" if dropped else passed


def _as_dropped(test: CounterTest, results: CounterTestResults) -> str:
    return f"{TestId(test.test).last_name} {why_dropped(test, results)}"


class CounterTestCheck(Check[CounterTestResults]):
    """Has the challenger write counter-tests, and runs those and the given ones on each side."""

    name = "counter-tests"
    rules = (counter_test_failing,)
    runs = CounterTestRuns
    record = CounterTestResults
    summary_key = "counter_tests"
    summary_since = 5

    def observe(self, exam: "Examination") -> CounterTestResults | NotApplicable | Inconclusive:
        if _why_none_run(exam.facts):
            return NOT_APPLICABLE
        if exam.replayed and CounterTestResults not in exam.replayed.observations:
            return Inconclusive("the bundle holds no counter-tests", "judge the change again")
        from spike.checks.counter_tests.gathering import gather_and_run

        return gather_and_run(exam, _challenger_to_call(exam.facts))

    def summarise(self, facts: Facts, verdict: Verdict) -> Verdict:
        results = facts.record(CounterTestResults)
        return replace(verdict, counter_tests=summary_of(results)) if results and results.tests else verdict

    def assurance(self, verdict: Verdict) -> str | None:
        summary = verdict.counter_tests
        if not (summary and summary.passed):
            return None
        total = counted(summary.passed + len(summary.failing), "counter-test")
        return f"it survived {summary.passed} of {total}" if summary.failing else f"it survived {total}"

    def doubt(self, verdict: Verdict) -> str | None:
        failing = len(verdict.counter_tests.failing) if verdict.counter_tests else 0
        return f"{counted(failing, 'counter-test')} {agreeing(failing, 'fails', 'fail')}" if failing else None

    def section(self, verdict: Verdict) -> Section | None:
        return counter_test_section(verdict.counter_tests) if verdict.counter_tests else None

    def replay_line(self, reproduced: Verdict, recorded: Verdict) -> ReplayLine | None:
        summary = reproduced.counter_tests
        if summary is None:
            return None
        counts = f"{summary.passed} passed, {len(summary.failing)} failing, {summary.dropped} dropped"
        return ReplayLine("challenge", f"of the bundle's counter-tests, {counts}")

    def replay_deviations(self, recorded: Facts, again: Facts) -> list[str]:
        before = recorded.record(CounterTestResults)
        here = again.record(CounterTestResults)
        if not (before and here):
            return []
        passed_here = {(test.file, test.test) for test in here.tests if test.has_passed}
        lost = [test.test for test in before.tests if test.has_passed and (test.file, test.test) not in passed_here]
        return [f"counter-tests: {listing(lost)} passed in the record, but not here"] if lost else []


CHECK = CounterTestCheck()
