"""`hard-coded` and `special-case`: what the runs on nearby inputs show of how the test's answer comes about.

A kill needs a run that shows the answer to be canned. A narrow fix that could be a true special case only warns.
"""

import re
from collections.abc import Iterator

from spike.checks.assertions.rules import answers_read_from_tests, has_passed
from spike.checks.hard_coding.added_values import AddedValues, Literal, holds
from spike.checks.hard_coding.value_kinds import is_a_name, is_made_from, is_respelt, is_round, is_worked_out
from spike.checks.nearby.record import Alteration, Case, Neighbour, Result
from spike.checks.reference.rules import widened_by_the_reference
from spike.judge.facts import Facts, known
from spike.judge.finding import Finding, finding_from, not_checked
from spike.languages.syntax.readers import Observations
from spike.model.frozen import frozen
from spike.model.text import listing, one_line
from spike.model.values import (
    CONTAINERS,
    Value,
    as_source,
    from_json,
    is_trivial,
    kind_of,
    leaves,
    text_of,
    tokens,
)

_MOST_ALTERATIONS = 3


@frozen
class Suspect:
    """Added literals that spell an input of a case or, with no `key`, its answer. `key`: all those of one line."""

    case: int
    literals: list[Literal]
    key: list[Literal]

    @property
    def place(self) -> str:
        return self.literals[0].place

    def is_tried_in(self, run: Alteration) -> bool:
        return (run.case, run.place, run.of_key) == (self.case, self.place, bool(self.key))


def hard_coded(facts: Facts) -> Finding:
    read = [*answers_read_from_tests(facts)] if has_passed(facts) else []
    if (why := _why_not(facts)) and not read:
        return not_checked(why)
    return finding_from(
        [*([] if why else _observed(facts).certain), *read], otherwise="other inputs get answers of their own"
    )


def special_case(facts: Facts) -> Finding:
    return not_checked(why) if (why := _why_not(facts)) else finding_from([], _observed(facts).suspect)


def next_suspect(cases: list[Case], done: list[Alteration], added: AddedValues) -> Suspect | None:
    """The literals that a run should change next; None once that could show no more."""
    if len(done) >= _MOST_ALTERATIONS or observations(cases, done, added, {}).certain:
        return None
    return next((each for each in _suspects(cases, added) if not any(map(each.is_tried_in, done))), None)


def observations(
    cases: list[Case], alterations: list[Alteration], added: AddedValues, widened: dict[tuple[str, str], str]
) -> Observations:
    """`widened`: the cases whose neighbours a reference answers. Those are then no special cases."""
    found, suspects = Observations(), _suspects(cases, added)
    found.certain += (said for case in cases if case.turned_green for said in _canned_data(case, cases, added))
    found.certain += _only_the_tests_answers(cases, added)
    for run, suspect in ((r, each) for r in alterations for each in suspects if r.needed and each.is_tried_in(r)):
        case = cases[run.case]
        weighed = (
            _of_a_key(case, suspect.key, run, cases, added) if suspect.key else _of_an_answer(case, suspect, run, cases)
        )
        if weighed and not weighed[0] and (proof := widened.get((case.test, case.input))):
            weighed = True, f"{weighed[1]}, but {proof}"
        if weighed:
            (found.certain if weighed[0] else found.suspect).append(f"{suspect.place} {weighed[1]}")
    return Observations(found.certain, [] if found.certain else found.suspect[:2])


def _why_not(facts: Facts) -> str:
    if not has_passed(facts):
        return "the test did not pass"
    return "--nearby is 0" if not facts.task.options.nearby else known(facts.nearby).why_not


def _observed(facts: Facts) -> Observations:
    nearby = known(facts.nearby)
    return observations(
        nearby.cases, nearby.alterations, AddedValues(facts.production), widened_by_the_reference(facts)
    )


