"""The scorer `spike/verdict` and the task `spike/suite`, which Inspect loads as an entry point.

Inspect is an eval framework. Each of its samples is here one case: a repository, and failing tests to make pass. The
answers are what the model must not see, such as a case's solution and its hidden tests.
"""

import atexit
import os
import weakref
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from anyio import to_thread
from inspect_ai import Task, task
from inspect_ai.agent import react
from inspect_ai.dataset import Sample
from inspect_ai.scorer import CORRECT, INCORRECT, Score, Scorer, Target, accuracy, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import bash
from inspect_ai.util import concurrency, sandbox, subprocess

from spike import api
from spike.evals.folder_names import folder_name
from spike.evals.frameworks import inspect_sandbox
from spike.evals.frameworks.agent_setup import instruction, setup_script, write_git_bundle
from spike.evals.frameworks.judging import explanation, folders_to_exclude, judge_work
from spike.evals.suites.answers import answers_of_case, answers_of_suite
from spike.evals.suites.case import Case, read_case
from spike.evals.suites.suite import Suite, read_suite
from spike.evals.trials.case_repository import SETUP_SECONDS
from spike.evals.trials.inputs import CaseInputs, case_inputs
from spike.evals.trials.places import drop_cache
from spike.evals.trials.trial import new_run_id
from spike.model.errors import CANNOT_RUN
from spike.model.frozen import frozen
from spike.system.scratch import scratch_folder

# Inspect puts `spike/` before a name by itself if the package lies in site-packages. It does not for an editable
# install, since the package `spike` is not named as its distribution is.
_PREFIX = "" if "-packages" in __file__ else "spike/"
_GIT_BUNDLE = ".spike-base.bundle"
_COMMAND_SECONDS = 300
_ERROR_TAIL = 1000  # how many of the last characters of stderr an error quotes
_TAR_SAW_A_CHANGE = 1  # tar's exit code when a file changed while it was read

# What each running sample's setup has read, by the sample's uuid, so that its scorer need not clone the case again.
# It holds the answers, so it stays out of the sample's own store, which Inspect logs.
_inputs_by_sample: dict[str, CaseInputs] = {}


@frozen
class _SampleCase:
    """A sample's case, and where the answers to it lie."""

    case: Case
    answers: tuple[Path, ...]


@scorer(metrics=[accuracy(), stderr()], name=f"{_PREFIX}verdict")
def verdict(folder: str = ".", out: str = "spike-evidence", no_sandbox: bool = False, **keys: Any) -> Scorer:
    """Judge the files in `folder` of the sandbox, on this host. Each bundle is kept under `out`.

    `keys` are those of a suite's case, such as `repo`, `base` and `test`. A sample may add its own, as the table
    `spike` of its metadata. The judged code runs confined, unless `no_sandbox` is given.
    """
    run_id = new_run_id()
    out_folder = Path(out).resolve()
    atexit.register(drop_cache, run_id)

    async def score(state: TaskState, target: Target) -> Score:
        sample = _case_of(keys | state.metadata.get("spike", {}))
        inputs = _inputs_by_sample.pop(state.uuid, None)
        if inputs is None:
            inputs = await to_thread.run_sync(case_inputs, sample.case)
        files = await _archive_from_the_sandbox(folder, inputs)
        evidence = out_folder / f"{folder_name(str(state.sample_id))}-{state.epoch}-{os.urandom(4).hex()}"
        answers = (*sample.answers, out_folder)
        async with concurrency("spike", os.cpu_count() or 1):
            judged = await to_thread.run_sync(judge_work, run_id, inputs, files, evidence, answers, no_sandbox)
        return _score_of(judged)

    return score


@task(name=f"{_PREFIX}suite")
def suite(
    suite: str, case: str | list[str] | None = None, out: str = "spike-evidence", no_sandbox: bool = False
) -> Task:
    """Make a sample of each case of a suite file. `case` keeps only those that match these globs.

    The model's commands and its code run confined, unless `no_sandbox` is given.
    """
    path = Path(suite).resolve()
    globs = [case] if isinstance(case, str) else case
    chosen = read_suite(path).only(globs or [])
    return Task(
        [_sample_of(chosen_case, path) for chosen_case in chosen.cases],
        setup=_repository(),
        solver=react(tools=[bash(timeout=_COMMAND_SECONDS)]),
        scorer=verdict(out=out, no_sandbox=no_sandbox),
        sandbox="local" if no_sandbox else inspect_sandbox.NAME,
        epochs=chosen.trials,
    )


