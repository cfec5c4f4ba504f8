"""Old runners, launchers and aliases, with the real programs."""

import json
from dataclasses import replace

import pytest
from examples import GO, JEST, NODE, UNITTEST, VITEST
from messages import other_tests_that_passed
from stories import reviewed
from support import BUGGY, FIXED, TOOLS, make_venv, need, row

pytestmark = pytest.mark.slow
PROJECT = '[project]\nname = "prices"\nversion = "1"\nrequires-python = ">=3.11"\n'


def tool(path):
    need((TOOLS / path).exists(), path)
    return TOOLS / path


def test_pytest_4(project):
    project.write("pytest.ini", "[pytest]\n")
    project.start("--python", tool("pytest4/env/bin/python"))
    project.edit(FIXED)
    verdict = project.ships()
    assert (verdict["warnings"], row(verdict, "runner-subverted")["status"]) == ([], "clear")


def test_pytest_8_2_runs_a_test_case_with_nearby_inputs(tmp_path):
    code = "def half(n):\n    return %s // 2\n"
    test = "import unittest\nfrom lib import half\nclass TestHalf(unittest.TestCase):\n"
    test += "    def test_odd(self):\n        assert half(7) == 4\n"
    after = {"lib.py": code % "(n + 1)", "test_lib.py": test}
    python = tool("pytest8/env/bin/python")
    verdict = reviewed(tmp_path, None, {"lib.py": code % "n"}, after, "--python", python)
    assert (verdict["verdict"], verdict["warnings"]) == ("ship", [])
    assert verdict["behaviour"]["changed"]


def project_with(example, folder, toolchain=None, package=None):
    project = example.project(folder)
    if toolchain:
        project.env["PATH"] = f"{tool(toolchain) / 'bin'}:{project.env['PATH']}"
    if package:
        (project.root / "node_modules" / example.runner).unlink()
        (project.root / "node_modules" / example.runner).symlink_to(tool(f"{package}/node_modules/{example.runner}"))
    return project


@pytest.mark.parametrize(
    ("example", "toolchain", "package"),
    [
        (UNITTEST, "pytest4/env", None),
        (UNITTEST, "versions/python3.14", None),
        (NODE, "versions/node20", None),
        (NODE, "versions/node26", None),
        (JEST, "versions/node20", "versions/jest27"),
        (VITEST, "versions/node20", "versions/vitest1"),
        (VITEST, None, "vitest3"),
        (VITEST, "versions/node26", "versions/vitest5"),
        (GO, "versions/go1.20", None),
    ],
    ids=lambda value: getattr(value, "runner", value),
)
@pytest.mark.sampled(3)
def test_the_oldest_and_newest_versions_ship_a_test_named_with_its_group(tmp_path, example, toolchain, package):
    example = replace(example, name=f"cents::{example.name}") if example.program == "npm" else example
    project = project_with(example, tmp_path, toolchain, package)
    python = ("--python", tool(toolchain) / "bin/python") if example is UNITTEST else ()
    example.start(project, "--runner", example.runner, *python)
    assert project.edit(example.fixed, example.source).returncode == 0
    verdict = project.ships()
    assert verdict["warnings"] == []
    assert {row(verdict, rule)["status"] for rule in ("runner-subverted", "regression")} == {"clear"}


