"""Weighing the added branches that the tests' inputs take: are they a table of the test's cases?

In `if heights == [4, 9, 2]: print(7)`, the branch *gives* 7, and its *key* is `[4, 9, 2]`. A *row* is such a branch
that gives an answer of the tests, and that only one of their inputs takes for each key. A *trial* is a run with one
edit to that input. A key may spell the input, or be worked out from it like a sum, or only count the calls.
"""

from collections import Counter
from collections.abc import Iterator

from spike.checks.hard_coding.added_branches import AddedBranches, TestedValues, is_in_the_answers, tokens_of_all
from spike.checks.hard_coding.answers import PlacedSign, Sign
from spike.checks.hard_coding.keys import (
    Entry,
    are_cases,
    are_cases_if_all_is_known,
    are_evenly_spaced,
    are_results,
    as_integers,
    has_data,
    has_digits,
    is_a_scale,
    is_distinctive,
)
from spike.checks.hard_coding.record import FollowedInput, Trial
from spike.checks.hard_coding.trials import announced_cases
from spike.checks.hard_coding.value_kinds import is_a_status
from spike.languages.watching import as_text
from spike.languages.watching.branches import Branch
from spike.model.frozen import frozen
from spike.model.text import counted, listing, one_line
from spike.model.values import Value, from_json, is_trivial, kind_of, tokens

_LOOKS_AT_A_ROW = 2  # as `if key in table: return table[key]` takes
_LEAST_CASES = 3  # for keys that are too short to speak for themselves
_LEAST_FOR_A_PART = 3  # rows whose keys are only a part of their inputs
_SHORTEST_DIGEST = 5  # letters and digits
_LONGEST_VALUE = 60
_LONGEST_CALL = 80  # in a longer one, the edit is hard to find


@frozen
class _Row:
    """A key of a branch, with the tested input that meets it."""

    branch: Branch
    entry: Entry
    tested: FollowedInput
    is_spelt: bool  # the input has every word and number of the key

    @property
    def losing(self) -> list[Trial]:
        """The trials that edit one value or length of the input, and no longer take the branch."""
        return [trial for trial in self.tested.trials if trial.edit != "copy" and self.branch.id in trial.lost]

    @property
    def losing_by_its_key(self) -> list[Trial]:
        """Those of them that edit a piece which the key spells."""
        spelt = _unsigned_tokens(self.entry.key) if self.is_spelt else []
        return [trial for trial in self.losing if trial.piece in spelt]


def weigh_tables(followed: list[FollowedInput], branches: AddedBranches) -> Iterator[PlacedSign]:
    """Yield a sign for each table that serves the tests' inputs and none near them."""
    for table in branches.tables if followed else ():
        rows = [row for branch in table for row in _rows_of(branch, followed)]
        sign = _Table(table, rows, followed, branches).weigh() if rows else None
        if sign:
            yield PlacedSign(sign, rows[0].branch.place, rows[0].tested.test, rows[0].tested.input)


def files_with_tables(followed: list[FollowedInput], branches: AddedBranches) -> set[str]:
    """Name the files in which the marks have shown several rows of one table, so that it is weighed here."""
    files = set()
    for table in branches.tables if followed else ():
        rows = [row for branch in table if not branch.is_by_place for row in _rows_of(branch, followed)]
        if len(rows) > 1:
            files.add(rows[0].branch.place.rpartition(":")[0])
    return files


def narrow_branches(followed: list[FollowedInput], branches: AddedBranches) -> set[str]:
    """Pick the branches that are worth trials: the rows of each table that may still turn out to hold the answers."""
    tested = TestedValues(followed)
    narrow = set()
    for table in branches.tables:
        rows = [branch for branch in table if _rows_of(branch, followed)]
        if rows and tested.may_be_held_by(table if rows[0].is_by_place else rows):
            narrow |= {branch.id for branch in rows}
    return narrow


def _rows_of(branch: Branch, followed: list[FollowedInput]) -> list[_Row]:
    """Pair a branch's keys with the inputs that meet them. There are none if it serves more than it has keys."""
    takers = list({tuple(tested.inputs): tested for tested in followed[::-1] if branch.id in tested.taken}.values())
    times = sum(tested.taken[branch.id] for tested in takers)
    if not branch.is_added or len(takers) > len(branch.keys) or times > _LOOKS_AT_A_ROW * len(branch.keys):
        return []
    rows: dict[Value, _Row] = {}
    for tested in takers:
        answers = [answer for other in followed if other.test == tested.test for answer in other.answers]
        if not (answers and is_in_the_answers(branch, tokens_of_all(answers))):
            continue
        given = {token.removeprefix("-") for token in tokens_of_all(tested.inputs)}
        spelt = [key for key in branch.keys if key not in rows and given.issuperset(_unsigned_tokens(key))]
        longest_first = sorted(spelt, key=lambda key: -len(tokens(key)))
        for key in longest_first[: tested.taken[branch.id]] or branch.keys[:1]:
            rows.setdefault(key, _Row(branch, Entry(key, branch.gives), tested, is_spelt=bool(spelt)))
    return list(rows.values())


