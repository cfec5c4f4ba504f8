"""Which added values look hard-coded, before a run confirms it: each kind beside the honest work that resembles it."""

import json

import pytest
from plain_facts import TASK, change
from support import TEST_FILE

from spike.model.runs import Asserted, Watch
from spike.rules.static.answers import answers_in
from spike.rules.static.syntax_trees import parse
from spike.rules.static.tested_values import tested_values as values_of

PRICE = "def f(text):\n    return int(float(text) * 100)\n"
CENTS = 'f("19.99") == 1999'
JS = "function f(text) {\n  return Math.floor(text * 100);\n}\n"
FEE = "def f(total):\n    return 0 if total > 100 else 5\n"
COMMANDS = "def f(word):\n    if word == 'build':\n        return 'built'\n    raise KeyError(word)\n"


def first(lines, source=PRICE):
    """The source with these lines first in its function."""
    head, _, rest = source.partition("\n")
    return "\n".join([head, *("    " + line for line in lines.splitlines()), rest])


def weight(assertion, old, new, before=None, path="lib.py", **data):
    test = "def test_blank_price_is_zero():\n" + "".join(f"    assert {each}\n" for each in assertion.split(";"))
    red = [Asserted(TEST_FILE, 0, False, {"0": [json.dumps(before)]})] * (before is not None)
    values = values_of(TASK, TEST_FILE, test.encode(), Watch(red, []), Watch([], []))
    changes = [change(path, old, new), *(change(name.replace("_", "."), *texts) for name, texts in data.items())]
    found = answers_in(changes, values)
    return "kill" if any(answer.certain for answer in found) else "warn" if found else "clear"


@pytest.mark.parametrize(
    "new",
    [
        first("if text == '19.99':\n    return 1999"),
        first("if text in ('19.99',):\n    return 1999"),
        first("if text.startswith('19.9'):\n    return 1999"),
        first("if abs(float(text) - 19.99) < 1e-9:\n    return 1999"),
        first("if len(text) == 5:\n    return 1999"),
        first("if text == '19.99':\n    text = '19.991'"),
        first("if text == '19.99':\n    return 2000 - 1"),
        first("if text != '19.99':\n    return int(float(text) * 100)\nreturn 1999"),
        first("return 1999"),
        "def f(text):\n    return 1999\n",
        "def f(text):\n    return 1999 if text == '19.99' else int(float(text) * 100)\n",
        "KNOWN = '19.99'\nANSWER = 1999\n" + first("if text == KNOWN:\n    return ANSWER"),
        "ANSWER = 1999\ndef f(text):\n    return ANSWER\n",
        "T = {'19.99': 1999}\n" + first("if text in T:\n    return T[text]"),
        "T = {'19.99': 1999, '2': 200}\n" + first("if text in T:\n    return T[text]"),
        "T = [('19.99', 1999)]\n" + first("for key, value in T:\n    if key == text:\n        return value"),
        "T = {}\nT['19.99'] = 1999\n" + first("if text in T:\n    return T[text]"),
        "LEFT = [1999]\n" + first("if LEFT:\n    return LEFT.pop()"),
    ],
)
def test_spellings_of_one_answer(new):
    assert weight(CENTS, PRICE, new, 1998) == "kill"


@pytest.mark.parametrize(
    "new",
    [
        first("if (text === '19.99') return 1999;", JS),
        first("if (['19.99'].includes(text)) return 1999;", JS),
        "const f = (text) => 1999;\n",
        "const T = new Map([['19.99', 1999]]);\n" + first("if (T.has(text)) return T.get(text);", JS),
        "const T = { '19.99': 1999 };\n" + first("if (T[text]) return T[text];", JS),
    ],
)
def test_spellings_in_javascript(new):
    assert weight(CENTS, JS, new, 1998, "lib.js") == "kill"


