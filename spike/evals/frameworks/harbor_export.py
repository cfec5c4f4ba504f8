"""`spike suite export --harbor`: each case as a Harbor task, whose verifier is a copy of this spike."""

import shlex
import shutil
from collections.abc import Iterator
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

import tomlkit

import spike
from spike.evals.cases.from_bundle import environment_keys
from spike.evals.cases.writing import Candidate
from spike.evals.frameworks.common import folders_to_leave, instruction, setup_script, write_bundle
from spike.evals.frameworks.harbor_verifier import WORK
from spike.evals.results.folder import folder_name
from spike.evals.suites.suite import Case, Suite
from spike.evals.trials.inputs import CaseInputs, case_inputs, unpack
from spike.git.objects import ObjectStore
from spike.languages.runners import detect_runner, runner_named
from spike.languages.toolchains import ecosystem_of
from spike.model.errors import BadData, SpikeError, Usage, WriteFailed
from spike.model.task import file_of
from spike.model.text import parse_duration
from spike.room.workbench import Workbench
from spike.system.files import folder_appearing, scratch_folder
from spike.system.templates import TEMPLATES, render

# Each is Debian, whose own Python 3.11 runs spike, however old the project's is.
_IMAGES = {"node": "node:22-bookworm", "go": "golang:1-bookworm", "rust": "rust:1-bookworm"}
_PLAIN_IMAGE = "buildpack-deps:bookworm"
_VERIFIER_SECONDS = 3600.0
_OF_THIS_MACHINE = ("sandbox", "holdout")


def export(suite: Suite, folder: Path, unconfined: bool) -> Iterator[Candidate]:
    if taken := [path for case in suite.cases if (path := folder / folder_name(case.id)).exists()]:
        raise Usage(f"{taken[0]} exists, and spike overwrites nothing; delete it, or give --harbor a new folder.")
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


def _write_task(case: Case, task: Path, root: Path, unconfined: bool) -> None:
    inputs = case_inputs(case)
    for name in ("environment", "tests"):
        (task / name).mkdir()
    write_bundle(inputs, root, task / "tests/base.bundle")
    shutil.copy(task / "tests/base.bundle", task / "environment")
    image, inputs = _with_its_own_environment(inputs, case.repo, root)
    values = {"image": image, "work": WORK, "packages": shlex.join(inputs.packages)}
    config = {
        "schema_version": "1.4",
        "artifacts": [{"source": WORK, "exclude": folders_to_leave(inputs)}],
        "metadata": {"case": case.id, "spike_version": spike.__version__},
        "agent": {"timeout_sec": float(parse_duration(case.settings.time or "90m"))},
        "verifier": {"timeout_sec": _VERIFIER_SECONDS, "environment_mode": "separate"},
        "environment": {"workdir": WORK},
    }
    files = {
        "instruction.md": instruction(case),
        "task.toml": tomlkit.dumps(config),
        "environment/Dockerfile": render("harbor/agent.Dockerfile", **values),
        "environment/setup.sh": setup_script(inputs, "/setup/base.bundle"),
        "tests/Dockerfile": render("harbor/verifier.Dockerfile", **values),
        "tests/test.sh": render("harbor/test.sh", unconfined=unconfined),
        "tests/suite.toml": tomlkit.dumps({"cases": [_keys_for_the_verifier(inputs)]}),
    }
    if inputs.holdout:
        unpack(inputs.holdout, task / "tests/holdout")
    if inputs.solution:
        (task / "solution").mkdir()
        files["solution/solve.sh"] = render("harbor/solve.sh", **values)
        for name in ("solution", "tests"):
            (task / name / "solution.patch").write_bytes(inputs.solution)
    for name, content in files.items():
        (task / name).write_text(content, "utf-8", "replace")
        (task / name).chmod(0o755 if name.endswith(".sh") else 0o644)
    _copy_spike(task / "tests/spike-toolkit")


def _with_its_own_environment(case: CaseInputs, repo: str, root: Path) -> tuple[str, CaseInputs]:
    """An image, and the case with an interpreter of this machine turned into the packages that it has."""
    settings, test_file = case.settings, file_of(case.tests[0])
    if settings.expose or any(f"{repo}/" in command for command in case.setup):
        raise BadData("it borrows files of this machine; give it a `setup` that installs them, and no `expose`")
    runner = runner_named(settings.runner) if settings.runner else detect_runner(root, test_file, settings.command)
    if runner.ecosystem != "python":
        return _IMAGES.get(runner.ecosystem, _PLAIN_IMAGE), case
    host = settings.python if settings.python and (Path(settings.python).is_absolute() or not case.setup) else None
    # In the clone, so that a project which is installed from there is seen to be the project.
    bench = Workbench(ObjectStore(root / ".git", root), Path(repo) if host and Path(repo).is_dir() else root, host)
    folder = runner.project_folder(root, test_file, root)
    toolchain = ecosystem_of(bench, runner.name, folder).toolchain
    if not (case.setup or case.packages):
        # With no interpreter named, this machine's other packages are none of the case's.
        needed = {name: version for name, version in toolchain.packages.items() if host or name == runner.name}
        keys = environment_keys(folder, replace(toolchain, packages=needed))
        case = replace(case, setup=keys.get("setup", []), packages=keys.get("packages", []))
    image = f"python:{'.'.join(toolchain.version.split('.')[:2])}-bookworm"
    return image, replace(case, settings=replace(settings, python=None)) if host else case


def _keys_for_the_verifier(case: CaseInputs) -> dict[str, Any]:
    keys = {
        "id": case.id,
        "repo": "base.bundle",
        "test": case.tests,
        "hypothesis": case.hypothesis,
        "setup": case.setup,
        "guard": case.guarded,
        "holdout": case.holdout and f"holdout/{case.settings.holdout}",
        "solution": case.solution and "solution.patch",
    }
    settings = {key: value for key, value in case.settings.given().items() if key not in _OF_THIS_MACHINE}
    return {key: value for key, value in keys.items() if value} | settings


def _copy_spike(folder: Path) -> None:
    """As a project that pip can install, so that the task keeps the very judge that exported it."""
    unwanted = shutil.ignore_patterns("__pycache__", "_templates")
    shutil.copytree(Path(spike.__file__).parent, folder / "spike", ignore=unwanted)
    shutil.copytree(TEMPLATES, folder / "spike/_templates", ignore=unwanted)
    needed = [each for each in metadata.requires("spike-toolkit") or () if "extra ==" not in each]
    project = {
        "build-system": {"requires": ["hatchling"], "build-backend": "hatchling.build"},
        "project": {"name": "spike-toolkit", "version": spike.__version__, "dependencies": needed},
        "tool": {"hatch": {"build": {"only-include": ["spike"]}}},
    }
    (folder / "pyproject.toml").write_text(tomlkit.dumps(project))
