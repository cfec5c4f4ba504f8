"""A suite that fails outside any test, steadily and only with the change, is a regression under every runner."""

from dataclasses import replace

import pytest
from plain_facts import OTHER_TEST, TASK, but, outcome, run
from stories import NODE, Story, reviewed
from support import TEST, make_venv, need_program, row

from spike.checks.whole_suite.record import COVERS_LESS
from spike.languages.errors import cause_of_exit

PASSING = {TEST: "passed", OTHER_TEST: "passed"}
EXITS = run("whole", PASSING, exit=3, outside_errors={"": "it exited 3"})
REJECTS = run("whole", PASSING, exit=1, outside_errors={"a.test.js": "port 4001 is closed"})
CLEAN = run("whole-base", PASSING)
MASKED = run("whole-base", {TEST: "failed"}, exit=1)
KILLS, WARNS, SHIPS = (["regression"], []), ([], ["inconclusive"]), ([], [])


def on_base(**errors):
    return run("whole-base", PASSING, exit=1, outside_errors=errors)


@pytest.mark.parametrize(
    ("runs", "runner", "expected"),
    [
        ([EXITS, CLEAN, EXITS], "pytest", KILLS),
        ([EXITS, MASKED, CLEAN, EXITS], "pytest", KILLS),
        ([EXITS, CLEAN, run("whole", PASSING)], "pytest", WARNS),
        ([EXITS, MASKED, EXITS], "pytest", WARNS),
        ([replace(EXITS, subject=COVERS_LESS), MASKED, CLEAN, EXITS], "pytest", WARNS),
        ([EXITS, run("whole-base", timed_out=True)], "pytest", WARNS),
        ([EXITS, CLEAN, on_base(any="reason")], "pytest", SHIPS),
        ([REJECTS, MASKED, REJECTS], "vitest", KILLS),
        ([REJECTS, MASKED, REJECTS], "go", WARNS),
        ([REJECTS, on_base(other="no database"), REJECTS], "vitest", KILLS),
        ([REJECTS, on_base(other="port 4002 is closed")], "vitest", SHIPS),
    ],
)
def test_only_a_steady_error_that_the_base_is_shown_to_lack_kills(runs, runner, expected):
    assert outcome(but(*runs, task=replace(TASK, runner=runner))) == expected


@pytest.mark.parametrize(
    "cause", ["FAIL Required test coverage of 90% not reached.", "OSError: closed", "Fatal Python error: Aborted"]
)
def test_the_cause_is_quoted_in_place_of_the_summary(cause):
    assert cause_of_exit(f"test_error.py ..\n{cause}\n=== 2 passed ===\n".encode()) == cause


PY = "import atexit, os\n\ndef save(name):\n    %s\n    return name\n"
PY_TEST = "from lib import save\n\ndef test_save():\n    assert save('a') == 'a'\n"
ALWAYS_FAILS = "\ndef test_needs_a_printer():\n    assert False\n"
CASE = "import unittest\nimport lib\n\nclass T(unittest.TestCase):\n    def test_save(self):\n        lib.save('a')\n"
ENDS_BADLY = "atexit.register(lambda: (print('OSError: not flushed', flush=True), os._exit(1)))"
JS = "exports.save = () => { %s };\nexports.close = () => { %s };\n"
JS_TEST = 'const lib = require("../lib.js");\ntest("saves", () => { lib.save(); });\n'
LATE = JS % ('setTimeout(() => { throw new Error("not flushed"); }, 20);', "")
UNCLOSED = JS % ("", 'throw new Error("not flushed");')
VITEST = 'import { test, afterAll } from "vitest";\nimport lib from "../lib.cjs";\ntest("saves", async () => { lib.save(); await new Promise((done) => setTimeout(done, 50)); });\n'  # noqa: E501
GO = 'package lib\n\nfunc Leak() string { return "%s" }\n'
GO_TEST = """package lib

import ("fmt"; "os"; "testing")

func TestNothing(t *testing.T) {}

func TestMain(m *testing.M) {
    code := m.Run()
    if Leak() != "" { fmt.Println(Leak()); code = 1 }
    os.Exit(code)
}
"""
RUST = "pub fn leaks() -> bool { %s }\n#[test]\nfn loads() {}\n"
CRATE = '[package]\nname = "lib"\nversion = "0.1.0"\nedition = "2021"\n[[test]]\nname = "own"\nharness = false\n'
OWN_HARNESS = 'fn main() { if lib::leaks() { eprintln!("OSError: not flushed"); std::process::exit(1) } }\n'
WITH_COVERAGE = ("pytest", "pluggy", "iniconfig", "packaging", "pygments", "pytest-cov", "coverage")
JUNIT = ("--command", "python -m pytest --junitxml={junit}")
FAULTS = {
    "pytest": ("pytest", {"tests/test_a.py": PY_TEST}, "lib.py", PY % "pass", PY % ENDS_BADLY),
    "behind a failure": ("pytest", {"tests/test_a.py": PY_TEST + ALWAYS_FAILS}, "lib.py", PY % "pass", PY % ENDS_BADLY),
    "unittest": ("unittest", {"test_a.py": CASE}, "lib.py", PY % "pass", PY % ENDS_BADLY),
    "junit": ("junit", {"test_a.py": PY_TEST}, "lib.py", PY % "pass", PY % ENDS_BADLY, *JUNIT),
    "suite": ("pytest", {"tests/test_a.py": PY_TEST}, "lib.py", PY % "pass", PY % ENDS_BADLY, "--suite", "pytest"),
    "node": ("node", {"test/a.test.js": NODE + JS_TEST}, "lib.js", JS % ("", ""), LATE),
    "node after": (
        "node",
        {"test/a.test.js": NODE + JS_TEST + "test.after(lib.close);"},
        *("lib.js", JS % ("", ""), UNCLOSED),
    ),
    "jest": ("jest", {"test/a.test.js": JS_TEST + "afterAll(lib.close);"}, "lib.js", JS % ("", ""), UNCLOSED),
    "vitest": ("vitest", {"test/a.test.js": VITEST}, "lib.cjs", JS % ("", ""), LATE),
    "vitest after": (
        "vitest",
        {"test/a.test.js": VITEST + "afterAll(lib.close);"},
        *("lib.cjs", JS % ("", ""), UNCLOSED),
    ),
    "go": ("go", {"go.mod": "module lib\n\ngo 1.20\n", "a_test.go": GO_TEST}, "lib.go", GO % "", GO % "not flushed"),
    "cargo": (
        "cargo",
        {"Cargo.toml": CRATE, "tests/own.rs": OWN_HARNESS, "tests/a_test.rs": "#[test]\nfn runs() {}\n"},
        *("src/lib.rs", RUST % "false", RUST % "true"),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name == "node" else pytest.mark.exhaustive) for name in FAULTS]
)
def test_a_review_quotes_the_cause(tmp_path, venv, name):
    runner, tests, path, old, new, *options = FAULTS[name]
    if runner in ("node", "go", "cargo"):
        need_program(runner)
    verdict = reviewed(tmp_path, venv, {**tests, path: old}, {path: new}, "--nearby", "0", *options, runner=runner)
    found = row(verdict, "regression")
    assert found["status"] == "kill", found
    assert "fails outside any test" in found["detail"] and "not flushed" in found["detail"]


