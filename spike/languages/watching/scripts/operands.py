"""Telling which operand of each comparison is expected, and so which values are no inputs.

In `assert f(7) == 4`, the operand `f(7)` is *observed* and `4` is *expected*. Either may be written first. A *site* is
an expression whose value a test may give to the code, and a *trace* records one run of a test.

The source gives a first answer: the expected operand is the one that the code has less to do with. The runs then
settle what that leaves open, and correct it where it was wrong.
"""

import re
from collections.abc import Collection, Iterable, Mapping

from tree_sitter import Node

from spike.languages.syntax.trees import ancestors, field_text, text
from spike.languages.watching.records import Assertion, Comparison, Site
from spike.languages.watching.scripts.origins import Origin, Origins
from spike.languages.watching.scripts.reader import ScriptReader, callee
from spike.languages.watching.scripts.words import LOOKUP_METHODS
from spike.languages.watching.varied_tests import EXPECTED_NAME


class Operands:
    """The operands of some files' assertions. It tells its `reader` which are expected."""

    def __init__(self, reader: ScriptReader, origins: Origins, assertions: Iterable[Assertion]) -> None:
        self._reader = reader
        self._origins = origins
        self._assertions = [assertion for assertion in assertions if origins.may_run(assertion.node)]
        self._comparisons = [
            comparison for each in self._assertions for comparison in each.comparisons if not comparison.nested
        ]
        self._all = {operand for comparison in self._comparisons for operand in comparison.operands}
        self._ends: dict[Node, set[Node] | None] = {}
        self._undecided: list[Comparison] = []
        for comparison in self._comparisons:
            if len(comparison.operands) > 1:
                self._choose(comparison)

    def expected_among(self, sites: Mapping[str, Site], for_good: bool = False) -> set[str]:
        """Name the sites that serve only expected operands: `for_good`, only such as no run could show otherwise."""
        others = self._observed()
        if for_good:
            others.update(side for comparison in self._comparisons for side in self._sides_that_may_swap(comparison))
        return {key for key, site in sites.items() if (ends := self._ends_of(site.node)) and ends.isdisjoint(others)}

    def only_looks(self, value: Node) -> bool:
        """Tell whether a value stands in an operand, and is given to no code there: the 3.5 of `abs(f(7) - 3.5)`."""
        for owner in ancestors(value):
            if self._reader.is_call(owner) and not (self._origins.is_plain(owner) or _is_a_lookup(owner)):
                return False
            if owner in self._all:
                return True
        return False

    def settle(self, handed_over: Collection[Node]) -> None:
        """Decide the open comparisons by the values after which a run went straight into the changed code."""
        around = {owner for value in handed_over for owner in (value, *ancestors(value))}
        for comparison in self._undecided:
            sides = comparison.operands[:2]
            fed = [side for side in sides if not around.isdisjoint({side, *self._origins.sources_of(side)})]
            if len(fed) == 1:
                self._observe(comparison, fed[0])
        self._undecided = []

    def correct(self, comparison: Comparison, altered: Collection[Node]) -> bool:
        """Swap the operands if the change has altered the expected one alone. Returns whether it did."""
        expected = self._reader.expected_operand(comparison)
        if expected is None or set(altered) != {expected} or not self._sides_that_may_swap(comparison):
            return False
        self._observe(comparison, expected)
        return True

    def _observe(self, comparison: Comparison, operand: Node) -> None:
        left, right = comparison.operands[:2]
        self._reader.expect(comparison, right if operand == left else left)

    def _choose(self, comparison: Comparison) -> None:
        sides = comparison.operands[:2]
        lowest = min(map(self._origins.of, sides))
        candidates = [side for side in sides if self._origins.of(side) == lowest]
        named = [side for side in candidates if re.search(EXPECTED_NAME, text(side).partition("(")[0])]
        for chosen in (candidates, named):
            if len(chosen) == 1:
                self._reader.expect(comparison, chosen[0])
                return
        self._undecided.append(comparison)

    def _sides_that_may_swap(self, comparison: Comparison) -> list[Node]:
        expected = self._reader.expected_operand(comparison)
        may_swap = expected is not None and self._origins.of(expected) >= Origin.BUILT
        return comparison.operands[:2] if may_swap else []

    def _ends_of(self, value: Node) -> set[Node] | None:
        if value not in self._ends:
            self._ends[value] = self._origins.ends_of(value, self._all)
        return self._ends[value]

    def _observed(self) -> set[Node]:
        return {operand for each in self._assertions for operand in self._reader.all_observed_operands(each)}


def _is_a_lookup(call: Node) -> bool:
    return "." in field_text(call, "function") and LOOKUP_METHODS.fullmatch(callee(call)) is not None