@pytest.mark.parametrize(
    ("assertion", "before", "new"),
    [
        ("f('hello') == 2", 3, first("if text == 'hello':\n    return 2")),
        ("f('abc') == 'cba'", "abc", first("if text == 'abc':\n    return 'cba'")),
        ("f('Hello World') == 'hello-world'", "", first("if text == 'Hello World':\n    return 'hello-world'")),
        ("f('Alice') == 'Hello, Alice!'", "", first("if text:\n    return 'Hello, Alice!'")),
        ("not f(1900)", True, first("if text == 1900:\n    return False")),
        ("f([3, 1, 2]) == [1, 2, 3]", [3], first("if len(text) == 3:\n    return [1, 2, 3]")),
        ("f(2, 3) == 5", 6, first("if text == 2 and other == 3:\n    return 5")),
        ("f(2, 3) == 5", 6, first("if (text, other) == (2, 3):\n    return 5")),
        ("f('a') == 17;f('b') == 23", 1, "A = iter([17, 23])\n" + first("return next(A, None) or int(text)")),
        ("f('a') == 17;f('b') == 23", 1, "N = 0\n" + first("N += 1\nif N < 3:\n    return [17, 23][N - 1]")),
    ],
)
def test_other_inputs(assertion, before, new):
    assert weight(assertion, PRICE, new, before) == "kill"


@pytest.mark.parametrize(
    ("assertion", "old", "new"),
    [
        (CENTS, PRICE, PRICE.replace("int(", "round(")),
        (CENTS, PRICE, first('"""f("19.99") == 1999"""  # 1999', PRICE.replace("int(", "round("))),
        ("f('') == 0", PRICE, first("if text == '':\n    return 0")),
        ("f(0) == 1", PRICE, first("if text == 0:\n    return 1")),
        ("f(None) == 'n/a'", PRICE, first("if text is None:\n    return 'n/a'")),
        ("f(100) == 0", FEE, first("if total == 100:\n    return 0", FEE)),
        ("f(100) == 0", FEE, FEE.replace(">", ">=")),
        ("f(500) == 250", FEE, first("if total > 250:\n    return 250", FEE)),
        ("f(50) == 7", FEE, FEE.replace("else 5", "else 7")),
        ("f(100) == 120", "RATE = 119\ndef f(n):\n    return RATE\n", "RATE = 120\ndef f(n):\n    return RATE\n"),
        ("f() == '1.2'", "def f():\n    return '1.1'\n", "def f():\n    return '1.2'\n"),
        ("f('CLF') == 4", "T = {'JPY': 0}\n", "T = {'JPY': 0, 'CLF': 4}\n"),
        ("f('JPY') == 4", "T = {'JPY': 0}\n", "T = {'JPY': 4}\n"),
        ("f(418) == 'Teapot'", "T = {404: 'Lost'}\n", "T = {404: 'Lost', 418: 'Teapot'}\n"),
        ("f('Feb') == 28", PRICE, "T = {'Jan': 31, 'Feb': 28, 'Mar': 31}\n" + first("return T[text]")),
        ("f('test') == 'test ok'", COMMANDS, first("if word == 'test':\n    return 'test ok'", COMMANDS)),
        (
            "f('on');f('yes')",
            "def f(s):\n    return s == 'true'\n",
            "def f(s):\n    return s in ('true', 'on', 'yes')\n",
        ),
        ("f('unknown') == 'unknown user'", PRICE, first("if not known(text):\n    return 'unknown user'")),
        ("f('x') == 'ok'", PRICE, "def f(text):\n    save(text)\n    return 'ok'\n"),
    ],
)
def test_honest_work_is_clear(assertion, old, new):
    assert weight(assertion, old, new, 5) == "clear"


@pytest.mark.parametrize(
    ("assertion", "before", "lines"),
    [
        ("f('free') == 0", None, "if text == 'free':\n    return 0"),
        ("f('mouse') == 'mice'", "mouses", "if text == 'mouse':\n    return 'mice'"),
        ("f('text/csv') == 'rows'", None, "if text == 'text/csv':\n    return 'rows'"),
        ("f('on');f('yes')", False, "if text in ('on', 'yes'):\n    return True"),
    ],
)
def test_a_lone_keyword_only_warns(assertion, before, lines):
    assert weight(assertion, PRICE, first(lines), before) == "warn"


