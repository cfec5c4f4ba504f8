"""Running one trial, on whichever host: bytes go in, and bytes come out.

A trial is one attempt by one agent at one case. The work happens in a process of its own, which runs `process.py`.
"""

import os
import pickle
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import field, replace
from pathlib import Path

from spike.evals.trials.archives import pack
from spike.evals.trials.inputs import NO_AGENT, AgentInputs, CaseInputs
from spike.evals.trials.outage import pause_after
from spike.evals.trials.places import cache_folder, hidden_scratch_folder
from spike.evals.trials.ports import claimed_port
from spike.model.agent_record import AgentUsage, total_cost
from spike.model.errors import BadData
from spike.model.frozen import frozen
from spike.model.serialization import decode
from spike.model.text import last_lines, one_line
from spike.system.descendants import watchdog
from spike.system.files import read_if_file
from spike.system.machine import masker_for
from spike.system.output import Capture
from spike.system.processes import Finished, run_command

# What passes between the two processes, in the trial's scratch folder.
TRIAL_FILE = "trial.pickle"  # the Trial
REPLY_FILE = "reply.json"  # the TrialOutput
USAGE_FILE = "usage.json"  # the AgentUsage, which is kept even if no verdict follows
FAILED_OUTPUT_FILE = "output.txt"  # all the output of a command that failed
EVIDENCE_FOLDER = "evidence"

ERROR_WIDTH = 600  # the most characters in a trial's error
_POLL_SECONDS = 0.1

# Set when `spike eval` is stopping. A cluster's workers never see it, and ask their scheduler instead.
STOPPING = threading.Event()


@frozen
class Trial:
    """One agent, or one finished piece of work, on one case."""

    run_id: str  # names the cache that the trials of one eval share
    case: CaseInputs
    agent: AgentInputs
    answers: tuple[Path, ...] = ()  # the paths to hide from the agent or the patch
    unconfined: bool = False  # the agent or the patch runs with the user's rights, and can read the answers
    # The further tries that an agent gets after an outage. With None, an agent that fails at once is judged too.
    retries: int | None = None
    # These two are set for a control trial, which has no agent and stands in for one that gave no verdict.
    damage: str | None = None  # why that trial gave none
    transcript: bytes = b""  # of that trial


@frozen
class TrialOutput:
    """What comes back from a trial. Its process writes this as JSON, except for the last two fields."""

    error: str | None = None  # why there is no verdict
    excerpt: str = ""  # of the output of whatever failed
    refusal: str | None = None  # why a patch could not be judged, which is a kill
    resolved: bool | None = None  # for a prediction: by the benchmark's own rule
    notes: list[str] = field(default_factory=list)
    last_words: str | None = None  # set if the error is an outage: the agent failed before it did any work
    tries: int = 1
    cost_usd: float | None = None  # of all the tries, as the agent reported it
    bundle: bytes | None = field(default=None, metadata={"key": None})  # the evidence, as an archive
    output: bytes = field(default=b"", metadata={"key": None})  # of whatever failed


@frozen
class _Attempt:
    """What came of one try at a trial."""

    output: TrialOutput
    transcript: bytes | None  # None if the agent never began, or if somebody stopped the trial


def new_run_id() -> str:
    """Make the random id by which the trials of one run find their cache."""
    return os.urandom(8).hex()


def run_trial(trial: Trial) -> TrialOutput:
    """Run a trial. After an outage, pause and try it again, until its retries are used up."""
    output = _try_once(trial)
    for _ in range(trial.retries or 0):
        if output.last_words is None or not _pause(pause_after(output.tries)):
            break
        again = _try_once(trial)
        output = replace(again, tries=output.tries + 1, cost_usd=total_cost([output.cost_usd, again.cost_usd]))
    return output


