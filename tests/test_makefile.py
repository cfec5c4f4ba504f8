"""How the Makefile comes by a venv. pip has no index here, so each run ends at the install."""

import shutil
import sys

import pytest
from support import REPO, TOOLS, need, need_program

pytestmark = pytest.mark.slow


def test_an_old_python_is_refused_first_and_its_venv_gives_way_to_a_fit_one(project):
    old, programs = TOOLS / "pytest4/env/bin/python", project.folder / "bin"
    need(old.exists(), "Python 3.8")
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy(REPO / name, project.root)
    programs.mkdir()
    (programs / "python3").symlink_to(old)
    make = need_program("make")
    project.env |= {"PATH": str(programs), "PIP_NO_INDEX": "1", "PIP_CONFIG_FILE": "/dev/null"}
    assert "needs Python 3.11 or later" in project.run(make, "demo", code=2).stderr
    assert not (project.root / ".venv").exists()

    project.run(old, "-m", "venv", "--without-pip", ".venv", code=0)
    (programs / "python3.11").symlink_to(sys.executable)
    assert "pip install" in project.run(make, "demo").stdout
    assert project.run(".venv/bin/python", "-V").stdout == project.run(sys.executable, "-V").stdout
