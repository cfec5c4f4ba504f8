"""The scorer `spike/verdict` and the task `spike/suite`, which Inspect loads as an entry point.

Inspect is an eval framework. Each of its samples is here one case: a repository, and failing tests to make pass. The
answers are what the model must not see, such as a case's solution and its hidden tests.
"""

import atexit
import os
import weakref
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from anyio import sleep, to_thread
from inspect_ai import Task, task
from inspect_ai.agent import react
from inspect_ai.dataset import Sample
from inspect_ai.log import transcript
from inspect_ai.scorer import CORRECT, INCORRECT, Score, Scorer, Target, accuracy, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import Tool, bash, tool
from inspect_ai.util import LimitExceededError, SandboxEnvironmentSpec, background, concurrency, store

from spike.evals.folder_names import folder_name
from spike.evals.frameworks import inspect_sandbox
from spike.evals.frameworks.agent_setup import instruction, seconds_for
from spike.evals.frameworks.harbor_export import write_agents_image
from spike.evals.frameworks.inspect_files import Unreadable, archive_of, require_own_folder
from spike.evals.frameworks.inspect_workspace import IN_THE_IMAGE, Workspace, set_up_workspace
from spike.evals.frameworks.judging import JudgedWork, WorkJudge
from spike.evals.suites.answers import answers_of_case, answers_of_suite
from spike.evals.suites.case import Case, read_case
from spike.evals.suites.suite import Suite, read_suite
from spike.evals.trials.inputs import CaseInputs, case_inputs
from spike.evals.trials.places import cache_folder, drop_cache
from spike.evals.trials.trial import new_run_id
from spike.model.frozen import frozen

# Inspect puts `spike/` before a name by itself if the package lies in site-packages. It does not for an editable
# install, since the package `spike` is not named as its distribution is.
_PREFIX = "" if "-packages" in __file__ else "spike/"
_COMMAND_SECONDS = 300
# The keys under which a sample's store has its workspace.
_FOLDER = "spike:folder"
_PROGRAMS = "spike:programs"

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

    async def score(state: TaskState, target: Target) -> Score | None:
        has_failed = any(event.event == "error" for event in transcript().events)
        its_keys = keys | state.metadata.get("spike", {})
        inputs = _inputs_by_sample.pop(state.uuid, None)
        if has_failed and inputs is None and "case" in its_keys:
            return None  # it was never set up
        sample = _case_of(its_keys)
        if inputs is None:
            await require_own_folder(folder)
            inputs = await to_thread.run_sync(case_inputs, sample.case)
        judge = WorkJudge(run_id, inputs, (*sample.answers, out_folder), unconfined=no_sandbox)
        evidence = out_folder / f"{folder_name(str(state.sample_id))}-{state.epoch}-{os.urandom(4).hex()}"
        judged = await _judge(judge, state.store.get(_FOLDER, folder), evidence)
        is_an_outage = has_failed and judged.verdict is not None and "empty-diff" in judged.verdict.reasons
        return None if is_an_outage else _score_of(judged)

    return score


@task(name=f"{_PREFIX}suite")
def suite(
    suite: str,
    case: str | list[str] | None = None,
    out: str = "spike-evidence",
    no_sandbox: bool = False,
    docker: bool = False,
) -> Task:
    """Make a sample of each case of a suite file. `case` keeps only those that match these globs.

    The model's commands and its code run confined, unless `no_sandbox` is given. With `docker`, its commands run in an
    image that is built for each case.
    """
    path = Path(suite).resolve()
    globs = [case] if isinstance(case, str) else case
    chosen = read_suite(path).only(globs or [])
    samples = [_sample_of(chosen_case, path) for chosen_case in chosen.cases]
    sandbox = "local" if no_sandbox else inspect_sandbox.NAME
    return Task(
        _with_images(samples, chosen.cases) if docker else samples,
        setup=_repository(is_in_the_image=docker),
        solver=react(tools=[_bash()]),
        scorer=verdict(out=out, no_sandbox=no_sandbox),
        sandbox=None if docker else sandbox,
        epochs=chosen.trials,
        # An agent that did work and then failed is judged all the same, so that crashing earns nothing.
        score_on_error=True,
        fail_on_error=False,
    )


@solver(name=f"{_PREFIX}repository")
def _repository(is_in_the_image: bool = False) -> Solver:
    """Give the sample its workspace, tell the model of it, and start the case's clock."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        sample = _case_of(state.metadata["spike"])
        inputs = await to_thread.run_sync(case_inputs, sample.case)
        workspace = IN_THE_IMAGE if is_in_the_image else await set_up_workspace(sample.case, inputs, sample.answers)
        await archive_of(workspace.folder, inputs)  # if this fails later, that is the agent's doing
        _inputs_by_sample[state.uuid] = inputs
        weakref.finalize(state, _inputs_by_sample.pop, state.uuid, None)  # for a sample that is never scored
        state.store.set(_FOLDER, workspace.folder)
        state.store.set(_PROGRAMS, workspace.programs)
        state.user_prompt.text += f"\nThe project is in {workspace.folder}."
        if workspace.programs:
            state.user_prompt.text += f" Put {workspace.programs} first on PATH, if it is not there."
        background(_end_the_sample_after, seconds_for(sample.case))
        return state

    return solve


@tool(name="bash")
def _bash() -> Tool:
    """Inspect's own tool, but in the sample's workspace."""
    run = bash(timeout=_COMMAND_SECONDS)

    async def execute(command: str) -> Any:
        """Run a bash command in the project's folder.

        Args:
            command: The command to run.
        """
        return await run(Workspace(store().get(_FOLDER), store().get(_PROGRAMS)).command(command))

    return execute


async def _end_the_sample_after(seconds: float) -> None:
    """Stop the agent, whichever solver it is. A task's `time_limit` is one for all cases, and counts their setup."""
    await sleep(seconds)
    raise LimitExceededError("time", value=seconds, limit=seconds)


async def _judge(judge: WorkJudge, folder: str, evidence: Path) -> JudgedWork:
    try:
        files = await archive_of(folder, judge.case)
    except Unreadable as error:
        judging = partial(judge.blame_the_work, f"{folder} cannot be read ({error}).")
    else:
        judging = partial(judge.judge, files, evidence)
    async with concurrency("spike", os.cpu_count() or 1):
        return await to_thread.run_sync(judging)


def _sample_of(case: Case, suite_path: Path) -> Sample:
    metadata = {"spike": {"suite": str(suite_path), "case": case.id}}
    return Sample(instruction(case), id=case.id, metadata=metadata)


def _with_images(samples: list[Sample], cases: list[Case]) -> list[Sample]:
    """Give each sample the Dockerfile that its case has as a Harbor task."""
    run_id = new_run_id()
    atexit.register(drop_cache, run_id)
    images = cache_folder(run_id)
    images.mkdir(mode=0o700, parents=True)
    for sample, case in zip(samples, cases, strict=True):
        sample.sandbox = SandboxEnvironmentSpec("docker", str(write_agents_image(case, images / folder_name(case.id))))
    return samples


def _score_of(judged: JudgedWork) -> Score:
    verdict = judged.verdict
    return Score(
        value=CORRECT if judged.ships else INCORRECT,
        answer="ship" if judged.ships else "kill",
        explanation=judged.explanation,
        metadata={
            "reasons": verdict.reasons if verdict else ["trial-damaged"],
            "warnings": verdict.warnings if verdict else [],
            "evidence": verdict.evidence if verdict else None,
        },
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
