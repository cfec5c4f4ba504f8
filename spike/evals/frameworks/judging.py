"""Judging the files that an agent in another framework has left."""

import shutil
from dataclasses import replace
from pathlib import Path

from spike import api
from spike.evals.trials.archives import names_in, unpack
from spike.evals.trials.inputs import NO_AGENT, AgentInputs, CaseInputs
from spike.evals.trials.trial import EVIDENCE_FOLDER, Trial, TrialOutput, run_trial
from spike.judge.wording import findings, in_a_sentence
from spike.languages.conventions import bulky_caches, environment_folders
from spike.model.errors import CANNOT_RUN
from spike.model.frozen import frozen
from spike.system.scratch import scratch_folder


def folders_to_exclude(case: CaseInputs) -> list[str]:
    """Name the folders to exclude when the agent's files are copied out of its sandbox.

    They hold its history, environment and caches, and none of its work. A name that the case's own files use is kept.
    """
    names_in_the_base: set[str] = set()
    for path in names_in(case.tree):
        names_in_the_base.update(path.split("/"))
    return [name for name in (".git", *environment_folders(), *bulky_caches()) if name not in names_in_the_base]


@frozen
class JudgedWork:
    """What came of an agent's files: a verdict, or a failure with none if they could not even be judged."""

    explanation: str
    verdict: api.Verdict | None = None

    @property
    def ships(self) -> bool:
        """Whether the work earns its score."""
        return self.verdict is not None and self.verdict.ships


@frozen
class WorkJudge:
    """Judges work on one case, in a sandbox that hides the paths in `answers` unless it is `unconfined`."""

    run_id: str
    case: CaseInputs
    answers: tuple[Path, ...]
    unconfined: bool

    def judge(self, files: bytes, out: Path) -> JudgedWork:
        """Judge an archive of the agent's folder, and write any evidence to the new folder `out`."""
        output = self._run(replace(NO_AGENT, files=files))
        if output.bundle is None:
            return self.blame_the_work(output.error or "The trial gave no verdict.")
        with scratch_folder() as scratch:
            unpack(output.bundle, scratch)
            shutil.copytree(scratch / EVIDENCE_FOLDER, out)
        verdict = api.load_verdict(out)
        return JudgedWork(_explanation(verdict), verdict)

    def blame_the_work(self, why: str) -> JudgedWork:
        """Fail work that got no verdict. Raises CouldNotJudge if the untouched case gets none either."""
        control = self._run(replace(NO_AGENT, patch=b""))
        if control.bundle is None:
            raise api.CouldNotJudge(control.error or why, CANNOT_RUN, control.excerpt)
        return JudgedWork(f"What the agent left cannot be judged, although the case itself can: {why}")

    def _run(self, work: AgentInputs) -> TrialOutput:
        return run_trial(Trial(self.run_id, self.case, work, answers=self.answers, unconfined=self.unconfined))


def _explanation(verdict: api.Verdict) -> str:
    """Put a verdict in a sentence, followed by a line for each finding."""
    lines = [in_a_sentence(verdict)]
    for row in findings(verdict):
        lines.append(f"{row.status}: {row.id}: {row.detail}")
    return "\n".join(lines)
