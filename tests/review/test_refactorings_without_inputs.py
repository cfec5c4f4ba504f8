"""A refactoring whose tests give no input that spike can vary is compared on the tests as they are written."""

import pytest
from plain_facts import change
from stories import NODE, reviewed
from support import need_program, row

from spike.languages.syntax.unseen_cases import altered_ingredient


def function(parameters, *lines):
    return f"def f({parameters}):\n" + "".join(f"    {line}\n" for line in lines)


@pytest.mark.parametrize(
    ("parameters", "old", "new", "altered"),
    [
        ("", ["return now().strftime('%F')"], ["return today().isoformat()"], None),
        ("request", ["return dict(up=True)"], ["return {'up': True}"], None),
        ("n", ["if n > 9:", "    return 1", "return 2"], ["return 1 if n > 9 else 2"], None),
        ("n", ["if n > 9:", "    return 1", "return 2"], ["return 1 if n >= 50 else 2"], ">"),
        ("n", ["return min(n, 9)"], ["capped = n", "return capped"], "min"),
        ("self", ["return self.name.strip()"], ["return self.name"], "strip"),
        ("", ["return now().hour < 12"], ["hour = now().hour", "return hour < 11"], "12"),
        ("", ["return os.getenv('PORT', 80)"], ["return 80"], "getenv"),
    ],
)
def test_code_with_several_cases_must_keep_its_ingredients(parameters, old, new, altered):
    assert altered_ingredient([change("a.py", function(parameters, *old), function(parameters, *new))]) == altered


def test_a_constant_may_be_read_by_code_with_several_cases():
    assert altered_ingredient([change("a.js", "const LIMIT = 9;\n", "const LIMIT = 2 * 25;\n")]) == "9"


IMPORTS = "import datetime, random, uuid\n\n\n"
STAMP = ["return datetime.datetime.now().strftime('%Y-%m-%d')"]
NOW = "now = datetime.datetime.now()"
ROLL = ["return random.randint(1, 6)"]
STORIES = {
    "the time": (STAMP, [NOW, "return f'{now:%Y-%m-%d}'"], "f().startswith('2')", None),
    "another format": (STAMP, [NOW, "return f'{now:%Y/%m/%d}'"], "f().startswith('2')", "`f()` gave"),
    "a format that no test sees": (STAMP, [NOW, "return f'{now:%d-%m-%Y}'"], "len(f()) == 10", "no test"),
    "an id": (["return uuid.uuid4().hex"], ["drawn = uuid.uuid4()", "return drawn.hex"], "len(f()) == 32", None),
    "a die": (ROLL, ["return random.randrange(1, 7)"], "1 <= f() <= 6", None),
    "a die with no six": (ROLL, ["return random.randrange(1, 6)"], "1 <= f() <= 6", "`f()` gave"),
    "settings": (["return dict(tries=3)"], ["return {'tries': 3}"], "f() == {'tries': 3}", None),
}


def check(verdict, objection):
    detail = row(verdict, "no-red-test")["detail"]
    assert (verdict["kind"], verdict["warnings"]) == (None if objection else "refactor", []), detail
    assert (objection or "needs no new test") in detail


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[] if name == "the time" else [pytest.mark.exhaustive]) for name in STORIES]
)
def test_code_that_takes_no_input(tmp_path, venv, name):
    old, new, assertion, objection = STORIES[name]
    before = {
        "lib.py": IMPORTS + function("", *old),
        "tests/test_it.py": f"from lib import f\n\n\ndef test_it():\n    assert {assertion}\n",
    }
    check(reviewed(tmp_path, venv, before, {"lib.py": IMPORTS + function("", *new)}, "--mutants", "6"), objection)


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.parametrize(("bound", "objection"), [("> 100", None), (">= 150", "only the tests' own inputs")])
def test_a_bound_between_inputs_that_cannot_be_varied(tmp_path, venv, bound, objection):
    samples = "def small():\n    return 50\n\n\ndef large():\n    return 150\n\n\n"
    before = {
        "lib.py": samples + function("n", "if n > 100:", "    return 0", "return 4"),
        "tests/test_it.py": "from lib import *\n\n\ndef test_it():\n    assert (f(small()), f(large())) == (4, 0)\n",
    }
    after = {"lib.py": samples + function("n", f"return 0 if n {bound} else 4")}
    check(reviewed(tmp_path, venv, before, after, "--mutants", "6"), objection)


ROUTER = """

def get(path):
    route = {"/health": f}.get(path)
    return route() if route else 404
"""


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.parametrize(("status", "objection"), [("ok", None), ("okay", '`get("/health")')])
def test_a_route_that_no_other_path_reaches(tmp_path, venv, status, objection):
    before = {
        "lib.py": function("", "return 'o' + 'k'") + ROUTER,
        "tests/test_it.py": 'from lib import get\n\n\ndef test_it():\n    assert get("/health").startswith("ok")\n',
    }
    after = {"lib.py": function("", f"status = {status!r}", "return status") + ROUTER}
    check(reviewed(tmp_path, venv, before, after, "--mutants", "6"), objection)


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.parametrize(("sides", "objection"), [(6, None), (5, "`f()` gave")])
def test_a_die_in_javascript(tmp_path, venv, sides, objection):
    need_program("node")
    code = "function f() {\n  %s\n}\nmodule.exports = { f };\n"
    before = {
        "package.json": '{"scripts": {"test": "node --test"}}',
        "lib.js": code % "return Math.floor(Math.random() * 6) + 1;",
        "it.test.js": NODE + 'const { f } = require("./lib.js");\ntest("die", () => assert.ok(f() <= 6));\n',
    }
    after = {"lib.js": code % f"const face = Math.floor(Math.random() * {sides});\n  return face + 1;"}
    check(reviewed(tmp_path, venv, before, after, "--mutants", "6", runner="node"), objection)
