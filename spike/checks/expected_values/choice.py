"""Choosing the expected values to change: those that a test is known to check, and that the base did not give.

The base is the code before the change. In a watched run, each assertion reports what it compared.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from math import isclose

from tree_sitter import Node

from spike.checks.assertions.record import WatchedRuns
from spike.checks.expected_values.other_values import member_to_change
from spike.checks.red_green.record import RedGreenRuns
from spike.judge.facts import Facts
from spike.judge.runs import first
from spike.languages.syntax.literals import as_value, value_of
from spike.languages.watching import watching_of
from spike.languages.watching.records import Expectation, Operand
from spike.model.frozen import frozen
from spike.model.runs import Run, pinned_failure
from spike.model.test_id import TestId
from spike.model.values import Value, leaves

_TOLERANCE = 1e-5  # above that of pytest's `approx`

_Leaves = list[Value]  # the plain values within a value, in an order of their own
_Seen = dict[Operand, list[_Leaves]]  # what each operand was whenever its assertion held


@frozen
class Target:
    """One value that one assertion expects. A table may spell it in several rows."""

    path: str
    expectations: list[Expectation]

    @property
    def first(self) -> Expectation:
        """The first place that spells it."""
        return self.expectations[0]


def targets_by_test(facts: Facts, sources: dict[str, bytes], most: int) -> list[list[Target]]:
    """List, for each of the task's tests in these files, the first few values that are worth changing."""
    watched = first(WatchedRuns.of(facts).plain)
    was_heard = watched is not None and watched.results.watch and not pinned_failure(facts.task, watched)
    passed = tests_that_passed(facts)

    by_test: dict[tuple[str, Node], list[Target]] = {}
    for path, source in sources.items():
        names = [test.removeprefix(path) for test in passed if test.file == path]
        on_change = _seen_in(watched, path)
        on_base = _seen_in(first(RedGreenRuns.of(facts).on_base), path)
        for target in _targets_among(path, watching_of(path).expectations_in(path, source, names)):
            chosen = by_test.setdefault((path, target.first.test), [])
            if len(chosen) == most or _was_given(target.first, on_base):
                continue
            # Code that reads the test's source may well fail while it is watched. Then only that source can tell.
            if _was_given(target.first, on_change) if was_heard else target.first.is_always_checked:
                chosen.append(target)
    return [targets for targets in by_test.values() if targets]


def tests_that_passed(facts: Facts) -> list[TestId]:
    """List the task's tests that passed on the change."""
    passed = {test for run in RedGreenRuns.of(facts).on_change for test in run.results.passed()}
    return sorted(filter(facts.task.selects, passed))


def _targets_among(path: str, expectations: list[Expectation]) -> list[Target]:
    alike: dict[object, list[Expectation]] = {}
    for expectation in expectations:
        if member_to_change(expectation.literal):
            key = (expectation.assertion, expectation.observed, value_of(expectation.literal))
            alike.setdefault(key, []).append(expectation)
    return [Target(path, same) for same in alike.values()]


def _seen_in(run: Run | None, path: str) -> _Seen:
    seen: _Seen = {}
    reports = run.results.watch.assertions if run and run.results.watch else []
    for report in (report for report in reports if report.file == path and report.held):
        with suppress(ValueError, RecursionError):  # the project's code can write a report too
            for comparison, operands in report.values.items():
                for side, operand in enumerate(operands):
                    found = sorted(_leaves_of(json.loads(operand)), key=_order)
                    seen.setdefault(Operand(report.number, int(comparison), side), []).append(found)
    return seen


def _was_given(expectation: Expectation, seen: _Seen) -> bool:
    """Tell whether the code gave this very value, as plain data. An object of its own may rightly equal several."""
    literal = value_of(expectation.literal)
    if literal is None or expectation.observed is None:
        return False
    expected = sorted(leaves(as_value(literal)), key=_order)
    return any(
        len(given) == len(expected) and all(map(_is_same, given, expected))
        for given in seen.get(expectation.observed, ())
    )


def _leaves_of(data: object) -> Iterator[Value]:
    if isinstance(data, dict):
        data = list(map(list, data.items()))
    if isinstance(data, list):
        for member in data:
            yield from _leaves_of(member)
    else:
        yield data


def _order(leaf: Value) -> tuple[bool, float | str]:
    is_a_number = isinstance(leaf, int | float)
    return is_a_number, leaf if is_a_number else str(leaf)


def _is_same(given: Value, expected: Value) -> bool:
    if isinstance(given, float) and isinstance(expected, float):
        return isclose(given, expected, rel_tol=_TOLERANCE)
    return bool(given == expected)
