"""Fixtures for the tests of spike's API and of other frameworks."""

import re

import pytest
from support import FIXED, REPO


@pytest.fixture
def branches(project):
    """`main` has the failing test, and `fix` mends the code. The patch of that lies beside the repository."""
    project.commit()
    project.git("switch", "-qc", "fix")
    project.write("prices.py", FIXED)
    project.commit()
    project.git("switch", "-q", "main")
    project.write("../fix.patch", project.git("diff", "main", "fix"))
    return project


@pytest.fixture
def examples():
    """A function that lists the code blocks under a heading of docs/frameworks.md."""

    def blocks(heading):
        page = (REPO / "docs/frameworks.md").read_text()
        from_the_heading_on = page.partition(f"## {heading}\n")[2]
        section = from_the_heading_on.partition("\n## ")[0]
        return re.findall(r"(?s)```\w+\n(.*?)```", section)

    return blocks


@pytest.fixture
def caller(branches, monkeypatch):
    """This process, beside the repository and with the user's variables."""
    monkeypatch.chdir(branches.folder)
    for name, value in branches.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    return branches