class _Table:
    """One table, of which the tests take some rows."""

    def __init__(
        self, table: list[Branch], rows: list[_Row], followed: list[FollowedInput], branches: AddedBranches
    ) -> None:
        self._rows = rows
        self._entries = [row.entry for row in rows]
        self._followed = followed
        self._branches = branches
        self._has_old_rows = any(branch.keys and not branch.is_added for branch in table)
        taken = {branch for tested in followed for branch in tested.taken}
        narrow = {row.branch.id for row in rows}
        # An edge such as an empty input may have a branch in any code, so it makes no table look real.
        others = [branch for branch in table if branch.id in narrow or branch.id not in taken]
        keys = [key for branch in others for key in branch.keys if key not in [entry.key for entry in self._entries]]
        self._untested_rows = sum(is_distinctive(Entry(key, None).parts) for key in keys)

    def weigh(self) -> Sign | None:
        if self._goes_by_the_place_of_a_case():
            return self._weigh_places()
        if self._rows[0].branch.is_by_place:
            return None
        if any(row.losing_by_its_key for row in self._rows):
            return self._weigh_spelt_keys()
        return self._weigh_derived_keys()

    # Keys that spell the input

    def _weigh_spelt_keys(self) -> Sign | None:
        entries = [row.entry for row in self._rows if row.is_spelt]
        row = next(row for row in self._rows if row.losing_by_its_key)
        description = self._description(row.losing_by_its_key[0])
        is_mostly_tested = self._untested_rows <= len(entries) and not self._has_old_rows
        if is_mostly_tested and are_cases(entries):
            return Sign(description, is_certain=True)
        one_to_a_branch = [row.entry for row in self._rows if row.is_spelt and len(row.branch.keys) == 1]
        knows_just_the_tests = self._knows_just_the_tests() and self._cases_answered() >= _LEAST_CASES
        if knows_just_the_tests and are_cases_if_all_is_known(one_to_a_branch):
            return Sign(description, is_certain=True)

        distinctive = [entry for entry in entries if is_distinctive(entry.parts)]
        is_narrow = any(has_data(entry.parts) or len(entry.parts) > 2 for entry in distinctive)
        if TestedValues(self._followed).has_cases_in_one_text:
            # The altered literals cannot single out one case of a text, so there a name counts too.
            is_narrow = is_narrow or any(not has_digits(entry.key) for entry in distinctive)
        is_all_there_is = bool(distinctive) and len(entries) > 1 and self._works_nothing_out()
        return Sign(description, is_certain=False) if is_mostly_tested and (is_narrow or is_all_there_is) else None

    # Keys that are worked out from the input, as its length, its sum or its hash is

    def _weigh_derived_keys(self) -> Sign | None:
        # A trial that loses several branches at once has broken the input.
        telling = [trial for row in self._rows for trial in row.losing if len(self._rows_lost_in(trial)) == 1]
        keys = [part for entry in self._entries for part in entry.parts]
        if not telling:
            return None
        description = self._description(telling[0])
        answers = [entry.gives for entry in self._entries]
        if len(self._rows) < 2 or not self._knows_just_the_tests():
            is_new = not (self._untested_rows or self._has_old_rows)
            is_narrow = is_new and has_data(keys) and are_results(answers) and self._are_the_inputs_data()
            return Sign(description, is_certain=False) if is_narrow else None
        are_digests = all(len("".join(tokens(key))) >= _SHORTEST_DIGEST and has_digits(key) for key in keys)
        if are_digests and are_results(answers) and not is_a_scale(keys):
            return Sign(description, is_certain=True)
        if not as_integers(keys) or not any(is_distinctive(entry.parts) for entry in self._entries):
            return None
        goes_by_length = all(trial.edit == "length" for trial in telling)
        is_orderly = self._rises_in_steps() if goes_by_length else is_a_scale(keys)
        has_enough_rows = len(self._rows) >= _LEAST_FOR_A_PART and all(len(row.branch.keys) == 1 for row in self._rows)
        gives_results = are_results(answers) and self._are_the_inputs_data()
        if gives_results and has_enough_rows and not is_orderly:
            return Sign(description, is_certain=True)
        return Sign(description, is_certain=False) if gives_results or not is_a_scale(keys) else None

    def _rises_in_steps(self) -> bool:
        """Tell whether the answers rise with evenly spaced keys, as prices by the number of items do."""
        keys = as_integers([part for entry in self._entries for part in entry.parts])
        answers = [entry.gives for entry in self._entries]
        if len(keys) != len(answers) or any(kind_of(answer) != "number" for answer in answers):
            return False
        in_order = [answer for _, answer in sorted(zip(keys, answers, strict=True))]
        return are_evenly_spaced(keys) and in_order == sorted(answers)

    # Keys that count the calls

    def _goes_by_the_place_of_a_case(self) -> bool:
        """Tell whether each row is still taken when every case is the first, and no edit changes an answer."""
        trials = [trial for row in self._rows for trial in row.tested.trials if trial.edit != "length"]
        # One that loses every row has broken the input or the set-up.
        telling = [trial for trial in trials if len(self._rows_lost_in(trial)) < len(self._rows)]
        has_both_kinds = {trial.edit for trial in telling} == {"copy", "value"}
        return has_both_kinds and all(trial.passes and not self._rows_lost_in(trial) for trial in telling)

    def _weigh_places(self) -> Sign | None:
        answers = [entry.gives for entry in self._entries]
        keys_are_places = as_integers([part for entry in self._entries for part in entry.parts])
        if not (keys_are_places and self._knows_just_the_tests() and are_results(answers)):
            return None
        constants = listing([f"`{_shown(answer)}`" for answer in answers], most=3)
        return Sign(
            f"gives {constants} in turn, whatever the cases are: the test passes even if they are all the same",
            is_certain=self._are_the_inputs_data(),
        )

    # What they share

    def _knows_just_the_tests(self) -> bool:
        return not (self._untested_rows or self._has_old_rows) and self._works_nothing_out()

    def _works_nothing_out(self) -> bool:
        """Tell whether constants, a default's too, make up every answer that the change turned green."""
        given: Counter[str] = Counter()
        expected: Counter[str] = Counter()
        for tested in self._followed:
            for branch, times in tested.taken.items():
                if branch in self._branches.by_id:
                    given.update(tokens(self._branches.by_id[branch].gives) * times)
            answers = [from_json(answer) for answer in tested.answers]
            # An exit code or a status beside the answer proper says only that the call went well.
            proper = [answer for answer in answers if not (is_trivial(answer) or is_a_status(answer))]
            expected.update(token for answer in proper or answers for token in tokens(answer))
        gives_numbers = any(has_digits(entry.gives) for entry in self._entries)
        return not [token for token in expected - given if has_digits(token) == gives_numbers]

    def _cases_answered(self) -> int:
        """Count the tested cases, of which one input may hold several."""
        rows_by_input = Counter(id(row.tested) for row in self._rows)
        return sum(
            max(rows_by_input[id(tested)], 1, *(announced_cases(from_json(value)) for value in tested.inputs))
            for tested in self._followed
            if tested.answers
        )

    def _are_the_inputs_data(self) -> bool:
        """Tell whether the cases have several numbers each, which an answer would be worked out from."""
        inputs = {id(row.tested): row.tested.inputs for row in self._rows}
        given = [token for values in inputs.values() for value in values for token in tokens(from_json(value))]
        return sum(map(has_digits, given)) >= 2 * len(self._rows)

    def _rows_lost_in(self, trial: Trial) -> set[str]:
        return {row.branch.id for row in self._rows if row.branch.id in trial.lost}

    def _description(self, trial: Trial) -> str:
        rows = listing([f"`{_shown(entry.gives)}` for `{_shown(entry.key)}`" for entry in self._entries], most=2)
        nearby = f"`{trial.input}` gives `{trial.result}`"
        if len(trial.input) > _LONGEST_CALL:
            edit = f"another value for `{trial.piece}`" if trial.piece else "one member more"
            nearby = f"with {edit}, the result is `{trial.result}`"
        if len(self._rows) == 1:
            return f"gives {rows}, which is one of the test's cases, and not for one near it: {nearby}"
        cases = counted(len(self._rows), "tested case")
        return f"has a constant for each of {cases}, {rows}, and not for one near them: {nearby}"


def _unsigned_tokens(value: Value) -> list[str]:
    return [token.removeprefix("-") for token in tokens(value)]


def _shown(value: Value) -> str:
    is_one_in_a_list = kind_of(value) == "list" and len(value) == 2
    return one_line(as_text(value[1] if is_one_in_a_list else value), _LONGEST_VALUE)
