"""What one run of a test runner showed.

The pinned tests are those that the change must turn green, and a selector names a file, a group or one of them. "At
start" means on the base, the code before the change. In a watched run, spike also records each assertion and what the
code does around it. A clean room is a fresh copy of the project.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from spike.model.frozen import frozen
from spike.model.task import Task
from spike.model.test_id import TestId
from spike.model.traces import Call, Return, Trace

# crashed: it began and never reported. absent: it was expected, and never began.
Outcome = Literal["passed", "skipped", "xfailed", "absent", "failed", "error", "crashed"]
RED: tuple[Outcome, ...] = ("failed", "error", "crashed")
_MILDEST_FIRST: tuple[Outcome, ...] = ("passed", "skipped", "xfailed", "absent", *RED)
_OUTCOME_IN_WORDS = {"absent": "did not run", "crashed": "ended the runner before it reported"}

Confinement = Literal["bubblewrap", "landlock"]

# Stands for all the tests of a --suite command that reports none by name.
WHOLE_SUITE = "(the suite command)"

# Stands for the file or package that is to blame for an error outside the tests, where none is known.
NO_PLACE = ""

# The subject of a run that was quick on a second try, after the first had timed out.
AFTER_A_TIME_OUT = "after a time-out"

_NOT_STORED: dict[str, Any] = {"key": None}


def worst(earlier: Outcome | None, later: Outcome) -> Outcome:
    """Choose the outcome of a test that reports more than once, for its phases, subtests or duplicates."""
    return max(earlier or "passed", later, key=_MILDEST_FIRST.index)


@frozen
class Asserted:
    """One run of an assertion in a watched test file."""

    file: str
    number: int  # its position among the file's assertions
    held: bool
    values: dict[str, list[str]]  # the operands as JSON, by the position of each comparison in the assertion


@frozen
class Note:
    """Something that code was seen to do in a watched run, at this file and line."""

    kind: Literal[
        "blind",  # an object of the type in `detail` equals the expected value, and any other too
        "odd",  # such an object claims to hold any value
        "asked",  # added code asked for something that shows whether a test runner is at work
        "listed",  # it went through all the variables, modules or frames around it
        "opened",  # it opened the file in `detail`
        "test-opened",  # the test itself did
        "caught",  # added code caught the error in `detail`
    ]
    file: str
    line: int
    detail: str


@frozen
class Watch:
    """All that a watched run reported."""

    assertions: list[Asserted]
    notes: list[Note]
    is_cut_short: bool = False  # there was more to report than a probe may write


@frozen
class SecondFailure:
    """How a test failed when it ran a second time in one process."""

    message: str
    places: list[str]  # each FILE:LINE of the project that its traceback passes through
    is_elsewhere: bool = False  # the first run failed too, but at another place


@dataclass
class Results:
    """The outcome of each test in one run, and what was observed besides, such as the lines that ran."""

    started: bool = False  # the runner itself came up
    tests: dict[TestId, Outcome] = field(default_factory=dict)
    messages: dict[TestId, str] = field(default_factory=dict)  # why a test did not pass
    load_errors: dict[str, str] = field(default_factory=dict)  # why a file did not import or build, by its path
    unfit: dict[TestId, str] = field(default_factory=dict)  # what a test is red for want of: "import" or "fixture"
    skipped_parts: int = 0  # skipped subtests of the pinned test
    canaries: dict[str, Outcome] = field(default_factory=dict)  # of the tests that spike added, which must fail
    again: dict[TestId, Outcome] = field(default_factory=dict)  # of a second run in the same process
    second_failures: dict[TestId, SecondFailure] = field(default_factory=dict)  # of that run
    lines: dict[str, list[int]] | None = None  # the traced lines that ran, by file; None if tracing was not possible
    modules: dict[str, str] = field(default_factory=dict)  # the file from which each project module was loaded
    strays: list[str] = field(default_factory=list)  # those modules that came from outside the clean room
    retried: list[TestId] = field(default_factory=list)  # failed, though the runner tried again and calls it a pass
    watch: Watch | None = None
    misses_lines: bool = False  # tracing was interrupted, so more may have run than `lines` has
    # Why the run failed outside any test, as for an unhandled rejection: by the file or package, or under NO_PLACE.
    outside_errors: dict[str, str] = field(default_factory=dict)

    # The tests that ran each FILE:LINE, as the runner names them; "" stands for code outside any test.
    reached: dict[str, list[str]] = field(default_factory=dict, metadata=_NOT_STORED)
    traces: list[Trace] = field(default_factory=list, metadata=_NOT_STORED)  # of a run with varied inputs
    listed: list[TestId] = field(default_factory=list, metadata=_NOT_STORED)  # of a run that only lists the tests
    # The project's own run fails below some coverage, which this one may not have measured.
    has_coverage_threshold: bool = field(default=False, metadata=_NOT_STORED)
    # What each traced call of one of the project's functions returned or raised.
    calls: dict[Call, Return] = field(default_factory=dict, metadata=_NOT_STORED)

    def __post_init__(self) -> None:
        self.tests = {TestId(test): outcome for test, outcome in self.tests.items()}

    def add(self, test: str, outcome: Outcome, message: str = "") -> None:
        """Note one report of a test. It keeps its worst outcome, and its first message."""
        test = TestId(test)
        self.tests[test] = worst(self.tests.get(test), outcome)
        if message and outcome != "passed":
            self.messages.setdefault(test, message)

    def add_retried(self, test: TestId) -> None:
        """Count a test as failed although the runner, on trying it again, reported a pass."""
        if self.tests.get(test, "passed") == "passed":
            self.add(test, "failed", "it passed only when tried again")
            self.retried.append(test)

    def add_reached(self, reached: Mapping[str, list[str]]) -> None:
        """Note further tests that ran each of these lines."""
        for line, tests in reached.items():
            self.reached[line] = [*self.reached.get(line, ()), *tests]

    def extend(self, rest: "Results") -> None:
        """Take in a further run, of the tests that this one never reached."""
        self.tests |= {test: outcome for test, outcome in rest.tests.items() if self.tests.get(test) == "absent"}
        self.messages = rest.messages | self.messages
        self.outside_errors = rest.outside_errors | self.outside_errors
        self.retried = self.retried + rest.retried
        self.add_reached(rest.reached)
        self.misses_lines = self.misses_lines or rest.misses_lines
        if self.lines is None or rest.lines is None:
            self.lines = None
            return
        for path, lines in rest.lines.items():
            self.lines[path] = sorted({*self.lines.get(path, ()), *lines})

    def passed(self) -> set[TestId]:
        """Collect the tests that passed."""
        return {test for test, outcome in self.tests.items() if outcome == "passed"}

    def red(self) -> list[TestId]:
        """List the tests that failed, had an error or crashed, in the order in which they ran."""
        return [test for test, outcome in self.tests.items() if outcome in RED]

    def unreached(self) -> list[TestId]:
        """List the tests that the runner had planned when it stopped."""
        return [test for test, outcome in self.tests.items() if outcome == "absent"]

    def is_red(self, test: TestId) -> bool:
        """Tell whether a test failed, or could not even be loaded."""
        return self.tests.get(test) in RED or self.failed_to_load(test)

    def failed_to_load(self, test: str) -> bool:
        """Tell whether a test is missing because its file, or something that all tests need, did not load."""
        if test in self.tests or not self.load_errors:
            return False
        file = TestId(test).file
        return file in self.load_errors or not any(other.file == file for other in self.tests)

    def why(self, test: str) -> str:
        """Say how a test ended, to follow its id, as in `failed: ValueError: empty`."""
        test = TestId(test)
        outcome = self.tests.get(test, "absent")
        if outcome == "absent" and self.load_errors:
            any_error = next(iter(self.load_errors.values()))
            return f"did not load: {self.load_errors.get(test.file) or any_error}"
        words = _OUTCOME_IN_WORDS.get(outcome, outcome)
        return f"{words}: {self.messages[test]}" if test in self.messages else words

    def failures(self) -> dict[str, str]:
        """Describe each file that did not load and each red test in a sentence, by its path or id."""
        failures = {path: f"{path} did not load: {why}" for path, why in self.load_errors.items()}
        for test in self.red():
            failures[test] = f"{test} {self.why(test)}"
        return failures

    def of_pinned(self, task: Task) -> dict[TestId, Outcome]:
        """Give the outcome of every test that the task selects. One that was due and did not run is `absent`."""
        selected = {test: outcome for test, outcome in self.tests.items() if task.selects(test)}
        expected = _expected_tests(task, selected)
        counting = _without_excused_skips(task, selected, expected)

        # Parameters may come from production code, and so change their ids. There must only be no fewer of them.
        cases_then = Counter(test.without_case for test in expected)
        cases_now = Counter(test.without_case for test in counting)
        due = [
            test
            for test in expected
            if test in counting or cases_now[test.without_case] < cases_then[test.without_case]
        ]
        # But what was red must pass under the very same id.
        absent: dict[TestId, Outcome] = {TestId(test): "absent" for test in (*due, *task.measured.red)}
        return absent | counting


@dataclass
class Run:
    """One command in a clean room."""

    label: str = field(metadata={"key": "role"})  # says which check made it, and why
    command: str
    exit: int
    seconds: float = 0
    timed_out: bool = False
    last_line: str = ""  # of its output
    results: Results = field(default_factory=Results)
    # What tells it from other runs with the same label. Each check has its own use: the side that it ran on ("base",
    # "change" or "reference"), a project's folder, or words on what was altered for this run.
    subject: str = ""
    output: bytes = field(default=b"", repr=False, metadata=_NOT_STORED)  # without secrets; in a file of its own

    @property
    def succeeded(self) -> bool:
        """Whether the command exited with 0, in time."""
        return self.exit == 0 and not self.timed_out

    @property
    def how_it_failed(self) -> str:
        """Say how a command that did not succeed ended, as in `exited 2: no such file`."""
        ending = f"timed out after {self.seconds:.0f}s" if self.timed_out else f"exited {self.exit}"
        return f"{ending}: {self.last_line}" if self.last_line else ending


def always_passed(runs: Sequence[Run]) -> set[TestId]:
    """Find the tests that passed in each of these runs. With no runs there are none."""
    return set.intersection(*(run.results.passed() for run in runs)) if runs else set()


def pinned_failure(task: Task, run: Run) -> str | None:
    """Say why the task's test did not pass in this run. Returns None if it did."""
    results = run.results
    for test, outcome in results.of_pinned(task).items():
        if outcome != "passed":
            return f"{test} {_how_it_ended(test, outcome, run)}"
    # A reviewed test that does not load on the base has no count of skipped subtests to compare with.
    can_compare_skips = task.pins_tests or not task.unloaded_files
    if can_compare_skips and results.skipped_parts > task.measured.skipped_parts:
        return f"{task.shown} skipped subtests that ran at start"
    if results.strays:
        module = results.strays[0]
        return f"{task.shown} passed only with {module} from outside the tree ({results.modules.get(module, '?')})"
    return None


