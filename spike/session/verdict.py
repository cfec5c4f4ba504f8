"""Judging a spike, keeping the evidence and closing it. verdict, abandon, run and the stop hook share this."""

import os
import time
from dataclasses import field, replace
from pathlib import Path

from spike.checks.reference.record import UNFIT_SOLUTION
from spike.evidence.bundle.checksums import check_sums
from spike.evidence.bundle.delivery import Delivery, Judged
from spike.evidence.bundle.reading import BASELINE, Evidence
from spike.evidence.bundle.sources import read_changes, submission_of
from spike.evidence.bundle.writing import write_steps
from spike.evidence.recording import load_report_meanwhile, write_evidence
from spike.git.command import GitFailed, run_git, user_variables
from spike.judge.examine import examine
from spike.judge.judge import judge
from spike.judge.verdict import Verdict
from spike.model.errors import BadData, Usage
from spike.model.frozen import frozen
from spike.model.pin import is_object_id, require_pin_id
from spike.model.records import Abandoned, Close, read_chain
from spike.model.runs import Run
from spike.model.serialization import NewerFormat, decode
from spike.model.submission import Guard, Holdout, Progress
from spike.model.text import one_line
from spike.model.timebox import steps_of, timebox_of, tree_to_judge
from spike.room.workbench import Withheld
from spike.session.export import destination, export
from spike.session.state import Spike, is_store_damaged, root_of, set_aside
from spike.system.files import folder_appearing, is_locked, locked
from spike.system.sandbox import INSIDE
from spike.task.plan import read_holdout

_RUNNING_STEP_SECONDS = 10
_LONGEST_REASON = 1000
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
    reference: bytes | None = None  # a patch for the base
    guard: Guard = "row"


def judge_spike(
    spike: Spike, inputs: VerdictInputs, progress: Progress, folder: Path | None
) -> tuple[Verdict, list[str]]:
    """Writes the evidence to `folder`; with none, it is a preview. Also returns notes for the user."""
    pin, task, bench = spike.pin, spike.task, replace(spike.workbench(), progress=progress, jobs=inputs.jobs)
    # An agent's preview is inside the sandbox already. An abandoned spike runs nothing.
    is_spared = (folder is None and spike.supervised and INSIDE in os.environ) or inputs.abandon
    hosts = () if is_spared else task.options.allow_hosts
    bench.isolate(task.options.sandbox and not is_spared, task.options.env, hosts, inputs.withheld)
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
    # As the bundle will hold it. The closing record follows from the head, so it shows if the last steps were cut off.
    chain = read_chain(log.followed_by(close).content, spike.pin_id)
    submission = replace(
        submission_of(task, spike.pin_id, tree, *read_changes(spike.store, task, tree), chain.records),
        timebox=timebox_of(pin, chain, close, log.now.elapsed),
        holdout=inputs.holdout,
        preview=folder is None,
        guard=inputs.guard,
    )
    fits = spike.store.takes(task.base, inputs.reference or b"")
    submission, notes = replace(submission, reference=inputs.reference if fits else None), [UNFIT_SOLUTION] * (not fits)
    if folder:
        load_report_meanwhile(task.test_file)
    facts = examine(task, submission, bench, decode(Run, baseline, BASELINE) if baseline else None)
    verdict = judge(facts)
    if folder is None:
        return verdict, []

    write_steps(folder, submission.steps, task.base, spike.kept.fetch, spike.store, spike.masker)
    whole_log = log.followed_by(replace(close, packages=facts.packages, confinement=facts.confinement)).content
    files = {"pin.json": spike.pin_bytes, "loop.jsonl": whole_log, BASELINE: baseline, **inputs.files}
    return verdict, notes + write_evidence(folder, facts, verdict, files, bench, spike.masker)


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


