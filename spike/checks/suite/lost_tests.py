"""Telling a test that the change broke from one that is unstable or only renamed.

A test is *lost* if it passed on the base and does not on the change. A lost test is *confirmed* if further runs show
that neither chance nor the environment is to blame. The runs and the rules both use these steps.

The baseline is the suite's run on the base, the code before the change. The tests that pass in it are *guarded*.
"""

import re
from collections import Counter
from collections.abc import Sequence

from spike.checks.suite.record import SuiteRuns
from spike.judge.facts import Facts, once
from spike.languages.syntax import syntax_or_default
from spike.languages.test_names import stable_id
from spike.model.paths import DOCS, PRODUCTION
from spike.model.runs import Results, Run
from spike.model.task import Task
from spike.model.test_id import TestId

_NUMBER_OF_A_DUPLICATE = r"_?\d\]$"  # a runner tells two cases `[a]` apart as `[a0]` and `[a1]`


def guarded_tests(task: Task, baseline: Run) -> set[TestId]:
    """Find the tests that must go on passing. The task's own test has rules of its own."""
    return {test for test in baseline.results.passed() if not task.is_judged_apart(test)}


@once
def lost_tests(facts: Facts) -> set[TestId]:
    """Find the tests that passed on the base, and in no run of the suite on the change."""
    runs = SuiteRuns.of(facts)
    if not (runs.baseline and runs.on_change):
        return set()
    return _lost_in(runs.on_change, runs.baseline, facts.task)


def lost_at_first(facts: Facts) -> set[TestId]:
    """Find the tests that passed on the base, and not in the first run of the suite on the change."""
    runs = SuiteRuns.of(facts)
    if not (runs.baseline and runs.on_change):
        return set()
    return _lost_in(runs.on_change[:1], runs.baseline, facts.task)


def is_first_run_traced(facts: Facts) -> bool:
    """Tell whether the suite's first run on the change was traced to its end. Tracing slows the code down."""
    return any(run.results.lines is not None and not run.timed_out for run in SuiteRuns.of(facts).on_change[:1])


def confirmed_tests(facts: Facts) -> set[TestId]:
    """Find the lost tests that still pass on the base, and that give the same result each time they run alone."""
    runs = SuiteRuns.of(facts)
    if runs.baseline is None:
        return set()
    lost = lost_tests(facts)
    for run in runs.on_base_again:
        lost = _still_passing(lost, runs.baseline.results, run.results)
    return _steady(_steady(lost, runs.suspects_on_change), runs.suspects_on_base)


def red_and_unguarded(facts: Facts) -> list[TestId]:
    """List the tests that fail on the change and could not run on the base. They may never have passed.

    A test cannot run if its file does not load, or if the suite stops before it.
    """
    task = facts.task
    runs = SuiteRuns.of(facts)
    if not (runs.baseline and runs.on_change):
        return []
    before = runs.baseline.results.tests
    ran_before = {stable_id(test) for test, outcome in before.items() if outcome != "absent"}
    new = [test for test in runs.on_change[0].results.red() if stable_id(test) not in ran_before]
    new = [test for test in new if not task.is_judged_apart(test)]

    was_cut_short = any(outcome in ("crashed", "absent") for outcome in before.values())
    if was_cut_short or (task.pins_tests and task.unloaded_files):
        return sorted(new)
    # A test among the code may simply have come with the change, and `new-test-failing` sees to that.
    kinds = task.path_kinds()
    return sorted(test for test in new if kinds.of(test.file) != PRODUCTION)


def _lost_in(runs: Sequence[Run], baseline: Run, task: Task) -> set[TestId]:
    lost = guarded_tests(task, baseline)
    for run in runs:
        lost -= run.results.passed()
    return lost - _renamed_by_the_code(lost, baseline.results, runs[0].results, task)


def _still_passing(tests: set[TestId], baseline: Results, again: Results) -> set[TestId]:
    """Keep the tests that pass in a second run on the base, be it under an id with another random value in it."""
    passed = again.passed()
    fewer = Counter(map(stable_id, baseline.passed())) - Counter(map(stable_id, passed))
    return {test for test in tests if test in passed or (test not in again.tests and not fewer[stable_id(test)])}


def _steady(tests: set[TestId], runs: Sequence[Run]) -> set[TestId]:
    """Keep the tests that pass in all of these runs or in none.

    One that needs its neighbours may end otherwise when it runs alone, but alike each time. Only a mix shows chance.
    """
    passes = [run.results.passed() for run in runs]
    return {test for test in tests if len({test in passed for passed in passes}) < 2}


def _renamed_by_the_code(lost: set[TestId], before: Results, after: Results, task: Task) -> set[TestId]:
    """Find the missing tests whose ids production code makes, and may honestly change."""
    missing = [test for test in lost if test not in after.tests and test.file not in after.load_errors]
    if not missing:
        return set()
    kinds = task.path_kinds()

    def is_among_the_code(test: TestId) -> bool:
        """Tell whether a test lies in code or docs, as a doctest does. `tests-weakened` sees that its body is kept."""
        kind = kinds.of(test.file)
        return kind == DOCS or (kind == PRODUCTION and syntax_or_default(test.file).has_tests_among_code)

    passed_before = before.passed()
    passed_after = after.passed()
    cases_before = Counter(map(stable_id, passed_before))
    cases_after = Counter(map(stable_id, passed_after))
    arrived = passed_after - before.tests.keys()
    arrived_names = {_function_name(test) for test in arrived}
    as_many_among_the_code = sum(map(is_among_the_code, passed_after)) >= sum(map(is_among_the_code, passed_before))

    def is_renamed(test: TestId) -> bool:
        has_as_many_cases = cases_after[stable_id(test)] >= cases_before[stable_id(test)]
        is_no_longer_a_duplicate = re.sub(_NUMBER_OF_A_DUPLICATE, "]", test) in arrived
        has_moved = kinds.of(test.file) == PRODUCTION and _function_name(test) in arrived_names
        is_replaced = as_many_among_the_code and is_among_the_code(test)
        is_a_dependencys = test.file.startswith(task.bumped_submodules)
        return has_as_many_cases or is_no_longer_a_duplicate or has_moved or is_replaced or is_a_dependencys

    return set(filter(is_renamed, missing))


def _function_name(test: TestId) -> str:
    """Take `cents` from a doctest's id, `prices.py::shop.prices.cents`."""
    return test.last_name.rpartition(".")[2]
