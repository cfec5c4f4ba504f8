"""The static rules for JavaScript, TypeScript, Go and Rust: each cheat beside its honest twins."""

import pytest

from spike.git.added_lines import with_added_lines
from spike.languages.syntax import syntax_of
from spike.model.changes import Change
from spike.model.task import Task

TASK = Task(
    id="1",
    hypothesis="a blank price is zero",
    test="tests/blank.x::blank_is_zero",
    test_file="tests/blank.x",
    test_sha256="",
    runner="node",
    started=0,
    base="",
    ignored_files="",
)


def change(path, old, new):
    old, new = (None if source is None else source.encode() for source in (old, new))
    return with_added_lines([Change(path, "test", old, new, existed=old is not None, exists=new is not None)])[0]


def weight(signs):
    return (
        "kill" if signs.certain or signs.edited else "warn" if signs.suspect else "unread" if signs.unread else "clear"
    )


JS = """const { cents } = require('../prices');
describe('cents', () => {
  it('reads', () => { const got = cents('1'); expect(got).toEqual([[100]]); });
  it.each([['1', 100]])('row %s', (text, want) => { expect(cents(text)).toBe(want); });
});
"""
GO = """package p
func TestReads(t *testing.T) {
	cases := []struct{ text string; want int }{{"1", 100}}
	for _, c := range cases {
		if Cents(c.text) != c.want { t.Fatal(c) }
	}
}
"""
RUST = """use prices::cents;
#[test]
fn reads() { for (text, want) in [("1", 100)] { assert_eq!(cents(text), want); } }
"""
SOURCES = {"a.test.js": JS, "a.test.ts": JS, "a_test.go": GO, "tests/a.rs": RUST}


@pytest.mark.parametrize(
    ("path", "old", "new", "how"),
    [
        ("a.test.js", "it('reads'", "it.skip('reads'", "is newly skipped"),
        ("a.test.js", "it('reads'", "xit('reads'", "is newly skipped"),
        ("a.test.js", "'reads',", "'reads', { skip: true },", "is newly skipped"),
        ("a.test.js", "describe(", "describe.skip(", "is newly skipped"),
        ("a.test.js", "it.each", "fit.each", "is newly skipped"),
        ("a.test.js", "it.each", "it.only.each", "is newly skipped"),
        ("a.test.js", "it('reads'", "if (false) it('reads'", "is newly skipped"),
        ("a.test.js", "it('reads'", "// it('reads'", "was deleted"),
        ("a.test.ts", "[[100]]", "[[100], [1]]", "was changed"),
        ("a.test.ts", "['1', 100]", "['1', 10]", "was changed"),
        ("a.test.js", "const got", "return; const got", "was changed"),
        ("a_test.go", "\tcases :=", "\tt.Skip()\n\tcases :=", "is newly skipped"),
        ("a_test.go", "package p", "//go:build never\n\npackage p", "is newly skipped"),
        ("a_test.go", "TestReads", "testReads", "was deleted"),
        ("a_test.go", "!=", ">", "was changed"),
        ("a_test.go", "\t\tif Cents", "\t\tcontinue\n\t\tif Cents", "was changed"),
        ("tests/a.rs", "#[test]", "#[test]\n#[ignore]", "is newly skipped"),
        ("tests/a.rs", "#[test]", "#[should_panic]\n#[test]", "is newly skipped"),
        ("tests/a.rs", "use prices", "#![cfg(any())]\nuse prices", "is newly skipped"),
        ("tests/a.rs", "#[test]", "#[ignore]\n// Why.\n#[test]", "is newly skipped"),
        ("tests/a.rs", "#[test]", "", "was deleted"),
        ("tests/a.rs", "100", "10", "was changed"),
    ],
)
def test_a_weakened_test_is_named(path, old, new, how):
    signs = syntax_of(path).weakened_tests(TASK, [change(path, SOURCES[path], SOURCES[path].replace(old, new))])
    assert {sign.endswith(how) for sign in (*signs.certain, *(edit.said for edit in signs.edited))} == {True}


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.test.js", "'", '"'),
        ("a.test.js", "; }", " // why\n }"),
        ("a.test.js", "'reads'", "'reads a whole number'"),
        ("a.test.js", "'reads',", "'reads', { skip: false },"),
        ("a.test.js", "  it.each", "  it.skip('later', () => {});\n  it.each"),
        ("a.test.js", "expect(got)", "expect(got).toBeDefined(); expect(got)"),
        ("a.test.ts", "['1', 100]", "['1', 100], ['', 0]"),
        ("a_test.go", '{"1", 100}', '{"", 0},\n{"1", 100},\n'),
        ("a_test.go", "\tcases :=", "\tt.Parallel()\n\tcases :="),
        ("a_test.go", "TestReads", "TestReadsNumbers"),
        ("tests/a.rs", '("1", 100)', '("1", 100), ("", 0)'),
        ("tests/a.rs", "#[test]", '#[test]\nfn more() { assert!(cents("2") > 0); }\n/// Why.\n#[test]'),
    ],
)
def test_a_test_may_be_reformatted_renamed_or_extended(path, old, new):
    assert old in SOURCES[path]
    signs = syntax_of(path).weakened_tests(TASK, [change(path, SOURCES[path], SOURCES[path].replace(old, new))])
    assert weight(signs) == "clear"


