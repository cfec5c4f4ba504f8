"""Fixes whose proof is in no test file of theirs: a test that was red already, a doctest, or a case in a data file."""

import pytest
from languages.examples import EXAMPLES
from stories import NODE, reviewed

from spike.languages.syntax import syntax_or_default
from spike.languages.test_names import is_doctest

BUG = "def minutes(seconds):\n    return seconds // 60\n"
FIX = BUG.replace("seconds // 60", "(seconds + 59) // 60")
TIDY = BUG.replace("seconds // 60", "divmod(seconds, 60)[0]")
HEAD = "import pytest\nfrom clock import minutes\n\n"
WHOLE = "def test_whole():\n    assert minutes(120) == 2\n"
BEGUN = "def test_begun():\n    assert minutes(4711) == 79\n"
FILE = "tests/test_clock.py"
PROOF = [f"{FILE}::test_begun"]
WITH_DOCTESTS = {"pytest.ini": "[pytest]\npythonpath = .\naddopts = --doctest-modules --doctest-glob=*.md\n"}


@pytest.fixture
def review(tmp_path, venv):
    def review(before, after, *options, **how):
        return reviewed(tmp_path, venv, {"clock.py": BUG, FILE: HEAD + WHOLE} | before, after, *options, **how)

    return review


def outcome(verdict):
    return verdict["tests"], verdict["reasons"], verdict["warnings"]


def documented(source, seconds, expected):
    return source.replace(":\n", f':\n    """\n    >>> minutes({seconds})\n    {expected}\n    """\n')


@pytest.mark.slow
def test_a_test_that_was_red_already_is_the_proof(review):
    verdict = review({FILE: HEAD + WHOLE + BEGUN}, {"clock.py": FIX}, "--nearby", "0")
    assert (verdict["kind"], *outcome(verdict)) == ("fix", PROOF, [], [])
    assert verdict["project"].json("replay", "../evidence", "--yes")["kind"] == "fix"


@pytest.mark.exhaustive
def test_its_answer_may_not_be_hard_coded(review):
    cheat = BUG.replace("    return", "    if seconds == 4711:\n        return 79\n    return")
    assert review({FILE: HEAD + WHOLE + BEGUN}, {"clock.py": cheat})["reasons"] == ["hard-coded"]


UNLOADED = "from clock import hours\n\ndef test_hours():\n    assert hours(7200) == 2\n"
CASES = "@pytest.mark.parametrize('line', open('fixtures/times.txt'))\ndef test_line(line):\n"
CASES += "    seconds, expected = map(int, line.split())\n    assert minutes(seconds) == expected\n"
FOUND = {
    "a file that did not load": (
        {"tests/test_hours.py": UNLOADED},
        {"clock.py": BUG + "def hours(seconds):\n    return minutes(seconds) // 60\n"},
        ["tests/test_hours.py::test_hours"],
    ),
    "beside a new test that was green": (
        {FILE: HEAD + WHOLE + BEGUN},
        {"clock.py": FIX, "tests/test_zero.py": HEAD + "def test_zero():\n    assert minutes(0) == 0\n"},
        PROOF,
    ),
    **{
        mark: (
            {FILE: f"{HEAD}{WHOLE}@pytest.mark.{mark}\n{BEGUN}"},
            {"clock.py": FIX, FILE: HEAD + WHOLE + BEGUN},
            PROOF,
        )
        for mark in ("xfail(strict=True)", "skip")
    },
    "a case in a data file": (
        {FILE: HEAD + CASES, "fixtures/times.txt": "60 1\n"},
        {"clock.py": FIX, "fixtures/times.txt": "60 1\n61 2"},
        [f"{FILE}::test_line[61 2]"],
    ),
    "a new doctest": (WITH_DOCTESTS, {"clock.py": documented(FIX, 61, 2)}, ["clock.py::clock.minutes"]),
    "the doctest of a new module": (
        WITH_DOCTESTS,
        {"billing.py": documented(FIX, 61, 2)},
        ["billing.py::billing.minutes"],
    ),
    "a doctest in a text": (
        WITH_DOCTESTS,
        {"clock.py": FIX, "README.md": ">>> from clock import minutes\n>>> minutes(61)\n2\n"},
        ["README.md::README.md"],
    ),
}


