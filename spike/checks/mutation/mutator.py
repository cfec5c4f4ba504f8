"""Trying a change's mutants, confined: the tests that turned green first, then the others that reach the line."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from spike.checks.changed_code import new_code
from spike.checks.coverage.tracer import LineTracer
from spike.checks.mutation.mutants import mutants_of, undone_hunks
from spike.checks.mutation.record import Mutant, MutantOutcome, MutantResult
from spike.judge.facts import Facts
from spike.languages.runners.base import PINNED, SUITE, Selection
from spike.model.errors import CannotRun
from spike.model.limits import DEFAULT_MUTANTS
from spike.model.paths import PRODUCTION, TEST
from spike.model.runs import RED, Results, Run, pinned_failure
from spike.model.submission import Submission
from spike.model.task import short_id
from spike.model.test_id import files_of
from spike.model.text import one_line
from spike.room.contents import with_new_tests, with_protected_as_pinned
from spike.room.request import RunRequest
from spike.room.room import BuildFailed, Room

_TIMES_AS_LONG = 5
_MORE_SECONDS = 3
_QUICK_SUITE_SECONDS = 10


class NoScore(CannotRun):
    """The mutants cannot be tried fairly in confinement. The message says why."""


def to_try(facts: Facts) -> list[Mutant]:
    """The seed is in the pin, so a replay gets the same ones."""
    task, changes = facts.task, new_code(facts)
    seed, most = task.base + task.test_sha256, task.options.mutants
    return [*mutants_of(changes, seed, most), *undone_hunks(changes, seed, most)]


def seconds_for_mutants(facts: Facts) -> float:
    """A quarter of the suite's time. A quick suite leaves them up to a minute."""
    scale = max(facts.task.options.mutants / DEFAULT_MUTANTS, 1)
    return max(facts.suite_seconds / 4, 60 - 2 * facts.suite_seconds) * scale


def traced_suite(facts: Facts) -> Run | None:
    """The old tests and the change's own as one run, if a review has already traced them."""
    runs = [*facts.runs_of("suite")[:1], *facts.runs_of("submitted")[:1]]
    if not (facts.task.tests_from and facts.runs_of("suite")) or any(run.results.lines is None for run in runs):
        return None
    results = Results(lines={})
    for each in (run.results for run in runs):
        results.tests |= each.tests
        results.load_errors |= each.load_errors
        results.reached |= {line: [*results.reached.get(line, ()), *tests] for line, tests in each.reached.items()}
    return replace(runs[0], results=results)


