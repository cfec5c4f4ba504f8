"""The small pure pieces."""

import tomllib
from dataclasses import replace

import pytest
from plain_facts import BASE, OTHER_TREE, TASK, TREE, step

from spike.languages.hypothesis_comment import MARK, hypotheses_in, nearest_hypothesis, with_hypothesis
from spike.model.errors import BadData, CannotRun, Usage
from spike.model.globs import compile_globs, literal
from spike.model.masking import Masker, expand, secrets_in
from spike.model.pin import Clock, Pin, read_pin
from spike.model.sections import graft
from spike.model.serialization import encode
from spike.model.text import code, fenced, format_duration, parse_duration, plain
from spike.model.timebox import health_of, with_step_durations
from spike.model.unified_diff import parse_diff
from spike.system.output import Capture
from spike.task.settings import settings_from_table

LINE = f"# {MARK} it works".encode()


@pytest.mark.parametrize(("text", "seconds"), [("90m", 5400), ("45s", 45), ("1h30m", 5400), ("1.5h", 5400), ("2", 120)])
def test_durations(text, seconds):
    assert parse_duration(text) == parse_duration(format_duration(seconds)) == seconds


@pytest.mark.parametrize("text", ["", "0", "-5m", "soon", "5d", "1m1h", "nan", "1e9", "99999h"])
def test_bad_durations(text):
    with pytest.raises(Usage, match="90m"):
        parse_duration(text)


@pytest.mark.parametrize(
    ("glob", "matches", "misses"),
    [
        ("*.py", ["a.py", "x/y/a.py"], ["a.pyc"]),
        ("src", ["src/a", "x/src/a"], ["srcs/a"]),
        ("tests/", ["tests/a", "x/tests/a"], ["tests", "contests/a"]),
        ("src/*.py", ["src/a.py"], ["x/src/a.py", "src/x/a.py"]),
        ("src/**/a.py", ["src/a.py", "src/x/y/a.py"], ["src/ba.py"]),
        ("src/*", ["src/a", "src/a/b.py"], ["x/src/a"]),
        ("src/**.py", ["src/a.py", "src/x/y/a.py"], ["src/a.pyc"]),
        ("a**b", ["ab", "x/a/y/b"], ["ba"]),
        ("#[c-a] ", ["#b "], ["#b"]),
        ("[a-c!]?", ["b1", "!1"], ["d1"]),
        (literal("a[1]*.py"), ["a[1]*.py"], ["a1.py", "x/a[1]*.py"]),
    ],
)
@pytest.mark.parametrize("others", [[], ["!elsewhere"]])
def test_globs(glob, others, matches, misses):
    assert [path for path in matches + misses if compile_globs([glob, *others]).match(path)] == matches


def test_the_last_glob_that_matches_decides():
    globs = compile_globs(["src/*", "!src/gen/*", "keep.py"])
    assert [bool(globs.match(path)) for path in ("src/a/b.py", "src/gen/x/y.py", "src/gen/keep.py")] == [1, 0, 1]


@pytest.mark.parametrize(("version", "kind"), [(2, "production"), (3, "config")])
def test_an_older_pin_reads_its_exceptions_as_it_did(version, kind):
    task = replace(TASK, rules_version=version, layout=replace(TASK.layout, config=["data/*", "!data/a"]))
    stored = encode(Pin(task, Clock(deadline=2000, seconds=1000)))
    assert read_pin(stored).task.path_kinds().of("data/b/c") == kind


@pytest.mark.parametrize(
    ("kind", "paths"),
    [
        ("production", ["latest.py", "pkg/testing.py", "words.txt", "src/pkg/prompt.md", "pkg/docs/render.py"]),
        ("docs", ["README", "NOTES.md", "docs/conf.py", "src/README.md", ".gitignore"]),
        ("test", ["pkg/tests/data.json", "pkg/test_a.py"]),
        ("config", ["conftest.py", "tests/conftest.py"]),
    ],
)
def test_kinds_of_file(kind, paths):
    assert {TASK.path_kinds().of(path) for path in paths} == {kind}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"x = 1\n", LINE + b"\nx = 1\n"),
        (b"", LINE + b"\n"),
        (b"\xef\xbb\xbfx = 1\r\n", b"\xef\xbb\xbf" + LINE + b"\r\nx = 1\r\n"),
        (b"#!/bin/py\n# coding: latin-1\n'\xe4'", b"#!/bin/py\n# coding: latin-1\n" + LINE + b"\n'\xe4'"),
        (LINE + b" not\nx = 1\n", LINE + b"\nx = 1\n"),
    ],
)
def test_the_comment_keeps_shebang_coding_bom_and_line_ends(before, after):
    assert with_hypothesis(before, "t.py", "it works") == after
    assert with_hypothesis(after, "t.py", "it works") == after
    assert hypotheses_in(after) == ["it works"]


def test_a_hypothesis_is_written_in_the_files_encoding_and_never_becomes_its_coding_line():
    assert b"sp\xe4t" in with_hypothesis(b"# coding: latin-1\n", "t.py", "spät")
    with pytest.raises(BadData, match="iso-8859-1"):
        with_hypothesis(b"# coding: latin-1\n", "t.py", "a → b")
    compile(with_hypothesis(b"x = 1\n", "t.py", "decoding: works"), "t.py", "exec")
    assert with_hypothesis(b"", "t.go", "x").startswith(b"// ")


