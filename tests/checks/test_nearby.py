"""The comparison on nearby inputs: what it shows for each runner, and that an invented input does no harm."""

import json
import os
import re
import shutil
import subprocess

import pytest
from forging import rewrite
from stories import NODE, reviewed
from support import WAYS, need_program, need_sandbox, row

from spike.languages import javascript

OLD, NEW = "def f(n):\n    return n // 2\n", "def f(n):\n    return (n + 1) // 2\n"
JS = "function f(n) {\n  return Math.%s(n / 2);\n}\n"
HEAD = "import pytest\nimport unittest\nfrom lib import *\n\n\n"
# No seed reaches this.
NOISE = "def noise(size):\n    with open('/dev/urandom', 'rb') as device:\n        return device.read(size)\n"


def python(tmp_path, venv, test, old=OLD, new=NEW, *options, files=None, runner="pytest"):
    after = {"lib.py": new, "tests/test_it.py": HEAD + test, **(files or {})}
    return reviewed(tmp_path, venv, {"lib.py": old}, after, *options, runner=runner)


def shown(verdict):
    """Every neighbour in the bundle, as input -> (before, after)."""
    cases = json.loads((verdict["project"].folder / "evidence/nearby.json").read_text())["cases"]
    return {each["input"]: (each["before"]["text"], each["after"]["text"]) for c in cases for each in c["neighbours"]}


def differing(verdict):
    return [call for call, (before, after) in shown(verdict).items() if before != after]


def assert_rounds_up(verdict):
    assert (verdict["reasons"], verdict["warnings"]) == ([], []), verdict["rules"]
    assert verdict["behaviour"], verdict["not_compared"]
    assert shown(verdict)["f(8)"] == ("4", "4")
    assert shown(verdict)["f(3)"] == ("1", "2")
    assert all(each["before"] != each["after"] for each in verdict["behaviour"]["examples"])


def assert_passes_when_pasted(verdict, *command):
    """Add every example's test to the end of its file, and run the tests as a user would."""
    project = verdict["project"]
    assert verdict["behaviour"]["examples"]
    for example in verdict["behaviour"]["examples"]:
        file = example["test"].partition("::")[0]
        assert example["code"], example
        project.write(file, f"{project.read(file)}\n\n{example['code']}")
    project.run(*command, code=0)


@pytest.mark.slow
def test_the_verdict_shows_examples_everywhere_and_replays(tmp_path, venv):
    verdict = python(tmp_path, venv, "def test_it():\n    assert f(7) == 4\n")
    assert_rounds_up(verdict)
    project, behaviour, results = verdict["project"], verdict["behaviour"], [*map(set, shown(verdict).values())]
    assert (behaviour["tried"], behaviour["changed"]) == (len(results), sum(len(each) > 1 for each in results))
    assert verdict["base_failure"] == "tests/test_it.py::test_it failed: AssertionError: assert 3 == 4"
    example = behaviour["examples"][0]
    assert example | {"code": ""} == {
        "test": "tests/test_it.py::test_it",
        "input": "f(3)",
        "before": "1",
        "after": "2",
        "code": "",
        "kind": "worked before, and now differs",
    }
    terminal = project.spike("review", "HEAD", "--nearby", "40", "--repeat", "1", "--mutants", "0", "--no-suite").stdout
    assert re.search(
        r"nearby inputs behave differently:\n  f\(3\) +1 -> 2  \(worked before, and now differs\)\n", terminal
    )
    assert "| `f(3)` | `1` | `2` | worked before" in project.spike("report", "../evidence", "--markdown").stdout
    assert "assert f(3) == 2" in project.read("../evidence/report.html")
    assert project.json("replay", "../evidence", "--yes")["behaviour"] == behaviour
    rewrite(project.folder / "evidence", "verdict.json", lambda stored: stored["behaviour"].update(changed=0))
    assert "behaviour" in project.json("replay", "../evidence", "--no-run", code=3)["dispute"]


SHAPES = {
    "a parameter": '@pytest.mark.parametrize("n, want", [(7, 4)])\ndef test_it(n, want):\n    assert f(n) == want\n',
    "a helper": "def check(n, want):\n    assert f(n) == want\n\n\ndef test_it():\n    check(7, 4)\n",
    "a helper elsewhere": "from checks import check\n\n\ndef test_it():\n    check(7, 4)\n",
    "a loop": "ROWS = [(20, 10), (7, 4)]\n\n\ndef test_it():\n    for n, want in ROWS:\n        assert f(n) == want\n",
    "a later assertion": "def test_it():\n    assert f(21) == 11\n    assert 4 == f(7)\n",
    "a class": "class T(unittest.TestCase):\n    def test_it(self):\n        self.assertEqual(f(7), 4, 'half of 7')\n",
}


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.sampled(2)
def test_shapes_of_a_python_test_and_its_examples_pass_when_pasted(tmp_path, venv, shape):
    files = {"tests/checks.py": "from lib import f\n\n\ndef check(n, want):\n    assert f(n) == want\n"}
    verdict = python(tmp_path, venv, SHAPES[shape], files=files)
    assert_rounds_up(verdict)
    assert_passes_when_pasted(verdict, "pytest")


