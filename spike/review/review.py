"""`spike review`: prepare, examine and judge a change that already exists. Only the evidence is written.

The evidence, or bundle, is the folder that holds the verdict and all that is needed to judge again. Its pin is the task
as `pin.json` stores it, and its baseline is the suite's run on the code before the change.
"""

import time
from dataclasses import replace
from pathlib import Path

from spike.checks.suite.record import SuiteRuns, suite_seconds
from spike.evidence.bundle.delivery import Delivery, Judged, complete, require_vacant, require_writable
from spike.evidence.bundle.reading import BASELINE
from spike.evidence.recording import write_evidence
from spike.git.repository import Repository
from spike.judge.examine import examine
from spike.judge.facts import Facts
from spike.judge.judge import judge
from spike.judge.verdict import Verdict
from spike.model.pin import Clock, Pin, sha256
from spike.model.records import Close, Start, seal
from spike.model.serialization import encode
from spike.model.submission import Progress
from spike.model.task import Task
from spike.review.main_project import set_up_where_the_proof_is
from spike.review.request import ReviewRequest
from spike.review.setup import ReviewSetup
from spike.system.clock import stamp
from spike.system.machine import masker_for
from spike.system.scratch import folder_appearing
from spike.task.base_runs import Prepared
from spike.task.prepare import prepare


def review(request: ReviewRequest, cwd: Path, progress: Progress) -> Judged:
    """Judge the change that the request names, in the repository around `cwd`."""
    if request.delivery:
        _require_deliverable(request.delivery, Repository.around(cwd).root)
    with set_up_where_the_proof_is(request, cwd, progress) as (setup, baseline):
        prepared = prepare(setup.base, setup.plan, setup.bench, only_lists_suite=True, baseline=baseline)
        task = replace(prepared.task, other_projects=setup.other_projects)
        judged, _ = judge_review(setup, replace(prepared, task=task), request.delivery)
        return judged


def judge_review(setup: ReviewSetup, prepared: Prepared, delivery: Delivery | None) -> tuple[Judged, Facts]:
    """Examine and judge a prepared review, and write its evidence unless `delivery` is None."""
    task = replace(prepared.task, commit=setup.commit)
    submission = replace(
        setup.submission_for(task),
        holdout=setup.plan.holdout,
        reference=setup.reference,
        guard=setup.guard,
        counter_tests=setup.plan.counter_tests,
        task_text=setup.task_text,
    )
    facts = _with_final_pin(examine(task, submission, setup.bench, prepared.baseline))
    verdict = judge(facts)
    notes = [*setup.notes, *prepared.notes]
    if delivery is None:
        return Judged(verdict, None, notes), facts

    root = setup.base.root
    path = delivery.out.resolve() if delivery.out else root / "evidence" / task.id
    require_vacant(path, root)
    with folder_appearing(path) as folder:
        notes += _write_bundle(folder=folder, setup=setup, facts=facts, verdict=verdict, delivery=delivery)
    return Judged(verdict, path, notes, delivery.key), facts


def _require_deliverable(delivery: Delivery, root: Path) -> None:
    """Raise now, before any test has run, if the evidence could not be signed or written."""
    if delivery.out:
        require_vacant(delivery.out.resolve(), root)
    delivery.require_key_works()
    require_writable(delivery.out.resolve() if delivery.out else root / "evidence")


def _with_final_pin(facts: Facts) -> Facts:
    """Add the baseline's time and digest to the task, and give the submission the id of the resulting pin.

    This must wait until after the examination, since only then is a review's baseline complete.
    """
    baseline = _baseline_file(facts)
    digest = sha256(baseline) if baseline else None
    task = facts.task.with_measured(suite_seconds=suite_seconds(facts), baseline_sha256=digest)
    submission = replace(facts.submission, pin_id=sha256(_pin_file(task)))
    return replace(facts, task=task, submission=submission)


def _write_bundle(folder: Path, setup: ReviewSetup, facts: Facts, verdict: Verdict, delivery: Delivery) -> list[str]:
    """Fill the evidence folder, and return notes for the user."""
    bench = setup.bench
    files = {
        "pin.json": _pin_file(facts.task),
        "loop.jsonl": _log_file(facts, verdict.pin),
        BASELINE: _baseline_file(facts),
    }
    notes = write_evidence(
        folder=folder, facts=facts, verdict=verdict, files=files, bench=bench, masker=masker_for(bench.places or {})
    )
    if delivery.key:
        bench.progress("")  # a spinner would draw over the question for a passphrase
    complete(folder=folder, store=bench.store, task=facts.task, thin=delivery.thin, key=delivery.key)
    return notes


def _pin_file(task: Task) -> bytes:
    """Encode the task as `pin.json`, with a clock that allows no time, since a review has none."""
    return encode(Pin(task, Clock(task.started, 0)))


def _baseline_file(facts: Facts) -> bytes | None:
    baselines = SuiteRuns.of(facts).baselines
    return encode(baselines[0]) if baselines else None


def _log_file(facts: Facts, pin_id: str) -> bytes:
    """Make the log of a spike that was started and closed at once, so that every bundle is read in the same way."""
    tree = facts.submission.tree
    opening, first_line = seal(0, stamp(time.time()), Start(pin_id), pin_id)
    closing = Close(tree, tree, packages=facts.packages, confinement=facts.confinement)
    _, last_line = seal(1, opening.at, closing, opening.hash)
    return first_line + last_line
