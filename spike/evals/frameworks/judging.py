"""Judging the files that an agent in another framework has left."""

import shutil
from dataclasses import replace
from pathlib import Path

from spike import api
from spike.evals.trials.archives import names_in, unpack
from spike.evals.trials.inputs import NO_AGENT, CaseInputs
from spike.evals.trials.trial import EVIDENCE_FOLDER, Trial, run_trial
from spike.judge.wording import findings, in_a_sentence
from spike.languages.conventions import bulky_caches, environment_folders
from spike.model.errors import CANNOT_RUN
from spike.system.scratch import scratch_folder


def folders_to_exclude(case: CaseInputs) -> list[str]:
    """Name the folders to exclude when the agent's files are copied out of its sandbox.

    They hold its history, environment and caches, and none of its work. A name that the case's own files use is kept.
    """
    names_in_the_base: set[str] = set()
    for path in names_in(case.tree):
        names_in_the_base.update(path.split("/"))
    return [name for name in (".git", *environment_folders(), *bulky_caches()) if name not in names_in_the_base]


def judge_work(
    run_id: str, case: CaseInputs, files: bytes, out: Path, answers: tuple[Path, ...], unconfined: bool
) -> api.Verdict:
    """Judge `files`, an archive of the agent's folder, and write the evidence to the new folder `out`.

    The judged code runs in a sandbox, which hides the paths in `answers`, unless `unconfined` is set.
    """
    output = run_trial(Trial(run_id, case, replace(NO_AGENT, files=files), answers=answers, unconfined=unconfined))
    if output.bundle is None:
        raise api.CouldNotJudge(output.error or "The trial gave no verdict.", CANNOT_RUN, output.excerpt)
    with scratch_folder() as scratch:
        unpack(output.bundle, scratch)
        shutil.copytree(scratch / EVIDENCE_FOLDER, out)
    return api.load_verdict(out)


def explanation(verdict: api.Verdict) -> str:
    """Put a verdict in a sentence, followed by a line for each finding."""
    lines = [in_a_sentence(verdict)]
    for row in findings(verdict):
        lines.append(f"{row.status}: {row.id}: {row.detail}")
    return "\n".join(lines)