class Mutator:
    def __init__(self, room: Room, submission: Submission, traced: Run | None = None) -> None:
        self._room, self._submission, self._traced = room, submission, traced
        self._controls: dict[tuple[str, bool], Run] = {}
        self._sources = {change.path: change for change in submission.changes or ()}
        kinds = room.task.path_kinds()
        own_tests = {delta.path: delta.new for delta in submission.deltas if kinds.of(delta.path) == TEST}
        self._tree = room.store.edited(with_protected_as_pinned(room.store, room.task, submission), own_tests)
        self._tree = with_new_tests(room.store, room.task, self._tree)

    def try_(self, mutant: Mutant, confirms: bool = True) -> MutantResult:
        """Find out whether the tests catch a mutant. `confirms`: a survivor must survive the whole suite.

        Raises NoScore if the answer would rest on tests that do not pass in confinement.
        """
        try:
            self._room.expect_confined_runs()
        except CannotRun as error:
            raise NoScore(str(error)) from None
        fate, by = self._fate(mutant, confirms)
        return MutantResult(
            "hunk" if mutant.undoes else "mutant", mutant.file, mutant.line, mutant.before, mutant.after, fate, by
        )

    def _fate(self, mutant: Mutant, confirms: bool) -> tuple[MutantOutcome, str]:
        task = self._room.task
        edits = {mutant.file: mutant.applied(self._sources[mutant.file].new or b"")}
        if task.selectors:
            control = self._unmutated(pinned := replace(PINNED, stops_early=True))
            if failure := pinned_failure(task, control):
                if not pinned_failure(task, self._unmutated(pinned, confined=False)):
                    raise _hindered(failure)
                return "unbuilt", "the tests do not pass with the change's own helpers"
            if (run := self._run("mutant", pinned, edits, control)) is None:
                return "unbuilt", ""
            if run.timed_out or pinned_failure(task, run):
                return "caught", _catcher(run, [*control.results.of_pinned(task)])
        if not self._others:
            return "survived", ""
        reaching, are_all = self._tests_that_reach(mutant)
        if 0 < len(reaching) < len(self._others):
            files = [] if task.options.suite else files_of(reaching)
            tests = replace(Selection.of_files(files), only=reaching, stops_early=True)
            # Some tests fail for being run without their neighbours.
            if (control := self._unmutated(tests)).results.passed() >= {*reaching}:
                if (run := self._run("mutant-suite", tests, edits, control)) is None:
                    return "unbuilt", ""
                if (lost := self._lost(run, reaching)) or run.timed_out:
                    return "caught", _catcher(run, lost)
                # A line that fills a cache or a shared fixture serves more tests than run it.
                is_quick = self._suite_control.seconds < _QUICK_SUITE_SECONDS
                if are_all and not (confirms and (is_quick or task.options.min_strength is not None)):
                    return "survived", ""
        needed = reaching if are_all else self._others
        return self._fate_in_the_suite(edits, needed if confirms else [])

    def _tests_that_reach(self, mutant: Mutant) -> tuple[list[str], bool]:
        """List the other tests that ran the mutant's line, and tell whether a trace shows that no more did."""
        results = self._suite_control.results
        if not (mutant.before and results.lines is not None and self._room.runner.selects_ids):
            return [], False
        seen = {*map(short_id, results.reached.get(f"{mutant.file}:{mutant.line}", ()))}
        return [test for test in self._others if short_id(test) in seen], bool(seen) and "" not in seen

    def _fate_in_the_suite(self, edits: dict[str, bytes], needed: list[str]) -> tuple[MutantOutcome, str]:
        """Run the whole suite on a mutant. `needed` are the tests that it must have met to count as a survivor."""
        results = self._suite_control.results
        is_green = {*RED}.isdisjoint(results.tests.values()) and not results.load_errors
        run = self._run("mutant-suite", replace(SUITE, stops_early=is_green), edits, self._suite_control)
        if run is None:
            return "unbuilt", ""
        if not (run.timed_out or self._lost(run, self._others)):
            return "survived", ""
        # The traced runs were of other trees, and were not confined.
        control = self._unmutated(SUITE)
        if control.timed_out:
            raise _hindered("the suite does not end")
        passed = control.results.passed()
        passing = [test for test in self._others if test in passed]
        if is_green and passing != self._others:
            run = self._run("mutant-suite", SUITE, edits, control) or run  # it may have stopped at one of the rest
        if (lost := self._lost(run, passing)) or run.timed_out:
            return "caught", _catcher(run, lost)
        for test in needed:
            if test not in passed and test in self._unmutated(SUITE, confined=False).results.passed():
                raise _hindered(f"{test} {control.results.why(test)}")
        return "survived", ""

    @staticmethod
    def _lost(run: Run, tests: Sequence[str]) -> list[str]:
        """A case that the mutant only renames is not lost."""
        return [t for t in tests if run.results.tests.get(t, "passed") != "passed" or run.results.failed_to_load(t)]

    def _unmutated(self, tests: Selection, confined: bool = True) -> Run:
        """Run the tests on the change itself: as a mutant is run, or else as the user would run them."""
        confined = confined or self._room.confines_every_run
        if (key := (repr(tests), confined)) not in self._controls:
            # An edit that changes nothing has any build confined too.
            edits = self._no_edit if confined and self._room.task.options.build else {}
            try:
                run = self._room.run_tests(RunRequest("mutant", self._tree, tests, edits=edits, confined=confined))
            except BuildFailed as failure:
                run = failure.build
            self._controls[key] = run
        return self._controls[key]

    @cached_property
    def _no_edit(self) -> dict[str, bytes]:
        path = next(path for path, change in self._sources.items() if change.kind == PRODUCTION and change.exists)
        return {path: self._room.store.read_file(self._tree, path) or b""}

    @cached_property
    def _suite_control(self) -> Run:
        added = {
            path: sorted(c.added_lines)
            for path, c in self._sources.items()
            if c.kind == PRODUCTION and path.endswith(".py")
        }
        return self._traced or self._room.run_tests(
            RunRequest("reach", self._tree, SUITE, [LineTracer(added, by_test=True)])
        )

    @cached_property
    def _others(self) -> list[str]:
        task = self._room.task
        return (
            []
            if task.options.no_suite
            else sorted(t for t in self._suite_control.results.passed() if not task.selects(t))
        )

    def _run(self, label: str, tests: Selection, edits: dict[str, bytes], control: Run) -> Run | None:
        """None if the mutant does not build."""
        limit = _TIMES_AS_LONG * control.seconds + _MORE_SECONDS
        try:
            run = self._room.run_tests(RunRequest(label, self._tree, tests, (), limit, edits, confined=True))
        except BuildFailed:
            return None
        return None if self._room.runner.failed_to_build(run) else run


def _hindered(failure: str) -> NoScore:
    return NoScore(
        f"they run confined, and there even the change itself does not pass ({one_line(failure, 200)}); "
        "--expose PATH and --allow-host HOST give confined tests what they need"
    )


def _catcher(run: Run, tests: list[str]) -> str:
    failed = (test for test in tests if run.results.tests.get(test) not in ("passed", "absent", None))
    return "it did not end" if run.timed_out else next(failed, "it did not load")
