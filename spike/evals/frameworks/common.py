"""What each framework needs of a case: the agent's instruction and repository, and a verdict on what it leaves."""

import io
import shlex
import shutil
import tarfile
from dataclasses import replace
from pathlib import Path

from spike import api
from spike.evals.suites.suite import Case, CaseSpec
from spike.evals.trials.inputs import NO_AGENT, CaseInputs, unpack
from spike.evals.trials.trial import Trial, run_trial
from spike.evals.trials.workspace import prepare_case
from spike.git.repository import Repository
from spike.judge.wording import findings, in_a_sentence
from spike.model.errors import CANNOT_RUN
from spike.system.files import scratch_folder
from spike.system.templates import render

_NOT_THE_WORK = (".git", ".venv", "venv", "node_modules", "target", "__pycache__", ".tox")


def instruction(case: Case, python: str | None = None) -> str:
    return render("prompts/task.md", case=case, python=python)


def write_bundle(case: CaseInputs, root: Path, bundle: Path) -> None:
    """The base with its failing tests, as files in `root` and as a git bundle that holds no other commit's files."""
    prepare_case(replace(case, setup=[], packages=[]), root)
    Repository(root).git("bundle", "create", "-q", str(bundle), "HEAD", "main", "--tags")


def setup_script(case: CaseSpec, bundle: str) -> str:
    """Makes the agent's repository in the current folder, and deletes the bundle."""
    lines = [
        "set -e",
        "git init -q",
        f"git fetch -q --tags {bundle} main",
        f"rm {bundle}",
        "git reset -q --hard FETCH_HEAD",
    ]
    return "\n".join([*lines, *(f"sh -c {shlex.quote(command)}" for command in case.setup), ""])


def folders_to_leave(case: CaseInputs) -> list[str]:
    """Names of folders that need not leave the agent's sandbox, since nothing of the base is called so."""
    with tarfile.open(fileobj=io.BytesIO(case.tree)) as tree:
        taken = {part for name in tree.getnames() for part in name.split("/")}
    return [name for name in _NOT_THE_WORK if name not in taken]


def judge_work(
    run_id: str, case: CaseInputs, files: bytes, out: Path, hidden: tuple[Path, ...], unconfined: bool
) -> api.Verdict:
    """Judge `files`, an archive of the agent's folder, and write the bundle to `out`."""
    output = run_trial(Trial(run_id, case, replace(NO_AGENT, files=files), hidden, unconfined))
    if output.bundle is None:
        raise api.CouldNotJudge(output.error or "The trial gave no verdict.", CANNOT_RUN, output.excerpt)
    with scratch_folder() as scratch:
        unpack(output.bundle, scratch)
        shutil.copytree(scratch / "evidence", out)
    return api.load_verdict(out)


def explanation(verdict: api.Verdict) -> str:
    found = (f"{row.status}: {row.id}: {row.detail}" for row in findings(verdict))
    return "\n".join([in_a_sentence(verdict), *found])
