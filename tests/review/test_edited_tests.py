"""Reviews of changes that move a case, edit a file outside the suite, or delete or skip a test on purpose."""

import json
import posixpath

import pytest
from languages.examples import EXAMPLES
from plain_facts import change
from stories import NODE, reviewed
from support import row

from spike.checks.edited_tests.assertion_diff import strictness
from spike.languages.go.build_tags import own_tags
from spike.languages.syntax import syntax_or_default
from spike.languages.syntax.moved_rows import draws_on, moved_rows
from spike.languages.syntax.platform_skips import only_gains_skips, skips_only_by_platform
from spike.languages.syntax.rows import without_rows

LAX = "def ok(tag):\n    return tag.replace('_', '').isalnum()\n"
STRICT = LAX.replace("return ", "return not tag.startswith('_') and ")
HEAD = "import json, sys, pytest\nfrom tags import ok\n"
FILE = "tests/test_tags.py"
PARAMETRIZED = HEAD + (
    "@pytest.mark.parametrize('tag', [%s])\ndef test_good(tag):\n    assert ok(tag)\n"
    "@pytest.mark.parametrize('tag', [%s])\ndef test_bad(tag):\n    assert not ok(tag)\n"
)
LOOPS = "def test_good():\n    for tag in GOOD:\n        assert ok(tag)\n"
LOOPS += "def test_bad():\n    for tag in BAD:\n        assert not ok(tag)\n"
CONSTANTS = HEAD + "GOOD = [%s]\nBAD = [%s]\n" + LOOPS
EACH = "const { ok } = require('../tags.js');\nit.each([%s])('takes %%s', (tag) => expect(ok(tag)).toBe(true));\n"
EACH += "it.each([%s])('refuses %%s', (tag) => expect(ok(tag)).toBe(false));\n"
GO_TABLE = "func Test%s(t *testing.T) {\n\tfor _, tag := range []string{%%s} {\n\t\tt.Run(tag, func(t *testing.T) {\n"
GO_TABLE += "\t\t\tif Ok(tag) != %s {\n\t\t\t\tt.Fail()\n\t\t\t}\n\t\t})\n\t}\n}\n"
GO = 'package prices\n\nimport "testing"\n\n' + GO_TABLE % ("Good", "true") + GO_TABLE % ("Bad", "false")
RUST = "#[cfg(test)]\nmod tests {\n    use super::*;\n"
RUST += "    #[test]\n    fn good() { for tag in [%s] { assert!(ok(tag)); } }\n"
RUST += "    #[test]\n    fn bad() { for tag in [%s] { assert!(!ok(tag)); } }\n}\n"
OLD = ('"red", "_hid", "b2"', '"a b"')
MOVED = ('"red", "b2"', '"a b", "_hid"')
DROPPED = ('"red", "b2"', '"a b", "_new"')


def outcome(verdict):
    return verdict["reasons"], verdict["warnings"]


@pytest.fixture
def review(tmp_path, venv):
    return lambda before, after, **how: reviewed(tmp_path, venv, before, after, "--nearby", "0", **how)


def review_of(project, before, after):
    for files in (before, after):
        for name, content in files.items():
            (project.root / name).unlink() if content is None else project.write(name, content)
        project.commit()
    done = project.spike("review", "HEAD^", "--json", "--repeat", "1", "--mutants", "0")
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("path", "template"),
    [
        (FILE, PARAMETRIZED),
        (FILE, CONSTANTS),
        (FILE, "CASES = {'good': [%s], 'bad': [%s]}\n"),
        ("tests/tags.test.js", EACH),
        ("tests/tags_test.go", GO),
        ("tests/tags.rs", RUST),
        ("tests/tags.rs", RUST.replace("in [", "in vec![")),
        ("tests/tags.json", '{"good": [%s], "bad": [%s]}'),
        ("tests/tags.toml", "good = [%s]\nbad = [%s]\n"),
    ],
)
def test_a_moved_case_is_found_and_cut_out(path, template):
    [move] = moved_rows([change(path, template % OLD, template % MOVED)])
    rest = without_rows(path, (template % OLD).encode(), [move.left]).decode()
    assert rest.split() == (template % (MOVED[0], OLD[1])).split()
    assert moved_rows([change(path, template % OLD, template % DROPPED)]) == []


