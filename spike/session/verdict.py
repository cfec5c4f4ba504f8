"""Judging a spike, and closing it with its evidence. `spike verdict`, `abandon`, `run` and the stop hook share this.

The pin is what `spike start` fixes before the work: the tests, the base, the options and the deadline. A step is one
`spike verify`. A tree is a git tree, a snapshot of the user's files. The holdout is hidden tests that the author of the
change never sees.
"""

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
from spike.git.command import GitFailed
from spike.git.repository import Repository
from spike.judge.examine import examine
from spike.judge.facts import Facts
from spike.judge.judge import judge
from spike.model.errors import BadData, Usage
from spike.model.frozen import frozen
from spike.model.pin import is_object_id, require_pin_id, short_pin
from spike.model.presets import keys_of_challenger
from spike.model.records import Abandoned, Close, read_chain
from spike.model.runs import Run
from spike.model.serialization import NewerFormat, decode
from spike.model.submission import Guard, Holdout, Progress, Submission
from spike.model.text import one_line
from spike.model.timebox import steps_of, timebox_of, tree_to_judge
from spike.room.workbench import Withheld, Workbench
from spike.session.earlier_evidence import earlier_answers
from spike.session.export import destination, export
from spike.session.log import FrozenLog
from spike.session.state import Spike, is_store_damaged, root_of, set_aside
from spike.session.touching_commits import touching_commits
from spike.system.locks import is_locked, locked
from spike.system.sandbox import INSIDE
from spike.system.scratch import folder_appearing
from spike.task.plan import read_holdout

_RUNNING_STEP_SECONDS = 10  # how long a verdict waits for a step that is still running
_POLL_SECONDS = 0.05
_LONGEST_REASON = 1000  # characters, for abandoning a spike


@frozen
class VerdictInputs:
    """What the caller brings to the verdict, beyond the spike's own state."""

    holdout: Holdout | None = None
    faults: list[str] = field(default_factory=list)  # tampering that only the caller can see
    files: dict[str, bytes] = field(default_factory=dict)  # further files for the evidence, such as a transcript
    abandon: Abandoned | None = None  # the record to log, if the spike is being abandoned
    withheld: Withheld = field(default_factory=Withheld)  # what the verdict's runs must not read
    damage: list[str] = field(default_factory=list)  # what an eval's agent did to its trial
    put_back: list[str] = field(default_factory=list)  # what it changed in the prepared environment
    jobs: int | None = None  # how many mutants to try at a time
    reference: bytes | None = None  # a solution that is known to be right, as a patch for the base
    guard: Guard = "row"  # which old tests must still pass: the suite's ("row"), also the "related" ones, or "all"
    counter_tests: dict[str, bytes] = field(default_factory=dict)  # those given at start, if the state lacks them
    task_text: str = ""  # what the agent was told beyond the hypothesis


@frozen
class _WorkToJudge:
    """A spike's work and its log, as they stood when the judging began."""

    submission: Submission
    log: FrozenLog
    closing: Close  # the record that will end the bundle's log
    baseline: bytes | None  # the stored run of the suite on the base
    notes: list[str]


def verdict(
    cwd: Path,
    delivery: Delivery,
    pin_id: str | None,
    holdout: Path | None,
    dry_run: bool,
    jobs: int | None,
    progress: Progress,
) -> Judged:
    """Carry out `spike verdict` on the latest spike. `pin_id` is how the user expects the pin's id to begin."""
    require_pin_id(pin_id)
    spike = Spike.latest(cwd)
    inputs = VerdictInputs(jobs=jobs)
    if pin_id is not None and not spike.pin_id.startswith(pin_id.lower()):
        actual = short_pin(spike.pin_id)
        if spike.closed:
            raise BadData(f"The closed spike's pin is {actual}, not {pin_id}; `spike list` shows the others.")
        inputs = replace(inputs, faults=[f"the pin is {actual}, not the one given with --pin"])

    if dry_run and spike.closed:
        note = "This spike is closed; its verdict is final."
        return Judged(Evidence(spike.evidence).verdict, None, [note], is_closed=True)
    if dry_run:
        return preview(spike, inputs, progress)
    if spike.supervised:
        note = "This is only a preview: `spike run` gives the verdict when the agent has ended."
        return replace(preview(spike, inputs, progress), notes=[note])

    if not spike.closed and not spike.log.freeze().head.abandoned:
        withheld = Withheld((holdout,) if holdout else ())
        inputs = replace(inputs, holdout=_read_pinned_holdout(spike, holdout), withheld=withheld)
    return close(spike, inputs, delivery, progress)