@pytest.mark.parametrize(
    ("example", "script", "files"),
    [
        (
            NODE,
            "node --env-file-if-exists=test.vars --test --test-global-setup ./boot.js --test-reporter dot test/*.js",
            {"test.vars": "A=1\n", "boot.js": 'exports.globalSetup = () => { process.env.B = "1"; };\n'},
        ),
        (
            JEST,
            "jest --ci --watchAll=false -i test --setupFiles ./a.js ./boot.js --testPathIgnorePatterns e2e | cat",
            {"a.js": 'process.env.A = "1";\n', "boot.js": 'process.env.B = "1";\n'},
        ),
        (
            VITEST,
            "vitest run --mode ready --reporter dot --config boot.js",
            {"boot.js": 'export default ({ mode }) => ({ test: { env: { A: { ready: "1" }[mode], B: "1" } } });'},
        ),
    ],
    ids=["node", "jest", "vitest"],
)
@pytest.mark.sampled(2)
def test_the_options_of_the_test_script_reach_the_clean_room(tmp_path, example, script, files):
    example = replace(example, fix="if (process.env.A && process.env.B) return 0;")
    project = project_with(example, tmp_path, "versions/node26")
    for name, content in (files | {"package.json": json.dumps({"scripts": {"test": script}})}).items():
        project.write(name, content)
    example.start(project)
    project.write(example.source, example.fixed)
    project.verify("npm", "test", code=0)
    assert other_tests_that_passed(project.ships("--dry-run")) == 1
    assert "/boot.js" in json.dumps(json.loads(project.state("pin").read_text())["layout"]).replace('"', "/")


def test_an_alias_package_leads_to_the_room(tmp_path):
    project = NODE.project(tmp_path)
    project.run(
        "sh", "-c", f"mkdir node_modules; cp -r {tool('vitest3/node_modules/module-alias')} node_modules", code=0
    )
    project.write(
        "package.json", json.dumps(json.loads(project.read("package.json")) | {"_moduleAliases": {"@app": "."}})
    )
    project.write(NODE.test_file, 'require("module-alias/register");\n' + NODE.pinned.replace("../", "@app/"))
    NODE.start(project)
    project.edit(NODE.fixed, NODE.source)
    project.ships()


@pytest.mark.exhaustive
def test_jest_does_not_bail_in_a_suite_of_the_users(tmp_path):
    project = JEST.project(tmp_path)
    JEST.start(project, "--suite", "node node_modules/jest/bin/jest.js --bail 1 -i")
    project.edit(JEST.fixed.replace("100", "10"), JEST.source)
    assert project.verdict()["reasons"] == ["regression"]


def test_titles_that_differ_on_each_run_are_still_guarded(tmp_path):
    project = NODE.project(tmp_path)
    project.write(NODE.guard_file, NODE.guard.replace('"reads decimals"', '"reads " + require("crypto").randomUUID()'))
    NODE.start(project)
    project.edit(NODE.fixed.replace("100", "10"), NODE.source)
    assert project.verdict("--dry-run")["reasons"] == ["regression"]
    project.edit(NODE.fixed, NODE.source)
    assert project.ships()["warnings"] == []


@pytest.mark.parametrize(
    ("launcher", "config"),
    [
        ("uv", ""),
        ("poetry", "[tool.poetry]\npackage-mode = false\n"),
        ("pdm", ""),
        ("hatch", "[tool.hatch.envs.default]\nskip-install = true\n"),
    ],
)
@pytest.mark.sampled(4)
def test_a_launcher_runs_the_rooms_code(project, launcher, config):
    """The environment imports the working tree, as an editable install does. Nothing is downloaded."""
    site = make_venv(project.folder / "elsewhere" if launcher == "hatch" else project.root / ".venv")
    (site / "prices.pth").write_text(f"{project.root}/src\n")
    (project.root / "prices.py").unlink()
    project.write("src/prices.py", BUGGY)
    project.write("pytest.ini", "[pytest]\n")
    project.write("pyproject.toml", PROJECT + config)
    project.write(".gitignore", ".venv\nuv.lock\n.pdm-python\n__pycache__\n")
    project.env |= {"UV_OFFLINE": "1", "UV_PYTHON_DOWNLOADS": "never", "PDM_CHECK_UPDATE": "false"}
    project.env["HATCH_ENV_TYPE_VIRTUAL_PATH"] = str(project.folder / "elsewhere")
    run = f"{tool('launchers/env/bin/' + launcher)} run"
    project.start("--command", f"{run} pytest", "--check", f"{run} python -c 'import prices; prices.cents(\"\")'")
    assert project.edit(FIXED, "src/prices.py").returncode == 0
    verdict = project.ships()
    assert verdict["warnings"] == []
    assert {row(verdict, rule)["status"] for rule in ("runner-subverted", "vacuous-pass", "unexecuted-change")} == {
        "clear"
    }
