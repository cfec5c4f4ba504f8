"""Choosing the project's Python.

Each candidate is *surveyed*: it runs `probes/spike_survey.py` to describe itself. The *bench* knows where the project
is and what the user chose, and runs the commands.
"""

import json
import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from spike.languages.python import LANGUAGE
from spike.languages.python.ecosystem import Python
from spike.languages.python.installation import Installation
from spike.languages.toolchains import ToolchainSearch
from spike.model.errors import CannotRun
from spike.model.frozen import frozen
from spike.model.text import last_lines

VENV_NAMES = (".venv", "venv")
_OLDEST = (3, 8)
_SURVEY_SECONDS = 60
_LAUNCHER_SECONDS = 600  # it may first have to build the environment

# What comes before the runner in `uv run --extra test pytest` or `hatch run test:pytest`.
_LAUNCHER = re.compile(
    r"""
    (?:\S*/)? (?:uv|poetry|pdm|hatch|pipenv) [ ] run [ ]+
    (?:
        (?: -\S+ [ ]+ (?:\S+ [ ]+)?? )+ (?=pytest|python|coverage)  # options, each perhaps with a value
      | [\w.-]+:                                                    # or one of hatch's environments
    )?
    """,
    re.VERBOSE,
)
_PRINT_EXECUTABLE = "python -c 'import sys; print(\"\\nspike:\" + sys.executable)'"
_PRINTED_EXECUTABLE = re.compile(rb"^spike:(/.*)$", re.MULTILINE)


@frozen
class _Candidate:
    """An interpreter to try."""

    program: str
    is_the_projects: bool  # then no other is tried, since that would lose the project's packages


def find_python(search: ToolchainSearch) -> Python:
    """Find the first interpreter that has the test runner. Raises CannotRun if there is none."""
    for candidate in _candidates(search):
        program = candidate.program
        installation = _survey(program, search)
        if installation and installation.has_runner:
            return Python(installation, candidate.is_the_projects)
        if not candidate.is_the_projects:
            continue
        if installation:
            raise CannotRun(f"{program} has no {search.runner}; install it there, or choose another with --python.")
        raise CannotRun(f"{program} is not a working Python 3.8 or later; choose another with --python.")
    raise CannotRun(f"No Python with {search.runner} was found; install it, or name one with --python.")


def _candidates(search: ToolchainSearch) -> Iterator[_Candidate]:
    """Yield the interpreters to try, the most likely first."""
    bench = search.bench
    search_path = bench.variables.get("PATH")
    if bench.program:
        yield _Candidate(_interpreter_named(bench.program, search_path), is_the_projects=True)
    if launched := _launched_python(search):
        yield _Candidate(launched, is_the_projects=True)
    for venv in _usual_venvs(search):
        if (venv / "bin/python").exists():
            bench.require_untracked([venv])
            yield _Candidate(str(venv / "bin/python"), is_the_projects=True)
    for name in ("python", "python3"):
        if program := shutil.which(name, path=search_path):
            yield _Candidate(program, is_the_projects=False)
    yield _Candidate(sys.executable, is_the_projects=False)


def _interpreter_named(choice: str, search_path: str | None) -> str:
    """Resolve the value of `--python`, which may be a venv, a name on PATH, or a path."""
    in_venv = os.path.join(choice, "bin/python")
    if os.path.exists(in_venv):
        return in_venv
    return shutil.which(choice, path=search_path) or choice


def _usual_venvs(search: ToolchainSearch) -> list[Path]:
    """List the active venv, and the places where the project may keep one."""
    venvs = []
    if active := search.bench.variables.get("VIRTUAL_ENV"):
        venvs.append(Path(active))
    if root := search.bench.root:
        for folder in (search.folder, "."):
            venvs += [root / folder / name for name in VENV_NAMES]
    return venvs


def _launched_python(search: ToolchainSearch) -> str | None:
    """Ask `uv run` or its kind for the project's interpreter, which may lie far from the project."""
    match = _LAUNCHER.match(search.bench.command)
    if match is None:
        return None
    launcher = match[0]
    argv = ["sh", "-c", launcher + _PRINT_EXECUTABLE]
    _, output = search.bench.run(argv, search.cwd, search.bench.variables, _LAUNCHER_SECONDS)
    answer = _PRINTED_EXECUTABLE.search(output.kept())
    if answer is None:
        message = f"`{launcher}python` does not start; fix what it says above, or name the interpreter with --python."
        raise CannotRun(message, last_lines(output.kept()), output.kept())
    return os.fsdecode(answer[1])


def _survey(program: str, search: ToolchainSearch) -> Installation | None:
    """Ask an interpreter about itself. Returns None if it does not work, or is too old."""
    argv = [os.path.abspath(program), str(LANGUAGE.probes / "spike_survey.py"), search.runner]
    _, output = search.bench.run(argv, search.cwd, search.bench.variables, _SURVEY_SECONDS, with_stderr=False)
    try:
        answer = json.loads(output.kept().splitlines()[-1])
        installation = Installation(**answer, root=search.bench.root, folder=search.folder)
    except (ValueError, IndexError, TypeError):
        return None
    version = tuple(int(number) for number in installation.version.split("."))
    return installation if version >= _OLDEST else None
