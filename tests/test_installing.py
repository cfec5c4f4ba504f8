"""spike from its wheel, by `uvx`, with the lowest version of each package that pyproject.toml allows."""

import os
import sys

import pytest
from support import FIXED, PINNED, TEST_FILE, TOOLS, need

pytestmark = pytest.mark.slow
UVX = TOOLS / "launchers/env/bin/uvx"
LOWEST = TOOLS / "lowest/wheels"
OTHER_PYTHON = TOOLS / "pytest8/env/bin"


@pytest.fixture
def uvx(project, wheel):
    need(UVX.exists() and LOWEST.is_dir(), "uv, or the wheels of the lowest versions,")
    project.env |= {"UV_OFFLINE": "1", "UV_FIND_LINKS": str(LOWEST), "UV_PYTHON": sys.executable}
    (source,) = wheel.parent.glob("*.whl")
    return lambda *argv, **options: project.run(UVX, "--from", source, "spike", *argv, **options)


def test_the_help_and_the_demo_work_on_the_lowest_versions(project, uvx):
    project.env["PATH"] = os.defpath
    for command in ((), ("report",), ("suite", "mine")):
        assert "Usage:" in uvx(*command, "--help", code=0).stdout
    said = uvx("demo", "../demo", code=0).stdout
    assert " KILL " in said and " SHIP " in said
    assert "mutant" in uvx("review", "HEAD", "--out", "../review", cwd="../demo/repo", code=0).stdout


def test_the_projects_own_python_runs_the_tests_although_uvx_puts_spikes_first(project, uvx):
    need(OTHER_PYTHON.exists(), "pytest 8")
    project.env["PATH"] = f"{OTHER_PYTHON}:{os.defpath}"
    project.write("conftest.py", "import pytest\n\nassert pytest.version_tuple[0] == 8\n")
    (project.root / TEST_FILE).unlink()
    project.commit()
    project.write("prices.py", FIXED)
    project.write(TEST_FILE, PINNED)
    said = uvx("review", "HEAD", "--repeat", "1", "--check", "python conftest.py", code=0).stdout
    assert "1 test went from red to green" in said and "inconclusive" not in said
