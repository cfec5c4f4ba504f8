"""Planning the runs of the counter-tests, so that each failure is steady, and one test's trouble is its own.

A file first runs whole on the change. Each test that does not pass there is then cut out into a *piece*: the same file,
with no other test in it. The pieces run on the change again, then on the base, and last on any reference.

Cutting needs nothing of the runner, and the test that a reviewer copies is the one that ran.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from spike.checks.common_gaps import fails_when_confined
from spike.checks.counter_tests.endings import ending_of, message_of, reported_tests
from spike.checks.counter_tests.files import CounterFile
from spike.checks.counter_tests.record import CounterTest, CounterTestResults, Ending
from spike.checks.counter_tests.sides import Sides
from spike.judge.examination import Examination
from spike.judge.observation import Inconclusive
from spike.languages.syntax.declared_tests import DeclaredTest
from spike.languages.syntax.single_tests import declared_tests, reason_in_name, reason_of, with_only
from spike.languages.test_names import bare_name, declared_name
from spike.model.runs import Run, pinned_failure
from spike.model.test_id import TestId
from spike.room import time_limits
from spike.room.loader import BuildFailed
from spike.room.room import open_room

_LEAST_RUNS_ON_THE_CHANGE = 3
_RUNS_ON_ANOTHER_SIDE = 2
_UNBUILT_REFERENCE = Inconclusive("the reference does not build", "check that the reference builds")

# What the reference did with each test in the verdict that is being replayed, by the test's file and id.
RecordedReference = Mapping[tuple[str, str], list[Ending]]


@dataclass
class _Piece:
    """A file of counter-tests that is cut down to one declared test, and what is known of the cases that it has."""

    file: CounterFile
    names: set[str]  # of the tests to run; empty if spike cannot read them
    tests: dict[str, CounterTest] = field(default_factory=dict)  # by id
    longest_pass: float = 0  # in seconds, on the base or the reference

    def failing(self) -> list[CounterTest]:
        return [test for test in self.tests.values() if test.is_failing_so_far]

    def hanging(self) -> list[CounterTest]:
        return [test for test in self.failing() if test.on_change[0] == "hung"]


def run_counter_tests(
    exam: Examination, files: list[CounterFile], results: CounterTestResults, recorded: RecordedReference
) -> CounterTestResults:
    """Run these files, and add what each of their tests did to the results."""
    with open_room(exam.bench, exam.room.task, wait=False) as room:
        return _Runs(exam, Sides(exam, room), recorded).add_to(results, files)


class _Runs:
    """The runs of one verdict. They are made side by side, since each change of side may need a build."""

    def __init__(self, exam: Examination, sides: Sides, recorded: RecordedReference) -> None:
        self._exam = exam
        self._sides = sides
        self._recorded = recorded
        self._settled: list[CounterTest] = []  # by the run of their whole file
        self._pieces: list[_Piece] = []

    def add_to(self, results: CounterTestResults, files: list[CounterFile]) -> CounterTestResults:
        self._exam.progress("Running the counter-tests")
        for file in files:
            self._take_apart(file)
        for piece in self._pieces:
            self._repeat_on_the_change(piece)
        for piece in self._pieces:
            self._try_on_the_base(piece)
        gaps = self._gaps_from_confinement()
        is_confinement_at_fault = bool(gaps)
        try:
            for piece in self._pieces:
                self._try_on_the_reference(piece)
        except BuildFailed:
            gaps.append(_UNBUILT_REFERENCE)
        for piece in self._pieces:
            self._confirm_hangs(piece)
        tests = [*self._settled, *(test for piece in self._pieces for test in piece.tests.values())]
        return replace(results, tests=tests, gaps=gaps, is_confinement_at_fault=is_confinement_at_fault)

    def _take_apart(self, file: CounterFile) -> None:
        """Run a whole file on the change, and then alone each of its tests that this does not settle."""
        declared = declared_tests(file.path, file.source)
        # Only a runner that selects by id collects what a file merely imports. The others may compute their titles.
        names = {test.last_name for test in declared} if self._exam.room.runner.selects_ids else set()
        whole = self._sides.run("change", file, names, attempt=0)
        endings = {test: ending_of(whole, test) for test in reported_tests(whole, file.path, names)}
        settled = {test: ending for test, ending in endings.items() if ending in ("passed", "skipped")}
        self._settled += [CounterTest(file.name, test, [ending]) for test, ending in settled.items()]

        seen = set(settled)
        for test in declared:
            its_cases = [case for case in endings if declared_name(case) == test.last_name]
            if not its_cases or not seen.issuperset(its_cases):
                self._run_alone(file, test, names & {test.last_name}, endings, seen)

        # These have no piece of their own: spike cannot read them, or they do not load without their neighbours.
        left_over = [test for test in endings if test not in seen]
        if not (endings or declared):
            left_over = [TestId(file.path)]
        piece = _Piece(file, names)
        for test_id in left_over:
            piece.tests[test_id] = _first_seen(file, test_id, whole, reason_in_name(bare_name(test_id)), [])
        self._pieces.append(piece)

    def _run_alone(
        self, file: CounterFile, test: DeclaredTest, names: set[str], in_whole: dict[TestId, Ending], seen: set[TestId]
    ) -> None:
        """Make a piece of one declared test, with those of its cases that are not yet `seen`."""
        piece = _Piece(replace(file, source=with_only(file.path, file.source, [test])), names)
        run = self._sides.run("change", piece.file, names, attempt=1)
        cases = reported_tests(run, file.path, names)
        ran_in_whole = any(declared_name(case) == test.last_name for case in in_whole)
        if not cases and not (run.results.load_errors and ran_in_whole):
            its_ids = [case for case in in_whole if declared_name(case) == test.last_name]
            cases = its_ids or [TestId.of(file.path, *test.names)]
        for case in cases:
            if case not in seen:
                seen.add(case)
                # A test that hung or exited in its whole file may only have had a bad neighbour.
                earlier: list[Ending] = ["failed"] if in_whole.get(case) == "failed" else []
                piece.tests[case] = _first_seen(piece.file, case, run, reason_of(test), earlier)
        self._pieces.append(piece)

    def _repeat_on_the_change(self, piece: _Piece) -> None:
        """Run a piece until each failure has been seen often enough. A hang costs too much to repeat yet."""
        wanted = max(_LEAST_RUNS_ON_THE_CHANGE, self._exam.task.options.repeat)
        for attempt in range(2, wanted + 1):
            due = [test for test in piece.failing() if test not in piece.hanging() and len(test.on_change) < wanted]
            if not due:
                return
            run = self._sides.run("change", piece.file, piece.names, attempt)
            for test in due:
                test.on_change.append(ending_of(run, test.test))

    def _try_on_the_base(self, piece: _Piece) -> None:
        for attempt in range(_RUNS_ON_ANOTHER_SIDE):
            due = [test for test in piece.failing() if "hung" not in test.on_base]
            if not due:
                return
            run = self._sides.run("base", piece.file, piece.names, attempt)
            for test in due:
                test.on_base.append(ending_of(run, test.test))
            if run.results.passed():
                piece.longest_pass = max(piece.longest_pass, run.seconds)

    def _try_on_the_reference(self, piece: _Piece) -> None:
        """Run a piece on the reference. No bundle holds that, so a replay takes what it did as recorded."""
        if not self._exam.submission.reference:
            for test in piece.failing():
                test.on_reference.extend(self._recorded.get((test.file, test.test), []))
            return
        for attempt in range(_RUNS_ON_ANOTHER_SIDE):
            due = [test for test in piece.failing() if set(test.on_reference) <= {"passed"} and not _always_hangs(test)]
            if not due:
                return
            run = self._sides.run("reference", piece.file, piece.names, attempt)
            for test in due:
                test.on_reference.append(ending_of(run, test.test))
            if run.results.passed():
                piece.longest_pass = max(piece.longest_pass, run.seconds)

    def _confirm_hangs(self, piece: _Piece) -> None:
        """Give a test that hung far longer than it needs on the other sides. If it passes then, it was only slow."""
        due = [test for test in piece.hanging() if not _always_hangs(test) and set(test.on_reference) <= {"passed"}]
        if not due:
            return
        limit = max(self._sides.usual_limit, time_limits.for_a_strangers_test(self._exam.task, piece.longest_pass))
        run = self._sides.run("change", piece.file, piece.names, attempt=2, limit=limit)
        run.output = b""  # the room may have held the reference by now, so the change could print it
        run.last_line = ""
        for test in due:
            ending = ending_of(run, test.test)
            if ending == "passed":
                test.on_change.clear()
            test.on_change.append(ending)
        run.results.messages.clear()

    def _gaps_from_confinement(self) -> list[Inconclusive]:
        """Find out whether the sandbox is why some tests fail on both sides, by confining the task's own test too."""
        exam = self._exam
        fails_on_both = any(test.meaning == "unfixed" for piece in self._pieces for test in piece.failing())
        if not (fails_on_both and exam.task.selectors) or exam.room.confines_every_run:
            return []
        failure = pinned_failure(exam.task, self._sides.run_the_tasks_test())
        return [fails_when_confined(failure)] if failure else []


def _first_seen(file: CounterFile, test: str, run: Run, reason: str, earlier: list[Ending]) -> CounterTest:
    """Begin the record of a test that its whole file did not settle."""
    ending = ending_of(run, test)
    if ending == "passed":
        return CounterTest(file.name, test, [*earlier, ending])
    code = "\n".join(file.source.decode("utf-8-sig", "replace").split("\r\n"))
    return CounterTest(file.name, test, [*earlier, ending], message=message_of(run, test), reason=reason, code=code)


def _always_hangs(test: CounterTest) -> bool:
    return "hung" in test.on_change and "hung" in test.on_base
