"""`spike start`: prove the test red, pin it, start the clock. All or nothing."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import field, replace
from pathlib import Path
from typing import Protocol

from spike.git.command import GitFailed
from spike.git.repository import Repository
from spike.git.snapshots import Snapshots, is_bundle
from spike.model.changes import Entry
from spike.model.errors import BadData, Usage
from spike.model.frozen import frozen
from spike.model.hypothesis import hypotheses_in, with_hypothesis
from spike.model.paths import PATTERNS
from spike.model.pin import Clock, Host, Pin, sha256
from spike.model.serialization import FORMAT, NewerFormat, encode
from spike.model.submission import Holdout, Progress
from spike.model.test_id import files_of
from spike.model.text import listing, one_line, parse_duration
from spike.room.workbench import Withheld, Workbench
from spike.session.earlier_evidence import earlier_answers, require_no_committed_holdout
from spike.session.state import KeptFiles, Spike, is_store_damaged, set_aside, spike_folder, store_path
from spike.system.clock import stamp
from spike.system.files import locked, remove_tree, write_atomically
from spike.system.locate import STATE
from spike.task.base_runs import Prepared
from spike.task.plan import Plan, isolate, plan_for, resolve_tests
from spike.task.prepare import Base, base_at, find_toolchain, prepare
from spike.task.settings import Settings, anchored, load_defaults

DEFAULT_TIME = "90m"


@frozen
class Started:
    spike: Spike
    prepared: Prepared
    committed: bool
    holdout: Holdout | None
    notes: list[str]
    bench: Workbench


class Announcer(Protocol):
    """`named`: the issue was typed, not read from the repository's config."""

    def issue_to_pin(self, text: str, repository: Repository, named: bool) -> str: ...

    def announce(self, spike: Spike, url: str, named: bool) -> list[str]: ...


@frozen
class StartRequest:
    tests: list[str]
    hypothesis: str | None
    settings: Settings
    withheld: Withheld = field(default_factory=Withheld)


def start(request: StartRequest, cwd: Path, progress: Progress, announcer: Announcer | None) -> Started:
    """Once more, if a damaged state was in the way."""
    try:
        return _start(request, cwd, progress, announcer)
    except (BadData, GitFailed) as error:
        root = Repository.around(cwd).root
        if isinstance(error, NewerFormat) or not is_store_damaged(root, thorough=isinstance(error, GitFailed)):
            raise
    note = f"spike's earlier state was damaged, and is set aside in {set_aside(root).relative_to(root)}."
    started = _start(request, cwd, progress, announcer)
    return replace(started, notes=[note, *started.notes])


def _start(request: StartRequest, cwd: Path, progress: Progress, announcer: Announcer | None) -> Started:
    given = request.settings
    given.validate()
    repository, cwd, named = Repository.around(cwd), cwd.resolve(), given.issue is not None
    root = repository.root
    with locked(root):
        if (other := Spike.find(root)) and other.root == root and not other.closed:
            raise Usage(f"Spike {other.task.id} is still open; close it with `spike verdict` or `spike abandon`.")
        tests = resolve_tests(request.tests, cwd, root)
        test_file = files_of(tests)[0]
        settings = anchored(given, root, cwd).over(load_defaults(root, test_file))
        issue = announcer.issue_to_pin(settings.issue, repository, named) if announcer and settings.issue else None
        snapshots = Snapshots(store_path(root), root)
        bench = Workbench(snapshots.store, root, progress=progress, command=settings.command or "")
        withheld = request.withheld
        if withheld.hides:
            withheld = replace(withheld, paths=(*withheld.paths, *earlier_answers(repository, tests)))
        isolate(bench, settings, withheld)
        plan = plan_for(tests, request.hypothesis, replace(settings, issue=issue), bench, root, cwd)
        if withheld.hides:
            require_no_committed_holdout(repository, plan.holdout, tests)
        for file in () if settings.no_commit else files_of(tests):
            _require_committable(repository, file)
        host, original = find_toolchain(bench, plan, root), (root / test_file).read_bytes()
        pinned = original if settings.no_comment else with_hypothesis(original, test_file, plan.hypothesis)
        with repository.hiding_state(required=not settings.no_commit), _state_folder(repository, snapshots):
            progress("Taking a snapshot of your files")
            prepared = prepare(_base(repository, snapshots, plan, bench, pinned), plan, bench)
            spike, committed = _open(repository, plan, prepared, replace(host, secrets=bench.secrets), original, pinned)
    replaced = set(hypotheses_in(original)) - set(hypotheses_in(pinned))
    notes = [*prepared.notes, *(f"Replaced the file's earlier hypothesis: {lost}" for lost in replaced)]
    notes += _sweep(spike)
    if announcer and issue:
        progress("Posting the pin")
        notes += announcer.announce(spike, issue, named)
    return Started(spike, prepared, committed, plan.holdout, notes, bench)


