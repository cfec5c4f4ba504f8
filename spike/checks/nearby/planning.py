"""Which variants to try, in the order of their worth. The same seed gives the same ones.

A variant is a test with other values for some of its inputs. A checkpoint is one run of an assertion, or the end of a
test. The pinned tests are the task's own. The change *spells* an input if an added literal holds it, which may mean
that the answer is hard-coded.
"""

import json
import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import field
from itertools import filterfalse, islice

from spike.checks.hard_coding.added_values import AddedValues
from spike.checks.hard_coding.data import replaced, replacements_for, suspect_data
from spike.checks.nearby.cases import Checkpoint, Planned, expected_json
from spike.checks.nearby.edge_values import on_the_bounds, outside_the_allow_list
from spike.checks.nearby.edges import Edges
from spike.checks.nearby.record import Edit
from spike.checks.nearby.variants import borrowed, in_turn, near
from spike.languages.watching.varied_tests import VariedTests
from spike.model.abridging import around_the_edit
from spike.model.frozen import frozen
from spike.model.traces import Given, Variant
from spike.model.values import Value, alike, from_json, is_trivial

PER_GROUP = 8  # the variants that each group gets at first; fewer say too little of one set of inputs
_FIRST_NEAR_EDITS = PER_GROUP - 2  # this many small edits are tried before any value is borrowed
_FIRST_MARKS = 2  # edits with punctuation that an allow-list leaves out, which come before even those
_MOST_FURTHER_EDITS = 400
_MOST_BORROWED = 4  # values that are tried in place of one input
_MOST_RENAMED = 2  # data of one group that are replaced everywhere at once
_SHARE_OF_OTHER_TESTS = 4  # one variant in this many goes to the tests that are not pinned
_LONGEST_LOOP = 8  # of a longer one, the inputs of only three turns are edited

# The checkpoints that follow the same inputs. The first stands for them all.
Group = list[Checkpoint]


@frozen
class _Proposal:
    """An edit of a group's inputs that may become a variant."""

    checkpoint: Checkpoint
    edit: Edit
    old: Value
    new: Value
    inputs: list[Given]  # those that it replaces, with their new values


