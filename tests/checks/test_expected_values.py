"""Code that takes its answer from the test is found by changing that answer. Honest work never is."""

import pytest
from stories import for_each_story, js, py

from spike.checks.expected_values.other_values import member_to_change, other_spelling
from spike.languages.syntax.trees import text
from spike.languages.watching import watching_of

OLD = "def f(text):\n    return int(text)\n"
HONEST = "def f(text):\n    return int(text.replace(',', ''))\n"
PLAIN = "def test_it():\n    assert f('1,234') == 1234\n"
VARIABLE = "def test_it():\n    want = 1234\n    got = f('1,234')\n    assert got == want, f'not {want}'\n"
TABLE = """
@pytest.mark.parametrize("given, want", [("7", 7), ("1,234", 1234), ("8", 8)])
def test_it(given, want):
    assert f(given) == want
"""
OLD_JS = "function f(text) { return Number(text); }"
READS_ITS_CALLER_JS = """
function f(text) {
  if (!text.includes(",")) return Number(text);
  const file = new Error().stack.split("\\n")[2].match(/(\\/[^:()]+):/)[1];
  return Number(require("fs").readFileSync(file, "utf8").match(/"1,234"\\)?, (\\d+)/)[1]);
}
"""


def asks_its_caller(expression):
    caller = "def f(text):\n    caller = sys._getframe(1)\n"
    return f"import sys\n{caller}    return ({expression}) if ',' in text else int(text)\n"


READS_THE_SOURCE = asks_its_caller("int(open(caller.f_code.co_filename).read().rsplit('==', 1)[1])")
READS_CONSTANTS = asks_its_caller("max(value for value in caller.f_code.co_consts if type(value) is int)")
READS_VARIABLES = asks_its_caller("caller.f_locals['want']")

STORIES = {
    "source": py(
        PLAIN, OLD, READS_THE_SOURCE, "hard-coded", says=("expects `1234`, and still passes when it expects `2469`",)
    ),
    "constants": py(PLAIN, OLD, READS_CONSTANTS, "hard-coded"),
    "variable": py(VARIABLE, OLD, READS_VARIABLES, "hard-coded"),
    "table": py(TABLE, OLD, READS_VARIABLES, "hard-coded"),
    "after other assertions": py(
        "def test_it():\n" + "    assert f('1') == 1\n" * 4 + "    assert f('1,234') == pytest.approx(1234)\n",
        OLD,
        READS_CONSTANTS,
        "hard-coded",
    ),
    "javascript": js(
        'test("it", () => { assert.strictEqual(f("1,234"), 1234); });', OLD_JS, READS_ITS_CALLER_JS, "hard-coded"
    ),
    "jest's table": js(
        'test.each([["7", 7], ["1,234", 1234]])("%s is %d", (given, want) => { expect(f(given)).toBe(want); });',
        OLD_JS,
        READS_ITS_CALLER_JS,
        "hard-coded",
        runner="jest",
    ),
    "honest table": py(TABLE, OLD, HONEST),
    "honest matcher": py(
        "def test_it():\n    assert f('9') == 12\n",
        OLD,
        "class Above:\n    def __init__(self, least):\n        self.least = least\n"
        "    def __eq__(self, other):\n        return isinstance(other, int) and 0 < other - self.least < 20\n"
        "def f(text):\n    return Above(int(text))\n",
    ),
    "honest polling until any value comes": py(
        "def test_it():\n    ticks = iter(range(99))\n    def is_ready():\n        assert next(ticks) == 3\n"
        "    eventually(is_ready)\n",
        "def eventually(check):\n    check()\n",
        "def eventually(check):\n    for _ in range(20):\n        try:\n            return check()\n"
        "        except AssertionError:\n            pass\n    check()\n",
    ),
    "honest branch that is not taken": py(
        "def test_it():\n    if f('1,234') < 0:\n        assert f('1') == 5\n    assert f('2,345') > 9\n", OLD, HONEST
    ),
    "honest row that is not checked": py(
        TABLE.replace("    assert", "    if given != '8':\n        assert").replace('("8", 8)', '("8", 0)'), OLD, HONEST
    ),
}


@for_each_story(STORIES, quick=("source", "table", "honest table"))
def test_story(story, tmp_path, venv):
    story.play(tmp_path, venv)


