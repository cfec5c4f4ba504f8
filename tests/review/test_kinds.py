"""Reviews of changes that are no fix, and of changes that move code or span several projects."""

import json

import pytest
from stories import NODE, reviewed
from support import row

from spike.model.errors import BadData
from spike.model.pin import read_pin

pytestmark = pytest.mark.slow
FEE = "def fee(grams):\n    if grams > 500:\n        return 9\n    return 4\n\n\ndef label():\n    return 'post'\n"
TESTS = "from lib import fee, label\n\ndef test_fee():\n    assert fee(20) == 4\n    assert fee(900) == 9\n"
LABEL_TEST = "\ndef test_label():\n    assert label() == 'post'\n"
BEFORE = {"lib.py": FEE, "tests/test_lib.py": TESTS + LABEL_TEST}
BROKEN = {"tests/test_broken.py": "def test_offline():\n    assert 'down' == 'up'\n"}
SHORT = FEE.replace("if grams > 500:\n        return 9\n    return 4", "return 9 if grams %s 500 else 4")
NEW_TEST = {"tests/test_new.py": "from lib import fee\n\ndef test_empty():\n    assert fee(0) == 0\n"}
FIXED = FEE.replace("return 4", "return 4 if grams else 0")


@pytest.fixture
def review(tmp_path, venv):
    return lambda after, *options, before=BEFORE, **how: reviewed(tmp_path, venv, before, after, *options, **how)


def outcome(verdict):
    return verdict["kind"], verdict["reasons"], verdict["warnings"]


def runs(verdict):
    return [path.stem.partition("-")[2] for path in sorted(verdict["project"].folder.glob("evidence/runs/0*.json"))]


def test_docs_and_types_ship_after_one_run_of_the_suite_and_name_what_fails_on_both_sides(review):
    after = {"README.md": "Fees.", "lib.py": FEE.replace("(grams)", "(grams: int) -> int")}
    verdict = review(after, before=BEFORE | BROKEN)
    assert outcome(verdict) == ("no-code", [], [])
    assert "test_offline fails on the base too" in row(verdict, "regression")["detail"]
    baseline = json.loads(verdict["project"].read("../evidence/runs/baseline.json"))
    assert (baseline["subject"], runs(verdict)) == (
        "2 tests pass on the change, and were not run here",
        ["suite"],
    )
    assert verdict["project"].json("replay", "../evidence", "--yes")["kind"] == "no-code"


def test_fix_only_keeps_the_need_for_a_red_test(review):
    assert outcome(review({"README.md": "Fees."}, "--fix-only")) == (None, ["no-red-test", "tests-only"], [])


def test_a_test_that_needs_its_neighbour_is_not_taken_to_fail_on_the_base(review):
    pair = "import lib\nseen = []\ndef test_a():\n    seen.append(lib.fee(0))\ndef test_b():\n    assert seen == [4]\n"
    verdict = review({"lib.py": FIXED, **NEW_TEST}, "--nearby", "0", before=BEFORE | {"tests/test_pair.py": pair})
    assert verdict["reasons"] == ["regression"]


def test_a_case_that_the_code_takes_away_is_missed(review):
    table = "import lib, pytest\n@pytest.mark.parametrize('n', lib.SIZES)\ndef test_size(n):\n    assert n\n"
    before = BEFORE | {"lib.py": FEE + "SIZES = [1, 2]\n", "tests/test_sizes.py": table}
    verdict = review({"lib.py": FIXED + "SIZES = [1]\n", **NEW_TEST}, "--nearby", "0", before=before)
    assert "test_size[2] did not run" in row(verdict, "regression")["detail"]


@pytest.mark.parametrize(
    ("tests", "reasons"), [(TESTS + LABEL_TEST + "    assert fee(1) == 4\n", []), (TESTS, ["tests-weakened"])]
)
def test_only_tests(review, tests, reasons):
    assert outcome(review({"tests/test_lib.py": tests})) == ("tests", reasons, [])


@pytest.mark.parametrize(("others", "reasons"), [({}, []), (BROKEN, ["regression"])])
def test_dependencies_excuse_no_failing_test(review, others, reasons):
    assert outcome(review({"requirements.txt": "pluggy>=1\n"}, before=BEFORE | others)) == ("dependencies", reasons, [])


