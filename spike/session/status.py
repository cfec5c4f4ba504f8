"""Where a repository's spikes stand, for `spike status`, `spike log` and `spike list`."""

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

# An expired spike has used up its time or its steps, or was abandoned, but has no verdict yet.
State = Literal["open", "expired", "closed"]


@frozen
class Status:
    """One spike in detail. Only a closed one has a `verdict`, and a place to which its `evidence` was written."""

    spike: Spike
    state: State
    elapsed: float  # seconds since the start
    chain: Chain  # the log's records, and any signs that it was tampered with
    steps: list[Step]  # one for each `spike verify`
    health: Health  # how the work is going, such as "converging" or "stuck"
    verdict: Verdict | None = None
    evidence: Path | None = None

    @property
    def seconds_left(self) -> float:
        """The time until the deadline, which is none unless the spike is open."""
        if self.state != "open":
            return 0
        return max(self.spike.pin.clock.seconds - self.elapsed, 0)


@frozen
class SpikeSummary:
    """One row of `spike list`. The fields are the keys of its JSON."""

    id: str
    pin: str  # the SHA-256 of what `spike start` fixed before the work
    hypothesis: str
    test: str
    started: float
    state: State
    verdict: str | None = None  # "ship" or "kill"
    reasons: list[str] = field(default_factory=list)  # the rules that killed it
    evidence: str | None = None  # the path of its bundle
    tag: str | None = None  # the git tag that `spike tag` made


def status_of(spike: Spike) -> Status:
    """Read how a spike stands: from its log and the working tree or, once it is closed, from its evidence."""
    if spike.closed:
        return _status_of_closed(spike)
    log = spike.log.freeze()
    elapsed = log.now.elapsed
    chain = read_chain(log.content, spike.pin_id)
    steps = steps_of(spike.pin, chain.records)
    is_expired = spent_budget(spike.pin, elapsed, len(steps)) or log.head.abandoned
    health = health_of(steps, spike.task.base, spike.snapshots.take())
    return Status(spike, "expired" if is_expired else "open", elapsed=elapsed, chain=chain, steps=steps, health=health)


def list_spikes(cwd: Path) -> list[SpikeSummary]:
    """Sum up the repository's open spike and every one that has a verdict, oldest first."""
    root = root_of(cwd)
    tags = _tags_by_spike(root)
    latest = Spike.find(root)
    summaries = []
    for folder in spike_folders(root):
        if latest and folder == latest.folder and not latest.closed:
            summaries.append(_summary_of_unjudged(latest))
        elif (folder / "evidence").is_dir():
            summaries.append(_summary_of_closed(root, folder, tags))
    return sorted(summaries, key=lambda summary: summary.started)


def evidence_named(source: Path, cwd: Path) -> Path:
    """Find the evidence that the user means: a path stands for itself, and the id of a spike here for its evidence."""
    root = find_root(str(cwd))
    if source.exists() or not root:
        return source
    spike_ids = [folder.name for folder in spike_folders(Path(root))]
    if str(source) not in spike_ids:
        return source
    evidence = next((summary.evidence for summary in list_spikes(cwd) if summary.id == str(source)), None)
    if evidence is None:
        raise Usage(f"Spike {source} has no verdict yet; run `spike verdict` first.")
    return Path(evidence)


def _status_of_closed(spike: Spike) -> Status:
    evidence = Evidence(spike.evidence)
    chain = evidence.chain
    steps = steps_of(spike.pin, chain.records)
    health = health_of(steps, spike.task.base, evidence.close.judged)
    exported = last_export(spike.root, spike.folder)
    elapsed = chain.records[-1].at.elapsed
    return Status(
        spike,
        "closed",
        elapsed=elapsed,
        chain=chain,
        steps=steps,
        health=health,
        verdict=evidence.claimed(),
        evidence=exported,
    )


def _tags_by_spike(root: Path) -> dict[str, str]:
    """Map the id of each spike that `spike tag` has tagged to its tag, such as `spike/ship/ID`."""
    output = run_git(root, ("for-each-ref", "--format=%(refname:strip=2)", "refs/tags/spike"), user_variables())
    return {tag.rpartition("/")[2]: tag for tag in output.decode(errors="replace").split()}


def _summary_of_unjudged(spike: Spike) -> SpikeSummary:
    task = spike.task
    return SpikeSummary(
        id=task.id,
        pin=spike.pin_id,
        hypothesis=task.hypothesis,
        test=task.test,
        started=task.started,
        state=status_of(spike).state,
    )


def _summary_of_closed(root: Path, folder: Path, tags: dict[str, str]) -> SpikeSummary:
    evidence = Evidence(folder / "evidence")
    task = evidence.task
    verdict = evidence.claimed()
    exported = last_export(root, folder)
    bundle = exported if exported and exported.is_dir() else evidence.folder
    return SpikeSummary(
        id=task.id,
        pin=evidence.pin_id,
        hypothesis=task.hypothesis,
        test=task.test,
        started=task.started,
        state="closed",
        verdict=verdict.verdict,
        reasons=verdict.reasons,
        evidence=str(bundle),
        tag=tags.get(task.id),
    )