def _try_once(trial: Trial) -> TrialOutput:
    """Try a trial. If it ends in an error after the agent began, find out whether that was the agent's doing.

    For that, a control trial is run: the same case with no agent. If the control gets a verdict, then this host works
    and the agent caused the error. The control's verdict, which is a kill, is then given in place of the error.
    """
    attempt = _attempt(trial)
    output = attempt.output
    if output.error is None or output.last_words is not None or attempt.transcript is None:
        return output
    control = _attempt(replace(trial, agent=NO_AGENT, damage=output.error, transcript=attempt.transcript))
    return replace(control.output, cost_usd=output.cost_usd) if control.output.bundle else output


def _pause(seconds: float) -> bool:
    """Wait for this long. Returns False as soon as nobody wants the trial's result any more."""
    is_stopping = _stop_signal()
    until = time.monotonic() + seconds
    while not is_stopping():
        if time.monotonic() >= until:
            return True
        time.sleep(_POLL_SECONDS)
    return False


def _attempt(trial: Trial) -> _Attempt:
    """Run the trial's process once, in a new scratch folder."""
    cache = cache_folder(trial.run_id)
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    with hidden_scratch_folder() as scratch, claimed_port(cache) as port, watchdog() as mark:
        (scratch / TRIAL_FILE).write_bytes(pickle.dumps(trial))
        (scratch / "tmp").mkdir()
        variables = os.environ | {"TMPDIR": str(scratch / "tmp"), "SPIKE_PORT": str(port), "SPIKE_CASE": trial.case.id}
        # The process makes this file when the agent begins, and writes the transcript to it when the agent ends.
        began_file = cache / f"began-{scratch.name}"
        command = [sys.executable, "-P", "-m", "spike.evals.trials.process", str(cache), str(began_file)]
        printed = Capture()
        finished = run_command(
            command, scratch, variables, stdout=printed, stderr=None, expired=_stop_signal(), mark=mark
        )
        transcript = None if finished.stopped else read_if_file(began_file)
        began_file.unlink(missing_ok=True)
        output = _output_of(finished, printed.kept(), scratch)
        return _Attempt(replace(output, cost_usd=_reported_cost(scratch)), transcript)


def _reported_cost(scratch: Path) -> float | None:
    with suppress(OSError, BadData):  # an agent that ended its trial's process has left anything or nothing here
        return decode(AgentUsage, read_if_file(scratch / USAGE_FILE) or b"", USAGE_FILE).cost_usd
    return None


def _output_of(finished: Finished, printed: bytes, scratch: Path) -> TrialOutput:
    """Gather what the trial's process left in its scratch folder."""
    has_ended_well = finished.exit == 0 and not finished.stopped
    content = read_if_file(scratch / REPLY_FILE) if has_ended_well else None
    if content:
        reply = decode(TrialOutput, content, "The trial's answer")
    else:
        reply = TrialOutput(f"The trial's process exited {finished.exit}.", last_lines(printed))

    if reply.error is not None:
        masker = masker_for({str(scratch): "<trial>"})
        return TrialOutput(
            error=one_line(masker.text(reply.error), ERROR_WIDTH),
            excerpt=masker.text(reply.excerpt),
            last_words=reply.last_words and masker.text(reply.last_words),
            output=masker.content(read_if_file(scratch / FAILED_OUTPUT_FILE) or printed),
        )
    if reply.refusal:
        return reply
    return replace(reply, bundle=pack({EVIDENCE_FOLDER: scratch / EVIDENCE_FOLDER}))


def _stop_signal() -> Callable[[], bool]:
    """Make the function that a running trial polls to learn that nobody wants its result any more."""
    if "distributed.worker" not in sys.modules:
        return STOPPING.is_set
    from distributed import get_worker

    try:
        worker = get_worker()
        task_key = worker.get_current_task()
    except (ValueError, KeyError):  # Dask is loaded, but this is none of its workers
        return STOPPING.is_set

    def is_cancelled() -> bool:
        task = worker.state.tasks.get(task_key)
        return task is None or task.state == "cancelled"

    return is_cancelled