@pytest.mark.slow
def test_unittest_alone(tmp_path, venv):
    test = "import unittest\nfrom lib import f\n" + SHAPES["a class"]
    verdict = reviewed(tmp_path, venv, {"lib.py": OLD}, {"lib.py": NEW, "test_it.py": test}, runner="unittest")
    assert_rounds_up(verdict)
    assert_passes_when_pasted(verdict, "python", "-m", "unittest")


TILL = """
class Till:
    def __init__(self):
        self.total = 0

    def add(self, price, count):
        self.total += %s
        return True
"""


@pytest.mark.slow
def test_examples_have_named_arguments_and_tests_of_their_own_that_keep_what_acts(tmp_path, venv):
    test = "def test_it():\n    till = Till()\n    assert till.add(30, 4)\n    assert till.total == 7\n"
    verdict = python(tmp_path, venv, test, TILL % "price * count", TILL % "price // count")
    first, second = verdict["behaviour"]["examples"]
    assert (first["kind"], second["kind"]) == ("worked before, and now differs", "worked before, and now fails")
    assert second["input"].startswith("till.add(price=30, count=0)")
    assert "def test_it_nearby_2" in second["code"]
    assert_passes_when_pasted(verdict, "pytest")


@pytest.mark.slow
def test_an_example_whose_test_would_fail_is_shown_without_it(tmp_path, venv):
    test = "ran = []\ndef test_it():\n    ran.append(None)\n    assert f(7) + len(ran) == 5\n"
    verdict = python(tmp_path, venv, test)
    assert verdict["verdict"] == "ship"
    assert [each["code"] for each in verdict["behaviour"]["examples"]] == [""]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("runner", "file", "test"),
    [
        ("node", "it.test.js", NODE + 'const { f } = require("./lib.js");\ntest("it", () => assert.equal(f(7), 4));'),
        (
            "jest",
            "it.test.js",
            'const { f } = require("./lib.js");\nlet calls;\nbeforeEach(() => (calls = 0));\n'
            'test.each([[20, 10], [7, 4]])("half of %i", (n, want) => {\n  expect(calls++).toBe(0);\n'
            "  expect(f(n)).toBe(want);\n});",
        ),
        (
            "vitest",
            "it.test.ts",
            'import { describe, expect, it } from "vitest";\nimport { f } from "./lib.js";\n'
            'describe("f", () => {\n  const rows = [{ n: 7, half: 4, title: String.raw`rounds` }];\n'
            "  for (const row of rows) {\n    it(row.title, async () => {\n      expect(f(row.n)).toBe(row.half);\n"
            "    });\n  }\n});",
        ),
    ],
)
@pytest.mark.sampled(2)
def test_javascript(tmp_path, venv, runner, file, test):
    export = "export { f };\n" if runner == "vitest" else "module.exports = { f };\n"
    after = {"lib.js": JS % "ceil" + export, file: test}
    verdict = reviewed(tmp_path, venv, {"lib.js": JS % "floor" + export}, after, runner=runner)
    if runner == "jest":
        assert shown(verdict)["f(3)"] == ("1", "2")
    else:
        assert_rounds_up(verdict)
    scripts = {"jest": ["node_modules/jest/bin/jest.js"], "vitest": ["node_modules/vitest/vitest.mjs", "run"]}
    assert_passes_when_pasted(verdict, "node", *scripts.get(runner, ["--test"]))


