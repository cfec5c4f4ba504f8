"""`spike start`: prove the test red, pin it, start the clock. All or nothing."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from spike.git.carried import carry_ignored
from spike.git.repository import Repository
from spike.git.snapshots import Snapshots, is_bundle
from spike.model.changes import Entry
from spike.model.durations import parse_duration
from spike.model.errors import BadData, Usage
from spike.model.frozen import frozen
from spike.model.hypothesis import hypotheses_in, with_hypothesis
from spike.model.pin import Host, Pin, pinned_digest, sha256
from spike.model.runs import Run
from spike.model.shape import encode
from spike.model.text import listing, one_line
from spike.pipeline import layout as start_layout
from spike.pipeline import plan as start_plan
from spike.pipeline.config import anchored, load_defaults
from spike.pipeline.holdout import Holdout
from spike.pipeline.measure import Measurement, measure
from spike.pipeline.settings import Settings
from spike.room.ecosystems import Ecosystem, Project, find_ecosystem
from spike.room.room import Progress, Room
from spike.runners.base import Runner
from spike.session.state import KeptFiles, Spike, spike_folder, store_path
from spike.system.clock import stamp
from spike.system.files import locked, remove_tree, scratch_folder, write_atomically
from spike.system.locate import STATE
from spike.system.machine import masker_for, places_of

DEFAULT_TIME = "90m"


@frozen
class Started:
    spike: Spike
    failure: str  # how the test fails on the base
    baseline: Run | None
    committed: bool
    holdout: Holdout | None
    notes: list[str]


@frozen
class _Plan:
    repository: Repository
    settings: Settings
    runner: Runner
    ecosystem: Ecosystem
    test: str
    test_file: str
    folder: str
    hypothesis: str
    original: bytes  # the test file as found
    pinned: bytes  # and with its hypothesis
    holdout: Holdout | None


def start(selector: str, hypothesis: str | None, given: Settings, cwd: Path, progress: Progress) -> Started:
    given.validate()
    repository = Repository.around(cwd)
    with locked(repository.root):
        if (other := Spike.find(repository.root)) and other.root == repository.root and not other.closed:
            raise Usage(f"Spike {other.pin.id} is still open; close it with `spike verdict` or `spike abandon`.")
        plan = _plan(repository, selector, hypothesis, given, cwd.resolve())
        with repository.hiding_state(), _state_folder(repository) as snapshots:
            progress("Taking a snapshot")
            notes: list[str] = []
            host = Host(plan.ecosystem.program, places_of(repository.root, plan.ecosystem.places), os.urandom(16).hex())
            draft, files, withheld = _draft(plan, snapshots, host, notes)
            with scratch_folder(outside=repository.root) as scratch:
                room = Room(scratch, snapshots.store, draft, plan.ecosystem, host.places, os.environ)
                measurement = measure(room, plan.holdout, {path: repository.root / path for path in withheld}, progress)
                for program in filter(None, map(room.missing_program, draft.options.checks)):
                    notes.append(f"A check needs {program}, which is not on PATH. No verdict can be given without it.")
            pin = _completed(draft, measurement, files, notes)
            spike, committed = _open(plan, pin, host, measurement.baseline)
    if pin.issue:
        from spike.publish.announce import announce

        progress("Posting the pin")
        notes += announce(spike, pin.issue, named=given.issue is not None)
    return Started(spike, measurement.failure, measurement.baseline, committed, plan.holdout, notes)


def _plan(repository: Repository, selector: str, hypothesis: str | None, given: Settings, cwd: Path) -> _Plan:
    root = repository.root
    test, test_file = start_plan.resolve_test(selector, cwd, root)
    settings = anchored(given, root, cwd).over(load_defaults(root, test_file))
    if settings.issue:
        from spike.publish.announce import issue_to_pin  # only then, since it brings httpx

        settings = replace(settings, issue=issue_to_pin(settings.issue, repository, named=given.issue is not None))
    runner = start_plan.choose_runner(settings, root, test_file, cwd)
    runner.require_pinnable(root, test, settings.command)
    original = (root / test_file).read_bytes()
    chosen = start_plan.choose_hypothesis(hypothesis, original, test)
    if not settings.no_commit:
        if operation := repository.operation_in_progress():
            raise Usage(
                f"A {operation} is in progress, so the test cannot be committed; finish it or pass --no-commit."
            )
        if any((root / folder / ".git").exists() for folder in Path(test_file).parents[:-1]):
            raise Usage(f"{test_file} is in a submodule; start the spike from inside it, or pass --no-commit.")
    if settings.holdout and Path(settings.holdout).resolve().is_relative_to(root):
        raise Usage(f"{settings.holdout} is inside the repository, where it is not hidden; move it outside.")
    holdout = Holdout.read(Path(settings.holdout)) if settings.holdout else None
    folder = start_plan.project_folder(runner, root, test_file, cwd)
    program = settings.python if runner.ecosystem == "python" else None
    ecosystem = find_ecosystem(runner.ecosystem, Project(root, folder, runner.name, dict(os.environ), program))
    pinned = with_hypothesis(original, test_file, chosen)
    return _Plan(repository, settings, runner, ecosystem, test, test_file, folder, chosen, original, pinned, holdout)


@contextmanager
def _state_folder(repository: Repository) -> Iterator[Snapshots]:
    state = repository.root / STATE
    existed = state.exists()
    try:
        snapshots = Snapshots(store_path(repository.root), repository.root)
        snapshots.store.create(settings=repository.filesystem_settings())
        yield snapshots
    except BaseException:
        if not existed:
            remove_tree(state)
        raise


def _draft(plan: _Plan, snapshots: Snapshots, host: Host, notes: list[str]) -> tuple[Pin, set[str], list[str]]:
    """The pin before anything is measured, the base's paths, and the secrets left out. No user's file is touched."""
    repository, store, masker = plan.repository, snapshots.store, masker_for(host.places, dotenv=False)
    found = snapshots.first(repository.ignore_rules(), repository.path("index"), plan.test_file)
    entries = store.entries(found)
    if plan.test_file not in entries:
        raise BadData(f"{plan.test_file} lies in a folder that snapshots leave out; move it into the project.")
    base = store.edited(found, {plan.test_file: Entry(entries[plan.test_file].mode, store.write_blob(plan.pinned))})
    carried = carry_ignored(snapshots, masker, _bundles_used_as_data(repository, set(entries)))
    if carried.groups:
        notes.append(f"Ignored files that go into clean rooms and the evidence: {listing(carried.groups, most=5)}.")
    if carried.too_large:
        notes.append(f"Too large to carry into clean rooms: {listing(carried.too_large)}.")
    if carried.secret:
        notes.append(f"Kept out of clean rooms and evidence, as possible secrets: {listing(carried.secret)}.")
    if lost := set(hypotheses_in(plan.original)) - set(hypotheses_in(plan.pinned)):
        notes.append(f"Replaced the file's earlier hypothesis: {lost.pop()}")
    converts = repository.converts_line_ends(plan.test_file)
    now = time.time()
    pin = Pin(
        id=time.strftime("%Y%m%d-%H%M%S-", time.gmtime(now)) + os.urandom(2).hex(),
        hypothesis=plan.hypothesis,
        test=plan.test,
        test_file=plan.test_file,
        test_sha256=pinned_digest(plan.pinned, converts),
        runner=plan.runner.name,
        folder=plan.folder,
        started=now,
        deadline=now,
        seconds=parse_duration(plan.settings.time or DEFAULT_TIME),
        base=base,
        carried=carried.tree,
        empty_folders=snapshots.empty_folders(),
        converts_line_ends=converts,
        options=start_plan.options_from(plan.settings, masker, repository.root, plan.folder),
        layout=start_layout.layout_from(
            plan.settings, plan.runner, repository.root, plan.folder, plan.test_file, set(entries)
        ),
        variables={name: masker.reversibly(os.environ[name]) for name in plan.runner.steering if name in os.environ},
        toolchain=plan.ecosystem.toolchain,
        issue=plan.settings.issue,
        host_sha256=sha256(encode(host)),
    )
    if doubtful := start_layout.doubtful_modules(pin, repository.root, set(entries)):
        notes.append(f"Protected, since it is named like a test: {listing(doubtful)}. --source lifts that.")
    return pin, set(entries), carried.secret


def _bundles_used_as_data(repository: Repository, in_snapshot: set[str]) -> list[str]:
    """Committed bundles outside `evidence/` may be fixtures, which tests need although no diff shows them."""
    left_out = [path for path in repository.tracked() if path not in in_snapshot and not path.startswith("evidence/")]
    folders = (path.removesuffix("pin.json") for path in left_out if path.endswith("/pin.json"))
    bundles = tuple(folder for folder in folders if is_bundle(repository.root / folder))
    return [path for path in left_out if path.startswith(bundles) and (repository.root / path).is_file()]


def _completed(draft: Pin, measurement: Measurement, files: set[str], notes: list[str]) -> Pin:
    scripts = start_layout.judging_scripts(draft, files)
    if scripts:
        notes.append(f"Protected, since the verdict runs it: {listing(scripts)}. --source lifts that.")
    if measurement.failure_with_secrets:
        notes.append(
            f"With the secrets that clean rooms lack, the test fails differently: {measurement.failure_with_secrets}. "
            "If it needs them, no fix can ship: abandon, export them as variables, and start again."
        )
    baseline = measurement.baseline
    if baseline and not measurement.measured.selected:
        notes.append(
            f"{draft.test_file} does not load yet, so breaking its other tests will only warn. "
            "To guard them, pin a test in a file of its own."
        )
    if baseline and not baseline.results.started and not baseline.succeeded:
        notes.append("The suite gives no per-test results and already fails, so it cannot show a regression.")
    layout = start_layout.with_protected(draft, scripts, baseline.results.tests if baseline else ())
    return replace(draft, layout=layout, measured=measurement.measured, holdout=measurement.holdout)


def _open(plan: _Plan, pin: Pin, host: Host, baseline: Run | None) -> tuple[Spike, bool]:
    """The only part that touches the user's files. The pointer to the spike is written last."""
    repository, path = plan.repository, plan.repository.root / plan.test_file
    if path.read_bytes() != plan.original:
        raise BadData(f"{plan.test_file} changed while it was being measured; start again.")
    folder = spike_folder(repository.root, pin.id)
    try:
        if plan.pinned != plan.original:
            write_atomically(path, plan.pinned)
        message = (
            f"Pin a failing test: {one_line(pin.hypothesis, 52)}\n\nHypothesis: {pin.hypothesis}\nTest: {pin.test}"
        )
        with repository.committing_alone(None if plan.settings.no_commit else plan.test_file, message) as commit:
            now = stamp(time.time())
            content = encode(
                replace(pin, started=now.time, deadline=now.time + pin.seconds, commit=commit or repository.head())
            )
            kept = KeptFiles(folder / "kept")
            for record in (content, encode(host), *([encode(baseline)] if baseline else ())):
                kept.keep(record, sync=True)
            write_atomically(folder / "pin.json", content)
            spike = Spike(repository.root, folder, sha256(content))
            spike.log.begin(spike.pin_id, now)
            spike.make_current()
    except BaseException:
        remove_tree(folder)
        if path.read_bytes() != plan.original:
            write_atomically(path, plan.original)
        raise
    return spike, commit is not None