def test_the_nearest_hypothesis_is_adopted():
    content = f"# {MARK} one\ndef test_a(): ...\n# {MARK} two\ndef test_b(): ...\n".encode()
    assert [nearest_hypothesis(content, f"t.py::{name}") for name in ("test_a", "test_b")] == ["one", "two"]


def test_grafting_keeps_the_pinned_section_and_the_judged_rest():
    pinned, judged = b"[a]\nx = 1\n[tool.pytest]\ny = 1\n", b"tool.pytest.y = 2\ntool.b = 3\n[a]\nx = 2\n"
    grafted = tomllib.loads(graft("pyproject.toml", pinned, judged, ["tool.pytest"]).decode())
    assert grafted == {"a": {"x": 2}, "tool": {"b": 3, "pytest": {"y": 1}}}
    assert graft("pyproject.toml", None, b"[tool.pytest]\ny = 2\n", ["tool.pytest"]) is None
    assert graft("tox.ini", b"[pytest]\na=1\n", b"[tox]\nb=2\n[pytest]\na=2\n", ["pytest"]).split() == [
        *(b"[tox]", b"b=2", b"[pytest]", b"a=1")
    ]


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ({"tiem": "5m"}, "did you mean 'time'"),
        ({"repeat": "5"}, "a whole number"),
        ({"repeat": True}, "a whole number"),
        ({"check": [1]}, "a list of texts"),
        ({"time": "soon"}, "not a duration"),
        ({"allow": "flaky"}, "cannot be waived"),
        ({"allow": ["regresion"]}, "did you mean 'regression'"),
    ],
)
def test_bad_settings(table, said):
    with pytest.raises(BadData, match=said):
        settings_from_table(table, "spike.toml")


def test_masking():
    variables = {"API_TOKEN": "s3cret-value", "SSH_AUTH_SOCK": "/run/agent", "KEYBOARD": "dvorak", "DB_PASS": "1"}
    assert secrets_in(variables) == {"API_TOKEN": "s3cret-value"}
    masker = Masker({"/home/a": "<home>", "/home/a/repo": "<repo>", "/tmp": "<tmp>"}, secrets_in(variables), "box7")
    said = "/home/a/repo/x /home/a/y /home/ab /tmp/z /var/tmp s3cret-value pg://u:pw@box7/db sandbox7"
    masked = "<repo>/x <home>/y /home/ab <tmp>/z /var/tmp <secret:API_TOKEN> pg://<secret>@<host>/db sandbox7"
    assert masker.text(said) == masked
    command = masker.reversibly("cat /home/a/repo/x <in -t s3cret-value")
    assert expand(command, {"<repo>": "/room"}, variables) == "cat /room/x <in -t s3cret-value"
    with pytest.raises(CannotRun, match="API_TOKEN"):
        expand(command, {}, {})


def test_no_part_of_a_secret_survives_the_cut_in_kept_output():
    capture = Capture(keep=1003)
    for _ in range(1000):
        capture.feed(b"QQQQQQQQQZ")
    kept = capture.kept(Masker({}, {"TOKEN": "QQQQQQQQQZ"}))
    assert not set(kept) & set(b"QZ")
    assert b"7994 bytes left out" in kept


def test_users_text_stays_text():
    assert plain("a\x1b[31mb\x1b]0;title\x07\x00\u202ec\udcff\n") == "abc?\n"
    assert code("a `b` @c\n/close") == "`` a `b` @c /close ``"
    assert fenced("```\n/close") == " ````text\n ```\n /close\n ````"


def test_diff_parsing_is_not_fooled_by_content_or_names():
    patch = b'diff --git "a/sp\\303\\244t" "b/sp\\303\\244t"\n--- a\n+++ b\n@@ -1 +1,2 @@\n--- x\n+++ y\n+z\n'
    patch += b"diff --git a/a b/c b/a b/c\nnew file mode 100644\nGIT binary patch\n+not a line\n"
    files = parse_diff(patch.splitlines(), 10)
    assert [(f.path, f.added, f.removed) for f in files] == [("spät", 2, 1), ("a b/c", 0, 0)]
    assert [line.number for line in files[0].lines] == [None, None, 1, 2]


@pytest.mark.parametrize(
    ("state", "steps", "present"),
    [
        ("converging", [], BASE),
        ("idle", [], TREE),
        ("idle", [step(1, "green")], OTHER_TREE),
        ("green", [step(1, "red", BASE), step(2, "green"), step(3, "none")], TREE),
        (
            "converging",
            [step(1, "red", BASE, failure="a"), step(2, "red", failure="a"), step(3, "red", failure="b")],
            TREE,
        ),
        (
            "stuck",
            [step(n, "red", tree, failure=f"at 0x{n}") for n, tree in enumerate([BASE, TREE, OTHER_TREE])],
            OTHER_TREE,
        ),
        ("oscillating", [step(1, "red"), step(2, "red", OTHER_TREE), step(3, "red")], TREE),
    ],
)
def test_health(state, steps, present):
    assert health_of(steps, BASE, present).state == state


def test_time_limits_allow_for_how_long_the_test_took_to_pass():
    slow = replace(step(2, "green"), ended=92)
    quick = replace(TASK, measured=replace(TASK.measured, test_seconds=1, suite_seconds=5))
    measured = with_step_durations(quick, [replace(step(1, "red"), ended=500), slow]).measured
    assert (measured.test_seconds, measured.suite_seconds) == (90, 95)
