"""Renaming a source file keeps the verdict: no name or folder excuses code that the project loads, or accuses it."""

from dataclasses import replace

import pytest
from memory_trees import Trees
from plain_facts import SHIPPING, TASK, altered
from stories import reviewed

from spike.checks.changed_code import new_code
from spike.checks.kind.files import files_by_kind
from spike.evidence.bundle.sources import read_changes, submission_of
from spike.judge.table import RULES_VERSION
from spike.languages.runners import runner_named
from spike.task.layout import layout_from, layout_with_new_code
from spike.task.settings import Settings


@pytest.fixture
def sort(tmp_path):
    """Gives the kind that a review finds for the file `path`, and whether the rules on added code read it."""

    def sort(path, before, edits, runner="pytest", source=None):
        for name, text in before.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        after = {name: text for name, text in (before | edits).items() if text is not None}
        trees = Trees(before, after)
        layout = layout_from(Settings(source=source), runner_named(runner), tmp_path, ".", TASK.test_file, set(before))
        task = replace(TASK, base="base", layout=layout, rules_version=RULES_VERSION)
        task = replace(task, layout=layout_with_new_code(task, trees, "change"))
        submission = submission_of(task, "", "change", *read_changes(trees, task, "change"), records=())
        facts = altered(SHIPPING, task=task, changes=[change for change in submission.changes if change.path == path])
        [kind] = files_by_kind(facts)
        return kind, bool(new_code(facts))

    return sort


CODE = ("refactor", True)
FOLDERS = "examples example demo docs Docs doc benchmarks bench playground ci changes scripts tools vendor build dist"
STEMS = """rules license License licenses notice contributors readme changelog history authors version setup conf config
    requirements noxfile mkdocs codecov renovate ruff biome testing tests test_utils contest latest_test fixtures mock
    spec x_pb2 règles"""
MODULES = [f"app/{stem}" for stem in STEMS.split()] + [f"{folder}/rules" for folder in FOLDERS.split()]
MODULES += ["app/tests/rules", "app/test/rules", "app/testdata/rules", "app/migrations/rules", "docs/règles"]

# For each language: its runner, a file's suffix, its text with a number left open, and a file that loads a module.
LANGUAGES = {
    "python": (
        "pytest",
        ".py",
        "def limit():\n    return %d\n",
        lambda module: {"app/__init__.py": "", "app/main.py": f"from {module.replace('/', '.')} import limit\n"},
    ),
    "javascript": (
        "jest",
        ".js",
        "export const limit = () => %d;\n",
        lambda module: {"app/main.js": f'import {{ limit }} from "../{module}.js";\n'},
    ),
    "go": (
        "go",
        ".go",
        "package rules\n\nfunc Limit() int { return %d }\n",
        lambda module: {"main.go": f'package main\n\nimport (\n\t"example.com/m/{module.rpartition("/")[0]}"\n)\n'},
    ),
    "rust": (
        "cargo",
        ".rs",
        "pub fn limit() -> u8 { %d }\n",
        lambda module: {"app/lib.rs": f'#[path = "../{module}.rs"]\nmod rules;\n'},
    ),
}


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("story", ["edited", "added", pytest.param("commented", marks=pytest.mark.exhaustive)])
def test_a_loaded_file_has_the_same_kind_under_any_name(sort, language, story):
    runner, suffix, text, loader_of = LANGUAGES[language]
    comment = "# Why.\n" if language == "python" else "// Why.\n"
    found = {}
    for module in MODULES:
        path = module + suffix
        if path.endswith("_test.go"):
            continue  # Go itself never builds such a file into the program
        if story == "added":
            found[path] = sort(path, {}, {path: text % 2, **loader_of(module)}, runner)
        else:
            new = text % 2 if story == "edited" else comment + text % 1
            found[path] = sort(path, {path: text % 1, **loader_of(module)}, {path: new}, runner)
    assert found == dict.fromkeys(found, ("no-code", True) if story == "commented" else CODE)


