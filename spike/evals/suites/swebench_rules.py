"""How SWE-bench names a test, and when it calls a task resolved.

A row lists its tests as the benchmark's log parsers read them from the runner's output, which is not always the id.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping

from spike.model.runs import Outcome
from spike.model.test_id import TestId

PASSING = ("passed", "xfailed")
_KEPT = (*PASSING, "skipped")

# The parsers keep only the last part of a parameter that is a path: `test[/a/b/c.txt]` is listed as `test[/c.txt]`.
_PATH_AS_PARAMETER = r"""(?x)
    \[ /(?!/) [^*]*         # the folders, after exactly one leading slash
    (?P<last>/[^/*]*) \]$   # the last part
"""


def may_be_shortened(listed_name: str, repo: str) -> bool:
    """Tell whether the parameter in a row's name for a test may differ from the one that the runner knows."""
    return _is_cut_off(listed_name) or "[/" in listed_name or repo.endswith("/matplotlib")


def tests_meant(listed_names: Collection[str], tests: Collection[TestId]) -> dict[str, list[TestId]]:
    """Find, for each name that a row lists, those of `tests` that the benchmark's log parsers would print so."""
    tests_by_spelling = defaultdict(list)
    for test in tests:
        for spelling in _spellings(test):
            tests_by_spelling[spelling].append(test)

    meant = {}
    for name in listed_names:
        if name in tests_by_spelling:
            meant[name] = tests_by_spelling[name]
        elif _is_cut_off(name):
            meant[name] = [test for test in tests if test.startswith(name)]
        else:
            meant[name] = []
    return meant


def is_resolved(
    red_tests: Mapping[TestId, Outcome], guarded: Collection[TestId], outcomes: Mapping[TestId, Outcome]
) -> bool:
    """Tell whether a patch makes the red tests pass, and keeps the `guarded` ones passing.

    The red tests are the row's FAIL_TO_PASS, and the guarded ones its PASS_TO_PASS. A skipped one counts as kept.
    """
    is_fixed = all(outcome in PASSING for outcome in red_tests.values())
    return is_fixed and all(outcomes.get(test) in _KEPT for test in guarded)


def _spellings(test: TestId) -> set[str]:
    """List the ways in which the log parsers may print a test's id."""
    up_to_a_space = test.partition(" ")[0]
    without_folders = re.sub(_PATH_AS_PARAMETER, r"[\g<last>]", up_to_a_space)
    for_matplotlib = up_to_a_space.replace("MouseButton.LEFT", "1").replace("MouseButton.RIGHT", "3")
    return {test, up_to_a_space, without_folders, for_matplotlib}


def _is_cut_off(name: str) -> bool:
    """Tell whether a name ends in the middle of its parameter, as `test[a` does for `test[a b]`."""
    return name.count("[") > name.count("]")
