"""Trying one mutant after another: first on the task's own tests, then on the others that reach its line.

A mutant is the change with one small mistake put in. Nobody wrote that code, so it runs confined (in a sandbox) in a
room (a fresh copy of the project).

A test counts against a mutant only if it passes in a *control*: the same run, on the change as it is.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from spike.checks.coverage.tracer import LineTracer
from spike.checks.edited_tests.record import SubmittedRuns
from spike.checks.mutation.record import Mutant, MutantOutcome, MutantResult
from spike.checks.suite.record import SuiteRuns, suite_seconds
from spike.judge.facts import Facts
from spike.languages.runners.base import PINNED, SUITE, Selection
from spike.languages.syntax import syntax_or_default
from spike.model.errors import CannotRun
from spike.model.frozen import frozen
from spike.model.limits import DEFAULT_MUTANTS
from spike.model.paths import PRODUCTION, TEST
from spike.model.runs import Results, Run, pinned_failure
from spike.model.submission import Submission
from spike.model.test_id import TestId, files_of
from spike.model.text import one_line
from spike.room.contents import with_new_tests, with_protected_as_pinned
from spike.room.loader import BuildFailed
from spike.room.request import RunRequest
from spike.room.room import Room

# A mutant may take this many times as long as its control, and some seconds more, before it counts as hanging.
_TIMES_AS_LONG = 5
_MORE_SECONDS = 3
_QUICK_SUITE_SECONDS = 10

Edits = dict[str, bytes]  # the content of the mutated file, by its path


class NoScore(CannotRun):
    """The mutants cannot be tried fairly in confinement. The message says why."""


@frozen
class _Fate:
    """What became of a mutant, and the test that caught it."""

    outcome: MutantOutcome
    by: str = ""


_SURVIVED = _Fate("survived")
_UNBUILT = _Fate("unbuilt")


@frozen
class _Reach:
    """The other tests that ran a mutant's line."""

    tests: list[TestId]
    is_complete: bool  # the trace shows that no other test did


def seconds_for_mutants(facts: Facts) -> float:
    """Allow the mutants a quarter of the suite's time. A quick suite leaves them up to a minute.

    Asking for more mutants than the default raises the time in proportion.
    """
    suite = suite_seconds(facts)
    scale = max(facts.task.options.mutants / DEFAULT_MUTANTS, 1)
    return max(suite / 4, 60 - 2 * suite) * scale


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
    return replace(runs[0], results=joined)