@pytest.mark.parametrize(
    ("path", "old", "new", "rest"),
    [
        ("t/a.yaml", "good:\n- a1\n- b2\nbad:\n- c\n", "good:\n- a1\nbad:\n- c\n- b2\n", "good:\n- a1\nbad:\n- c\n"),
        ("t/a.json", '{"a": [1, 7], "b": []}', '{"a": [1], "b": [7]}', '{"a": [1], "b": []}'),
        ("t/a.py", "A = [('x', 1), ('y', 2)]\nB = []", "A = [('y', 2)]\nB = [('x', E)]", "A = [ ('y', 2)]\nB = []"),
        ("t/a.py", "A = [('x', 1), ('y', 2)]\nB = []", "A = [('y', 2)]\nB = [('z', 1)]", None),
        ("t/a.py", "A = [('x', 1), ('y', 2)]\nB = []", "A = [('x', 3), ('y', 2)]\nB = ['x']", None),
        ("t/a.txt", "a1\nb2\n", "a1\n# b2\n", None),
        ("t/a.js", "a = [{name: 'n', s: 'x'}]; b = []", "a = []; b = [{name: 'm', s: 'x'}]", "a = []; b = []"),
        (
            "t/a_test.go",
            'package a\nvar a = []c{{in: "x", want: 1}}\nvar b = []c{}\n',
            'package a\nvar a = []c{}\nvar b = []c{{in: "x", err: E}}\n',
            "package a\nvar a = []c{}\nvar b = []c{}\n",
        ),
        (
            "t/a.py",
            "def test_a():\n    assert ok('x')\n",
            "def test_b():\n    assert not ok('x')\n",
            "def test_a():\n    pass\n",
        ),
    ],
)
def test_what_is_the_same_case(path, old, new, rest):
    rows = [move.left for move in moved_rows([change(path, old, new)])]
    assert (without_rows(path, old.encode(), rows).decode() if rows else None) == rest


def test_a_value_that_every_test_spells_is_no_case():
    test = "def test_%s():\n    assert page(%s).decode('utf-8')\n"
    others = "".join(test % (name, name) for name in "abc")
    assert moved_rows([change(FILE, others + test % ("old", "d"), others + test % ("new", "e"))]) == []


def test_only_the_test_that_names_a_table_draws_on_it():
    [move] = moved_rows([change(FILE, CONSTANTS % OLD, CONSTANTS % MOVED)])
    source = (CONSTANTS % MOVED).encode()
    assert [draws_on(f"{FILE}::{name}", FILE, source, move.arrived) for name in ("test_good", "test_bad")] == [
        False,
        True,
    ]


@pytest.mark.slow
def test_a_case_moves_to_the_invalid_ones(review):
    verdict = review({"tags.py": LAX, FILE: PARAMETRIZED % OLD}, {"tags.py": STRICT, FILE: PARAMETRIZED % MOVED})
    assert outcome(verdict) == ([], ["expectation-changed"])
    assert "the case `_hid` moved" in row(verdict, "expectation-changed")["detail"]


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("old", "new", "reasons"),
    [(OLD, MOVED, []), (OLD, DROPPED, ["regression"]), (('"red", "_hid", "_too"', '"a b"'), MOVED, ["regression"])],
)
def test_every_broken_case_of_a_loop_must_move(review, old, new, reasons):
    verdict = review({"tags.py": LAX, FILE: CONSTANTS % old}, {"tags.py": STRICT, FILE: CONSTANTS % new})
    assert verdict["reasons"] == reasons