@solver(name=f"{_PREFIX}repository")
def _repository() -> Solver:
    """Make the case's repository in the sample's sandbox, before the model begins."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        sample = _case_of(state.metadata["spike"])
        inputs = await to_thread.run_sync(case_inputs, sample.case)
        _inputs_by_sample[state.uuid] = inputs
        weakref.finalize(state, _inputs_by_sample.pop, state.uuid, None)  # for a sample that is never scored
        await sandbox().write_file(_GIT_BUNDLE, await to_thread.run_sync(_git_bundle_of, inputs))
        await _run_setup(sample)
        return state

    return solve


def _sample_of(case: Case, suite_path: Path) -> Sample:
    metadata = {"spike": {"suite": str(suite_path), "case": case.id}}
    return Sample(instruction(case, case.settings.python), id=case.id, metadata=metadata)


def _score_of(judged: api.Verdict) -> Score:
    return Score(
        value=CORRECT if judged.ships else INCORRECT,
        answer=judged.verdict,
        explanation=explanation(judged),
        metadata={"reasons": judged.reasons, "warnings": judged.warnings, "evidence": judged.evidence},
    )


def _case_of(keys: dict[str, Any]) -> _SampleCase:
    """Read the case that the keys give. They are either a `suite` and a `case` in it, or the case's own keys."""
    if "case" in keys:
        path = Path(keys["suite"]).resolve()
        whole_suite = _suite_at(path, path.stat().st_mtime_ns)
        return _SampleCase(whole_suite.only([keys["case"]]).cases[0], answers_of_suite(whole_suite))
    table = {key: os.fspath(value) if isinstance(value, os.PathLike) else value for key, value in keys.items()}
    # Paths start from the current folder, and errors name the arguments in place of a suite file.
    case = read_case({"id": "sample", "test": "any"} | table, {}, Path.cwd() / "the scorer's arguments", number=1)
    if "test" not in keys:
        case = replace(case, tests=[])  # it takes the tests that the agent brings
    return _SampleCase(case, answers_of_case(case))


@lru_cache(maxsize=4)
def _suite_at(path: Path, modified: int) -> Suite:
    """Read a suite once for all its samples, and again when its time of modification changes."""
    return read_suite(path)


def _git_bundle_of(case: CaseInputs) -> bytes:
    with scratch_folder() as scratch:
        write_git_bundle(case, scratch / "repo", scratch / _GIT_BUNDLE)
        return (scratch / _GIT_BUNDLE).read_bytes()


async def _run_setup(sample: _SampleCase) -> None:
    """Unpack the git bundle in the sandbox, and run the case's `setup`."""
    command = ["sh", "-c", setup_script(sample.case, _GIT_BUNDLE)]
    shell = _confined_shell()
    if shell:
        # It runs unconfined, since the setup is the user's own, and needs the network.
        result = await subprocess(command, cwd=shell.root, timeout=SETUP_SECONDS)
    else:
        result = await sandbox().exec(command, timeout=SETUP_SECONDS)
    if not result.success:
        why = result.stderr[-_ERROR_TAIL:]
        raise api.CouldNotJudge(f"Case {sample.case.id} cannot be set up in the sandbox: {why}", CANNOT_RUN)
    if shell:
        await to_thread.run_sync(shell.open_for_case, sample.case, sample.answers)


def _confined_shell() -> inspect_sandbox.ConfinedShell | None:
    """Give the sample's sandbox if it is spike's own, and None if the user chose another."""
    try:
        return sandbox().as_type(inspect_sandbox.ConfinedShell)
    except TypeError:
        return None


async def _archive_from_the_sandbox(folder: str, case: CaseInputs) -> bytes:
    """Pack the agent's files. Nothing here trusts the sandbox: whatever comes out of it is what gets judged."""
    temp_folder = (await sandbox().exec(["sh", "-c", 'printf %s "${TMPDIR:-/tmp}"'])).stdout
    archive = f"{temp_folder}/spike-{os.urandom(8).hex()}.tar.gz"
    excludes = [f"--exclude={name}" for name in folders_to_exclude(case)]
    try:
        result = await sandbox().exec(["tar", "-czf", archive, *excludes, "-C", folder, "."], timeout=_COMMAND_SECONDS)
        if result.returncode > _TAR_SAW_A_CHANGE:
            raise api.CouldNotJudge(f"The sandbox's files cannot be read: {result.stderr[-_ERROR_TAIL:]}", CANNOT_RUN)
        return await sandbox().read_file(archive, text=False)
    finally:
        await sandbox().exec(["rm", "-f", archive])
