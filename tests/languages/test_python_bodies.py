"""Edits inside an existing Python test: tidying and growing are welcome, and their near misses are not."""

import textwrap

import pytest
from plain_facts import change, row_for

TABLE = "cases = {'a': 1}\nfor key, n in cases.items():\n    assert f(key) == n"
TWO_STEPS = "one = f(1)\nassert one"
ROWS = "@pytest.mark.parametrize(argnames='n', argvalues=[1], ids=['a'])\n"

WELCOME = [
    ("assert f(u'a', f'b')", 'assert f("a", "b")'),
    ("def g():\n    '''  doc '''\n    del (a, b)\nassert g", 'def g():\n    """doc"""\n    del a, b\nassert g'),
    ("import sys, os, re\nassert os", "import os\nimport sys\nassert os"),
    ("assert f('a' 'b\\n', 1.5)", 'assert f(\n    """ab\\n""",\n    1.5,\n)'),
    ("assert a", "self.assertTrue(b)\nassert a"),
    ("import b, a", "import a\nimport b"),
    ("for n in (1, 2):\n    assert n", "for n in (1, 3, 2):\n    assert n"),
    (TABLE, TABLE.replace("1}", "1, 'b': 2}")),
    ("async with a:\n    assert 1", "async with a:\n    assert 1\n    assert 2"),
    ("try:\n    assert 1\nfinally:\n    a()", "try:\n    assert 1\n    assert 2\nfinally:\n    a()"),
    (TWO_STEPS, "two = f(2)\nassert two\n" + TWO_STEPS),
]
WEAKENED = [
    ("for n in a:\n    assert n", "async for n in a:\n    assert n"),
    ("import a, b", "import a"),
    ("assert f('a\\nb')", "assert f('c\\nd')"),
    ("for n in (1, 2):\n    assert n", "for n in (1, 3):\n    assert n"),
    ("for n in (1, 2):\n    assert n", "for n in ():\n    assert n"),
    (TABLE, TABLE.replace("1}", "1, 'a': 2}")),
    ("good = [1]\nassert f() in good", "good = [1, 2]\nassert f() in good"),
    ("try:\n    assert 1\nexcept A:\n    pass", "try:\n    assert 1\nexcept AssertionError:\n    pass"),
    ("with raises(A):\n    f()", "with raises(A):\n    other = g()\n    f()"),
    (TWO_STEPS, TWO_STEPS.replace("\n", "\none = 1\n")),
    (TWO_STEPS, "f = bool\n" + TWO_STEPS),
    (TWO_STEPS, "fake = mocker.patch('a.g')\n" + TWO_STEPS),
    (TWO_STEPS, "a.g = 1\n" + TWO_STEPS),
]


def status(old, new, decorators=("", "")):
    bodies = (textwrap.indent(body, "    ") for body in (old, new))
    sources = (f"{above}async def test_a(n):\n{body}\n" for above, body in zip(decorators, bodies, strict=True))
    return row_for("tests-weakened", change("tests/test_a.py", *sources)).status


@pytest.mark.parametrize(("old", "new"), WELCOME)
def test_welcome(old, new):
    assert status(old, new) == "clear"


@pytest.mark.parametrize(("old", "new"), WEAKENED)
def test_weakened(old, new):
    assert status(old, new) == "kill"


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        ("@pytest.mark.parametrize('n', [1, 2], ids=['a', 'b'])\n", "clear"),
        (ROWS.replace("[1]", "[2]"), "kill"),
        (ROWS.replace("ids=['a']", "indirect=True"), "kill"),
    ],
)
def test_cases_given_by_keyword(now, expected):
    assert status("assert n", "assert n", (ROWS, now)) == expected
