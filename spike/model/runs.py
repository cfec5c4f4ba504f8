"""What one run of a test runner showed."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from spike.model.frozen import frozen
from spike.model.task import Task, file_of, selectors_of
from spike.model.test_id import TestId
from spike.model.traces import Call, Return, Trace

# "crashed": began and never reported. "absent": expected, and never began.
Outcome = Literal["passed", "skipped", "xfailed", "absent", "failed", "error", "crashed"]
RED: tuple[Outcome, ...] = ("failed", "error", "crashed")
_MILDEST_FIRST: tuple[Outcome, ...] = ("passed", "skipped", "xfailed", "absent", *RED)

Confinement = Literal["bubblewrap", "landlock"]

WHOLE_SUITE = "(the suite command)"


def worst(first: Outcome | None, second: Outcome) -> Outcome:
    """A test that reports more than once (phases, subtests, duplicates) keeps its worst outcome."""
    return max(first or "passed", second, key=_MILDEST_FIRST.index)


@frozen
class Asserted:
    """One run of a file's nth assertion. `values`: for each of its comparisons, the operands as JSON."""

    file: str
    number: int
    held: bool
    values: dict[str, list[str]]


@frozen
class Note:
    """Something that code was seen to do in a watched run."""

    kind: Literal["blind", "odd", "asked", "listed", "opened", "test-opened", "caught"]
    file: str
    line: int
    detail: str


@frozen
class Watch:
    assertions: list[Asserted]
    notes: list[Note]