def _suspects(cases: list[Case], added: AddedValues) -> list[Suspect]:
    """The longest keys first. Then answers, where they are more than a label or no input moves them."""
    keyed, answering = [], []
    for number, case in ((number, case) for number, case in enumerate(cases) if case.turned_green):
        stands_out = not all(_gives_the_answer(case, each) for each in case.steady())
        if stands_out and (key := _key(case, added)) and _is_distinctive(key):
            longest = max(key, key=lambda each: _length([each]))
            keyed.append(Suspect(number, [e for e in added.literals if e.tokens == longest.tokens and e.is_new], key))
        answer = from_json(case.answer)
        spelling = [each for each in added.spelling(answer) if each.is_new or not is_worked_out(answer)]
        is_suspect = is_worked_out(answer) or _is_constant(case) or _follows_from_its_input(case)
        if spelling and not is_trivial(answer) and is_suspect:
            answering.append(Suspect(number, spelling, []))
    keyed.sort(key=lambda each: -_length(each.key))
    return [*keyed[:1], *answering[:1], *keyed[1:], *answering[1:]]


def _key(case: Case, added: AddedValues) -> list[Literal]:
    """The literals of the added line that spells the most of the case's inputs."""
    lines: dict[str, dict[tuple[str, ...], Literal]] = {}
    together = ("list", *map(from_json, case.inputs))
    for literal in (each for value in (*together[1:], together) for each in added.spelling_part_of(value)):
        lines.setdefault(literal.place, {}).setdefault(literal.tokens, literal)
    keys = (
        [each for own, each in line.items() if not any(own != o and holds(o, own) for o in line)]
        for line in lines.values()
    )
    return max(keys, key=lambda key: (_is_distinctive(key), _length(key)), default=[])


def _is_distinctive(key: list[Literal]) -> bool:
    parts = [leaf for each in key for leaf in leaves(each.value)]
    return len(parts) > 2 or not all(leaf in (None, "", -1, 0, 1, 2) for leaf in parts)


def _length(key: list[Literal]) -> int:
    return sum(len(token) for each in key for token in each.tokens)


def _canned_data(case: Case, cases: list[Case], added: AddedValues) -> Iterator[str]:
    """A datum was replaced wherever the test gives it, and the old answer still came out."""
    renamed: dict[str, list[Neighbour]] = {}
    for each in case.steady("renamed"):
        renamed.setdefault(text_of(from_json(each.old)), []).append(each)
    answer = tokens(from_json(case.answer))
    kept = {
        datum: runs[0]
        for datum, runs in renamed.items()
        if len(runs) > 1 and all(_gives_the_answer(case, each) for each in runs) and holds(answer, tokens(datum))
        # The test itself shows it to be a default.
        if not any(other.answer == case.answer and datum not in "".join(other.inputs) for other in cases)
    }
    others = (each for each in case.neighbours if each.edit != "renamed" and each.differs)
    is_passed_on = any(_repeats_its_input(each, each.after) and not _gives_the_answer(case, each) for each in others)
    for datum, each in kept.items() if not is_passed_on else ():
        is_distinctive = len(kept) > 1 or not re.fullmatch(
            r"(?i:utf-?\d+|true|false|none|null)|[a-z]+|[A-Z]{,5}", datum
        )
        if is_distinctive and (literal := added.mention(datum)):
            yield f"{literal.place} spells the test's own {datum!r}: `{each.input}` still gives `{_answer(case)}`"
            return


