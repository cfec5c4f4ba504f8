"""Comparing runs of the same tests on two trees, assertion by assertion."""

import json
from collections.abc import Collection, Iterable, Mapping

from spike.checks.nearby.record import NOT_GIVEN, Case, Edit, Neighbour, Result
from spike.checks.nearby.sites import Site
from spike.model.frozen import frozen
from spike.model.text import code_line
from spike.model.traces import AS_WRITTEN, Error, Given, Seen, Trace, Variant
from spike.model.values import Value, as_source

_LONGEST_RESULT = 200
_NOT_REACHED = Result("is not reached", '["repr", "is not reached"]')
_ENDS_WELL = Result("raises nothing", '["repr", "raises nothing"]')


class Tests:
    """The source of some tests. An assertion's `key` is None for the end of its test."""

    sites: Mapping[str, Site]

    def result(self, seen: Seen) -> Result:
        raise NotImplementedError

    def call(self, key: str | None, inputs: list[Given]) -> str:
        """A line that shows what was asked of the code."""
        raise NotImplementedError

    def code(self, test: str, key: str | None, inputs: list[Given], result: Result) -> str:
        """A test that gives these inputs."""
        raise NotImplementedError

    def answer(self, seen: Seen) -> str:
        """What the assertion expects, given a run in which it held."""
        return self.result(seen).json


@frozen
class Check:
    """One run of an assertion, with the inputs since the assertion before. `seen` is None for the end of a test."""

    test: str
    seen: Seen | None
    inputs: list[Given]
    earlier: list[Given]

    @property
    def key(self) -> str | None:
        return self.seen.assertion if self.seen else None


@frozen
class Planned:
    variant: Variant
    edit: Edit
    old: str
    new: str
    group: list[Given]  # the inputs among which it was made


def answered(value: Value, python: bool) -> Result:
    return Result(code_line(as_source(value, python), _LONGEST_RESULT), json.dumps(value))


def refused(error: Error) -> Result:
    said = f"raises {error.name}: {error.message}".removesuffix(": ") if error.name else error.message
    return Result(code_line(said, _LONGEST_RESULT), error=error.name, place=error.place)


def checks_in(trace: Trace) -> list[Check]:
    found, group, earlier, is_open = [], list[Given](), list[Given](), False
    for event in trace.events:
        if isinstance(event, Seen):
            found.append(Check(trace.test, event, group, earlier))
        else:
            earlier, group = (earlier, [*group, event]) if is_open else (earlier + group, [event])
        is_open = isinstance(event, Given)
    return [*found, Check(trace.test, None, group, earlier)] if is_open else found


class Runs:
    """The traces of one tree. A variant that ran twice has two."""

    def __init__(self, tests: Tests, traces: Iterable[Trace]) -> None:
        self._tests, self._traces = tests, dict[tuple[str, int], list[tuple[Trace, dict[object, Seen]]]]()
        for trace in traces:
            seen: dict[object, Seen] = {(e.assertion, e.turn): e for e in trace.events if isinstance(e, Seen)}
            self._traces.setdefault((trace.test, trace.variant), []).append((trace, seen))

    def results(self, check: Check, variant: int = AS_WRITTEN) -> list[Result]:
        found = []
        for trace, seen in self._traces.get((check.test, variant), ()):
            if own := check.seen and seen.get((check.seen.assertion, check.seen.turn)):
                found.append(self._tests.result(own))
            elif variant != AS_WRITTEN and not any(isinstance(event, Given) for event in trace.events):
                found.append(NOT_GIVEN)
            else:
                found.append(refused(trace.error) if trace.error else _NOT_REACHED if check.seen else _ENDS_WELL)
        return found

    def moved(self, check: Check, variant: int, result: Result) -> bool:
        return any(not each.is_like(result) for each in self.results(check, variant))


def compare(
    tests: Tests, checks: list[Check], plan: list[Planned], before: Runs, after: Runs, pinned: Collection[str]
) -> list[tuple[Check, Case]]:
    """A variant counts for the assertions that it feeds, and for later ones whose result it moves."""
    cases, by_test = [], dict[str, list[Planned]]()
    for planned in plan:
        by_test.setdefault(planned.variant.test, []).append(planned)
    for check in (check for check in checks if check.test in by_test):
        old, new = before.results(check), after.results(check)
        if not (old and new) or (check.seen is not None and new[0] is _NOT_REACHED):
            continue
        neighbours = []
        for planned in by_test[check.test]:
            number, is_fed = planned.variant.number, planned.group is check.inputs
            was, now = before.results(check, number), after.results(check, number)
            if (
                not (was and now)
                or now[0] == NOT_GIVEN
                or not (is_fed or _moves(planned, check, (old[0], was[0]), (new[0], now[0])))
            ):
                continue
            inputs, steady = [*check.inputs, *planned.variant.inputs], _is_steady(new) and _is_steady(now)
            shown = tests.call(check.key, inputs)
            code = tests.code(check.test, check.key, inputs, now[0]) if steady and not was[0].is_like(now[0]) else ""
            edit = planned.edit, planned.old, planned.new
            neighbours.append(Neighbour(number, *edit, shown, was[0], now[0], steady, code))
        if neighbours:
            given = [each.value for each in check.inputs if not tests.sites[each.site].is_set_up]
            answer = tests.answer(check.seen) if check.seen else "null"
            own = tests.call(check.key, check.inputs), given, answer, old[0], new[0], neighbours
            cases.append((check, Case(check.test, check.test in pinned, *own)))
    return cases


def _moves(planned: Planned, check: Check, *pairs: tuple[Result, Result]) -> bool:
    """An assertion that the run never came to says nothing of its own."""
    is_later = planned.group[0] in check.earlier and all(varied.is_answer for _, varied in pairs[1:])
    return is_later and any(not varied.is_like(usual) and varied is not _NOT_REACHED for usual, varied in pairs)


def _is_steady(results: list[Result]) -> bool:
    return all(each.is_like(results[0]) for each in results)
