"""Trying one mutant after another: first on the task's own tests, then on the others that reach its line.

A mutant is the change with one small mistake put in. Nobody wrote that code, so it runs confined (in a sandbox) in a
room (a fresh copy of the project).

A test counts against a mutant only if it passes in a *control*: the same run, on the change as it is.

A busy machine can make a run too slow, or a test fail. So a mutant that ran out of time gets a *second look*, with
fresh controls and a longer limit. So does every caught mutant if there is a *gate*, that is, if the verdict rests on
the mutants.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from spike.checks.common_gaps import fails_when_confined, no_sandbox
from spike.checks.coverage.tracer import LineTracer
from spike.checks.edited_tests.record import SubmittedRuns
from spike.checks.mutation.mutant_runs import Edits, MutantRuns, NoScore, tests_out_of_time
from spike.checks.mutation.record import Mutant, MutantOutcome, MutantResult
from spike.checks.suite.record import SuiteRuns
from spike.judge.facts import Facts
from spike.judge.observation import Inconclusive
from spike.languages.runners.base import PINNED, SUITE, Selection
from spike.languages.syntax import syntax_or_default
from spike.model.errors import CannotRun
from spike.model.frozen import frozen
from spike.model.paths import PRODUCTION, TEST
from spike.model.runs import Results, Run, pinned_failure
from spike.model.submission import Submission
from spike.model.test_id import TestId, files_of
from spike.model.text import one_line
from spike.room.contents import with_new_tests, with_protected_as_pinned
from spike.room.request import RunRequest
from spike.room.room import Room
from spike.system.sandbox import why_unavailable

_QUICK_SUITE_SECONDS = 10  # without a gate, a suite that is quicker than this meets every survivor
_DID_NOT_END = "it did not end"


@frozen
class _Fate:
    """What became of a mutant, and the test that caught it."""

    outcome: MutantOutcome
    by: str = ""


_SURVIVED = _Fate("survived")
_UNBUILT = _Fate("unbuilt")
_TIMED_OUT = _Fate("caught", _DID_NOT_END)


@frozen
class _Reach:
    """The other tests that ran a mutant's line."""

    tests: list[TestId]
    is_complete: bool  # the trace shows that no other test did


def traced_suite(facts: Facts) -> Run | None:
    """Join the runs of the old tests and of the change's own, if a review has traced which test runs which line."""
    suites = SuiteRuns.of(facts).on_change
    if not (facts.task.tests_from and suites):
        return None
    runs = [suites[0], *SubmittedRuns.of(facts).as_submitted[:1]]
    joined = Results(lines={})
    for run in runs:
        if run.results.lines is None:
            return None
        joined.tests |= run.results.tests
        joined.load_errors |= run.results.load_errors
        joined.add_reached(run.results.reached)
    return replace(runs[0], results=joined, timed_out=any(run.timed_out for run in runs))