def test_a_refactoring_ships_with_its_control_and_replays(review):
    verdict = review({"lib.py": SHORT % ">"}, "--mutants", "20")
    assert outcome(verdict) == ("refactor", [], [])
    control = json.loads(verdict["project"].read("../evidence/nearby.json"))["control"]
    negated = "return 9 if (not ((grams > 500))) else 4"
    assert (negated, "caught") in [(each["after"], each["fate"]) for each in control]
    assert verdict["project"].json("replay", "../evidence", "--yes")["kind"] == "refactor"


@pytest.mark.parametrize(
    ("new", "said"),
    [
        (SHORT % ">=", "`fee(500)` gave `4` and now gives `9`"),
        (FEE.replace("    if", "    if grams is None:\n        return 0\n    if"), "no test runs lib.py:3"),
        (
            FEE.replace("    if", "    grams = grams % 2**40 if grams > 2**40 else grams\n    if"),
            "no input behaves differently, but",
        ),
    ],
)
def test_what_is_not_shown_to_be_a_refactoring(review, new, said):
    verdict = review({"lib.py": new}, "--mutants", "20")
    assert outcome(verdict) == (None, ["no-red-test"], [])
    assert said in row(verdict, "no-red-test")["detail"]


def test_a_change_that_breaks_an_old_test_is_no_refactoring(review):
    named = {"tests/test_name.py": "from lib import fee\n\ndef test_name():\n    assert fee(grams=20) == 4\n"}
    renamed = {"lib.py": FEE.replace("grams", "weight")}
    verdict = review(renamed, "--mutants", "20", "--allow", "regression", before=BEFORE | named)
    assert outcome(verdict) == (None, ["no-red-test"], ["regression"])
    assert "it breaks old tests" in row(verdict, "no-red-test")["detail"]


def test_a_refactoring_in_javascript(review):
    test = NODE + 'const { fee } = require("./lib.js");\ntest("fee", () => assert.equal(fee(900), 9));\n'
    old, new = "if (g > 500) return 9;\n  return 4;", "return g > 500 ? 9 : 4;"
    old, new = (f"function fee(g) {{\n  {body}\n}}\nmodule.exports = {{ fee }};\n" for body in (old, new))
    verdict = review({"lib.js": new}, "--mutants", "3", before={"lib.js": old, "lib.test.js": test}, runner="node")
    assert outcome(verdict) == ("refactor", [], [])


def test_a_function_is_removed_with_its_tests(review):
    after = {"lib.py": FEE.partition("\n\n\n")[0], "tests/test_lib.py": TESTS.replace(", label", "")}
    verdict = review(after)
    assert outcome(verdict) == (None, [], ["expectation-changed"]), verdict["rules"]
    assert "label is removed" in row(verdict, "expectation-changed")["detail"]


@pytest.mark.parametrize(("condition", "reasons"), [("not hasattr(os, 'sep')", []), ("bool(os)", ["tests-weakened"])])
def test_a_skip_is_respelt(review, condition, reasons):
    test = "import os, pytest\n" + TESTS.replace("def ", "@pytest.mark.skipif(%s, reason='paths')\ndef ")
    before = BEFORE | {"tests/test_lib.py": test % "os.name == 'vms'"}
    assert outcome(review({"tests/test_lib.py": test % condition}, before=before)) == ("tests", reasons, [])


@pytest.mark.parametrize(("more", "reasons"), [("", []), ("addopts = -p src\n", ["no-red-test", "regression"])])
def test_config_follows_code_that_moves_and_brings_nothing_else(review, more, reasons):
    verdict = review({"lib.py": None, "src/lib.py": FEE, "pytest.ini": "[pytest]\npythonpath = src\n" + more})
    assert [each for each in verdict["reasons"] if each != "new-test-failing"] == reasons, verdict["rules"]


def package(name, files, needs=""):
    manifest = f'[project]\nname = "{name}"\nversion = "1"\ndependencies = [{needs}]\n\n[tool.pytest.ini_options]\n'
    files = {"pyproject.toml": manifest + 'pythonpath = [".", "../post"]\n', **files}
    return {f"packages/{name}/{path}": content for path, content in files.items()}


