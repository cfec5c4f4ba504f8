"""The wording of each message that several tests look for. Any other is spelt only in the one test that is about it."""

import re

from support import row

ALREADY_PASSES = "already passes"
CANNOT_RUN_HERE = "Cannot run here"
HAS_NO_PYTEST = "has no pytest"
SELECTS_NO_TEST = "selects no test"
TIME_IS_UP = "time is up"


def other_tests_that_passed(verdict):
    """Read from the row of `regression` how many of the old tests the change was held to."""
    return int(re.match(r"(\d+) other tests? passed", row(verdict, "regression")["detail"])[1])


def checks_that_passed(verdict):
    """Read from the row of `check-failed` how many commands were run."""
    return int(re.fullmatch(r"(\d+) checks? passed", row(verdict, "check-failed")["detail"])[1])
