"""The failures that a change neither causes nor mends."""

from spike.checks.edited_tests.record import passing_as_submitted
from spike.checks.suite.record import SuiteRuns
from spike.judge.facts import Facts


def failing_on_both_sides(facts: Facts) -> dict[str, str]:
    """Find the tests and files that fail on the base and on the change, each with a sentence on why."""
    suite = SuiteRuns.of(facts)
    on_base = {name for run in suite.baselines for name in run.results.failures()}
    unmended = on_base - passing_as_submitted(facts)
    # The suite is not run on the change if no test passed on the base.
    latest = suite.on_change[:1] or suite.baselines
    return {name: why for run in latest for name, why in run.results.failures().items() if name in unmended}
