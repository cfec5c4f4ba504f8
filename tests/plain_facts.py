"""Plain values for the judge: facts that ship, and small ways to spoil them."""

from dataclasses import replace

from support import BUGGY, COMMENT, FIXED, HYPOTHESIS, PINNED, TEST, TEST_FILE

from spike.model.changes import Change
from spike.model.facts import Facts
from spike.model.loop import Step
from spike.model.pin import Layout, Measured, Options, Pin, sha256
from spike.model.records import Begin, Close, End
from spike.model.runs import Results, Run
from spike.rules.judge import judge

BASE, TREE, OTHER_TREE = "a" * 40, "b" * 40, "c" * 40
SOURCE = (COMMENT + PINNED).encode()
OTHER_TEST = "tests/test_prices.py::test_decimal_price"
PIN = Pin(
    id="one",
    hypothesis=HYPOTHESIS,
    test=TEST,
    test_file=TEST_FILE,
    test_sha256=sha256(SOURCE),
    runner="pytest",
    started=1000,
    deadline=1100,
    seconds=100,
    base=BASE,
    carried=BASE,
    options=Options(repeat=2),
    layout=Layout(tests=["tests/", "test_*.py"], config=["conftest.py"], sections={"pyproject.toml": ["tool.pytest"]}),
    measured=Measured(selected=[TEST], canaries=["assert"]),
)


def run(role, tests=None, exit=0, command="", timed_out=False, **results):
    return Run(role, command, exit, timed_out=timed_out, results=Results(True, tests or {}, **results))


def step(number, result, tree=TREE, test_sha256=PIN.test_sha256, in_time=True, failure="", stopped=None):
    end = End(number, 0, result, tree, test_sha256, stopped, failure)
    return Step(Begin(number, ["x"], ".", tree, test_sha256), number, end, number + 0.5, in_time)


def change(path, old, new):
    contents = (text.encode() if isinstance(text, str) else text for text in (old, new))
    kind = PIN.path_kinds().of(path)
    return Change(path, kind, *contents, old is not None, new is not None, steers_runner=kind == "config")


FIX = change("prices.py", BUGGY, FIXED)
SHIPPING = Facts(
    pin=PIN,
    pin_id="f" * 64,
    steps=[step(1, "red", BASE), step(2, "green")],
    log_faults=[],
    close=Close(TREE, TREE, packages={}),
    elapsed=10,
    changes=[FIX],
    pinned_source=SOURCE,
    runs=[
        run("baseline", {TEST: "failed", OTHER_TEST: "passed"}),
        run("base", {TEST: "failed"}),
        run("pinned", {TEST: "passed"}),
        run("pinned", {TEST: "passed"}),
        run(
            "canary", {TEST: "passed"}, canaries={"assert": "failed"}, again={TEST: "passed"}, lines={"prices.py": [2]}
        ),
        run("suite", {TEST: "passed", OTHER_TEST: "passed"}, lines={}),
    ],
)


def but(*runs, options=None, **changed):
    """The shipping facts, with these runs in place of all of the same roles."""
    roles = {each.role for each in runs}
    facts = replace(SHIPPING, runs=[*(each for each in SHIPPING.runs if each.role not in roles), *runs], **changed)
    return replace(facts, pin=replace(facts.pin, options=replace(facts.pin.options, **options or {})))


def outcome(facts):
    """Reasons, then warnings."""
    verdict = judge(facts)
    assert verdict.ships == (not verdict.reasons)
    return verdict.reasons, verdict.warnings


def row_for(rule, *changes):
    return next(row for row in judge(but(changes=list(changes))).rules if row.id == rule)
