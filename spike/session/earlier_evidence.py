"""Finding the evidence of earlier verdicts that would give an agent the answer to its task.

A bundle is the folder that holds a verdict's evidence. It has the change that was judged, and any holdout (hidden tests
that the author of a change must never see). Its `pin.json` says which tests the work was about.
"""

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
    """List the untracked bundles that hold a holdout or counter-tests, or hold earlier work on one of these tests."""
    tracked = _tracked_bundles(repository)
    untracked = [bundle for bundle in _known_bundles(repository.root) if bundle not in tracked]
    return [bundle for bundle in untracked if _has_hidden_tests(bundle) or _shares_a_test(_task_of(bundle), tests)]


def require_no_committed_holdout(repository: Repository, holdout: Holdout | None, tests: Sequence[str]) -> None:
    """Refuse if git tracks a bundle with the hidden tests for this task, since git would show them to the agent."""
    for bundle in _tracked_bundles(repository):
        task = _task_of(bundle)
        if not (task and task.holdout and _has_holdout(bundle)):
            continue
        is_same_holdout = holdout is not None and holdout.sha256 == task.holdout.sha256
        if is_same_holdout or _shares_a_test(task, tests):
            raise CannotRun(
                f"git tracks {bundle.relative_to(repository.root)}/holdout, so those tests cannot be hidden from "
                "the agent; work in a clone whose history lacks them, or give --no-sandbox to let it read them."
            )


def _known_bundles(root: Path) -> list[Path]:
    """List the bundles in spike's state, the copies that were exported from there, and any in the usual places."""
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


def _has_hidden_tests(bundle: Path) -> bool:
    return _has_holdout(bundle) or (bundle / "counter-tests").is_dir()


def _task_of(bundle: Path) -> Task | None:
    try:
        return read_pin(read_if_file(bundle / "pin.json") or b"").task
    except BadData:
        return None


def _shares_a_test(task: Task | None, tests: Sequence[str]) -> bool:
    """Tell whether a task's tests overlap with these, as `test_a.py` does with `test_a.py::test_empty`."""
    if task is None:
        return False
    pairs = product(tests, task.selectors)
    return any(TestId(test).is_within(selector) or selector.is_within(test) for test, selector in pairs)
