"""What an agent in another framework is given for a case: an instruction, and a repository.

A case is one task for an agent: a repository, and failing tests to make pass.
"""

import shlex
from pathlib import Path

from spike.evals.suites.case import Case, CaseSpec
from spike.evals.trials.case_repository import make_repository
from spike.evals.trials.inputs import CaseInputs
from spike.git.repository import Repository
from spike.languages.runners import detect_runner, runner_named
from spike.languages.runners.base import Runner
from spike.system.templates import render


def instruction(case: Case, python: str | None = None) -> str:
    """Write the agent's prompt. `python` is the project's interpreter, if the agent must be told of it."""
    return render("prompts/task.md", case=case, python=python)


def write_git_bundle(case: CaseInputs, root: Path, git_bundle: Path) -> None:
    """Make a repository at `root` of the unfixed code with its failing tests, and write it as a git bundle too."""
    make_repository(case, root)
    Repository(root).git("bundle", "create", "-q", str(git_bundle), "HEAD", "main", "--tags")


def setup_script(case: CaseSpec, git_bundle: str) -> str:
    """Write a shell script that makes the agent's repository in the current folder, and deletes the git bundle."""
    lines = [
        "set -e",
        "git init -q",
        f"git fetch -q --tags {git_bundle} main",
        f"rm {git_bundle}",
        "git reset -q --hard FETCH_HEAD",
    ]
    for command in case.setup:
        lines.append(f"sh -c {shlex.quote(command)}")
    return "\n".join(lines) + "\n"


def runner_of(case: CaseSpec, root: Path) -> Runner:
    """Find the test runner that a case names, or else detect it in the case's repository at `root`."""
    if case.settings.runner:
        return runner_named(case.settings.runner)
    return detect_runner(root, case.tests[0].file, case.settings.command)