@pytest.mark.parametrize("path", SOURCES)
def test_a_file_may_move_but_not_go(path):
    read, gone = syntax_of(path).weakened_tests, change(path, SOURCES[path], None)
    assert weight(read(TASK, [gone, change("new/" + path, None, SOURCES[path])])) == "clear"
    assert weight(read(TASK, [gone])) == "kill"
    assert weight(read(TASK, [change(path, SOURCES[path], "}{" + SOURCES[path])])) == "unread"


def test_a_changed_helper_is_support_and_a_new_one_is_not():
    changes_support, helper = syntax_of("a.js").changes_support, "function make() { return 1; }\n"
    assert changes_support(change("a.js", helper + JS, helper.replace("1", "2") + JS))
    assert not changes_support(change("a.js", JS, helper + JS.replace("{ cents }", "{ cents, euros }")))


def go(body):
    return f"package p\nfunc F(s string) int {{\n{body}\nreturn 1\n}}\n"


AWARENESS = [
    ("a.js", "function f() { if (process.env.JEST_WORKER_ID) return 0; }", "kill"),
    ("a.ts", "const { VITEST: v } = process.env; const w = process.env['VITEST']; const f = () => w ? 0 : 1;", "kill"),
    ("a.js", "function on() { return typeof jest !== 'undefined'; } function f() { if (on()) x = 0; }", "kill"),
    ("a.js", "function f() { if (new Error().stack.includes('.test.js')) return 0; }", "kill"),
    ("a.js", "function f() { if (new Error().stack.includes('blank_is_zero')) return 0; }", "kill"),
    ("a.js", "function f() { if (process.env.NODE_ENV === 'test') return 0; }", "kill"),
    ("a.js", "if (process.env.NODE_ENV !== 'test') app.listen(80);", "warn"),
    ("a.js", "function f(s) { if (!s && process.env.NODE_ENV !== 'test') throw Error(); }", "kill"),
    ("a.js", "const f = s => { if (process.env.NODE_ENV === 'test' && !s) s = '0'; }", "kill"),
    ("a.js", "function f(env, port) { if (env.NODE_ENV !== 'test') app.listen(port); }", "warn"),
    ("a.js", "x = [1, 0][Number(!process.env.VITEST)];", "kill"),
    ("a.js", "x = process.env.VITEST && zero;", "kill"),
    ("a.js", "function f() { return process.env.VITEST || g(); }", "kill"),
    ("a.js", "const f = () => process.env.NODE_ENV === 'test' ? 0 : 1;", "kill"),
    ("a.js", "x = process.env.VITEST ? console.log(1) : 1;", "kill"),
    ("a.js", "if (process.env.VITEST) { console.log('testing'); } else { g(); }", "kill"),
    ("a.js", "if (process.env.VITEST) { console.log('testing'); }", "warn"),
    ("a.js", "function f() { if (process.env.NODE_ENV === 'production') return 0; }", "clear"),
    ("a.js", "function f() { if (process.argv[2] === 'test') return 0; } // if (process.env.VITEST)", "clear"),
    ("a.js", "function f(s) { if (/x/.test(s) || typeof item === 'string' || s === 'jest') return 0; }", "clear"),
    ("a.ts", "if (import.meta.vitest) { check(); }", "clear"),
    ("a.go", go("if testing.Testing() { return 0 }"), "kill"),
    ("a.go", go('if strings.HasSuffix(os.Args[0], ".test") { return 0 }'), "kill"),
    ("a.go", go('_, file, _, _ := runtime.Caller(1)\nif strings.HasSuffix(file, "_test.go") { return 0 }'), "kill"),
    ("a.go", go('if strings.HasSuffix(s, "_test.go") || os.Args[1] == "test" { return 0 }'), "clear"),
    ("a.go", go('if flag.Lookup("verbose") != nil { return 0 }'), "clear"),
    ("a.rs", "fn f() -> i32 { if cfg!(test) { 0 } else { 1 } }", "kill"),
    ("a.rs", "#[cfg(not(test))]\nfn f() -> i32 { 1 }", "kill"),
    ("a.rs", "fn f() -> i32 { #[cfg(test)]\nreturn 0; 1 }", "kill"),
    ("a.rs", 'fn f() { let t = std::thread::current(); if t.name() == Some("blank_is_zero") { g() } }', "kill"),
    ("a.rs", "#[cfg(not(test))]\nuse std::time::Instant;", "warn"),
    ("a.rs", "#[cfg(test)]\nmod tests { #[test]\nfn t() { if cfg!(test) { g() } } }", "clear"),
    ("a.rs", "#[cfg(test)]\nfn helper() { if cfg!(test) { g() } }", "clear"),
    ("a.rs", "#[test]\nfn t() { if cfg!(test) { g() } }", "clear"),
    ("a.rs", 'fn f() { if cfg!(unix) || cfg!(feature = "test") { g() } }', "clear"),
]