@frozen
class Planner:
    """Plans the variants for one change."""

    tests: VariedTests
    added: AddedValues
    seed: str
    edges: Edges = field(default_factory=Edges)

    def plan(
        self, pinned: list[Checkpoint], others: list[Checkpoint], most: int, is_red: Callable[[Checkpoint], bool]
    ) -> list[Planned]:
        """Plan at most so many variants, of which a quarter go to the other tests.

        Of the pinned tests' inputs, those that the change spells come first, then those that were red.
        """
        groups = _groups(pinned)
        groups.reverse()  # new cases are mostly written last
        groups.sort(key=lambda group: (not self.is_spelt(group[0]), not any(map(is_red, group))))
        tested = {_identity(checkpoint.inputs) for checkpoint in (*pinned, *others)}

        for_others = self._spread(_groups(others), most // _SHARE_OF_OTHER_TESTS if groups else most, tested)
        for_pinned = self._spread(groups, most - len(for_others), tested)
        return [_planned(number, proposal) for number, proposal in enumerate(for_pinned + for_others)]

    def edits_of(self, inputs: list[Given], checkpoints: list[Checkpoint]) -> Iterator[Planned]:
        """Yield, without their numbers, all the variants that could be planned for one group of inputs."""
        group = [checkpoint for checkpoint in checkpoints if checkpoint.inputs is inputs]
        tested = {_identity(checkpoint.inputs) for checkpoint in checkpoints}
        unnumbered = (_planned(0, proposal) for proposal in self._untried(group, tested))
        return (planned for planned in unnumbered if self.tests.can_run(planned.variant))

    def is_spelt(self, checkpoint: Checkpoint) -> bool:
        """Tell whether the change spells any of a checkpoint's inputs."""
        return any(map(self._is_spelt_by_the_change, checkpoint.inputs))

    def _spread(self, groups: list[Group], most: int, tested: set[object]) -> list[_Proposal]:
        """Share out the variants. A group has its share before the next has any, in case there is time for no more."""
        shares: list[_Proposal] = []
        spares = []
        for group in groups:
            proposals = list(islice(self._untried(group, tested), most))
            shares += proposals[:PER_GROUP]
            spares.append(proposals[PER_GROUP:])
            if len(shares) >= most:
                break
        return [*shares, *in_turn(spares)][:most]

    def _untried(self, group: Group, tested: set[object]) -> Iterator[_Proposal]:
        """Yield a group's proposals, skipping any whose inputs some test or an earlier proposal has already."""
        tried = set(tested)
        for proposal in self._proposals(group):
            identity = _identity(group[0].inputs + proposal.inputs)
            if proposal.inputs and identity not in tried:
                tried.add(identity)
                yield proposal

    def _proposals(self, group: Group) -> Iterator[_Proposal]:
        checkpoint = group[0]
        inputs = [given for given in checkpoint.inputs if not self.tests.sites[given.site].is_set_up]
        spelt = list(filter(self._is_spelt_by_the_change, inputs))
        unspelt = list(filterfalse(self._is_spelt_by_the_change, inputs))
        near_edits = in_turn([self._near_any(checkpoint, spelt), self._near_any(checkpoint, unspelt)])
        values_of_the_test = [from_json(given.value) for given in checkpoint.earlier + checkpoint.inputs]
        borrowers = _without_most_of_a_loop(inputs)
        borrowings = in_turn(self._borrowings(checkpoint, given, values_of_the_test) for given in borrowers)
        marked = in_turn(self._with_marks(checkpoint, given) for given in borrowers)
        bounded = in_turn(self._on_bounds(checkpoint, given) for given in borrowers)

        yield from self._renamings(group)
        yield from islice(marked, _FIRST_MARKS)
        yield from islice(near_edits, _FIRST_NEAR_EDITS)
        yield from islice(in_turn([bounded, borrowings, near_edits, marked]), _MOST_FURTHER_EDITS)

    def _near_any(self, checkpoint: Checkpoint, inputs: list[Given]) -> Iterator[_Proposal]:
        """Propose small edits of each of these inputs in turn."""
        edits_by_input = []
        for given in _without_most_of_a_loop(inputs):
            values = near(from_json(given.value), random.Random(self.seed + given.value))
            edits_by_input.append(_replacing(checkpoint, "near", given, values))
        return in_turn(edits_by_input)

    def _borrowings(self, checkpoint: Checkpoint, given: Given, values_of_the_test: list[Value]) -> Iterator[_Proposal]:
        """Propose the constants of the changed code, and the test's other inputs, in place of this one."""
        others = (other for other in in_turn([self.added.constants, values_of_the_test]) if not is_trivial(other))
        values = borrowed(from_json(given.value), others)
        return islice(_replacing(checkpoint, "borrowed", given, values), _MOST_BORROWED)

    def _with_marks(self, checkpoint: Checkpoint, given: Given) -> Iterator[_Proposal]:
        """Propose this input with punctuation that an allow-list in the changed code leaves out."""
        values = outside_the_allow_list(from_json(given.value), self.edges, random.Random(self.seed + given.value))
        return _replacing(checkpoint, "borrowed", given, values)

    def _on_bounds(self, checkpoint: Checkpoint, given: Given) -> Iterator[_Proposal]:
        """Propose this input at the numbers and lengths with which the changed code compares."""
        return _replacing(checkpoint, "borrowed", given, on_the_bounds(from_json(given.value), self.edges))

    def _renamings(self, group: Group) -> Iterator[_Proposal]:
        """Propose to replace a suspect datum in all of the test's inputs at once."""
        checkpoint = group[0]
        inputs = checkpoint.earlier + checkpoint.inputs
        answers = [expected_json(self.tests, each) for each in group if each.seen]
        for datum in islice(suspect_data((given.value for given in inputs), answers, self.added), _MOST_RENAMED):
            for other in replacements_for(datum, self.added):
                edited = [with_value(given, replaced(from_json(given.value), datum, other)) for given in inputs]
                changed = [new for old, new in zip(inputs, edited, strict=True) if _differ(old, new)]
                yield _Proposal(checkpoint=checkpoint, edit="renamed", old=datum, new=other, inputs=changed)

    def _is_spelt_by_the_change(self, given: Given) -> bool:
        return self.added.spells_part_of(from_json(given.value))


def _planned(number: int, proposal: _Proposal) -> Planned:
    variant = Variant(number, proposal.checkpoint.test, proposal.inputs)
    # A renamed datum is looked for again, so it must stay whole.
    is_renamed = proposal.edit == "renamed"
    old, new = (proposal.old, proposal.new) if is_renamed else around_the_edit(proposal.old, proposal.new)
    return Planned(
        variant=variant,
        edit=proposal.edit,
        old=json.dumps(old),
        new=json.dumps(new),
        group=proposal.checkpoint.inputs,
    )


def _groups(checkpoints: list[Checkpoint]) -> list[Group]:
    """Group the checkpoints by their inputs. Those that follow the same inputs share one list, hence the `id`."""
    by_inputs: dict[int, Group] = {}
    for checkpoint in checkpoints:
        if checkpoint.inputs:
            by_inputs.setdefault(id(checkpoint.inputs), []).append(checkpoint)
    return list(by_inputs.values())


def _without_most_of_a_loop(inputs: list[Given]) -> list[Given]:
    """Keep the first, middle and last of a long loop's inputs. Otherwise each would get the same edit, and no other."""
    by_site: dict[str, list[Given]] = {}
    for given in inputs:
        by_site.setdefault(given.site, []).append(given)
    kept: set[Given] = set()
    for turns in by_site.values():
        kept.update(turns if len(turns) <= _LONGEST_LOOP else (turns[0], turns[len(turns) // 2], turns[-1]))
    return [given for given in inputs if given in kept]


def _replacing(checkpoint: Checkpoint, edit: Edit, given: Given, values: Iterable[Value]) -> Iterator[_Proposal]:
    old = from_json(given.value)
    for new in values:
        if not alike(old, new):
            yield _Proposal(checkpoint=checkpoint, edit=edit, old=old, new=new, inputs=[with_value(given, new)])


def with_value(given: Given, value: Value) -> Given:
    """Put another value in the place of an input."""
    return Given(given.site, given.turn, json.dumps(value))


def _identity(inputs: list[Given]) -> object:
    """Make a key that is equal for the same values at the same sites. Of two for one site, the later counts."""
    return frozenset({given.site: from_json(given.value) for given in inputs}.items())


def _differ(old: Given, new: Given) -> bool:
    return bool(from_json(old.value) != from_json(new.value))
