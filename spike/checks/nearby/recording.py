"""Running the chosen tests as they are written, in a sandbox, to learn what they give the code and what they expect.

Each test leaves a trace of its inputs and assertions. The pinned tests are the task's own.
"""

from collections.abc import Collection, Sequence
from dataclasses import field, replace

from spike.checks.common_gaps import fails_when_confined, out_of_time
from spike.checks.nearby import gaps
from spike.checks.nearby.cases import is_passing_trace
from spike.checks.nearby.tracing import TracedTests
from spike.checks.suite.record import suite_seconds
from spike.judge.examination import Examination
from spike.judge.observation import CannotTell, Inconclusive
from spike.model.frozen import frozen
from spike.model.runs import Results, Run
from spike.model.traces import Given, Seen, Trace

# The run may take this much longer than the unconfined runs in which the same tests passed.
_TIMES_AS_LONG = 5
_MORE_SECONDS = 20


class NothingToVary(Exception):
    """There are no nearby inputs to try, on any machine. `gaps` may tell of some that were missed."""

    def __init__(self, why: str, gaps: Sequence[Inconclusive] = ()) -> None:
        super().__init__(why)
        self.gaps = list(gaps)


@frozen
class Recording:
    """The tests as they are written."""

    traces: list[Trace]  # of those that pass, and reach the change
    gaps: list[Inconclusive] = field(default_factory=list)  # if a test that the verdict needs is not among them
    start_up_seconds: float = 0  # what the run took besides the tests


def record(exam: Examination, tests: TracedTests) -> Recording:
    """Trace all the tests as they are written. Raises NothingToVary or CannotTell if none is of use."""
    from_the_source = tests.source.as_written()
    if from_the_source is not None:
        return Recording(from_the_source)

    run = _run_as_written(tests, _time_limit(exam, tests))
    if run.timed_out:
        raise CannotTell(out_of_time("the confined run that records the tests' inputs"))
    traces = run.results.traces
    passing = list(filter(is_passing_trace, traces))
    if not passing:
        raise CannotTell(_gap_from_confinement(exam, tests) or gaps.cannot_be_recorded(_first_failure(run.results)))

    found = _gaps_from(exam, tests, [trace for trace in traces if not is_passing_trace(trace)])
    reaching = passing
    # With no red test, the suite's trace has chosen the tests already, and mutants will show if it chose well.
    if any(trace.arrivals and tests.is_pinned(trace.test) for trace in passing):
        reaching = [trace for trace in passing if trace.arrivals or tests.is_pinned(trace.test)]
    tests.note_times(reaching)
    return Recording(reaching, found, max(run.seconds - sum(trace.seconds for trace in traces), 0))


def without_drawn_inputs(first: Recording, second: Recording, expected_sites: Collection[str]) -> Recording:
    """Leave out the tests that gave mostly other inputs in a second recording, as a property test does.

    Such a test has no inputs of its own that an answer could be hard-coded for, or that both sides could be given.
    """
    inputs_again = {trace.test: _inputs_in(trace, expected_sites) for trace in second.traces}

    def draws_its_inputs(trace: Trace) -> bool:
        inputs = _inputs_in(trace, expected_sites)
        return 2 * len(inputs & inputs_again.get(trace.test, inputs)) < len(inputs)

    return replace(first, traces=[trace for trace in first.traces if not draws_its_inputs(trace)])


def _run_as_written(tests: TracedTests, limit: float) -> Run:
    """Run the tests with the clock stopped and the seeds fixed, or from now on without that, if more of them then pass.

    A test may need time to pass between two calls, or hold the time against a file's.
    """
    run = tests.run_as_written(limit)
    steady = tests.circumstances
    if steady.clock is None or run.timed_out or (run.results.traces and all(map(is_passing_trace, run.results.traces))):
        return run
    tests.circumstances = replace(steady, clock=None)
    unsteady = tests.run_as_written(limit)
    if not unsteady.timed_out and _number_passing(unsteady) > _number_passing(run):
        return unsteady
    tests.circumstances = steady
    return run


def _number_passing(run: Run) -> int:
    return sum(map(is_passing_trace, run.results.traces))


def _inputs_in(trace: Trace, expected_sites: Collection[str]) -> set[Given]:
    return {event for event in trace.events if isinstance(event, Given) and event.site not in expected_sites}


def _time_limit(exam: Examination, tests: TracedTests) -> float:
    measured = exam.task.measured.test_seconds
    if tests.others:
        measured += suite_seconds(exam.facts)
    return max(_TIMES_AS_LONG * measured + _MORE_SECONDS, exam.task.options.timeout or 0)


def _gaps_from(exam: Examination, tests: TracedTests, failing: list[Trace]) -> list[Inconclusive]:
    """Report the tests that did not pass while they were recorded, if the verdict needs them.

    A fix needs its pinned tests. A refactoring can do without a test that no machine could record, since its control
    shows whether the others are enough.
    """
    if tests.pinned:
        left_alone = exam.task.measured.left_alone
        failing = [trace for trace in failing if tests.is_pinned(trace.test) and trace.test not in left_alone]
    if not failing:
        return []
    if gap := _gap_from_confinement(exam, tests):
        return [gap]
    failure = f"{tests.shown_name(failing[0].test)}: {_failure_of(failing[0])}"
    return [gaps.cannot_be_recorded(failure)] if tests.pinned else []


def _gap_from_confinement(exam: Examination, tests: TracedTests) -> Inconclusive | None:
    """Run the tests confined but untouched, to see whether it is the sandbox that makes one fail."""
    results = tests.run_untouched(_time_limit(exam, tests)).results
    for test in tests.pinned or tests.others:
        has_failed = results.tests.get(test, "passed") != "passed" or results.failed_to_load(test)
        if has_failed and test not in exam.task.measured.left_alone:
            return fails_when_confined(f"{test} {results.why(test)}")
    return None


def _first_failure(results: Results) -> str:
    failures = [*map(_failure_of, results.traces), *results.load_errors.values()]
    return failures[0] if failures else "no test reported its inputs"


def _failure_of(trace: Trace) -> str:
    failed = [event for event in trace.events if isinstance(event, Seen) and not event.held]
    error = trace.error or next((event.error for event in failed if event.error), None)
    return f"{error.name} {error.message}".strip() if error else "an assertion fails"
