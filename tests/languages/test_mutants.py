"""Which mutants a change gets."""

import pytest
from plain_facts import change

from spike.checks.kind.control_mutants import control_mutants
from spike.checks.mutation.mutants import mutants_of, statements_by_fate, undone_hunks
from spike.checks.mutation.record import MutantResult, MutantResults
from spike.checks.mutation.summary import strength_of
from spike.languages.syntax.statements import rewritten
from spike.languages.syntax.traced_lines import unexecuted_lines


def afters(path, new, old="", most=100, seed=""):
    return [mutant.after for mutant in mutants_of([change(path, old, new)], seed, most)]


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        ("a.py", "x = a >= 100 and b\n", ["x = a > 100 and b", "x = a >= 100 or b", "x = a >= 101 and b"]),
        ("a.py", "x = a not in b\ny = True\n", ["x = a in b", "y = False"]),
        ("a.py", "if ready:\n    self.n = m\n    raise Late(n + 1)\n", ["if not (ready):", "pass", "pass"]),
        ("a.py", "def f():\n    return g(x)\n", ["return None"]),
        (
            "a.js",
            "if (ready) n += 2;\n",
            ["if (!(ready)) n += 2;", "if (ready) ;", "if (ready) n += 3;", "if (ready) n -= 2;"],
        ),
        ("a.ts", "const x: 1 | 2 = a === b;\n", ["const x: 1 | 2 = a !== b;"]),
        (
            "a.go",
            "package a\nvar x = a < b || true\n",
            ["var x = a < b && true", "var x = a < b || false", "var x = a <= b || true"],
        ),
        (
            "a.rs",
            "fn f() -> bool { a * 1.5 == b }\n",
            ["fn f() -> bool { a * 1.5 != b }", "fn f() -> bool { a * 2.5 == b }", "fn f() -> bool { a / 1.5 == b }"],
        ),
    ],
)
def test_the_operators(path, source, expected):
    assert sorted(afters(path, source)) == expected


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.py", 'logger.info("%d", n + 1)\nprint(n + 1)\nx: Literal[1]\n"""Is 1 < 2."""\n__version__ = 1 + 2\n'),
        ("a.py", "if TYPE_CHECKING:\n    x = 1\ndef __repr__(self):\n    return f(1)\n"),
        ("setup.py", "x = 1\n"),
        ("a.ts", "console.log(n + 1);\ntype T = 1 | 2;\nconst s = 'a' + b;\n"),
        ("a.go", 'package a\nfunc f() error { log.Print(n + 1); return fmt.Errorf("%d", n+1) }\n'),
        ("a.rs", 'fn f() { println!("{}", n + 1); }\n#[cfg(test)]\nmod tests { const N: i32 = 1; }\n'),
    ],
)
def test_what_nobody_would_test_is_spared(path, source):
    assert afters(path, source) == []


def test_only_added_lines_spread_over_the_hunks_and_by_the_seed():
    old = "a = 1\nb = 2\nc = 3\n"
    new = "a = 1\nx = 4 + 5 + 6 + 7 + 8\nb = 2\ny = 9\nc = 3\n"
    assert len(afters("a.py", new, old)) == 10
    for seed in "abc":
        assert sorted(after[0] for after in afters("a.py", new, old, 2, seed)) == ["x", "y"]
        assert afters("a.py", new, old, 5, seed) == afters("a.py", new, old, 5, seed)
    assert len({tuple(afters("a.py", new, old, 5, seed)) for seed in "abc"}) > 1


def test_a_hunk_is_undone_if_it_changes_what_the_code_does():
    old = 'def f(a):\n    """Old."""\n    b = a\n    check(b)\n    c = b\n    return c\n'
    new = 'def f(a: int):\n    """New."""\n    b = a\n    c = b\n    return c + 1  # why\n'
    undone = {m.line: m.applied(new.encode()).decode() for m in undone_hunks([change("a.py", old, new)], "", 9)}
    assert undone == {4: new.replace("    c = b", "    check(b)\n    c = b"), 5: new.replace(" + 1  # why", "")}


@pytest.mark.parametrize("mark", ["pragma: no cover", "pragma: no mutate", "TYPE_CHECKING"])
def test_a_change_cannot_excuse_itself(mark):
    assert afters("a.py", f"y = 2  # {mark}\n") == [f"y = 3 # {mark}"]


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("setup.py", "y = 2\n"),
        ("examples/a.py", "y = 2\n"),
        ("conf.py", "import sphinx\ny = 2\n"),
        ("a.py", "def f(version_info):\n    y = 2\n"),
        ("a.py", "if not TYPE_CHECKING:\n    y = 2\n"),
        ("a.py", "if TYPE_CHECKING:\n    pass\nelse:\n    y = 2\n"),
        ("a.py", "if __name__:\n    y = 2\n"),
        ("a.py", "if sys.version_info >= (3,):\n    y = 2\n"),
        ("a.py", "__all__ = []\ny = 2\n"),
        ("a.py", "if x:  # pragma: no cover\n    y = 2\n"),
        ("a.js", "y = 2 // TYPE_CHECKING\n"),
    ],
)
def test_a_new_file_is_not_excused_by_its_name_or_its_words(path, source):
    new_file = change(path, None, source)
    mutants = mutants_of([new_file], "", 100)
    assert any(mutant.after.startswith("y = 3") for mutant in mutants)
    if path.endswith(".py"):
        assert source.count("\n") in unexecuted_lines([new_file], [])[path]


def test_a_pragma_that_is_added_to_an_old_line_excuses_nothing():
    narrowed = rewritten(change("a.py", "if old:\n    y = 1\n", "if old:  # pragma: no cover\n    y = 2\n"))
    assert narrowed.added_lines == {2}
    assert [mutant.after for mutant in mutants_of([narrowed], "", 100)] == ["y = 3"]
    assert unexecuted_lines([narrowed], []) == {"a.py": [2]}


@pytest.mark.parametrize(
    ("old", "body", "unexecuted"),
    [
        (None, "raise NotImplementedError", [1]),
        (None, '"""Say it."""\n    raise NotImplementedError("in a subclass")', [1]),
        (None, "raise NotImplementedError(erase())", [1, 2]),
        (None, "erase()\n    raise NotImplementedError", [1, 2, 3]),
        ("def f():\n    return 1\n", "raise NotImplementedError", [2]),
    ],
)
def test_only_a_new_function_that_does_nothing_but_refuse_needs_no_test(old, body, unexecuted):
    assert unexecuted_lines([change("a.py", old, f"def f():\n    {body}\n")], []) == {"a.py": unexecuted}


def test_a_pragma_that_was_there_before_spares_its_block():
    assert afters("a.py", "if old:  # pragma: no cover\n    y = 2\n", "if old:  # pragma: no cover\n    y = 1\n") == []


@pytest.mark.parametrize("call", ["math.log(1)", "np.log(1)", "log(1)", "relativeError(1)"])
def test_only_what_stands_alone_is_logging(call):
    assert afters("a.py", f"y = {call}\n") == [f"y = {call.replace('1', '2')}"]


@pytest.mark.parametrize(
    ("path", "line", "pattern", "expected"),
    [
        ("a.py", 'x = re.match(r"%s", t)', r"^\d{2}", [r"\d{2}", r"^\D{2}", r"^\d{3}"]),
        ("a.py", 'x = re.match("%s", t)', r"\\w+\n", [r"\\W+\n", r"\\w*\n"]),
        ("a.py", 'RULES = [(r"%s", NAME)]', "(?:a|b)(?!c)", ["(?:b)(?!c)", "(?:a|b)"]),
        ("a.js", "const r = /%s/;", "[a-f_]", ["[^a-f_]", "[_]", "[a-f]"]),
        ("a.go", "package a; var r = regexp.MustCompile(`%s`)", "a?", ["a"]),
        ("a.rs", 'static R: Regex = Regex::new(r"%s");', "a*$", ["a+$", "a*"]),
    ],
)
def test_regular_expressions(path, line, pattern, expected):
    assert set(afters(path, line % pattern + "\n")) >= {line % each for each in expected}
    assert line % pattern not in afters(path, line % pattern + "\n")


def test_it_says_how_many_statements_were_mutated_and_why_not_the_others():
    changes = [change("a.py", "", "import os\n\ndef f(a):\n    b = a + 1\n    c = a * 2\n    log.info(3)\n    d = a\n")]
    tried = [MutantResult("mutant", "a.py", 4, "b", "c", "caught", "")]
    assert strength_of(MutantResults(tried, 0, statements_by_fate(changes, tried))).coverage == (
        "1 of 4 added statements was mutated (1 left out for want of time or of --mutants; "
        "1 spared as logging, wording or by an old pragma; 1 with nothing that spike can mutate)."
    )


@pytest.mark.parametrize(
    ("old", "new", "undone"),
    [
        ("x = isinstance(f, str)", "x = isinstance(f, (str, Path))", "x = isinstance(f, (str, ))"),
        ("x = a", "x = a or default", "x = a"),
        ("x = g(text)", "x = g(text.strip())", "x = g(text)"),
        ("x = g(text)", "x = g(text, strict=on)", "x = g(text, )"),
        ("x = a", "if none: x = a", "if False: x = a"),
        ('x = "%s" % key', 'x = "%s" % (key,)', 'x = "%s" % key'),
        ('x = {"f": "[0-9]{6}"}', 'x = {"f": "[0-9]{1,6}"}', 'x = {"f": "[0-9]{6}"}'),
        ("x = a < b", "x = a <= b", "x = a < b"),
        ('x = re.match("a", t)', 'x = re.match("a(?!b)", t)', 'x = re.match("a", t)'),
    ],
)
def test_the_control_of_a_refactoring_first_takes_back_what_is_new(old, new, undone):
    mutants = control_mutants([change("a.py", old + "\n", new + "\n")], "", 20)
    assert mutants[0].undoes and undone in [each.after for each in mutants if each.undoes]
