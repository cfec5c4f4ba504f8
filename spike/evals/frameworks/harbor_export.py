"""`spike suite export --harbor`: writing each case as a Harbor task, whose verifier is a copy of this spike.

Harbor is an eval framework, in which a task is a folder. Its `environment/` builds the agent's container, `tests/`
builds that of the verifier, which grades the work, and `solution/` is for Harbor's oracle agent, which applies it.
"""

import shlex
import shutil
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

import tomlkit

import spike
from spike.evals.cases.candidate import Candidate
from spike.evals.folder_names import folder_name
from spike.evals.frameworks.agent_setup import instruction, seconds_for, setup_script, write_git_bundle
from spike.evals.frameworks.harbor_environment import ContainerCase, for_a_container
from spike.evals.frameworks.harbor_verifier import WORK_FOLDER
from spike.evals.frameworks.judging import folders_to_exclude
from spike.evals.suites.case import Case, Table
from spike.evals.suites.suite import Suite
from spike.evals.trials.archives import unpack
from spike.evals.trials.case_repository import SETUP_SECONDS
from spike.evals.trials.inputs import CaseInputs, case_inputs
from spike.languages.conventions import bytecode_folders
from spike.model.errors import SpikeError, Usage, WriteFailed
from spike.system.scratch import folder_appearing, scratch_folder
from spike.system.templates import TEMPLATES, render

_GIT_BUNDLE = "base.bundle"
_SOLUTION_PATCH = "solution.patch"
_VERIFIER_SECONDS = 3600.0
_SETTINGS_OF_THIS_MACHINE = ("sandbox", "holdout", "challenger")


def export(suite: Suite, folder: Path, unconfined: bool) -> Iterator[Candidate]:
    """Write a task in `folder` for each case, and yield what became of the case. A task appears whole or not at all."""
    for case in suite.cases:
        task = folder / folder_name(case.id)
        if task.exists():
            raise Usage(f"{task} exists, and spike overwrites nothing; delete it, or give --harbor a new folder.")
    for case in suite.cases:
        try:
            with folder_appearing(folder.resolve() / folder_name(case.id)) as task, scratch_folder() as scratch:
                _write_task(case, task, scratch / "repo", unconfined)
        except WriteFailed:
            raise
        except SpikeError as error:
            yield Candidate(case.id, "passed over", str(error))
        else:
            yield Candidate(case.id, "added", "", case.id)


def write_agents_image(case: Case, folder: Path) -> Path:
    """Make the folder from which the container of a case's agent is built. Returns its Dockerfile."""
    inputs = case_inputs(case)
    with scratch_folder() as scratch:
        write_git_bundle(inputs, scratch / "repo", scratch / _GIT_BUNDLE)
        _write_agents_side(folder, for_a_container(inputs, case.repo, scratch / "repo"), scratch / _GIT_BUNDLE)
    return folder / "Dockerfile"


def _write_task(case: Case, task: Path, root: Path, unconfined: bool) -> None:
    """Fill the folder `task`. `root` is a free path, at which the case's repository is made."""
    inputs = case_inputs(case)
    git_bundle = root.with_name(_GIT_BUNDLE)
    write_git_bundle(inputs, root, git_bundle)
    container = for_a_container(inputs, case.repo, root)
    _write_text(task / "instruction.md", instruction(case))
    _write_text(task / "task.toml", tomlkit.dumps(_task_config(container.case)))
    _write_agents_side(task / "environment", container, git_bundle)
    _write_verifiers_side(task / "tests", container, git_bundle, unconfined)
    if inputs.solution:
        _write_solution(task / "solution", inputs.solution)


def _task_config(case: CaseInputs) -> Table:
    return {
        "schema_version": "1.4",
        "artifacts": [{"source": WORK_FOLDER, "exclude": folders_to_exclude(case)}],
        "metadata": {"case": case.id, "spike_version": spike.__version__},
        "agent": {"timeout_sec": seconds_for(case)},
        "verifier": {"timeout_sec": _VERIFIER_SECONDS, "environment_mode": "separate"},
        "environment": {"workdir": WORK_FOLDER, "build_timeout_sec": float(SETUP_SECONDS)},
    }


