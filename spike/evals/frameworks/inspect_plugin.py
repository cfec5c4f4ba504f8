"""The scorer `spike/verdict` and the task `spike/suite`, which Inspect loads as an entry point."""

import atexit
import os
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

from spike.api import CouldNotJudge
from spike.evals.frameworks import inspect_sandbox
from spike.evals.frameworks.common import (
    explanation,
    folders_to_leave,
    instruction,
    judge_work,
    setup_script,
    write_bundle,
)
from spike.evals.results.folder import folder_name
from spike.evals.suites.answers import answers_of_case, answers_of_suite
from spike.evals.suites.suite import Case, Suite, case_from, read_suite
from spike.evals.trials.inputs import CaseInputs, case_inputs
from spike.evals.trials.places import drop_cache
from spike.model.errors import CANNOT_RUN
from spike.system.files import scratch_folder

# Inspect adds the package's name only if it is installed outright, or is named as its distribution is.
_PREFIX = "" if "-packages" in __file__ else "spike/"
_BUNDLE = ".spike-base.bundle"
_COMMAND_SECONDS = 300
_SETUP_SECONDS = 3600


@scorer(metrics=[accuracy(), stderr()], name=f"{_PREFIX}verdict")
def verdict(folder: str = ".", out: str = "spike-evidence", no_sandbox: bool = False, **keys: Any) -> Scorer:
    """Judges the files in `folder` of the sandbox, on this host. Each bundle is kept under `out`.

    `keys` are those of a suite's case, such as `repo`, `base` and `test`. A sample may add its own, as the table
    `spike` of its metadata. The judged code runs confined, unless `no_sandbox` is given.
    """
    run_id, kept = os.urandom(8).hex(), Path(out).resolve()
    atexit.register(drop_cache, run_id)

    async def score(state: TaskState, target: Target) -> Score:
        case, hidden = _case_of(keys | state.metadata.get("spike", {}))
        inputs = await to_thread.run_sync(case_inputs, case)
        files = await _files_left(folder, inputs)
        evidence = kept / f"{folder_name(str(state.sample_id))}-{state.epoch}-{os.urandom(4).hex()}"
        async with concurrency("spike", os.cpu_count() or 1):
            found = await to_thread.run_sync(judge_work, run_id, inputs, files, evidence, (*hidden, kept), no_sandbox)
        details = {"reasons": found.reasons, "warnings": found.warnings, "evidence": found.evidence}
        value = CORRECT if found.ships else INCORRECT
        return Score(value=value, answer=found.verdict, explanation=explanation(found), metadata=details)

    return score


@task(name=f"{_PREFIX}suite")
def suite(
    suite: str, case: str | list[str] | None = None, out: str = "spike-evidence", no_sandbox: bool = False
) -> Task:
    """Each case of a suite file as a sample. `case` keeps only those that match these globs.

    The model's commands and its code run confined, unless `no_sandbox` is given.
    """
    path = Path(suite).resolve()
    read = read_suite(path).only([case] if isinstance(case, str) else case or [])
    samples = [
        Sample(
            instruction(each, each.settings.python),
            id=each.id,
            metadata={"spike": {"suite": str(path), "case": each.id}},
        )
        for each in read.cases
    ]
    agent = react(tools=[bash(timeout=_COMMAND_SECONDS)])
    return Task(
        samples,
        setup=_repository(),
        solver=agent,
        scorer=verdict(out=out, no_sandbox=no_sandbox),
        sandbox="local" if no_sandbox else inspect_sandbox.NAME,
        epochs=read.trials,
    )


@solver(name=f"{_PREFIX}repository")
def _repository() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        case, answers = _case_of(state.metadata["spike"])
        await sandbox().write_file(_BUNDLE, await to_thread.run_sync(_bundle_of, case))
        script = ["sh", "-c", setup_script(case, _BUNDLE)]
        if shell := _confined_shell():
            # The setup is the user's own, and needs the network.
            ended = await subprocess(script, cwd=shell.root, timeout=_SETUP_SECONDS)
        else:
            ended = await sandbox().exec(script, timeout=_SETUP_SECONDS)
        if not ended.success:
            raise CouldNotJudge(f"Case {case.id} cannot be set up in the sandbox: {ended.stderr[-1000:]}", CANNOT_RUN)
        if shell:
            await to_thread.run_sync(shell.admit, case, answers)
        return state

    return solve


def _confined_shell() -> inspect_sandbox.ConfinedShell | None:
    try:
        return sandbox().as_type(inspect_sandbox.ConfinedShell)
    except TypeError:
        return None


def _bundle_of(case: Case) -> bytes:
    with scratch_folder() as scratch:
        write_bundle(case_inputs(case), scratch / "repo", scratch / _BUNDLE)
        return (scratch / _BUNDLE).read_bytes()


@lru_cache(maxsize=4)
def _suite_at(path: Path, modified: int) -> Suite:
    return read_suite(path)


def _case_of(keys: dict[str, Any]) -> tuple[Case, tuple[Path, ...]]:
    """Read the case that the keys give, and list where its answers lie."""
    if "case" in keys:
        read = _suite_at(path := Path(keys["suite"]).resolve(), path.stat().st_mtime_ns)
        return read.only([keys["case"]]).cases[0], answers_of_suite(read)
    plain = {key: os.fspath(value) if isinstance(value, os.PathLike) else value for key, value in keys.items()}
    case = case_from({"id": "sample", "test": "any"} | plain, {}, Path.cwd() / "the scorer's arguments", 1)
    return case if "test" in keys else replace(case, tests=[]), answers_of_case(case)


async def _files_left(folder: str, case: CaseInputs) -> bytes:
    """Nothing here trusts the sandbox: whatever comes out of it is what gets judged."""
    temporary = (await sandbox().exec(["sh", "-c", 'printf %s "${TMPDIR:-/tmp}"'])).stdout
    archive = f"{temporary}/spike-{os.urandom(8).hex()}.tar.gz"
    excluded = [f"--exclude={name}" for name in folders_to_leave(case)]
    try:
        ended = await sandbox().exec(["tar", "-czf", archive, *excluded, "-C", folder, "."], timeout=_COMMAND_SECONDS)
        if ended.returncode > 1:  # 1: a file changed while it was read
            raise CouldNotJudge(f"The sandbox's files cannot be read: {ended.stderr[-1000:]}", CANNOT_RUN)
        return await sandbox().read_file(archive, text=False)
    finally:
        await sandbox().exec(["rm", "-f", archive])