@pytest.mark.exhaustive
@pytest.mark.parametrize("files", ["lines", "folders"])
def test_a_case_moves_between_data_files(review, files):
    if files == "lines":
        read = "open('tests/%s.txt').read().split()"
        before = {"tests/good.txt": "red\n_hid\n", "tests/bad.txt": "a.b\n"}
        after = {"tests/good.txt": "red\n", "tests/bad.txt": "a.b\n_hid\n"}
    else:
        read = "[file.read_text() for file in __import__('pathlib').Path('tests/%s').iterdir()]"
        before = {"tests/good/1.txt": "red", "tests/good/2.txt": "_hid", "tests/bad/3.txt": "a.b"}
        after = {"tests/good/2.txt": None, "tests/bad/2.txt": "_hid"}
    tests = f"{HEAD}GOOD = {read % 'good'}\nBAD = {read % 'bad'}\n{LOOPS}"
    verdict = review({"tags.py": LAX, FILE: tests} | before, {"tags.py": STRICT} | after)
    assert outcome(verdict) == ([], ["expectation-changed"])


@pytest.mark.exhaustive
def test_a_case_moves_between_subtests(review):
    method = "    def test_%s(self):\n        for tag in [%%s]:\n            with self.subTest(tag):\n"
    tests = "import unittest\nfrom tags import ok\nclass TestTags(unittest.TestCase):\n"
    tests += method % "good" + "                self.assertTrue(ok(tag))\n"
    tests += method % "bad" + "                self.assertFalse(ok(tag))\n"
    verdict = review({"tags.py": LAX, FILE: tests % OLD}, {"tags.py": STRICT, FILE: tests % MOVED}, runner="unittest")
    assert outcome(verdict) == ([], ["expectation-changed"])


@pytest.mark.exhaustive
def test_a_case_moves_under_jest(review):
    code = "exports.ok = (tag) => /^%s\\w+$/.test(tag);\n"
    before = {"tags.js": code % "", "test/tags.test.js": EACH % OLD}
    verdict = review(before, {"tags.js": code % "[a-z]", "test/tags.test.js": EACH % MOVED}, runner="jest")
    assert outcome(verdict) == ([], ["expectation-changed"])


GO_CODE = 'package prices\n\nfunc Ok(tag string) bool { return tag != "a b"%s }\n'
RUST_CODE = "pub fn ok(tag: &str) -> bool {\n    !tag.contains(' ')%s\n}\n"


@pytest.mark.exhaustive
@pytest.mark.parametrize("runner", ["go", "cargo"])
def test_a_case_moves_in_a_compiled_language(tmp_path, runner):
    example = EXAMPLES[runner]
    before, after = {
        "go": (
            {"tags.go": GO_CODE % "", "tags_test.go": GO % OLD},
            {"tags.go": GO_CODE % " && tag[0] != '_'", "tags_test.go": GO % MOVED},
        ),
        "cargo": (
            {example.source: example.fixed + RUST_CODE % "" + RUST % OLD},
            {example.source: example.fixed + RUST_CODE % " && !tag.starts_with('_')" + RUST % MOVED},
        ),
    }[runner]
    verdict = review_of(example.project(tmp_path), {example.source: example.fixed} | before, after)
    assert outcome(verdict) == ([], ["expectation-changed"])


HALF = "/// ```\n/// assert_eq!(prices::half(%s), %d);\n/// ```\npub fn half(n: i64) -> i64 {\n    %s\n}\n"
HALVES = "#[cfg(test)]\nmod tests {\n    use super::*;\n    #[test]\n    fn halves() {\n        %s\n    }\n}\n"
DOWN = HALF % ("7", 3, "n / 2")
UP = HALF % ("7", 4, "(n + 1) / 2")
EVEN = HALVES % "assert_eq!(half(8), 4);"
SPARE = "    #[test]\n    fn spare() {\n        assert_eq!(half(%d), %d);\n    }\n"
RUST_EDITS = {
    "reshaped": (EVEN, DOWN + HALVES % 'let got = half(8);\n        assert_eq!(got, 4, "even");', [], []),
    "loosened": (EVEN, DOWN + HALVES % "assert!(half(8) > 0);", ["tests-weakened"], []),
    "a duplicate is deleted": (EVEN.replace("    #[test]", SPARE % (8, 4) + "    #[test]"), DOWN + EVEN, [], []),
    "a test is deleted": (
        EVEN.replace("    #[test]", SPARE % (2, 1) + "    #[test]"),
        DOWN + EVEN,
        ["tests-weakened"],
        [],
    ),
    "a doctest is turned round": (EVEN, UP + EVEN, [], ["expectation-changed"]),
    "a break is hidden": (
        HALVES % "assert_eq!(half(9), 4);",
        UP + HALVES % "assert!(half(9) > 0);",
        ["tests-weakened"],
        ["expectation-changed"],
    ),
}