def _write_agents_side(folder: Path, container: ContainerCase, git_bundle: Path) -> None:
    folder.mkdir()
    shutil.copy(git_bundle, folder)
    _write_text(folder / "Dockerfile", _dockerfile("harbor/agent.Dockerfile", container))
    _write_text(folder / "setup.sh", setup_script(f"/setup/{_GIT_BUNDLE}", container.case.setup))


def _write_verifiers_side(folder: Path, container: ContainerCase, git_bundle: Path, unconfined: bool) -> None:
    """Write a suite of this one case, with its hidden tests and its solution, and the spike that judges it."""
    case = container.case
    folder.mkdir()
    shutil.copy(git_bundle, folder)
    _write_text(folder / "Dockerfile", _dockerfile("harbor/verifier.Dockerfile", container))
    _write_text(folder / "test.sh", render("harbor/test.sh", unconfined=unconfined))
    _write_text(folder / "suite.toml", tomlkit.dumps({"cases": [_keys_for_the_verifier(case)]}))
    if case.holdout:
        unpack(case.holdout, folder / "holdout")
    if case.counter_tests:
        unpack(case.counter_tests, folder / "counter-tests")
    if case.solution:
        (folder / _SOLUTION_PATCH).write_bytes(case.solution)
    _copy_spike(folder / "spike-toolkit")


def _write_solution(folder: Path, solution: bytes) -> None:
    folder.mkdir()
    (folder / _SOLUTION_PATCH).write_bytes(solution)
    _write_text(folder / "solve.sh", render("harbor/solve.sh", work=WORK_FOLDER))


def _dockerfile(template: str, container: ContainerCase) -> str:
    return render(template, image=container.image, work=WORK_FOLDER, packages=shlex.join(container.case.packages))


def _keys_for_the_verifier(case: CaseInputs) -> Table:
    """Write the case's table, with the paths that its files have in the verifier's container."""
    keys = {
        "id": case.id,
        "repo": _GIT_BUNDLE,
        "test": case.tests,
        "hypothesis": case.hypothesis,
        "setup": case.setup,
        "guard": case.guard_in_effect,
        "holdout": f"holdout/{case.settings.holdout}" if case.holdout else None,
        "counter-tests": "counter-tests" if case.counter_tests else None,
        "solution": _SOLUTION_PATCH if case.solution else None,
    }
    settings = {key: value for key, value in case.settings.given().items() if key not in _SETTINGS_OF_THIS_MACHINE}
    return {key: value for key, value in keys.items() if value} | settings


def _copy_spike(folder: Path) -> None:
    """Copy this spike as a project that pip can install, so that the task keeps the very judge that exported it."""
    unwanted = shutil.ignore_patterns(*bytecode_folders(), "_templates")
    shutil.copytree(Path(spike.__file__).parent, folder / "spike", ignore=unwanted)
    shutil.copytree(TEMPLATES, folder / "spike/_templates", ignore=unwanted)
    requirements = metadata.requires("spike-toolkit") or []
    dependencies = [requirement for requirement in requirements if "extra ==" not in requirement]
    project = {
        "build-system": {"requires": ["hatchling"], "build-backend": "hatchling.build"},
        "project": {"name": "spike-toolkit", "version": spike.__version__, "dependencies": dependencies},
        "tool": {"hatch": {"build": {"only-include": ["spike"]}}},
    }
    (folder / "pyproject.toml").write_text(tomlkit.dumps(project))


def _write_text(path: Path, text: str) -> None:
    """Write a text file, which is executable if it is a shell script."""
    path.write_text(text, "utf-8", "replace")
    path.chmod(0o755 if path.suffix == ".sh" else 0o644)
