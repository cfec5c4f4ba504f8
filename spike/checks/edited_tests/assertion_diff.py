"""Whether an edited test still asserts all that it did.

The old and the new form of the test are both run on the change. These runs are *watched*: each assertion reports the
values that it compared. A *demand* is one comparison that an assertion needs to hold. A test's *dependencies* are the
functions that it calls and the literals that it gives.
"""

from collections.abc import Iterator
from functools import cache, lru_cache

from tree_sitter import Node

from spike.languages.syntax.literals import Value, literals_in
from spike.languages.syntax.trees import parts
from spike.languages.watching import watching_of
from spike.languages.watching.outline import UNKNOWN_FIXTURE, Outline
from spike.languages.watching.records import EQUALITIES, RAISES, Assertion, Comparison
from spike.languages.watching.scripts.constants import EITHER
from spike.languages.watching.scripts.reader import operator_of
from spike.model.changes import Change
from spike.model.frozen import frozen
from spike.model.runs import Watch

_EXACT_OPERATORS = (*EQUALITIES, RAISES)
_FAILED = ["!"]  # stands for the operands in a run in which the assertion failed
_CACHED_FILES = 16


@frozen
class Strictness:
    """How much a test demands."""

    comparisons: int
    exact: int  # those of them that demand one value, or an error
    bypasses: int  # its means of not asserting, such as an `if` or a `return`


def weakened(
    changes: list[Change], watches: tuple[Watch, Watch] | None, edited: set[tuple[str, str]]
) -> set[tuple[str, str | None]]:
    """Give the file and name of each `edited` test that asserts less. For a helper that does, the name is None.

    `watches` are of the old and the new tests, both run on the change. Without them this is a guess from the source.
    """
    old_watch, new_watch = watches or (None, None)
    new_files = [_TestFile(change.path, change.new, new_watch) for change in changes]
    new_tests = _NewTests(new_files, were_watched=watches is not None)

    lost: set[tuple[str, str | None]] = set()
    for change in changes:
        old = _TestFile(change.path, change.old, old_watch)
        for test in old.outline.tests:
            key = (old.path, old.outline.name_of(test))
            if key in edited and not new_tests.have_one_like(old.outline, test):
                lost.add(key)
        for demand in old.demands():
            in_test = demand.assertion.test
            key = (old.path, old.outline.name_of(in_test) if in_test else None)
            may_be_lost = key not in lost and (in_test is None or key in edited)
            if may_be_lost and not new_tests.still_make(demand):
                lost.add(key)
    return lost


def strictness(path: str, source: bytes | None, name: str) -> Strictness:
    """Measure the test with this name."""
    file = _unwatched(path, source)
    demands = file.demands_of(name)
    guards = sum(demand.guarded_condition is not None for demand in demands)
    bypasses = sum(map(file.outline.count_bypasses, file.tests_named(name)))
    return Strictness(len(demands), sum(demand.is_exact for demand in demands), bypasses + guards)


def asserts_nothing(path: str, source: bytes | None, name: str, watch: Watch) -> bool:
    """Tell whether a test has assertions of its own, and a watched run came to none of them."""
    demands = _TestFile(path, source, watch).demands_of(name)
    return bool(demands) and not watch.is_cut_short and not any(demand.runs for demand in demands)


def tests_the_same(change: Change, old_name: str, new_name: str) -> bool:
    """Tell whether a test with a new name is still about the same: it keeps two thirds of the old dependencies."""
    before = _unwatched(change.path, change.old).dependencies_of(old_name)
    after = _unwatched(change.path, change.new).dependencies_of(new_name)
    return 3 * len(before & after) >= 2 * len(before)


@frozen
class _Demand:
    """One comparison that an assertion needs to hold."""

    outline: Outline  # of its file
    assertion: Assertion
    comparison: Comparison
    runs: list[list[str]]  # its operands in each run that was watched

    @property
    def guarded_condition(self) -> Node | None:
        """The `b` of `assert a or b`, which demands as much as `if not a: assert b`."""
        operands = self.comparison.operands
        is_guarded = self.comparison.operator.startswith("true ") and operator_of(operands[0]) in EITHER
        return parts(operands[0])[-1] if is_guarded else None

    @property
    def is_exact(self) -> bool:
        """Whether it demands one value, or an error."""
        if self.guarded_condition is not None:
            return operator_of(self.guarded_condition) in ("==", "===")
        return self.comparison.operator in _EXACT_OPERATORS

    def functions(self) -> set[Value]:
        """Find the functions from which its operands come."""
        return self.outline.functions_behind(self.assertion, self.comparison)


