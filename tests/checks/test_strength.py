"""Mutants against the real runners."""

import json
from pathlib import Path

import pytest
from languages.examples import EXAMPLES
from support import FIXED, is_running, need_sandbox, row

JS_TEST = 'const { test } = require("node:test");\nconst assert = require("node:assert");\n'
JS_TEST += 'const { fee } = require("../fees.js");\ntest("fee", () => {\n%s});\n'
TS_TEST = 'import { expect, test } from "vitest";\nimport { fee } from "../fees";\ntest("fee", () => {\n%s});\n'
# The source file, its form with the new branch at %s, that branch; the test file, its form, and one check.
FEES = {
    "pytest": (
        "fees.py",
        "def fee(total):\n%s    return 5\n",
        "    if total >= 100:\n        return 0\n",
        "tests/test_fee.py",
        "from fees import fee\n\n\ndef test_fee():\n%s",
        "    assert fee(%d) == %d\n",
    ),
    "node": (
        "fees.js",
        "exports.fee = (total) => {\n%s  return 5;\n};\n",
        "  if (total >= 100) return 0;\n",
        "test/fee.test.js",
        JS_TEST,
        "  assert.equal(fee(%d), %d);\n",
    ),
    "vitest": (
        "fees.ts",
        "export function fee(total: number): number {\n%s  return 5;\n}\n",
        "  if (total >= 100) return 0;\n",
        "test/fee.test.ts",
        TS_TEST,
        "  expect(fee(%d)).toBe(%d);\n",
    ),
    "go": (
        "fees.go",
        "package prices\n\nfunc Fee(total int) int {\n%s\treturn 5\n}\n",
        "\tif total >= 100 {\n\t\treturn 0\n\t}\n",
        "fee_test.go",
        'package prices\n\nimport "testing"\n\nfunc TestFee(t *testing.T) {\n%s}\n',
        "\tif Fee(%d) != %d {\n\t\tt.Fail()\n\t}\n",
    ),
    "cargo": (
        "src/fees.rs",
        "pub fn fee(total: i64) -> i64 {\n%s    5\n}\n",
        "    if total >= 100 {\n        return 0;\n    }\n",
        "tests/fee.rs",
        "#[test]\nfn fee() {\n%s}\n",
        "    assert_eq!(prices::fees::fee(%d), %d);\n",
    ),
}


def fees(project, runner, checks):
    source, module, branch, test_file, test, check = FEES[runner]
    project.write(source, module % "")
    project.commit()
    project.write(source, module % branch)
    project.write(test_file, test % "".join(check % each for each in checks))
    return source


def review(project, *options, code=0):
    return project.json("review", "HEAD", "--repeat", "1", *options, code=code)


@pytest.mark.parametrize("runner", FEES)
@pytest.mark.slow
@pytest.mark.sampled(3)
def test_a_weak_test_leaves_the_bound_alive_and_a_strong_one_nothing(project, tmp_path, runner):
    if runner != "pytest":
        project = EXAMPLES[runner].project(tmp_path / "other")
    if runner == "cargo":
        project.write("src/lib.rs", "pub mod fees;\n" + project.read("src/lib.rs"))
    source = fees(project, runner, [(500, 0)])
    weak = review(project)["strength"]
    assert [(each["file"], each["after"].split("total ")[1][:6].strip(":) ")) for each in weak["survivors"]] == [
        (source, "> 100"),
        (source, ">= 101"),
    ]
    assert all("total >= 100" in each["before"] for each in weak["survivors"])
    assert weak["score"] == weak["caught"] / (weak["caught"] + 2) > 0
    project.git("clean", "-fdq", "-e", "node_modules")
    fees(project, runner, [(100, 0), (99, 5)])
    strong = review(project, "--min-strength", "1")["strength"]
    assert (strong["survivors"], strong["caught"]) == ([], weak["caught"] + 2)


@pytest.mark.slow
@pytest.mark.parametrize("options", [("--jobs", "2"), ("--sandbox",)])
@pytest.mark.installed
@pytest.mark.sampled(2)
def test_min_strength_kills_and_a_replay_finds_the_same_survivors(project, options):
    if "--sandbox" in options:
        need_sandbox()
    fees(project, "pytest", [(500, 0)])
    verdict = review(project, "--min-strength", "0.9", *options, code=1)
    assert verdict["reasons"] == ["weak-test"] and "`if total > 100:`" in row(verdict, "weak-test")["detail"]
    assert project.json("replay", verdict["evidence"], "--yes", code=1)["strength"] == verdict["strength"]
    assert list((project.folder / "tmp").iterdir()) == []


@pytest.mark.slow
def test_other_tests_endless_loops_and_a_hunk_that_rides_along(project):
    project.write("auth.py", "def may(user):\n    return user == 'root'\n")
    project.write("tests/test_auth.py", "from auth import may\n\n\ndef test_root():\n    assert may('root')\n")
    project.start("--mutants", "40")
    project.write("auth.py", "def may(user):\n    return True\n")
    looping = FIXED.replace("    return", "    left = 2\n    while left > 0:\n        left -= 1\n    return")
    project.edit(looping)
    verdict = project.ships()
    assert {"file": "auth.py", "line": 2} in verdict["strength"]["unneeded"]
    tried = json.loads(Path(verdict["evidence"], "mutants.json").read_text())["tried"]
    fates = {each["after"]: each["by"] for each in tried}
    assert fates["left += 1"] == "it did not end"
    assert fates["return round(float(text or 0) * 101)"] == "tests/test_prices.py::test_decimal_price"
    assert fates["return False"] == "tests/test_auth.py::test_root"


@pytest.mark.slow
@pytest.mark.installed
def test_a_mutant_that_is_only_slow_is_not_caught(project):
    project.write("fees.py", "import time\n\n\ndef fee():\n    return 'none'\n")
    project.commit()
    project.write(
        "fees.py", "import time\n\n\ndef fee():\n    for _ in 'abc':\n        _ = time.sleep(0)\n    return 'free'\n"
    )
    project.write("tests/test_fee.py", "from fees import fee\n\n\ndef test_fee():\n    assert fee() == 'free'\n")
    strength = review(project, "--mutants", "20", "--no-suite", "--jobs", "2")["strength"]
    assert "_ = time.sleep(1)" in [survivor["after"] for survivor in strength["survivors"]]


def test_a_spike_tries_none_unless_asked(shipped):
    assert shipped.json("verdict")["strength"] is None
    for options, said in (
        (("--mutants", "-1"), "from 0"),
        (("--min-strength", "80"), "0 to 1"),
        (("--mutants", "0", "--min-strength", "1"), "needs mutants"),
    ):
        assert said in shipped.spike("start", shipped.test, *options, code=64).stderr


@pytest.mark.slow
def test_forked_runs_are_as_independent_as_new_processes(project):
    note = "import os, random\nprint(hash('a'), random.random(), file=open(os.path.expanduser('~/seen'), 'a'))\n"
    orphan = "import subprocess\nleft = subprocess.Popen(['setsid', 'env', '-i', 'sleep', '99'])\n"
    orphan += "print(left.pid, file=open(os.path.expanduser('~/pids'), 'a'))\n"
    project.start("--repeat", "4", "--no-suite")
    project.write("prices.py", FIXED)
    project.verify()
    project.write("prices.py", note + orphan + FIXED)
    project.verdict()
    seen = [line.split() for line in project.read("../home/seen").splitlines()]
    assert len({seed for seed, _ in seen[:4]}) == 4 and len({chance for _, chance in seen}) == len(seen)
    assert not any(map(is_running, project.read("../home/pids").split()))