def _sweep(spike: Spike) -> list[str]:
    """What the comparing runs left in the working tree would count as work, so it is moved out of the way."""
    left = [delta.path for delta in spike.store.deltas(spike.task.base, spike.snapshots.take()) if delta.old is None]
    for path in left:
        (spike.folder / "left" / path).parent.mkdir(parents=True, exist_ok=True)
        (spike.root / path).rename(spike.folder / "left" / path)
    where = (spike.folder / "left").relative_to(spike.root)
    return [f"Moved to {where}, since it appeared while the tests ran here: {listing(left)}."] if left else []


def _require_committable(repository: Repository, test_file: str) -> None:
    if operation := repository.operation_in_progress():
        raise Usage(f"A {operation} is in progress, so the test cannot be committed; finish it or pass --no-commit.")
    if any((repository.root / folder / ".git").exists() for folder in Path(test_file).parents[:-1]):
        raise Usage(f"{test_file} is in a submodule; start the spike from inside it, or pass --no-commit.")


@contextmanager
def _state_folder(repository: Repository, snapshots: Snapshots) -> Iterator[None]:
    existed = (repository.root / STATE).exists()
    try:
        snapshots.store.create(settings=repository.filesystem_settings())
        yield
    except BaseException:
        if not existed:
            remove_tree(repository.root / STATE)
        raise


def _base(repository: Repository, snapshots: Snapshots, plan: Plan, bench: Workbench, pinned: bytes) -> Base:
    """The working tree, with the hypothesis in the first test file."""
    store, test_file, test_files = snapshots.store, plan.test_file, files_of(plan.tests)
    found = snapshots.first(repository.ignore_rules(), repository.path("index"), test_files)
    entries = store.entries(found)
    if missing := [file for file in test_files if file not in entries]:
        raise BadData(f"{missing[0]} lies in a folder that snapshots leave out; move it into the project.")
    tree = store.edited(found, {test_file: Entry(entries[test_file].mode, store.write_blob(pinned))})
    return base_at(tree, repository.head(), snapshots, plan, bench, _bundles_used_as_data(repository, set(entries)))


def _bundles_used_as_data(repository: Repository, in_snapshot: set[str]) -> list[str]:
    """Committed bundles outside `evidence/` may be fixtures, which tests need although no diff shows them."""
    left_out = [path for path in repository.tracked() if path not in in_snapshot and not path.startswith("evidence/")]
    folders = (path.removesuffix("pin.json") for path in left_out if path.endswith("/pin.json"))
    bundles = tuple(folder for folder in folders if is_bundle(repository.root / folder))
    return [path for path in left_out if path.startswith(bundles) and (repository.root / path).is_file()]


def _open(
    repository: Repository, plan: Plan, prepared: Prepared, host: Host, original: bytes, pinned: bytes
) -> tuple[Spike, bool]:
    """The only part that touches the user's files. The pointer to the spike is written last."""
    task, path = prepared.task, repository.root / plan.test_file
    if path.read_bytes() != original:
        raise BadData(f"{plan.test_file} changed while it was being measured; start again.")
    folder, seconds = spike_folder(repository.root, task.id), parse_duration(plan.settings.time or DEFAULT_TIME)
    message = f"Pin a failing test: {one_line(task.hypothesis, 52)}\n\nHypothesis: {task.hypothesis}"
    message += "".join(f"\nTest: {selector}" for selector in task.selectors)
    try:
        if pinned != original:
            write_atomically(path, pinned)
        with repository.committing_alone([] if plan.settings.no_commit else task.test_files, message) as commit:
            now = stamp(time.time())
            task = replace(task, started=now.time, commit=commit or repository.head())
            content = encode(Pin(task, Clock(now.time + seconds, seconds), plan.settings.issue, sha256(encode(host))))
            for record in (content, *map(encode, filter(None, (host, prepared.baseline)))):
                KeptFiles(folder / "kept").keep(record, sync=True)
            write_atomically(folder / "pin.json", content)
            write_atomically(folder / PATTERNS, json.dumps({"format": FORMAT, "patterns": task.path_patterns}).encode())
            spike = Spike(repository.root, folder, sha256(content))
            spike.log.begin(spike.pin_id, now)
            spike.make_current()
    except BaseException:
        remove_tree(folder)
        if path.read_bytes() != original:
            write_atomically(path, original)
        raise
    return spike, commit is not None
