"""What an agent in another framework is given for a case: an instruction, and a repository.

A case is one task for an agent: a repository, and failing tests to make pass.
"""

import shlex
from collections.abc import Sequence
from pathlib import Path

from spike.evals.suites.case import Case, CaseSpec
from spike.evals.trials.case_repository import make_repository
from spike.evals.trials.inputs import CaseInputs
from spike.git.repository import Repository
from spike.languages.runners import detect_runner, runner_named
from spike.languages.runners.base import Runner
from spike.model.limits import DEFAULT_TIME
from spike.model.text import parse_duration
from spike.system.templates import render


def instruction(case: Case) -> str:
    """Write the agent's prompt."""
    return render("prompts/task.md", case=case, seconds=seconds_for(case))


def seconds_for(case: CaseSpec) -> float:
    """Give the time for which an agent may work on a case."""
    return float(parse_duration(case.settings.time or DEFAULT_TIME))


def write_git_bundle(case: CaseInputs, root: Path, git_bundle: Path) -> None:
    """Make a repository at `root` of the unfixed code with its failing tests, and write it as a git bundle too."""
    make_repository(case, root)
    Repository(root).git("bundle", "create", "-q", str(git_bundle), "HEAD", "main", "--tags")


def setup_script(git_bundle: str, commands: Sequence[str]) -> str:
    """Write a script that makes the agent's repository in the current folder, deletes the bundle and runs commands."""
    lines = [
        "set -e",
        "git init -q",
        f"git fetch -q --tags {git_bundle} main",
        f"rm {git_bundle}",
        "git reset -q --hard FETCH_HEAD",
    ]
    for command in commands:
        lines.append(f"sh -c {shlex.quote(command)}")
    return "\n".join(lines) + "\n"


def runner_of(case: CaseSpec, root: Path) -> Runner:
    """Find the test runner that a case names, or else detect it in the case's repository at `root`."""
    if case.settings.runner:
        return runner_named(case.settings.runner)
    return detect_runner(root, case.tests[0].file, case.settings.command)