def abandon(cwd: Path, reason: str, out: Path | None, progress: Progress) -> Judged | Path:
    """Carry out `spike abandon`. If the state is too damaged for a verdict, set it aside and give its new folder."""
    try:
        spike = Spike.open(cwd)
        abandoned = Abandoned(one_line(spike.masker.text(reason), _LONGEST_REASON))
        if spike.supervised:  # only the supervisor closes it
            spike.log.append(abandoned)
            return preview(spike, VerdictInputs(), progress)
        return close(spike, VerdictInputs(abandon=abandoned), Delivery(out), progress)
    except (BadData, GitFailed) as error:
        if isinstance(error, NewerFormat) or not is_store_damaged(root_of(cwd), thorough=True):
            raise
        return set_aside(root_of(cwd))


def preview(spike: Spike, inputs: VerdictInputs, progress: Progress) -> Judged:
    """Judge the spike as it stands, but write no evidence and leave it open."""
    bench = _isolated_workbench(spike, inputs, progress, is_preview=True)
    work = _collect_work(spike, inputs, progress, is_preview=True)
    return Judged(judge(_examine(spike, work, bench)), None, [])


def close(spike: Spike, inputs: VerdictInputs, delivery: Delivery, progress: Progress) -> Judged:
    """Judge the spike, unless it has its verdict already, and deliver the bundle.

    The spike is closed at the moment when its evidence folder appears in the state.
    """
    path = destination(spike, delivery.out)
    delivery.require_key_works()
    with locked(spike.judging_lock):
        if spike.closed:
            check_sums(spike.evidence)
            judged = Judged(Evidence(spike.evidence).claimed(), None, [])
        else:
            _wait_for_running_steps(spike, progress)
            with folder_appearing(spike.evidence) as folder:
                judged = _judge_into(folder, spike, inputs, progress)
        if delivery.key:
            progress("")  # a spinner would draw over the question for a passphrase
        export(spike, path, delivery.thin, delivery.key)
    return Judged(judged.verdict, path, judged.notes, delivery.key, is_closed=True)


def _judge_into(folder: Path, spike: Spike, inputs: VerdictInputs, progress: Progress) -> Judged:
    """Judge the spike, and write its evidence to `folder`."""
    bench = _isolated_workbench(spike, inputs, progress, is_preview=False)
    work = _collect_work(spike, inputs, progress, is_preview=False)
    load_report_meanwhile(spike.task.test_file)
    facts = _examine(spike, work, bench)
    final_verdict = judge(facts)

    write_steps(folder, work.submission.steps, spike.task.base, spike.kept.fetch, spike.store, spike.masker)
    closing = replace(work.closing, packages=facts.packages, confinement=facts.confinement)
    files = {
        "pin.json": spike.pin_bytes,
        "loop.jsonl": work.log.followed_by(closing).content,
        BASELINE: work.baseline,
        **inputs.files,
    }
    notes = write_evidence(folder, facts, final_verdict, files, bench, spike.masker)
    return Judged(final_verdict, folder, work.notes + notes)


def _isolated_workbench(spike: Spike, inputs: VerdictInputs, progress: Progress, is_preview: bool) -> Workbench:
    """Make the workbench for the verdict's runs, confined as the pin asks."""
    options = spike.task.options
    bench = replace(spike.workbench(), progress=progress, jobs=inputs.jobs)
    is_in_sandbox_already = is_preview and spike.supervised and INSIDE in os.environ  # as an agent's preview is
    runs_nothing = inputs.abandon is not None
    withheld = replace(inputs.withheld, variables=keys_of_challenger(options.challenger))
    if options.challenger:
        withheld = replace(
            withheld, paths=(*withheld.paths, *earlier_answers(Repository(spike.root), spike.task.selectors))
        )
    if is_in_sandbox_already or runs_nothing:
        bench.isolate(sandboxed=False, passed=options.env, hosts=(), withheld=withheld)
    else:
        bench.isolate(options.sandbox, options.env, options.allow_hosts, withheld)
    return bench