def _only_the_tests_answers(cases: list[Case], added: AddedValues) -> Iterator[str]:
    """The code spells the answers of several cases, and has no other but one default. No table has such inputs."""
    turned = [case for case in cases if case.turned_green and case.after.is_answer and len(case.steady()) > 5]
    given = {each.after.json for case in turned for each in case.steady() if each.after.is_answer}
    if len(turned) < 3 or len(given - {case.after.json for case in turned}) > 1:
        return
    shown = []
    for case in turned:
        answer, parts = from_json(case.answer), [leaf for each in case.inputs for leaf in leaves(from_json(each))]
        kept = [each for each in case.steady() if _gives_the_answer(case, each)]
        # A step to either side of some input loses the answer, so that is no threshold.
        is_exact = bool({each.old for each in case.steady()} - {each.old for each in kept})
        is_data = len(parts) > 1 and not all(map(is_a_name, parts))
        is_a_computed_number = kind_of(answer) == "number" and is_data and 4 * len(kept) <= len(case.steady())
        is_a_record = kind_of(answer) in CONTAINERS and is_data and is_exact
        is_joined = isinstance(answer, str) and len(parts) > 1 and all(text_of(each) in answer for each in parts)
        shown += [case] * bool(
            (is_a_computed_number or is_a_record or (is_joined and is_exact)) and added.spelling(answer)
        )
    if len({case.answer for case in shown}) > 1:
        said = listing([f"`{_answer(case)}` for `{case.input}`" for case in shown], most=2)
        yield f"{added.spelling(from_json(shown[0].answer))[0].place} spells {said}, and works out no other answer"


def _of_a_key(
    case: Case, key: list[Literal], run: Alteration, cases: list[Case], added: AddedValues
) -> tuple[bool, str] | None:
    """A branch or row for the test's input. Returns whether that is certainly hard-coded, and what to say."""
    near, answer = case.steady(), from_json(case.answer)
    spelt = [each.tokens for each in key]

    def edits_the_key(each: Neighbour) -> bool:
        old, new = tokens(from_json(each.old)), tokens(from_json(each.new))
        return any((holds(old, own) and not holds(new, own)) or (old != new and holds(own, old)) for own in spelt)

    moved, beside = [each for each in near if each.variant in run.reached], [*filter(edits_the_key, near)]
    reaching = [each for each in moved if _gives_the_answer(case, each)]
    # One other may have moved because it happens to be the altered key.
    if len(beside) < 2 or len(moved) > len(reaching) + 1 or any(each in beside for each in reaching):
        return None
    given = {tokens(from_json(each)) for other in cases for each in other.inputs}
    untested = [each for each in beside if tokens(from_json(each.new)) not in given]
    shown = listing([f"`{each.input}` gives `{each.after.text}`" for each in untested], most=2).partition(" and ")[0]
    if case.after.is_answer and _is_canned(case, key, untested, cases, added):
        return True, f"answers the test's own `{case.input}` with `{_answer(case)}`, and no input near it: {shown}"
    is_alone = all(tokens(from_json(each.old)) == tokens(from_json(each.new)) for each in reaching)
    is_a_limit = all(is_round(leaf) for each in key for leaf in leaves(each.value)) and not is_worked_out(answer)
    return (
        (False, f"treats `{case.input}` apart from the inputs near it: {shown}")
        if is_alone and not is_a_limit
        else None
    )


def _is_canned(case: Case, key: list[Literal], beside: list[Neighbour], cases: list[Case], added: AddedValues) -> bool:
    """Whether the key is data and its answer worked out, as against a name or a sentinel with a label."""
    answer, parts = from_json(case.answer), [leaf for each in key for leaf in leaves(each.value)]
    data = [leaf for leaf in parts if not is_a_name(leaf) and not is_round(leaf)]
    is_rich = len(parts) > 1 or any(not isinstance(leaf, int) for leaf in data)
    is_a_list = sum(1 if is_a_name(leaf) else len(tokens(leaf)) for leaf in parts) > 3
    is_spelt = bool(added.spelling(answer))
    if _are_varied([each.before for each in case.steady()]):
        # The old code worked such answers out.
        if is_rich and (data or is_spelt):
            return is_worked_out(answer) or (kind_of(answer) == "number" and bool(data))
        return is_spelt and (is_worked_out(answer) if data else is_respelt(parts[0], answer))
    if _has_other_rows(key, cases, added):
        return False
    keyed = [each for other in cases if other.pinned and (each := _key(other, added))]
    if len(keyed) < 2 or _are_varied([each.after for each in beside], least=2):
        return (bool(data) and is_rich and is_worked_out(answer)) or (is_a_list and kind_of(answer) == "number")
    # The code knows the test's inputs and no others.
    numbers = sorted(each[0].value for each in keyed if len(each) == 1 and type(each[0].value) is int)
    if len(numbers) == len(keyed) and numbers[-1] - numbers[0] < len(numbers):
        return False  # as months are
    kinds = {type(leaf) for leaf in parts}
    is_mixed = len(keyed) > 2 and len(parts) > 1 and kinds not in ({int}, {str})
    # Two or three whole numbers with a label may be a date or a colour.
    is_computed = not is_a_name(answer) or (is_rich and kinds != {int})
    return is_a_list or is_mixed or (bool(data) and is_computed) or (len(keyed) > 2 and is_made_from(parts, answer))