def test_a_monorepo_runs_the_projects_that_depend_on_the_change(review):
    uses = {"tests/test_cart.py": "from lib import fee\n\ndef test_empty_cart():\n    assert fee(0) == 4\n"}
    before = package("post", BEFORE) | package("cart", uses, '"post"') | package("blog", BROKEN)
    before["packages/blog/pyproject.toml"] = '[project]\nname = "blog"\n'
    verdict = review(package("post", {"lib.py": FIXED, **NEW_TEST}), "--nearby", "0", before=before)
    assert outcome(verdict) == ("fix", ["regression"], [])
    assert "packages/cart/tests/test_cart.py::test_empty_cart failed" in row(verdict, "regression")["detail"]
    assert runs(verdict).count("project") == 2
    assert verdict["project"].json("replay", "../evidence", "--yes", code=1)["reasons"] == ["regression"]
    pin = verdict["project"].read("../evidence/pin.json").replace('"packages/cart"', '"../cart"')
    with pytest.raises(BadData, match="a path or value"):
        read_pin(pin.encode())


def test_a_project_whose_suite_is_not_run_vouches_for_nothing(review):
    before = package("post", BEFORE) | {"packages/java/pom.xml": "<a/>"}
    verdict = review({"packages/java/pom.xml": "<b/>"}, before=before)
    assert "no suite that was run covers packages/java/pom.xml" in row(verdict, "no-red-test")["detail"]


def test_a_fix_with_no_test_is_no_refactoring_though_the_old_tests_catch_its_mutants(review):
    verdict = review({"lib.py": FEE.replace("> 500:", "> 500 or grams is Ellipsis:")}, "--mutants", "20")
    assert "no test depends on what is new at lib.py:2" in row(verdict, "no-red-test")["detail"]


def test_a_refactoring_of_a_constant_under_inherited_tests(review):
    mixin = "from lib import fee\n\nclass Fees:\n    def test_fee(self):\n        assert fee(900) == 9\n"
    before = {"lib.py": "HEAVY = 9\ndef fee(grams):\n    return HEAVY\n", "tests/__init__.py": mixin}
    before["tests/test_lib.py"] = "from . import Fees\n\nclass TestFees(Fees):\n    pass\n"
    verdict = review({"lib.py": before["lib.py"].replace("9", "4 + 5")}, "--mutants", "3", before=before)
    assert outcome(verdict) == ("refactor", [], [])


@pytest.mark.parametrize(("sizes", "reasons"), [("1, 2", []), ("1", ["regression"])])
def test_javascript_runs_on_the_base_only_the_files_in_doubt(review, sizes, reasons):
    head = NODE + 'const lib = require("./lib.js");\n'
    before = {f"{name}.test.js": head + f'test("{name}", () => assert.ok(lib.sizes));\n' for name in "ab"}
    before["c.test.js"] = head + 'for (const n of lib.sizes) test("ab"[n - 1], () => {});\n'
    before["lib.js"] = "module.exports = { sizes: [1, 2] };\n"
    after = {"lib.js": f"module.exports = {{ sizes: [{sizes}], on: true }};\n"}
    after["d.test.js"] = head + 'test("d", () => assert.ok(lib.on));\n'
    verdict = review(after, "--nearby", "0", before=before, runner="node")
    assert verdict["reasons"] == reasons
    assert json.loads(verdict["project"].read("../evidence/runs/baseline.json"))["subject"].startswith("2 tests pass")


def test_a_deprecation_excuses_the_old_tests_that_it_edits(review):
    before = BEFORE | {"pytest.ini": "[pytest]\npythonpath = .\nfilterwarnings = error\n"}
    warning = "    __import__('warnings').warn('use name', DeprecationWarning)\n    return 'post'\n"
    code = FEE.replace("    return 'post'\n", warning) + "\n\ndef name():\n    return 'post'\n"
    tests = "import lib, pytest\n" + TESTS + "\ndef test_label():\n    assert getattr(lib, 'name', label)() == 'post'\n"
    tests += "\ndef test_old():\n    with pytest.deprecated_call():\n        label()\n"
    verdict = review({"lib.py": code, "tests/test_lib.py": tests}, "--nearby", "0", before=before)
    assert outcome(verdict) == ("fix", [], ["expectation-changed"])
