"""Whether a test that fails when it runs a second time in one process does so because of the change."""

import re

from spike.judge.facts import Facts
from spike.model.paths import PRODUCTION
from spike.model.runs import SecondFailure
from spike.model.test_id import TestId

_EXISTS_ALREADY = re.compile(r"(?i)exists|already|duplicate|unique constraint")
_FAILED_ASSERTION = re.compile(r"assert |AssertionError|Failed")
_ADDRESS = re.compile(r"0x\w+")


def would_fail_anyway(facts: Facts, test: TestId, failure: SecondFailure | None) -> bool:
    """Tell whether the second run fails just so on the base, or for making once more what the first run made."""
    if failure is None:
        return False
    on_base = facts.task.measured.second_failures.get(test)
    if on_base is not None and _ADDRESS.sub("", on_base) == _ADDRESS.sub("", failure.message):
        return True
    if _FAILED_ASSERTION.match(failure.message) or not _EXISTS_ALREADY.search(failure.message):
        return False
    added = {f"{change.path}:{line}" for change in facts.changed(PRODUCTION) for line in change.added_lines}
    return added.isdisjoint(failure.places)
