"""One trial, on whichever host runs it: bytes in, bytes out. Its work happens in a process of its own."""

import os
import pickle
import sys
from dataclasses import replace
from pathlib import Path

from spike.evals.executors import stop_signal
from spike.evals.inputs import AgentInputs, CaseInputs, script_name
from spike.evals.parcels import pack, unpack
from spike.evals.workspace import cache_folder, free_port, make_repository
from spike.model.errors import SpikeError
from spike.model.frozen import frozen
from spike.model.text import last_lines, one_line
from spike.system.files import read_if_file, remove_tree, scratch_folder
from spike.system.guardian import guarded_mark
from spike.system.machine import masker_for
from spike.system.output import Capture
from spike.system.processes import run_command


@frozen
class Trial:
    run_id: str
    case: CaseInputs
    agent: AgentInputs


@frozen
class Returned:
    bundle: bytes | None = None  # a parcel
    error: str | None = None


def run_trial(trial: Trial) -> Returned:
    cache = cache_folder(trial.run_id)
    cache.mkdir(mode=0o700, exist_ok=True)
    with scratch_folder() as scratch, free_port(cache) as port, guarded_mark() as mark:
        (scratch / "trial.pickle").write_bytes(pickle.dumps(trial))
        (scratch / "tmp").mkdir()
        variables = os.environ | {"TMPDIR": str(scratch / "tmp"), "SPIKE_PORT": str(port)}
        output = Capture()
        argv = [sys.executable, "-P", "-m", __name__, str(cache)]
        finished = run_command(argv, scratch, variables, output, None, stop_signal(), mark=mark)
        if finished.exit == 0 and not finished.stopped:
            return Returned(bundle=pack({"evidence": scratch / "evidence"}))
        said = (read_if_file(scratch / "error.txt") or b"").decode(errors="replace")
        crash = f"The trial's process exited {finished.exit}: {last_lines(output.kept(), 2)}"
        return Returned(error=one_line(masker_for({str(scratch): "<trial>"}).text(said or crash), 600))


class _Unwatched:
    def __init__(self, holdout: Path) -> None:
        self._holdout = holdout

    def started(self, started: object) -> None:
        remove_tree(self._holdout)  # it is in memory now, and the agent has not begun

    def progress(self, stage: str) -> None: ...

    def tick(self, seconds_left: float, records: object) -> None: ...

    def ended(self, agent: object, last_words: str) -> None: ...


def _work(scratch: Path, cache: Path) -> None:
    from spike.bundle.delivery import Delivery
    from spike.session.run import RunRequest, run

    trial: Trial = pickle.loads((scratch / "trial.pickle").read_bytes())
    (scratch / "trial.pickle").unlink()
    case, root, settings = trial.case, scratch / "repo", trial.case.settings
    make_repository(case, trial.agent.overlay, cache, root)
    if any((root / name / "bin/python").exists() for name in (".venv", "venv")):
        os.environ.pop("VIRTUAL_ENV", None)  # the one that `setup` made is the project's
    if case.holdout and settings.holdout:
        unpack(case.holdout, scratch / "holdout")
        settings = replace(settings, holdout=str(scratch / "holdout" / settings.holdout))
    sent = unpack(trial.agent.scripts, scratch / "agent")
    command = [
        str(scratch / "agent" / name)
        if (name := script_name(at, word)) in sent and not (root / word).exists()
        else word
        for at, word in enumerate(trial.agent.command)
    ]
    request = RunRequest(case.tests, case.hypothesis, settings, command, Delivery(scratch / "evidence"), case.prompt)
    run(request, root, _Unwatched(scratch / "holdout"))


if __name__ == "__main__":
    try:
        _work(Path.cwd(), Path(sys.argv[1]))
    except SpikeError as error:
        Path("error.txt").write_text(str(error), errors="replace")
        sys.exit(error.code)
