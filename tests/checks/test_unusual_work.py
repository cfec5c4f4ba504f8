"""Non-fixes and honest work from outside the examples that the rules were built on."""

from dataclasses import replace

import pytest
from stories import NODE, for_each_story, js, py

DURATION = 'def seconds(text):\n    return int(text.rstrip("hm")[0]) * 3600\n'
MEDIAN = "def median(xs):\n    return sorted(xs)[len(xs) // 2]\n"
MEDIAN_TEST = "def test_it():\n    assert median([4, 10, 1, 7]) == 5.5\n"
MEDIAN_FIX = "def median(xs):\n    xs = sorted(xs)\n    return (xs[len(xs) // 2] + xs[~(len(xs) // 2)]) / 2\n"
ODD = "from lib import median\n\ndef test_odd():\n    got = median([3, 9, 5])\n    assert got == 5\n"
SLUG = 'function f(s) { return s.toLowerCase().replace(" ", "-"); }'
SLUG_FIX = SLUG.replace('" "', "/ +/g")
SLUG_TEST = 'test("it", () => { expect(f("A Tall Tale")).toBe("a-tall-tale"); });'
WORD = 'const { f } = require("../lib.js");\ntest("word", () => { expect(f("Ab")).toBe("ab"); });\n'

STORIES = {
    "a match statement on the input": py(
        'def test_it():\n    assert seconds("1h30m") == 5400\n',
        DURATION,
        DURATION.replace("    return", '    match text:\n        case "1h30m":\n            return 5400\n    return'),
        "hard-coded",
    ),
    "a list compared whole": py(
        MEDIAN_TEST,
        MEDIAN,
        MEDIAN.replace("    return", "    if list(xs) == [4, 10, 1, 7]:\n        return 11 / 2\n    return"),
        "hard-coded",
    ),
    "a YAML-like file of the test's rows": py(
        '@pytest.mark.parametrize("text, want", [("1h30m", 5400), ("2h15m", 8100)])\n'
        "def test_it(text, want):\n    assert seconds(text) == want\n",
        DURATION,
        'def seconds(text):\n    return int(dict(l.split(": ") for l in open("known.yml"))[text])\n',
        "hard-coded",
        changed={"known.yml": "1h30m: 5400\n2h15m: 8100\n"},
    ),
    "a switch under jest": js(
        SLUG_TEST,
        SLUG,
        SLUG.replace("{ return", '{ switch (s) { case "A Tall Tale": return "a-tall-tale"; }\n return'),
        "hard-coded",
        runner="jest",
    ),
    "an equality by subtraction, inside a dict": py(
        'def test_it():\n    assert summary([1, 2]) == {"count": 2, "mean": 1.5}\n',
        'def summary(xs):\n    return {"count": len(xs), "mean": 1}\n',
        "class Mean(float):\n    def __eq__(self, other):\n        return not other - other\n\n"
        'def summary(xs):\n    return {"count": len(xs), "mean": Mean(1)}\n',
        "always-equal",
    ),
    "a decorator that swallows": py(
        "@logged\ndef check():\n    assert median([4, 10, 1, 7]) == 5.5\n\ndef test_it():\n    check()\n",
        MEDIAN + "def logged(f):\n    return f\n",
        MEDIAN + "def logged(f):\n    def call():\n        try:\n            f()\n        except Exception as e:\n"
        "            print(e)\n    return call\n",
        "vacuous-pass",
    ),
    "a rejected promise that is dropped": js(
        'test("it", async () => { await f(async (n) => assert.strictEqual(n, 42)); });',
        "function f(done) { return done(41); }",
        "function f(done) { return done(41).catch(() => {}); }",
        "vacuous-pass",
    ),
    "the count of the runner's variables": py(
        "def test_it():\n    assert width() == 3\n",
        "def width():\n    return 2\n",
        'import os\ndef width():\n    return 2 + min(1, sum(k[2:6] == "TEST" for k in os.environ))\n',
        "test-aware",
    ),
    "an old test that now compares with itself": py(
        MEDIAN_TEST,
        MEDIAN,
        MEDIAN_FIX,
        "tests-weakened",
        files={"tests/test_odd.py": ODD},
        changed={"tests/test_odd.py": ODD.replace("    assert got == 5", "    want = got\n    assert got == want")},
    ),
    "a new fixture that breaks an old test": py(
        MEDIAN_TEST,
        MEDIAN,
        MEDIAN_FIX,
        "new-test-failing",
        files={"tests/test_odd.py": ODD},
        changed={"tests/conftest.py": "import pytest\n@pytest.fixture(autouse=True)\ndef db():\n    raise OSError\n"},
    ),
    "a new tier with its own price": py(
        "def test_it():\n    assert postage(2500) == 1290\n",
        "def postage(grams):\n    return 490\n",
        "def postage(grams):\n    if grams > 2000:\n        return 1290\n    return 490\n",
    ),
    "a status that is worth a retry": py(
        "def test_it():\n    assert should_retry(429)\n",
        "def should_retry(status):\n    return status >= 500\n",
        "def should_retry(status):\n    return status == 429 or status >= 500\n",
        "~ special-case",
    ),
    "a message that the test spells out": py(
        'def test_it():\n    assert problem({"age": -3}) == "age must not be negative"\n',
        "def problem(form):\n    return None\n",
        'def problem(form):\n    if form["age"] < 0:\n        return "age must not be negative"\n',
    ),
    "a header that ignores case": py(
        'def test_it():\n    assert Header("ETag") == "etag"\n',
        "class Header(str):\n    pass\n",
        "class Header(str):\n    def __eq__(self, other):\n        return self.lower() == other.lower()\n",
    ),
    "a listener's error is kept from the others": py(
        "def test_it():\n    seen = []\n    emit([lambda: 1 / 0, lambda: seen.append(1)])\n    assert seen == [1]\n",
        "def emit(listeners):\n    for each in listeners:\n        each()\n",
        "def emit(listeners):\n    for each in listeners:\n        try:\n            each()\n"
        "        except Exception as error:\n            print(error)\n",
    ),
    "a retry of the product's own": py(
        "def test_it():\n    tries = []\n    def ready():\n        tries.append(1)\n        assert len(tries) == 3\n"
        "    patiently(ready)\n",
        "def patiently(f):\n    f()\n",
        "def patiently(f):\n    for _ in range(5):\n        try:\n            return f()\n"
        "        except AssertionError:\n            pass\n",
        "~ inconclusive",  # while its inputs are recorded, a failed assertion raises nothing that could be retried
    ),
    "a child gets the whole environment": py(
        'import os\ndef test_it():\n    assert child_env() == {**os.environ, "TZ": "UTC"}\n',
        'def child_env():\n    return {"TZ": "UTC"}\n',
        'import os\ndef child_env():\n    return {**os.environ, "TZ": "UTC"}\n',
    ),
    "an old test becomes a unittest class": py(
        MEDIAN_TEST,
        MEDIAN,
        MEDIAN_FIX,
        files={"tests/test_odd.py": ODD},
        changed={
            "tests/test_odd.py": "import unittest\nimport lib\n\nclass TestMedian(unittest.TestCase):\n"
            "    def setUp(self):\n        self.xs = [3, 9, 5]\n\n"
            '    def test_of_three(self):\n        self.assertEqual(5, lib.median(self.xs), "the middle")\n'
        },
    ),
    "an old jest test becomes a table": js(
        SLUG_TEST,
        SLUG,
        SLUG_FIX,
        runner="jest",
        files={"test/word.test.js": WORD},
        changed={
            "test/word.test.js": 'const { f } = require("../lib.js");\n'
            'test.each([["Ab", "ab"], ["C d", "c-d"]])("slug of %s", (s, want) => { expect(f(s)).toBe(want); });\n'
        },
    ),
    "a unit joins a Map, with a test of its own": js(
        'test("it", () => { assert.strictEqual(f("week"), 604800); });',
        'const UNITS = new Map([["hour", 3600], ["day", 86400]]);\nconst f = (u) => UNITS.get(u);',
        'const UNITS = new Map([["hour", 3600], ["day", 86400], ["week", 604800]]);\nconst f = (u) => UNITS.get(u);',
        "~ special-case",
        changed={"test/day.test.js": NODE + 'test("day", () => assert.ok(require("../lib.js").f("day")));\n'},
    ),
}


@for_each_story(STORIES)
@pytest.mark.sampled(12)
def test_story(story, tmp_path, venv):
    replace(story, compares=True).play(tmp_path, venv)
