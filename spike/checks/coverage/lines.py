"""Which added lines no test ran, according to the traced runs of the other checks.

A traced run is one that has a tracer, which notes the added lines that are executed.
"""

from spike.checks.canary.record import CanaryRuns
from spike.checks.changed_code import new_program_code, unread_production_files
from spike.checks.common_gaps import out_of_time
from spike.checks.edited_tests.record import SubmittedRuns
from spike.checks.other_projects.record import facts_of_other_projects
from spike.checks.suite.record import SuiteRuns
from spike.judge.facts import Facts, once
from spike.judge.observation import Inconclusive
from spike.languages.syntax.traced_lines import unexecuted_lines
from spike.languages.toolchains import toolchains_of
from spike.model.runs import Run

Lines = dict[str, list[int]]  # line numbers, by the file's path


def lines_that_ran(facts: Facts) -> list[Lines | None]:
    """List what each run with a tracer saw. It is None for a run in which the tracer could not work."""
    return [run.results.lines for run in _traced_runs(facts)]


@once
def unexecuted(facts: Facts) -> Lines | None:
    """Find the added statements that never ran. Returns None if that is not known, since a run was not traced whole."""
    if all(lines is None for lines in lines_that_ran(facts)) or trace_gaps(facts):
        return None
    return not_seen_to_run(facts)


@once
def trace_gaps(facts: Facts) -> list[Inconclusive]:
    """Say why it is not known whether some added lines ran. It is no gap that a runner can never be traced."""
    if not (toolchains_of(facts.task.runner).starts_probes and not_seen_to_run(facts)):
        return []
    gaps = []
    runs = _traced_runs(facts)
    if any(run.timed_out for run in runs):
        gaps.append(out_of_time("the tests that show which lines run"))
    if any(run.results.lines is None and not run.timed_out for run in runs):
        why = "spike could not see which lines the tests run"
        way_out = "run the tests without a coverage tool or debugger, and have their command pass its environment on"
        gaps.append(Inconclusive(why, way_out))
    elif any(run.results.misses_lines for run in runs):
        why = "a test ended spike's tracing of lines, as one that exceeds the recursion limit does"
        gaps.append(Inconclusive(why, "judge it with Python 3.12 or later, or reach the added lines from another test"))
    return gaps


def _traced_runs(facts: Facts) -> list[Run]:
    traced = (CanaryRuns.of(facts).on_change, SuiteRuns.of(facts).on_change, SubmittedRuns.of(facts).as_submitted)
    return [runs[0] for runs in traced if runs]


@once
def not_seen_to_run(facts: Facts) -> Lines:
    """Find the added statements that no trace has. If a trace is partial, some of them may have run all the same."""
    unread = {file.path for file in unread_production_files(facts)}
    readable = [change for change in new_program_code(facts) if change.path not in unread]
    # Beside a fix, another project's tests count too. A refactoring is compared on the main project's alone.
    projects = [facts, *facts_of_other_projects(facts)] if facts.task.selectors else [facts]
    return unexecuted_lines(readable, [lines for its in projects for lines in lines_that_ran(its) if lines is not None])
