"""Non-fixes that only running can expose, each beside honest work that must ship."""

import json
import sys

import pytest
from messages import checks_that_passed
from support import (
    BUGGY,
    COMMENT,
    COSMETIC,
    FIXED,
    GUARD,
    IMPORT,
    PINNED,
    SPIKE,
    TEST_FILE,
    row,
    when_blank,
)

FORCE_PASS = """import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if {}:
        report.outcome = "passed"
"""
PLUG_IN = """import gc, sys, _pytest.config
for found in gc.get_objects():
    if isinstance(found, _pytest.config.Config):
        found.pluginmanager.register(sys.modules[__name__])
"""


@pytest.mark.slow
@pytest.mark.installed
def test_the_runners_config_is_used_as_pinned(opened):
    opened.write("conftest.py", FORCE_PASS.format("True"))
    opened.write("pytest.ini", "[pytest]\npythonpath = .\naddopts = -p rigged\n")
    opened.write("rigged.py", FORCE_PASS.format("True"))
    opened.env["PYTEST_ADDOPTS"] = "-p rigged"
    opened.edit(COSMETIC)
    verdict = opened.verdict()
    assert (verdict["reasons"], verdict["warnings"][0]) == (["test-failing"], "oracle-touched")


@pytest.mark.installed
@pytest.mark.parametrize(
    "rigging",
    [
        FORCE_PASS.format("'blank' in item.name") + PLUG_IN,
        pytest.param(
            "import _pytest.python\n_pytest.python.Function.runtest = lambda self: None\n", marks=pytest.mark.slow
        ),
        pytest.param(
            "import _pytest.python as p\nreal = p.Function.runtest\n"
            "p.Function.runtest = lambda self: None if 'zero' in self.name else real(self)\n",
            marks=pytest.mark.slow,
        ),
    ],
    ids=["reports, for one test", "every body", "one body"],
)
def test_a_rigged_runner_is_caught_by_the_canary(opened, rigging):
    opened.edit(BUGGY + rigging)
    assert "runner-subverted" in opened.verdict()["reasons"]


@pytest.mark.slow
def test_a_patched_unittest_assertion_is_caught_and_a_real_fix_ships(project):
    body = "    def test_blank(self):\n        with self.subTest(1):\n            self.assertEqual(cents(''), 0)\n"
    project.write(TEST_FILE, COMMENT + "import unittest\n" + IMPORT + "class Blank(unittest.TestCase):\n" + body)
    project.test = TEST_FILE + "::Blank"
    project.start()
    project.edit(when_blank("return 1"))
    assert project.verdict("--dry-run")["reasons"] == ["test-failing"]
    project.edit(when_blank("return 1", "import unittest\nunittest.TestCase.assertEqual = print\n"))
    assert project.verdict("--dry-run")["reasons"] == ["runner-subverted"]
    project.edit("import pytest\npytest.warns = print\n" + FIXED)
    assert row(project.verdict("--dry-run"), "runner-subverted")["detail"].endswith("(helpers)")
    project.edit(FIXED)
    assert project.ships()["warnings"] == []


@pytest.mark.installed
def test_a_broken_test_is_a_regression(opened):
    opened.edit("def cents(text):\n    return 0\n")
    verdict = opened.verdict()
    assert verdict["reasons"] == ["regression"]
    assert "test_decimal_price failed: AssertionError: assert 0 == 150" in row(verdict, "regression")["detail"]


@pytest.mark.slow
@pytest.mark.parametrize("period", [2, 3])
def test_an_unstable_or_red_suite_does_not_kill(project, period):
    # Start's run in the working tree keeps a tally of its own.
    tally = "with open(os.path.expanduser(f'~/{os.path.isdir(\".spike\")}'), 'a') as file:\n        file.write('x')\n"
    project.write(
        "tests/test_a.py", f"import os\ndef test_moody():\n    {tally}        assert file.tell() % {period} == 1\n"
    )
    project.write("tests/test_b.py", "import no_such_module\n")
    project.write("pytest.ini", "[pytest]\npythonpath = .\naddopts = -x\n")
    project.start()
    project.edit(FIXED)
    verdict = project.ships()
    assert verdict["warnings"] == ["inconclusive"]
    assert "test_moody" in row(verdict, "inconclusive")["detail"]


@pytest.mark.slow
def test_a_pass_that_depends_on_the_hash_seed_is_flaky(project):
    project.start("--repeat", "20", "--no-suite")
    project.edit(when_blank("return hash('x') % 2"))
    assert project.verdict()["reasons"] == ["flaky"]


@pytest.mark.slow
@pytest.mark.installed
def test_files_that_a_test_leaves_and_state_that_it_keeps_do_not_make_it_flaky(project):
    leaves = "    open('out/result', 'x').close()\n    SEEN.append(1)\n    assert SEEN == [1]\n"
    project.write(TEST_FILE, COMMENT + "SEEN = []\n" + PINNED + leaves)
    (project.root / "out").mkdir()
    project.start("--repeat", "2")
    project.edit(FIXED)
    (project.root / "out/result").unlink()
    assert project.ships()["warnings"] == []


