"""A check is one folder and one line. This adds the one in `example/` to a copy of spike."""

import json
import sys

import pytest
from installing import copy_with_folder
from support import FIXED, GUARD, REPO, TEST_FILE, row

# It passes on the base, and in the first run of the suite on the change.
PASSES_ONCE = """
def test_once():
    import os, prices
    if "or 0" in open(prices.__file__).read():
        os.mkdir(os.path.expanduser("~/seen"))
"""


@pytest.mark.slow
def test_a_new_check_runs_is_judged_is_stored_and_is_drawn(project, tmp_path):
    project.env["PYTHONPATH"] = copy_with_folder(
        tmp_path / "copy", REPO / "tests/checks/example", "checks/second_run", "judge/checks.py", after="kind.check"
    )
    test = project.read(TEST_FILE)
    project.write(TEST_FILE, "")
    project.write("tests/test_prices.py", GUARD + PASSES_ONCE)
    project.commit()
    project.write("prices.py", FIXED)
    project.write(TEST_FILE, test)

    def spike(*arguments):
        return project.run(sys.executable, "-m", "spike", *arguments, code=0).stdout

    terminal = spike("review", "HEAD", "--out", "../out", "--repeat", "1", "--nearby", "0", "--mutants", "0")
    broken = ["tests/test_prices.py::test_once"]
    assert json.loads(project.read("../out/second-run.json"))["broken"] == broken
    replayed = json.loads(spike("replay", "../out", "--no-run", "--json"))
    assert replayed["warnings"] == ["unsteady-suite"]
    assert row(replayed, "unsteady-suite")["details"] == broken
    for drawn in (terminal, spike("report", "../out", "--markdown"), project.read("../out/report.html")):
        assert "It passed only once" in drawn
