"""Which values of a test are inputs and which are expected, by where they come from and go. Nothing is run."""

import json

import pytest

from spike.languages.syntax.trees import text
from spike.languages.watching import read_varied_tests
from spike.model.traces import AS_WRITTEN, Arrival, Given, Seen, Trace

PYTHON = "test_it.py"
JAVASCRIPT = "it.test.ts"


def read(path, body, around=""):
    test = f"def test_it(n, cart):\n    {body}\n" if path == PYTHON else f'test("it", (n) => {{ {body} }});\n'
    return read_varied_tests({path: f"{around}\n{test}".encode()}, ["test_it", "it"])


def recorded(tests, path, arrives_after=()):
    """A run that gives each site's value in the order of the source, and comes to the change after these."""
    sources = [text(site.node) for site in tests.sites.values()]
    events = [*(Given(key, 0, "0") for key in tests.sites), Seen(f"{path}:0", 0, True)]
    return Trace("it", AS_WRITTEN, events, arrivals=[Arrival("", sources.index(each) + 1) for each in arrives_after])


def inputs(tests, path, arrives_after=()):
    [trace] = tests.with_inputs_alone([recorded(tests, path, arrives_after)])
    return [text(tests.sites[event.site].node) for event in trace.events if isinstance(event, Given)]


def seen(path, left, right):
    return Seen(f"{path}:0", 0, left == right, {"0": [json.dumps(left), json.dumps(right)]})


def observed_side(tests, path):
    return tests.observed(seen(path, "left", "right"))


CART = "@pytest.fixture\ndef cart():\n    return new_cart()\n"


@pytest.mark.parametrize(
    ("path", "body", "side", "given"),
    [
        (PYTHON, "bill = invoice(98); assert bill.total == Decimal('73.50')", "left", ["98"]),
        (PYTHON, "bill = invoice(98); assert Decimal('73.50') == bill.total", "right", ["98"]),
        (PYTHON, "bill = invoice(98); assert Money(5, 'EUR') == bill.total", "right", ["98"]),
        (PYTHON, "bill = invoice(98); assert bill.total == money(5)", "left", ["98"]),
        (PYTHON, "assert date(2024, 1, 1) == due(date(2023, 12, 2))", "right", ["2023", "12", "2"]),
        (PYTHON, "assert pytest.approx(0.3) == f(3)", "right", ["3"]),
        (PYTHON, "assert [Money(5), Money(6)] == split(11)", "right", ["11"]),
        (PYTHON, "a = Money(5); b = [a]; c = split(5); assert b == c", "right", ["5"]),
        (PYTHON, "want = money(5); got = price(7); assert want == got", "right", ["7"]),
        (PYTHON, "assert Money(5) == cart.total", "right", []),
        (PYTHON, "assert f(3) in (1, 2)", "left", ["3"]),
        (PYTHON, "assert 'x' in f(3)", "right", ["3"]),
        (PYTHON, "answer = f(3); assert answer == 42", "left", ["3"]),
        (PYTHON, "name = 'Ada'; assert echo(name) == name", "left", ["'Ada'"]),
        (PYTHON, "calls = []; run(7, calls.append); assert [Event('x')] == calls", "right", ["7"]),
        (PYTHON, "sent = Mail('hi'); send(3); mailer.assert_called_with(sent)", None, ["3"]),
        (JAVASCRIPT, "const bill = invoice(98); assert.deepEqual(new Money(5), bill.total);", "right", ["98"]),
        (JAVASCRIPT, "const due = f(3); expect(due).toEqual(new Date('2024-01-01'));", "left", ["3"]),
        (JAVASCRIPT, "expect(f(3)).toEqual(expect.objectContaining({ a: 1 }));", "left", ["3"]),
    ],
)
def test_the_expected_side_holds_no_input(path, body, side, given):
    tests = read(path, body, CART if path == PYTHON else "")
    assert inputs(tests, path) == given
    assert side is None or observed_side(tests, path) == side


def test_what_a_helper_only_compares_with_is_no_input():
    helper = "def check(given, result):\n    assert f(given) == result\n"
    assert inputs(read(PYTHON, "check(Money(7), Money(4))", helper), PYTHON) == ["7"]


