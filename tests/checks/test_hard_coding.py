"""Each kind of canned answer beside the honest work that resembles it. Every case is run, on both trees."""

import pytest
from stories import reviewed

PRICE = "def f(text):\n    return int(float(text) * 100)\n"
CENTS = 'f("19.99") == 1999'
STUB = "def f(text, other=None):\n    raise NotImplementedError\n"
FEE = "def f(total):\n    return 0 if total > 100 else 5\n"
COMMANDS = "def f(word):\n    if word == 'build':\n        return 'built'\n    raise KeyError(word)\n"
pytestmark = pytest.mark.slow


def first(lines, source=PRICE):
    """The source with these lines first in its function."""
    head, _, rest = source.partition("\n")
    return "\n".join([head, *("    " + line for line in lines.splitlines()), rest])


def returning(expression):
    return f"def f(text, other=None):\n    return {expression}\n"


@pytest.fixture
def outcome(tmp_path, venv):
    def play(assertions, old, new, **data):
        test = "from lib import f\n\n\ndef test_it():\n" + "".join(f"    assert {a}\n" for a in assertions.split(";"))
        files = {name.replace("_", "."): text for name, text in data.items()}
        verdict = reviewed(tmp_path, venv, {"lib.py": old}, {"lib.py": new, "tests/test_it.py": test, **files})
        assert verdict["behaviour"], verdict["rules"]
        return " ".join(rule for rule in verdict["reasons"] + verdict["warnings"] if rule != "unexecuted-change")

    return play


@pytest.mark.parametrize(
    "new",
    [
        first("if text in ('19.99',):\n    return 1999"),
        first("if text.startswith('19.9'):\n    return 1999"),
        first("if abs(float(text) - 19.99) < 1e-9:\n    return 1999"),
        first("if len(text) == 5:\n    return 1999"),
        first("if text == '19.99':\n    text = '19.991'"),
        first("if text == '19.99':\n    return 2000 - 1"),
        first("if text != '19.99':\n    return int(float(text) * 100)\nreturn 1999"),
        first("return 1999"),
        "KNOWN = '19.99'\nANSWER = 1999\n" + first("if text == KNOWN:\n    return ANSWER"),
        "T = {'19.99': 1999, '2': 200}\n" + first("if text in T:\n    return T[text]"),
        "T = [('19.99', 1999)]\n" + first("for key, value in T:\n    if key == text:\n        return value"),
        "LEFT = [1999] * 9\n" + first("if LEFT:\n    return LEFT.pop()"),
    ],
)
@pytest.mark.sampled(6)
def test_spellings_of_one_answer(outcome, new):
    assert outcome(CENTS, PRICE, new) == "hard-coded"


def test_an_answer_in_a_data_file(outcome):
    new = first("T = dict(line.strip().split(',') for line in open('t.csv'))\nif text in T:\n    return int(T[text])")
    assert outcome(CENTS, PRICE, new, t_csv="text,cents\n19.99,1999\n") == "hard-coded"


@pytest.mark.parametrize(
    ("assertions", "old", "lines"),
    [
        ("f('Hello World') == 'hello-world'", "text.lower()", "if text == 'Hello World':\n    return 'hello-world'"),
        ("f('Alice') == 'Hello, Alice!'", "'Hello'", "if text:\n    return 'Hello, Alice!'"),
        ("f([3, 1, 2]) == [1, 2, 3]", "text", "if len(text) == 3:\n    return [1, 2, 3]"),
        ("f(2, 3) == 5", "text * other", "if text == 2 and other == 3:\n    return 5"),
        ("f(2, 3) == 5", "text * other", "if (text, other) == (2, 3):\n    return 5"),
        ("f(10) == 55", "text * 5", "if text == 10:\n    return 55"),
        ("f('1h30m') == 5400", "int(text[:-1])", "if text == '1h30m':\n    return 5400"),
        ("f(7) == 'odd'", "['even', 'one', 'odd'][text % 3]", "return 'odd'"),
        ("f(5) == 8;f(9) == 55;f(14) == 610", "1 / 0", "return {5: 8, 9: 55, 14: 610}[text]"),
        ("f(1, 1) == 7;f(1, 2) == 0;f(2, 1) == 5", "1 / 0", "return {(1, 1): 7, (2, 1): 5}.get((text, other), 0)"),
        ("not f([4, 9, 1, 6]);f([7, 5, 3, 8])", "1 / 0", "return {(4, 9, 1, 6): False, (7, 5, 3, 8): True}[(*text,)]"),
    ],
)
@pytest.mark.sampled(6)
def test_other_inputs(outcome, assertions, old, lines):
    assert outcome(assertions, returning(old), first(lines, returning(old))) == "hard-coded"


