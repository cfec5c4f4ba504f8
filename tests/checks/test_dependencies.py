"""A change that asks for a version which the tests did not have."""

import json
from dataclasses import replace

import pytest
from plain_facts import SHIPPING
from stories import reviewed
from support import row

from spike.checks.dependencies.comparison import compare_files
from spike.checks.dependencies.record import Dependencies, UntriedVersion
from spike.judge.judge import judge
from spike.languages import language_of_runner
from spike.languages.ecosystem import Ecosystem
from spike.languages.javascript.ecosystem import NodeEcosystem
from spike.model.task import OwnPackage, Toolchain

PYTHON = Toolchain("python", "3.9.2", packages={"tiny-fmt": "1.4"}, own=[OwnPackage("shop", "1")])
POETRY = "[tool.poetry.dependencies]\npython = '^3.9'\n"
PIN = "[[package]]\nname = '{}'\nversion = '{}'\n"
UV_ROOT = PIN.format("app", "1") + "source = { virtual = '.' }\ndependencies = [{ name = 'gone'%s }]\n"
BEFORE = {"requirements.txt": "pluggy\n", "lib.py": "FEE = 4\n", "test_lib.py": "def test_lib():\n    import lib\n"}


def compared(old, new, runner="pytest", ecosystem=None, encoding="utf-8"):
    reader = language_of_runner(runner).requirements
    return compare_files(
        files=[path for path in {**old, **new} if reader.reads(path)],
        read_old=lambda path: old.get(path, "").encode(encoding),
        read_new=lambda path: new.get(path, "").encode(encoding),
        reader=reader,
        ecosystem=ecosystem or Ecosystem("python", PYTHON, None),
    )


def untried(record):
    assert record.unreadable == []
    return [version.package for version in record.untried]


@pytest.mark.parametrize(
    ("path", "text", "packages"),
    [
        ("requirements.txt", "Tiny_Fmt[fast] == 2.0 \\\n  --hash=sha256:ab  # why\n", ["tiny-fmt"]),
        ("requirements.txt", "tiny.fmt>=1.2,<3\n-e .\n./a.whl\nb.whl\n--index-url x\nshop==2\n", []),
        ("requirements.txt", "tiny-fmt==2; python_version >= '3.10'\ngone; os_name == 'nt'\n", []),
        ("requirements.txt", "tiny-fmt==2; python_version < '3.10'\ngone\n", ["tiny-fmt", "gone"]),
        ("requirements/lint.txt", "gone==1\ntiny-fmt==2\n", ["tiny-fmt"]),
        ("constraints.txt", "gone==1\ntiny-fmt<1\n", ["tiny-fmt"]),
        ("pyproject.toml", "[project]\ndependencies = ['gone']\noptional-dependencies.a = ['extra']", ["gone"]),
        ("pyproject.toml", "[dependency-groups]\na = ['tiny-fmt>2', 'gone', {include-group = 'b'}]", ["tiny-fmt"]),
        ("pyproject.toml", "project.dependencies = ['gone']\ntool.uv.sources.gone.workspace = true", []),
        ("pyproject.toml", POETRY + "tiny_fmt = '^1.2'\ngone = {version = '*', optional = true}", []),
        ("pyproject.toml", POETRY + "tiny_fmt = '~1.2'\ngone = '*'", ["tiny-fmt", "gone"]),
        ("pyproject.toml", POETRY + "tiny_fmt = '^0.9 || 1.4.*'", []),
        ("pyproject.toml", POETRY + "tiny_fmt = [{version='1.4', python='<3.10'}, {version='2', python='^3.10'}]", []),
        ("pyproject.toml", "[tool.poetry.group.dev.dependencies]\ntiny-fmt = '^2'\ngone = '1'", ["tiny-fmt"]),
        ("setup.cfg", "[options]\ninstall_requires =\n  tiny-fmt>=2 # why\n  gone; os_name=='nt'\n", ["tiny-fmt"]),
        ("setup.cfg", "[options]\ninstall_requires = gone; tiny-fmt>=2; os_name=='nt'\n", ["gone"]),
        ("setup.py", "A = ['gone']\nsetup(install_requires=A, extras_require={'b': ['other']})", ["gone"]),
        ("uv.lock", PIN.format("tiny-fmt", "2") + PIN.format("gone", "1"), ["tiny-fmt"]),
        ("uv.lock", UV_ROOT % "" + PIN.format("gone", "1"), ["gone"]),
        ("uv.lock", UV_ROOT % ", marker = 'os_name == \"nt\"'" + PIN.format("gone", "1"), []),
        ("uv.lock", PIN.format("tiny-fmt", "2") + "resolution-markers = ['python_version > \"3.9\"']", []),
        ("poetry.lock", PIN.format("tiny-fmt", "1.4.0") + PIN.format("gone", "1") + "groups = ['main']", ["gone"]),
        ("pdm.lock", PIN.format("tiny-fmt", "2") + PIN.format("gone", "1") + "groups = ['lint']", ["tiny-fmt"]),
        ("Pipfile.lock", '{"_meta": {}, "develop": {"tiny-fmt": {"version": "==2"}, "gone": {}}}', ["tiny-fmt"]),
    ],
)
def test_what_a_python_file_asks_for(path, text, packages):
    assert untried(compared({}, {path: text})) == packages
    assert untried(compared({path: text}, {path: text + "\n"})) == []
    assert untried(compared({path: text}, {})) == []


