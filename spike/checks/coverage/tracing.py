"""Which lines to trace. This check makes no run of its own: other checks take its tracer along on theirs."""

from spike.checks.changed_code import new_code
from spike.checks.coverage.lines import lines_that_ran
from spike.checks.coverage.tracer import LineTracer
from spike.checks.kind.files import code_to_compare
from spike.judge.facts import Facts
from spike.languages.syntax.traced_lines import lines_to_trace


def tracer_for(facts: Facts) -> LineTracer:
    """Make a tracer for the next run. Tracing slows the code, so it usually leaves out lines that were seen to run."""
    task = facts.task
    if task.tests_from and not task.selectors:
        # A refactoring is compared on the tests that run its lines, be they new or only moved.
        return LineTracer(lines_to_trace(new_code(facts) + code_to_compare(facts), []), by_test=True)
    if task.tests_from and task.options.mutants:
        # A mutant, the change with one small mistake put in, is tried on the tests that run its line.
        return LineTracer(lines_to_trace(new_code(facts), []), by_test=True)
    seen = [lines for lines in lines_that_ran(facts) if lines]
    return LineTracer(lines_to_trace(new_code(facts), seen))