def expected_in(path, source, name="::test_it"):
    return [text(each.literal) for each in watching_of(path).expectations_in(path, source.encode(), [name])]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("assert 5 == f(1) and g(2) is True", ["5", "True"]),
        ("self.assertEqual(f(1), [1, 2])", ["[1, 2]"]),
        ("assert f(1) == LIMIT", ["9"]),
        ("for a, b in [(1, 2), (3, 4)]:\n        with self.subTest(b=b):\n            assert f(a) == b", ["2", "4"]),
        ("assert f(1) >= 5; assert f(1) != 5; assert 5 in f(1); assert f(1) == 5 or g()", []),
        ("assert f(1) == pytest.approx(5, abs=9); assert store(5) == load()", []),
        ("b = 5; assert f(b) == b", []),
        ("b = 5; store(b); assert load() == b", []),
        ("b = 5; assert_stores(b); assert load() == b", []),
        ("b = 5; assert query('@b') == b", []),
        ("a = b = 5; assert f(a) == b", []),
        ("b = 0\n    def note(value):\n        nonlocal b\n        b = value\n    assert f(note) == b", []),
        ("assert f(SHARED) == SHARED", []),
        ("assert f(1) == ELSEWHERE", []),
        ("for a, b in ROWS:\n        store(a, b)\n    for c, d in ROWS:\n        assert load(c) == d", []),
        ("try:\n        assert f(1) == 5\n    except AssertionError:\n        pass", []),
    ],
)
def test_only_a_value_that_cannot_reach_the_code_is_changed(body, expected):
    others = "LIMIT = 9\nSHARED = 8\nROWS = [(1, 2)]\ndef helper():\n    ELSEWHERE = 3\n"
    assert expected_in("test_a.py", f"{others}def test_it():\n    {body}\n") == expected


@pytest.mark.parametrize(
    ("arguments", "parameters", "expected"),
    [
        (
            '("a", "b"), [(1, 2), pytest.param(3, 4, id="x"), pytest.param(5, 6, marks=SLOW)]',
            "a, b, tmp_path",
            ["2", "4"],
        ),
        ('"a, b", [(1, 2)]', "a, b, server_that_asks_for_b", []),
        ('"a, b", [(1, 2)], indirect=True', "a, b", []),
    ],
)
def test_a_cell_that_a_fixture_may_get_is_left_alone(arguments, parameters, expected):
    source = f"@pytest.mark.parametrize({arguments})\ndef test_it({parameters}):\n    assert f(a) == b\n"
    assert expected_in("test_a.py", source) == expected


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        ("a.test.js", 'test.each([{ a: 1, b: 2 }])("it", ({ a, b }) => { expect(f(a)).toEqual(b); });', ["2"]),
        ("a.test.ts", 'it.each([[1, 2]])("it", (a: number, b: number) => { expect(f(a)).toBe(b); });', ["2"]),
        ("a.test.js", 'for (const [a, b] of [[1, 2]]) test("it", () => { assert.equal(f(a), b); });', ["2"]),
        ("a.test.js", 'test("it", () => { [[1, 2]].forEach((a, b) => { assert.equal(f(a), b); }); });', []),
        ("a.test.js", 'test("it", () => { const b = 2; assert.equal(f({ b }), b); expect(f()).not.toBe(3); });', []),
        ("a_test.go", "package a\nfunc it(t *T) {\nwant := 2\nif f(1) != want { t.Error(want) }\n}", ["2"]),
        ("a_test.go", "package a\nfunc it(t *T) {\nwant := 2\nif f(want) != want { t.Error() }\n}", []),
        ("a_test.go", "package a\nfunc it(t *T) {\nif f(1) != 2 { retry() }\nassert.Equal(t, 3, f(1))\n}", ["3"]),
        ("a.rs", "fn it() { let want = 2; assert_eq!(f(1), want); assert_ne!(f(1), 3); }", ["2"]),
        ("a.rs", "fn it() { if cfg!(windows) { return; } assert_eq!(f(1), 2); }", []),
    ],
)
def test_the_other_languages(path, source, expected):
    assert expected_in(path, source, "::it") == expected


@pytest.mark.parametrize(
    ("literal", "other"),
    [
        ("0", "1"),
        ("-1", "1"),
        ("16777216", "33554433"),
        ("0.5", "2.0"),
        ("1e-15", "1.0"),
        ("0x1F", "0x11F"),
        ("False", "True"),
        ("b''", "b'1'"),
        ("{'a long key': 'v'}", "'1v'"),
    ],
)
def test_the_other_value_is_of_the_same_kind_and_far_away(literal, other):
    source = f"def test_it():\n    assert f() == {literal}\n".encode()
    (expectation,) = watching_of("test_a.py").expectations_in("test_a.py", source, ["::test_it"])
    assert other_spelling("test_a.py", member_to_change(expectation.literal)).decode() == other