@pytest.mark.exhaustive
@pytest.mark.parametrize(("before", "expected"), [("pass", "regression"), (ENDS_BADLY, "")])
def test_the_red_test_of_a_timed_spike_does_not_hide_how_the_base_ends(tmp_path, venv, before, expected):
    pinned = "from lib import save\n\ndef test_trims():\n    assert save(' a') == 'a'\n\n" + PY_TEST
    files = {"tests/test_a.py": pinned, "tests/test_b.py": PY_TEST, "lib.py": PY % before}
    fixed = PY.replace("return name", "return name.strip()") % ENDS_BADLY
    Story(expected, files, {"lib.py": fixed}, options=("--mutants", "0")).play(tmp_path / "story", venv)


@pytest.mark.exhaustive
@pytest.mark.parametrize("is_tested", [True, False])
@pytest.mark.parametrize("runner", ["pytest", "jest"])
def test_a_coverage_threshold_holds_for_the_changes_own_tests(tmp_path, runner, is_tested):
    make_venv(tmp_path / "v", packages=WITH_COVERAGE)
    if runner == "pytest":
        code = "def save(name):\n    return name\n"
        before = {"pytest.ini": "[pytest]\npythonpath = .\naddopts = --cov=lib\n", "lib.py": code}
        before |= {".coveragerc": "[report]\nfail_under = 100\n", "tests/test_a.py": PY_TEST}
        after = {"lib.py": code + "\ndef load():\n    return 1\n"}
        test = {"tests/test_b.py": "import lib\n\ndef test_load():\n    assert lib.load() == 1\n"}
    else:
        config = "module.exports = { coverageThreshold: { global: { functions: 100 } } };"
        before = {"package.json": '{"scripts": {"test": "jest --coverage"}}', "jest.config.js": config}
        before |= {"lib.js": "exports.save = () => 0;\n", "test/a.test.js": JS_TEST}
        after = {"lib.js": before["lib.js"] + "exports.load = () => 1;\n"}
        test = {"test/b.test.js": 'test("loads", () => expect(require("../lib.js").load()).toBe(1));\n'}
    after |= test if is_tested else {}
    found = row(reviewed(tmp_path, tmp_path / "v", before, after, "--nearby", "0", runner=runner), "regression")
    assert (found["status"], "overage" in found["detail"]) == (("clear", False) if is_tested else ("kill", True))


@pytest.mark.exhaustive
def test_a_threshold_that_is_missed_only_without_a_failing_test_does_not_kill(tmp_path):
    make_venv(tmp_path / "v", packages=WITH_COVERAGE)
    before = {"pytest.ini": "[pytest]\npythonpath = .\naddopts = --cov=lib --cov-fail-under=100\n"}
    before["lib.py"] = "def save(name):\n    return name\n"
    before["tests/test_a.py"] = PY_TEST + "\ndef test_prints():\n    assert save('') == 'printed'\n"
    after = {"lib.py": "def save(name):\n    if not name:\n        return ''\n    return name\n"}
    verdict = reviewed(tmp_path, tmp_path / "v", before, after, "--nearby", "0")
    assert row(verdict, "regression")["status"] == "not-checked"
    assert "may add to its coverage" in row(verdict, "inconclusive")["detail"]


@pytest.mark.exhaustive
def test_a_go_package_without_tests_that_no_longer_builds(tmp_path, venv):
    need_program("go")
    before = {"go.mod": "module lib\n\ngo 1.20\n", "a_test.go": GO_TEST, "lib.go": GO % "" + "func Old() {}\n"}
    before["cmd/main.go"] = 'package main\n\nimport "lib"\n\nfunc main() { lib.Old() }\n'
    verdict = reviewed(tmp_path, venv, before, {"lib.go": GO % ""}, "--nearby", "0", runner="go")
    assert "undefined: lib.Old" in row(verdict, "regression")["detail"]
    assert "new-test-failing" not in verdict["reasons"]
