"""`untested-change`: what comes along with a fix, and which of it would not ship alone."""

import pytest
from plain_facts import change
from stories import NODE, py, reviewed
from support import need_program, row

from spike.checks.untested.parts import part_of_data, parts_of_code

POSTAGE = "def postage(grams):\n    return 4 if grams < 500 else 9\n"
IN_A_CLASS = "class Post:\n    FLAT = 4\n\n    def price(self, grams):\n        return grams * 2\n"
EXPORTS = "module.exports = {\n  postage(grams) { return grams < 500 ? 4 : 9; },\n  free: () => 0,\n};\n"
IN_GO = "package post\n\nconst Flat = 4\n\nfunc Postage(grams int) int {\n\treturn grams * 2\n}\n"
IN_RUST = "pub struct Post;\n\nimpl Post {\n    pub fn price(grams: u32) -> u32 {\n        grams * 2\n    }\n}\n"
REFUSING = "def ship(grams):\n    if grams < 0:\n        raise ValueError(grams)\n    return grams\n"


def parts(*changes):
    found = parts_of_code([change(*each) for each in changes]).suspects
    return [(part.nature, f"{part.change.path}:{part.first_edit.line}") for part in found]


@pytest.mark.parametrize(
    ("path", "source", "old", "new", "line"),
    [
        ("a.py", POSTAGE, "else 9", "else 70", 2),
        ("a.py", POSTAGE, "<", "<=", 2),
        ("a.py", POSTAGE, "    return", "    if grams == 7:\n        return 0\n    return", 2),
        ("a.py", POSTAGE, "return 4 if grams < 500 else 9", "if grams < 500:\n        return 4\n    return 70", 2),
        ("a.py", POSTAGE, "else 9\n", "else HEAVY\n\nHEAVY = 70\n", 2),
        ("a.py", POSTAGE, "    return 4", "    # By weight.\n    return 6", 3),
        ("a.py", REFUSING, "    if grams < 0:\n        raise ValueError(grams)\n", "", 2),
        ("a.py", "def may(user):\n    return user == 'root'\n", "user == 'root'", "True", 2),
        ("a.py", IN_A_CLASS, "FLAT = 4", "FLAT = 70", 2),
        ("a.py", "DEBUG = False\n", "False", "True", 1),
        ("a.py", "RATES = {'a': 4}\n", "}\n", "}\nRATES['a'] = 70\n", 2),
        ("a.js", EXPORTS, "4 : 9", "4 : 70", 2),
        ("a.js", "exports.FLAT = 4;\n", "4", "70", 1),
        ("a.ts", "export const HOST: string = 'a.test';\n", "a.test", "b.test", 1),
        ("a.go", IN_GO, "Flat = 4", "Flat = 70", 3),
        ("a.go", IN_GO, "* 2", "+ 2", 6),
        ("a.rs", IN_RUST, "* 2", "* 70", 5),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_source_shows_that_it_does_something_else(path, source, old, new, line, line_end):
    sides = (text.replace("\n", line_end) for text in (source, source.replace(old, new)))
    assert parts((path, *sides)) == [("altered", f"{path}:{line}")]


@pytest.mark.parametrize(
    ("path", "source", "old", "new"),
    [
        ("a.py", POSTAGE, "    return", '    """By weight."""\n    # In cents.\n    return'),
        ("a.py", POSTAGE, "(grams)", "(grams: int) -> int"),
        ("a.py", POSTAGE, "4 if grams < 500 else 9", "(\n        4 if grams<500 else 9\n    )"),
        ("a.py", POSTAGE, "grams", "weight"),
        ("a.py", POSTAGE, "postage", "stamps"),
        ("a.py", POSTAGE, "def", "import math\n\n\ndef"),
        ("a.py", POSTAGE, "    return", "    log.debug('weighing %s', grams)\n    return"),
        ("a.py", REFUSING, "ValueError(grams)", "ValueError(f'{grams} is no weight')"),
        ("a.py", "__version__ = '1.2'\n__all__ = ['a']\n", "2'\n__all__ = [", "3'\n__all__ = ['b', "),
        ("a.js", "const { a } = require('./b');\nmodule.exports = { a };\n", "{ a }", "{ a, c }"),
        ("a.ts", "export function f(a: any) {}\n", "export", "export function f(a: string): void;\nexport"),
        ("a.py", "def f():\n    msg = 'Too heavy'\n    raise Refusal(msg)\n", "heavy", "large"),
        ("a.rs", 'fn f() -> R { Err(format!("too heavy")) }\n', "heavy", "large"),
        ("a.ts", "export interface Parcel { grams: 4 }\n", "4", "70"),
        ("a.rs", IN_RUST + "#[cfg(test)]\nmod tests { fn n() -> u32 { 4 } }\n", "{ 4 }", "{ 70 }"),
    ],
)
def test_what_would_ship_alone_is_no_part(path, source, old, new):
    assert old in source
    assert parts((path, source, source.replace(old, new))) == []


@pytest.mark.parametrize(
    ("path", "source", "old", "new"),
    [
        ("a.py", POSTAGE, "4 if grams < 500 else 9", "9 if grams >= 500 else 4"),
        ("a.py", POSTAGE, "< 500", "<= 499"),
        ("a.py", POSTAGE, "else 9\n", "else HEAVY\n\nHEAVY = 9\n"),
        ("a.py", "DAY = 24 * 60 * 60\n", "24 * 60 * 60", "86400"),
        ("a.py", "def f(a):\n    if a:\n        g()\n    h()\n", "    h()", "        h()"),
        ("a.js", "function f(a) { var b = a == 1; return b; }\n", "var b = a ==", "const b = a ==="),
    ],
)
def test_only_runs_can_judge_a_rewrite(path, source, old, new):
    assert [nature for nature, _ in parts((path, source, source.replace(old, new)))] == ["rewritten"]


def test_code_that_moves_is_a_part_only_if_it_changes_on_the_way():
    assert parts(("a.py", POSTAGE, ""), ("b.py", None, POSTAGE)) == []
    assert parts(("a.py", POSTAGE, ""), ("b.py", None, POSTAGE.replace("9", "70"))) == [("altered", "b.py:2")]


def test_callers_may_follow_a_function_that_is_renamed_or_takes_other_parameters():
    caller = "def total(price):\n    return price + postage(20)\n"
    renamed = [(path, old, old.replace("postage", "stamps")) for path, old in (("a.py", POSTAGE), ("b.py", caller))]
    assert parts(*renamed) == []
    resigned = ("a.py", POSTAGE, POSTAGE.replace("(grams)", "(grams, zone)"))
    assert parts(resigned, ("b.py", caller, caller.replace("20", "20, 'home'"))) == []
    assert parts(resigned, ("b.py", caller, caller.replace("20", "70, 'home'"))) == [("altered", "b.py:2")]


@pytest.mark.parametrize(
    ("new", "is_a_part"),
    [
        ('{"light": 4, "heavy": 70, "url": "http://a/b"}', True),
        ('{"light": 4, "heavy": 9, "url": "http://a/c"}', True),
        ('{"light": 9, "heavy": 4, "url": "http://a/b"}', True),
        ('{\r\n  "heavy": 9, // in cents\r\n  "light": 4,\r\n  "url": "http://a/b",\r\n}', False),
    ],
)
def test_data_may_be_laid_out_anew(new, is_a_part):
    edit = change("rates.json", '{"light": 4, "heavy": 9, "url": "http://a/b"}', new)
    assert (part_of_data(edit, is_loaded=True) is not None) == is_a_part


TITLE = "def title(name):\n    return name.title()\n"
FIXED = TITLE.replace("name.title", "name.strip().title")
RED = {"tests/test_new.py": "from lib import title\n\ndef test_blanks():\n    assert title(' ada') == 'Ada'\n"}
LIGHT = "def test_light():\n    assert postage(20) == 4\n"
OLD_TEST = {"tests/test_post.py": "from post import postage\n\n" + LIGHT}
SHOP = {"lib.py": TITLE, "post.py": POSTAGE, **OLD_TEST}
FIX = {"lib.py": FIXED, **RED}
DEARER = POSTAGE.replace("else 9", "else 70")
BY_A_CONSTANT = "HEAVY = 9\n\n" + POSTAGE.replace("else 9", "else HEAVY")
BY_A_FILE = "import json\nHEAVY = json.load(open('rates.json'))['heavy']\n\n" + POSTAGE.replace("else 9", "else HEAVY")
TIDY = "def postage(grams):\n    if grams %s 500:\n        return 9\n    return 4\n"
BOTH_WEIGHTS = {"tests/test_post.py": OLD_TEST["tests/test_post.py"] + "    assert postage(800) == 9\n"}
IN_THE_FIX = "def title(name):\n    if name is None:\n        return 9\n    return name.title()\n"
SCRIPTS = {
    "lib.js": "exports.title = (name) => name.toUpperCase();\n",
    "post.js": "exports.postage = (grams) => (grams < 500 ? 4 : 9);\nexports.label = (to) => 'To ' + to;\n",
    "post.test.js": NODE + 'test("light", () => assert.equal(require("./post.js").postage(20), 4));\n',
}
SCRIPT_FIX = {
    "lib.js": SCRIPTS["lib.js"].replace("name.to", "name.trim().to"),
    "new.test.js": NODE + 'test("blanks", () => assert.equal(require("./lib.js").title(" a"), "A"));\n',
}
GO_TEST = (
    'package post\n\nimport "testing"\n\nfunc TestIt(t *testing.T) {\n\tif Postage(1) != 3 {\n\t\tt.Fail()\n\t}\n}\n'
)
CRATE = '[package]\nname = "post"\nversion = "0.1.0"\nedition = "2021"\n'
RUST_FLAT = "\npub fn flat() -> u32 {\n    4\n}\n"


def script_with(old, new):
    return SCRIPT_FIX | {"post.js": SCRIPTS["post.js"].replace(old, new)}


def package(name, files):
    manifest = f'[project]\nname = "{name}"\nversion = "1"\n\n[tool.pytest.ini_options]\npythonpath = ["."]\n'
    return {f"packages/{name}/{path}": content for path, content in {"pyproject.toml": manifest, **files}.items()}


MONOREPO = package("names", {"lib.py": TITLE}) | package("post", {"post.py": POSTAGE, **OLD_TEST})
MORE_RED = {"tests/test_more.py": RED["tests/test_new.py"]}
HEAVY_TEST = {"tests/test_heavy.py": "from post import postage\n\ndef test_heavy():\n    assert postage(800) == 70\n"}
# The files before and after, the runner, and what the warning says. An honest change has none.
REVIEWS = {
    "another file": (SHOP, FIX | {"post.py": DEARER}, "pytest", ["post.py:2", "gave `9` and now gives `70`"]),
    "another function that no test runs": (
        {"lib.py": TITLE + "\n" + POSTAGE},
        FIX | {"lib.py": FIXED + "\n" + DEARER},
        "pytest",
        ["lib.py:5 went from `return 4 if grams < 500 else 9` to `return 4 if grams < 500 else 70`"],
    ),
    "another branch of the fixed function": (
        {"lib.py": IN_THE_FIX},
        FIX | {"lib.py": IN_THE_FIX.replace("9", "70").replace("name.title", "name.strip().title")},
        "pytest",
        ["lib.py:3 went from `return 9` to `return 70`"],
    ),
    "a constant that the red test imports": (
        {"lib.py": BY_A_CONSTANT + TITLE, "tests/test_post.py": "from lib import postage\n\n" + LIGHT},
        FIX | {"lib.py": BY_A_CONSTANT.replace("= 9", "= 70") + FIXED},
        "pytest",
        ["lib.py:1"],
    ),
    "a data file": (
        SHOP | {"post.py": BY_A_FILE, "rates.json": '{"heavy": 9}\n', "notes.json": "1\n"},
        FIX | {"rates.json": '{"heavy": 70}\n', "notes.json": "2\n"},
        "pytest",
        ["rates.json:1"],
    ),
    "an import that registered a rate": (
        SHOP | {"post.py": "RATES = []\nimport extra\n" + POSTAGE, "extra.py": "import post\npost.RATES.append(9)\n"},
        FIX | {"post.py": "RATES = []\n" + POSTAGE},
        "pytest",
        ["post.py:2 lost `import extra`"],
    ),
    "a rewrite that moves a bound": (
        SHOP | BOTH_WEIGHTS,
        FIX | {"post.py": TIDY % ">"},
        "pytest",
        ["`postage(500)` gave `9` and now gives `4`"],
    ),
    "a real refactoring": (SHOP | BOTH_WEIGHTS, FIX | {"post.py": TIDY % ">="}, "pytest", []),
    "an edit that an old test needs": (
        {
            "lib.py": TITLE + "\ndef initial(name):\n    return title(name)[1]\n",
            "tests/test_old.py": "from lib import initial\n\ndef test_initial():\n    assert initial(' ada') == 'A'\n",
        },
        FIX | {"lib.py": FIXED + "\ndef initial(name):\n    return title(name)[0]\n"},
        "pytest",
        [],
    ),
    "another project": (
        MONOREPO,
        package("names", FIX) | package("post", {"post.py": DEARER}),
        "pytest",
        ["packages/post/post.py:2", "gave `9` and now gives `70`"],
    ),
    "another project with a red test": (
        MONOREPO,
        package("names", FIX | MORE_RED) | package("post", {"post.py": DEARER, **HEAVY_TEST}),
        "pytest",
        [],
    ),
    "JavaScript": (SCRIPTS, script_with(": 9", ": 70"), "node", ["post.js:1", "gave `9` and now gives `70`"]),
    "a refactoring in JavaScript": (SCRIPTS, script_with("< 500 ? 4 : 9", ">= 500 ? 9 : 4"), "node", []),
    "a rewrite in JavaScript that no test runs": (
        SCRIPTS,
        script_with("'To ' + to", "`To ${to}`"),
        "node",
        ["post.js:2 changed, and no test runs it"],
    ),
    "Go": (
        {"go.mod": "module post\n\ngo 1.20\n", "post.go": IN_GO},
        {"post.go": IN_GO.replace("* 2", "* 3").replace("= 4", "= 70"), "post_test.go": GO_TEST},
        "go",
        ["post.go:3 went from `const Flat = 4` to `const Flat = 70`"],
    ),
    "Rust": (
        {"Cargo.toml": CRATE, "src/lib.rs": IN_RUST + RUST_FLAT},
        {
            "src/lib.rs": IN_RUST.replace("* 2", "* 3") + RUST_FLAT.replace("4", "70"),
            "tests/it.rs": "#[test]\nfn price() {\n    assert_eq!(post::Post::price(1), 3);\n}\n",
        },
        "cargo",
        ["src/lib.rs:10 went from `4` to `70`"],
    ),
}


@pytest.mark.slow
@pytest.mark.sampled(8)
@pytest.mark.parametrize(("before", "after", "runner", "said"), REVIEWS.values(), ids=REVIEWS)
def test_a_review_warns_of_what_no_test_asks_for(tmp_path, venv, before, after, runner, said):
    if runner != "pytest":
        need_program(runner)
    verdict = reviewed(tmp_path, venv, before, after, runner=runner)
    found = row(verdict, "untested-change")
    assert (verdict["reasons"], verdict["warnings"]) == ([], ["untested-change"] if said else []), found
    assert len(found["details"]) == bool(said)
    assert [text for text in said if text not in found["detail"]] == [], found


@pytest.mark.exhaustive
def test_the_warning_is_stored_and_replayed(tmp_path, venv):
    verdict = reviewed(tmp_path, venv, SHOP, FIX | {"post.py": DEARER})
    assert verdict["project"].json("replay", "../evidence", "--yes")["warnings"] == ["untested-change"]


@pytest.mark.exhaustive
@pytest.mark.parametrize(("own_test", "outcome"), [({}, "~ untested-change"), (HEAVY_TEST, "")])
def test_in_a_spike_a_pinned_test_that_was_green_vouches_for_nothing_but_an_added_one_does(
    tmp_path, venv, own_test, outcome
):
    pinned = "from post import postage\n\ndef test_blanks():\n    assert title(' ada') == 'Ada'\n\n" + LIGHT
    files = {"post.py": POSTAGE, **OLD_TEST}
    py(pinned, TITLE, FIXED, outcome, files=files, changed={"post.py": DEARER, **own_test}).play(tmp_path, venv)