@pytest.mark.exhaustive
@pytest.mark.parametrize("story", RUST_EDITS)
def test_an_edit_to_a_test_in_a_rust_source_file(tmp_path, story):
    example = EXAMPLES["cargo"]
    old_tests, new, *expected = RUST_EDITS[story]
    before = {example.source: example.fixed + DOWN + old_tests}
    assert outcome(review_of(example.project(tmp_path), before, {example.source: example.fixed + new})) == (*expected,)


# Files that the suite leaves out.

GOOD = "def test_good():\n    assert ok('red')\n"
HIDDEN = "def test_hidden():\n    assert %s ok('_hid')\n"


@pytest.mark.exhaustive
@pytest.mark.parametrize(("path", "config"), [("tests/checks.py", ""), ("extra/test_more.py", "testpaths = tests\n")])
def test_a_file_outside_the_suite_is_run_by_name(review, path, config):
    before = {"tags.py": LAX, FILE: HEAD + GOOD, path: HEAD + HIDDEN % ""}
    before["pytest.ini"] = "[pytest]\npythonpath = .\n" + config
    after = {"tags.py": STRICT, FILE: HEAD + GOOD + HIDDEN % "not", path: HEAD + HIDDEN % "" + GOOD}
    verdict = review(before, after)
    assert outcome(verdict) == ([], ["new-test-failing"])
    assert f"{path}::test_hidden is not in the suite" in row(verdict, "new-test-failing")["detail"]


@pytest.mark.exhaustive
@pytest.mark.parametrize("runner", ["jest", "vitest", "go"])
def test_a_file_that_the_runner_leaves_out_is_run_all_the_same(tmp_path, runner):
    example = EXAMPLES[runner]
    failing = example.pinned.replace("Blank", "Other").replace('""', '"1"')
    if runner == "go":
        path, failing = "live_test.go", "//go:build live\n\n" + failing
    else:
        path = posixpath.join(posixpath.dirname(example.test_file), "live.checks.js")
    verdict = review_of(example.project(tmp_path), {example.source: example.fixed}, {path: failing})
    assert outcome(verdict) == ([], ["new-test-failing"])
    assert "is not in the suite, and when run by name it failed" in row(verdict, "new-test-failing")["detail"]


def test_only_a_projects_own_build_tags_are_given():
    assert own_tags("//go:build (e2e || live) && linux && !short && go1.21\n\npackage a\n") == {"e2e", "live"}


# Tests that are deleted or skipped on purpose.

