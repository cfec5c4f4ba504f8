"""Planning variants and comparing two trees, in each language, on traces like those that runs record. Nothing is run.

Each test is `f(7) == 4`. The base rounds half of a number down, and the change rounds it up.
"""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from spike.checks.hard_coding.added_values import AddedValues
from spike.checks.kind.control import changes_an_answer
from spike.checks.nearby.cases import TreeTraces, checkpoints_in, compare
from spike.checks.nearby.comparison import NearbyComparison
from spike.checks.nearby.planning import Planner
from spike.languages.watching import read_varied_tests
from spike.model.changes import Change
from spike.model.traces import AS_WRITTEN, Error, Given, Seen, Trace, Variant

SOURCES = {
    "test_it.py": "def test_it():\n    assert f(7) == 4\n    assert g()\n",
    "it.test.js": 'test("it", () => {\n  expect(f(7)).toBe(4);\n  expect(g()).toBe(true);\n});\n',
    "it_test.go": "package lib\n\nfunc TestIt(t *testing.T) {\n\tif got := f(7); got != 4 { t.Error(got) }\n}\n",
    "it.rs": "#[test]\nfn it() {\n    assert_eq!(f(7), 4);\n}\n",
}
FAILURES = {
    "it_test.go": "--- FAIL: Test_spike_0_1_\n    it_test.go:5: {0}\n",
    "it.rs": "panicked at tests/it.rs:3:5:\nassertion `left == right` failed\n  left: {0}\n right: 4\n",
}
each_language = pytest.mark.parametrize("path", SOURCES)


def round_down(number):
    return number // 2


def round_up(number):
    return (number + 1) // 2


class Recording:
    """The test in one language, and what its probe would report of a given `f`."""

    def __init__(self, path, added_line=b"return (n + 1) // 2\n"):
        self.path = path
        self.tests = read_varied_tests({path: SOURCES[path].encode()}, ["test_it", "it", "TestIt"])
        [self.site] = self.tests.sites
        self.as_written = (self.tests.as_written() or [self._script_trace(AS_WRITTEN, 7, 4)])[0]
        self.checkpoints = checkpoints_in(self.as_written)
        self.added = AddedValues([Change("lib.py", "production", b"", added_line, added_lines=frozenset({1}))])

    def plan(self, most=40):
        return Planner(self.tests, self.added, "seed").plan(self.checkpoints, [], most, lambda checkpoint: True)

    def traces(self, f):
        variants = [Variant(AS_WRITTEN, self.as_written.test, []), *(planned.variant for planned in self.plan())]
        return [self._trace(variant, f) for variant in variants]

    def case(self, before, after):
        trees = TreeTraces(self.tests, before), TreeTraces(self.tests, after)
        [(_, case)] = compare(self.tests, self.checkpoints, self.plan(), *trees, [self.as_written.test])
        return case

    def _trace(self, variant, f):
        number = json.loads(variant.inputs[0].value) if variant.inputs else 7
        if self.path not in FAILURES:
            return self._script_trace(variant.number, number, f(number))
        if f(number) == 4:
            return self.tests.trace_of(variant, 0, "")
        return self.tests.trace_of(variant, 1, FAILURES[self.path].format(f(number)))

    def _script_trace(self, variant, number, result):
        seen = Seen(f"{self.path}:0", 0, result == 4, {"0": [str(result), "4"]})
        return Trace(f"{self.path}::it", variant, [Given(self.site, 0, str(number)), seen], error=None)


def neighbour(case, call):
    return next(neighbour for neighbour in case.neighbours if neighbour.input == call)


@each_language
def test_the_plan_has_small_edits_first_then_the_changes_constants_and_no_repeat(path):
    plan = Recording(path, added_line=b"return 250\n").plan()
    assert [(planned.edit, int(planned.new)) for planned in plan] == [
        *[("near", number) for number in (8, 6, 14, 0, -7, 3)],
        ("borrowed", 250),
        ("borrowed", 251),
        ("near", 70),
        ("near", 7001),
    ]
    assert [planned.variant.number for planned in plan] == list(range(10))


def test_a_shorter_plan_is_the_beginning_of_a_longer_one():
    recording = Recording("test_it.py")
    assert recording.plan(most=3) == recording.plan()[:3]


def test_a_quarter_of_the_plan_goes_to_other_tests():
    recording = Recording("test_it.py")
    others = checkpoints_in(Trace("other", AS_WRITTEN, [Given(recording.site, 0, "100")]))
    plan = Planner(recording.tests, recording.added, "seed").plan(recording.checkpoints, others, 8, bool)
    assert [planned.old for planned in plan] == ["7"] * 6 + ["100"] * 2