def _how_it_ended(test: TestId, outcome: Outcome, run: Run) -> str:
    if run.timed_out and outcome in ("absent", "crashed"):
        return f"timed out after {run.seconds:.0f}s"
    if outcome == "absent" and not run.results.load_errors:
        ending = run.how_it_failed if run.exit else "exited 0"
        return f"did not run (the runner {ending})"
    return run.results.why(test)


def _expected_tests(task: Task, selected: Mapping[TestId, Outcome]) -> dict[TestId, None]:
    """List the tests that ran at start, and each selector that has selected none, then or now."""
    at_start = [TestId(test) for test in task.measured.selected]
    answered = {selector for test in (*at_start, *selected) for selector in test.selectors}
    return dict.fromkeys([*at_start, *(selector for selector in task.selectors if selector not in answered)])


def _without_excused_skips(
    task: Task, selected: Mapping[TestId, Outcome], expected: Mapping[TestId, None]
) -> dict[TestId, Outcome]:
    """Leave out the tests that were skipped on the base too.

    In a review a file may not load on the base, so that this is not known. There a skipped test is left out if another
    of the same selector passes.
    """
    skipped_at_start = set(task.measured.left_alone)
    passing_selectors: set[TestId] = set()
    if not task.pins_tests:
        passing = [test for test, outcome in selected.items() if outcome == "passed"]
        passing_selectors = {selector for test in passing for selector in test.selectors} & set(task.selectors)

    def is_excused(test: TestId, outcome: Outcome) -> bool:
        if test in skipped_at_start:
            return True
        return outcome == "skipped" and test not in expected and not passing_selectors.isdisjoint(test.selectors)

    return {test: outcome for test, outcome in selected.items() if not is_excused(test, outcome)}