def _collect_work(spike: Spike, inputs: VerdictInputs, progress: Progress, is_preview: bool) -> _WorkToJudge:
    """Take the last snapshot, choose the tree to judge, and note any sign that the state was tampered with."""
    task = spike.task
    progress("Taking a snapshot")
    present = spike.snapshots.take(thorough=True)
    log = spike.log.freeze()
    if inputs.abandon and not log.head.abandoned:
        log = log.followed_by(inputs.abandon)

    faults = [*spike.faults, *inputs.faults]
    steps = steps_of(spike.pin, read_chain(log.content, spike.pin_id).records)
    # Once the time or the steps have run out, this is what the last step left in time, and not the present files.
    tree = tree_to_judge(spike.pin, steps, log.now.elapsed, present)
    if tree != present and not _has_snapshot(spike, tree):
        faults.append("the snapshot of the last step is gone")
        tree = task.base
    baseline = spike.kept.fetch(task.measured.baseline_sha256)
    if baseline is None and task.measured.baseline_sha256:
        faults.append("the suite's baseline was edited")

    closing = Close(
        judged=tree,
        present=present,
        faults=faults,
        touching_commits=touching_commits(spike),
        damage=inputs.damage,
        put_back=inputs.put_back,
    )
    # Read the log as the evidence will hold it. The closing record is chained to the hash in the log's head file, so
    # the chain breaks if records were removed from the end of the log.
    chain = read_chain(log.followed_by(closing).content, spike.pin_id)
    changes, sources = read_changes(spike.store, task, tree)
    submission = replace(
        submission_of(task, spike.pin_id, tree, changes, sources, chain.records),
        timebox=timebox_of(spike.pin, chain, closing, log.now.elapsed),
        holdout=inputs.holdout,
        preview=is_preview,
        guard=inputs.guard,
        counter_tests=inputs.counter_tests or spike.kept.fetch_files(task.counter_tests_sha256),
        task_text=inputs.task_text,
    )
    notes = []
    # The reference is used only if it applies to the base.
    if spike.store.takes(task.base, inputs.reference or b""):
        submission = replace(submission, reference=inputs.reference)
    else:
        notes.append(UNFIT_SOLUTION)
    return _WorkToJudge(submission=submission, log=log, closing=closing, baseline=baseline, notes=notes)


def _has_snapshot(spike: Spike, tree: str) -> bool:
    return is_object_id(tree) and bool(spike.store.read_blobs([tree]))


def _examine(spike: Spike, work: _WorkToJudge, bench: Workbench) -> Facts:
    baseline = decode(Run, work.baseline, BASELINE) if work.baseline else None
    return examine(spike.task, work.submission, bench, baseline)


def _read_pinned_holdout(spike: Spike, path: Path | None) -> Holdout | None:
    """Read the hidden tests at `path`, and raise `Usage` unless they are just those that were pinned, if any were."""
    pinned = spike.task.holdout
    if pinned is None:
        if path is not None:
            raise Usage("No holdout was pinned at start, so none can count now; leave --holdout out.")
        return None
    if path is None:
        raise Usage("A holdout was pinned at start; supply it again with --holdout PATH.")
    holdout = read_holdout(path)
    if holdout.sha256 != pinned.sha256:
        raise Usage(f"{path} is not the holdout that was pinned; supply the same files, under the same names.")
    return holdout


def _wait_for_running_steps(spike: Spike, progress: Progress) -> None:
    """Give any running `spike verify` a moment to end. One that takes longer is judged as interrupted."""
    deadline = time.monotonic() + _RUNNING_STEP_SECONDS
    while is_locked(spike.step_lock, even_shared=True) and time.monotonic() < deadline:
        progress("Waiting for a running step")
        time.sleep(_POLL_SECONDS)
