"""A review stops a run that falls silent, once the other side has shown how long those tests take."""

import sys

import pytest
from stories import reviewed
from support import row

pytestmark = pytest.mark.exhaustive
# Starts spike with least limits of a few seconds, where it has a minute or two.
IMPATIENT = """
import runpy, sys
from spike.room import time_limits
time_limits._LEAST_SILENT_SECONDS = time_limits._LEAST_TEST_SECONDS = 4
time_limits._TIMES_THE_MEASURED = 3
sys.argv = sys.argv[1:]
runpy.run_path(sys.argv[0], run_name="__main__")
"""
DRAIN = "import time\n\ndef drain(n):\n    while n %s 0:\n        n -= 1\n        time.sleep(%s)\n    return 0\n"
TEST = "from lib import drain\n\ndef test_drains():\n    assert drain(%d) == 0\n"


@pytest.fixture
def review(tmp_path, venv):
    def of(old, after):
        before = {"lib.py": old, "tests/test_lib.py": TEST % 1}
        return reviewed(tmp_path, venv, before, after, "--nearby", "0", through=(sys.executable, "-c", IMPATIENT))

    return of


def test_a_change_that_hangs_the_suite_is_a_regression(review):
    verdict = review(DRAIN % (">", 0.01), {"lib.py": DRAIN % ("!= 0.5 +", 0.01)})
    assert "test_drains timed out" in row(verdict, "regression")["detail"]


def test_a_fix_whose_test_hangs_on_the_base_ships(review):
    verdict = review(DRAIN % ("!=", 0.01), {"lib.py": DRAIN % (">", 0.01), "tests/test_new.py": TEST % -1})
    assert (verdict["kind"], verdict["reasons"]) == ("fix", [])


def test_a_suite_that_is_as_silent_on_the_base_is_waited_for(review):
    verdict = review(DRAIN % (">", 5), {"README.md": "Drains."})
    assert (verdict["reasons"], verdict["warnings"]) == ([], [])


def test_a_slow_new_test_that_fails_at_once_on_the_base_is_waited_for(review):
    old = "def drain(n):\n    return n - 1\n"
    new = "import time\n\ndef drain(n):\n    time.sleep(5 * (n - 1))\n    return 0\n"
    verdict = review(old, {"lib.py": new, "tests/test_new.py": TEST % 2})
    assert (verdict["kind"], verdict["reasons"]) == ("fix", [])
