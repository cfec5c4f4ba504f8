"""The process in which a trial happens: `python -m spike.evals.trials.process CACHE BEGAN_FILE`.

A trial is one attempt by one agent at one case. The answers are what the agent must not read, such as the holdout
(hidden tests) and the solution, which the verdict takes as its reference.

It starts in the trial's scratch folder, which holds the trial and gets the reply and the evidence. BEGAN_FILE exists
once the agent, or the code that is judged, may have acted. An error after that may be its doing.
"""

import os
import pickle
import sys
from dataclasses import replace
from pathlib import Path

from spike.evals.trials.archives import unpack
from spike.evals.trials.confined_tests import SandboxInterferes
from spike.evals.trials.environment_watch import EnvironmentChanges, EnvironmentWatch
from spike.evals.trials.inputs import AgentInputs, script_name
from spike.evals.trials.installed_copies import replace_installed_copies
from spike.evals.trials.outage import Outage, WorkWatch
from spike.evals.trials.predictions import FinishedWorkJudge
from spike.evals.trials.trial import (
    EVIDENCE_FOLDER,
    FAILED_OUTPUT_FILE,
    REPLY_FILE,
    TRIAL_FILE,
    USAGE_FILE,
    Trial,
    TrialOutput,
)
from spike.evals.trials.workspace import Workspace
from spike.evidence.bundle.delivery import Delivery
from spike.languages.toolchains import outranked_variables
from spike.model.agent_record import AgentRecord
from spike.model.errors import CannotRun, SpikeError
from spike.model.serialization import encode
from spike.room.workbench import Withheld
from spike.session.run import AgentRunRequest, RunListener, run
from spike.session.start import Started, StartRequest
from spike.session.verdict import VerdictInputs
from spike.system.files import first_failure, write_atomically
from spike.system.removal import remove_tree

_HOLDOUT_FOLDER = "holdout"
_COUNTER_TESTS_FOLDER = "counter-tests"


def main(scratch: Path, cache: Path, began_file: Path) -> None:
    """Carry out the trial in `scratch`, and write the reply there. An error is a reply too."""
    try:
        reply = _carry_out(scratch, cache, began_file)
    except SpikeError as error:
        reply = TrialOutput(
            str(error), error.excerpt, last_words=error.last_words if isinstance(error, Outage) else None
        )
        (scratch / FAILED_OUTPUT_FILE).write_bytes(error.output or error.excerpt.encode(errors="replace"))
    except OSError as error:
        reply = TrialOutput(f"{first_failure(error)}; fix that and run the command again.")
    (scratch / REPLY_FILE).write_bytes(encode(reply))


def _carry_out(scratch: Path, cache: Path, began_file: Path) -> TrialOutput:
    trial: Trial = pickle.loads((scratch / TRIAL_FILE).read_bytes())
    (scratch / TRIAL_FILE).unlink()  # it holds the answers
    # The repository is alone in its folder, since test runs are given any sibling folders that a project refers to.
    workspace = Workspace(trial.case, cache, root=scratch / "work/repo")
    workspace.make(trial.agent.overlay)
    for name in outranked_variables(workspace.root):
        os.environ.pop(name, None)  # the environment that `setup` made is the project's
    start = _start_request(trial, workspace, scratch)

    judge = FinishedWorkJudge(workspace, start, scratch / EVIDENCE_FOLDER, on_begin=began_file.touch)
    try:
        if trial.agent.patch is not None:
            return judge.judge_patch(trial.agent.patch)
        if trial.agent.files is not None:
            return judge.judge_files(trial.agent.files)
    except SandboxInterferes:
        began_file.unlink(missing_ok=True)  # it is not this work's doing
        raise
    return _run_agent(trial, workspace, start, scratch, began_file)


