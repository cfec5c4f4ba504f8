"""`spike run`: start, supervise an agent until it ends or its time does, then judge."""

import os
import re
import shlex
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from spike.bundle.delivery import Delivery, Judged, require_vacant
from spike.bundle.evidence import AgentRecord
from spike.model.chain import unseal
from spike.model.errors import CannotRun, Usage
from spike.model.frozen import frozen
from spike.model.limits import MIB
from spike.model.records import Record
from spike.model.shape import NewerFormat, encode
from spike.model.text import last_lines
from spike.pipeline.settings import Settings
from spike.session.account import account_in
from spike.session.judging import VerdictInputs
from spike.session.prompt import for_agent
from spike.session.start import Announcer, Started, start
from spike.session.state import root_of
from spike.session.state_watch import StateWatch
from spike.session.verdict import close
from spike.system.clock import stamp
from spike.system.files import scratch_folder
from spike.system.guardian import guarded_mark
from spike.system.output import Capture
from spike.system.processes import Finished, run_command

_TRANSCRIPT_BYTES = 4 * MIB  # at each end
_LOOK_SECONDS = 0.1


@frozen
class RunRequest:
    tests: list[str]
    hypothesis: str | None
    settings: Settings
    agent: list[str]
    delivery: Delivery
    task: str | None = None  # more for the prompt


class RunListener(Protocol):
    def progress(self, stage: str) -> None: ...

    def started(self, started: Started) -> None: ...

    def tick(self, seconds_left: float, records: list[Record]) -> None:
        """While the agent runs, from another thread, with the log's new records."""

    def ended(self, agent: AgentRecord, last_words: str) -> None: ...


def run(request: RunRequest, cwd: Path, listener: RunListener, announcer: Announcer | None = None) -> Judged:
    _require_ready(request, cwd)
    started = start(request.tests, request.hypothesis, request.settings, cwd, listener.progress, announcer)
    spike = started.spike
    with spike.supervising(), scratch_folder(outside=spike.root) as scratch:
        watch = StateWatch(spike, scratch)
        masker = spike.masker  # read now, while the state is known to be intact
        listener.started(started)
        stdout, stderr = Capture(keep=_TRANSCRIPT_BYTES), Capture()
        finished = _supervise(request, started, watch, cwd, scratch, (stdout, stderr), listener)
        spike, faults = watch.settle()
    command = [masker.text(word) for word in request.agent]
    agent = AgentRecord(command, finished.exit, finished.seconds, finished.stopped, account_in(stdout.kept(masker)))
    listener.ended(agent, last_lines((stderr if stderr.size else stdout).kept(masker), 5))
    transcript = stdout.kept(masker) + (b"\n[stderr]\n" + stderr.kept(masker) if stderr.size else b"")
    inputs = VerdictInputs(started.holdout, faults, {"agent.json": encode(agent), "transcript.txt": transcript})
    return close(spike, inputs, _still_vacant(request.delivery, spike.root, spike.pin_id), listener.progress)


def _require_ready(request: RunRequest, cwd: Path) -> None:
    """All that can be known to fail is refused before the clock starts."""
    if not (request.agent and request.agent[0].strip()):
        raise Usage("The agent's command is blank; give it after `--`, like `spike run TEST -- my-agent {prompt}`.")
    program = request.agent[0]
    if program.startswith(("{prompt", "-")):
        raise Usage("The test or the agent is missing; write it like `spike run TEST -- my-agent {prompt}`.")
    if program != "spike" and shutil.which(str(cwd / program) if "/" in program else program) is None:
        raise CannotRun(f"The agent {program} is not an executable on PATH; install it or give its path.")
    if request.delivery.out:
        require_vacant(request.delivery.out.resolve(), root_of(cwd))
    request.delivery.require_key_works()


def _supervise(
    request: RunRequest,
    started: Started,
    watch: StateWatch,
    cwd: Path,
    scratch: Path,
    captures: tuple[Capture, Capture],
    listener: RunListener,
) -> Finished:
    spike, pin = started.spike, started.spike.pin
    began = spike.log.now()

    def seconds_left() -> float:
        return pin.clock.seconds - stamp(pin.task.started, began).elapsed

    def look() -> None:
        listener.tick(seconds_left(), list(_records(watch.new_lines())))

    prompt_file = scratch / "prompt.md"
    prompt = for_agent("loop", pin.task, seconds_left(), request.task)
    prompt_file.write_text(prompt)
    values = {"{prompt}": prompt, "{prompt_file}": str(prompt_file)}
    argv = [re.sub(r"\{prompt(?:_file)?\}", lambda found: values[found[0]], word) for word in request.agent]
    feed = prompt_file if argv == request.agent else os.devnull
    variables = _agent_variables(scratch, request.settings.holdout)
    with open(feed, "rb") as stdin, guarded_mark() as mark, _repeating(look):
        return run_command(argv, cwd, variables, *captures, lambda: seconds_left() <= 0, stdin=stdin, mark=mark)


def _agent_variables(scratch: Path, holdout: str | None) -> dict[str, str]:
    """With this very spike on PATH, and nothing else of its environment."""
    shim = scratch / "bin/spike"
    shim.parent.mkdir()
    shim.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m spike "$@"\n')
    shim.chmod(0o755)
    hidden = (holdout, os.path.abspath(holdout)) if holdout else ()
    variables = {name: value for name, value in os.environ.items() if value not in hidden}
    return variables | {"PATH": os.pathsep.join([str(shim.parent), os.environ.get("PATH", os.defpath)])}


def _records(lines: list[bytes]) -> Iterator[Record]:
    for line in lines:
        try:
            yield from filter(None, [unseal(line)])
        except NewerFormat:
            continue


@contextmanager
def _repeating(action: Callable[[], None]) -> Iterator[None]:
    stop = threading.Event()

    def repeat() -> None:
        while not stop.wait(_LOOK_SECONDS):
            action()
        action()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(timeout=5)  # it may be stuck on a terminal that nobody reads


def _still_vacant(delivery: Delivery, root: Path, pin_id: str) -> Delivery:
    """If the agent wrote into --out, its files are moved aside, so that they cannot block or pass for the verdict."""
    if delivery.out is None:
        return delivery
    out = delivery.out.resolve()
    try:
        require_vacant(out, root, pin_id)
    except Usage:
        if not out.exists():
            raise
        out.rename(out.with_name(f"{out.name}.by-agent-{os.urandom(2).hex()}"))
    return replace(delivery, out=out)
