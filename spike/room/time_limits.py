"""How long a room's commands may take: the user's --timeout, or a multiple of what was measured at start.

A room is a fresh copy of the project, outside its repository, in which tests run. The pinned test is the one that the
change must turn green. A canary is a test that spike adds and that must fail, or else the runner has been rigged.
"""

from spike.languages.runners.base import Mode
from spike.model.task import Task

_UNMEASURED_SECONDS = 1800
_TIMES_THE_MEASURED = 10
_LEAST_TEST_SECONDS = 60
_LEAST_SECONDS_FOR_A_STRANGERS_TEST = 20
_LEAST_BUILD_SECONDS = 600
_LEAST_SILENT_SECONDS = 120
_CANARY_FACTOR = 4  # a canary run holds the pinned test three times, and tracing slows it
_LEAST_FACTOR_FOR_A_SECOND_TRY = 2


def for_tests(task: Task, mode: Mode) -> float:
    """Return the seconds that a run of tests in a room may take."""
    if mode == "files":
        return for_anything_else(task)
    if mode == "suite":
        return _limit(task, task.measured.suite_seconds, _LEAST_TEST_SECONDS)
    seconds = _limit(task, task.measured.test_seconds, _LEAST_TEST_SECONDS)
    return _CANARY_FACTOR * seconds if mode == "canary" else seconds


def measurement_behind(task: Task, mode: Mode) -> float:
    """Return the measured seconds from which the limit of such a run comes, or 0 if it comes from none."""
    if mode == "files" or task.options.timeout or for_tests(task, mode) >= _UNMEASURED_SECONDS:
        return 0
    return task.measured.suite_seconds if mode == "suite" else task.measured.test_seconds


def for_a_second_try(first_limit: float, slowdown: float) -> float:
    """Return the seconds for a run that timed out, on a machine that is now so many times slower than at start."""
    return min(first_limit * max(slowdown, _LEAST_FACTOR_FOR_A_SECOND_TRY), _UNMEASURED_SECONDS)


def for_tests_that_just_took(task: Task, seconds: float) -> float:
    """Return the seconds for tests that took this long on the base a moment ago."""
    return _limit(task, seconds, _LEAST_TEST_SECONDS)


def for_silence(seconds_on_the_other_side: float) -> float:
    """Return the seconds for which a run may print nothing, where all of it takes this long with the other code."""
    return max(_LEAST_SILENT_SECONDS, _TIMES_THE_MEASURED * seconds_on_the_other_side)


def for_a_strangers_test(task: Task, seconds: float) -> float:
    """Return the seconds for a test that may never end, where one like it took this long."""
    return task.options.timeout or max(_LEAST_SECONDS_FOR_A_STRANGERS_TEST, _TIMES_THE_MEASURED * seconds)


def for_tests_in_checkout(task: Task) -> float:
    """Return the seconds that a run of tests in the user's working tree may take."""
    return _limit(task, task.measured.suite_seconds + task.measured.test_seconds, _LEAST_TEST_SECONDS)


def for_build(task: Task) -> float:
    """Return the seconds that the --build command may take."""
    return _limit(task, task.measured.build_seconds, _LEAST_BUILD_SECONDS)


def for_anything_else(task: Task) -> float:
    """Return the seconds for a command that was never measured, such as a check."""
    return task.options.timeout or _UNMEASURED_SECONDS


def _limit(task: Task, measured: float, least: float) -> float:
    if task.options.timeout or not measured:
        return for_anything_else(task)
    return max(least, _TIMES_THE_MEASURED * measured)
