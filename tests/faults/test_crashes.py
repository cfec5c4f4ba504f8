"""kill -9 at points all through a command. The next command must recover."""

import os
import sys
from pathlib import Path

import pytest
from support import BUGGY, COMMENT, FIXED, HYPOTHESIS, PINNED, TEST, TEST_FILE

from spike.evidence.bundle.checksums import check_sums

pytestmark = pytest.mark.slow
CRASH = Path(__file__).with_name("crash.py")
# Spread over the command, and dense at its end, where it commits. Set SPIKE_TESTS_CRASH_POINTS=999 for every point.
POINTS = int(os.environ.get("SPIKE_TESTS_CRASH_POINTS", "5"))


def crashed_copies(project, tmp_path_factory, *arguments):
    whole = project.copy_to(tmp_path_factory.mktemp("whole"))
    acts = int(whole.run(sys.executable, CRASH, 0, *arguments, code=0).stderr.split()[-1])
    points = {1 + acts * n // POINTS for n in range(POINTS)} | set(range(acts, max(acts - 3 * POINTS, 0), -3))
    for point in sorted(points):
        twin = project.copy_to(tmp_path_factory.mktemp(f"at{point}-"))
        assert twin.run(sys.executable, CRASH, point, *arguments).returncode in (-9, 0)
        yield twin


def test_start(project, tmp_path_factory):
    project.write(TEST_FILE, PINNED)
    project.commit()
    arguments = ("start", TEST, "-H", HYPOTHESIS, "--repeat", "1", "--no-suite")
    for twin in crashed_copies(project, tmp_path_factory, *arguments):
        again = twin.spike(*arguments)
        assert again.returncode == 0 or "still open" in again.stderr, again.stderr
        assert twin.read(TEST_FILE) == COMMENT + PINNED
        assert twin.git("status", "--porcelain") == ""
        assert twin.json("log")["faults"] == []


def test_a_half_written_file_goes_with_the_next_write(project):
    write = "import pathlib, spike.system.files as f; f.write_atomically(pathlib.Path('tests/new'), b'x')"
    project.run(sys.executable, "-c", f"import os; os.fsync = lambda _: os.kill(os.getpid(), 9); {write}", code=-9)
    assert list(project.root.glob("tests/.*"))
    project.run(sys.executable, "-c", write, code=0)
    assert list(project.root.glob("tests/.*")) == []


def test_verify(opened, tmp_path_factory):
    opened.write("prices.py", FIXED)
    for twin in crashed_copies(opened, tmp_path_factory, "verify", "--", "echo", "x"):
        twin.verify(code=0)
        assert twin.json("log")["faults"] == []
        assert list((twin.folder / "tmp").glob("*/held")) == []
    assert set(twin.ships()["warnings"]) <= {"interrupted-step"}


def test_verdict(opened, tmp_path_factory):
    opened.edit(FIXED)
    for twin in crashed_copies(opened, tmp_path_factory, "verdict", "--out", "../out"):
        if (twin.folder / "out").exists():
            check_sums(twin.folder / "out")
        twin.ships("--out", "../out")
        check_sums(twin.folder / "out")


def test_restore(opened, tmp_path_factory):
    opened.write("prices.py", FIXED)
    for twin in crashed_copies(opened, tmp_path_factory, "restore"):
        twin.spike("restore", code=0)
        assert twin.read("prices.py") == BUGGY
        saved = twin.git("for-each-ref", "--format=%(refname)", "refs/spike").split()
        assert twin.git("show", f"{saved[0]}:prices.py") == FIXED
        assert twin.json("log")["faults"] == []
