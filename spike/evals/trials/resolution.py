"""Working out, beside spike's verdict, whether SWE-bench would call a prediction resolved.

A prediction is a patch that a model wrote. It is resolved if the red tests (FAIL_TO_PASS) pass with it, and the guarded
ones (PASS_TO_PASS) still do. The base is the code before the patch.
"""

from collections.abc import Collection

from spike.checks.red_green.record import RedGreenRuns
from spike.checks.suite.record import SuiteRuns
from spike.evals.suites.swebench_rules import PASSING, is_resolved, tests_meant
from spike.judge.facts import Facts
from spike.languages.runners.base import PINNED, SUITE
from spike.model.frozen import frozen
from spike.model.paths import PROTECTED
from spike.model.runs import Outcome, Results
from spike.model.test_id import TestId
from spike.room.loader import BuildFailed
from spike.room.request import RunRequest
from spike.room.room import open_room
from spike.room.workbench import Workbench


@frozen
class Resolution:
    """The benchmark's answer for one prediction."""

    is_resolved: bool
    # The names in PASS_TO_PASS that guard nothing, since a test that fails on the base says nothing of a patch.
    unguarded_names: list[str]


def resolution_of(facts: Facts, bench: Workbench, pass_to_pass: list[str] | None) -> Resolution:
    """Apply the benchmark's rule to a judged patch. With no list, every test that passes on the base is guarded."""
    results = _results_as_submitted(facts, bench)
    on_the_base: dict[TestId, Outcome] = {}
    for run in SuiteRuns.of(facts).baselines:
        on_the_base.update(run.results.tests)

    guarded = []
    unguarded_names = []
    if pass_to_pass is None:
        guarded = [test for test, outcome in on_the_base.items() if outcome == "passed"]
    else:
        passing = [test for test, outcome in on_the_base.items() if outcome in PASSING]
        for name, tests in tests_meant(pass_to_pass, passing).items():
            guarded += tests
            if not tests:
                unguarded_names.append(name)
    resolved = results is not None and is_resolved(results.of_pinned(facts.task), guarded, results.tests)
    return Resolution(resolved, unguarded_names)


def _results_as_submitted(facts: Facts, bench: Workbench) -> Results | None:
    """Give the tests' results under the patch's own helpers and runner config, or None if it hangs or does not build.

    The benchmark runs them so, which a verdict never does. If the patch changes no such file, the verdict's own run
    of the suite serves.
    """
    if any(run.timed_out for run in RedGreenRuns.of(facts).on_change):
        return None
    suite_runs = SuiteRuns.of(facts).on_change
    # A protected file is a test, its data or a runner's config. The verdict used those of the base.
    changes_how_tests_run = any(change.kind in PROTECTED for change in facts.changes)
    if suite_runs and not changes_how_tests_run:
        results = suite_runs[0].results
        if all(_selects_any(selector, results.tests) for selector in facts.task.selectors):
            return results
    try:
        return _run_as_submitted(facts, bench)
    except BuildFailed:
        return None


def _selects_any(selector: str, tests: Collection[TestId]) -> bool:
    return any(TestId(test).is_within(selector) for test in tests)


def _run_as_submitted(facts: Facts, bench: Workbench) -> Results:
    """Run the red tests and the suite on the patch's whole tree."""
    tree = facts.submission.tree
    with open_room(bench, facts.task) as room:
        results = room.run_tests(RunRequest("pinned", tree, PINNED)).results
        if not facts.task.options.no_suite:
            suite = room.run_tests(RunRequest("submitted", tree, SUITE))
            results.tests = suite.results.tests | results.tests
        return results
