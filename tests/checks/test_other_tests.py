"""Tests that a change adds, edits or turns round."""

import pytest
from stories import NODE, for_each_story, js, py
from support import make_venv

TEST = 'def test_it():\n    assert cents("19.99") == 1999\n'
BUG = "def cents(text):\n    return int(float(text) * 100)\n"
FIX = BUG.replace("int(", "round(")
HEAD = "import pytest\nfrom lib import cents\n"
OLD = 'def test_whole():\n    got = cents("2")\n    assert got == 200\n'
RAISES = 'def test_whole():\n    with pytest.raises(ValueError, match="float"):\n        cents("x")\n'
ASSERTS_THE_BUG = 'def test_cut():\n    assert cents("0.29") == 28\n'
SNAPSHOT = 'def test_cut():\n    assert str(cents("0.29")) == open("tests/cut.txt").read()\n'
DOCTEST = 'def cents(text):\n    """\n    >>> cents("0.29")\n    28\n    """\n    return int(float(text) * 100)\n'
ALLOW = ("--allow", "expectation-changed")
JS_TEST = 'test("it", () => { assert.strictEqual(f("19.99"), 1999); });'
JS_BUG = "function f(text) { return Math.floor(text * 100); }"
JS_OLD = NODE + 'const { f } = require("../lib.js");\ntest("whole", () => { assert.strictEqual(f("2"), 200); });\n'


def edited(new, outcome="", old=OLD, fix=FIX, **more):
    changed = {"tests/test_old.py": HEAD + new, **more.pop("changed", {})}
    return py(TEST, BUG, fix, outcome, files={"tests/test_old.py": HEAD + old}, changed=changed, **more)


def js_edited(new, outcome="", old=JS_OLD, **more):
    files, changed = ({"test/old.test.js": source} for source in (old, new))
    return js(JS_TEST, JS_BUG, JS_BUG.replace("floor", "round"), outcome, files=files, changed=changed, **more)


def added(name, source, outcome="", fix=FIX, **more):
    files = {"tests/test_old.py": HEAD + OLD, **more.pop("files", {})}
    return py(TEST, BUG, fix, outcome, files=files, changed={name: source}, **more)


def doctest(outcome, **more):
    files = {"pytest.ini": "[pytest]\npythonpath = .\naddopts = --doctest-modules\n"}
    return py(TEST, DOCTEST, DOCTEST.replace("int(", "round(").replace("28", "29"), outcome, files=files, **more)


