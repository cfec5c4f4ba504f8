"""Putting a spike through the pipeline. verdict, abandon, run and the stop hook share this."""

import os
from dataclasses import field, replace
from pathlib import Path

from spike.bundle.evidence import BASELINE
from spike.bundle.sources import read_changes, submission_of
from spike.bundle.writing import put, write_facts, write_records, write_steps
from spike.git.command import GitFailed, run_git, user_variables
from spike.model.chain import read_chain
from spike.model.facts import Holdout, Progress
from spike.model.frozen import frozen
from spike.model.loop import steps_of, timebox_of, tree_to_judge
from spike.model.pin import is_object_id
from spike.model.records import Abandoned, Close
from spike.model.runs import Run
from spike.model.shape import decode
from spike.model.text import listing
from spike.model.verdict import Verdict
from spike.pipeline.examine import examine
from spike.report.loading import load_meanwhile
from spike.room.workbench import Withheld
from spike.rules.judge import judge
from spike.session.state import Spike
from spike.system.sandbox import INSIDE

_SCANNED_DIFF_BYTES = 16 * 1024 * 1024
_COMMITS_SEARCHED = "50"


@frozen
class VerdictInputs:
    """What the caller brings to the verdict."""

    holdout: Holdout | None = None
    faults: list[str] = field(default_factory=list)  # tampering that only the caller can see
    files: dict[str, bytes] = field(default_factory=dict)  # more for the bundle, such as a transcript
    abandon: Abandoned | None = None
    withheld: Withheld = field(default_factory=Withheld)
    damage: list[str] = field(default_factory=list)
    put_back: list[str] = field(default_factory=list)
    jobs: int | None = None


def judge_spike(
    spike: Spike, inputs: VerdictInputs, progress: Progress, folder: Path | None
) -> tuple[Verdict, list[str]]:
    """Writes the evidence to `folder`; with none, it is a preview. Also returns notes for the user."""
    pin, task, bench = spike.pin, spike.task, replace(spike.workbench(), progress=progress, jobs=inputs.jobs)
    # An agent's preview is inside the sandbox already. An abandoned spike runs nothing.
    is_spared = (folder is None and spike.supervised and INSIDE in os.environ) or inputs.abandon
    bench.isolate(task.options.sandbox and not is_spared, task.options.env, inputs.withheld)
    progress("Taking a snapshot")
    present, log = spike.snapshots.take(thorough=True), spike.log.freeze()
    if inputs.abandon and not log.head.abandoned:
        log = log.followed_by(inputs.abandon)
    chain, faults = read_chain(log.content, spike.pin_id), [*spike.faults, *inputs.faults]
    tree = tree_to_judge(pin, steps_of(pin, chain.records), log.now.elapsed, present)
    if tree != present and not (is_object_id(tree) and spike.store.read_blobs([tree])):
        faults.append("the snapshot of the last step is gone")
        tree = task.base
    baseline = spike.kept.fetch(task.measured.baseline_sha256)
    if baseline is None and task.measured.baseline_sha256:
        faults.append("the suite's baseline was edited")
    close = Close(tree, present, faults, _touching_commits(spike), None, inputs.damage, inputs.put_back)
    listed, sources = read_changes(spike.store, task, tree)
    submission = replace(
        submission_of(task, spike.pin_id, tree, listed, sources, chain.records),
        timebox=timebox_of(pin, chain, close, log.now.elapsed),
        holdout=inputs.holdout,
        preview=folder is None,
    )
    if folder:
        load_meanwhile(task.test_file)
    facts = examine(task, submission, bench, decode(Run, baseline, BASELINE) if baseline else None)
    verdict, notes = judge(facts), []
    if left_out := [name for name, content in facts.artifacts.items() if content is None]:
        notes.append(f"Artifacts left out as links, too large or holding a secret: {listing(left_out)}.")
    if folder is None:
        return verdict, notes
    progress("Writing the evidence")
    whole_log = log.followed_by(replace(close, packages=facts.packages)).content
    write_records(folder, spike.pin_bytes, whole_log, baseline, verdict)
    for name, content in inputs.files.items():
        put(folder, name, content)
    write_facts(folder, facts, listed, sources, spike.store)
    write_steps(folder, submission.steps, task.base, spike.kept.fetch, spike.store, spike.masker)
    with open(folder / "code.diff", "rb") as diff:
        if spike.masker.holds_secret(diff.read(_SCANNED_DIFF_BYTES)):
            notes.append("code.diff holds what looks like a secret, and a diff is never altered. Check before sharing.")
    from spike.report.companions import write_companions  # loads while the room is being removed

    write_companions(folder, facts, verdict, spike.store)
    return verdict, notes


def _touching_commits(spike: Spike) -> list[str]:
    """Commits since the pin in which a pinned file was not as pinned."""
    task = spike.task

    def git(*arguments: str, stdin: bytes = b"") -> list[str]:
        return run_git(spike.root, ("--literal-pathspecs", *arguments), user_variables(), stdin).decode().split()

    if task.commit is None or not task.commit.isalnum():
        return []
    try:
        since, touching = f"{task.commit}..HEAD", []
        for file in task.test_files:
            if commits := git("rev-list", "-n", _COMMITS_SEARCHED, "--ancestry-path", since, "--", file):
                pinned = git(
                    "hash-object", "--path", file, "--stdin", stdin=spike.store.read_file(task.base, file) or b""
                )
                touching += [c for c in commits if git("ls-tree", c, "--", file)[2:3] != pinned]
        return list(dict.fromkeys(touching))
    except GitFailed:
        return []  # history was rewritten and the pin's commit is gone
