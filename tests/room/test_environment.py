"""A fix that changes what is installed, and a replay on a machine that lacks something."""

import shutil

import pytest
from support import BUGGY, COMMENT, FIXED, TEST_FILE, make_venv, row

from spike.evidence.bundle.reading import Evidence

pytestmark = pytest.mark.slow
PYPROJECT = '[project]\nname = "prices"\nversion = "1.0"\n[project.scripts]\nprices = "cli:main"\n'
RUNS_COMMAND = "import subprocess\ndef test_command():\n    subprocess.run(['prices'], check=True)\n"
NEEDS_METADATA = """from importlib import metadata
def test_blank_price_is_zero():
    assert metadata.version("prices") == "1.1"
    assert [point.name for point in metadata.entry_points(group="prices.formats")] == ["Blank"]
"""


def install(project, version="1.0", target="cli:main"):
    """What `pip install -e .` leaves, with setuptools."""
    site = next(project.root.glob(".venv/lib/*/site-packages"))
    for old in site.glob("prices-*"):
        shutil.rmtree(old)
    (site / "prices.pth").write_text(f"{project.root}\n")
    for file in (site / f"prices-{version}.dist-info/METADATA", project.root / "prices.egg-info/PKG-INFO"):
        project.write(file, f"Metadata-Version: 2.1\nName: prices\nVersion: {version}\n")
        project.write(file.with_name("entry_points.txt"), f"[console_scripts]\nprices = {target}\n")
    script = f"#!{project.root}/.venv/bin/python\nimport pkgutil\npkgutil.resolve_name({target!r})()\n"
    project.write(".venv/bin/prices", script).chmod(0o755)


@pytest.fixture
def installed(project):
    project.write(".gitignore", ".venv/\n*.egg-info/\n__pycache__/\n")
    project.write("pyproject.toml", PYPROJECT)
    project.write("cli.py", "def main(): pass\n")
    project.write("tests/test_command.py", RUNS_COMMAND)
    make_venv(project.root / ".venv")
    install(project)
    return project


@pytest.mark.parametrize("reinstalled", [True, False])
@pytest.mark.sampled(2)
def test_a_broken_command_is_a_regression(installed, reinstalled):
    installed.start()
    installed.write("pyproject.toml", PYPROJECT.replace("cli:", "typo:"))
    if reinstalled:
        install(installed, target="typo:main")
    installed.edit(FIXED)
    assert installed.verdict()["reasons"] == ["regression"]


def test_a_fix_in_the_metadata_ships_and_replays_but_a_new_plugin_is_not_loaded(installed):
    installed.write(TEST_FILE, COMMENT + NEEDS_METADATA)
    installed.start()
    (installed.root / "cli.py").rename(installed.root / "moved.py")
    groups = '[project.entry-points]\n"prices.formats" = {Blank = "prices:cents"}\npytest11 = {x = "no_such_module"}\n'
    installed.edit(PYPROJECT.replace("1.0", "1.1").replace("cli:", "moved:") + groups, "pyproject.toml")
    evidence = installed.ships()["evidence"]
    shutil.rmtree(installed.root / ".venv")
    installed.spike("replay", evidence, code=0)


def test_a_dependency_that_the_fix_brought_is_part_of_the_setup(installed):
    installed.start("--no-suite")
    site = next(installed.root.glob(".venv/lib/*/site-packages"))
    installed.write(site / "brought-2.dist-info/METADATA", "Name: brought\nVersion: 2\n")
    installed.edit(FIXED)
    verdict = installed.ships()
    assert row(verdict, "env-changed")["status"] == "warning"
    assert Evidence(installed.root / verdict["evidence"]).facts.toolchain.packages["brought"] == "2"
    case = installed.json("eval", "--add", verdict["evidence"], "suite.toml", cwd="..")["case"]
    assert " brought==2 " in case["setup"][1] and case["setup"][1].endswith(" -e .")
    assert (installed.folder / case["files"] / "prices.egg-info/entry_points.txt").is_file()  # which pytest reads


@pytest.mark.parametrize("name", ["APP_SECRET_KEY", "APP_REGION"])
def test_a_variable_that_a_replay_lacks_is_no_dispute(project, name):
    reading = f"    import os; os.environ[{name!r}]\n    return"
    project.write("prices.py", BUGGY.replace("    return", reading))
    project.env[name] = "for-development"
    project.start("--no-suite")
    project.edit(FIXED.replace("    return", reading))
    evidence = project.ships()["evidence"]
    project.spike("replay", evidence, "--env", name, code=0)
    if name == "APP_REGION":
        del project.env[name]
    assert f"--env {name}" in project.spike("replay", evidence, code=69).stderr