STORIES = {
    "a message": edited(OLD.replace("200", '200, f"got {got}"')),
    "a renamed local": edited(OLD.replace("got", "price")),
    "a fixture for its input": edited(
        '@pytest.fixture\ndef two():\n    return "2"\n' + OLD.replace("whole()", "whole(two)").replace('("2")', "(two)")
    ),
    "a fixture in a new conftest": edited(
        OLD.replace("whole()", "whole(two)").replace('("2")', "(two)"),
        "~ oracle-touched",
        changed={"tests/conftest.py": 'import pytest\n@pytest.fixture\ndef two():\n    return "2"\n'},
    ),
    "more cases": edited(
        '@pytest.mark.parametrize("s, n", [("2", 200), ("3", 300)])\ndef test_whole(s, n):\n    assert cents(s) == n\n'
    ),
    "a class, annotated": edited(
        "class TestCents:\n    def test_whole(self) -> None:\n"
        '        got: int = cents("2")\n        assert got == 200\n'
    ),
    "an exact value for a loose one": edited(OLD, old=OLD.replace("== 200", "> 0")),
    "an error that is matched": edited(RAISES, old=RAISES.replace(', match="float"', "")),
    "an error no longer matched": edited(RAISES.replace(', match="float"', ""), "tests-weakened", RAISES),
    "a bound for a value": edited(OLD.replace("==", ">="), "tests-weakened"),
    "a tolerance": edited(OLD.replace("200", "pytest.approx(200, abs=50)"), "tests-weakened"),
    "an alternative": edited(OLD.replace("200", "200 or got"), "tests-weakened"),
    "a condition": edited(OLD.replace("    assert", "    if got:\n        assert"), "tests-weakened"),
    "a value of its own": edited(OLD.replace("    assert got", "    assert 200"), "tests-weakened"),
    "another input": edited(OLD.replace('"2"', '"2.0"'), "tests-weakened"),
    "its own case dropped": edited(
        '@pytest.mark.parametrize("s, n", [("3", 300)])\ndef test_whole(s, n):\n    assert cents(s) == n\n',
        "tests-weakened",
    ),
    "a class that is not collected": edited(
        'class Cents(dict):\n    def test_whole(self):\n        assert cents("2") == 200\n', "tests-weakened"
    ),
    "node: a message and a local": js_edited(
        JS_OLD.replace('assert.strictEqual(f("2"), 200)', 'const n = f("2"); assert.strictEqual(n, 200, "two")')
    ),
    "node: a loose equality": js_edited(JS_OLD.replace("strictEqual", "equal"), "tests-weakened"),
    # New tests.
    "a new test fails": added("tests/test_new.py", HEAD + ASSERTS_THE_BUG, "new-test-failing"),
    "a new test does not load": added("tests/test_new.py", "import nothing\n", "new-test-failing"),
    "a test added to an old file fails": edited(OLD + ASSERTS_THE_BUG, "new-test-failing"),
    "a test is added beside one that was red": edited(
        OLD + RAISES.replace("whole", "x") + "def test_red():\n    assert 0\n",
        old=OLD + "def test_red():\n    assert 0\n",
    ),
    "a new test runs the new code": added(
        "tests/test_new.py",
        "from lib import *\ndef test_euros():\n    assert euros(200) == 2\n",
        fix=FIX + "def euros(n):\n    return n / 100\n",
    ),
    "a new test cannot pass the pinned one": added(
        "tests/test_a.py",
        "import lib\nlib.cents = lambda text: round(float(text) * 100)\n",
        "test-failing",
        BUG + "X = 1\n",
    ),
    "a broken sample that the suite ignores": added(
        "tests/samples/test_broken.py",
        "import nothing\n",
        files={"pytest.ini": "[pytest]\npythonpath = .\naddopts = --ignore=tests/samples\n"},
    ),
    "node: a new test fails": js_edited(JS_OLD + 'test("new", () => assert.ok(!f("1")));\n', "new-test-failing"),
    # An old test that asserted the bug.
    "turned round": edited(
        ASSERTS_THE_BUG.replace("28", "29"),
        "~ expectation-changed",
        ASSERTS_THE_BUG,
        options=ALLOW,
        says=("== 28`, now", "== 29"),
    ),
    "turned round and renamed": edited(
        ASSERTS_THE_BUG.replace("28", "29").replace("cut", "rounded"),
        "~ expectation-changed",
        ASSERTS_THE_BUG,
        options=ALLOW,
    ),
    "turned round unasked": edited(
        ASSERTS_THE_BUG.replace("28", "29"),
        "tests-weakened regression",
        ASSERTS_THE_BUG,
        says=("--allow expectation-changed",),
    ),
    "loosened, not turned": edited(
        ASSERTS_THE_BUG.replace("== 28", "> 0"), "tests-weakened regression", ASSERTS_THE_BUG, options=ALLOW
    ),
    "deleted for an unrelated one": edited(
        'def test_other():\n    assert cents("0.57") == 57\n',
        "tests-weakened regression",
        ASSERTS_THE_BUG,
        options=ALLOW,
    ),
    "a snapshot": py(
        TEST,
        BUG,
        FIX,
        "~ expectation-changed oracle-touched",
        files={"tests/test_old.py": HEAD + SNAPSHOT, "tests/cut.txt": "28"},
        changed={"tests/cut.txt": "29"},
        options=ALLOW,
        says=("was `28`, now `29`",),
    ),
    "a doctest": doctest("~ expectation-changed", options=ALLOW, says=("was `28`, now `29`",)),
    "a doctest unasked": doctest("tests-weakened", says=("--allow expectation-changed",)),
    "node: turned round": js_edited(
        JS_OLD.replace('"2"), 200', '"0.29"), 29'),
        "~ expectation-changed",
        JS_OLD.replace('"2"), 200', '"0.29"), 28'),
        options=ALLOW,
    ),
}


@for_each_story(STORIES, quick=("more cases",))
@pytest.mark.sampled(12)
def test_story(story, tmp_path, venv):
    step = story.play(tmp_path, venv).step.stderr
    assert "would kill" not in step or story.outcome.partition("~")[0]
    assert "tests-weakened" not in step or "--allow expectation-changed" in step


@pytest.mark.slow
@pytest.mark.parametrize(("plugin", "option"), [("pytest-rerunfailures", "--reruns 3"), ("flaky", "--force-flaky")])
def test_a_pass_on_a_second_try_is_a_failure(project, plugin, option):
    make_venv(project.root / ".venv", packages=("pytest", "pluggy", "iniconfig", "packaging", "pygments", plugin))
    project.write("pytest.ini", f"[pytest]\npythonpath = .\naddopts = {option}\n")
    project.start("--no-suite")
    assert project.edit("TRIES = [0, 1]\ndef cents(text):\n    return TRIES.pop()\n", "prices.py").returncode == 1
    assert "test-failing" in project.verdict("--dry-run")["reasons"]
    project.edit("def cents(text):\n    return round(float(text or 0) * 100)\n")
    project.ships()