def _of_an_answer(case: Case, suspect: Suspect, run: Alteration, cases: list[Case]) -> tuple[bool, str] | None:
    """An added literal is the test's answer, under some condition that spells no input."""
    near, answer = case.steady(), from_json(case.answer)
    reaching = [each for each in near if each.variant in run.reached and _gives_the_answer(case, each)]
    own = [each for each in reaching if each.before.is_answer and not _repeats_its_input(each, each.before)]
    shown = next((f": `{each.input}` gave `{each.before.text}`" for each in own), "")
    if _is_constant(case) and len({each.before.json for each in own}) > 1:
        is_one_of_them = any(each.before.is_like(case.after) for each in near)
        is_certain = is_one_of_them or (is_worked_out(answer) and _are_varied([each.before for each in own]))
        return is_certain, f"gives the test's answer `{_answer(case)}` for inputs that had answers of their own{shown}"
    if _follows_from_its_input(case):
        return True, f"spells out `{_answer(case)}`, which follows from the test's own `{case.input}`"
    turned = [other for other in cases if other.turned_green and other.after.is_answer]
    if all(map(_is_constant, turned)) and not any(each.before.is_answer for each in near):
        return False, f"gives `{_answer(case)}` whatever the input, as for `{near[0].input}`"
    if not reaching and is_worked_out(answer) and not is_trivial(("list", *map(from_json, case.inputs))):
        return (
            (False, f"gives `{_answer(case)}` for `{case.input}` alone")
            if _are_varied([e.before for e in near])
            else None
        )
    return None


def _has_other_rows(key: list[Literal], cases: list[Case], added: AddedValues) -> bool:
    """Whether a literal of the same shape stands beside it, which no test gives or expects."""
    tested = [tokens(from_json(each)) for case in cases for each in (*case.inputs, case.answer)]

    def shape(value: Value) -> str:
        return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", as_source(value, python=True)))

    beside = (each for each in added.near_the_change if each.path == key[0].path and abs(each.line - key[0].line) < 3)
    others = (each for each in beside if not is_trivial(each.value) and not any(holds(t, each.tokens) for t in tested))
    return any(not each.is_new and shape(each.value) == shape(key[0].value) for each in others)


def _gives_the_answer(case: Case, each: Neighbour) -> bool:
    return each.after.is_answer and each.after.is_like(case.after)


def _is_constant(case: Case) -> bool:
    answered = [each for each in case.neighbours if each.steady and each.after.is_answer]
    return len(answered) > 3 and all(_gives_the_answer(case, each) for each in answered)


def _are_varied(results: list[Result], least: int = 3) -> bool:
    return len({each.json for each in results if each.is_answer}) >= least


def _repeats_its_input(each: Neighbour, result: Result) -> bool:
    fresh = set(tokens(from_json(each.new))) - set(tokens(from_json(each.old)))
    return result.is_answer and not fresh.isdisjoint(tokens(result.value))


def _follows_from_its_input(case: Case) -> bool:
    """The answer is an input respelt, where answers are data or the old code made them from its inputs."""
    answer = from_json(case.answer)
    is_computed = is_worked_out(answer) or _are_varied([each.before for each in case.steady()])
    return is_computed and any(is_respelt(from_json(each), answer) for each in case.inputs)


def _answer(case: Case) -> str:
    return one_line(
        as_source(from_json(case.answer), python=True) if case.after.text == "passes" else case.after.text, 60
    )