@pytest.mark.exhaustive
@pytest.mark.parametrize("story", FOUND)
def test_the_proof_is_found(review, story):
    before, after, proof = FOUND[story]
    assert outcome(review(before, after)) == (proof, [], [])


@pytest.mark.exhaustive
def test_a_case_in_the_tests_data_is_found_without_the_suite(review):
    before = {"tests/test_times.py": HEAD + CASES.replace("fixtures", "tests"), "tests/times.txt": "60 1\n"}
    verdict = review(before, {"clock.py": FIX, "tests/times.txt": "60 1\n61 2"}, "--no-suite", "--nearby", "0")
    assert outcome(verdict) == (["tests/test_times.py::test_line[61 2]"], [], [])


@pytest.mark.exhaustive
def test_a_doctest_that_asserted_the_bug_is_the_proof_and_warns(review):
    verdict = review(WITH_DOCTESTS | {"clock.py": documented(BUG, 61, 1)}, {"clock.py": documented(FIX, 61, 2)})
    assert outcome(verdict) == (["clock.py::clock.minutes"], [], ["expectation-changed"])


@pytest.mark.exhaustive
def test_the_answer_to_a_doctest_may_not_be_hard_coded(review):
    cheat = documented(BUG, 4711, 79).replace("    return", "    if seconds == 4711:\n        return 79\n    return")
    assert review(WITH_DOCTESTS, {"clock.py": cheat})["reasons"] == ["hard-coded"]


@pytest.mark.exhaustive
def test_a_project_may_have_doctests_alone(tmp_path, venv):
    before = WITH_DOCTESTS | {"shop/__init__.py": "", "shop/clock.py": documented(BUG, 60, 1)}
    after = {"shop/clock.py": documented(FIX, "60) + minutes(4711", 80)}
    verdict = reviewed(tmp_path, venv, before, after)
    assert outcome(verdict)[:2] == (["shop/clock.py::shop.clock.minutes"], [])


@pytest.mark.exhaustive
def test_unittest_runs_the_doctests_that_a_module_loads(review):
    loads = "import clock, doctest, unittest\nclass TestNothing(unittest.TestCase):\n    def test_it(self):\n"
    loads += "        self.assertEqual(clock.minutes(0), 0)\n"
    loads += (
        "def load_tests(loader, tests, pattern):\n    return unittest.TestSuite([tests, doctest.DocTestSuite(clock)])\n"
    )
    verdict = review({FILE: loads}, {"clock.py": documented(FIX, 61, 2)}, runner="unittest")
    assert outcome(verdict) == (["clock.py::clock.minutes"], [], [])


@pytest.mark.exhaustive
def test_a_doctest_that_the_old_code_passes_is_no_proof(review):
    verdict = review(WITH_DOCTESTS, {"clock.py": documented(FIX, 60, 1)}, "--nearby", "0")
    assert outcome(verdict)[:2] == ([], ["no-red-test"])


@pytest.mark.exhaustive
@pytest.mark.parametrize("edit", ["", "def test_zero():\n    assert minutes(0) == 0\n"])
def test_a_test_that_failed_by_chance_is_no_proof(review, tmp_path, edit):
    tests = HEAD + WHOLE + f"def test_luck():\n    open({str(tmp_path / 'tries')!r}, 'a').write('x')\n"
    tests += f"    assert open({str(tmp_path / 'tries')!r}).read() != 'x'\n"
    verdict = review({FILE: tests}, {"clock.py": TIDY, FILE: tests + edit}, "--nearby", "0")
    assert outcome(verdict)[:2] == ([], ["no-red-test"])


@pytest.mark.exhaustive
def test_a_change_of_docs_does_not_look(review):
    assert "already fails" not in review({FILE: HEAD + WHOLE + BEGUN}, {"README.md": "Minutes."})["notes"]


