"""One trial, on whichever host runs it: bytes in, bytes out. Its work happens in a process of its own."""

import os
import pickle
import sys
import threading
from collections.abc import Callable
from dataclasses import field, replace
from pathlib import Path

from spike.evals.trials.inputs import NO_AGENT, AgentInputs, CaseInputs, pack
from spike.evals.trials.places import cache_folder, hidden_scratch_folder
from spike.evals.trials.workspace import free_port
from spike.model.frozen import frozen
from spike.model.serialization import decode
from spike.model.text import last_lines, one_line
from spike.system.descendants import watchdog
from spike.system.files import read_if_file
from spike.system.machine import masker_for
from spike.system.output import Capture
from spike.system.processes import run_command

# Set in a coordinator that is stopping. A cluster's workers never see it, and ask their scheduler instead.
STOPPING = threading.Event()


@frozen
class Trial:
    run_id: str
    case: CaseInputs
    agent: AgentInputs
    hidden: tuple[Path, ...] = ()  # the answers
    unconfined: bool = False  # the agent or the patch runs with the user's rights, and can read them
    damage: str | None = None  # why the agent's own trial gave no verdict
    transcript: bytes = b""  # of that trial


@frozen
class TrialOutput:
    """What comes back from a trial. Its process writes this as JSON, but for the last two fields."""

    error: str | None = None
    excerpt: str = ""
    refusal: str | None = None  # why a patch could not be judged, which is a kill
    resolved: bool | None = None
    notes: list[str] = field(default_factory=list)
    bundle: bytes | None = field(default=None, metadata={"key": None})  # the evidence, as an archive
    output: bytes = field(default=b"", metadata={"key": None})  # of whatever failed


def run_trial(trial: Trial) -> TrialOutput:
    returned, transcript = _attempt(trial)
    if returned.error is None or transcript is None:
        return returned
    # If a fresh trial with no agent gets its verdict, the fault was not this host's.
    control, _ = _attempt(replace(trial, agent=NO_AGENT, damage=returned.error, transcript=transcript))
    return control if control.bundle else returned


def _attempt(trial: Trial) -> tuple[TrialOutput, bytes | None]:
    """Also returns the transcript, if the agent began and nobody stopped the trial."""
    cache = cache_folder(trial.run_id)
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    with hidden_scratch_folder() as scratch, free_port(cache) as port, watchdog() as mark:
        (scratch / "trial.pickle").write_bytes(pickle.dumps(trial))
        (scratch / "tmp").mkdir()
        variables = os.environ | {"TMPDIR": str(scratch / "tmp"), "SPIKE_PORT": str(port), "SPIKE_CASE": trial.case.id}
        output, began = Capture(), cache / f"began-{scratch.name}"
        argv = [sys.executable, "-P", "-m", "spike.evals.trials.process", str(cache), str(began)]
        finished = run_command(argv, scratch, variables, output, None, _stop_signal(), mark=mark)
        transcript = None if finished.stopped else read_if_file(began)
        began.unlink(missing_ok=True)
        crash = TrialOutput(f"The trial's process exited {finished.exit}.", last_lines(output.kept()))
        told = read_if_file(scratch / "said.json") if finished.exit == 0 and not finished.stopped else None
        said = decode(TrialOutput, told, "The trial's answer") if told else crash
        if said.error is None:
            return replace(said, bundle=None if said.refusal else pack({"evidence": scratch / "evidence"})), transcript
        masker = masker_for({str(scratch): "<trial>"})
        whole = masker.content(read_if_file(scratch / "output.txt") or output.kept())
        return TrialOutput(one_line(masker.text(said.error), 600), masker.text(said.excerpt), output=whole), transcript


def _stop_signal() -> Callable[[], bool]:
    """For a running trial to poll: whether nobody wants its result any more."""
    if "distributed.worker" not in sys.modules:
        return STOPPING.is_set
    from distributed import get_worker

    try:
        worker = get_worker()
        key = worker.get_current_task()
    except (ValueError, KeyError):
        return STOPPING.is_set
    return lambda: getattr(worker.state.tasks.get(key), "state", "cancelled") == "cancelled"
