"""The process in which a trial happens. Its folder holds what it is given, and gets what it gives back."""

import os
import pickle
import sys
from dataclasses import replace
from pathlib import Path

from spike.evals.trials.confined_tests import Hindered
from spike.evals.trials.inputs import script_name, unpack
from spike.evals.trials.installed_copies import replace_installed_copies
from spike.evals.trials.predictions import judge_files, judge_patch
from spike.evals.trials.trial import Trial, TrialOutput
from spike.evals.trials.workspace import EnvironmentWatch, Workspace
from spike.evidence.bundle.delivery import Delivery
from spike.evidence.bundle.reading import AgentRecord
from spike.model.errors import CannotRun, SpikeError
from spike.model.serialization import encode
from spike.room.workbench import Withheld
from spike.session.run import RunListener, RunRequest, run
from spike.session.start import Started, StartRequest
from spike.session.verdict import VerdictInputs
from spike.system.files import first_failure, remove_tree


class _TrialListener(RunListener):
    """`began` is a file that exists once the agent may have acted."""

    def __init__(self, trial: Trial, workspace: Workspace, holdout: Path, began: Path) -> None:
        self._trial, self._workspace, self._holdout, self._began = trial, workspace, holdout, began

    def started(self, started: Started) -> None:
        remove_tree(self._holdout)  # it is in memory now
        self._watch = None if started.bench.sandbox else EnvironmentWatch(started, self._workspace)
        self._began.touch()

    def ended(self, agent: AgentRecord, last_words: str, inputs: VerdictInputs) -> VerdictInputs:
        self._began.write_bytes(inputs.files["transcript.txt"])
        if self._trial.damage:
            damage = (
                f"the agent's trial gave no verdict, so a fresh one was judged without its work: {self._trial.damage}"
            )
            return replace(inputs, damage=[damage], files={"transcript.txt": self._trial.transcript})
        try:
            damage_done, put_back = self._watch.settle() if self._watch else ([], [])
        except CannotRun:
            self._began.unlink()  # it is not known to be this agent's doing
            raise
        case = self._trial.case
        return replace(inputs, damage=damage_done, put_back=put_back, reference=case.solution, guard=case.guarded)


def _work(scratch: Path, cache: Path, began: Path) -> TrialOutput:
    trial: Trial = pickle.loads((scratch / "trial.pickle").read_bytes())
    (scratch / "trial.pickle").unlink()
    # Alone in its folder, since a room is lent the neighbours that a project names.
    case, root, settings = trial.case, scratch / "work/repo", trial.case.settings
    workspace = Workspace(case, cache, root)
    workspace.make(trial.agent.overlay)
    if any((root / name / "bin/python").exists() for name in (".venv", "venv")):
        os.environ.pop("VIRTUAL_ENV", None)  # the one that `setup` made is the project's
    if case.holdout and settings.holdout:
        unpack(case.holdout, scratch / "holdout")
        settings = replace(settings, holdout=str(scratch / "holdout" / settings.holdout))
    is_guarded = not trial.unconfined
    hidden = (*trial.hidden, cache.parent)
    if is_guarded:
        hidden += replace_installed_copies(root, case.tests, settings, trial.hidden)
    withheld = Withheld(
        hidden,
        secrets=True,
        hides=is_guarded,
        confines=is_guarded and trial.agent.is_finished_work,
    )
    request = StartRequest(case.tests, case.hypothesis, settings, withheld)
    try:
        if trial.agent.patch is not None:
            return judge_patch(trial.agent.patch, workspace, request, scratch / "evidence", began.touch)
        if trial.agent.files is not None:
            return judge_files(trial.agent.files, workspace, request, scratch / "evidence", began.touch)
    except Hindered:
        began.unlink(missing_ok=True)  # it is not this work's doing
        raise
    sent = unpack(trial.agent.scripts, scratch / "agent")
    command = [
        str(scratch / "agent" / name)
        if (name := script_name(at, word)) in sent and not (root / word).exists()
        else word
        for at, word in enumerate(trial.agent.command)
    ]
    running = RunRequest(request, command, Delivery(scratch / "evidence"), case.prompt, (scratch / "agent",))
    listener = _TrialListener(trial, workspace, scratch / "holdout", began)
    return TrialOutput(notes=run(running, root, lambda stage: None, listener).notes)


if __name__ == "__main__":
    folder = Path.cwd()
    try:
        said = _work(folder, Path(sys.argv[1]), Path(sys.argv[2]))
    except SpikeError as error:
        said = TrialOutput(str(error), error.excerpt)
        (folder / "output.txt").write_bytes(error.output or error.excerpt.encode(errors="replace"))
    except OSError as error:
        said = TrialOutput(f"{first_failure(error)}; fix that and run the command again.")
    (folder / "said.json").write_bytes(encode(said))