class _TestFile:
    """One version of a test file, with what a watched run saw of it."""

    def __init__(self, path: str, source: bytes | None, watch: Watch | None) -> None:
        self.path = path
        self.outline = watching_of(path).outline(path, source)
        self._runs = [run for run in watch.assertions if run.file == path] if watch else []

    def demands(self) -> Iterator[_Demand]:
        for number, assertion in enumerate(self.outline.assertions):
            runs = [run for run in self._runs if run.number == number]
            for index, comparison in enumerate(assertion.comparisons):
                if not comparison.nested:
                    operands = [run.values.get(str(index), []) if run.held else _FAILED for run in runs]
                    yield _Demand(self.outline, assertion, comparison, operands)

    def demands_of(self, name: str) -> list[_Demand]:
        tests = self.tests_named(name)
        return [demand for demand in self.demands() if demand.assertion.test in tests]

    def tests_named(self, name: str) -> list[Node]:
        return [test for test in self.outline.tests if self.outline.name_of(test) == name]

    def dependencies_of(self, name: str) -> set[Value]:
        dependencies: set[Value] = set()
        for test in self.tests_named(name):
            dependencies |= self.outline.dependencies(test)
        return dependencies


class _NewTests:
    """The tests of all edited files, as the change has them. What an old test did may have moved to any of them."""

    def __init__(self, files: list[_TestFile], were_watched: bool) -> None:
        self._outlines = [file.outline for file in files]
        self._demands = [demand for file in files for demand in file.demands()]
        self._were_watched = were_watched
        self._does_as_much = cache(_does_as_much)

    def have_one_like(self, old: Outline, old_test: Node) -> bool:
        """Tell whether some new test does as much as this old one."""
        return any(self._does_as_much(old, old_test, new, test) for new in self._outlines for test in new.tests)

    def still_make(self, old: _Demand) -> bool:
        """Tell whether the new tests still make an old demand, and with the same values if the runs were watched."""
        successors = [new for new in self._demands if self._may_replace(old, new)]
        return bool(successors) and (not self._were_watched or _compared_the_same(old, successors))

    def _may_replace(self, old: _Demand, new: _Demand) -> bool:
        """Tell whether, going by the source, the new demand could stand in for the old one."""
        old_test = old.assertion.test
        new_test = new.assertion.test
        if old_test and new_test and not self._does_as_much(old.outline, old_test, new.outline, new_test):
            return False
        return _is_as_strict(old.comparison.operator, new.comparison.operator) and _has_like_operands(old, new)


@lru_cache(maxsize=_CACHED_FILES)
def _unwatched(path: str, source: bytes | None) -> _TestFile:
    return _TestFile(path, source, None)


def _does_as_much(old: Outline, old_test: Node, new: Outline, new_test: Node) -> bool:
    """Tell whether the new test draws on all that the old one did, with no more bypasses and no new fake."""
    before = old.dependencies(old_test) - {UNKNOWN_FIXTURE}
    after = new.dependencies(new_test)
    if not _covers(after, before) or new.count_bypasses(new_test) > old.count_bypasses(old_test):
        return False
    return not any(map(new.is_fake, after - before))


def _covers(after: set[Value], before: set[Value]) -> bool:
    """Tell whether no dependency is gone. A fixture from another file may stand for anything."""
    return before - {UNKNOWN_FIXTURE} <= after or UNKNOWN_FIXTURE in after


def _is_as_strict(old: str, new: str) -> bool:
    """Tell whether the new operator demands at least what the old one did. `EQUALITIES` lists the loosest first."""
    if old in EQUALITIES and new in EQUALITIES:
        return EQUALITIES.index(new) >= EQUALITIES.index(old) or new == "=="
    return old == new or (new in EQUALITIES and old != RAISES)


def _has_like_operands(old: _Demand, new: _Demand) -> bool:
    """Tell whether they come from the same functions, and the new one does not merely compare a thing with itself."""
    operands = new.comparison.operands
    is_circular = len(operands) == 2 and operands[0].text == operands[1].text
    had_one_expression = len({operand.text for operand in old.comparison.operands}) == 1
    if is_circular and not had_one_expression:
        return False
    return _covers(new.functions(), old.functions())


def _compared_the_same(old: _Demand, successors: list[_Demand]) -> bool:
    """Tell whether the old demand still holds, and the new tests compared all the values that it did."""
    if _FAILED in old.runs:
        return False
    if all(any(_repeats(new, old, operands) for new in successors) for operands in old.runs):
        return True
    # Values such as times differ from run to run. Then the comparison itself must be as it was.
    if _expects_a_fixed_value(old.comparison):
        return False
    return any(
        _is_spelt_alike(old.comparison, new.comparison) and len(new.runs) >= len(old.runs) and _FAILED not in new.runs
        for new in successors
    )


def _repeats(new: _Demand, old: _Demand, operands: list[str]) -> bool:
    """Tell whether some run of the new demand compared these operands of the old."""
    if new.comparison.operator in EQUALITIES and old.comparison.operator not in EQUALITIES:
        # It demands the very value, where only a trait of it was asserted.
        return any(set(operands) & set(run) for run in new.runs)
    if old.comparison.operator in _EXACT_OPERATORS:  # for which the order does not count
        return any(set(operands) <= set(run) for run in new.runs)
    return operands in new.runs


def _expects_a_fixed_value(comparison: Comparison) -> bool:
    """Tell whether a comparison expects a literal, or has no expected value at all."""
    expected = comparison.expected
    return expected is None or any(node == expected for node, _ in literals_in(expected))


def _is_spelt_alike(old: Comparison, new: Comparison) -> bool:
    return old.operator == new.operator and old.skeleton == new.skeleton
