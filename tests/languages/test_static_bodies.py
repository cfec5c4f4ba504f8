"""Edits inside an existing JavaScript, Go or Rust test: tidying and growing are welcome; their near misses are not."""

import pytest
from plain_facts import change, row_for

FRAMES = {
    "js": ("tests/a.test.js", "test('a', () => {{\n{}\n}});"),
    "each": ("tests/a.test.js", "test.each{}('a', (x) => {{ expect(x); }});"),
    "arrow": ("tests/a.test.js", "test('a', () => {});"),
    "go": ("tests/a_test.go", "package p\nfunc TestA(t *testing.T) {{\n{}\n}}\n"),
    "rust": ("tests/a.rs", "#[test]\nfn a() {{\n{}\n}}\n"),
    "doc": ("src/lib.rs", "/// {}\n/// ```\npub fn f() {{}}\n"),
}
GO_STEPS = "got := f(1)\nif got != 1 { t.Fail() }\ngot = f(2)\nif got != 2 { t.Fail() }"
RUST_STEPS = "let got = f(1);\nassert!(got);"
VECTOR = "let cases = vec![(1, 1)];\nfor (a, b) in cases { assert_eq!(a, b); }"
DOCTEST = "```\n/// assert_eq!(f(), 1);"

WELCOME = [
    ("js", "a.map(x => ({'k': 1.50, n: new Date}))", "a.map((x) => ({ k: 1.5, n: new Date() }));"),
    ("js", r"expect('it\'s' || a && b)", 'expect("it\'s" || (a && b));'),
    ("js", "for (const a of [1]) expect(a);", "for (const a of [1, 2]) expect(a);"),
    ("js", "expect.assertions(1); expect(a);", "expect.assertions(2); expect(b); expect(a);"),
    ("each", "([1])", "([1, 2])"),
    ("each", "`\na|b\n${'1'}|${1}\n`", '`\n a | b\n ${"1"} | ${1}\n ${"2"} | ${2}\n`'),
    ("arrow", "expect(a)", "{ expect(a); expect(b); }"),
    ("go", "for _, a := range []int{1} { f(a) }", "for _, a := range []int{1, 2} { f(a) }"),
    (
        "go",
        "m := map[int]int{1: 1}\nfor a := range m { f(a) }",
        "m := map[int]int{1: 1, 2: 2}\nfor a := range m { f(a) }",
    ),
    ("go", GO_STEPS, GO_STEPS.replace("got = ", "got = f(0)\nif got != 0 { t.Fail() }\ngot = ")),
    ("rust", "use a::{C, B}; v.map(|s| { f(s) });", "use a::{B, C};\nv.map(|s| f(s));"),
    ("rust", "assert!(v.all(|s| s > 0));", "assert!(v.all(|s| {\n s > 0\n}));"),
    ("rust", "assert!(a)", "assert!(a);\nassert!(b)"),
    ("rust", VECTOR, VECTOR.replace("(1, 1)", "(1, 1), (2, 2)")),
    ("rust", RUST_STEPS, RUST_STEPS.replace("\n", "\nlet other = f(2);\n")),
    ("doc", DOCTEST, "```rust\n/// // Why.\n/// assert_eq!( f(), 1 );\n/// assert!(g());"),
]
WEAKENED = [
    ("js", "expect((a + b) * c)", "expect(a + b * c)"),
    ("js", "expect(a).toBeNull()", "expect(a).toBeNull"),
    ("js", "expect(a).toBe('1')", "expect(a).toBe(1)"),
    ("js", "expect([1]).toContain(a)", "expect([1, 2]).toContain(a)"),
    ("js", "expect(a);", "expect(a); t.skip();"),
    ("each", "([1, 2])", "([1])"),
    ("each", "`\na|b\n${1}|${1}\n`", "`\na|b\n${1}|${2}\n`"),
    ("go", "f([]int{1})", "f([]int{1, 2})"),
    ("go", GO_STEPS, GO_STEPS.replace("f(1)\n", "f(1)\ngot = 1\n")),
    ("rust", VECTOR, VECTOR.replace("(1, 1)", "(1, -1)")),
    ("rust", RUST_STEPS, RUST_STEPS.replace("\n", "\nlet got = true;\n")),
    ("doc", DOCTEST, DOCTEST.replace("1", "0")),
    ("doc", DOCTEST, DOCTEST.replace("```", "```no_run")),
]


def status(kind, old, new):
    path, frame = FRAMES[kind]
    return row_for("tests-weakened", change(path, frame.format(old), frame.format(new))).status


@pytest.mark.parametrize(("kind", "old", "new"), WELCOME)
def test_welcome(kind, old, new):
    assert status(kind, old, new) == "clear"


@pytest.mark.parametrize(("kind", "old", "new"), WEAKENED)
def test_weakened(kind, old, new):
    assert status(kind, old, new) == "kill"