class Mutator:
    """Tries mutants in one room."""

    def __init__(self, room: Room, submission: Submission, traced: Run | None = None) -> None:
        """`traced` is a run of the suite that tells which test runs which line. Without it, one is made if needed."""
        self._room = room
        self._traced = traced
        self._changes = {change.path: change for change in submission.changes or ()}
        # A change that has no tests of its own claims to be a refactoring, which only mutants can bear out.
        self._has_a_gate = room.task.options.min_strength is not None or not room.task.selectors
        # The change's own tests may catch a mutant too, so its test files are laid over those of the base.
        kinds = room.task.path_kinds()
        submitted_tests = {delta.path: delta.new for delta in submission.deltas if kinds.of(delta.path) == TEST}
        change = with_protected_as_pinned(room.store, room.task, submission)
        self._tree = with_new_tests(room.store, room.task, room.store.edited(change, submitted_tests))
        self._runs = MutantRuns(room, self._tree, submission)

    def try_mutant(self, mutant: Mutant, confirms_survivors: bool = True) -> MutantResult:
        """Find out whether the tests catch a mutant. No other room may be running.

        With `confirms_survivors`, a mutant that the tests of its line miss is also tried on the whole suite, if that is
        quick or there is a gate. Raises NoScore if the answer would rest on tests that do not pass steadily and in time
        in confinement.
        """
        result = self.first_look(mutant, confirms_survivors)
        return self.second_look(mutant, result, confirms_survivors) if self.is_in_doubt(result) else result

    def first_look(self, mutant: Mutant, confirms_survivors: bool = True) -> MutantResult:
        """Try a mutant once. Other rooms may be running. Raises NoScore."""
        try:
            self._room.expect_confined_runs()
        except CannotRun as error:
            raise NoScore(no_sandbox(why_unavailable() or str(error))) from None
        return _result_of(mutant, self._fate_of(mutant, confirms_survivors))

    def is_in_doubt(self, first: MutantResult) -> bool:
        """Tell whether the result of a first look needs a second."""
        return first.by == _DID_NOT_END or (self._has_a_gate and first.fate == "caught")

    def second_look(self, mutant: Mutant, first: MutantResult, confirms_survivors: bool = True) -> MutantResult:
        """Try a caught mutant again, each time just after a control. No other room may be running. Raises NoScore."""
        catcher = TestId(first.by)
        is_another_test = first.by != _DID_NOT_END and not self._room.task.selects(catcher)
        with self._runs.second_look(catcher):
            if is_another_test and self._room.runner.selects_ids and catcher in self._other_tests:
                # That one test usually settles it, and spares a run of many.
                fate = self._fate_in([catcher], self._edits_for(mutant))
                if fate and fate.outcome == "caught":
                    return _result_of(mutant, fate)
            return _result_of(mutant, self._fate_of(mutant, confirms_survivors))

    def _edits_for(self, mutant: Mutant) -> Edits:
        return {mutant.file: mutant.applied(self._changes[mutant.file].new or b"")}

    def _fate_of(self, mutant: Mutant, confirms_survivors: bool) -> _Fate:
        edits = self._edits_for(mutant)
        fate = self._fate_in_the_tasks_tests(edits) if self._room.task.selectors else _SURVIVED
        if fate == _SURVIVED and self._other_tests:
            return self._fate_in_the_other_tests(mutant, edits, confirms_survivors)
        return fate

    def _fate_in_the_tasks_tests(self, edits: Edits) -> _Fate:
        task = self._room.task
        tests = replace(PINNED, stops_early=True)
        control = self._runs.control(tests)
        failure = pinned_failure(task, control)
        if failure:
            unconfined = self._runs.control(tests, confined=False)
            if not pinned_failure(task, unconfined):
                raise NoScore(fails_when_confined(failure))
            raise NoScore(tests_out_of_time() if unconfined.timed_out else _fails_as_submitted(failure))

        run = self._runs.on_mutant("mutant", tests, edits, control)
        if run is None:
            return _UNBUILT
        if run.timed_out or pinned_failure(task, run):
            return _caught(run, list(control.results.of_pinned(task)))
        return _SURVIVED

    def _fate_in_the_other_tests(self, mutant: Mutant, edits: Edits, confirms_survivors: bool) -> _Fate:
        """Try the few tests that run the mutant's line, and the whole suite only if those do not settle it."""
        reach = self._reach_of(mutant)
        fate = self._fate_in(reach.tests, edits) if 0 < len(reach.tests) < len(self._other_tests) else None
        if fate and fate != _SURVIVED:
            return fate
        if fate == _SURVIVED and reach.is_complete:
            return self._fate_of_a_survivor(edits) if confirms_survivors else _SURVIVED
        if not confirms_survivors:
            return self._fate_in_the_suite(edits, must_meet=[])
        return self._fate_in_the_suite(edits, must_meet=reach.tests if reach.is_complete else self._other_tests)

    def _fate_of_a_survivor(self, edits: Edits) -> _Fate:
        """Try the whole suite too, since a line that fills a cache or a fixture serves more tests than run it."""
        if self._has_a_gate:
            return self._fate_in_the_suite(edits, must_meet=[])
        if self._traced_suite.seconds < _QUICK_SUITE_SECONDS:
            with suppress(NoScore):  # a slower machine would not have asked, so this must give no warning
                return self._fate_in_the_suite(edits, must_meet=[])
        return _SURVIVED

    def _reach_of(self, mutant: Mutant) -> _Reach:
        results = self._traced_suite.results
        is_a_hunk = not mutant.before
        if is_a_hunk or results.lines is None or not self._room.runner.selects_ids:
            return _Reach([], is_complete=False)
        seen = {TestId(test).without_folder for test in results.reached.get(f"{mutant.file}:{mutant.line}", ())}
        ran_outside_any_test = "" in seen
        tests = [test for test in self._other_tests if test.without_folder in seen]
        return _Reach(tests, is_complete=bool(seen) and not ran_outside_any_test)

    def _fate_in(self, tests: list[TestId], edits: Edits) -> _Fate | None:
        """Run just these tests. Returns None if some of them fail for being run without their neighbours."""
        files = [] if self._room.task.options.suite else files_of(tests)
        selection = replace(Selection.of_files(files), only=tests, stops_early=True)
        control = self._runs.control(selection)
        if not control.results.passed().issuperset(tests):
            return None
        run = self._runs.on_mutant("mutant-suite", selection, edits, control)
        if run is None:
            return _UNBUILT
        failed = _failed(run, tests)
        return _caught(run, failed) if failed or run.timed_out else _SURVIVED

    def _fate_in_the_suite(self, edits: Edits, must_meet: list[TestId]) -> _Fate:
        """Run the whole suite on a mutant.

        `must_meet` are the tests that must have had a fair chance to catch it before it counts as a survivor. Raises
        NoScore if one of them is found to pass only outside the sandbox.
        """
        traced = self._traced_suite
        is_green = not (traced.results.red() or traced.results.load_errors)
        # The traced run is no control: it may be of another tree, and was not confined. It can clear a mutant, though.
        control = self._runs.control(SUITE) if self._runs.is_a_second_look else None
        run = self._runs.on_mutant("mutant-suite", replace(SUITE, stops_early=is_green), edits, control or traced)
        if run is None:
            return _UNBUILT
        if run.timed_out:
            return _TIMED_OUT
        if not _failed(run, self._other_tests):
            return _SURVIVED

        control = control or self._runs.control(SUITE)
        if control.timed_out:
            raise NoScore(tests_out_of_time())
        passed = control.results.passed()
        # A witness is a test that passes in the control, so that its failure can be blamed on the mutant.
        witnesses = [test for test in self._other_tests if test in passed]
        if is_green and witnesses != self._other_tests:
            # It may have stopped early at a test that is no witness.
            run = self._runs.on_mutant("mutant-suite", SUITE, edits, control) or run
        failed = _failed(run, witnesses)
        if failed or run.timed_out:
            return _caught(run, failed)
        self._require_to_fail_unconfined([test for test in must_meet if test not in passed], control)
        return _SURVIVED

    def _require_to_fail_unconfined(self, tests: list[TestId], control: Run) -> None:
        """Raise NoScore if the sandbox may be what keeps one of these tests from passing in the control."""
        if not tests:
            return
        unconfined = self._runs.control(SUITE, confined=False)
        if unconfined.timed_out:
            raise NoScore(tests_out_of_time())
        passed = unconfined.results.passed()
        for test in tests:
            if test in passed:
                raise NoScore(fails_when_confined(f"{test} {control.results.why(test)}"))

    @cached_property
    def _traced_suite(self) -> Run:
        if self._traced:
            return self._traced
        added_lines = {
            path: sorted(change.added_lines)
            for path, change in self._changes.items()
            if change.kind == PRODUCTION and syntax_or_default(path).can_trace_lines
        }
        return self._room.run_tests(RunRequest("reach", self._tree, SUITE, [LineTracer(added_lines, by_test=True)]))

    @cached_property
    def _other_tests(self) -> list[TestId]:
        """The tests beside the task's own that pass on the change."""
        task = self._room.task
        if task.options.no_suite:
            return []
        if self._traced_suite.timed_out:
            raise NoScore(tests_out_of_time())
        return sorted(test for test in self._traced_suite.results.passed() if not task.selects(test))


def _result_of(mutant: Mutant, fate: _Fate) -> MutantResult:
    return MutantResult(
        kind="hunk" if mutant.undoes else "mutant",
        file=mutant.file,
        line=mutant.line,
        before=mutant.before,
        after=mutant.after,
        fate=fate.outcome,
        by=fate.by,
    )


def _failed(run: Run, tests: Sequence[TestId]) -> list[TestId]:
    """List those of these tests that a mutant broke. A case that it only renames is not among them."""
    results = run.results
    return [test for test in tests if results.tests.get(test, "passed") != "passed" or results.failed_to_load(test)]


def _caught(run: Run, suspects: list[TestId]) -> _Fate:
    """Name the first of these tests that ran and did not pass, or else say how the run ended."""
    if run.timed_out:
        return _TIMED_OUT
    for test in suspects:
        if run.results.tests.get(test) not in ("passed", "absent", None):
            return _Fate("caught", test)
    return _Fate("caught", "it did not load")


def _fails_as_submitted(failure: str) -> Inconclusive:
    return Inconclusive(
        f"the tests fail without any mutant, when they have the change's own helpers ({one_line(failure, 200)})",
        "make the tests pass steadily with all of the change's test files in place",
    )
