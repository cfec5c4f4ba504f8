"""Running the tests with marks in the added branches, to follow which inputs take each one.

The tests first run as they are written. If they take a branch that gives one of their answers, they run again in
*trials*, each with one edit to an input, to see whether the branch serves any input but the test's.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import field, replace
from itertools import islice

from spike.checks.changed_code import production_changes
from spike.checks.hard_coding.added_branches import AddedBranches, TestedValues
from spike.checks.hard_coding.keys import has_digits
from spike.checks.hard_coding.record import FollowedInput, Trial, TrialEdit
from spike.checks.hard_coding.tables import narrow_branches
from spike.checks.hard_coding.trials import are_different_cases, lengthened, pieces_of, with_the_first_case_throughout
from spike.checks.nearby.cases import Checkpoint, TreeTraces, expected_json, is_cut_short, is_passing_trace
from spike.checks.nearby.comparison import NearbyComparison
from spike.checks.nearby.planning import with_value
from spike.checks.nearby.record import Nearby
from spike.checks.nearby.variants import in_turn
from spike.checks.nearby.varier import events_file
from spike.judge.examination import Examination
from spike.judge.observation import Inconclusive
from spike.languages.watching.branches import Branch
from spike.model.frozen import frozen
from spike.model.traces import AS_WRITTEN, Given, Seen, Trace, Variant
from spike.model.values import from_json, kind_of, tokens
from spike.room.loader import BuildFailed

_TRIALS_FOR_A_BRANCH = 3  # of each kind
_MOST_PIECES = 5000  # of one input, to choose from


@frozen
class _Input:
    """The inputs that a test gives in a row, with the assertions that follow them."""

    checkpoints: list[Checkpoint]
    given: list[Given]  # without those that only set the test up
    taken: Counter[str] = field(default_factory=Counter)

    @property
    def test(self) -> str:
        return self.checkpoints[0].test


@frozen
class _Edit:
    """A trial that is yet to run."""

    kind: TrialEdit
    piece: str
    replaced: list[Given]


def follow_branches(exam: Examination, comparison: NearbyComparison) -> Nearby:
    """Add to the record which inputs take the added branches. There is no run unless one may hold a test's answer."""
    nearby = comparison.record
    if not any(case.turned_green for _, case in comparison.as_written):
        return nearby
    followed = _Follower(exam, comparison).follow()
    if isinstance(followed, Inconclusive):
        return replace(nearby, gaps=[*nearby.gaps, followed])
    return replace(nearby, followed=followed)