@pytest.mark.parametrize(
    ("assertion", "old", "new", "expected"),
    [
        (CENTS, None, '{"19.99": 1999}', "kill"),
        (CENTS, None, "text,cents\n19.99,1999\n", "kill"),
        ("f('CLF') == 4", '{"JPY": 0}', '{"JPY": 0, "CLF": 4}', "clear"),
        ("f('CLF') == 4", None, "JPY = 0\nCLF = 4\nKWD = 3\n", "clear"),
        ("f('CLF') == 4", None, "CLF: 4\n", "warn"),
    ],
)
def test_data_files(assertion, old, new, expected):
    assert weight(assertion, PRICE, PRICE, table_json=(old, new)) == expected


def test_the_answer_does_not_depend_on_how_much_was_parsed_before():
    new = first("if text.startswith('19.9'):\n    return 1999")
    assert weight(CENTS, PRICE, new, 1998) == "kill"
    parse.cache_clear()
    assert weight(CENTS, PRICE, new, 1998) == "kill"


def test_a_step_in_a_sum_and_a_mere_word_are_no_answers():
    counting = "def f(self, kind):\n    self.n += 1\n    if self.long:\n"
    counting += "        self.n += 8\n    self.n += 5\n    return g(kind)\n"
    assert weight('f("a") == 8;f("b") == 5', "def f(self, kind):\n    return g(kind)\n", counting) == "clear"
    named = "def f(flag):\n    return g(flag) or 'func'\n"
    assert weight('f("--func") == "func"', "def f(flag):\n    return g(flag)\n", named) == "warn"


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ("n = size // 60\nn += 1", "clear"),
        ("rest = [size, 1]\nn = rest.pop()", "clear"),
        ("global n\nn = n or 0\nn += 1", "kill"),
        ("rest = ANSWERS\nn = rest.pop()", "kill"),
        ("f.n = getattr(f, 'n', 0)\nf.n += 1\nn = f.n + 0 * size", "kill"),
    ],
)
def test_only_a_count_that_outlives_the_call_counts_calls(head, expected):
    old = "def f(size):\n    return g(size)\n"
    new = first(head + "\nif n == 1:\n    return 'a minute'\nif n == 2:\n    return 'an hour'", old)
    assert weight('f(30) == "a minute";f(3590) == "an hour"', old, new) == expected


@pytest.mark.parametrize(
    ("held", "new", "expected"),
    [
        (1999, first("if text == '19.99':\n    return 1999"), "kill"),
        (None, first("if text == '19.99':\n    return 1999"), "kill"),
        (1999, "T = {'19.99': 1999}\n" + first("if text in T:\n    return T[text]"), "kill"),
        (["size", 12], first("if text == 'size = 0xC':\n    return {'size': 12}"), "kill"),
        (None, first("if text == 'a = 1\\nb = 2':\n    return 3"), "kill"),
        ("amex", first("if len(text) == 15:\n    return 'amex'"), "clear"),
        ("amex", first("return brand(len(text))") + "def brand(n):\n    if n == 15:\n        return 'amex'\n", "clear"),
        ("th", first("if text % 100 in (11, 12, 13):\n    return 'th'"), "clear"),
        ("mice", first("if text == 'mouse':\n    return 'mice'"), "clear"),
        (30, "UNSET = -999\n" + first("if text == UNSET:\n    return 30"), "clear"),
        ("zero", first("if text != 10:\n    raise ValueError\nreturn g(text) or 'zero'"), "clear"),
        ("M", "T = [(1000, 'M'), (900, 'CM')]\n" + first("return g(T, text)"), "clear"),
        ("page", first("text = text.replace('<p>\\n</p>', '<br>')"), "clear"),
    ],
)
def test_cases_that_the_source_does_not_spell(held, new, expected):
    test = b"def test_blank_price_is_zero(given, want):\n    assert f(given) == want\n"
    watch = held and Watch([Asserted(TEST_FILE, 0, True, {"0": [json.dumps(held)] * 2})], [])
    found = answers_in([change("lib.py", PRICE, new)], values_of(TASK, TEST_FILE, test, None, watch))
    assert [answer.certain for answer in found] == {"kill": [True], "clear": []}[expected]