def test_a_file_saved_on_windows_is_read_alike():
    record = compared({}, {"requirements.txt": "tiny-fmt==2 \\\r\n --hash=a\r\n"}, encoding="utf-8-sig")
    assert record.untried == [UntriedVersion("tiny-fmt", "==2", "requirements.txt", ["1.4"])]


def test_a_file_in_another_encoding_is_named_if_it_changed():
    old = {"requirements.txt": "tiny-fmt==1.4\n"}
    [unreadable] = compared(old, {"requirements.txt": "tiny-fmt==2\n"}, encoding="utf-16").unreadable
    assert "requirements.txt must be saved as UTF-8" in unreadable
    assert compared(old, old, encoding="utf-16").unreadable == []


def test_included_files_are_followed():
    new = {"requirements.txt": "-r a/b.txt\n-c c.txt", "a/b.txt": "gone\n-r ../requirements.txt", "c.txt": "other==1"}
    assert compared({}, new).untried == [UntriedVersion("gone", "", "a/b.txt", [])]


def test_a_moved_requirement_is_not_new_unless_the_code_now_needs_it():
    new = {"pyproject.toml": "project.dependencies = ['gone>1']"}
    assert untried(compared({"requirements.txt": "gone > 1"}, new)) == []
    assert untried(compared({"requirements-dev.txt": "gone > 1"}, new)) == ["gone"]


@pytest.mark.parametrize("text", ["[[package", "package = 3"])
def test_a_malformed_file_is_named(text):
    [unreadable] = compared({}, {"uv.lock": text}).unreadable
    assert unreadable.startswith("uv.lock")


@pytest.mark.parametrize(
    ("path", "content", "packages"),
    [
        ("package.json", {"dependencies": {"@a/fmt": "^2", "gone": "1"}}, ["@a/fmt", "gone"]),
        ("package.json", {"dependencies": {"@a/fmt": "1.2 - 2 || 4", "b": "workspace:*"}}, []),
        ("package.json", {"devDependencies": {"@a/fmt": "latest", "gone": "1"}}, []),
        ("package.json", {"devDependencies": {"@a/fmt": "npm:@b/c@~1.3"}}, ["@a/fmt"]),
        ("package.json", {"overrides": {"@a/fmt": "2", "gone": "1", "b": {"ms": "3"}}}, ["@a/fmt"]),
        ("package-lock.json", {"packages": {"": {}, "node_modules/@a/fmt": {"version": "1.5.0"}}}, ["@a/fmt"]),
        ("package-lock.json", {"packages": {"node_modules/@a/fmt/node_modules/ms": {"version": "2.0.0"}}}, []),
        ("package-lock.json", {"packages": {"node_modules/gone": {"version": "2.0.0", "optional": True}}}, []),
        ("package-lock.json", {"dependencies": {"b": {"dependencies": {"ms": {"version": "2.1.0"}}}}}, ["ms"]),
        ("pnpm-lock.yaml", "packages:\n\n  '@a/fmt@1.5.0':\n    a: b\n\n  ms@2.0.0:\n  gone@1.0.0:\n", ["@a/fmt"]),
        ("pnpm-lock.yaml", "packages:\n  /@a/fmt@1.4.0(b@1.0.0):\n  /ms/2.1.0_b@1.0.0:\n", ["ms"]),
        ("yarn.lock", '"@a/fmt@^1", "@a/fmt@^1.5":\n  version "1.5.0"\n\nms@2:\n  version "2.0.0"\n', ["@a/fmt"]),
        ("yarn.lock", '"@a/fmt@workspace:a":\n  version: 0.0.0-use.local\n\n"ms@npm:2":\n  version: 2.1.0\n', ["ms"]),
    ],
)
def test_what_a_javascript_file_asks_for(tmp_path, path, content, packages):
    for folder, version in {"@a/fmt": "1.4.0", "@a/fmt/node_modules/ms": "2.0.0"}.items():
        (tmp_path / "node_modules" / folder).mkdir(parents=True)
        (tmp_path / "node_modules" / folder / "package.json").write_text(json.dumps({"version": version}))
    text = content if isinstance(content, str) else json.dumps(content)
    assert untried(compared({}, {path: text}, "node", NodeEcosystem("node", Toolchain(), tmp_path))) == packages


def test_beside_a_fix_an_untried_version_warns():
    record = Dependencies([UntriedVersion("tiny-fmt", "==2", "requirements.txt", ["1.4"])])
    verdict = judge(replace(SHIPPING, observations={**SHIPPING.observations, Dependencies: record}))
    assert (verdict.verdict, verdict.warnings) == ("ship", ["inconclusive"])
    assert not verdict.is_clear_of("regression")


@pytest.mark.slow
def test_a_version_that_never_ran_does_not_ship_and_its_bundle_says_the_same(tmp_path, venv):
    others = {"docs/requirements.txt": "sphinx\n", "tests/fixtures/requirements.txt": "flask\n"}
    verdict = reviewed(tmp_path, venv, BEFORE, {"requirements.txt": "pluggy==99\n", **others})
    assert verdict["reasons"] == ["no-red-test", "inconclusive"]
    assert "pluggy ==99, but the tests ran with 1." in row(verdict, "inconclusive")["detail"]
    project = verdict["project"]
    assert len(json.loads(project.read("../evidence/dependencies.json"))["untried"]) == 1
    assert project.json("replay", "../evidence", "--no-run", code=1)["reasons"] == verdict["reasons"]