GO = "package lib\n\nfunc Cents(n int) int {\n%s\treturn n * 3\n}\n"
GO_TESTS = {
    "plain": 'if got := Cents(19); got != 75 {\n\t\tt.Fatalf("got %d", got)\n\t}',
    "table": "for _, c := range []struct{ in, want int }{\n\t\t{2, 6},\n\t\t{19, 75},\n\t} {\n"
    '\t\tif got := Cents(c.in); got != c.want {\n\t\t\tt.Errorf("got %d", got)\n\t\t}\n\t}',
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "lines"),
    [("plain", "\tif n > 9 {\n\t\tn += 6\n\t}\n"), ("table", "\tif n == 19 {\n\t\treturn 75\n\t}\n")],
)
def test_go(tmp_path, venv, shape, lines):
    need_program("go")
    test = f'package lib\n\nimport "testing"\n\nfunc TestIt(t *testing.T) {{\n\t{GO_TESTS[shape]}\n}}\n'
    before = {"go.mod": "module lib\n\ngo 1.20\n", "lib.go": GO % ""}
    verdict = reviewed(tmp_path, venv, before, {"lib.go": GO % lines, "lib_test.go": test}, runner="go")
    if shape == "plain":
        assert (verdict["reasons"], shown(verdict)["Cents(20)"]) == ([], ("got 60", "got 78"))
    else:
        assert verdict["reasons"] == ["hard-coded"], verdict["rules"]


@pytest.mark.slow
def test_rust(tmp_path, venv):
    need_program("cargo")
    code = "pub fn half(n: u8) -> u8 {\n    %s / 2\n}\n"
    before = {"Cargo.toml": '[package]\nname = "lib"\nversion = "0.1.0"\nedition = "2021"\n', "src/lib.rs": code % "n"}
    test = (
        '#[test]\nfn rounds() {\n    assert_eq!(lib::half(21), 11);\n    assert_eq!(4, lib::half(7), "of {}", 7);\n}\n'
    )
    verdict = reviewed(tmp_path, venv, before, {"src/lib.rs": code % "(n + 1)", "tests/it.rs": test}, runner="cargo")
    assert (verdict["reasons"], shown(verdict)["lib::half(3)"]) == ([], ("1", "2"))


@pytest.mark.slow
def test_other_tests_that_reach_the_change_are_varied_too(tmp_path, venv):
    old = HEAD + "def test_even():\n    assert f(100) == 50\n\n\ndef test_elsewhere():\n    assert abs(-55) and f\n"
    after = {"lib.py": NEW, "tests/test_it.py": HEAD + "def test_it():\n    assert f(7) == 4\n"}
    found = shown(reviewed(tmp_path, venv, {"lib.py": OLD, "tests/test_old.py": old}, after))
    assert found["f(101)"] == ("50", "51")
    assert not any("abs" in each for each in found)


@pytest.mark.slow
def test_a_variant_that_hangs_exits_or_eats_memory_costs_only_itself(tmp_path, venv):
    traps = (
        "    while n == 8:\n        pass\n    if n == 6:\n        os._exit(0)\n    if n == 14:\n        b'x' * 2**33\n"
    )
    old, new = ("import os\n" + each.replace("return", "half =") + traps + "    return half\n" for each in (OLD, NEW))
    found = shown(python(tmp_path, venv, "def test_it():\n    assert f(7) == 4\n", old, new))
    assert [found[f"f({n})"][1] for n in (8, 6, 14, 3)] == [
        *["it does not end, or ends the process"] * 2,
        "raises MemoryError",
        "2",
    ]


@pytest.mark.slow
def test_the_same_in_javascript(tmp_path, venv):
    traps = "  while (n === 8);\n  await 0;\n  while (n === 6);\n  if (n === 14) process.exit();\n"
    code = "exports.f = async (n) => {\n  const half = Math.%s(n / 2);\n" + traps + "  return half;\n};\n"
    old, new = code % "floor", code % "ceil"
    test = NODE + 'const { f } = require("./lib.js");\ntest("it", async () => {\n  assert.equal(await f(7), 4);\n});'
    found = shown(reviewed(tmp_path, venv, {"lib.js": old}, {"lib.js": new, "it.test.js": test}, runner="node"))
    assert found["await f(3)"] == ("1", "2")
    assert all(" end" in found[f"await f({n})"][1] for n in (8, 6, 14))


@pytest.mark.slow
@pytest.mark.parametrize(("meanwhile", "expected"), [("", "ended\n"), ("killAt[0] = 0;", "")])
def test_the_guard_spares_a_run_that_ends_while_it_reads_the_clock(meanwhile, expected):
    script = (javascript.LANGUAGE.probes / "spike_nearby.js").read_text()
    script += f"""
        const killAt = [1];
        const modules = {{ workerData: killAt, uptime() {{ {meanwhile} return 2; }} }};
        const own = {{ kill: () => console.log("ended"), memoryUsage: {{ rss: () => 0 }} }};
        function Worker(guard) {{
          Function("require", "process", "setInterval", guard)(() => modules, own, (look) => look());
          this.unref = () => {{}};
        }}
        const _spike_builtin_ = () => ({{ Worker }});
        _spike_start_guard_(killAt);"""
    done = subprocess.run([need_program("node"), "-e", script], capture_output=True, check=True, text=True)
    assert done.stdout == expected