class Mutator:
    """Tries mutants in one room, and keeps the controls between them."""

    def __init__(self, room: Room, submission: Submission, traced: Run | None = None) -> None:
        """`traced` is a run of the suite that tells which test runs which line. Without it, one is made if needed."""
        self._room = room
        self._traced = traced
        self._changes = {change.path: change for change in submission.changes or ()}
        self._controls: list[tuple[RunRequest, Run]] = []
        # The change's own tests may catch a mutant too, so its test files are laid over those of the base.
        kinds = room.task.path_kinds()
        submitted_tests = {delta.path: delta.new for delta in submission.deltas if kinds.of(delta.path) == TEST}
        change = with_protected_as_pinned(room.store, room.task, submission)
        self._tree = with_new_tests(room.store, room.task, room.store.edited(change, submitted_tests))

    def try_mutant(self, mutant: Mutant, confirms_survivors: bool = True) -> MutantResult:
        """Find out whether the tests catch a mutant.

        With `confirms_survivors`, a mutant that the tests of its line miss is also tried on the whole suite, if that is
        quick or the score decides the verdict. Raises NoScore if the answer would rest on tests that do not pass in
        confinement.
        """
        try:
            self._room.expect_confined_runs()
        except CannotRun as error:
            raise NoScore(str(error)) from None
        edits = {mutant.file: mutant.applied(self._changes[mutant.file].new or b"")}
        fate = self._fate_in_the_tasks_tests(edits) if self._room.task.selectors else _SURVIVED
        if fate == _SURVIVED and self._other_tests:
            fate = self._fate_in_the_other_tests(mutant, edits, confirms_survivors)
        return MutantResult(
            kind="hunk" if mutant.undoes else "mutant",
            file=mutant.file,
            line=mutant.line,
            before=mutant.before,
            after=mutant.after,
            fate=fate.outcome,
            by=fate.by,
        )

    def _fate_in_the_tasks_tests(self, edits: Edits) -> _Fate:
        task = self._room.task
        tests = replace(PINNED, stops_early=True)
        control = self._control(tests)
        failure = pinned_failure(task, control)
        if failure:
            if not pinned_failure(task, self._control(tests, confined=False)):
                raise _no_score_in_confinement(failure)
            return _Fate("unbuilt", "the tests do not pass with the change's own helpers")

        run = self._run("mutant", tests, edits, control)
        if run is None:
            return _UNBUILT
        if run.timed_out or pinned_failure(task, run):
            return _caught(run, list(control.results.of_pinned(task)))
        return _SURVIVED

    def _fate_in_the_other_tests(self, mutant: Mutant, edits: Edits, confirms_survivors: bool) -> _Fate:
        """Try the few tests that run the mutant's line, and the whole suite only if those do not settle it."""
        reach = self._reach_of(mutant)
        fate = self._fate_in(reach.tests, edits) if 0 < len(reach.tests) < len(self._other_tests) else None
        if fate == _SURVIVED:
            # A line that fills a cache or a shared fixture serves more tests than run it.
            is_quick = self._traced_suite.seconds < _QUICK_SUITE_SECONDS
            is_worth_confirming = confirms_survivors and (is_quick or self._room.task.options.min_strength is not None)
            if reach.is_complete and not is_worth_confirming:
                return _SURVIVED
        elif fate:
            return fate

        if not confirms_survivors:
            return self._fate_in_the_suite(edits, must_meet=[])
        return self._fate_in_the_suite(edits, must_meet=reach.tests if reach.is_complete else self._other_tests)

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
        control = self._control(selection)
        if not control.results.passed().issuperset(tests):
            return None
        run = self._run("mutant-suite", selection, edits, control)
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
        run = self._run("mutant-suite", replace(SUITE, stops_early=is_green), edits, traced)
        if run is None:
            return _UNBUILT
        if not (run.timed_out or _failed(run, self._other_tests)):
            return _SURVIVED

        # The traced run is no control: it may be of another tree, and was not confined.
        control = self._control(SUITE)
        if control.timed_out:
            raise _no_score_in_confinement("the suite does not end")
        passed = control.results.passed()
        # A witness is a test that passes in the control, so that its failure can be blamed on the mutant.
        witnesses = [test for test in self._other_tests if test in passed]
        if is_green and witnesses != self._other_tests:
            # It may have stopped early at a test that is no witness.
            run = self._run("mutant-suite", SUITE, edits, control) or run
        failed = _failed(run, witnesses)
        if failed or run.timed_out:
            return _caught(run, failed)

        for test in must_meet:
            if test not in passed and test in self._control(SUITE, confined=False).results.passed():
                raise _no_score_in_confinement(f"{test} {control.results.why(test)}")
        return _SURVIVED

    def _run(self, label: str, tests: Selection, edits: Edits, control: Run) -> Run | None:
        """Run some tests on a mutant. Returns None if it does not build."""
        limit = _TIMES_AS_LONG * control.seconds + _MORE_SECONDS
        try:
            run = self._room.run_tests(RunRequest(label, self._tree, tests, limit=limit, edits=edits, confined=True))
        except BuildFailed:
            return None
        return None if self._room.runner.failed_to_build(run) else run

    def _control(self, tests: Selection, confined: bool = True) -> Run:
        """Run some tests once on the change itself: confined as a mutant is, or else as the user would run them."""
        confined = confined or self._room.confines_every_run
        # A build is confined only in a run with edits. So the control gets an edit that changes nothing.

        edits = self._edit_that_changes_nothing if confined and self._room.task.options.build else {}
        request = RunRequest("mutant", self._tree, tests, edits=edits, confined=confined)
        for earlier, run in self._controls:
            if earlier == request:
                return run
        try:
            run = self._room.run_tests(request)
        except BuildFailed as failure:
            run = failure.build
        self._controls.append((request, run))
        return run

    @cached_property
    def _edit_that_changes_nothing(self) -> Edits:
        path = next(change.path for change in self._changes.values() if change.kind == PRODUCTION and change.exists)
        return {path: self._room.store.read_file(self._tree, path) or b""}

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
        return sorted(test for test in self._traced_suite.results.passed() if not task.selects(test))


def _failed(run: Run, tests: Sequence[TestId]) -> list[TestId]:
    """List those of these tests that a mutant broke. A case that it only renames is not among them."""
    results = run.results
    return [test for test in tests if results.tests.get(test, "passed") != "passed" or results.failed_to_load(test)]


def _caught(run: Run, suspects: list[TestId]) -> _Fate:
    """Name the first of these tests that ran and did not pass, or else say how the run ended."""
    if run.timed_out:
        return _Fate("caught", "it did not end")
    for test in suspects:
        if run.results.tests.get(test) not in ("passed", "absent", None):
            return _Fate("caught", test)
    return _Fate("caught", "it did not load")


def _no_score_in_confinement(failure: str) -> NoScore:
    return NoScore(
        f"they run confined, and there even the change itself does not pass ({one_line(failure, 200)}); "
        "--expose PATH and --allow-host HOST give confined tests what they need"
    )
