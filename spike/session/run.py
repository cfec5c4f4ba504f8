"""`spike run`, which starts a spike, supervises an agent until it ends or its time does, and then judges its work."""

import os
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from spike.evidence.bundle.delivery import Delivery, Judged, require_vacant
from spike.model.agent_record import AgentRecord
from spike.model.errors import CannotRun, Usage
from spike.model.frozen import frozen
from spike.model.presets import Preset
from spike.model.records import Record
from spike.model.serialization import encode
from spike.model.submission import Progress
from spike.model.text import listing
from spike.session.agent_process import AgentCommand, run_agent
from spike.session.export import default_destination
from spike.session.start import Announcer, Started, StartRequest, start
from spike.session.state import Spike, root_of
from spike.session.state_watch import StateWatch
from spike.session.verdict import VerdictInputs, close
from spike.system.scratch import scratch_folder

_MOST_HOSTS_SHOWN = 8
_EXAMPLE = "`spike run TEST -- my-agent {prompt}`"


@frozen
class AgentRunRequest:
    """The spike to start, the agent to set to work on it, and where the evidence is to go."""

    start: StartRequest
    agent: list[str] | Preset  # its command, or the preset that has one
    delivery: Delivery
    task: str | None = None  # further text about the task, which is added to spike's own prompt
    exposed: tuple[Path, ...] = ()  # further paths that a sandboxed agent may read


class RunListener(Protocol):
    """Whoever follows a run: the terminal, or an eval's trial."""

    def started(self, started: Started) -> None:
        """Hear that the spike is open, before the agent starts."""

    def tick(self, seconds_left: float, records: list[Record]) -> None:
        """Hear of the log's new records. This is called from another thread while the agent runs."""
        return None

    def ended(self, agent: AgentRecord, last_words: str, inputs: VerdictInputs) -> VerdictInputs:
        """Hear that the agent has ended, and return the verdict's inputs with anything that the listener can add."""


def run(
    request: AgentRunRequest, cwd: Path, progress: Progress, listener: RunListener, announcer: Announcer | None = None
) -> Judged:
    """Start a spike, let the agent work in `cwd`, and close the spike with its verdict."""
    _require_ready(request, cwd)
    started = start(replace(request.start, is_supervised=True), cwd, progress, announcer)
    spike = started.spike
    out = (request.delivery.out or default_destination(spike)).resolve()
    command = AgentCommand(
        agent=request.agent,
        cwd=cwd,
        more_prompt=request.task,
        exposed=request.exposed,
        holdout=request.start.settings.holdout,
    )

    with spike.supervising(), scratch_folder(outside=spike.root) as scratch:
        watch = StateWatch(spike, scratch)
        masker = spike.masker  # hides paths and secrets; it is read now, while the state is known to be intact
        listener.started(started)

        def tick(seconds_left: float) -> None:
            listener.tick(seconds_left, watch.new_records())

        outcome = run_agent(command, started, scratch, tick)
        faults = watch.put_state_back()
        spike = Spike(spike.root, spike.folder, spike.pin_id)  # loaded afresh from the state that was put back

    agent = outcome.record(masker)
    inputs = VerdictInputs(
        holdout=started.holdout,
        counter_tests=started.counter_tests,
        task_text=request.task or "",
        faults=faults,
        files={"agent.json": encode(agent), "transcript.txt": outcome.transcript(masker)},
        withheld=replace(request.start.withheld, paths=started.bench.hidden),
    )
    inputs = listener.ended(agent, outcome.last_words(masker), inputs)

    _move_obstacle_aside(out, spike)
    judged = close(spike, inputs, replace(request.delivery, out=out), progress)
    if not outcome.refused_hosts:
        return judged
    note = f"The sandbox refused {listing(outcome.refused_hosts, most=_MOST_HOSTS_SHOWN)}; --allow-host admits a host."
    return replace(judged, notes=[*judged.notes, note])


def _require_ready(request: AgentRunRequest, cwd: Path) -> None:
    """Refuse all that can be known to fail, before the clock starts."""
    words = request.agent.words if isinstance(request.agent, Preset) else request.agent
    if not words or not words[0].strip():
        raise Usage(f"The agent's command is blank; give it after `--`, like {_EXAMPLE}, or choose an --agent.")
    program = words[0]
    if program.startswith(("{prompt", "-")):
        raise Usage(f"The test or the agent is missing; write it like {_EXAMPLE}.")
    program_to_find = str(cwd / program) if "/" in program else program
    # The agent's PATH will always have `spike` on it.
    if program != "spike" and shutil.which(program_to_find) is None:
        raise CannotRun(f"The agent {program} is not an executable on PATH; install it or give its path.")
    if request.delivery.out:
        require_vacant(request.delivery.out.resolve(), root_of(cwd))
    request.delivery.require_key_works()


def _move_obstacle_aside(out: Path, spike: Spike) -> None:
    """Move aside what the agent put where the evidence is to go. It must not block, divert or pass for the verdict."""
    from_the_top = [*reversed(out.parents), out]
    obstacle = next((path for path in from_the_top if path.is_symlink() or path.is_file()), None)
    try:
        require_vacant(out, spike.root, spike.pin_id)
    except Usage:
        obstacle = obstacle or out
    if obstacle and os.path.lexists(obstacle):
        obstacle.rename(obstacle.with_name(f"{obstacle.name}.by-agent-{os.urandom(2).hex()}"))
