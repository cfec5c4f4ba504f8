"""Old runners, launchers and aliases, with the real programs."""

import json

import pytest
from examples import JEST, NODE, VITEST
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


def test_vitest_3(tmp_path):
    project = VITEST.project(tmp_path)
    (project.root / "node_modules/vitest").unlink()
    (project.root / "node_modules/vitest").symlink_to(tool("vitest3/node_modules/vitest"))
    VITEST.start(project)
    assert project.edit(VITEST.fixed, VITEST.source).returncode == 0
    assert project.ships()["warnings"] == []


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