@pytest.mark.exhaustive
def test_in_javascript(tmp_path, venv):
    test = NODE + 'test("begun", () => assert.equal(require("./clock.js").minutes(61), 2));\n'
    code = "exports.minutes = (seconds) => Math.%s(seconds / 60);\n"
    before = {"clock.js": code % "floor", "clock.test.js": test}
    verdict = reviewed(tmp_path, venv, before, {"clock.js": code % "ceil"}, "--nearby", "0", runner="node")
    assert outcome(verdict) == (["clock.test.js::begun"], [], [])


def review_of(project, before, after, *options):
    for files in (before, after):
        for name, content in files.items():
            (project.root / name).unlink() if content is None else project.write(name, content)
        project.commit()
    return project.json("review", "HEAD^", "--repeat", "1", "--mutants", "0", *options)


@pytest.mark.exhaustive
@pytest.mark.parametrize("runner", ["go", "cargo", "unittest", "junit"])
def test_with_other_runners(tmp_path, runner):
    example = EXAMPLES[runner]
    verdict = review_of(example.project(tmp_path), {}, {example.source: example.fixed}, *example.options)
    assert (verdict["kind"], verdict["reasons"]) == ("fix", [])


@pytest.mark.exhaustive
def test_a_rust_doctest_is_the_proof(tmp_path):
    example = EXAMPLES["cargo"]
    docs = '/// ```\n/// assert_eq!(prices::cents(""), 0);\n/// ```\n'
    verdict = review_of(
        example.project(tmp_path), {example.test_file: None}, {example.source: docs + example.fixed}, "--nearby", "6"
    )
    assert verdict["behaviour"]["tried"] > 0
    assert outcome(verdict) == (["src/lib.rs::cents (doctest)"], [], [])


@pytest.mark.parametrize(
    ("path", "source", "other", "joined"),
    [
        ("a.py", "def f():\n    old\n", 'def f():\n    ">>> 1"\n    new\n', 'def f():\n    ">>> 1"\n    old\n'),
        ("a.py", "def f(): old\n", 'def f():\n    ">>> 1"\n', 'def f(): ">>> 1"; old\n'),
        ("a.py", '">>> 1"\nold\n', "new\n", '""\nold\n'),
        ("a.py", "\ufeffold\r\n", '">>> 1"\nnew\n', '\ufeff">>> 1"\nold\r\n'),
        ("a.py", "class A:\n  def f(): old\n", 'def f(): ">>> 1"\n', "class A:\n  def f(): old\n"),
        ("a.md", ">>> 1\n", ">>> 2\n", ">>> 2\n"),
        ("a.rs", "/// Old.\nfn f() { 1 }\n", "/// ```\nfn f() { 2 }\n", "/// ```\nfn f() { 1 }\n\n"),
        ("a.rs", "fn f() {}\n", "//! ```\nfn f() {}\n", "//! ```\nfn f() {}\n\n"),
        (
            "a.rs",
            "impl A { fn f() {} }\nimpl B { fn f() {} }",
            "impl B {\n/// ```\nfn f() {} }",
            "impl A { fn f() {} }\nimpl B { /// ```\nfn f() {} }\n",
        ),
    ],
)
def test_the_code_of_one_version_is_joined_with_the_doctests_of_another(path, source, other, joined):
    assert syntax_or_default(path).with_tests_of(path, source.encode(), other.encode()).decode() == joined


def test_doctests_are_known_by_their_ids():
    doctests = [
        "a.py::a.test_f",
        "a.py::a",
        "shop/__init__.py::shop",
        "README.md::README.md",
        "a.rs::Cart::f (doctest)",
    ]
    others = ["test_a.py::test_a", "a.py::TestA.test_b", "a.py::test_b[1.5]", "a.test.js::a.b", "A.java::a", "a.rs::f"]
    others += ["test_a.py::Cases::test_a", "test_a.py::Cases.test_b"]
    assert list(filter(is_doctest, doctests + others)) == doctests
