"""The cases that a table makes of one test, and which new case stands in an old one's place.

A *case* is one run of a parametrized test, such as `test_a[1-b]`. Its *cells* are the values in its row of the table.
"""

from collections.abc import Iterable
from typing import NamedTuple

from spike.languages.syntax import syntax_of, syntax_or_default
from spike.languages.syntax.declared_tests import Cells
from spike.languages.test_names import has_cases_in_brackets
from spike.languages.watching.assertions import source_of_test
from spike.model.test_id import TestId


class _Likeness(NamedTuple):
    """How many cells two rows share at their start, and how many at their end."""

    start: int
    end: int


def sibling_cases(test: str, source: bytes, tests: Iterable[str]) -> list[str]:
    """Pick those of `tests` that the same table makes as `test`. There are none if it is written out by itself."""
    prefix = _prefix_of_siblings(TestId(test), source)
    if prefix is None:
        return []
    return [other for other in tests if other.startswith(prefix)]


def matching_cases(case: str, old_cases: Iterable[str], new_cases: Iterable[str], old: bytes, new: bytes) -> list[str]:
    """Pick the new cases that seem to have the inputs of the old `case`, the closest first.

    Those are the ones whose row starts or ends more like its row than any row that stayed in the table does.
    """
    row = _row(case, old)
    new_rows = {other: _row(other, new) for other in new_cases}
    rows_that_stayed = {_row(other, old) for other in old_cases if other != case} & set(new_rows.values())

    usual = [_likeness(row, stayed) for stayed in rows_that_stayed]
    usual_start = max((likeness.start for likeness in usual), default=0)
    usual_end = max((likeness.end for likeness in usual), default=0)

    likenesses = {other: _likeness(row, new_row) for other, new_row in new_rows.items()}
    close = [other for other, shared in likenesses.items() if shared.start > usual_start or shared.end > usual_end]
    return sorted(close, key=lambda other: (likenesses[other], other), reverse=True)


def _prefix_of_siblings(test: TestId, source: bytes) -> str | None:
    """Find how the ids of all cases of this test's table begin. Returns None if no table makes it."""
    if has_cases_in_brackets(test):
        return test.without_case + "[" if test.case else None
    # Elsewhere a table computes the names, so that the source declares no test of this name.
    if not test.names or syntax_of(test.file) is None or source_of_test(test.file, source, test.last_name):
        return None
    return test.removesuffix(test.last_name)


def _row(case: str, source: bytes) -> Cells:
    test = TestId(case)
    return syntax_or_default(test.file).tests.cells_of_case(test, source)


def _likeness(row: Cells, other: Cells) -> _Likeness:
    return _Likeness(start=_shared_start(row, other), end=_shared_start(row[::-1], other[::-1]))


def _shared_start(row: Cells, other: Cells) -> int:
    shared = 0
    for cell, other_cell in zip(row, other, strict=False):
        if cell != other_cell:
            break
        shared += 1
    return shared
