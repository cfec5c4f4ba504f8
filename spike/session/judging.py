"""Gathering a spike's evidence into a folder and judging it. verdict, abandon, run and the stop hook share this."""

import os
from dataclasses import field
from pathlib import Path

from spike.bundle.evidence import BASELINE, Evidence
from spike.bundle.writing import put, write_artifacts, write_changes, write_runs, write_steps
from spike.git.command import GitFailed, run_git, user_variables
from spike.model.chain import read_chain
from spike.model.changes import classify
from spike.model.frozen import frozen
from spike.model.loop import allowing_for_steps, repeats_due, steps_of, tree_to_judge
from spike.model.pin import is_object_id
from spike.model.records import Abandoned, Close
from spike.model.runs import Run
from spike.model.shape import decode, encode
from spike.model.text import listing
from spike.pipeline.examine import Examination
from spike.pipeline.holdout import Holdout
from spike.room.ecosystems import Project, find_ecosystem
from spike.room.room import Progress, Recorded, Room
from spike.runners import runner_named
from spike.session.state import Spike
from spike.system.files import scratch_folder

_SCANNED_DIFF_BYTES = 16 * 1024 * 1024
_COMMITS_SEARCHED = "50"


@frozen
class VerdictInputs:
    """What the caller brings to the verdict."""

    holdout: Holdout | None = None
    faults: list[str] = field(default_factory=list)  # tampering that only the caller can see
    files: dict[str, bytes] = field(default_factory=dict)  # more for the bundle, such as a transcript
    preview: bool = False
    abandon: Abandoned | None = None


def gather(spike: Spike, folder: Path, inputs: VerdictInputs, progress: Progress) -> tuple[Evidence, list[str]]:
    """Writes the raw records and reads them back. Also returns notes for the user."""
    pin, notes = spike.pin, list[str]()
    progress("Taking a snapshot")
    present = spike.snapshots.take(thorough=True)
    log = spike.log.freeze()
    if inputs.abandon and not log.head.abandoned:
        log = log.followed_by(inputs.abandon)
    records = read_chain(log.content, spike.pin_id).records
    steps = steps_of(pin, records)
    judged = tree_to_judge(pin, steps, log.now.elapsed, present)
    host, faults = spike.host, [*inputs.faults]
    if judged != present and not (is_object_id(judged) and spike.store.read_blobs([judged])):
        faults.append("the snapshot of the last step is gone")
        judged = pin.base
    deltas, sources = write_changes(folder, spike.store, pin, judged)
    baseline = spike.kept.fetch(pin.measured.baseline_sha256)
    if baseline is not None:
        put(folder, BASELINE, baseline)
    elif pin.measured.baseline_sha256:
        faults.append("the suite's baseline was edited")
    runs: list[Recorded] = []
    packages = None
    if not log.head.abandoned:
        project = Project(spike.root, pin.folder, pin.runner, dict(os.environ), host.program or None)
        ecosystem = find_ecosystem(runner_named(pin.runner).ecosystem, project)
        packages = ecosystem.toolchain.packages
        with scratch_folder(outside=spike.root, wait=False) as scratch:
            room = Room(scratch, spike.store, allowing_for_steps(pin, steps), ecosystem, host.places, os.environ)
            examination = Examination(
                room=room,
                judged=judged,
                deltas=deltas,
                changes=classify(pin, deltas, sources, records),
                repeats=repeats_due(pin, steps),
                baseline=decode(Run, baseline, BASELINE) if baseline else None,
                holdout=inputs.holdout,
                diff=folder / "code.diff",
                progress=progress,
            )
            runs = examination.conduct()
            if left_out := write_artifacts(folder, examination.artifacts, room.masker):
                notes.append(f"Artifacts left out as links, too large or holding a secret: {listing(left_out)}.")
    close = Close(judged, present, [*spike.faults, *faults], _touching_commits(spike), packages)
    files = {"pin.json": spike.pin_bytes, "loop.jsonl": log.followed_by(close).content, **inputs.files}
    files |= {f"holdout/{name}": content for name, content in (inputs.holdout.files if inputs.holdout else {}).items()}
    for name, content in files.items():
        put(folder, name, content)
    write_runs(folder, pin, runs)
    if not inputs.preview:
        write_steps(folder, steps, pin.base, spike.kept, spike.store, spike.masker)
    with open(folder / "code.diff", "rb") as diff:
        if spike.masker.holds_secret(diff.read(_SCANNED_DIFF_BYTES)):
            notes.append("code.diff holds what looks like a secret, and a diff is never altered. Check before sharing.")
    evidence = Evidence(folder, inputs.preview)
    put(folder, "verdict.json", encode(evidence.verdict))
    return evidence, notes


def _touching_commits(spike: Spike) -> list[str]:
    """Commits since the pin in which the pinned file was not as pinned."""
    pin = spike.pin

    def git(*arguments: str, stdin: bytes = b"") -> list[str]:
        return run_git(spike.root, ("--literal-pathspecs", *arguments), user_variables(), stdin).decode().split()

    if pin.commit is None or not pin.commit.isalnum():
        return []
    try:
        commits = git(
            "rev-list", "-n", _COMMITS_SEARCHED, "--ancestry-path", f"{pin.commit}..HEAD", "--", pin.test_file
        )
        if not commits:
            return []
        content = spike.store.read_file(pin.base, pin.test_file) or b""
        pinned = git("hash-object", "--path", pin.test_file, "--stdin", stdin=content)
        return [c for c in commits if git("ls-tree", c, "--", pin.test_file)[2:3] != pinned]
    except GitFailed:
        return []  # history was rewritten and the pin's commit is gone