def verdict(
    cwd: Path,
    delivery: Delivery,
    pin_id: str | None,
    holdout: Path | None,
    dry_run: bool,
    jobs: int | None,
    progress: Progress,
) -> Judged:
    require_pin_id(pin_id)
    spike = Spike.latest(cwd)
    is_other = pin_id is not None and not spike.pin_id.startswith(pin_id.lower())
    inputs = VerdictInputs(faults=[f"the pin is {spike.pin_id[:16]}, not the one given with --pin"] if is_other else [])
    inputs = replace(inputs, jobs=jobs)
    if spike.closed and is_other:
        raise BadData(f"The closed spike's pin is {spike.pin_id[:16]}, not {pin_id}; `spike list` shows the others.")
    if spike.supervised and not dry_run:
        note = "This is only a preview: `spike run` gives the verdict when the agent has ended."
        return replace(judged := preview(spike, inputs, progress), notes=[*judged.notes, note])
    if dry_run and not spike.closed:
        return preview(spike, inputs, progress)
    if dry_run:
        return Judged(Evidence(spike.evidence).verdict, None, ["This spike is closed; its verdict is final."])
    if not spike.closed and not spike.log.freeze().head.abandoned:
        inputs = replace(
            inputs, holdout=_matching_holdout(spike, holdout), withheld=Withheld((holdout,) if holdout else ())
        )
    return close(spike, inputs, delivery, progress)


def abandon(cwd: Path, reason: str, out: Path | None, progress: Progress) -> Judged | Path:
    """A path: the state was too damaged for a verdict, and is set aside there."""
    try:
        spike = Spike.open(cwd)
        record = Abandoned(one_line(spike.masker.text(reason), _LONGEST_REASON))
        if spike.supervised:
            spike.log.append(record)
            return preview(spike, VerdictInputs(), progress)
        return close(spike, VerdictInputs(abandon=record), Delivery(out), progress)
    except (BadData, GitFailed) as error:
        if isinstance(error, NewerFormat) or not is_store_damaged(root_of(cwd), thorough=True):
            raise
        return set_aside(root_of(cwd))


def preview(spike: Spike, inputs: VerdictInputs, progress: Progress) -> Judged:
    result, notes = judge_spike(spike, inputs, progress, None)
    return Judged(result, None, notes)


def close(spike: Spike, inputs: VerdictInputs, delivery: Delivery, progress: Progress) -> Judged:
    """The spike is closed at the moment its evidence folder appears in the state."""
    path = destination(spike, delivery.out)
    delivery.require_key_works()
    notes: list[str] = []
    with locked(spike.judging_lock):
        if spike.closed:
            check_sums(spike.evidence)
            result = Evidence(spike.evidence).claimed()
        else:
            _wait_for_running_steps(spike, progress)
            with folder_appearing(spike.evidence) as folder:
                result, notes = judge_spike(spike, inputs, progress, folder)
        if delivery.key:
            progress("")  # a spinner would draw over the question for a passphrase
        export(spike, path, delivery.thin, delivery.key)
    return Judged(result, path, notes, delivery.key)


def _matching_holdout(spike: Spike, path: Path | None) -> Holdout | None:
    pinned = spike.task.holdout
    if pinned is None and path is not None:
        raise Usage("No holdout was pinned at start, so none can count now; leave --holdout out.")
    if pinned is None:
        return None
    if path is None:
        raise Usage("A holdout was pinned at start; supply it again with --holdout PATH.")
    holdout = read_holdout(path)
    if holdout.sha256 != pinned.sha256:
        raise Usage(f"{path} is not the holdout that was pinned; supply the same files, under the same names.")
    return holdout


def _wait_for_running_steps(spike: Spike, progress: Progress) -> None:
    """One that takes longer is judged as interrupted."""
    until = time.monotonic() + _RUNNING_STEP_SECONDS
    while is_locked(spike.step_lock, even_shared=True) and time.monotonic() < until:
        progress("Waiting for a running step")
        time.sleep(0.05)
