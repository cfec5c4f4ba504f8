"""Giving a sample of Inspect's, which is an eval framework, a working folder and an environment of its own.

A sample is here one case: a repository, and failing tests to make pass. The answers are what the model must not see.
"""

import os
import shlex
from pathlib import Path

from anyio import to_thread
from inspect_ai.util import sandbox

from spike import api
from spike.evals.frameworks.agent_setup import runner_of, setup_script, write_git_bundle
from spike.evals.frameworks.harbor_environment import for_a_container
from spike.evals.frameworks.harbor_verifier import WORK_FOLDER
from spike.evals.frameworks.inspect_sandbox import ConfinedShell
from spike.evals.suites.case import Case
from spike.evals.trials.case_repository import SETUP_SECONDS, set_up_environment
from spike.evals.trials.inputs import CaseInputs
from spike.git.objects import ObjectStore
from spike.languages.toolchains import ToolchainSearch, commands_for_case_packages, outranked_variables, toolchains_of
from spike.model.errors import CANNOT_RUN
from spike.model.frozen import frozen
from spike.room.workbench import Workbench
from spike.system.scratch import scratch_folder

_GIT_BUNDLE = ".spike-base.bundle"
_ERROR_TAIL = 1000  # how many of the last characters of stderr an error quotes
# The sandbox's working folder if that is empty, and otherwise a new one.
_PRINT_A_FREE_FOLDER = 'set -e; [ -z "$(ls -A)" ] || cd "$(mktemp -d)"; pwd -P'
_FOR_A_CONTAINER = "Its image must have git, tar and the case's packages, or a network; -T docker=true builds one."


@frozen
class Workspace:
    """Where a sample's agent works, in its sandbox."""

    folder: str
    programs: str | None  # a folder that is to come first on PATH

    def command(self, command: str) -> str:
        """Make a shell command run here."""
        search_path = f' && export PATH={shlex.quote(self.programs)}:"$PATH"' if self.programs else ""
        return f"cd {shlex.quote(self.folder)}{search_path}\n{command}"


# As the image of a Harbor task has it. A login shell forgets that image's PATH.
IN_THE_IMAGE = Workspace(WORK_FOLDER, f"{WORK_FOLDER}/.venv/bin")


async def set_up_workspace(case: Case, inputs: CaseInputs, answers: tuple[Path, ...]) -> Workspace:
    """Make the case's repository in the sample's sandbox, with an environment that runs the code in that repository."""
    folder = (await _run(case, _PRINT_A_FREE_FOLDER, ".")).strip()
    with scratch_folder() as scratch:
        await to_thread.run_sync(write_git_bundle, inputs, scratch / "repo", scratch / _GIT_BUNDLE)
        git_bundle = f"{folder}/{_GIT_BUNDLE}"
        await sandbox().write_file(git_bundle, (scratch / _GIT_BUNDLE).read_bytes())
        if not os.path.exists(git_bundle):  # so the sandbox is another machine, which can borrow nothing of this one
            container = await to_thread.run_sync(for_a_container, inputs, case.repo, scratch / "repo")
            await _run(case, setup_script(_GIT_BUNDLE, _commands_in_a_container(case, container.case)), folder)
            return Workspace(folder, f"{folder}/.venv/bin")

    await _run(case, setup_script(_GIT_BUNDLE, commands=()), folder)
    programs = await to_thread.run_sync(_set_up_on_this_machine, case, inputs, Path(folder))
    if shell := _confined_shell():
        await to_thread.run_sync(shell.open_for_case, case, answers, programs)
    return Workspace(folder, str(programs) if programs else None)


def _set_up_on_this_machine(case: Case, inputs: CaseInputs, root: Path) -> Path | None:
    """Run the case's `setup` as a trial does: unconfined, since it is the user's own and needs the network."""
    set_up_environment(inputs, root)
    runner = runner_of(case, root)
    toolchains = toolchains_of(runner.name)
    variables = {name: value for name, value in os.environ.items() if name not in outranked_variables(root)}
    program = toolchains.chosen_program(case.settings.python)
    if program and "/" in program:
        program = str(root / program)  # `setup` may have made it
    bench = Workbench(ObjectStore(root / ".git", root), root, program, variables=variables)
    search = ToolchainSearch(bench, runner.project_folder(root, case.tests[0].file, root), runner.name)
    return toolchains.own_programs(search, source=Path(case.repo).resolve() if os.path.isdir(case.repo) else None)


def _commands_in_a_container(given: Case, case: CaseInputs) -> list[str]:
    """List what the image of a Harbor task would run, but with the packages in the project's own folder."""
    if not case.packages:
        return case.setup
    packages = case.packages
    if not (given.packages or given.settings.python):  # so any version of the runner will do
        packages = [package.partition("==")[0] for package in packages]
    return [*commands_for_case_packages(packages), *case.setup]


async def _run(case: Case, script: str, folder: str) -> str:
    """Run a part of the setup in the sandbox, and give what it printed."""
    result = await sandbox().exec(["sh", "-c", script], cwd=folder, timeout=SETUP_SECONDS)
    if not result.success:
        why = result.stderr[-_ERROR_TAIL:].strip()
        raise api.CouldNotJudge(
            f"Case {case.id} cannot be set up in the sandbox ({why}). {_FOR_A_CONTAINER}", CANNOT_RUN
        )
    return result.stdout


def _confined_shell() -> ConfinedShell | None:
    """Give the sample's sandbox if it is spike's own, and None if the user chose another."""
    try:
        return sandbox().as_type(ConfinedShell)
    except TypeError:
        return None