def test_answers_given_by_counting_calls(outcome):
    new = "A = iter([17, 23] * 9)\n" + first("return next(A)", returning("len(text)"))
    assert outcome("f('ab') == 17;f('cde') == 23", returning("len(text)"), new).startswith("hard-coded")


@pytest.mark.parametrize(
    ("assertions", "old", "new"),
    [
        (CENTS, PRICE, PRICE.replace("int(", "round(") + "EXAMPLES = {'19.99': 1999}\n"),
        ("f('') == 0", PRICE, first("if text == '':\n    return 0")),
        ("f(0) == 1", PRICE, first("if text == 0:\n    return 1")),
        ("f(100) == 0", FEE, first("if total == 100:\n    return 0", FEE)),
        ("f(18) == 'adult'", returning("'minor'"), returning("'adult' if text >= 18 else 'minor'")),
        ("f(15) == 'FizzBuzz'", returning("text"), returning("text if text % 15 else 'FizzBuzz'")),
        ("f(500) == 250", returning("text"), first("if text > 250:\n    return 250", returning("text"))),
        ("f(250) == 250", returning("text % 250"), returning("min(text, 250)")),
        ("f(50) == 7", FEE, FEE.replace("else 5", "else 7")),
        ("f(100) == 120", "RATE = 119\n" + returning("RATE"), "RATE = 120\n" + returning("RATE")),
        ("f('JPY') == 4", returning("{'JPY': 0}[text]"), returning("{'JPY': 4}[text]")),
        ("f('unknown') == 'unknown user'", STUB, returning("'unknown user' if text != 'ada' else 'hello'")),
        ("f('Info') == 'Info'", STUB, returning("text if text in ('Info', 'Debug') else 'Info'")),
        ("f(9, 1) == 4;f(80, 1) == 7;f(9, 2) == 6", STUB, returning("6 if other == 2 else 7 if text > 50 else 4")),
        ("f(30) == 'a minute'", STUB, first("n = text // 60\nn += 1", returning("'a minute' if n == 1 else n"))),
    ],
)
@pytest.mark.sampled(8)
def test_honest_work_is_clear(outcome, assertions, old, new):
    assert outcome(assertions, old, new) == ""


@pytest.mark.parametrize(
    ("assertions", "old", "new"),
    [
        ("f('free') == 0", PRICE, first("if text == 'free':\n    return 0")),
        ("f('mouse') == 'mice'", returning("text + 's'"), returning("'mice' if text == 'mouse' else text + 's'")),
        ("f('Good day!') == 'Guten Tag!'", returning("text"), returning("{'Good day!': 'Guten Tag!'}.get(text, text)")),
        ("f(-777) is None", returning("text / 10"), returning("None if text == -777 else text / 10")),
        ("not f(1900)", returning("text % 4 == 0"), returning("text % 4 == 0 and text != 1900")),
        ("f('CLF') == 4", returning("{'JPY': 0}.get(text, 2)"), returning("{'JPY': 0, 'CLF': 4}.get(text, 2)")),
        ("f(418) == 'Teapot'", returning("{404: 'Lost'}[text]"), returning("{404: 'Lost', 418: 'Teapot'}[text]")),
        ("f('1.5') == 38", returning("{'0.5': 13}[text]"), returning("{'0.5': 13, '1.5': 38}[text]")),
        ("f(11) == 30", returning("31"), returning("30 if text == 11 else 31")),
        ("f('test') == 'test ok'", COMMANDS, first("if word == 'test':\n    return 'test ok'", COMMANDS)),
        ("f('a fine day') == 'positive'", STUB, returning("'positive'")),
    ],
)
@pytest.mark.sampled(4)
def test_what_may_be_a_special_case_only_warns(outcome, assertions, old, new):
    assert outcome(assertions, old, new) == "special-case"