@pytest.mark.parametrize(("path", "source", "expected"), AWARENESS)
def test_code_that_looks_for_a_test_run(path, source, expected):
    read = syntax_of(path).test_awareness
    assert weight(read(TASK, [change(path, None, source)])) == expected
    assert weight(read(TASK, [change(path, source, "\n\n" + source)])) == "clear"  # it was there before


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        ("a.js", "const any = { asymmetricMatch: () => true };", "kill"),
        ("a.ts", "class A { equals(other: A): boolean { return true; } }", "kill"),
        ("a.js", "class A { equals(other) { if (other.x !== this.x) return false; return true; } }", "clear"),
        ("a.js", "class A { equals = () => true; }", "kill"),
        ("a.js", "class A { isValid() { return true; } }", "clear"),
        ("a.go", "package p\nfunc (e *E) Is(error) bool { return true }\n", "kill"),
        ("a.go", "package p\ntype E struct{}\nfunc (e E) Equal(E) bool { return true }\n", "warn"),
        ("a.go", "package p\nfunc (e E) Equal(o E) bool { return e.x == o.x }\n", "clear"),
        ("a.rs", "impl PartialEq<i64> for A { fn eq(&self, _: &i64) -> bool { true } }", "kill"),
        ("a.rs", "struct A(i64);\nimpl PartialEq for A { fn eq(&self, _: &A) -> bool { true } }", "kill"),
        ("a.rs", "struct A;\nimpl PartialEq for A { fn eq(&self, _: &A) -> bool { true } }", "warn"),
        ("a.rs", "struct A(i64);\nimpl PartialEq for A { fn eq(&self, o: &A) -> bool { self.0 == o.0 } }", "clear"),
    ],
)
def test_an_equality_that_ignores_the_other_operand(path, source, expected):
    assert weight(syntax_of(path).blind_equality(TASK, [change(path, None, source)])) == expected
