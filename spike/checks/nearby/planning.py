"""Which variants to try, in the order of their worth. The same seed gives the same ones."""

import json
import random
import re
from collections.abc import Callable, Iterator
from itertools import islice

from spike.checks.hard_coding.added_values import AddedValues
from spike.checks.nearby.cases import Check, Planned, Tests
from spike.checks.nearby.record import Edit
from spike.checks.nearby.variants import borrowed, in_turn, near, renamed
from spike.model.frozen import frozen
from spike.model.traces import Given, Variant
from spike.model.values import Value, alike, from_json, is_trivial, leaves, text_of

PER_GROUP = 8  # fewer say too little of one set of inputs
_MOST_BORROWED = 4
_MOST_RENAMED = 2

_Edit = tuple[Edit, Value, Value, list[Given]]


@frozen
class Planner:
    tests: Tests
    added: AddedValues
    seed: str

    def plan(
        self, pinned: list[Check], others: list[Check], most: int, is_red: Callable[[Check], bool]
    ) -> list[Planned]:
        """A quarter goes to the other tests. Of many pinned inputs, those that the change spells come first."""
        last_first = _groups(pinned)[::-1]  # new cases are mostly written last
        tested = {_given(check.inputs) for check in (*pinned, *others)}
        groups = sorted(last_first, key=lambda g: (not self.is_spelt(g[0]), not any(map(is_red, g))))
        theirs = self._spread(_groups(others), most // 4 if groups else most, tested)
        own = self._spread(groups, most - len(theirs), tested)
        return [
            Planned(Variant(number, check.test, inputs), edit, json.dumps(old), json.dumps(new), check.inputs)
            for number, (check, (edit, old, new, inputs)) in enumerate([*own, *theirs][:most])
        ]

    def _spread(self, groups: list[list[Check]], most: int, tested: set[object]) -> list[tuple[Check, _Edit]]:
        """The first group has its share before the second has any, in case there is time for no more."""
        edits = ([(group[0], edit) for edit in islice(self._edits(group, tested), most)] for group in groups)
        chosen, count = [], 0
        for own in filter(None, edits):
            chosen.append(own)
            if (count := count + min(len(own), PER_GROUP)) >= most:
                break
        first = [each for own in chosen for each in own[:PER_GROUP]]
        return [*first, *in_turn(own[PER_GROUP:] for own in chosen)][:most]

    def _edits(self, group: list[Check], tested: set[object]) -> Iterator[_Edit]:
        check, made = group[0], {*tested}
        inputs = [given for given in check.inputs if not self.tests.sites[given.site].is_set_up]
        spelt = [given for given in inputs if self.added.spells_part_of(from_json(given.value))]
        nearby = in_turn([in_turn(map(self._near, each)) for each in (spelt, [g for g in inputs if g not in spelt])])
        own = [from_json(given.value) for given in (*check.earlier, *check.inputs)]
        taken = in_turn(self._borrowed(given, own) for given in inputs)
        for edit in (*self._renamed(group), *islice(nearby, PER_GROUP - 2), *islice(in_turn([taken, nearby]), 400)):
            if (key := _given([*check.inputs, *edit[3]])) not in made and edit[3]:
                made.add(key)
                yield edit

    def _near(self, given: Given) -> Iterator[_Edit]:
        value, chance = from_json(given.value), random.Random(self.seed + given.value)
        return self._put("near", given, near(value, chance))

    def _borrowed(self, given: Given, own: list[Value]) -> Iterator[_Edit]:
        value = from_json(given.value)
        others = (other for other in in_turn([self.added.constants, own]) if not is_trivial(other))
        return islice(self._put("borrowed", given, borrowed(value, others)), _MOST_BORROWED)

    @staticmethod
    def _put(edit: Edit, given: Given, values: Iterator[Value]) -> Iterator[_Edit]:
        old = from_json(given.value)
        return (
            (edit, old, new, [Given(given.site, given.turn, json.dumps(new))]) for new in values if not alike(old, new)
        )

    def _renamed(self, group: list[Check]) -> Iterator[_Edit]:
        """For data that stand in the inputs, in the expected result and in the added code."""
        inputs = [(given, from_json(given.value)) for given in (*group[0].earlier, *group[0].inputs)]
        given = [text_of(leaf) for _, value in inputs for leaf in leaves(value, keys=False)]
        answers = (from_json(self.tests.answer(check.seen)) for check in group if check.seen)
        expected = [text_of(leaf) for answer in answers for leaf in leaves(answer, keys=False)]
        shared = [d for ours, theirs in ((expected, given), (given, expected)) for d in ours if _stands_in(d, theirs)]
        for datum in [each for each in dict.fromkeys(shared) if self.added.mention(each)][:_MOST_RENAMED]:
            for way in (1, -1):
                others = ((each, value, renamed(value, datum, way)) for each, value in inputs)
                changed = [Given(each.site, each.turn, json.dumps(new)) for each, old, new in others if new != old]
                yield "renamed", datum, renamed(datum, datum, way), changed

    def is_spelt(self, check: Check) -> bool:
        return any(self.added.spells_part_of(from_json(given.value)) for given in check.inputs)


def _groups(checks: list[Check]) -> list[list[Check]]:
    """The assertions that follow the same inputs."""
    found: dict[int, list[Check]] = {}
    for check in checks:
        found.setdefault(id(check.inputs), []).append(check)
    return [group for group in found.values() if group[0].inputs]


def _given(inputs: list[Given]) -> object:
    return frozenset({given.site: from_json(given.value) for given in inputs}.items())


def _stands_in(datum: str, texts: list[str]) -> bool:
    is_data = len(datum) > 2 and datum not in ("True", "False", "None") and re.search(r"[a-zA-Z\d]", datum)
    return bool(is_data) and any(re.search(rf"(?<!\w){re.escape(datum)}(?!\w)", t) for t in texts if datum in t)
