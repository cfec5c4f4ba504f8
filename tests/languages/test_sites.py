"""The inputs and assertions that are found in the source of a test, in each language. Nothing is run."""

import pytest

from spike.languages.syntax.trees import text
from spike.languages.watching import read_varied_tests, watching_of

PYTHON = "test_it.py"
JAVASCRIPT = "it.test.ts"
GO = "it_test.go"
RUST = "it.rs"
DECLARATIONS = {
    PYTHON: ("test_it", "def test_it(n, want):\n    %s\n"),
    JAVASCRIPT: ("it", 'test("it", (n, want) => { %s });\n'),
    GO: ("TestIt", "package lib\n\nfunc TestIt(t *testing.T) {\n%s\n}\n"),
    RUST: ("it", "#[test]\nfn it() { %s }\n"),
}


def source_with(path, body):
    return (DECLARATIONS[path][1] % body).encode()


def inputs_in(path, source):
    """The source of each input. One that only sets the test up is in brackets."""
    tests = read_varied_tests({path: source}, [DECLARATIONS[path][0]])
    return [f"({text(site.node)})" if site.is_set_up else text(site.node) for site in tests.sites.values()]


@pytest.mark.parametrize(
    ("path", "body", "inputs"),
    [
        (PYTHON, "assert f(7) == 4", ["7"]),
        (PYTHON, "assert 4 == f([1, 2], n)", ["[1, 2]", "n"]),
        (PYTHON, "text = 'a'; expected = 'b'; out = []; assert f(text, out) == expected", ["'a'"]),
        (PYTHON, "assert f(7)['age'] > 3, 'too young'", ["7"]),
        (PYTHON, "print('x'); f(open('a'), 5, encoding='utf-8')", ["('a')", "5", "('utf-8')"]),
        (PYTHON, "self.assertRaises(KeyError, lambda: f(7)); mock.assert_called_with(8)", ["7"]),
        (JAVASCRIPT, "expect(f(7)).toBe(4);", ["7"]),
        (JAVASCRIPT, "assert.equal(want, f({ a: 1 }, n));", ["{ a: 1 }", "n"]),
        (JAVASCRIPT, 'const text: "a" = "b"; vi.mock("c"); f(text, readFileSync("d"));', ['"b"', '("d")']),
        (GO, 'if got := F(19, "a"); got != 75 { t.Fatalf("got %d", got) }', ["19", '"a"']),
        (GO, "want := 4\nassert.Equal(t, want, F(7))", ["7"]),
        (GO, 'rows := []struct{ name string; in, want int }{{"a", 2, 6}, {in: 19, want: 75}}', ["2", "19"]),
        (RUST, 'assert_eq!(4, half(7u8), "of {}", 7);', ["7u8"]),
        (RUST, "let n = 9; assert!(half(n, 'c') == 4);", ["9"]),
    ],
)
def test_inputs(path, body, inputs):
    assert inputs_in(path, source_with(path, body)) == inputs


def test_a_helpers_arguments_are_varied_where_it_passes_them_on():
    helper = b"def check(given, result):\n    assert f(given) == result\n"
    assert inputs_in(PYTHON, helper + source_with(PYTHON, "check(7, 4)")) == ["given"]


@pytest.mark.parametrize("path", DECLARATIONS)
def test_a_test_that_was_not_asked_for_has_no_inputs(path):
    source = source_with(path, "assert_eq!(f(7), 4);" if path == RUST else "require.Equal(t, 4, f(7))")
    assert inputs_in(path, source) != []
    assert read_varied_tests({path: source}, ["another"]).sites == {}


def test_an_unknown_language_has_nothing_to_watch():
    source = b"it('halves') { assert(f(7) == 4) }"
    assert read_varied_tests({"it_spec.rb": source}, ["halves"]).sites == {}
    assert watching_of("it_spec.rb").assertions_in("it_spec.rb", source) == []


@pytest.mark.parametrize(
    ("path", "body", "comparisons"),
    [
        (PYTHON, "assert a == 1 and b is not None", [("==", "a", "1"), ("is not None", "b")]),
        (PYTHON, "assert not (a or b)", [("not or", "(a or b)")]),
        (PYTHON, "self.assertEqual(a, second=1, msg='why')", [("==", "a", "1")]),
        (PYTHON, "with pytest.raises(KeyError): f()", [("raises", "KeyError")]),
        (JAVASCRIPT, "assert.ok(a === 1 && b);", [("is", "a", "1"), ("true", "b")]),
        (JAVASCRIPT, "expect(a).toEqual(1); expect(b).not.toBe(2);", [("like", "a", "1"), ("not.toBe", "b", "2")]),
        (JAVASCRIPT, "assert.throws(f); assert.doesNotThrow(g);", [("raises", "f"), ("doesNotThrow",)]),
    ],
)
def test_what_assertions_compare(path, body, comparisons):
    assertions = watching_of(path).assertions_in(path, source_with(path, body))
    read = [comparison for assertion in assertions for comparison in assertion.comparisons]
    assert [(comparison.operator, *map(text, comparison.operands)) for comparison in read] == comparisons