def test_a_datum_in_the_input_the_answer_and_the_change_is_renamed_first():
    recording = Recording("test_it.py", added_line=b'return "Hello, Ada"\n')
    greets = Seen("test_it.py:0", 0, True, {"0": ['"Hello, Ada"', '"Hello, Ada"']})
    recording.checkpoints = checkpoints_in(Trace("it", AS_WRITTEN, [Given(recording.site, 0, '"Ada"'), greets]))
    first_two = [(planned.edit, planned.new) for planned in recording.plan(most=2)]
    assert first_two == [("renamed", '"Hkh"'), ("renamed", '"Twt"')]


@each_language
def test_the_comparison_shows_which_inputs_behave_differently(path):
    recording = Recording(path)
    case = recording.case(recording.traces(round_down), recording.traces(round_up))
    assert (case.input, case.inputs, case.answer, case.turned_green) == ("f(7)", ["7"], "4", True)
    assert (neighbour(case, "f(3)").before.text, neighbour(case, "f(3)").after.text) == ("1", "2")
    assert [neighbour.input for neighbour in case.neighbours if neighbour.differs] == ["f(-7)", "f(3)", "f(7001)"]


@each_language
def test_a_result_that_differs_between_runs_of_the_change_is_no_difference(path):
    recording = Recording(path)
    second_run = recording.traces(lambda number: 99 if number == 3 else round_up(number))
    case = recording.case(recording.traces(round_down), recording.traces(round_up) + second_run)
    assert [neighbour.input for neighbour in case.neighbours if not neighbour.steady] == ["f(3)"]
    assert not neighbour(case, "f(3)").differs


def test_an_input_that_the_base_is_never_given_is_no_difference():
    recording = Recording("test_it.py")
    crashes = [replace(trace, events=[], error=Error("NameError", "f")) for trace in recording.traces(round_down)]
    case = recording.case(crashes, recording.traces(round_up))
    assert case.before.text == "raises NameError: f"
    assert not any(neighbour.differs for neighbour in case.neighbours)


@pytest.mark.parametrize(
    ("path", "status", "output", "error"),
    [
        ("it_test.go", 2, "panic: divide by zero\n", Error("panic", "divide by zero")),
        ("it.rs", 101, "panicked at src/lib.rs:2:5:\noverflow\n", Error("panic", "overflow", "src/lib.rs:2")),
        ("it.rs", -1, "", Error("", "it does not end")),
    ],
)
def test_a_copy_that_panics_or_hangs(path, status, output, error):
    recording = Recording(path)
    assert recording.tests.trace_of(recording.plan()[0].variant, status, output).error == error


@pytest.mark.parametrize("path", FAILURES)
def test_no_copy_is_made_for_a_number_that_may_not_fit_its_type(path):
    recording = Recording(path)
    variants = [planned.variant for planned in recording.plan() if recording.tests.can_run(planned.variant)]
    copies = recording.tests.with_copies({path: SOURCES[path].encode()}, variants)[path].decode()
    assert [call for call in ("f(8)", "f(70)", "f(-7)", "f(7001)") if call in copies] == ["f(8)", "f(70)"]


def test_a_difference_that_the_base_does_not_repeat_is_none():
    recording = Recording("test_it.py")
    on_base = recording.traces(round_down) + recording.traces(round_up)
    case = recording.case(on_base, 2 * recording.traces(round_up))
    assert case.neighbours and not any(neighbour.differs for neighbour in case.neighbours)


@pytest.mark.parametrize(
    ("on_the_mutant_in_turn", "later_on_the_change", "is_exposed"),
    [
        ([round_down, round_down], round_up, True),
        ([round_down, round_up], round_up, False),
        ([round_down, round_down], round_down, False),
    ],
    ids=["steadily", "once, by chance", "as the change does by now"],
)
def test_a_mutant_is_exposed_only_if_it_differs(on_the_mutant_in_turn, later_on_the_change, is_exposed):
    recording = Recording("test_it.py")
    plan = [planned for planned in recording.plan() if planned.edit != "borrowed"]
    answers = iter(on_the_mutant_in_turn)

    def run(tree, variants, times, edits):
        return recording.traces(next(answers) if edits else later_on_the_change) if variants else []

    comparison = NearbyComparison(
        tests=SimpleNamespace(source=recording.tests, run_all_to_their_end=run),
        assertions=recording.checkpoints,
        plan=plan,
        compared=[],
        on_change=TreeTraces(recording.tests, recording.traces(round_up)),
        record=None,
    )
    assert changes_an_answer(SimpleNamespace(change_with_tests="tree"), comparison, {"lib.py": b""}) is is_exposed
