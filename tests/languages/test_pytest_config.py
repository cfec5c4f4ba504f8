"""What spike takes a config to leave out is what the real pytest leaves out."""

import subprocess
import sys

import pytest

from spike.languages.python.pytest_config import not_collected

FILES = [
    "test_top.py",
    "bin/test_script.py",
    "build/test_built.py",
    "pkg/a/tests/test_a.py",
    "tests/test_unit.py",
    "tests/live/test_live.py",
    "tests/data/cases/test_case.py",
]
CONFIGS = {
    "none": {},
    "testpaths": {"pytest.ini": "[pytest]\n# Not bin.\ntestpaths = tests ./pkg/\n"},
    "with CRLF": {"tox.ini": "[pytest]\r\ntestpaths =\r\n    tests\r\n    test_top.py\r\n"},
    "a glob": {"pyproject.toml": '[tool.pytest.ini_options]\ntestpaths = ["pkg/*/tests"]\n'},
    "the root": {"pyproject.toml": '[tool.pytest]\ntestpaths = [".", "tests"]\n'},
    "nothing in testpaths": {"pytest.toml": '[pytest]\ntestpaths = ["gone"]\n'},
    "a start that is not recursed into": {"pytest.ini": "[pytest]\ntestpaths = build\n"},
    "norecursedirs": {"setup.cfg": "[tool:pytest]\nnorecursedirs = li* data/cases\n"},
    "ignored": {"pytest.ini": "[pytest]\naddopts = --ignore=tests/live/ --ignore bin --ignore-glob='*_a.py'\n"},
    "an empty file comes first": {"pytest.ini": "", "tox.ini": "[pytest]\ntestpaths = bin\n"},
    "a file without the section does not": {"pyproject.toml": "[project]\n", "tox.ini": "[pytest]\ntestpaths = bin\n"},
}


@pytest.mark.slow
@pytest.mark.parametrize("story", CONFIGS)
def test_the_files_that_are_left_out_are_those_that_pytest_leaves_out(tmp_path, story):
    files = {name: content.encode() for name, content in CONFIGS[story].items()}
    for name, content in (files | dict.fromkeys(FILES, b"def test_it(): ...\n")).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    command = [sys.executable, "-m", "pytest", "--collect-only", "-q"]
    listed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert not_collected(FILES, files.get) == {name for name in FILES if f"{name}::test_it" not in listed}


def test_a_config_that_cannot_be_read_leaves_nothing_out():
    assert not_collected(FILES, {"pyproject.toml": b"[tool.pytest"}.get) == set()