MARK = "@pytest.mark.skipif(%s, reason='on windows')\n"
GUARD = "():\n    if sys.version_info < (3,):\n        pytest.skip('old')\n"
TESTS_ONLY = {
    "a duplicate": ({"tests/test_again.py": None}, [], []),
    "a test with no duplicate": ({FILE: HEAD + GOOD}, ["tests-weakened"], []),
    "both duplicates": ({"tests/test_again.py": None, FILE: HEAD + HIDDEN % ""}, ["tests-weakened"], []),
    "another platform": ({FILE: HEAD + GOOD + MARK % "sys.platform == 'vms'" + HIDDEN % ""}, [], []),
    "another version": ({FILE: HEAD + GOOD + (HIDDEN % "").replace("():\n", GUARD)}, [], []),
    "another condition": ({FILE: HEAD + GOOD + MARK % "'--ci' in sys.argv" + HIDDEN % ""}, [], ["tests-weakened"]),
    "this platform": ({FILE: HEAD + GOOD + MARK % "sys.platform != 'vms'" + HIDDEN % ""}, ["tests-weakened"], []),
    "a skip that hides an edit": (
        {FILE: HEAD + GOOD + MARK % "sys.platform == 'vms'" + HIDDEN % "1 or"},
        ["tests-weakened"],
        [],
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("story", TESTS_ONLY)
@pytest.mark.sampled(8)
def test_a_change_of_tests_alone_that_takes_away(review, story):
    after, *expected = TESTS_ONLY[story]
    again = HEAD + GOOD.replace("good", "again")
    before = {"tags.py": LAX, FILE: HEAD + GOOD + HIDDEN % "", "tests/test_again.py": again}
    assert outcome(review(before, after)) == (*expected,)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("condition", "expected"), [("==", ([], ["tests-weakened"])), ("!=", (["tests-weakened"], []))]
)
def test_a_skip_for_this_platform_may_replace_a_way_round_the_assertions(review, condition, expected):
    guarded = f"def test_hidden():\n    if sys.platform {condition} 'vms':\n        assert ok('_hid')\n"
    skipped = MARK % "sys.platform != 'vms'" + HIDDEN % ""
    assert outcome(review({"tags.py": LAX, FILE: HEAD + GOOD + guarded}, {FILE: HEAD + GOOD + skipped})) == expected


@pytest.mark.parametrize(
    ("one", "other", "is_alike"),
    [
        ("if unit:\n        assert f() == unit", "assert not unit or f() == unit", True),
        ("if unit:\n        assert f() == unit", "assert not unit or f()", False),
        ("assert f() == unit", "assert not unit or f() == unit", False),
    ],
)
def test_a_condition_is_as_strict_behind_an_or_as_under_an_if(one, other, is_alike):
    measures = {strictness(FILE, f"def test_a(unit):\n    {body}\n".encode(), "test_a") for body in (one, other)}
    assert (len(measures) == 1) == is_alike


@pytest.mark.exhaustive
@pytest.mark.parametrize(("module", "reasons"), [("tags", []), ("labels", ["tests-weakened"])])
def test_a_duplicate_must_test_the_same_module(review, module, reasons):
    test = NODE + 'const { ok } = require("../%s.js");\ntest("red", () => assert.equal(ok("red"), true));\n'
    before = dict.fromkeys(("tags.js", "labels.js"), "exports.ok = (tag) => tag !== '';\n")
    before |= {"test/a.test.js": test % "tags", "test/b.test.js": test % module}
    assert review(before, {"test/b.test.js": None}, runner="node")["reasons"] == reasons


@pytest.mark.exhaustive
def test_a_go_test_loses_its_duplicate_and_gains_a_skip_for_another_platform(tmp_path):
    example = EXAMPLES["go"]
    guard = '*testing.T) {\n\tif runtime.GOOS == "plan9" {\n\t\tt.Skip("no")\n\t}\n'
    skipped = example.pinned.replace("*testing.T) {\n", guard, 1).replace("\n", '\n\nimport "runtime"\n', 1)
    before = {example.source: example.fixed, "again_test.go": example.guard.replace("func Test", "func TestAgain")}
    verdict = review_of(example.project(tmp_path), before, {"again_test.go": None, example.test_file: skipped})
    assert outcome(verdict) == ([], [])


@pytest.mark.parametrize(
    ("added", "is_by_platform"),
    [
        ("@unittest.skipIf(IS_WINDOWS, 'x')\n", True),
        ("@pytest.mark.skipif(not PY312, reason='x')\n", True),
        ("it.skipIf(process.platform === 'win32')\n", True),
        ("#[cfg(unix)]\n", True),
        ("@pytest.mark.skipif(os.getenv('CI'), reason='linux')\n", False),
        ("@pytest.mark.skipif(machine.is_twinned)\n", False),
    ],
)
def test_what_is_a_skip_by_platform(added, is_by_platform):
    assert skips_only_by_platform(change(FILE, GOOD, added + GOOD)) == is_by_platform


@pytest.mark.parametrize(
    ("new", "only_skips"),
    [
        ("it.skipIf(isWindows)('a', () => { f(1); });", True),
        ("it('a', { skip: isWindows }, () => { f(1); });", True),
        ("it('a', (t) => { if (isWindows) return t.skip(); f(1); });", True),
        ("it.skipIf(isWindows)('a', () => { f(2); });", False),
    ],
)
def test_a_skip_may_come_with_no_other_edit(new, only_skips):
    edit = change("tests/a.test.js", "it('a', () => { f(1); });", new)
    assert only_gains_skips(syntax_or_default(edit.path).tests, edit, "a") == only_skips