@dataclass
class Results:
    """Structured results. A test id is `FILE::NAME`, with FILE relative to the work tree's root."""

    started: bool = False  # the runner itself came up
    tests: dict[TestId, Outcome] = field(default_factory=dict)
    messages: dict[TestId, str] = field(default_factory=dict)  # why a test did not pass
    load_errors: dict[str, str] = field(default_factory=dict)  # file -> why it did not import or build
    unfit: dict[TestId, str] = field(default_factory=dict)  # test -> "import" or "fixture": red for want of that
    skipped_parts: int = 0  # skipped subtests of the pinned test
    canaries: dict[str, Outcome] = field(default_factory=dict)
    again: dict[TestId, Outcome] = field(default_factory=dict)  # a second run in the same process
    lines: dict[str, list[int]] | None = None  # traced lines that ran; None if tracing was not possible
    modules: dict[str, str] = field(default_factory=dict)  # where project modules came from
    strays: list[str] = field(default_factory=list)  # those of them that came from outside the room
    retried: list[TestId] = field(default_factory=list)  # failed, though the runner tried again and calls it a pass
    watch: Watch | None = None
    # FILE:LINE -> the tests that ran it, as the runner names them; "" for none in particular.
    reached: dict[str, list[str]] = field(default_factory=dict, metadata={"key": None})
    traces: list[Trace] = field(default_factory=list, metadata={"key": None})  # of a run with varied inputs
    listed: list[TestId] = field(default_factory=list, metadata={"key": None})  # of a run that only lists the tests
    calls: dict[Call, Return] = field(default_factory=dict, metadata={"key": None})

    def __post_init__(self) -> None:
        self.tests = {TestId(test): outcome for test, outcome in self.tests.items()}

    def add(self, test: str, outcome: Outcome, message: str = "") -> None:
        test = TestId(test)
        self.tests[test] = worst(self.tests.get(test), outcome)
        if message and outcome != "passed":
            self.messages.setdefault(test, message)

    def add_retried(self, test: TestId) -> None:
        if self.tests.get(test, "passed") == "passed":
            self.add(test, "failed", "it passed only when tried again")
            self.retried.append(test)

    def unreached(self) -> list[TestId]:
        """Tests that the runner had planned when it stopped."""
        return [test for test, outcome in self.tests.items() if outcome == "absent"]

    def extend(self, rest: "Results") -> None:
        """With a run of the tests that this one never reached."""
        self.tests |= {test: outcome for test, outcome in rest.tests.items() if self.tests.get(test) == "absent"}
        self.messages, self.retried = rest.messages | self.messages, self.retried + rest.retried
        self.reached |= {line: [*self.reached.get(line, ()), *tests] for line, tests in rest.reached.items()}
        if self.lines is None or rest.lines is None:
            self.lines = None
        else:
            self.lines |= {path: sorted({*self.lines.get(path, ()), *own}) for path, own in rest.lines.items()}

    def passed(self) -> set[TestId]:
        return {test for test, outcome in self.tests.items() if outcome == "passed"}

    def failed_to_load(self, test: str) -> bool:
        """Whether it is missing since its file, or something that all need, did not load."""
        if test in self.tests or not self.load_errors:
            return False
        return file_of(test) in self.load_errors or not any(file_of(each) == file_of(test) for each in self.tests)

    def of_pinned(self, task: Task) -> dict[TestId, Outcome]:
        """Every test that the pin selects, now or at start."""
        found = {test: outcome for test, outcome in self.tests.items() if task.selects(test)}
        seen = {selector for test in (*task.measured.selected, *found) for selector in selectors_of(test)}
        expected = dict.fromkeys([*task.measured.selected, *(each for each in task.selectors if each not in seen)])
        # What a file skips is known at start, unless it did not load then; one test of a selector must still pass.
        passing = (test for test, outcome in found.items() if outcome == "passed" and not task.pins_tests)
        runs = {selector for test in passing for selector in selectors_of(test)} & {*task.selectors}
        left_alone = {*task.measured.left_alone}
        found = {
            test: outcome
            for test, outcome in found.items()
            if test not in left_alone
            and not (outcome == "skipped" and test not in expected and runs & {*selectors_of(test)})
        }
        # Parameters may come from production code, and so change their ids; there must be no fewer.
        # What was red must pass under the very same id.
        were, are = (Counter(test.partition("[")[0] for test in tests) for tests in (expected, found))
        due = [test for test in expected if test in found or are[(name := test.partition("[")[0])] < were[name]]
        return {**dict.fromkeys(due, "absent"), **dict.fromkeys(task.measured.red, "absent"), **found}

    def why(self, test: str) -> str:
        """`failed: ValueError: empty`, for a test that did not pass."""
        outcome = self.tests.get(test, "absent")
        if outcome == "absent" and self.load_errors:
            own = self.load_errors.get(file_of(test))
            return f"did not load: {own or next(iter(self.load_errors.values()))}"
        word = {"absent": "did not run", "crashed": "ended the runner before it reported"}.get(outcome, outcome)
        return f"{word}: {self.messages[test]}" if test in self.messages else word


@dataclass
class Run:
    """One command in a clean room."""

    label: str = field(metadata={"key": "role"})  # says which check made it, and why
    command: str
    exit: int
    seconds: float = 0
    timed_out: bool = False
    last_line: str = ""
    results: Results = field(default_factory=Results)
    subject: str = ""  # what was changed for it, or which project it is of
    output: bytes = field(default=b"", repr=False, metadata={"key": None})  # masked

    @property
    def succeeded(self) -> bool:
        return self.exit == 0 and not self.timed_out


def pinned_failure(task: Task, run: Run) -> str | None:
    """Why the pinned test did not pass in this run; None if it did."""
    results = run.results
    for test, outcome in results.of_pinned(task).items():
        if outcome == "passed":
            continue
        if run.timed_out and outcome in ("absent", "crashed"):
            return f"{test} timed out after {run.seconds:.0f}s"
        if outcome == "absent" and not results.load_errors:
            return f"{test} did not run (the runner exited {run.exit}{f': {run.last_line}' if run.exit else ''})"
        return f"{test} {results.why(test)}"
    if results.skipped_parts > task.measured.skipped_parts and (task.pins_tests or not task.unloaded_files):
        return f"{task.shown} skipped subtests that ran at start"
    if results.strays:
        module = results.strays[0]
        return f"{task.shown} passed only with {module} from outside the tree ({results.modules.get(module, '?')})"
    return None
