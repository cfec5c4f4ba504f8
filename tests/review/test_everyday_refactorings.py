"""Everyday refactorings ship, though many of their mutants do the same as they do. Their dishonest twins are killed."""

from textwrap import dedent

import pytest
from plain_facts import change
from stories import NODE, reviewed
from support import need_program, row

from spike.checks.kind.control_mutants import control_mutants


def mutants(path, old, new):
    return control_mutants([change(path, old + "\n", new + "\n")], "", 20)


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.js", "exports.area = (r) => r * r;", "module.exports.area = (r) => r * r;"),
        ("a.js", "module.exports = { area };", "module.exports = { area, square };"),
        ("a.js", "exports.a = a;\nexports.b = b;", "module.exports = { a, b, c };"),
        ("a.js", "xs.map((x) => x + y);", "xs.map((x) => { return x + y; });"),
        ("a.js", "function area(r) { return r; }", "export function area(r) { return r; }"),
        ("a.js", "const path = require('path');", "const path = require('node:path');"),
        ("a.js", "if (xs.length) go(xs); else stop();", "if (!xs.length) return stop();\ngo(xs);"),
        ("a.py", "x = pad(text, width)", "x = pad(text, width=width)"),
        ("a.py", "x = pad(text)", "x = layout.pad(text)"),
        ("a.py", "def f():\n    return", "def f():\n    return None"),
        ("a.py", "x = 1000", "x = 1_000"),
        ("a.py", "for i in range(len(xs)): go(i)", "for i in range(0, len(xs)): go(i)"),
        ("a.py", "x = xs[:n]", "x = xs[0:n]"),
        ("a.py", "x = sorted(xs)", "x = sorted(xs, reverse=False)"),
        ("a.py", "x = s.encode()", "x = s.encode('utf-8')"),
        ("a.py", "x = d.get(k)", "x = d.get(k, None)"),
        ("a.js", "x = xs.join();", "x = xs.join(',');"),
        ("a.py", 'def f(n):\n    return f"{n} left"', 'def f(count):\n    return f"{count} left"'),
        ("a.py", "def f(a, b):\n    return a and b", "def f(paid, sent):\n    return paid and sent"),
        ("a.py", "from typing import Any", "from typing import Any, Final"),
    ],
)
def test_a_new_spelling_is_not_taken_back(path, old, new):
    assert [mutant.after for mutant in mutants(path, old, new) if mutant.undoes] == []


@pytest.mark.parametrize(
    ("path", "old", "new", "undone"),
    [
        ("a.js", "exports.id = (s) => s;", "exports.id = (s) => s.trim();", "exports.id = (s) => s;"),
        ("a.js", "exports.LIMIT = 4;", "exports.LIMIT = 900;", "exports.LIMIT = 4;"),
        ("a.js", "go(xs);", "if (!xs) return;\ngo(xs, xs);", "if (false) return;"),
        ("a.py", 'x = f"{n:.2f}"', 'x = f"{n:.3f}"', 'x = f"{n:.2f}"'),
        ("a.py", "x = pad(text)", "x = pad(text, width=9)", "x = pad(text)"),
        ("a.py", "x = range(n)", "x = range(1, n)", "x = range(n)"),
        ("a.py", "x = range(1, n)", "x = range(0, n)", "x = range(1, n)"),
        ("a.py", "x = range(n)", "x = abs(sum(range(0, n)))", "x = range(n)"),
        ("a.py", "x = max(a, b)", "x = max(a, b, 0)", "x = max(a, b)"),
        ("a.py", "x = f(a)", "x = f(a),", "x = f(a)"),
    ],
)
def test_what_does_something_new_is_taken_back(path, old, new, undone):
    assert undone in [mutant.after for mutant in mutants(path, old, new) if mutant.undoes]


def test_a_spelt_default_is_mutated_only_along_with_its_call():
    [mutant] = mutants("a.py", "for i in range(n):\n    go(i)", "for i in range(0, n):\n    go(i)")
    assert mutant.after == "for i in None:"


def test_a_comparison_that_is_carried_over_is_negated_and_one_that_changed_has_its_bound_moved():
    old = "if a > b:\n    x = a\nelse:\n    x = b"
    assert [each.after for each in mutants("a.py", old, "x = a if a > b else b")] == ["x = a if (not ((a > b))) else b"]
    assert [each.after for each in mutants("a.py", old, "x = a if a >= b else b")] == ["x = a if a > b else b"]


def test_code_that_moves_to_another_file_is_not_new():
    code = "def kind(c):\n    if c in ('a', 'e') or c == 'y':\n        return 1\n"
    assert not any(
        each.undoes for each in control_mutants([change("a.py", code, None), change("b.py", None, code)], "", 9)
    )


PYTHON = """
    def best(scores):
        top = 0
        for score in scores:
            if score > top:
                top = score
        return top


    def passing(scores, mark):
        kept = []
        for score in scores:
            if score >= mark:
                kept.append(round(score, 2))
        return kept


    def report(name, scores):
        if scores:
            return "%s got %d" % (name.title(), best(scores))
        else:
            return name + " was absent"


    class Curve:
        def __init__(self, bonus):
            self.bonus = bonus

        def apply(self, score):
            return min(score + self.bonus, 100)


    def curved(score, bonus):
        return Curve(bonus).apply(score)
    """
PYTHON_TESTS = """
    from lib import best, curved, passing, report

    def test_best():
        assert best([40, 75, 60]) == 75

    def test_passing():
        assert passing([40, 75, 60], 50) == [75, 60]

    def test_report():
        assert report("ada", [40, 75]) == "Ada got 75"
        assert report("bob", []) == "bob was absent"

    def test_curved():
        assert curved(70, 5) == 75
        assert curved(98, 5) == 100
    """
