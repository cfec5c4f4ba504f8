"""`spike run`: start, supervise an agent until it ends or its time does, then judge."""

import os
import re
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from spike.evidence.bundle.base_bundle import write_base_bundle
from spike.evidence.bundle.delivery import Delivery, Judged, require_vacant
from spike.evidence.bundle.reading import AgentRecord
from spike.git.command import GitFailed
from spike.model.errors import CannotRun, Usage
from spike.model.frozen import frozen
from spike.model.limits import MIB
from spike.model.records import Record, unseal
from spike.model.serialization import NewerFormat, encode
from spike.model.submission import Progress
from spike.model.text import last_lines, listing
from spike.session.agent_sandbox import agent_sandbox, hiding_sandbox
from spike.session.agent_usage import read_usage
from spike.session.prompt import for_agent
from spike.session.start import Announcer, Started, StartRequest, start
from spike.session.state import Spike, root_of
from spike.session.verdict import VerdictInputs, close
from spike.system.clock import stamp
from spike.system.files import files_under, read_if_file, remove_tree, scratch_folder, write_atomically
from spike.system.gateway import Gateway, gateway
from spike.system.launchers import with_python_first, write_launcher
from spike.system.output import Capture
from spike.system.processes import Finished, run_command
from spike.task.settings import Settings

_TRANSCRIPT_BYTES = 4 * MIB  # at each end
_LOOK_SECONDS = 0.1


class StateWatch:
    """What is remembered of a spike while an agent, with the same rights, can reach its state."""

    def __init__(self, spike: Spike, scratch: Path) -> None:
        self._spike = spike
        self._base = scratch / "base.bundle"
        write_base_bundle(self._base, spike.store, spike.task)
        kept = (spike.folder / "kept" / name for name in files_under(spike.folder / "kept"))
        settings = (spike.store.git_dir / name for name in ("HEAD", "config", "info/exclude", "info/attributes"))
        self._files = {path: path.read_bytes() for path in (spike.pin_path, *kept, *settings)}
        self._log = bytearray()
        self.new_records()

    def new_records(self) -> list[Record]:
        """Whole records added since the last look. From then on they must stay."""
        try:
            with open(self._spike.log.path, "rb") as log:
                log.seek(len(self._log))
                added = log.read()
        except OSError:
            return []
        added = added[: added.rfind(b"\n") + 1]
        self._log += added
        records: list[Record] = []
        for line in added.splitlines():
            with suppress(NewerFormat):
                records += filter(None, [unseal(line)])
        return records

    def settle(self) -> tuple[Spike, list[str]]:
        """Once the agent has ended: put the pinned state back, and say what had been done to it."""
        spike = self._spike
        faults = []
        if not (read_if_file(spike.log.path) or b"").startswith(self._log):
            faults.append("the log lost or changed records that `spike run` had seen")
        if edited := [path for path, content in self._files.items() if read_if_file(path) != content]:
            faults.append(f"{edited[0].relative_to(spike.root)} was edited or removed while the agent ran")
            spike.store.create()
            for path in edited:
                write_atomically(path, self._files[path])
        try:
            spike.store.git("rev-list", "--objects", "--quiet", spike.task.base, spike.task.ignored_files)
        except GitFailed:
            faults.append("the snapshots were removed while the agent ran")
            spike.store.create()
            (spike.store.git_dir / "index").unlink(missing_ok=True)
            spike.store.git("bundle", "unbundle", str(self._base))
        # A verdict that the agent arranged for itself does not replace ours.
        remove_tree(spike.evidence)
        (spike.folder / "exported.json").unlink(missing_ok=True)
        spike.make_current()
        return Spike(spike.root, spike.folder, spike.pin_id), faults


@frozen
class RunRequest:
    start: StartRequest
    agent: list[str]
    delivery: Delivery
    task: str | None = None  # more for the prompt
    exposed: tuple[Path, ...] = ()  # more for a sandboxed agent to see


class RunListener(Protocol):
    def started(self, started: Started) -> None: ...

    def tick(self, seconds_left: float, records: list[Record]) -> None:
        """While the agent runs, from another thread, with the log's new records."""
        return None

    def ended(self, agent: AgentRecord, last_words: str, inputs: VerdictInputs) -> VerdictInputs:
        """Before the verdict, to which it may add what it knows."""