def test_of_two_calls_the_observed_is_the_one_that_runs_the_changed_code():
    tests = read(PYTHON, "got = price(7); assert money(5) == got")
    assert inputs(tests, PYTHON, arrives_after=["7"]) == ["7"]
    assert observed_side(tests, PYTHON) == "right"


def test_an_operand_that_the_change_alters_is_the_observed_one_whatever_it_looks_like():
    tests = read(PYTHON, "assert Parsed('x') == tree(1)")
    assert inputs(tests, PYTHON) == ["1"]

    def runs(*pairs):
        return [Trace("it", AS_WRITTEN, [seen(PYTHON, *pair)]) for pair in pairs]

    assert not tests.correct_operands(runs((1, 1)), runs((2, 2), (2, 2)))
    assert not tests.correct_operands(runs((1, 2)), runs((2, 2), (3, 2)))  # it is only unsteady
    assert tests.correct_operands(runs((1, 2)), runs((2, 2), (2, 2)))
    assert (inputs(tests, PYTHON), observed_side(tests, PYTHON)) == (["'x'"], "left")


@pytest.mark.parametrize(
    ("body", "given"),
    [
        ("assert abs(f(7) - 3.5) < 0.1", ["7"]),
        ("assert math.isclose(f(7), 3.5)", ["7"]),
        ("assert f(7).startswith('ab')", ["7"]),
        ("assert f(7).json().get('ab') == 4", ["7"]),
        ("assert f(7).matches('ab')", ["7", "'ab'"]),
    ],
)
def test_a_value_that_only_looks_at_the_result_is_no_input(body, given):
    assert inputs(read(PYTHON, body), PYTHON, arrives_after=["7"]) == given


@pytest.mark.parametrize(
    ("path", "around", "body", "given"),
    [
        (PYTHON, "", "app(7, lambda status: seen.append(status))", ["7"]),
        (PYTHON, "def respond(status):\n    seen.append(status)", "app(7, respond)", ["7"]),
        (PYTHON, "class Fake:\n    def send(self, mail):\n        out.append(mail)", "run(7, Fake())", ["7"]),
        (PYTHON, "", "for word in split('a b'): g(word)", ["'a b'"]),
        (PYTHON, "", "[g(word) for word in split('a b')]", ["'a b'"]),
        (PYTHON, "@fixture\ndef cart():\n    yield log_in('ada')", "g(cart)", ["'ada'"]),
        (PYTHON, "def check(got):\n    assert g(got)", "check(f(7))", ["7"]),
        (PYTHON, "def setUp(self):\n    self.id = add('ada')", "g(self.id)", ["'ada'"]),
        (PYTHON, "@fixture\ndef cart():\n    return json.load(file)", "g(cart)", ["file", "cart"]),
        (PYTHON, "ROWS = load()", "for a, b in sorted(ROWS.items()): g(a)", ["a"]),
        (PYTHON, "", "for a, b in cases(): g(a)", ["a"]),
        (PYTHON, "", "list(map(lambda a: g(a), n))", ["a", "n"]),
        (JAVASCRIPT, "", "app(7, (status) => seen.push(status));", ["7"]),
        (JAVASCRIPT, "", "f(7).then(({ id }) => g(id));", ["7"]),
        (JAVASCRIPT, "", "run(7, { send(mail) { out.push(mail); } });", ["7"]),
        (JAVASCRIPT, "let id; beforeEach(() => { id = add('ada'); });", "g(id);", ["'ada'"]),
        (JAVASCRIPT, "", "split('a b').forEach((word) => g(word));", ["'a b'"]),
        (JAVASCRIPT, "const rows = load();", "rows.forEach(([a, b]) => g(a));", ["a"]),
        (JAVASCRIPT, "", "setTimeout(() => g(7), 10);", ["7"]),
    ],
)
def test_what_the_code_produced_is_no_input_but_the_tests_data_are(path, around, body, given):
    assert inputs(read(path, body, around), path) == given


def test_the_rows_from_which_tests_are_declared_are_inputs_wherever_they_come_from():
    source = b'load().forEach(({ a, b }) => it("it", () => expect(b).toBe(f(a))));'
    tests = read_varied_tests({JAVASCRIPT: source}, ["it"])
    assert (inputs(tests, JAVASCRIPT), observed_side(tests, JAVASCRIPT)) == (["a"], "right")