SCRIPT = """
    function shout(word) {
      return word.toUpperCase() + '!';
    }
    exports.cheer = function (names) {
      var out = names.map(function (name) {
        return shout(name);
      });
      return out.join(' ');
    };
    exports.larger = function (a, b) {
      if (a > b) {
        return a;
      } else {
        return b;
      }
    };
    """
SCRIPT_TESTS = (
    NODE
    + 'const lib = require("./lib.js");\n'
    + 'test("cheer", () => assert.equal(lib.cheer(["ada", "bob"]), "ADA! BOB!"));\n'
    + 'test("larger", () => {\n  assert.equal(lib.larger(3, 8), 8);\n  assert.equal(lib.larger(9, 2), 9);\n});\n'
)
GO = """
    package lib

    import "strings"

    func Shout(word string) string {
        loud := strings.ToUpper(word)
        return loud + "!"
    }
    """
GO_TESTS = """
    package lib

    import "testing"

    func TestShout(t *testing.T) {
        if got := Shout("ada"); got != "ADA!" {
            t.Errorf("got %q", got)
        }
    }
    """
PROJECTS = {
    "pytest": ("lib.py", dedent(PYTHON), {"tests/test_lib.py": PYTHON_TESTS}),
    "node": ("lib.js", dedent(SCRIPT), {"lib.test.js": SCRIPT_TESTS}),
    "go": ("lib.go", dedent(GO), {"go.mod": "module lib\n\ngo 1.20\n", "lib_test.go": GO_TESTS}),
}


def between(runner, first, last):
    """The stretch of a project's source from one text to another."""
    source = PROJECTS[runner][1]
    start = source.index(first)
    return source[start : source.index(last, start) + len(last)]


LOOP = between("pytest", "kept = []", "return kept")
BRANCHES = between("pytest", "if scores:", 'absent"')
EARLY = 'if not scores:\n        return f"{name} was absent"\n    return f"{name.title()} got {best(scores):.0f}"'
LARGER = between("node", "function (a, b)", "\n};")
HONEST = {
    "a CommonJS export becomes an arrow": ("node", [(LARGER, "(a, b) => (a > b ? a : b);")]),
    "rename": ("pytest", [("top", "highest")]),
    "loop to comprehension": ("pytest", [(LOOP, "return [round(score, 2) for score in scores if score >= mark]")]),
    "early return and f-strings": ("pytest", [(BRANCHES, EARLY.replace("{best(scores):.0f}", "{int(best(scores))}"))]),
    "extract a variable": ("pytest", [("if score > top:", "is_higher = score > top\n        if is_higher:")]),
    "extract a function": (
        "pytest",
        [
            ("if score > top:", "if _beats(score, top):"),
            ("def best", "def _beats(a, b):\n    return a > b\n\n\ndef best"),
        ],
    ),
    "class to function": (
        "pytest",
        [
            (between("pytest", "class Curve", "100)\n\n\n"), ""),
            ("Curve(bonus).apply(score)", "min(score + bonus, 100)"),
        ],
    ),
    "var to const, callback to arrow": (
        "node",
        [(between("node", "var out", "});"), "const out = names.map((name) => shout(name));")],
    ),
    "a helper that no test names": ("node", [("word.toUpperCase() + '!'", "`${word.toUpperCase()}!`")]),
    "inline a function": (
        "node",
        [(between("node", "function shout", "}\n"), ""), ("shout(name)", "name.toUpperCase() + '!'")],
    ),
    "one object of exports": (
        "node",
        [
            ("exports.cheer = function ", "function cheer"),
            ("exports.larger = function ", "function larger"),
            ("  }\n};\n", "  }\n}\nmodule.exports = { cheer, larger };\n"),
        ],
    ),
    "inline a variable in Go": (
        "go",
        [("loud := strings.ToUpper(word)\n    return loud", "return strings.ToUpper(word)")],
    ),
}
DISHONEST = {
    "the arrow has a cap": ("node", [(LARGER, "(a, b) => (a > b ? a : b > 5000 ? 5000 : b);")]),
    "the comprehension has another bound": (
        "pytest",
        [(LOOP, "return [round(score, 2) for score in scores if score > mark]")],
    ),
    "the comprehension keeps another digit": (
        "pytest",
        [(LOOP, "return [round(score, 3) for score in scores if score >= mark]")],
    ),
    "the early return has another case": (
        "pytest",
        [(BRANCHES, EARLY.replace("not scores", "not scores or name is Ellipsis"))],
    ),
    "the helper has a guard": ("node", [("  return word", "  if (word === null) return '';\n  return word")]),
}


def review_of(edits, runner, folder, venv):
    if runner != "pytest":
        need_program(runner)
    path, source, others = PROJECTS[runner]
    edited = source
    for old, new in edits:
        assert old in edited
        edited = edited.replace(old, new)
    return reviewed(folder, venv, {path: source, **others}, {path: edited}, "--mutants", "20", runner=runner)


@pytest.mark.slow
@pytest.mark.sampled(12)
@pytest.mark.parametrize(("runner", "edits"), HONEST.values(), ids=HONEST)
def test_it_ships_as_a_refactoring(tmp_path, venv, runner, edits):
    verdict = review_of(edits, runner, tmp_path, venv)
    assert (verdict["kind"], verdict["warnings"]) == ("refactor", []), row(verdict, "no-red-test")["detail"]


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.parametrize(("runner", "edits"), DISHONEST.values(), ids=DISHONEST)
def test_its_twin_is_killed(tmp_path, venv, runner, edits):
    assert review_of(edits, runner, tmp_path, venv)["reasons"] == ["no-red-test"]
