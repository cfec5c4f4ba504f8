"""Plain values for the judge: facts that ship, and small ways to spoil them."""

from dataclasses import replace

from support import BUGGY, COMMENT, FIXED, HYPOTHESIS, PINNED, TEST, TEST_FILE

from spike.checks.counter_tests.record import CounterTestResults
from spike.git.added_lines import with_added_lines
from spike.judge.facts import Facts
from spike.judge.judge import judge
from spike.model.changes import Change
from spike.model.options import Options
from spike.model.pin import Clock, sha256
from spike.model.records import Begin, Close, End
from spike.model.runs import Asserted, Results, Run, Watch
from spike.model.submission import Submission
from spike.model.task import Layout, Measured, Task, Toolchain
from spike.model.test_id import TestId
from spike.model.timebox import Step, Timebox

BASE = "a" * 40
TREE = "b" * 40
OTHER_TREE = "c" * 40
SOURCE = (COMMENT + PINNED).encode()
OTHER_TEST = "tests/test_prices.py::test_decimal_price"
TASK = Task(
    id="one",
    hypothesis=HYPOTHESIS,
    test=TEST,
    test_file=TEST_FILE,
    test_sha256=sha256(SOURCE),
    runner="pytest",
    started=1000,
    base=BASE,
    ignored_files=BASE,
    options=Options(repeat=2, nearby=0),
    toolchain=Toolchain("python"),
    layout=Layout(tests=["tests/", "test_*.py"], config=["conftest.py"], sections={"pyproject.toml": ["tool.pytest"]}),
    measured=Measured(selected=[TestId(TEST)], canaries=["assert"]),
)


def run(role, tests=None, exit=0, command="", timed_out=False, **results):
    return Run(role, command, exit, timed_out=timed_out, results=Results(True, tests or {}, **results))


def step(number, result, tree=TREE, test_sha256=TASK.test_sha256, in_time=True, failure="", stopped=None):
    end = End(number, 0, result, tree, test_sha256, stopped, failure)
    return Step(Begin(number, ["x"], ".", tree, test_sha256), number, end, number + 0.5, in_time)


def change(path, old, new):
    contents = (text.encode() if isinstance(text, str) else text for text in (old, new))
    kind = TASK.path_kinds().of(path)
    [made] = with_added_lines(
        [Change(path, kind, *contents, old is not None, new is not None, steers_runner=kind == "config")]
    )
    return made


FIX = change("prices.py", BUGGY, FIXED)
SHIPPING = Facts(
    task=TASK,
    submission=Submission(
        "f" * 64,
        TREE,
        [],
        [FIX],
        {TASK.test_file: SOURCE},
        Timebox(Clock(1100, 100), [step(1, "red", BASE), step(2, "green")], 10, [], Close(TREE, TREE)),
    ),
    packages={},
    runs=[
        run("baseline", {TEST: "failed", OTHER_TEST: "passed"}),
        run("base", {TEST: "failed"}, watch=Watch([], [])),
        run("pinned", {TEST: "passed"}),
        run("pinned", {TEST: "passed"}),
        run(
            "canary", {TEST: "passed"}, canaries={"assert": "failed"}, again={TEST: "passed"}, lines={"prices.py": [2]}
        ),
        run("watched", {TEST: "passed"}, watch=Watch([Asserted(TEST_FILE, 0, True, {"0": ["0", "0"]})], [])),
        run("suite", {TEST: "passed", OTHER_TEST: "passed"}, lines={}),
    ],
)


def altered(facts, options=None, **changed):
    """Each name is a field of the facts, their submission or its timebox."""

    def own(record):
        return replace(record, **{name: changed.pop(name) for name in list(changed) if name in vars(record)})

    original = facts
    facts = own(original)
    submission = own(original.submission)
    timebox = own(original.submission.timebox)
    assert not changed
    task = replace(facts.task, options=replace(facts.task.options, **options or {}))
    return replace(facts, task=task, submission=replace(submission, timebox=submission.timebox and timebox))


def but(*runs, **changed):
    """The shipping facts, with these runs in place of all of the same roles."""
    roles = {given.label for given in runs}
    kept = [usual for usual in SHIPPING.runs if usual.label not in roles]
    return altered(SHIPPING, runs=[*kept, *runs], **changed)


def observing(facts, record):
    """The same facts, with this record of a check."""
    return replace(facts, observations={**facts.observations, type(record): record})


def countered(*tests):
    """The shipping facts, with these counter-tests as the given ones."""
    results = CounterTestResults({test.file: "d" for test in tests}, list(tests))
    return observing(but(task=replace(TASK, counter_tests_sha256="d")), results)


def outcome(facts):
    """Reasons, then warnings."""
    verdict = judge(facts)
    assert verdict.ships == (not verdict.reasons)
    return verdict.reasons, verdict.warnings


def row_for(rule, *changes):
    return next(row for row in judge(but(changes=list(changes))).rules if row.id == rule)