def run(
    request: RunRequest, cwd: Path, progress: Progress, listener: RunListener, announcer: Announcer | None = None
) -> Judged:
    _require_ready(request, cwd)
    started = start(request.start, cwd, progress, announcer)
    spike, bench = started.spike, started.bench
    out = (request.delivery.out or spike.root / "evidence" / spike.task.id).resolve()
    with spike.supervising(), scratch_folder(outside=spike.root) as scratch:
        watch = StateWatch(spike, scratch)
        masker = spike.masker  # read now, while the state is known to be intact
        listener.started(started)
        stdout, stderr = Capture(keep=_TRANSCRIPT_BYTES), Capture()
        with gateway(spike.task.options.allow_hosts if bench.sandbox else ()) as proxy:
            finished = _supervise(request, started, watch, proxy, cwd, scratch, (stdout, stderr), listener)
            refused = proxy.refused()
        spike, faults = watch.settle()
    command = [masker.text(word) for word in request.agent]
    agent = AgentRecord(command, finished.exit, finished.seconds, finished.stopped, read_usage(stdout.kept(masker)))
    transcript = stdout.kept(masker) + (b"\n[stderr]\n" + stderr.kept(masker) if stderr.size else b"")
    withheld = replace(request.start.withheld, paths=bench.hidden)
    files = {"agent.json": encode(agent), "transcript.txt": transcript}
    inputs = VerdictInputs(started.holdout, faults, files, withheld=withheld)
    inputs = listener.ended(agent, last_lines((stderr if stderr.size else stdout).kept(masker), 5), inputs)
    judged = close(spike, inputs, replace(request.delivery, out=_still_vacant(out, spike)), progress)
    notes = [f"The sandbox refused {listing(refused, most=8)}; --allow-host admits a host."] if refused else []
    return replace(judged, notes=judged.notes + notes)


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
    proxy: Gateway,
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
        listener.tick(seconds_left(), watch.new_records())

    prompt_file = scratch / "prompt.md"
    prompt = for_agent("loop", pin.task, seconds_left(), request.task)
    prompt_file.write_text(prompt)
    values = {"{prompt}": prompt, "{prompt_file}": str(prompt_file)}
    argv = [re.sub(r"\{prompt(?:_file)?\}", lambda found: values[found[0]], word) for word in request.agent]
    feed = prompt_file if argv == request.agent else os.devnull
    with ExitStack() as stack:
        variables = _agent_variables(scratch, started, request.start.settings)
        bench = started.bench
        exposed = (prompt_file, scratch / "bin", *request.exposed, *_script_of(argv, cwd, spike.root))
        if bench.sandbox:
            sandbox, own = stack.enter_context(agent_sandbox(spike, bench, bench.sandbox.seeing(*exposed), scratch))
            variables |= own
            argv = proxy.wrap(sandbox, argv, cwd, variables)
        elif bench.hiding:
            sandbox, own = hiding_sandbox(spike, bench, bench.hiding.seeing(*exposed), scratch)
            variables |= own
            argv = sandbox.wrap(argv, cwd, variables)
        stdin = stack.enter_context(open(feed, "rb"))
        stack.enter_context(_repeating(look))
        return run_command(argv, cwd, variables, *captures, lambda: seconds_left() <= 0, stdin=stdin)


def _script_of(argv: list[str], cwd: Path, root: Path) -> list[Path]:
    """As in `python -u agent.py`."""
    path = cwd / next((word for word in argv[1:] if not word.startswith("-")), ".")
    return [path] if os.path.isfile(path) and not path.resolve().is_relative_to(root) else []


def _agent_variables(scratch: Path, started: Started, settings: Settings) -> dict[str, str]:
    """With this very spike on PATH, and nothing else of its environment. A chosen Python is the agent's too."""
    spike, ambient = started.spike, started.bench.variables if started.bench.sandbox else os.environ
    hidden = (settings.holdout, os.path.abspath(settings.holdout)) if settings.holdout else ()
    variables = {name: value for name, value in ambient.items() if value not in hidden}
    write_launcher(scratch / "bin/spike", [sys.executable, "-P", "-m", "spike"])
    search_path = variables.get("PATH", os.defpath)
    if started.bench.program:
        search_path = with_python_first(spike.host.program, scratch / "bin", search_path)
        roots = [str(spike.root / folder) for folder in spike.task.toolchain.source_roots]
        variables |= (
            {"PYTHONPATH": os.pathsep.join(filter(None, [variables.get("PYTHONPATH"), *roots]))} if roots else {}
        )
    return variables | {"PATH": os.pathsep.join([str(scratch / "bin"), search_path])}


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


def _still_vacant(out: Path, spike: Spike) -> Path:
    """What the agent put in the evidence's way is moved aside: it must not block, divert or pass for the verdict."""
    in_the_way = next((path for path in (*reversed(out.parents), out) if path.is_symlink() or path.is_file()), None)
    try:
        require_vacant(out, spike.root, spike.pin_id)
    except Usage:
        in_the_way = in_the_way or out
    if in_the_way and os.path.lexists(in_the_way):
        in_the_way.rename(in_the_way.with_name(f"{in_the_way.name}.by-agent-{os.urandom(2).hex()}"))
    return out