class _Follower:
    def __init__(self, exam: Examination, comparison: NearbyComparison) -> None:
        self._exam = exam
        self._comparison = comparison
        self._source = comparison.tests.source
        self._branches = AddedBranches(production_changes(exam.facts))
        self._green_already = {id(checkpoint) for checkpoint, case in comparison.as_written if not case.turned_green}
        self._inputs = self._group_by_inputs(comparison.assertions)
        self._totals: dict[str, Counter[str]] = {}  # by test, how often it takes each branch as it is written
        self._narrow: set[str] = set()  # the branches that so few inputs take that they are worth trials

    def follow(self) -> list[FollowedInput] | Inconclusive:
        values = TestedValues([self._record(tested, []) for tested in self._inputs if self._answers_of(tested)])
        tables = list(filter(values.may_be_held_by, self._branches.tables))
        if not tables:
            return []
        marked = self._branches.files_with_marks(tables, events_file(self._exam.room.run_folder))
        self._exam.progress("Following which inputs take the added branches")
        tests = dict.fromkeys(tested.test for tested in self._inputs)
        traces = self._run([Variant(AS_WRITTEN, test, []) for test in tests], marked)
        passing = list(filter(is_passing_trace, traces))
        if not any(self._comparison.tests.is_pinned(trace.test) for trace in passing):
            # A table of names could only warn, and the altered literals see to that.
            with_data = [branch for table in tables for branch in table if any(map(has_digits, branch.keys))]
            return _cannot_be_marked(with_data[0].place) if with_data else []
        for trace in passing:
            self._note_branches(trace)
        self._narrow = narrow_branches([self._record(tested, []) for tested in self._inputs], self._branches)

        planned = list(islice(in_turn(map(self._planned_for, self._inputs)), self._exam.task.options.nearby))
        variants = [Variant(number, tested.test, edit.replaced) for number, (tested, edit) in enumerate(planned)]
        trials: dict[int, list[Trial]] = {}
        for trace in self._run(variants, marked):
            if 0 <= trace.variant < len(planned) and not is_cut_short(trace):
                tested, edit = planned[trace.variant]
                trials.setdefault(id(tested), []).append(self._trial(tested, edit, trace))
        return [
            self._record(tested, trials.get(id(tested), []))
            for tested in self._inputs
            if tested.taken or self._answers_of(tested)
        ]

    def _group_by_inputs(self, checkpoints: list[Checkpoint]) -> list[_Input]:
        by_inputs: dict[tuple[str, int], _Input] = {}
        for checkpoint in checkpoints:
            given = [each for each in checkpoint.inputs if not self._source.sites[each.site].is_set_up]
            key = (checkpoint.test, id(checkpoint.inputs))  # checkpoints that follow the same inputs share this list
            by_inputs.setdefault(key, _Input([], given)).checkpoints.append(checkpoint)
        return list(by_inputs.values())

    def _answers_of(self, tested: _Input) -> list[str]:
        if not self._comparison.tests.is_pinned(tested.test):
            return []
        turned_green = [each for each in tested.checkpoints if each.seen and id(each) not in self._green_already]
        return [expected_json(self._source, checkpoint) for checkpoint in turned_green]

    def _run(self, variants: list[Variant], marked: Mapping[str, bytes]) -> list[Trace]:
        try:
            return self._comparison.tests.run_all_to_their_end(self._exam.change_with_tests, variants, edits=marked)
        except BuildFailed:
            return []

    def _note_branches(self, trace: Trace) -> None:
        """Put each branch down to the inputs of the assertion that came next."""
        by_assertion = {
            (checkpoint.seen.assertion, checkpoint.seen.turn): tested
            for tested in self._inputs
            for checkpoint in tested.checkpoints
            if checkpoint.seen and tested.test == trace.test
        }
        self._totals[trace.test] = Counter(taken.branch for taken in trace.taken)
        for taken in trace.taken:
            seen = next((event for event in trace.events[taken.after :] if isinstance(event, Seen)), None)
            tested = by_assertion.get((seen.assertion, seen.turn)) if seen else None
            if tested and taken.branch in self._branches.by_id:
                tested.taken[taken.branch] += 1

    def _narrow_ones(self, tested: _Input) -> list[Branch]:
        return [self._branches.by_id[branch] for branch in tested.taken if branch in self._narrow]

    def _planned_for(self, tested: _Input) -> Iterator[tuple[_Input, _Edit]]:
        """Plan the trials of one input: first the pieces that each branch's key spells, then other kinds in turn."""
        branches = self._narrow_ones(tested)
        if not (branches and self._comparison.tests.is_pinned(tested.test)):
            return
        all_pieces = ((given, piece) for given in tested.given for piece in pieces_of(from_json(given.value)))
        pieces = list(islice(all_pieces, _MOST_PIECES))
        texts = [piece.text for _, piece in pieces]
        aimed = [_places_of_a_key(texts, branch) for branch in branches]
        most = _TRIALS_FOR_A_BRANCH * len(branches)
        spread = range(len(texts) - 1, -1, -max(len(texts) // most, 1))
        places = dict.fromkeys([*in_turn(aimed), *spread])
        other_values = (
            _Edit("value", texts[place], [with_value(pieces[place][0], pieces[place][1].edited())]) for place in places
        )
        other_lengths = (
            _Edit("length", "", [with_value(given, longer)])
            for given in sorted(tested.given, key=lambda given: -len(given.value))
            for longer in lengthened(from_json(given.value))
        )
        values = islice(other_values, most)
        edits = in_turn([values, values, self._copies(tested), islice(other_lengths, len(branches) + 1)])
        yield from ((tested, edit) for edit in edits)

    def _copies(self, tested: _Input) -> Iterator[_Edit]:
        """Give the first case in place of every other, whether they lie in one value, in a row, or across the test."""
        branches = len(self._narrow_ones(tested))
        if branches == 1:
            of_the_test = [other for other in self._inputs if other.test == tested.test and self._narrow_ones(other)]
            if of_the_test[0] is tested:
                yield from _with_the_first_inputs([other.given for other in of_the_test])
            return
        for count in (branches, branches + 1):  # a default may serve the last case
            for given in tested.given:
                if (repeated := with_the_first_case_throughout(from_json(given.value), count)) is not None:
                    yield _Edit("copy", "", [with_value(given, repeated)])
            width, left_over = divmod(len(tested.given), count)
            if width and not left_over:
                starts = range(0, len(tested.given), width)
                yield from _with_the_first_inputs([tested.given[start : start + width] for start in starts])

    def _trial(self, tested: _Input, edit: _Edit, trace: Trace) -> Trial:
        checkpoint = tested.checkpoints[-1]
        results = TreeTraces(self._source, [trace]).results(checkpoint, trace.variant)
        lost = self._totals[tested.test] - Counter(taken.branch for taken in trace.taken)
        return Trial(
            edit=edit.kind,
            piece=edit.piece,
            input=self._source.call(checkpoint.key, checkpoint.inputs + edit.replaced),
            result=results[0].text,
            passes=is_passing_trace(trace),
            lost=sorted(lost),
        )

    def _record(self, tested: _Input, trials: list[Trial]) -> FollowedInput:
        checkpoint = tested.checkpoints[-1]
        return FollowedInput(
            test=self._comparison.tests.shown_name(tested.test),
            input=self._source.call(checkpoint.key, checkpoint.inputs),
            inputs=[given.value for given in tested.given],
            answers=self._answers_of(tested),
            taken=dict(tested.taken),
            trials=trials,
        )


def _places_of_a_key(pieces: list[str], branch: Branch) -> list[int]:
    """Find a few pieces of an input that the branch's key spells, those with more of the key before them first."""
    scores: dict[int, int] = {}
    for key in branch.keys:
        spelt = [token.removeprefix("-") for token in tokens(key)]
        for place, piece in enumerate(pieces):
            if piece in spelt:
                before = zip(pieces[max(place - len(spelt) + 1, 0) : place + 1][::-1], spelt[::-1], strict=False)
                scores[place] = max(scores.get(place, 0), sum(own == keyed for own, keyed in before))
    return sorted(scores, key=lambda place: -scores[place])[: _TRIALS_FOR_A_BRANCH - 1]


def _with_the_first_inputs(cases: list[list[Given]]) -> Iterator[_Edit]:
    """Yield the edit that gives every call the first one's arguments, if the calls are alike but for their values."""
    shapes = {tuple(kind_of(from_json(given.value)) for given in case) for case in cases}
    values = [tuple(given.value for given in case) for case in cases]
    if len(cases) > 1 and len(shapes) == 1 and are_different_cases(values, len(cases)):
        pairs = [pair for case in cases[1:] for pair in zip(case, cases[0], strict=True)]
        yield _Edit("copy", "", [replace(given, value=first.value) for given, first in pairs])


def _cannot_be_marked(place: str) -> Inconclusive:
    return Inconclusive(
        f"{place} may give the test's answer, and the tests do not pass while spike follows its branches",
        f"see for yourself whether {place} holds the test's answer ready",
    )