@pytest.mark.parametrize(
    ("path", "others"),
    [
        ("examples/a.py", {"app.py": "import os, examples.a as a\n"}),
        ("examples/a.py", {"app.py": "from examples import (\n    b,  # (not c)\n    a,\n)\n"}),
        ("examples/a.py", {"app.py": "try: from examples import b, \\\n  a\nfinally: pass\n"}),
        ("examples/__init__.py", {"app.py": "from examples.a import *\n"}),
        ("examples/a.py", {"app.py": "import examples\n", "examples/__init__.py": "from . import a\n"}),
        ("docs/a.py", {"app.py": "import examples.b\n", "examples/b.py": "from docs.a import x\n"}),
        ("examples/a.py", {"app.py": 'HANDLER = "examples.a:main"\n'}),
        ("examples/a.py", {"app.py": 'import_module(f"examples.{name}")\n'}),
        ("examples/a b.py", {"app.py": 'runpy.run_path(ROOT / "examples" / "a b.py")\n'}),
        ("examples/a.py", {"app.py": 'sys.path.insert(0, "../examples")\nimport a\n'}),
        ("examples/a.py", {"tests/test_a.py": "from examples import a\n"}),
        ("demo/a.py", {"demo/tests/test_a.py": "import a\n"}),
        (".github/scripts/a.py", {".github/scripts/test_a.py": "import a\n"}),
        ("app/setup.py", {"app/__init__.py": ""}),
        ("license.py", {}),
        ("lib/license.rb", {}),
        ("src/Notice.java", {}),
        ("examples/a.rb", {"lib/b.rb": 'require_relative "../examples/a"\n'}),
        ("ci/a.sh", {"run.sh": ". ./ci/a.sh\n"}),
        ("examples/a b/index.js", {"src/b.js": "const a = require('../examples/a b');\n"}),
        ("examples/a.ts", {"src/b.ts": 'export * from "@/examples/a.js";\n'}),
        ("examples/a.js", {"src/b.js": "await import(`../examples/${name}.js`);\n"}),
        ("src/.hidden.js", {"src/b.js": 'import "./.hidden.js";\n'}),
        ("examples/a/a.go", {"examples/a/a_test.go": "package a\n"}),
        ("docs/a/b.rs", {"src/lib.rs": 'include!("../docs/a/mod.rs");\n', "docs/a/mod.rs": "pub mod b;\n"}),
    ],
)
def test_each_way_of_loading_a_file_makes_it_code(sort, path, others):
    assert sort(path, {path: "a(1)", **others}, {path: "a(2)"}, runner="junit")[0] == "refactor"


@pytest.mark.parametrize(
    ("path", "others", "kind"),
    [
        ("docs/conf.py", {"app/main.py": "import conf\nfrom app import conf\nPATH = 'docs/conf.py'\n"}, "no-code"),
        ("docs/conf.py", {"docs/__init__.py": ""}, "no-code"),
        ("examples/flask.py", {"app/main.py": "import flask\n"}, "no-code"),
        ("examples/a.py", {"examples/b.py": "import a\n", "app.py": "# import examples.a\n"}, "no-code"),
        ("examples/a.py", {"examples/__init__.py": "", "noxfile.py": "import examples.a\n"}, "no-code"),
        ("examples/a.js", {"src/b.js": 'import "./a.js";\nimport "a";\n'}, "no-code"),
        ("examples/a/main.go", {"main.go": 'import "example.com/m/a"\n'}, "no-code"),
        ("examples/a.rs", {"src/lib.rs": "mod a;\n"}, "no-code"),
        ("eslint.config.js", {}, "no-code"),
        ("LICENSE-MIT", {}, "no-code"),
        ("setup.py", {"app/main.py": "from app import setup\n"}, "dependencies"),
        ("tests/helpers.py", {"app/main.py": "from tests import helpers\n"}, "tests"),
        ("app/tests/helpers.py", {"app/testing.py": "import pytest\nfrom .tests import helpers\n"}, "tests"),
        ("app/tests/helpers.py", {"benchmarks/a.py": "from app.tests import helpers\n"}, "tests"),
        ("src/tests/mod.rs", {"src/lib.rs": "#[cfg(test)]\nmod tests;\n"}, "tests"),
    ],
)
def test_a_file_that_the_program_does_not_load_keeps_its_kind(sort, path, others, kind):
    assert sort(path, {path: "a(1)", **others}, {path: "a(2)"})[0] == kind


