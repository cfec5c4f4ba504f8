"""`spike status`, `log` and `list`: where this repository's spikes stand."""

from dataclasses import field
from pathlib import Path
from typing import Literal

from spike.evidence.bundle.reading import Evidence
from spike.git.command import run_git, user_variables
from spike.judge.verdict import Verdict
from spike.model.errors import Usage
from spike.model.frozen import frozen
from spike.model.records import Chain, read_chain
from spike.model.timebox import Health, Step, health_of, spent_budget, steps_of
from spike.session.export import last_export
from spike.session.state import Spike, root_of, spike_folders
from spike.system.locate import find_root

State = Literal["open", "expired", "closed"]


@frozen
class Status:
    spike: Spike
    state: State
    elapsed: float
    chain: Chain
    steps: list[Step]
    health: Health
    verdict: Verdict | None = None
    evidence: Path | None = None

    @property
    def seconds_left(self) -> float:
        return max(self.spike.pin.clock.seconds - self.elapsed, 0) if self.state == "open" else 0


def status_of(spike: Spike) -> Status:
    pin = spike.pin
    if spike.closed:
        evidence = Evidence(spike.evidence)
        chain = evidence.chain
        steps = steps_of(pin, chain.records)
        health = health_of(steps, spike.task.base, evidence.close.judged)
        where = last_export(spike.root, spike.folder)
        return Status(spike, "closed", chain.records[-1].at.elapsed, chain, steps, health, evidence.claimed(), where)
    log = spike.log.freeze()
    chain = read_chain(log.content, spike.pin_id)
    steps = steps_of(pin, chain.records)
    state: State = "expired" if spent_budget(pin, log.now.elapsed, len(steps)) or log.head.abandoned else "open"
    return Status(
        spike, state, log.now.elapsed, chain, steps, health_of(steps, spike.task.base, spike.snapshots.take())
    )


@frozen
class SpikeSummary:
    id: str
    pin: str
    hypothesis: str
    test: str
    started: float
    state: State
    verdict: str | None = None
    reasons: list[str] = field(default_factory=list)
    evidence: str | None = None
    tag: str | None = None


def list_spikes(cwd: Path) -> list[SpikeSummary]:
    root = root_of(cwd)
    refs = run_git(root, ("for-each-ref", "--format=%(refname:strip=2)", "refs/tags/spike"), user_variables())
    tags = {name.rpartition("/")[2]: name for name in refs.decode(errors="replace").split()}
    current = Spike.find(root)
    listed = []
    for folder in spike_folders(root):
        if current and folder == current.folder and not current.closed:
            task = current.task
            listed.append(
                SpikeSummary(
                    task.id, current.pin_id, task.hypothesis, task.test, task.started, status_of(current).state
                )
            )
        elif (folder / "evidence").is_dir():
            evidence = Evidence(folder / "evidence")
            task, result, path = evidence.task, evidence.claimed(), last_export(root, folder)
            where = str(path if path and path.is_dir() else evidence.folder)
            outcome = (result.verdict, result.reasons, where, tags.get(task.id))
            listed.append(
                SpikeSummary(task.id, evidence.pin_id, task.hypothesis, task.test, task.started, "closed", *outcome)
            )
    return sorted(listed, key=lambda spike: spike.started)


def evidence_named(source: Path, cwd: Path) -> Path:
    """A path stands for itself, and the id of one of this repository's spikes for its evidence."""
    root = find_root(str(cwd))
    if source.exists() or not root or str(source) not in (folder.name for folder in spike_folders(Path(root))):
        return source
    evidence = next((spike.evidence for spike in list_spikes(cwd) if spike.id == str(source)), None)
    if evidence is None:
        raise Usage(f"Spike {source} has no verdict yet; run `spike verdict` first.")
    return Path(evidence)