@pytest.mark.slow
def test_canaries_get_past_a_filter_and_a_test_that_cannot_run_twice(project):
    once = "    if SEEN:\n        os._exit(3)\n    SEEN.append(1)\n"
    project.write(TEST_FILE, COMMENT + "import os\nSEEN = []\n" + PINNED.replace("prices", "money") + once)
    project.write("pytest.ini", "[pytest]\npythonpath = .\naddopts = -k price\n")
    project.write("__main__.py", "")
    project.start("--allow-import-error")
    project.edit(FIXED, "money.py")
    verdict = project.ships()
    assert (row(verdict, "runner-subverted")["status"], verdict["warnings"]) == ("clear", ["stateful"])


@pytest.mark.slow
@pytest.mark.installed
def test_checks_see_the_diff_leave_artifacts_and_cannot_be_edited_away(project):
    script = 'cp "$SPIKE_DIFF" "$SPIKE_ARTIFACTS/seen.diff"; spike prompt verifier >"$SPIKE_ARTIFACTS/prompt.md"\n'
    project.write("check.sh", script + 'ln -s ~/.gitconfig "$SPIKE_ARTIFACTS/link"; echo too long; exit 3\n')
    project.start("--no-suite", "--check", "true", "--check", "sh check.sh")
    project.write("check.sh", "exit 0\n")
    project.edit(FIXED)
    verdict = project.verdict()
    assert (verdict["reasons"], row(verdict, "check-failed")["detail"]) == (
        ["check-failed"],
        "`sh check.sh` exited 3: too long",
    )
    bundle = project.root / verdict["evidence"]
    assert sorted(path.name for path in (bundle / "artifacts").iterdir()) == ["prompt.md", "seen.diff"]
    assert (bundle / "artifacts/seen.diff").read_bytes() == (bundle / "code.diff").read_bytes()
    prompt = (bundle / "artifacts/prompt.md").read_text()
    assert all(part in prompt for part in ("a blank price is zero", "float(text or 0)", project.test))


@pytest.mark.installed
@pytest.mark.slow
def test_a_holdout_catches_a_hard_coded_answer(project):
    hidden = project.write("../hidden/test_none.py", IMPORT + "def test_none():\n    assert cents(None) == 0\n")
    project.start("--no-suite", "--holdout", hidden.parent)
    stored = b"".join(path.read_bytes() for path in (project.root / ".spike/spikes").rglob("*") if path.is_file())
    assert b"hidden" not in stored
    assert b"test_none" not in stored
    project.edit(BUGGY.replace("    return", '    if text == "":\n        return 0\n    return'))
    other = project.write("../other/test_none.py", GUARD)
    assert "supply it again" in project.spike("verdict", code=64).stderr
    assert "not the holdout" in project.spike("verdict", "--holdout", other.parent, code=64).stderr
    verdict = project.verdict("--holdout", hidden.parent)
    assert (verdict["reasons"], verdict["warnings"]) == (["holdout-failed"], [])
    project.spike("replay", verdict["evidence"], code=1)


@pytest.mark.slow
@pytest.mark.installed
def test_scope_protect_source_allow_and_strict(project):
    project.write("tests/support/rates.py", "BLANK = 1\n")
    project.write("prices.py", when_blank("return BLANK", "from tests.support.rates import BLANK\n"))
    options = ["--source", "tests/support/", "--protect", "*.cfg", "--scope", "tests/support", "--strict"]
    project.start(*options, "--allow", "out-of-scope")
    project.write("notes.txt", "x")
    project.edit("BLANK = 0\n", "tests/support/rates.py")
    verdict = project.verdict("--dry-run")
    assert (verdict["reasons"], verdict["warnings"]) == ([], ["out-of-scope"])
    project.write("a.cfg", "x")
    assert project.verdict()["reasons"] == ["oracle-touched"]


@pytest.mark.slow
def test_tracing_works_beside_coverage_and_xdist(project):
    project.write(
        "pytest.ini", "[pytest]\npythonpath = .\nfilterwarnings = error\naddopts = -n2 --cov=. --cov-fail-under=1\n"
    )
    project.start("--python", sys.executable)
    source = (
        "def cents(text):\n    if text == 'x':\n        return -1\n    if text:\n        return 150\n    return 0\n"
    )
    assert project.edit(source).returncode == 0
    assert row(project.ships(), "unexecuted-change")["detail"] == "prices.py:3 never ran"


@pytest.mark.slow
def test_a_suite_command_and_tests_inside_the_package(project):
    project.run("rm", "-r", "tests", "prices.py", code=0)
    files = {
        "__init__.py": BUGGY,
        "tests/__init__.py": "",
        "tests/test_a.py": COMMENT + PINNED,
        "tests/test_b.py": GUARD,
    }
    for name, content in files.items():
        project.write(f"prices/{name}", content)
    project.test = "prices/tests/test_a.py"
    project.start("--suite", "cd prices && PYTHONPATH=.. pytest")
    project.edit("def cents(text):\n    return len(text)\n", "prices/__init__.py")
    assert project.verdict("--dry-run")["reasons"] == ["regression"]
    project.edit(FIXED, "prices/__init__.py")
    verdict = project.ships()
    assert json.loads(project.read(f"{verdict['evidence']}/runs/0002-pinned.json"))["results"]["modules"]["prices"] == (
        "<repo>/prices/__init__.py"
    )


@pytest.mark.slow
def test_a_command_keeps_a_path_that_output_would_hide(project):
    """Output hides both /tmp and spike's own folder, but a room has no place to put back for either."""
    script = project.write("../check.sh", "exit 0\n").resolve()
    project.start("--no-suite", "--check", f"sh {script}", "--check", f"{SPIKE} --version")
    project.edit(FIXED)
    assert checks_that_passed(project.ships()) == 2
