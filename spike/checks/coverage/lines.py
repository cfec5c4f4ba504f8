"""Which added lines no test ran, according to the traced runs of the other checks.

A traced run is one that has a tracer, which notes the added lines that are executed.
"""

from spike.checks.canary.record import CanaryRuns
from spike.checks.changed_code import new_code
from spike.checks.edited_tests.record import SubmittedRuns
from spike.checks.suite.record import SuiteRuns
from spike.judge.facts import Facts, once
from spike.languages.syntax.traced_lines import unexecuted_lines

Lines = dict[str, list[int]]  # line numbers, by the file's path


def lines_that_ran(facts: Facts) -> list[Lines | None]:
    """List what each run with a tracer saw. It is None for a run in which the tracer could not work."""
    traced = (CanaryRuns.of(facts).on_change, SuiteRuns.of(facts).on_change, SubmittedRuns.of(facts).as_submitted)
    return [runs[0].results.lines for runs in traced if runs]


@once
def unexecuted(facts: Facts) -> Lines | None:
    """Find the added statements that never ran. Returns None if that is not known, since a run was not traced."""
    traces = lines_that_ran(facts)
    seen = [lines for lines in traces if lines is not None]
    missed = unexecuted_lines(new_code(facts), seen)
    if not seen or (missed and len(seen) < len(traces)):
        return None
    return missed
