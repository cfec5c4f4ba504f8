"""`spike start`, which proves a test red, pins it and starts the clock. It does all of that, or leaves no trace.

A test is red if it fails. To pin is to fix, before the work, the tests, the base (the code before the change), the
options and the deadline. The workbench holds what the test runs share, such as this machine's toolchain.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import field, replace
from pathlib import Path
from typing import Protocol

from spike.git.command import GitFailed
from spike.git.not_the_project import is_bundle
from spike.git.repository import Repository
from spike.git.snapshots import Snapshots
from spike.languages.hypothesis_comment import hypotheses_in, with_hypothesis
from spike.model.changes import Entry
from spike.model.errors import BadData, Usage
from spike.model.frozen import frozen
from spike.model.serialization import NewerFormat
from spike.model.submission import Holdout, Progress
from spike.model.test_id import files_of
from spike.model.text import listing
from spike.room.workbench import Withheld, Workbench
from spike.session.earlier_evidence import earlier_answers, require_no_committed_holdout
from spike.session.pinning import pin_test, require_committable
from spike.session.state import Spike, is_store_damaged, set_aside, store_path
from spike.system.locate import STATE
from spike.system.locks import locked
from spike.system.removal import remove_tree
from spike.task.base_runs import Prepared
from spike.task.plan import Plan, isolate, plan_for, resolve_tests
from spike.task.prepare import Base, base_at, find_toolchain, prepare
from spike.task.settings import Settings, anchored, load_defaults


@frozen
class StartRequest:
    """What the user asked for. `withheld` is what an agent must not be able to read."""

    tests: list[str]
    hypothesis: str | None
    settings: Settings
    withheld: Withheld = field(default_factory=Withheld)
    is_supervised: bool = False  # by `spike run`, which also gives the verdict


@frozen
class Started:
    """A spike that has just been opened, and what was learnt on the way."""

    spike: Spike
    prepared: Prepared  # what the first runs on the base showed
    committed: bool  # whether a commit of the test was made
    holdout: Holdout | None  # the hidden tests, if any were given
    counter_tests: dict[str, bytes]  # the files that were given, by name
    notes: list[str]  # for the user
    bench: Workbench


class Announcer(Protocol):
    """What posts a pin to an issue. `named` means that the user typed the issue, and it is not from the config."""

    def issue_to_pin(self, text: str, repository: Repository, named: bool) -> str:
        """Give the URL of the issue, for the pin."""

    def announce(self, spike: Spike, url: str, named: bool) -> list[str]:
        """Post the pin to the issue, and return notes for the user."""


def start(request: StartRequest, cwd: Path, progress: Progress, announcer: Announcer | None) -> Started:
    """Open a spike. If a damaged state is in the way, set that aside and try once more."""
    try:
        return _start_once(request, cwd, progress, announcer)
    except (BadData, GitFailed) as error:
        root = Repository.around(cwd).root
        if isinstance(error, NewerFormat) or not is_store_damaged(root, thorough=isinstance(error, GitFailed)):
            raise
    aside = set_aside(root)
    note = f"spike's earlier state was damaged, and is set aside in {aside.relative_to(root)}."
    started = _start_once(request, cwd, progress, announcer)
    return replace(started, notes=[note, *started.notes])


def _start_once(request: StartRequest, cwd: Path, progress: Progress, announcer: Announcer | None) -> Started:
    request.settings.validate()
    repository = Repository.around(cwd)
    root = repository.root
    cwd = cwd.resolve()
    is_issue_named = request.settings.issue is not None

    with locked(root):
        _require_no_open_spike(root)
        tests = resolve_tests(request.tests, cwd, root)
        test_files = files_of(tests)
        first_file = test_files[0]
        # The settings that the user gave win over those of the project's config.
        settings = anchored(request.settings, root, cwd).over(load_defaults(root, first_file))
        issue = None
        if announcer and settings.issue:
            issue = announcer.issue_to_pin(settings.issue, repository, is_issue_named)

        snapshots = Snapshots(store_path(root), root)
        bench = Workbench(snapshots.store, root, progress=progress, command=settings.command or "")
        withheld = request.withheld
        if withheld.hides:  # an agent will do the work, so earlier evidence is hidden from it too
            withheld = replace(withheld, paths=(*withheld.paths, *earlier_answers(repository, tests)))
        isolate(bench, settings, withheld)
        plan = plan_for(tests, request.hypothesis, replace(settings, issue=issue), bench, root, cwd)
        if withheld.hides:
            require_no_committed_holdout(repository, plan.holdout, tests)
        if not settings.no_commit:
            require_committable(repository, test_files)
        host = find_toolchain(bench, plan, root)

        # The first test file is pinned with the hypothesis in a comment.
        original = (root / first_file).read_bytes()
        pinned = original if settings.no_comment else with_hypothesis(original, first_file, plan.hypothesis)
        with repository.hiding_state(required=not settings.no_commit), _creating_state(repository, snapshots):
            progress("Taking a snapshot of your files")
            prepared = prepare(_take_base(repository, snapshots, plan, bench, pinned), plan, bench)
            host = replace(host, secrets=bench.secrets)
            opened = pin_test(repository, plan, prepared, host, original=original, pinned=pinned)
        if not request.is_supervised:  # a supervisor keeps them in memory, where its agent cannot read them
            opened.spike.kept.keep_files(plan.counter_tests)

    notes = list(prepared.notes)
    for hypothesis in set(hypotheses_in(original)) - set(hypotheses_in(pinned)):
        notes.append(f"Replaced the file's earlier hypothesis: {hypothesis}")
    notes += _move_leftovers_away(opened.spike)
    if announcer and issue:
        progress("Posting the pin")
        notes += announcer.announce(opened.spike, issue, is_issue_named)
    return Started(
        spike=opened.spike,
        prepared=prepared,
        committed=opened.committed,
        holdout=plan.holdout,
        counter_tests=plan.counter_tests,
        notes=notes,
        bench=bench,
    )


def _require_no_open_spike(root: Path) -> None:
    latest = Spike.find(root)
    if latest and latest.root == root and not latest.closed:
        raise Usage(f"Spike {latest.task.id} is still open; close it with `spike verdict` or `spike abandon`.")


@contextmanager
def _creating_state(repository: Repository, snapshots: Snapshots) -> Iterator[None]:
    """Create the store of snapshots. If the block fails, a state folder that was not there before is removed."""
    state = repository.root / STATE
    existed = state.exists()
    try:
        snapshots.store.create(settings=repository.filesystem_settings())
        yield
    except BaseException:
        if not existed:
            remove_tree(state)
        raise


def _take_base(repository: Repository, snapshots: Snapshots, plan: Plan, bench: Workbench, pinned: bytes) -> Base:
    """Take the base snapshot: the working tree, with `pinned` as the content of the first test file."""
    store = snapshots.store
    test_files = files_of(plan.tests)
    working_tree = snapshots.first(repository.ignore_rules(), repository.path("index"), test_files)
    entries = store.entries(working_tree)
    for file in test_files:
        if file not in entries:
            raise BadData(f"{file} lies in a folder that snapshots leave out; move it into the project.")
    pinned_entry = Entry(entries[plan.test_file].mode, store.write_blob(pinned))
    tree = store.edited(working_tree, {plan.test_file: pinned_entry})
    commit = repository.head()
    return base_at(tree, commit, snapshots, plan, bench, data=_bundles_used_as_data(repository, set(entries)))


def _bundles_used_as_data(repository: Repository, in_snapshot: set[str]) -> list[str]:
    """List the files of committed bundles (folders of spike's evidence) outside `evidence/`.

    Snapshots leave bundles out, but these may be fixtures, which tests need although no diff shows them.
    """
    left_out = [path for path in repository.tracked() if path not in in_snapshot and not path.startswith("evidence/")]
    folders_with_pin = [path.removesuffix("pin.json") for path in left_out if path.endswith("/pin.json")]
    bundles = tuple(folder for folder in folders_with_pin if is_bundle(repository.root / folder))
    return [path for path in left_out if path.startswith(bundles) and (repository.root / path).is_file()]


def _move_leftovers_away(spike: Spike) -> list[str]:
    """Move away the files that the first runs left in the working tree, which would count as work. Return any note."""
    deltas = spike.store.deltas(spike.task.base, spike.snapshots.take())
    leftovers = [delta.path for delta in deltas if delta.old is None]
    if not leftovers:
        return []
    folder = spike.folder / "left"
    for path in leftovers:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (spike.root / path).rename(folder / path)
    where = folder.relative_to(spike.root)
    return [f"Moved to {where}, since it appeared while the tests ran here: {listing(leftovers)}."]
