"""Finding the evidence of earlier verdicts that would give an agent the answer to its task."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path

from spike.git.not_the_project import bundles_among, is_bundle
from spike.git.repository import Repository
from spike.model.errors import BadData, CannotRun
from spike.model.pin import read_pin
from spike.model.submission import Holdout
from spike.model.task import Task
from spike.model.test_id import TestId
from spike.session.export import last_export
from spike.session.state import spike_folders
from spike.system.files import read_if_file


def earlier_answers(repository: Repository, tests: Sequence[str]) -> list[Path]:
    """List the bundles that hold a holdout, or work on one of these tests, unless git tracks them."""
    tracked = _tracked_bundles(repository)
    untracked = [bundle for bundle in _known_bundles(repository.root) if bundle not in tracked]
    return [bundle for bundle in untracked if _has_holdout(bundle) or _is_about(_task_of(bundle), tests)]


def require_no_committed_holdout(repository: Repository, holdout: Holdout | None, tests: Sequence[str]) -> None:
    """Refuse if git tracks a bundle with the hidden tests for this task, since git would show them to the agent."""
    for bundle in _tracked_bundles(repository):
        task = _task_of(bundle)
        if not (task and task.holdout and _has_holdout(bundle)):
            continue
        is_same_holdout = holdout is not None and holdout.sha256 == task.holdout.sha256
        if is_same_holdout or _is_about(task, tests):
            raise CannotRun(
                f"git tracks {bundle.relative_to(repository.root)}/holdout, so those tests cannot be hidden from "
                "the agent; work in a clone whose history lacks them, or give --no-sandbox to let it read them."
            )


def _known_bundles(root: Path) -> list[Path]:
    """List each verdict that the state keeps, where it was written, and any other bundle in the usual places."""
    pins = [*root.glob("*/pin.json"), *root.glob("evidence/**/pin.json")]
    candidates = [pin.parent for pin in pins]
    for folder in spike_folders(root):
        candidates.append(folder / "evidence")
        with suppress(BadData):
            if exported := last_export(root, folder):
                candidates.append(exported)
    return [candidate for candidate in dict.fromkeys(candidates) if is_bundle(candidate)]


def _tracked_bundles(repository: Repository) -> list[Path]:
    return [repository.root / folder for folder in bundles_among(set(repository.tracked()))]


def _has_holdout(bundle: Path) -> bool:
    return (bundle / "holdout").is_dir()


def _task_of(bundle: Path) -> Task | None:
    try:
        return read_pin(read_if_file(bundle / "pin.json") or b"").task
    except BadData:
        return None


def _is_about(task: Task | None, tests: Sequence[str]) -> bool:
    """Tell whether a task's selectors overlap with these."""
    if task is None:
        return False
    pairs = product(tests, task.selectors)
    return any(TestId(test).is_within(selector) or selector.is_within(test) for test, selector in pairs)