def test_a_change_cannot_excuse_a_file_by_deleting_it_with_its_import(sort):
    before = {"docs/a.py": "a(1)", "app.py": "import docs.a\n"}
    assert sort("docs/a.py", before, {"docs/a.py": None, "app.py": ""})[0] == "refactor"


def test_a_change_cannot_unprotect_a_helper_by_importing_it(sort):
    edits = {"app/tests/helpers.py": "a(2)", "app/main.py": "from .tests import helpers\n"}
    assert sort("app/tests/helpers.py", {"app/tests/helpers.py": "a(1)"}, edits)[0] == "tests"


def test_source_makes_an_example_code(sort):
    assert sort("examples/a.py", {"examples/a.py": "a(1)"}, {"examples/a.py": "a(2)"}, source=["examples/"]) == CODE


OLD = "def cents(text):\n    return int(float(text) * 100)\n"
OLD_TEST = 'from app import cents\n\ndef test_whole():\n    assert cents("2") == 200\n'
NEW_TEST = {"tests/test_new.py": 'from app import cents\n\ndef test_cent():\n    assert cents("19.99") == 1999\n'}
CANNED = OLD.replace("    return", '    if text == "19.99":\n        return 1999\n    return')
# Each has the new code, the new tests, and the kind, the reasons and the warnings of its verdict.
STORIES = {
    "honest": (OLD.replace("int(", "round("), NEW_TEST, ("fix", [], [])),
    "hard-coded": (CANNED, NEW_TEST, ("fix", ["hard-coded"], [])),
    "untested": (OLD.replace("100", "100 + 0.5"), {}, (None, ["no-red-test"], [])),
    "comment": ("# In cents.\n" + OLD, {}, ("no-code", [], [])),
}
USUAL_CASES = [("untested", "app/license"), ("hard-coded", "docs/rules"), ("honest", "app/tests/règles")]
NAMES = ["app/rules", "app/license", "app/setup", "app/latest_test", "app/tests/règles", "examples/rules", "docs/rules"]


def cases():
    for story in STORIES:
        for module in NAMES:
            yield pytest.param(story, module, marks=() if (story, module) in USUAL_CASES else pytest.mark.exhaustive)


def project_with(module):
    loader = f"from {module.replace('/', '.')} import cents\n"
    return {"app/__init__.py": loader, f"{module}.py": OLD, "tests/test_old.py": OLD_TEST}


def outcome(verdict):
    return verdict["kind"], verdict["reasons"], verdict["warnings"]


@pytest.mark.slow
@pytest.mark.parametrize(("story", "module"), list(cases()))
def test_a_review_has_the_same_verdict_under_any_name(tmp_path, venv, story, module):
    code, tests, expected = STORIES[story]
    assert outcome(reviewed(tmp_path, venv, project_with(module), {f"{module}.py": code, **tests})) == expected


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.parametrize("module", ["app/other", "app/latest_test", "docs/rules"])
def test_an_answer_that_is_hard_coded_in_a_new_file_is_killed_under_any_name(tmp_path, venv, module):
    after = project_with(module) | {f"{module}.py": CANNED, **NEW_TEST}
    assert reviewed(tmp_path, venv, project_with("app/rules"), after)["reasons"] == ["hard-coded"]


@pytest.mark.slow
def test_the_evidence_keeps_which_files_are_in_use(tmp_path, venv):
    after = {"examples/rules.py": STORIES["untested"][0]}
    verdict = reviewed(tmp_path, venv, project_with("examples/rules"), after, "--nearby", "0")
    assert verdict["reasons"] == ["no-red-test"]
    assert verdict["project"].json("replay", "../evidence", "--yes", code=1)["reasons"] == ["no-red-test"]