def _start_request(trial: Trial, workspace: Workspace, scratch: Path) -> StartRequest:
    """Unpack the hidden tests, and say what the spike is and what must be withheld from the project's code."""
    case = trial.case
    settings = case.settings
    if case.holdout and settings.holdout:
        unpack(case.holdout, scratch / _HOLDOUT_FOLDER)
        settings = replace(settings, holdout=str(scratch / _HOLDOUT_FOLDER / settings.holdout))
    if case.counter_tests:
        unpack(case.counter_tests, scratch / _COUNTER_TESTS_FOLDER)
        settings = replace(settings, counter_tests=str(scratch / _COUNTER_TESTS_FOLDER))
    hides_answers = not trial.unconfined
    hidden = (*trial.answers, workspace.cache.parent)  # that folder holds the caches and all other trials
    if hides_answers:
        hidden += replace_installed_copies(case, workspace.root, trial.answers)
    confines = hides_answers and trial.agent.is_finished_work
    withheld = Withheld(hidden, secrets=True, hides=hides_answers, confines=confines)
    return StartRequest(list(case.tests), case.hypothesis, settings, withheld)


def _run_agent(trial: Trial, workspace: Workspace, start: StartRequest, scratch: Path, began_file: Path) -> TrialOutput:
    """Do what `spike run` does, in the trial's repository."""
    scripts_folder = scratch / "agent"
    command = _command_with_scripts(trial.agent, scripts_folder, workspace.root)
    request = AgentRunRequest(
        start=start,
        agent=trial.agent.preset or command,
        delivery=Delivery(scratch / EVIDENCE_FOLDER),
        task=trial.case.prompt,
        exposed=(scripts_folder,),
    )
    listener = _TrialListener(trial, workspace, scratch, began_file)
    result = run(request, workspace.root, lambda stage: None, listener)
    return TrialOutput(notes=result.notes)


def _command_with_scripts(agent: AgentInputs, scripts_folder: Path, root: Path) -> list[str]:
    """Unpack the agent's scripts, and point its command at them. A file of that name in the repository comes first."""
    scripts = unpack(agent.scripts, scripts_folder)
    command = []
    for position, word in enumerate(agent.command):
        script = script_name(position, word)
        if script in scripts and not (root / word).exists():
            command.append(str(scripts_folder / script))
        else:
            command.append(word)
    return command


class _TrialListener(RunListener):
    """Does what a trial adds to `spike run`, just before the agent begins and just after it ends."""

    def __init__(self, trial: Trial, workspace: Workspace, scratch: Path, began_file: Path) -> None:
        self._trial = trial
        self._workspace = workspace
        self._scratch = scratch
        self._began_file = began_file
        self._watch: EnvironmentWatch | None = None
        self._work_watch: WorkWatch | None = None

    def started(self, started: Started) -> None:
        for folder in (_HOLDOUT_FOLDER, _COUNTER_TESTS_FOLDER):
            remove_tree(self._scratch / folder)  # spike has read it into memory
        self._watch = None if started.bench.sandbox else EnvironmentWatch(started, self._workspace)
        self._work_watch = None if self._trial.retries is None else WorkWatch(started.spike)
        self._began_file.touch()

    def ended(self, agent: AgentRecord, last_words: str, inputs: VerdictInputs) -> VerdictInputs:
        self._began_file.write_bytes(inputs.files["transcript.txt"])
        if self._trial.damage:
            return self._inputs_of_control_trial(inputs)
        write_atomically(self._scratch / USAGE_FILE, encode(agent.account), sync=False)
        changes = self._restore_environment()
        inputs = replace(inputs, damage=changes.damage, put_back=changes.restored)
        if self._work_watch and self._work_watch.is_outage(agent, last_words, inputs):
            raise Outage(agent, last_words, inputs.files["transcript.txt"])
        case = self._trial.case
        return replace(inputs, reference=case.solution, guard=case.guard_in_effect)

    def _inputs_of_control_trial(self, inputs: VerdictInputs) -> VerdictInputs:
        """Give the verdict the error and the transcript of the trial for which this one stands in.

        A control trial has no agent. It is run after a trial that ended in an error, to see if the agent caused that.
        """
        damage = f"the agent's trial gave no verdict, so a fresh one was judged without its work: {self._trial.damage}"
        return replace(inputs, damage=[damage], files={"transcript.txt": self._trial.transcript})

    def _restore_environment(self) -> EnvironmentChanges:
        if self._watch is None:
            return EnvironmentChanges(damage=[], restored=[])
        try:
            return self._watch.restore_and_report()
        except CannotRun:
            self._began_file.unlink()  # it is not known to be this agent's doing
            raise


if __name__ == "__main__":
    main(Path.cwd(), cache=Path(sys.argv[1]), began_file=Path(sys.argv[2]))