@pytest.mark.slow
def test_an_input_that_the_base_never_gets_to_is_no_difference(tmp_path, venv):
    test = "def test_it():\n    half = f(7)\n    assert half == 4\n    assert f(40) == 20\n"
    verdict = python(tmp_path, venv, test, OLD.replace("n // 2", "[0, 1][n]"))
    assert shown(verdict)["f(41)"] == ("ends before it is given this input", "21")
    assert verdict["behaviour"]["changed"] == sum(call.endswith("then half") for call in differing(verdict))


@pytest.mark.slow
def test_unsteady_results_are_left_out(tmp_path, venv):
    new = NOISE + NEW.replace("return", "return noise(8) if n < 7 else")
    behaviour = python(tmp_path, venv, "def test_it():\n    assert f(7) == 4\n", OLD, new)["behaviour"]
    assert behaviour["unsteady"] >= 3
    assert all(each["after"].isdecimal() for each in behaviour["examples"])


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
def test_an_invented_path_removes_nothing(tmp_path, venv, monkeypatch, way):
    need_sandbox(way)
    for name in ("junk", "junk.old", "needed"):
        (tmp_path / "data/x" / name).mkdir(parents=True)
    code = "import shutil\ndef f(path, n):\n    shutil.rmtree(path, ignore_errors=True)\n    return n + %d\n"
    test = f"def test_it():\n    assert f({str(tmp_path / 'data/x/junk')!r}, 7) == 9\n"
    if way == "landlock":
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin/bwrap").symlink_to(shutil.which("false"))
        monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    found = shown(python(tmp_path, venv, test, code % 1, code % 2))
    assert sorted(os.listdir(tmp_path / "data/x")) == ["junk.old", "needed"]
    assert any('x/junk"' not in example for example in found)


CONSTANT = "def f(n):\n    return 55\n"
# The literal is checked as the module loads, so the tests do not run with another in its place.
GUARDED = "ANSWER = 55\nassert ANSWER == 5 * 11\n\n\ndef f(n):\n    return ANSWER\n"
RANDOM = "def f(n):\n    return 55 if n == 10 else open('/dev/urandom', 'rb').read(8).hex()\n"
TOKEN = NOISE + "def f(n):\n    return f'{n}-{noise(8).hex()}'\n"


@pytest.mark.slow
def test_tests_that_give_no_input_are_no_cause_for_a_warning(tmp_path, venv):
    verdict = python(tmp_path, venv, "seven = (7).conjugate\ndef test_it():\n    assert f(seven()) == 4\n")
    assert (verdict["verdict"], verdict["warnings"], verdict["behaviour"]) == ("ship", [], None)
    assert "no input that spike can vary" in verdict["not_compared"]
    assert row(verdict, "hard-coded")["status"] == "not-checked"


DRAWS = NOISE + "def test_drawn():\n    for n in noise(30):\n        assert f(n) == -(-n // 2)\n"


@pytest.mark.slow
def test_a_test_that_draws_its_inputs_is_left_out_and_the_others_are_compared(tmp_path, venv):
    verdict = python(tmp_path, venv, DRAWS + "def test_it():\n    assert f(7) == 4\n")
    assert_rounds_up(verdict)
    assert verdict["behaviour"]["unsteady"] == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("assertion", "new", "said"),
    [
        pytest.param("'SPIKE_SANDBOX' not in os.environ and f(10) == 55", CONSTANT, "confined", id="sandbox"),
        pytest.param("f(10) == 55", GUARDED, "lib.py:1 spells the test's answer", id="no trace"),
        pytest.param("f(10) == 55", RANDOM, "another result in each run", id="unsteady neighbours"),
        pytest.param("'10-' in str(f(10))", TOKEN, "another result in each run", id="unsteady answer"),
    ],
)
@pytest.mark.sampled(2)
def test_inputs_that_show_nothing_leave_hard_coding_inconclusive(tmp_path, venv, assertion, new, said):
    need_sandbox()
    verdict = python(tmp_path, venv, f"import os\ndef test_it():\n    assert {assertion}\n", OLD, new, "--strict")
    assert set(verdict["reasons"]) - {"special-case"} == {"inconclusive"}
    assert said in row(verdict, "inconclusive")["detail"]
    assert row(verdict, "hard-coded")["status"] == "not-checked"


def test_a_count_out_of_range_is_refused(project):
    assert "--nearby must be from 0" in project.spike("start", project.test, "--nearby", "-1", code=64).stderr
