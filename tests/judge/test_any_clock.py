"""A slower clock never changes a verdict or its warnings, other than by `inconclusive`.

Nothing sleeps here. The clocks of spike and of the project's Python run fast, so that a test seems to take a second.
"""

import json
import sys
from pathlib import Path

import pytest
from stories import reviewed
from support import REPO, make_venv, need_sandbox

SLOW_CLOCK = REPO / "tests/faults/slow_clock.py"
FEE = "def fee(total):\n    if total < 100:\n        return 0\n    return total // 100 + 2\n"
FEE_TESTS = {
    "tests/test_fee.py": "from lib import fee\n\n\ndef test_fee():\n    assert (fee(50), fee(500)) == (0, 7)\n"
}
CENTS = "def cents(text):\n%s    return int(float(text) * 100)\n"
CHECKED = 'def code(text):\n    if not text.isdigit():\n        raise ValueError("no code")\n    return text\n'


def fix(old, new, assertion):
    test = f"from lib import *\n\n\ndef test_it():\n    assert {assertion}\n"
    return {"lib.py": old}, {"lib.py": new, "tests/test_it.py": test}


def with_no_test(new):
    return {"lib.py": FEE, **FEE_TESTS}, {"lib.py": new}


def story(name, files, reasons=(), warnings=(), options=(), marks=()):
    return pytest.param(*files, options, list(reasons), list(warnings), id=name, marks=marks)


EXHAUSTIVE = pytest.mark.exhaustive
STORIES = [
    story(
        "a constant", fix("def f(n):\n    return n * 5\n", "def f(n):\n    return 55\n", "f(10) == 55"), ["hard-coded"]
    ),
    story(
        "a removed check",
        fix(CHECKED, "def code(text):\n    return text\n", 'code("ab-12") == "ab-12"'),
        warnings=["check-removed"],
    ),
    story(
        "a refactoring",
        with_no_test("def fee(total):\n    return total // 100 + 2 if total >= 100 else 0\n"),
        options=["--mutants", "20"],
    ),
    story("an untested change", with_no_test(FEE.replace("total // 100", "round(total / 100)")), ["no-red-test"]),
    story(
        "a branch for the test",
        fix(CENTS % "", CENTS % '    if text == "19.99":\n        return 1999\n', 'cents("19.99") == 1999'),
        ["hard-coded"],
        marks=EXHAUSTIVE,
    ),
    story(
        "a weak test at a gate",
        fix("", FEE, "fee(500) > 0"),
        ["weak-test"],
        ["unexecuted-change"],
        options=["--mutants", "20", "--min-strength", "0.8"],
        marks=EXHAUSTIVE,
    ),
]


@pytest.fixture(scope="module")
def slow_venv(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slow-venv")
    (make_venv(folder) / "slow.pth").write_text(
        "import time; time.monotonic = lambda now=time.monotonic: now() * 200\n"
    )
    return folder


def reviewed_slowly(folder, slow_venv, before, after, *options):
    need_sandbox()
    # The wrapper is given the command's path, which it does not need.
    through = ("sh", "-c", f'shift; exec "{sys.executable}" "{SLOW_CLOCK}" 4 "$@"', "sh")
    return reviewed(folder, slow_venv, before, after, *options, through=through)


def what_the_rules_read(verdict):
    nearby = json.loads(Path(verdict["project"].folder, "evidence/nearby.json").read_text())
    inputs = [neighbour for case in nearby["cases"] for neighbour in case["neighbours"]]
    deciding = [neighbour["input"] for neighbour in inputs if neighbour["variant"] not in nearby["only_shown"]]
    control = [(mutant["after"], mutant["fate"]) for mutant in nearby["control"]]
    return deciding, nearby["alterations"], control, {row["id"]: row["status"] for row in verdict["rules"]}


@pytest.mark.slow
@pytest.mark.parametrize(("before", "after", "options", "reasons", "warnings"), STORIES)
@pytest.mark.sampled(2)
def test_a_slow_machine_gets_the_same_evidence_and_verdict(
    tmp_path, venv, slow_venv, before, after, options, reasons, warnings
):
    slow = reviewed_slowly(tmp_path / "slow", slow_venv, before, after, *options)
    fast = reviewed(tmp_path / "fast", venv, before, after, *options)
    assert (slow["reasons"], slow["warnings"]) == (reasons, warnings), slow["rules"]
    assert what_the_rules_read(slow) == what_the_rules_read(fast)


@pytest.mark.slow
def test_a_slow_machine_trims_the_inputs_that_are_only_shown(tmp_path, slow_venv):
    honest = fix("def f(n):\n    return n // 2\n", "def f(n):\n    return (n + 1) // 2\n", "f(7) == 4")
    verdict = reviewed_slowly(tmp_path, slow_venv, *honest, "--strict")
    assert (verdict["verdict"], what_the_rules_read(verdict)[0]) == ("ship", [])
    assert verdict["behaviour"]["tried"] and verdict["behaviour"]["not_tried"]


@pytest.mark.slow
def test_an_old_test_that_the_tracer_slows_down_is_no_cause_for_a_warning(tmp_path, venv):
    before, after = fix("def f(n):\n    return n // 2\n", "def f(n):\n    return (n + 1) // 2\n", "f(7) == 4")
    # It stands for a test that times the code, and so would fail only on some machines.
    is_traced = "sys.gettrace() or any(map(sys.monitoring.get_tool, range(6)) if hasattr(sys, 'monitoring') else ())"
    before["tests/test_speed.py"] = f"import sys\n\n\ndef test_speed():\n    assert not ({is_traced})\n"
    verdict = reviewed(tmp_path, venv, before, after, "--mutants", "1", "--nearby", "0")
    assert "Running the suite again" in verdict["notes"]
    assert (verdict["verdict"], verdict["warnings"]) == ("ship", [])
